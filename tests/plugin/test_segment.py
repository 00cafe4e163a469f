import dask.array as da
import npe2
import numpy as np
import pytest
import tifffile
import zarr
from qtpy.QtCore import Qt

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.pipeline.masks import auto_threshold
from napari_vangan.plugin import mask_layer, placement
from napari_vangan.plugin.segment.widget import SegmentWidget

VOXEL_MM3 = 20e-3**3


def voxels(summary):
    return round(summary["vessel_volume_mm3"] / VOXEL_MM3)


def test_layers_lie_on_their_scan(viewer, widget, tubes, segment, wait):
    scan = viewer.add_image(tubes, name="s", scale=(0.004, 0.02, 0.02), units="mm", translate=(1, 2, 3))
    segment()
    wait(widget, lambda: widget.measure.current)
    assert widget.measure.measured.result.voxel_size == (4, 20, 20)
    scan.translate = (5, 6, 7)
    for role in ("probability", "mask", "skeleton"):
        layer = viewer.layers[f"s {role}"]
        assert np.allclose(layer.extent.world, scan.extent.world)
        assert layer.units == scan.units
    assert np.array_equal(viewer.layers["s skeleton"].data > 0, vg.measure(tubes > 0.5, (4, 20, 20)).skeleton)


def test_export_is_of_this_moment(widget, mask, tubes, export, wait):
    wait(widget, lambda: widget.measure.current)
    widget.threshold.slider.setValue(80)
    assert not widget.measure.headline.isEnabled()
    summary, record = export()
    assert (voxels(summary), record["threshold"]) == ((tubes > 0.8).sum(), 0.8)
    np.asarray(mask.data)[0, :3, :3] = 1  # a change that sends no event
    summary, record = export()
    assert (voxels(summary), record["extra"]["corrected_voxels"]) == ((tubes > 0.8).sum() + 9, 9)


def test_the_table_follows_painting_and_undoing(widget, mask, wait):
    def components():
        wait(widget, lambda: widget.measure.current)
        return widget.measure.measured.result.measurements.summary["components"]

    assert components() == 3
    mask.paint((2, 30, 45), 1)
    assert components() == 4
    mask.undo()
    assert components() == 3


@pytest.mark.parametrize("quick", [0, 10**9])
def test_small_objects_go(widget, mask, export, wait, monkeypatch, quick):
    monkeypatch.setattr(mask_layer, "QUICK_VOXELS", quick)
    widget.threshold.min_size.setValue(20)
    wait(widget, lambda: widget.measure.current)
    assert not mask.data[19:21, 4:6, 4:6].any()
    widget.threshold.slider.setValue(40)
    assert export()[0]["components"] == 2
    assert not mask.data[19:21, 4:6, 4:6].any()


def test_auto_is_otsu_and_finds_nothing_in_an_empty_scan(viewer, widget, mask, tubes, segment, wait):
    widget.threshold.auto_button.click()
    wait(widget)
    assert mask.settings.threshold == pytest.approx(auto_threshold(tubes), abs=1e-3)
    viewer.add_image(np.random.default_rng(0).random((8, 16, 16)) / 20, scale=(5, 5, 5))
    empty = segment()
    widget.threshold.auto_button.click()
    wait(widget, lambda: widget.measure.current)
    assert not empty.data.any()


def test_an_uncalibrated_scan_waits_for_its_voxel_size(viewer, widget, tubes, model, segment, export, wait):
    scan = viewer.add_image(tubes, name="scan")
    mask = segment()
    wait(widget, lambda: widget.measure.current)
    assert model.calls[0]["voxel_size"] is None
    assert viewer.layers["scan skeleton"].data.any()
    for box in widget.scan.size_field.boxes:
        assert not widget.measure.export_button.isEnabled()
        box.setValue(20)
    assert voxels(export()[0]) == (tubes > 0.5).sum()
    assert placement.voxel_size(scan) == placement.voxel_size(mask) == (20, 20, 20)


