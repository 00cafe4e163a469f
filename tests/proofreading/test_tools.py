from contextlib import suppress
from functools import partial

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

from napari_vangan.errors import InputError
from napari_vangan.morphometry import measure
from napari_vangan.proofreading import NOT_VESSEL, cut, delete, delete_segment, join

from ..morphometry.drawn import CUBES, FINE_Z, draw, line, ring, star
from .cases import added_dice, applied, branch, crossing, drawn, gap, scan, voxel

PIXELS = (20.0, 20.0)
GRIDS = pytest.mark.parametrize("size", [CUBES, FINE_Z, PIXELS], ids=["cubes", "fine z", "picture"])


def counts(mask, size=CUBES):
    summary = measure(mask, size).summary
    return summary["components"], summary["segments"], summary["loops"]


@GRIDS
@pytest.mark.parametrize("course", ["straight", "arc"])
def test_join_redraws_25_missing_voxels(size, course):
    whole, broken, clicks = gap(course, 3, size)
    for image in (None, scan(whole, broken, size)):
        edit = join(broken, *clicks, size, image=image)
        assert added_dice(whole, broken, edit) >= 0.95
    assert counts(applied(broken, edit), size) == (1, 1, 0)


@pytest.mark.parametrize(
    "shown",
    [lambda image: image, lambda image: 900 - 40 * image, lambda image: np.roll(image, -2, 0), da.from_array],
    ids=["bright", "dark", "lit from above", "lazy"],
)
def test_join_follows_a_faint_detour_in_the_scan(shown):
    whole, broken, clicks = gap("detour", 3)
    assert added_dice(whole, broken, join(broken, *clicks)) < 0.6
    assert added_dice(whole, broken, join(broken, *clicks, image=shown(scan(whole, broken)))) > 0.85


def test_join_follows_a_colour_picture_and_the_probabilities():
    whole, broken, clicks = gap("detour", 3, PIXELS)
    grey = scan(whole, broken, PIXELS)
    colour = (200 - grey[..., None] * [40, 120, 30]).astype(np.uint8)
    for evidence in ({"image": colour}, {"probability": grey.clip(0, 1)}):
        assert added_dice(whole, broken, join(broken, *clicks, **evidence)) > 0.85


def test_join_is_not_led_astray_by_noise_or_a_bright_neighbour():
    whole = drawn([line((0, 0, -40), (0, 0, 40), 3)])
    broken, neighbour = whole.copy(), np.roll(whole, 10, 1)
    broken[..., 36:61] = False
    image = scan(whole | neighbour, broken | neighbour, faint=0, noise=0.2)
    edit = join(broken | neighbour, (48, 48, 35), (48, 48, 61), image=image)
    assert added_dice(whole, broken, edit) > 0.9


@GRIDS
def test_join_to_the_side_of_a_vessel_keeps_the_branch_thin(size):
    whole, parent, _ = branch(2, 5, size=size)
    centre = voxel([0] * len(size), size)
    voxels = np.argwhere(whole & ~parent)
    far = np.linalg.norm((voxels - centre) * size, axis=1)
    broken = whole.copy()
    broken[tuple(voxels[far < 400].T)] = False
    edit = join(broken, voxels[far >= 400][far[far >= 400].argmin()], centre, size)
    assert added_dice(whole, broken, edit) > 0.85
    assert counts(applied(broken, edit), size) == (1, 3, 0)


def test_join_connects_lumps_and_vessels_thinner_than_a_voxel():
    mask = np.zeros((9, 40, 40), bool)
    mask[2, 5, :10] = mask[6, 30, 30] = True
    assert measure(applied(mask, join(mask, (2, 5, 9), (6, 30, 30))), 1).summary["components"] == 1


@GRIDS
def test_cut_parts_a_vessel_and_takes_one_slice(size):
    mask, parent, click = branch(3, 4, 60, size)
    edit = cut(mask, click, size)
    assert counts(applied(mask, edit), size) == (2, 4, 0)
    assert edit.removed < 2 / 30 * np.count_nonzero(mask & ~parent)


@pytest.mark.parametrize("angle", [90, 30])
def test_cut_parts_two_vessels_that_touch_and_severs_neither(angle):
    mask, click = crossing(3, angle)
    assert counts(mask)[0] == 1
    parted = applied(mask, cut(mask, click))
    assert counts(parted)[0] == 2
    assert delete(parted, np.argwhere(parted)[0], network=True).removed == pytest.approx(mask.sum() / 2, 0.05)
    assert parted.sum() > 0.97 * mask.sum()


def test_cut_opens_a_loop():
    mask = drawn([ring(8, 2)])
    assert counts(applied(mask, cut(mask, np.argwhere(mask)[0]))) == (1, 1, 0)


