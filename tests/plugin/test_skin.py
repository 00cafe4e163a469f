import numpy as np
import pytest

import napari_vangan as vg


@pytest.fixture
def skin(viewer, widget, model, scan, tubes, segment, measured):
    """A level surface at slice 2, over an epidermis two slices thick, with its layers on show."""
    model.skin = np.full(tubes.shape[1:], 1.6, np.float32), np.full(tubes.shape[1:], 3.6, np.float32)
    segment()
    measured()
    widget.measure.switches["skin"].click()
    return viewer.layers["scan surface"], viewer.layers["scan epidermis"]


def test_the_layers_are_shown_in_section(viewer, skin):
    surface, epidermis = (np.flatnonzero(layer.data.any(axis=(1, 2))).tolist() for layer in skin)
    assert (surface, epidermis) == ([2], [2, 3])
    assert viewer.dims.displayed == (0, 2)


def test_there_is_no_skin_to_show_where_none_was_found(widget, mask, measured):
    measured()
    assert not widget.measure.switches["skin"].isEnabled()


def test_a_stroke_moves_the_surface_there_and_less_beside_it(skin, measured, export):
    surface, _ = skin
    surface.brush_size = 1
    with surface.block_history():
        for x in range(56):
            surface.paint((0, 4, x), 1)
    moved = measured().skin.surface
    assert np.allclose(moved[4], 0)
    assert 0 < moved[8, 20] < moved[20, 20] < moved[47, 20] == pytest.approx(1.6)
    assert surface.data[0, 4].all() and not surface.data[2, 4].any()
    export()
    assert np.allclose(vg.load(export.record).skin.surface, moved)
    surface.undo()
    assert np.allclose(measured().skin.surface, 1.6)
    assert surface.data[2].all()


def test_painting_thickens_the_epidermis(skin, measured):
    before = measured().summary["epidermis_thickness_um"]
    skin[1].paint((4, 24, 28), 1)
    assert measured().skin.epidermis_base[24, 28] == 5.5
    assert measured().summary["epidermis_thickness_um"] > before == pytest.approx(40)


def test_the_side_view_starts_at_the_surface(widget, skin, wait):
    widget.measure.side_button.click()
    wait(widget)
    picture = widget.measure.details.side_view.picture
    assert picture[:, 5, 0].argmax() == 8 - 2
