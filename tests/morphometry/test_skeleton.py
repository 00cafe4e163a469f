from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_vangan as vg
from napari_vangan import synth
from napari_vangan.morphometry import Depths, measure, skeletonize
from napari_vangan.morphometry.distance import wall_distances
from napari_vangan.morphometry.graph import trace
from napari_vangan.morphometry.grid import CENTRE, CUBE, Grid, bits
from napari_vangan.morphometry.simple_points import is_free, is_simple
from napari_vangan.morphometry.topology import Components

from . import cases
from .drawn import CUBES, FINE_Z, draw, line, ring, star, turned

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@st.composite
def random_masks(draw):
    ndim = draw(st.sampled_from([3, 3, 2]))
    shape = draw(st.tuples(*[st.sampled_from([20, 13, 7, 2, 1])] * ndim))
    choices = st.tuples(st.floats(0.05, 0.9), st.sampled_from([0, 0.7, 1.5]), st.integers(0, 1000))
    size = draw(st.sampled_from([CUBES, FINE_Z, (5, 1, 1), (3, 12, 7)]))
    return cases.random_mask(shape, *draw(choices)), size[:ndim]


def tangle():
    """A network with no symmetry."""
    return cases.random_mask((24, 40, 44), 0.2, 2, seed=1)


@given(random_masks())
def test_without_cleanup_the_counts_are_the_betti_numbers(case):
    mask, size = case
    assert cases.counts(measure(mask, size, cleanup=False).summary)[:2] == cases.betti(mask)


@given(random_masks())
def test_thinning_keeps_the_topology(case):
    mask, size = case
    filled = ndimage.binary_fill_holes(mask) if mask.ndim == 3 else mask
    skeleton = measure(mask, size, cleanup=False).skeleton
    assert cases.betti(skeleton) == cases.betti(filled)
    assert not (skeleton & ~filled).any()


def test_an_island_in_an_open_lumen_is_part_of_the_vessel():
    z, y, x = np.ogrid[-15:16, -15:16, :60]
    wall = np.broadcast_to(abs(np.hypot(z, y) - 6) <= 1, (31, 31, 60))
    mask = wall | (np.hypot(np.hypot(z, y), x - 30) < 2)
    assert [measure(mask, 10, cleanup=each).summary["components"] for each in (False, True)] == [2, 1]


@given(random_masks())
def test_cleanup_breaks_no_connection_and_gives_finite_tables(case):
    mask, size = case
    measured = measure(mask, size)
    assert cases.betti(measured.skeleton)[0] == measured.summary["components"]
    filled = ndimage.binary_fill_holes(mask) if mask.ndim == 3 else mask
    # An island in an open lumen becomes part of the vessel round it. No other step may join two pieces.
    with mock.patch("napari_vangan.morphometry.skeleton.fill_open_lumens"):
        assert (
            measured.summary["components"]
            <= measure(mask, size).summary["components"]
            == cases.betti(filled)[0]
        )
    assert not np.isinf(list(measured.summary.values())).any()
    segments = measured.segments
    assert (segments[["length_um", "diameter_um"]] > 0).all(axis=None)
    assert segments["tortuosity"].dropna().between(1 - 1e-9, 1e3).all()
    assert (skeletonize(mask, size) == measured.skeleton).all()


@given(random_masks())
def test_wall_distances_are_scipys(case):
    grid = Grid.of(case[0], Depths(case[0].shape, case[1]))
    vessel = grid.cells == 1 if grid.ndim == 3 else grid.cells[1] == 1
    expected = ndimage.distance_transform_edt(vessel, grid.spacing[-grid.ndim :])[vessel]
    assert wall_distances(grid) == pytest.approx(expected, rel=1e-5)


def test_the_real_mask(data):
    scan = vg.read(data / "masks" / "capillary_bed.tif")
    betti = cases.betti(scan.data > 0)
    raw, summary = measure(scan, cleanup=False), measure(scan).summary
    assert cases.counts(raw.summary)[:2] == cases.betti(raw.skeleton) == betti
    assert summary["components"] == betti[0] and summary["loops"] <= betti[1]
    assert summary["cylinder_volume_mm3"] == pytest.approx(summary["vessel_volume_mm3"], rel=0.1)


