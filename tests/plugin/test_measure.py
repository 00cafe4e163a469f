import numpy as np
import pytest
from qtpy.QtCore import Qt

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.plugin.placement import fill_outlines
from napari_vangan.plugin.plots import Histogram
from napari_vangan.plugin.segment.network import COLOURINGS

UM = {"scale": (20, 20, 20), "units": "um"}


def tissue_voxels(summary):
    return round(summary["tissue_volume_mm3"] / 20e-3**3)


@pytest.mark.parametrize("kind", ["labels", "image"])
def test_any_mask_layer_is_measured(viewer, widget, tubes, export, kind):
    getattr(viewer, f"add_{kind}")((tubes > 0.5).astype(np.uint8) * 255, **UM)
    summary, record = export()
    assert summary["total_length_um"] == pytest.approx(vg.measure(tubes > 0.5, 20).summary["total_length_um"])
    assert "threshold" not in record


def test_a_grey_image_or_a_mask_of_several_values_is_not_guessed_at(
    viewer, widget, scan, tubes, wait, export
):
    widget.measure.measure_button.click()
    wait(widget)
    assert "press Segment first" in widget.status.text()
    widget.scan.choose(viewer.add_labels((tubes > 0.5) + 1, **UM))
    widget.measure.measure_button.click()
    wait(widget)
    assert "which values" in widget.status.text()
    widget.measure.values.setText("2")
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
    widget.measure.region.choose(region)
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
    widget.measure.region.choose(shapes)
    summary, _ = export()
    assert (tissue_voxels(summary), summary["components"]) == (24 * 20 * 30, 2)
    shapes.shape_type = "ellipse"
    assert tissue_voxels(export()[0]) == pytest.approx(24 * np.pi * 10 * 15, rel=0.02)


def test_a_region_file(widget, mask, tubes, export, tmp_path, monkeypatch):
    io.write_tiff(tmp_path / "left.tif", np.broadcast_to(np.arange(56) < 14, tubes.shape), None)
    monkeypatch.setattr(
        "qtpy.QtWidgets.QFileDialog.getOpenFileName", lambda *_: (str(tmp_path / "left.tif"), "")
    )
    widget.measure.region.setCurrentIndex(widget.measure.region.count() - 1)
    assert tissue_voxels(export()[0]) == tubes.size // 4


def test_between_outlined_slices_the_nearest_holds():
    def square(z, side):
        return np.array([[z, -0.5, -0.5], [z, -0.5, side], [z, side, side], [z, side, -0.5]])

    region = fill_outlines([square(1, 1.5), square(4, 2.5)], (7, 5, 5))
    assert region.sum(axis=(1, 2)).tolist() == [0, 4, 4, 9, 9, 0, 0]


def test_the_skeleton_is_coloured_filtered_and_picked_from(viewer, widget, mask, wait):
    wait(widget, lambda: widget.measure.current)
    network, measurements = widget.measure.network, widget.measure.measured.result.measurements
    skeleton = viewer.layers["scan skeleton"]
    for by in COLOURINGS.values():
        network.colour.choose(by)
        assert np.array_equal(skeleton.data > 0, measurements.skeleton)
    network.colour.choose("depth")
    assert skeleton.data[:12].max() < skeleton.data[12:][skeleton.data[12:] > 0].min()
    network.junctions.setChecked(True)
    network.largest.setChecked(True)
    assert np.allclose(viewer.layers["scan junctions"].data, [[8, 12, 28]], atol=2)
    assert skeleton.data[:12].any()
    assert not skeleton.data[12:].any()

    table = network.table
    assert table.model.rowCount() == 3
    network.largest.setChecked(False)
    table.table.sortByColumn(list(measurements.segments).index("length_um"), Qt.SortOrder.DescendingOrder)
    table.table.selectRow(0)
    assert np.allclose(
        viewer.layers["scan selected vessel"].data[:, :2], (16, 40), atol=1
    )  # the straight one
    assert viewer.dims.current_step[0] == 16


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
