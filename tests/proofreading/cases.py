"""Drawn vessels with one fault each, for the tests and the benchmark. Shapes are in voxels of 20 µm."""

import numpy as np
from scipy import ndimage

from ..morphometry.drawn import CUBES, VOXEL, Tube, draw, flat, line, star, turned

SIDE = 96  # of the box, whose centre is the shapes' origin


def drawn(tubes, size=CUBES):
    shape = [round(SIDE * VOXEL / side) for side in size]
    return draw([Tube(tube.points + SIDE * VOXEL / 2, tube.radius) for tube in tubes], size, 0, shape)


def voxel(point_um, size=CUBES):
    return (np.asarray(point_um) + SIDE * VOXEL / 2) / size


def posed(tubes, size, seed):
    """Turned at random; in a picture, within its plane."""
    if len(size) == 3:
        return turned(tubes, seed)
    cos, sin = np.cos(seed + 0.3), np.sin(seed + 0.3)
    return [Tube(tube.points @ [[cos, sin], [-sin, cos]], tube.radius) for tube in flat(tubes)]


def vessel(course, radius):
    """A vessel 80 voxels long. A detour is a bend that begins and ends within 12 voxels of its middle."""
    x = np.linspace(-40, 40, 81)
    if course == "arc":
        y, x = 30 * (1 - np.cos(x / 30)), 30 * np.sin(x / 30)
    else:
        y = {"straight": 0 * x, "detour": 5 * np.cos(np.pi * x / 24) ** 2 * (np.abs(x) < 12)}[course]
    return Tube(VOXEL * np.column_stack([0 * x, y, x]), VOXEL * radius)


def gap(course, radius, size=CUBES, seed=0, length=25):
    """The whole vessel, the same less `length` voxels of its middle, and a click on each broken end."""
    (tube,) = posed([vessel(course, radius)], size, seed)
    whole = drawn([tube], size)
    voxels = np.argwhere(whole)
    axis = np.column_stack([np.interp(np.arange(801) / 10, np.arange(81), along) for along in tube.points.T])
    nearest = np.linalg.norm((voxels * size - SIDE * VOXEL / 2)[:, None] - axis, axis=-1).argmin(axis=1)
    broken = whole.copy()
    broken[tuple(voxels[np.abs(nearest - 400) < 5 * length].T)] = False
    return whole, broken, [voxel(axis[400 + side * (5 * length + 10)], size) for side in (-1, 1)]


def scan(whole, broken, size=CUBES, seed=0, faint=0.4, noise=0.05):
    """Blurred and noisy, with the missing stretch at `faint` of the vessel's brightness."""
    clean = ndimage.gaussian_filter(np.where(broken, 1, faint * whole).astype("f4"), VOXEL / np.array(size))
    return clean + np.random.default_rng(seed).normal(0, noise, whole.shape).astype("f4")


def branch(radius, parent, angle=90, size=CUBES, seed=0):
    """A parent with a branch, the parent alone, and a click on the branch."""
    tubes = posed(star((0, 35, parent), (180, 35, parent), (angle, 35, radius)), size, seed)
    return drawn(tubes, size), drawn(tubes[:2], size), voxel(0.6 * tubes[2].points[1], size)


def crossing(radius, angle=90, size=CUBES, seed=0):
    """Two vessels that cross and overlap by a voxel, and a click where they touch."""
    y, x, z = 35 * np.sin(np.radians(angle)), 35 * np.cos(np.radians(angle)), radius - 0.5
    tubes = [line((-z, 0, -35), (-z, 0, 35), radius), line((z, -y, -x), (z, y, x), radius)]
    return drawn(turned(tubes, seed), size), voxel([0, 0, 0], size)


def applied(mask, edit):
    mask = mask.copy()
    mask[edit.index] = edit.values == 1
    return mask


def added_dice(whole, broken, edit):
    """Between what a join added and what was missing."""
    return 2 * np.count_nonzero(whole[edit.index]) / (edit.added + np.count_nonzero(whole & ~broken))


NOT_VESSELS = ("blobs", "nuclei", "sheets", "speckle")


def not_vessels(kind, seed=0, shape=(48, 96, 96)):
    """A mask of "blobs", of crowded oval "nuclei", of wavy "sheets", or of "speckle"."""
    rng = np.random.default_rng(seed)
    grid = np.moveaxis(np.indices(shape, dtype="f4"), 0, -1)
    if kind == "speckle":
        return ndimage.gaussian_filter(rng.normal(size=shape), 1) > 0.17 * (4 - len(shape)) ** 1.6
    if kind == "sheets":
        height = grid[..., 0] + 0.3 * grid[..., 1] + 3 * np.sin(grid[..., -1] / 11 + seed)
        return height % 22 < 3 + seed % 3
    mask = np.zeros(shape, bool)
    for centre in rng.uniform(
        0, shape, ({"blobs": 25, "nuclei": 90}[kind] // (4 - len(shape)) ** 2, len(shape))
    ):
        radii = rng.uniform(2, 7) * np.ones(len(shape)) if kind == "blobs" else rng.uniform(3, 7, len(shape))
        box = tuple(slice(max(int(middle) - 8, 0), int(middle) + 9) for middle in centre)
        axes = np.linalg.qr(rng.normal(size=(len(shape),) * 2))[0]
        mask[box] |= np.linalg.norm((grid[box] - centre) @ axes / radii, axis=-1) < 1
    return mask
