"""Python, the command, a study and the widget give one result, with the real network."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from napari.components import ViewerModel

import napari_vangan as vg
from napari_vangan import io, synth
from napari_vangan.cli import main
from napari_vangan.cli.options import flag
from napari_vangan.pipeline import part_path
from napari_vangan.plugin.segment.widget import SegmentWidget

SIZE = (20, 20, 20)


@pytest.fixture(scope="module")
def image():
    scan = synth.sample("rsom", (32, 48, 48), diameter=(4, 8), fraction=0.05).scan
    return np.uint8(12 + 240 * scan.clip(0) / scan.max())


def framed(image):
    io.write_tiff("scans/a.tif", np.pad(image, ((0, 0), (12, 12), (12, 12))), SIZE)
    return {}, image.size


def two_bands_as_rgb(image):
    io.write_tiff("scans/a.tif", np.stack([image, image // 3, 0 * image], axis=-1), SIZE, rgb=True)
    return {}, image.size


def one_colour_of_rgb(image):
    io.write_tiff("scans/a.tif", np.stack([image[::-1], image, 255 - image], axis=-1), SIZE, rgb=True)
    return {"channel": 1}, image.size


def turned(image):
    io.write_tiff("scans/a.tif", np.moveaxis(image, 0, 2), (20, 20, 16))
    return {"depth_axis": 2}, image.size


def with_a_region(image):
    io.write_tiff("scans/a.tif", image, SIZE)
    io.write_tiff("regions/a.tif", np.mgrid[:48, :48][1] < 20, None)
    return {}, 32 * 48 * 20


def export_from_the_widget(qtbot, roi, settings):
    widget = SegmentWidget(ViewerModel())
    qtbot.addWidget(widget)

    def finish(action):
        action()
        qtbot.waitUntil(lambda: widget.runner.job is None, timeout=180_000)

    finish(lambda: widget.scan.open(Path("scans/a.tif").resolve()))
    if "channel" in settings:  # each is a layer
        finish(lambda: widget.scan.choose(widget.viewer.layers[settings["channel"]]))
    if "depth_axis" in settings:
        finish(lambda: setattr(widget.segment.turn, "value", settings["depth_axis"]))
    if roi:
        finish(lambda: widget.chosen.session.choose_region(roi))
    finish(widget.segment.run)
    finish(lambda: widget.measure.export(Path("widget")))
    widget.close()


@pytest.mark.parametrize("case", [framed, two_bands_as_rgb, one_colour_of_rgb, turned, with_a_region])
def test_every_interface_writes_the_same_files(case, image, tmp_path, monkeypatch, qtbot):
    monkeypatch.chdir(tmp_path)
    settings, scanned_voxels = case(image)
    roi = Path("regions/a.tif").resolve() if case is with_a_region else None
    options = [word for name, value in settings.items() for word in (flag(name), str(value))]

    result = vg.analyze("scans/a.tif", roi=roi, **settings)
    result.save("python")
    assert result.summary["segments"] > 0
    assert result.tissue.sum() == scanned_voxels or (result.skin and result.tissue.sum() < scanned_voxels)
    assert (
        main(["segment", "scans/a.tif", "--out", "command", *options, *["--roi", str(roi)] * bool(roi)]) == 0
    )
    assert main(["study", "scans", "--out", "study", *options, *["--regions", "regions"] * bool(roi)]) == 0
    export_from_the_widget(qtbot, roi, settings)

    for folder in ("command", "study", "widget"):
        (record,) = Path(folder).rglob("*_settings.json")
        assert np.array_equal(vg.read(part_path(record, "mask.tif")).data > 0, result.mask), folder
        for table in ("summary.csv", "segments.csv"):
            # The widget names a channel's results after its layer.
            found, expected = (
                pd.read_csv(path).drop(columns="scan", errors="ignore")
                for path in (part_path(record, table), f"python/a_{table}")
            )
            pd.testing.assert_frame_equal(found, expected, obj=folder)
