import dask.array as da
import npe2
import numpy as np
import pytest
import tifffile
import zarr

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.pipeline.masks import auto_threshold
from napari_vangan.plugin import mask_layer, placement, warm_up
from napari_vangan.plugin.segment.widget import SegmentWidget

VOXEL_MM3 = 20e-3**3


def voxels(summary):
    return round(summary["vessel_volume_mm3"] / VOXEL_MM3)


def test_layers_lie_on_their_scan(viewer, widget, tubes, segment, wait, measured):
    scan = viewer.add_image(tubes, name="s", scale=(0.004, 0.02, 0.02), units="mm", translate=(1, 2, 3))
    segment()
    measured()
    assert measured().voxel_size == (4, 20, 20)
    scan.translate = (5, 6, 7)
    for role in ("probability", "mask", "skeleton"):
        layer = viewer.layers[f"s {role}"]
        assert np.allclose(layer.data_to_world((3, 4, 5)), scan.data_to_world((3, 4, 5)))
        assert layer.units == scan.units
    starts = np.concatenate([path[:-1] for path in vg.measure(tubes > 0.5, (4, 20, 20)).paths])
    assert np.allclose(viewer.layers["s skeleton"].data[:, 0], starts.clip(0, (23, 47, 55)))


def test_export_is_of_this_moment(widget, mask, tubes, export, wait, measured):
    measured()
    widget.check.slider.setValue(80)
    assert not widget.measure.headline.isEnabled()
    summary, record = export()
    assert (voxels(summary), record["threshold"]) == ((tubes > 0.8).sum(), 0.8)
    np.asarray(mask.data)[0, :3, :3] = 1  # a change that sends no event
    summary, record = export()
    assert (voxels(summary), record["corrections"]["added"]) == ((tubes > 0.8).sum() + 9, 9)


def test_the_table_follows_painting_and_undoing(widget, mask, wait, measured):
    def components():
        measured()
        return measured().measurements.summary["components"]

    assert components() == 3
    mask.paint((2, 30, 45), 1)
    assert components() == 4
    mask.undo()
    assert components() == 3


@pytest.mark.parametrize("quick", [0, 10**9])
def test_small_objects_go(widget, mask, export, wait, monkeypatch, quick, measured):
    monkeypatch.setattr(mask_layer, "QUICK_VOXELS", quick)
    widget.check.fields["min_size"].value = 20
    measured()
    assert not mask.data[19:21, 4:6, 4:6].any()
    widget.check.slider.setValue(40)
    assert export()[0]["components"] == 2
    assert not mask.data[19:21, 4:6, 4:6].any()


def test_auto_is_otsu_and_finds_nothing_in_an_empty_scan(
    viewer, widget, mask, tubes, segment, wait, measured
):
    widget.check.auto_button.click()
    wait(widget)
    assert mask.settings.threshold == pytest.approx(auto_threshold(tubes), abs=1e-3)
    viewer.add_image(np.random.default_rng(0).random((8, 16, 16)) / 20, scale=(5, 5, 5))
    empty = segment()
    widget.check.auto_button.click()
    measured()
    assert not empty.data.any()


def test_an_uncalibrated_scan_waits_for_its_voxel_size(
    viewer, widget, tubes, model, segment, export, wait, measured
):
    scan = viewer.add_image(tubes, name="scan")
    mask = segment()
    measured()
    assert model.calls[0]["scan"].voxel_size is None
    assert viewer.layers["scan skeleton"].data.any()
    for box in widget.scan.voxel_size.boxes:
        assert not widget.measure.export_button.isEnabled()
        box.value = 20
    assert voxels(export()[0]) == (tubes > 0.5).sum()
    assert placement.voxel_size(scan) == placement.voxel_size(mask) == (20, 20, 20)