def test_centrelines_stay_in_the_vessels_of_a_real_picture(data):
    mask = vg.read(data / "retina" / "hrf" / "02_dr_truth.png").data > 0
    points = np.rint(np.concatenate(measure(mask, 10).paths)).astype(int).clip(0, np.array(mask.shape) - 1)
    assert ndimage.binary_dilation(mask)[tuple(points.T)].all()
    assert mask[tuple(points.T)].mean() > 0.99


def test_paths_are_those_that_skan_traces():
    import skan

    masks = [draw(turned(tubes, 5)) for tubes, _ in cases.networks(3).values()]
    for mask in [*masks, draw([ring(12, 3)]), tangle()]:
        grid = Grid.of(skeletonize(mask), Depths(mask.shape, 1))
        voxels = np.flatnonzero(grid.cells == 1)
        graph = trace(Components.of(grid), grid.vessel, voxels, np.ones(len(voxels)))
        theirs = skan.Skeleton(grid.cells == 1)
        # The two may end a path on different voxels of one junction, so those are left out.
        plain = set(voxels[theirs.degrees <= 2])
        ours = {frozenset(path) & plain for path in np.split(graph.voxels, graph.paths.first[1:])}
        expected = {frozenset(voxels[path]) & plain for path in theirs.paths_list()}
        assert ours - {frozenset()} == expected - {frozenset()}


@pytest.mark.parametrize("size", [CUBES, FINE_Z])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 6])
def test_a_bar_of_any_width_keeps_a_centred_line(width, size):
    mask = np.zeros((10, 10, 160), bool)
    mask[2 : 2 + width, 2 : 2 + width, 5:155] = True
    for axes in ((0, 1, 2), (2, 0, 1)):
        measured = measure(mask.transpose(axes), size)
        assert cases.counts(measured.summary) == (1, 0, 0, 1)
        skeleton = measured.skeleton.transpose(np.argsort(axes))
        assert (skeleton[:, :, 40:120].sum(axis=(0, 1)) == 1).all()
        assert np.abs(np.argwhere(skeleton[:, :, 40:120])[:, :2] - (1.5 + width / 2)).max() <= 0.5


@pytest.mark.parametrize("size", [CUBES, FINE_Z, (60, 20, 20)])
def test_the_skeleton_is_centred_in_space(size):
    way = np.array([2, 3, 6]) / 7
    mask = draw([line((0, 0, 0), 90 * way, 7)], size)
    points = (np.argwhere(skeletonize(mask, size)) - np.argwhere(mask).mean(axis=0)) * size
    middle = points[np.abs(points @ way) < 35 * 20]
    assert len(middle) >= 55
    assert np.linalg.norm(np.cross(middle, way), axis=1).mean() < 0.75 * max(size)


def test_cavities_make_no_branches():
    solid = draw([line((0, 0, 0), (0, 0, 80), 7)])
    inner = ndimage.binary_erosion(solid, iterations=3)
    bubbles = inner & cases.random_mask(solid.shape, 0.2, 1, seed=0)
    expected = measure(solid, CUBES)
    for holes in (inner, bubbles):
        measured = measure(solid & ~holes, CUBES)
        assert cases.counts(measured.summary) == (1, 0, 0, 1)
        for key in ("total_length_um", "mean_diameter_um", "surface_area_mm2"):
            assert measured.summary[key] == pytest.approx(expected.summary[key], rel=0.01)


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_pinhole_is_no_loop(ndim):
    mask = draw([line((0, 0, 0), (0, 0, 60), 6)])
    mask[:, 9, 40] = False
    mask = mask if ndim == 3 else mask[9]
    assert measure(mask, 20, cleanup=False).summary["loops"] == 1
    assert cases.counts(measure(mask, 20).summary) == (1, 0, 0, 1)


def test_plugging_takes_no_wall_away():
    mask = draw([line((0, 0, 0), (0, 0, 60), 6)])
    mask[:, 9, 38:42] = False
    raw, cleaned = (measure(mask, 20, cleanup=cleanup).summary for cleanup in (False, True))
    assert (raw["loops"], cleaned["loops"]) == (1, 0)
    assert cleaned["surface_area_mm2"] == pytest.approx(raw["surface_area_mm2"])