@pytest.mark.parametrize(
    "change",
    [
        lambda widget, scan: widget.scan.modality.choose("pact"),
        lambda widget, scan: widget.scan.size_field.boxes[0].setValue(4),
        lambda widget, scan: widget.scan.size_field.presets.setCurrentIndex(3),
        lambda widget, scan: widget.scan.depth_axis.choose(2),
        lambda widget, scan: setattr(scan, "scale", (4, 20, 20)),
        lambda widget, scan: setattr(scan, "data", scan.data[::-1]),
    ],
)
def test_a_stale_result_cannot_be_exported(widget, scan, mask, segment, change, tmp_path):
    change(widget, scan)
    assert not widget.measure.export_button.isEnabled()
    with pytest.raises(vg.InputError, match="Segment again"):
        widget.measure.export(tmp_path)
    assert np.array_equal(segment().data, scan.data > 0.5)
    assert widget.measure.export_button.isEnabled()


def test_corrections_outlive_a_rerun_a_reopened_widget_and_a_changed_scan(
    viewer, widget, scan, mask, segment, make
):
    mask.data[0, 0, 0] = 1
    widget.threshold.slider.setValue(30)
    widget.scan.modality.choose("pact")
    assert segment().data[0, 0, 0] == 1
    reopened = make(SegmentWidget)
    assert (reopened.threshold.slider.value(), reopened.segment.staleness()) == (30, None)
    scan.data = scan.data[::-1]
    assert segment().data[0, 0, 0] == 0
    assert viewer.layers["scan mask (earlier)"].data[0, 0, 0] == 1


def test_each_scan_keeps_its_own_result(viewer, widget, scan, mask, tubes, segment, export):
    widget.threshold.slider.setValue(80)
    viewer.add_image(tubes[:12], name="other", scale=(20, 20, 20), units="um")
    segment()
    widget.threshold.slider.setValue(20)
    widget.scan.choose(scan)
    scan.name, mask.name = "mouse 1: rétine", "renamed"
    summary, _ = export()
    assert (voxels(summary), summary["scan"]) == ((tubes > 0.8).sum(), "mouse 1_ rétine")


@pytest.mark.parametrize(
    "form",
    [
        lambda tubes: da.from_array(tubes, chunks=16),
        lambda tubes: zarr.array(tubes),
        lambda tubes: [da.from_array(tubes), da.from_array(tubes[::2, ::2, ::2])],
        lambda tubes: np.stack([tubes] * 3, axis=-1),
    ],
    ids=["dask", "zarr", "multiscale", "rgb"],
)
def test_other_forms_of_layer(viewer, widget, tubes, segment, form):
    viewer.add_image(form(tubes), scale=(4, 20, 20), units="um")
    assert np.array_equal(segment().data, tubes > 0.5)
    widget.scan.depth_axis.choose(2)
    assert np.array_equal(segment().data, np.moveaxis(tubes, 2, 0) > 0.5)
    assert widget.scan.source().voxel_size == (20, 4, 20)


def test_a_time_series_is_segmented_at_the_chosen_time(viewer, widget, tubes, segment, export):
    viewer.add_image(np.stack([tubes * 0, tubes[::-1], tubes]), name="film", scale=(3, 20, 20, 20))
    widget.scan.times[0].setValue(2)
    assert np.array_equal(segment().data, tubes > 0.5)
    assert export()[0]["scan"] == "film_t2"
    viewer.dims.set_current_step(0, 1)
    assert widget.scan.times[0].value() == 1
    assert not widget.measure.export_button.isEnabled()


def test_pictures_and_projections_go_to_the_2d_model(
    viewer, widget, scan, tubes, model, segment, export, wait
):
    widget.segment.flatten_button.click()
    wait(widget)
    assert np.array_equal(viewer.layers["scan projection mask"].data, tubes.max(axis=0) > 0.5)
    assert (model.calls[0]["model"], model.calls[0]["vessels"]) == ("vesselmorph", "bright")
    assert export()[0]["vessel_area_mm2"] == pytest.approx((tubes.max(axis=0) > 0.5).sum() * 0.02**2)
    viewer.add_image(np.full((40, 50, 4), 200, np.uint8), rgb=True)
    assert segment().data.shape == (40, 50)
    assert (model.calls[1]["image"].shape, model.calls[1]["vessels"]) == ((40, 50, 3), "auto")