@pytest.mark.parametrize(
    "change",
    [
        lambda widget, scan: widget.segment.fields["modality"].native.setCurrentText("PACT"),
        lambda widget, scan: setattr(widget.scan.voxel_size.boxes[0], "value", 4),
        lambda widget, scan: widget.scan.voxel_size.presets.actions()[2].trigger(),
        lambda widget, scan: widget.segment.turn.native.setCurrentIndex(2),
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
    widget.check.slider.setValue(30)
    widget.segment.fields["modality"].native.setCurrentText("PACT")
    assert segment().data[0, 0, 0] == 1
    reopened = make(SegmentWidget)
    assert (reopened.check.slider.value(), reopened.segment.note.text()) == (30, "")
    scan.data = scan.data[::-1]
    assert segment().data[0, 0, 0] == 0
    assert viewer.layers["scan mask (earlier)"].data[0, 0, 0] == 1


def test_each_scan_keeps_its_own_result(viewer, widget, scan, mask, tubes, segment, export):
    widget.check.slider.setValue(80)
    viewer.add_image(tubes[:12], name="other", scale=(20, 20, 20), units="um")
    segment()
    widget.check.slider.setValue(20)
    widget.scan.choose(scan)
    scan.name, mask.name = "mouse 1: rétine", "renamed"
    summary, _ = export()
    assert (voxels(summary), summary["scan"]) == ((tubes > 0.8).sum(), "mouse 1: rétine")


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
    widget.segment.turn.native.setCurrentIndex(2)
    assert np.array_equal(segment().data, np.moveaxis(tubes, 2, 0) > 0.5)
    assert placement.voxel_size(widget.scan.layer) == (20, 4, 20)


def test_a_time_series_is_segmented_at_the_chosen_time(viewer, widget, tubes, segment, export):
    viewer.add_image(np.stack([tubes / 2, tubes[::-1], tubes]), name="film", scale=(3, 20, 20, 20))
    widget.scan.times[0].value = 2
    assert np.array_equal(segment().data, tubes > 0.5)
    assert export()[0]["scan"] == "film_t2"
    viewer.dims.set_current_step(0, 1)
    assert widget.scan.times[0].value == 1
    assert not widget.measure.export_button.isEnabled()


def test_pictures_and_projections_go_to_the_2d_model(
    viewer, widget, scan, tubes, model, segment, export, wait
):
    widget.segment.flatten_button.click()
    wait(widget)
    assert np.array_equal(viewer.layers["scan projection mask"].data, tubes.max(axis=0) > 0.5)
    assert (model.calls[0]["scan"].axes, model.calls[0]["settings"].vessels) == ("YX", "bright")
    assert export()[0]["vessel_area_mm2"] == pytest.approx((tubes.max(axis=0) > 0.5).sum() * 0.02**2)
    viewer.add_image(np.random.default_rng(0).integers(0, 255, (40, 50, 4), np.uint8), rgb=True)
    assert segment().data.shape == (40, 50)
    assert (model.calls[1]["scan"].data.shape, model.calls[1]["settings"].vessels) == ((40, 50, 3), "auto")


def test_a_projection_looks_along_the_depth(viewer, widget, tubes, wait):
    viewer.add_image(tubes, name="scan", scale=(10, 4, 20), units="um")
    widget.choose(depth="-y")
    widget.segment.flatten_button.click()
    wait(widget)
    assert np.array_equal(viewer.layers["scan projection"].data, tubes.max(axis=1))
    assert placement.voxel_size(viewer.layers["scan projection"]) == (10, 20)


def test_the_vessels_shade_is_shown_and_can_be_overridden(viewer, widget, tubes, model, segment, wait):
    vessels = widget.segment.fields["vessels"].native
    picture = viewer.add_image(tubes.max(axis=0), scale=(20, 20))
    wait(widget, lambda: vessels.currentText() == "Automatic: Bright")
    picture.data = 1 - picture.data
    wait(widget, lambda: vessels.currentText() == "Automatic: Dark")
    segment()
    vessels.setCurrentText("Bright")
    assert "contrast has changed" in widget.segment.note.text()
    segment()
    assert [call["settings"].vessels for call in model.calls] == ["auto", "bright"]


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
    widget.scan.voxel_size.presets.actions()[2].trigger()
    assert segment().name == "R_1 mask"
    assert np.array_equal(model.calls[0]["scan"].image(), vg.read(tmp_path / "R_1_LF.mat").image())
    assert {placement.voxel_size(layer) for layer in viewer.layers} == {(3, 12, 12)}


def test_the_voxel_size_is_found_after_naparis_own_reader(viewer, widget, tubes, tmp_path):
    npe2.PluginManager.instance().discover()
    io.write_tiff(tmp_path / "sized.tif", tubes, (4, 20, 20))
    tifffile.imwrite(tmp_path / "plain.tif", tubes)
    for name, size in (("sized.tif", (4, 20, 20)), ("plain.tif", None)):
        (layer,) = viewer.open(tmp_path / name, plugin="napari")
        assert (widget.scan.layer, placement.voxel_size(widget.scan.layer)) == (layer, size)


def test_a_voxel_size_is_typed_box_by_box_with_a_point_or_a_comma(viewer, widget, tubes, qtbot):
    scan = viewer.add_image(tubes)
    for box, keys in zip(widget.scan.voxel_size.boxes, ("0,5", "12", "7.5"), strict=True):
        assert placement.voxel_size(scan) is None
        qtbot.keyClicks(box.edit.native, keys + "\r")
    assert placement.voxel_size(scan) == (0.5, 12, 7.5)
    assert viewer.canvas.overlays.scale_bar.visible


def test_a_size_typed_in_mm_is_not_exported(widget, mask, tmp_path):
    widget.scan.voxel_size.value = (0.02, 0.02, 0.02)
    assert "looks like mm" in widget.scan.note.text()
    with pytest.raises(vg.InputError, match="looks like mm"):
        widget.measure.export(tmp_path)


def test_a_size_that_is_shown_rounded_keeps_its_digits(viewer, widget, tubes):
    scan = viewer.add_image(tubes, scale=(650.00015, 20, 20), units="um")
    widget.scan.voxel_size.boxes[1].value = 30
    assert widget.scan.voxel_size.boxes[0].edit.value == "650"
    assert placement.voxel_size(scan) == (650.00015, 30, 20)


def test_what_was_found_is_shown_and_each_part_can_be_overridden(widget, scan, model, segment, wait):
    wait(widget, lambda: widget.segment.found.text() == "▸ RSOM, depth +z, bright vessels, scale 1")
    given = {"modality": "pact", "depth": "-y", "vessels": "dark", "scale": 2}
    for name, value in given.items():
        widget.segment.fields[name].value = value
    widget.segment.device.value = "cpu"
    segment()
    assert model.calls[0]["settings"].of("segment") == given | {"model": None}
    assert model.calls[0]["device"] == "cpu"
    assert widget.segment.found.text() == "▸ PACT, depth -y, dark vessels, scale 2"


def test_the_view_moves_to_a_slice_with_vessels(viewer, widget, tubes, segment):
    viewer.add_image(np.pad(tubes, ((0, 60), (0, 0), (0, 0)), constant_values=0.01), scale=(20, 20, 20))
    assert segment().data[viewer.dims.current_step[0]].sum() > 200


def test_a_shown_widget_warms_up_once_and_gives_way_to_a_scan(
    viewer, widget, tubes, model, wait, monkeypatch, qtbot
):
    monkeypatch.setattr(warm_up, "_done", False)
    model.go.clear()
    widget.show()
    qtbot.waitUntil(lambda: bool(model.calls), timeout=60_000)
    viewer.add_image(tubes)
    qtbot.waitUntil(lambda: "RSOM" in widget.segment.found.text(), timeout=60_000)
    assert not warm_up._done
    model.go.set()
    wait(widget, lambda: warm_up._done and widget.idle)
    assert list(viewer.layers) == [widget.scan.layer]


def test_two_widgets_agree(widget, make, mask, tubes, export):
    other = make(SegmentWidget)
    other.check.slider.setValue(80)
    other.measure.fields["depth_range"].value = (0, 240)
    assert widget.check.fields["threshold"].value == 0.8
    assert widget.measure.fields["depth_range"].value == (0, 240)
    assert voxels(export()[0]) == (tubes[:12] > 0.8).sum()


def test_the_steps_are_numbered_without_a_gap(viewer, widget, tubes):
    viewer.add_labels((tubes > 0.5).astype(np.uint8))
    shown = [step.form.heading.text() for step in widget.steps if step.form.native.isVisibleTo(widget)]
    assert shown == ["1  Scan", "2  Check", "3  Correct", "4  Measure"]
