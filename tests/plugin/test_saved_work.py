"""Corrections and results outlast napari."""

import npe2
import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from qtpy.QtWidgets import QAbstractButton, QComboBox, QLabel, QPushButton

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.plugin import history, layers
from napari_vangan.plugin.segment.review import open_result
from napari_vangan.plugin.segment.widget import SegmentWidget

UM = {"scale": (20, 20, 20), "units": "um"}


@pytest.fixture
def restarted(qtbot):
    """The widget of another viewer, which knows nothing of the first."""

    def restarted():
        qtbot.addWidget(widget := SegmentWidget(ViewerModel()))
        return widget

    return restarted


def segmented(widget, image, wait):
    widget.viewer.add_image(image, name="under another name", **UM)
    widget.segment.run()
    wait(widget)
    return widget.chosen.session.mask_layer


def test_corrections_outlast_a_crash_until_they_are_exported(mask, tubes, restarted, wait, export):
    mask.paint((8, 12, 10), 0)
    after = restarted()
    assert np.array_equal(segmented(after, tubes.copy(), wait).data, mask.data)
    assert "not exported" in after.status.text()
    assert segmented(after, tubes[::-1], wait).history.empty
    export()
    assert segmented(restarted(), tubes, wait).history.empty


def test_a_damaged_recovery_copy_is_passed_over(widget, mask, tubes, restarted, wait):
    mask.paint((8, 12, 10), 0)
    widget.chosen.session.recovery.write_bytes(b"PK\x03\x04 cut short")
    assert np.array_equal(segmented(restarted(), tubes, wait).data, tubes > 0.5)


def test_a_home_that_cannot_be_written_gives_a_warning(widget, mask, tmp_path):
    (tmp_path / "file").touch()
    widget.chosen.session.recovery = tmp_path / "file" / history.recovery_path("key").name
    mask.paint((8, 12, 10), 0)
    assert "Export soon" in widget.status.text()
    assert not mask.data[8, 12, 10]


def test_corrections_outlast_their_layer(viewer, mask, segment):
    mask.paint((8, 12, 10), 0)
    viewer.layers.remove(mask)
    assert np.array_equal(segment().data, mask.data)


@pytest.mark.parametrize("part", ["settings.json", "mask.tif"])
def test_a_dropped_result_is_ready_to_go_on(
    viewer, widget, tubes, segment, export, restarted, wait, tmp_path, part
):
    npe2.PluginManager.instance().discover()
    io.write_tiff(tmp_path / "m1.tif", tubes, (20, 20, 20))
    viewer.open(tmp_path / "m1.tif", plugin="napari-vangan")
    mask = segment()
    mask.paint((8, 12, 10), 0)
    widget.check.slider.setValue(30)
    widget.measure.region.value = viewer.add_labels(
        np.uint8(np.indices(tubes.shape)[0] < 12), name="top", **UM
    )
    summary, _ = export()

    after = restarted()
    after.viewer.open(export.record.with_name(f"m1_{part}"), plugin="napari-vangan")
    wait(after, lambda: after.current and after.current.jobs.up_to_date)
    restored = after.viewer.layers
    assert np.array_equal(restored["m1"].data, tubes)
    assert np.array_equal(restored["m1 mask"].data, mask.data)
    assert (after.check.slider.value(), after.measure.region.current_choice) == (30, "top (saved)")
    assert after.chosen.session.result.summary["total_length_um"] == pytest.approx(summary["total_length_um"])
    for each in (widget, after):
        each.check.slider.setValue(5)
    assert np.array_equal(restored["m1 mask"].data, mask.data)
    assert after.measure.export_button.isEnabled()


def test_a_result_whose_scan_has_gone_can_be_corrected_but_not_segmented(
    widget, tubes, wait, export, tmp_path
):
    io.write_tiff(tmp_path / "gone.tif", tubes, (20, 20, 20))
    record = vg.analyze(tmp_path / "gone.tif").save(tmp_path / "results")
    (tmp_path / "gone.tif").unlink()
    for _ in range(2):  # the second layer's name gets a number, which its files do not
        widget.scan.open(record)
        wait(widget)
    assert "not found" in widget.status.text()
    widget.segment.run_button.click()
    assert "open the scan itself" in widget.status.text()
    widget.chosen.tools.mend("delete", (16, 40, 20))
    assert export()[0][["scan", "components"]].tolist() == ["gone", 2]


@pytest.mark.parametrize("axes", ["CZYX", "TZYX", "bands"])
def test_a_channel_a_time_point_or_two_bands_come_back(
    viewer, widget, tubes, segment, export, wait, tmp_path, axes
):
    data, path = np.stack([tubes[::-1], tubes]), tmp_path / "m1.tif"
    if axes == "bands":
        data = np.stack([*np.uint8(data * 255), np.zeros(tubes.shape, np.uint8)], axis=-1)
    stored = {"CZYX": (data.swapaxes(0, 1), "ZCYX"), "TZYX": (data, "TZYX"), "bands": (data, "ZYXS")}[axes]
    tifffile.imwrite(path, stored[0], imagej=True, metadata={"axes": stored[1]})
    widget.scan.open(path)
    wait(widget)
    widget.scan.choose(viewer.layers[-1])
    widget.scan.times[0].value = 1
    widget.scan.voxel_size.value = (20, 20, 20)
    expected = segment().data.copy()
    export()
    viewer.layers.clear()
    widget.scan.open(export.record)
    wait(widget)
    assert widget.chosen.session.result.scan_found
    assert len([layer for layer in viewer.layers if not layers.role_of(layer)]) == 1 + (axes == "bands")
    assert np.array_equal(segment().data, expected)
    assert axes == "bands" or np.array_equal(expected, tubes > 0.5)


def test_a_review_is_blind_and_gives_the_corrections_back(viewer, widget, model, tubes, measured, tmp_path):
    io.write_tiff(tmp_path / "treated mouse.tif", tubes, (20, 20, 20))
    result = vg.load(vg.analyze(tmp_path / "treated mouse.tif").save(tmp_path / "results"))
    controls, strokes = QPushButton("Accept"), []
    review = open_result(viewer, result, "Scan 7", controls)
    review.corrected.connect(lambda: strokes.append(1))
    measured()
    texts = [each.text() for kind in (QLabel, QAbstractButton) for each in widget.findChildren(kind)]
    texts += [box.currentText() for box in widget.findChildren(QComboBox)] + [
        each.name for each in viewer.layers
    ]
    assert not any("treated" in text for text in texts)
    assert controls.isVisibleTo(widget)
    assert not widget.measure.export_button.isVisibleTo(widget)
    assert review.result is result
    viewer.layers["Scan 7 mask"].paint((8, 12, 10), 0)
    assert (strokes, review.result.name, review.result.corrections[8, 12, 10]) == ([1], "treated mouse", 2)
    review.close()
    assert (list(viewer.layers), controls.parent()) == ([], None)
    assert widget.measure.export_button.isVisibleTo(widget)
