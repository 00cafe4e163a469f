import copy

import numpy as np
import pytest
from napari.layers import Layer

from napari_vangan.errors import InputError
from napari_vangan.pipeline import masks
from napari_vangan.pipeline.masks import make_mask
from napari_vangan.plugin.history import History
from napari_vangan.plugin.mask_layer import MaskLayer
from napari_vangan.settings import Settings


@pytest.fixture
def layer(viewer, tubes):
    layer = viewer.add_layer(MaskLayer(tubes, Settings(), History(tubes.shape)))
    viewer.dims.set_point(0, 8)
    return layer


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
def test_a_step_thresholds_only_the_slice_in_view_yet_data_is_whole(viewer, layer, tubes, order, monkeypatch):
    viewer.dims.order = order
    viewer.dims.set_point(order[0], 10)
    sizes = []
    monkeypatch.setattr(masks, "make_mask", lambda part, s: sizes.append(part.size) or make_mask(part, s))
    layer.show(Settings(threshold=0.2))
    assert sizes == [tubes.size // tubes.shape[order[0]]]
    assert np.array_equal(layer._slice.image.raw, tubes.transpose(order)[10] > 0.2)
    assert np.array_equal(layer.data, tubes > 0.2)


def test_other_slices_and_the_3d_view_follow(viewer, layer, tubes):
    layer.show(Settings(threshold=0.8))
    viewer.dims.set_point(0, 16)
    assert np.array_equal(layer._slice.image.raw, tubes[16] > 0.8)
    viewer.dims.ndisplay = 3
    layer.show(Settings(threshold=0.3))
    assert np.array_equal(layer._slice.image.raw, tubes > 0.3)


def test_data_is_an_ordinary_array(layer, tubes):
    assert isinstance(layer.data, np.ndarray)
    assert type(layer.data > 0) is np.ndarray
    assert isinstance(layer.data.sum(), np.integer)
    data, options, kind = copy.deepcopy(layer.as_layer_data_tuple())
    assert np.array_equal(Layer.create(data, options, kind).data, tubes > 0.5)


def by_brush(layer):
    layer.brush_size = 11
    layer.paint((8, 12, 10), 0)
    layer.paint((8, 40, 10), 1)


def by_script(layer):
    layer.data[8, 8:17, 9:12] = 0
    layer.data[8][38:43, 9:12] = 1


def by_indices(layer):
    layer.data_setitem(tuple(np.mgrid[8:9, 8:17, 9:12].reshape(3, -1)), 0)
    layer.data_setitem(tuple(np.mgrid[8:9, 38:43, 9:12].reshape(3, -1)), 1)
    assert len(layer.history.indices) == 42


@pytest.mark.parametrize("correct", [by_brush, by_script, by_indices])
def test_corrections_survive_any_threshold_and_leave_no_rim(layer, tubes, correct):
    correct(layer)
    for threshold in (0.02, 0.95, 0.3):
        layer.show(Settings(threshold=threshold, min_size=20))
        assert not layer.data[8, 8:17, 9:12].any()
        assert layer.data[8, 38:43, 9:12].all()
        assert np.array_equal(layer.data[9:], make_mask(tubes, layer.settings)[9:])


def test_assigned_data_keeps_its_differences_and_the_rest_follows_the_slider(layer, tubes):
    edited = layer.data.copy()
    edited[0, 0, 0] = 1
    layer.data = edited
    layer.show(Settings(threshold=0.8))
    assert layer.data[0, 0, 0] == 1
    assert len(layer.history.indices) == 1
    with pytest.raises(InputError, match="shape"):
        layer.data = np.zeros((3, 3, 3), np.uint8)


def test_undoing_and_clearing_free_the_voxels(layer, tubes):
    layer.paint((8, 12, 10), 0)
    layer.undo()
    layer.show(Settings(threshold=0.1))
    assert np.array_equal(layer.data, tubes > 0.1)
    by_brush(layer)
    layer.history.clear()
    layer.show(Settings(threshold=0.8))
    assert np.array_equal(layer.data, tubes > 0.8)


def test_undo_after_a_slider_step_leaves_no_stray_voxel(layer, tubes):
    layer.paint((8, 12, 10), 0)
    layer.show(Settings(threshold=0.9))
    layer.undo()
    assert np.array_equal(layer.data, tubes > 0.9)


def test_redo_brings_back_the_whole_stroke(layer, tubes):
    by_brush(layer)
    corrections = layer.history.array()
    for step in (layer.undo, layer.undo, layer.redo, layer.redo):
        step()
    layer.show(Settings(threshold=0.05))
    assert np.array_equal(layer.data, masks.apply_corrections(tubes > 0.05, corrections))
    assert not layer.data[8, 8:17, 9:12].any()


def test_a_drag_is_one_step_and_fill_and_polygon_are_corrections(layer, tubes):
    with layer.block_history():
        for x in (10, 20, 30):
            layer.paint((8, 40, x), 1)
    layer.fill((8, 12, 10), 0)
    layer.paint_polygon([(8, 1, 1), (8, 1, 5), (8, 5, 5)], 1)
    assert layer.history.values[8, [40, 12, 2], [20, 50, 4]].tolist() == [1, 2, 1]
    for _ in range(3):
        layer.undo()
    assert layer.history.empty
    assert np.array_equal(layer.data, tubes > 0.5)
