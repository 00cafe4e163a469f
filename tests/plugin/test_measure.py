import numpy as np
import pytest
from qtpy.QtCore import Qt

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.plugin.formatting import quantity_text
from napari_vangan.plugin.plots import Histogram
from napari_vangan.plugin.segment.overlays import COLOURINGS

UM = {"scale": (20, 20, 20), "units": "um"}


def tissue_voxels(summary):
    return round(summary["tissue_volume_mm3"] / 20e-3**3)


@pytest.mark.parametrize("kind", ["labels", "image"])
def test_any_mask_layer_is_measured(viewer, widget, tubes, export, kind):
    getattr(viewer, f"add_{kind}")((tubes > 0.5).astype(np.uint8) * 255, **UM)
    summary, record = export()
    assert summary["total_length_um"] == pytest.approx(vg.measure(tubes > 0.5, 20).summary["total_length_um"])
    assert not record.get("model_hash")


def test_a_given_mask_is_corrected_on_a_copy_that_follows_it(viewer, widget, tubes, measured):
    given = viewer.add_labels(np.uint8(tubes > 0.5), name="given", **UM)
    widget.measure.measure_button.click()
    assert measured().summary["components"] == 3
    widget.chosen.tools.mend("delete", (16, 40, 20))
    assert (measured().summary["components"], given.data[16, 40, 20], given.visible) == (2, 1, False)
    given.visible = True
    given.paint((2, 30, 45), 1)
    assert (measured().summary["components"], given.visible) == (3, True)


def test_a_grey_image_or_a_mask_of_several_values_is_not_guessed_at(
    viewer, widget, scan, tubes, wait, export
):
    assert not widget.measure.measure_button.isEnabled()
    widget.scan.choose(viewer.add_labels((tubes > 0.5) + 1, **UM))
    widget.measure.measure_button.click()
    wait(widget)
    assert "which values" in widget.status.text()
    widget.scan.fields["values"].value = "2"
    assert export()[0]["components"] == 3


def test_the_zero_filled_margin_is_not_tissue(viewer, tubes, segment, export):
    viewer.add_image(np.pad(tubes, ((0, 0), (10, 10), (10, 10))), **UM)
    mask = segment()
    summary, _ = export()
    assert tissue_voxels(summary) == tubes.size
    assert "margin" in summary["region"]
    mask.data[4:7, 2:5, 20:40] = 1
    assert export()[0]["components"] == summary["components"] + 1