@GRIDS
@pytest.mark.parametrize(("radius", "parent_radius", "angle"), [(2, 5, 90), (3, 3, 45)])
def test_delete_leaves_the_parent_smooth(size, radius, parent_radius, angle):
    mask, parent, click = branch(radius, parent_radius, angle, size)
    left = applied(mask, delete(mask, click, size))
    assert counts(left, size) == (1, 1, 0)
    assert np.count_nonzero(left != parent) < 0.015 * parent.sum()


def test_delete_follows_a_long_segment_and_spares_what_is_beside_it():
    trunk, neighbour = line((0, -20, 0), (0, 20, 0), 4), line((0, 6, 30), (0, 6, 250), 2)
    mask = draw([trunk, neighbour, line((0, 0, 0), (0, 0, 300), 2)])
    click = (*np.argwhere(mask[..., 280])[0], 280)
    left = applied(mask, delete(mask, click))
    assert counts(left) == (2, 2, 0)
    assert left.sum() == pytest.approx(draw([trunk, neighbour]).sum(), rel=0.01)


def test_delete_by_table_row_and_by_network():
    fork, lone = drawn(star((0, 40, 3), (120, 30, 3), (240, 20, 3))), drawn([line((9, 0, 0), (9, 0, 30), 2)])
    mask = fork | lone
    measured = measure(mask, CUBES)
    table = measured.segments
    shortest = table["segment"][table["length_um"].idxmin()]
    left = applied(mask, delete_segment(mask, measured, shortest))
    assert sorted(measure(left, CUBES).segments["length_um"]) == pytest.approx([600, 1400], rel=0.05)
    assert (applied(mask, delete_segment(mask, measured, shortest, network=True)) == lone).all()
    assert (applied(mask, delete(mask, (57, 48, 60), network=True)) == fork).all()
    with pytest.raises(InputError, match="no segment 5"):
        delete_segment(mask, measured, 5)


def test_the_row_of_a_short_branch_is_not_taken_for_its_wide_parent():
    trunk = star((0, 40, 10), (180, 40, 10))
    mask = drawn([*trunk, line((0, 0, 0), (0, 25, 0), 2), line((0, 0, 0), (0, -15, 0), 2)])
    measured = measure(mask, CUBES)
    thin = measured.segments.query("diameter_um < 200")["segment"]
    assert len(thin)
    for segment in thin:
        assert not drawn(trunk)[delete_segment(mask, measured, segment).index].any()


def test_a_click_may_miss_a_little_and_edits_become_corrections():
    mask = np.zeros((30, 30, 30), np.uint8)
    mask[3:5, 3:5, 3:5] = 1
    edit = delete(mask, (4, 4, 9.5))
    before = np.zeros_like(mask)
    assert (edit.onto(before) == 2 * mask).all()
    assert not before.any()


@pytest.mark.parametrize(
    ("point", "message"),
    [((5, 5, 5), "no vessel at or near"), ((500, 5, -90), "no vessel"), ((48, 48), r"\(z, y, x\)")],
)
def test_a_click_on_nothing_is_refused(point, message):
    mask = drawn([line((0, 0, -40), (0, 0, 40), 3)])
    for tool in (cut, delete, lambda *given: join(*given, (48, 48, 48))):
        with pytest.raises(InputError, match=message):
            tool(mask, point)


def test_join_refuses_what_is_no_gap():
    mask = np.zeros((20, 400), bool)
    mask[8:13, :60] = mask[8:13, 340:] = True
    with pytest.raises(InputError, match="joined already"):
        join(mask, (10, 20), (10, 40))
    with pytest.raises(InputError, match="voxels apart"):
        join(mask, (10, 59), (10, 340))


@pytest.mark.parametrize("size", [CUBES, (5, 1, 1), (1, 5, 5), PIXELS])
@pytest.mark.parametrize("level", [0.2, 1.2])
def test_any_click_on_a_ragged_mask_gives_a_true_edit_or_a_message(size, level):
    rng, shape = np.random.default_rng(0), (7, 40, 40)[-len(size) :]
    image = ndimage.gaussian_filter(rng.normal(size=shape), 1.5)
    mask, edits = image > level * image.std(), 0
    for a, b in rng.uniform(-2, np.add(shape, 2), (5, 2, len(shape))):
        for tool in (partial(join, mask, b, image=image), partial(cut, mask), partial(delete, mask)):
            with suppress(InputError):
                edit = tool(a, size)
                assert len(edit.values)
                assert (mask[edit.index] == (edit.values == NOT_VESSEL)).all()
                edits += 1
    assert edits >= 5