def test_the_vessels_shade_is_shown_and_can_be_overridden(viewer, widget, tubes, model, segment, wait):
    vessels = widget.scan.vessels
    picture = viewer.add_image(tubes.max(axis=0), scale=(20, 20))
    wait(widget, lambda: vessels.currentText().startswith("Bright, as told"))
    picture.data = 1 - picture.data
    wait(widget, lambda: vessels.currentText().startswith("Dark, as told"))
    segment()
    vessels.choose("bright")
    assert "shade has changed" in widget.segment.note.text()
    segment()
    assert [call["vessels"] for call in model.calls] == ["auto", "bright"]


def test_the_latent_images_and_tensor_field_lie_on_their_picture(viewer, widget, tubes, wait):
    picture = viewer.add_image(tubes.max(axis=0), name="eye", scale=(5, 5), translate=(10, 20))
    for _ in range(2):
        widget.segment.latents_button.click()
        wait(widget)
    names = ["eye intensity latent", "eye structure latent", "eye tensor field"]
    assert [layer.name for layer in viewer.layers[1:]] == names, widget.status.text()
    assert [layer.rgb for layer in viewer.layers[1:]] == [False, False, True]
    for layer in viewer.layers[1:]:
        assert np.allclose(layer.extent.world, picture.extent.world)
        assert np.ptp(layer.data) > 0
    assert widget.scan.layer is picture


def test_preview_is_of_the_view(viewer, widget, tubes, model, wait):
    viewer.add_image(tubes, name="scan", scale=(20, 20, 20), translate=(0, 1000, -400))
    viewer.scene.camera.center = (0, 1000 + 12 * 20, -400 + 30 * 20)
    viewer.scene.camera.zoom = viewer.canvas.size[0] / (10 * 20)
    widget.segment.preview_button.click()
    wait(widget)
    depth, rows, columns = model.calls[0]["region"]
    assert (depth, rows) == (slice(0, 24), slice(7, 18))
    assert columns.start < 30 < columns.stop < 45
    assert viewer.layers["scan preview"].data[8, 12, 30] == tubes[8, 12, 30]
    assert "scan mask" not in viewer.layers


def test_a_dropped_band_pair_is_combined(viewer, widget, tubes, model, segment, wait, tmp_path):
    from scipy.io import savemat

    for band, data in (("LF", tubes), ("HF", tubes[::-1] / 9)):
        savemat(tmp_path / f"R_1_{band}.mat", {"R": data})
    widget.scan.open(tmp_path / "R_1_HF.mat")
    wait(widget)
    assert [(layer.name, layer.colormap.name) for layer in viewer.layers] == [
        ("R_1 LF", "red"),
        ("R_1 HF", "green"),
    ]
    widget.scan.size_field.presets.setCurrentIndex(3)
    assert segment().name == "R_1 mask"
    assert np.array_equal(model.calls[0]["image"], vg.read(tmp_path / "R_1_LF.mat").image())
    assert {placement.voxel_size(layer) for layer in viewer.layers} == {(3, 12, 12)}


def test_the_voxel_size_is_found_after_naparis_own_reader(viewer, widget, tubes, tmp_path):
    npe2.PluginManager.instance().discover()
    io.write_tiff(tmp_path / "sized.tif", tubes, (4, 20, 20))
    tifffile.imwrite(tmp_path / "plain.tif", tubes)
    for name, size in (("sized.tif", (4, 20, 20)), ("plain.tif", None)):
        (layer,) = viewer.open(tmp_path / name, plugin="napari")
        assert (widget.scan.layer, widget.scan.source().voxel_size) == (layer, size)


def test_an_empty_box_takes_a_click_and_a_number(viewer, widget, tubes, qtbot):
    scan = viewer.add_image(tubes)
    with qtbot.waitExposed(widget):
        widget.show()
    for box in widget.scan.size_field.boxes:
        qtbot.mouseClick(box.lineEdit(), Qt.MouseButton.LeftButton)
        qtbot.keyClicks(box, "12")
        box.interpretText()
    assert placement.voxel_size(scan) == (12, 12, 12)
    qtbot.mouseClick(box.lineEdit(), Qt.MouseButton.LeftButton)
    qtbot.keyClicks(box, "7.5\r")
    assert placement.voxel_size(scan) == (12, 12, 7.5)


def test_a_decimal_comma_is_a_decimal_point(widget, scan, qtbot):
    box = widget.scan.size_field.boxes[0]
    box.selectAll()
    qtbot.keyClicks(box, "0,5\r")
    assert placement.voxel_size(scan) == (0.5, 20, 20)