def test_a_painted_region(viewer, widget, mask, tubes, export, wait):
    region = viewer.add_labels(np.zeros(tubes.shape, np.uint8), name="tumour", **UM)
    widget.measure.region.value = region
    widget.measure.measure_button.click()
    wait(widget)
    assert "covers none" in widget.status.text()
    region.data[:12] = 3
    summary, _ = export()
    assert (tissue_voxels(summary), summary["components"]) == (tubes.size // 2, 1)
    assert summary["region"] == "region from tumour"
    viewer.layers.remove(region)
    assert tissue_voxels(export()[0]) == tubes.size


def test_a_drawn_region_is_placed_in_the_world(viewer, widget, scan, mask, export, monkeypatch):
    # napari would spend many seconds compiling code for shapes that are not drawn here.
    monkeypatch.setattr("napari.layers.shapes.shapes.warmup_numba_cache", lambda: None)
    scan.translate = (0, 200, 0)
    corners = np.array([[8, 9.5, 4.5], [8, 9.5, 34.5], [8, 29.5, 34.5], [8, 29.5, 4.5]]) * 0.02
    shapes = viewer.add_shapes([corners], shape_type="rectangle", units="mm")
    widget.measure.region.value = shapes
    summary, _ = export()
    assert (tissue_voxels(summary), summary["components"]) == (24 * 20 * 30, 2)
    shapes.shape_type = "ellipse"
    assert tissue_voxels(export()[0]) == pytest.approx(24 * np.pi * 10 * 15, rel=0.02)


def test_a_region_file(widget, mask, tubes, export, tmp_path, monkeypatch):
    io.write_tiff(tmp_path / "left.tif", np.broadcast_to(np.arange(56) < 14, tubes.shape), None)
    monkeypatch.setattr(
        "qtpy.QtWidgets.QFileDialog.getOpenFileName", lambda *_: (str(tmp_path / "left.tif"), "")
    )
    widget.measure.region.native.setCurrentIndex(len(widget.measure.region) - 1)
    assert tissue_voxels(export()[0]) == tubes.size // 4


def test_a_region_painted_on_some_slices_is_filled_between_them(viewer, widget, mask, tubes, export):
    region = viewer.add_labels(np.zeros(tubes.shape, np.uint8), **UM)
    widget.measure.region.value = region
    region.data[5, :20, :30] = 1
    assert tissue_voxels(export()[0]) == 24 * 20 * 30
    region.data[14, :20, :30] = 1
    assert tissue_voxels(export()[0]) == 10 * 20 * 30


def test_each_scan_keeps_its_region(viewer, widget, scan, mask, tubes, export):
    region = viewer.add_labels(np.uint8(np.indices(tubes.shape)[0] < 12), name="top", **UM)
    widget.measure.region.value = region
    viewer.add_image(tubes[::-1], name="other", **UM)
    assert widget.measure.region.value is None
    widget.scan.choose(scan)
    assert widget.measure.region.value is region
    assert tissue_voxels(export()[0]) == tubes.size // 2


def test_each_label_gets_a_row(viewer, widget, mask, tubes, measured):
    widget.measure.region.value = viewer.add_labels(np.uint8(np.indices(tubes.shape)[0] // 12 + 1), **UM)
    measured()
    details = widget.measure.details
    assert details.currentWidget() is details.regions
    assert details.regions.model().columns["Segments"].tolist() == [3, 1]


def test_the_tissue_is_a_layer_that_follows_the_depth_range(viewer, widget, mask, tubes, measured):
    measured()
    widget.measure.switches["tissue"].click()
    assert viewer.layers["scan tissue"].data.all()
    widget.measure.fields["depth_range"].value = (100, 200)
    measured()
    assert np.flatnonzero(viewer.layers["scan tissue"].data.any(axis=(1, 2))).tolist() == [5, 6, 7, 8, 9]
    assert "from 100 to 200 µm" in widget.measure.more.text()


def test_a_depth_range_that_is_no_range_stops_the_export(widget, mask, tmp_path):
    widget.measure.fields["depth_range"].value = (200, 100)
    with pytest.raises(vg.InputError, match="shallower"):
        widget.measure.export(tmp_path)


def test_the_skeleton_is_coloured_filtered_and_picked_from(viewer, widget, mask, measured):
    measurements, step = measured().measurements, widget.measure
    skeleton = viewer.layers["scan skeleton"]
    for by in COLOURINGS.values():
        step.colour.value = by
        assert len(skeleton.data) == sum(len(path) - 1 for path in measurements.paths)
    step.colour.value = "depth"
    deep, brightness = skeleton.data[:, 0, 0] > 12, skeleton.edge_color[:, 1]
    assert brightness[~deep].max() < brightness[deep].min()
    step.switches["junctions"].click()
    step.switches["largest"].click()
    assert np.allclose(viewer.layers["scan junctions"].data, [[8, 12, 28]], atol=2)
    assert skeleton.data[:, 0, 0].max() < 12

    segments = step.details.segments
    assert segments.model.rowCount() == 3
    step.switches["largest"].click()
    segments.table.sortByColumn(list(measurements.segments).index("length_um"), Qt.SortOrder.DescendingOrder)
    segments.table.selectRow(0)
    assert np.allclose(viewer.layers["scan selected vessel"].data[:, :2], (16, 40), atol=1)
    assert viewer.dims.current_step[0] == 16
    segments.delete_button.click()
    assert not mask.data[13:, 36:].any()
    assert measured().summary["segments"] == segments.model.rowCount() == 3


def test_the_sholl_profile_is_plotted_and_exported(widget, mask, measured, wait, export):
    expected = measured().measurements.sholl((8, 12, 28))
    widget.measure.sholl(widget.chosen, np.array([8, 12, 28]))
    wait(widget)
    assert widget.measure.details.sholl.heights.tolist() == expected["crossings"].tolist()
    assert 3 in expected["crossings"].tolist()  # the arms of the T
    export()
    assert export.record.with_name("scan_sholl.csv").exists()


def test_the_verdict_the_doubt_and_the_ranges(viewer, widget, mask, tubes, measured, wait):
    quality = measured().quality
    table = widget.measure.headline.table
    wait(widget, lambda: "–" in table.item(0, 2).text())
    assert f"{quality.score:.2f}" in widget.check.verdict.text()
    low, high = (float(end) for end in table.item(0, 2).text().split("–"))
    assert low < 100 * (tubes > 0.5).mean() < high
    widget.check.doubt.click()
    doubt = viewer.layers["scan doubt"].data
    assert doubt[abs(tubes - 0.5) < 0.05].min() > doubt[tubes < 0.02].max()


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (862_216.4, "µm", "862 mm"),
        (172.3, "µm", "172 µm"),
        (2.86e-05, "mm³", "28,600 µm³"),
        (2.86e-05, "%", "0.0000286 %"),
        (np.nan, "", "–"),
        (0, "mm²", "0 mm²"),
    ],
)
def test_units_adapt(value, unit, text):
    assert quantity_text(value, unit) == text


@pytest.mark.parametrize(
    "values", [[], [np.nan], [0, 0], [1, 1 + 2e-16], [1e9, 1e9 + 1e-7], [-3, 40, np.inf]]
)
def test_a_histogram_takes_any_column(qtbot, values):
    histogram = Histogram()
    qtbot.addWidget(histogram)
    histogram.display(np.array(values, float))
    assert histogram.counts.sum() == np.isfinite(values).sum()
    histogram.grab()


def test_the_depth_map(viewer, widget, scan, mask, tubes, wait):
    widget.measure.depth_button.click()
    wait(widget)
    colours = viewer.layers["scan depth map"].data
    assert colours.shape == (*tubes.shape[1:], 3)
    assert not np.array_equal(colours[12, 5], colours[40, 5])
    assert widget.scan.layer is scan
    assert viewer.layers["Depth (µm)"].colorbar.visible
    assert viewer.layers["Depth (µm)"].contrast_limits == [0, 23 * 20]
    widget.measure.depth_button.click()
    assert "scan depth map" not in viewer.layers
