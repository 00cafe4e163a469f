from dataclasses import replace

import numpy as np
import pytest

from napari_vangan import synth
from napari_vangan.morphometry import Depths, measure, skeletonize
from napari_vangan.morphometry.grid import Grid
from napari_vangan.morphometry.lumens import fill_open_lumens

from . import cases
from .drawn import CUBES, FINE_Z, VOXEL, draw, line, ring

KEYS = ("total_length_um", "mean_diameter_um", "surface_area_mm2", "mean_distance_to_vessel_um")
FORK = [line((20, 30, -20), (20, 30, 35), 8), *(line((20, 30, 35), (22, y, 120), 6) for y in (-5, 65))]
VESSELS = {
    "open at both ends": ([line((15, 15, -20), (15, 15, 120), 9)], (30, 30, 80)),
    "open at one end": ([line((15, 15, -20), (15, 15, 50), 7)], (30, 30, 80)),
    "slanting": ([line((-10, 0, 0), (50, 60, 70), 7)], (40, 60, 70)),
    "forked": (FORK, (40, 60, 90)),
    "wider than all else": ([line((13.5, 13.5, -20), (13.5, 13.5, 120), 13)], (28, 28, 80)),
    "short": ([line((-20, 20, 20), (60, 20, 20), 10)], (26, 40, 40)),
    "side by side": ([line((12, y, -20), (12, y, 120), 7) for y in (10, 28)], (24, 40, 70)),
}


def solid_and_wall(name, size=CUBES):
    tubes, shape = VESSELS[name]
    shape = np.multiply(shape, VOXEL) // size
    solid = draw(tubes, size, shape=shape)
    return solid, solid & ~draw([replace(t, radius=t.radius - 2 * VOXEL) for t in tubes], size, shape=shape)


def assert_alike(measured, expected):
    assert cases.counts(measured.summary) == cases.counts(expected.summary)
    assert [measured.summary[key] for key in KEYS] == pytest.approx(
        [expected.summary[k] for k in KEYS], rel=0.02
    )


@pytest.mark.parametrize("size", [CUBES, FINE_Z])
@pytest.mark.parametrize("name", VESSELS)
def test_a_stained_wall_measures_as_the_whole_vessel(name, size):
    solid, wall = solid_and_wall(name, size)
    measured = measure(wall, size)
    assert_alike(measured, measure(solid, size))
    assert (skeletonize(wall, size) == measured.skeleton).all()


def test_a_lumen_may_open_at_the_regions_edge():
    solid, wall = solid_and_wall("open at one end")
    region = np.zeros(solid.shape, bool)
    region[..., 10:45] = True
    assert_alike(measure(wall, CUBES, roi=region), measure(solid, CUBES, roi=region))


def test_a_wall_with_pinholes_still_has_a_lumen():
    solid, wall = solid_and_wall("open at both ends")
    wall[15, :15, 20] = wall[:15, 15, 50] = False
    assert_alike(measure(wall, CUBES), measure(solid, CUBES))


def honeycomb():
    y, x = np.indices((60, 60)) % 9
    return np.broadcast_to(np.pad((y < 2) | (x < 2), 6), (30, 72, 72))


NO_LUMEN = {
    "a loop in a thin stack": lambda: draw([ring(6, 4)])[5:10],
    "a tight loop in a thin stack": lambda: draw([ring(7, 6)])[5:14],
    "sheets through a stack": honeycomb,
    "a sheet with water above": lambda: np.indices((30, 40, 40))[0] // 3 == 2,
    "two vessels on the border": lambda: draw(
        [line((6, y, -9), (6, y, 99), 7) for y in (15, 28)], shape=(30, 44, 80)
    ),
    "a dense bed": lambda: synth.grow((40, 64, 64), synth.Vessels(kind="capillaries", fraction=0.3), 0).mask,
    "a sponge": lambda: cases.random_mask((40, 50, 50), 0.5, 2, seed=0),
}


@pytest.mark.parametrize("name", NO_LUMEN)
def test_other_pockets_stay_open(name):
    mask = NO_LUMEN[name]()
    grid = Grid.of(mask, Depths(mask.shape, CUBES))
    fill_open_lumens(grid)
    assert len(grid.vessel) == mask.sum() > 0