def test_an_arch_on_the_wall_is_no_loop():
    mask = draw([line((0, 0, 0), (0, 0, 60), 6)])
    mask[9, 1, 38:43] = mask[9, 2, [38, 42]] = True
    assert measure(mask, 20, cleanup=False).summary["loops"] == 1
    assert cases.counts(measure(mask, 20).summary) == (1, 0, 0, 1)


def test_a_mesh_of_thin_vessels_keeps_its_loops():
    mask = np.zeros((3, 21, 21), bool)
    mask[1, 2:19:4, 2:19] = mask[1, 2:19, 2:19:4] = True
    assert measure(mask, 20).summary["loops"] == measure(mask[1], 20).summary["loops"] == 16


def test_close_vessels_stay_apart():
    mask = np.zeros((9, 15, 60), bool)
    mask[2:7, 2:7, 4:56] = mask[2:7, 8:13, 4:56] = True
    assert cases.counts(measure(mask, 20).summary) == (2, 0, 0, 2)


@pytest.mark.parametrize(("parent", "length", "segments"), [(8, 11, 1), (8, 20, 3), (2, 11, 3)])
def test_spurs_are_pruned_by_the_local_radius(parent, length, segments):
    mask = draw(star((0, 50, parent), (180, 50, parent), (90, length, 1.5)))
    assert measure(mask, CUBES, cleanup=False).summary["segments"] == 3
    assert measure(mask, CUBES).summary["segments"] == segments


@pytest.mark.parametrize("size", [CUBES, FINE_Z])
def test_flips_and_quarter_turns_change_no_total(size):
    turns = list(cases.turns(tangle(), size))
    first = measure(*turns[0]).summary
    assert first["junctions"] > 10
    for turn in turns[3::4]:
        summary = measure(*turn).summary
        for key in cases.TOTALS:
            assert summary[key] == pytest.approx(first[key], rel=1e-6), key


@pytest.mark.parametrize("seed", range(2))
def test_a_flip_moves_no_total_of_a_simulated_network(seed):
    mask = synth.grow((40, 64, 64), synth.Vessels(kind="capillaries"), seed).mask
    first = measure(mask, CUBES).summary
    assert first["junctions"] > 3
    for axis in range(3):
        summary = measure(np.flip(mask, axis), CUBES).summary
        assert [summary[key] for key in cases.TOTALS] == pytest.approx(
            [first[k] for k in cases.TOTALS], rel=1e-3
        )


@pytest.mark.parametrize("size", [CUBES, FINE_Z, (20, 20)])
def test_a_components_numbers_depend_on_no_other(size):
    mask = cases.random_mask((30, 50, 50) if len(size) == 3 else (120, 120), 0.15, 2, seed=3)
    labels = ndimage.label(mask, np.ones((3,) * mask.ndim))[0]
    together = measure(mask, size).segments
    columns = ["length_um", "diameter_um", "chord_um", "sum_of_angles_deg", "cut", "mid_x_um"]
    for number, label in enumerate(np.argsort(-np.bincount(labels[mask]), kind="stable")[:4], 1):
        alone = measure(labels == label, size).segments[columns].to_numpy(float)
        assert len(alone) or number > 1
        assert together[together["component"] == number][columns].to_numpy(float) == pytest.approx(alone)


def test_free_voxels_are_simple_whichever_neighbours_go():
    rng, free = np.random.default_rng(0), 0
    for _ in range(3000):
        heights = CUBE @ rng.normal(size=3) + rng.normal(0, 0.4, 27)
        vessel, staying = (bits(heights > level) & ~(1 << CENTRE) for level in (-0.5, 0.3))
        if is_free(vessel, staying):
            free += 1
            assert all(is_simple(staying | vessel & int(some)) for some in rng.integers(2**27, size=20))
    assert free > 300


def test_coordinates_are_the_users_however_the_mask_is_turned():
    mask = draw(star((0, 30, 3), (180, 14, 3), (90, 20, 3)))
    for turn, size in list(cases.turns(mask, (18, 20, 22)))[::5]:
        measured = measure(turn, size)
        points = np.concatenate([*measured.paths, measured.junctions, np.argwhere(measured.skeleton)])
        assert turn[tuple(np.rint(points).astype(int).T)].all()
        middles = measured.segments[["mid_z_um", "mid_y_um", "mid_x_um"]].to_numpy() / size
        assert turn[tuple(np.rint(middles).astype(int).T)].all()
