"""Plugging the pinholes and slits in a mask, each of which would be a false loop with two false junctions."""

import numpy as np

from napari_vangan.morphometry.bitmaps import voxels_of
from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.graph import linked
from napari_vangan.morphometry.grid import CENTRE, CUBE, TISSUE, VESSEL, Grid, neighbourhoods
from napari_vangan.morphometry.thinning import is_one_piece, is_simple

DEPTH = 3  # voxels that a slit is filled from its rim, so a long gap between two vessels stays open


def plug(grid: Grid) -> np.ndarray:
    """Fill holes that are up to two voxels wide between walls four thick together. Return the new voxels.

    A voxel is only added to vessel that is already joined around it, so no new connection is made.
    """
    ways = CUBE[:CENTRE] if grid.ndim == 3 else CUBE[9:CENTRE]
    steps = ways * np.rint(1 / grid.spacing).clip(1).astype(int)
    gaps = _gaps(grid.flat, voxels_of(*grid.vessel.runs), steps @ grid.cells.strides)
    closing = np.zeros(len(gaps), bool)
    for _ in range(round(DEPTH / grid.spacing.min())):
        _fill(grid.flat, gaps, neighbourhoods(grid.flat, gaps, grid.offsets, VESSEL), grid.offsets, closing)
    filled = grid.flat[gaps] == VESSEL
    gaps, closing = gaps[filled], closing[filled]

    # Fillings that closed no hole only rounded a crease. They are taken out again.
    pairs = []
    for offset in grid.offsets[:CENTRE]:
        others = np.searchsorted(gaps, gaps + offset)
        pairs.append(np.column_stack([np.arange(len(gaps)), others])[gaps[others] == gaps + offset])
    groups = linked(np.concatenate(pairs), len(gaps))
    needed = np.isin(groups, groups[closing])
    grid.flat[gaps[~needed]] = TISSUE
    grid.fill(gaps[needed])
    return gaps[needed]


def _gaps(flat: np.ndarray, voxels: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Sorted tissue voxels with vessel on opposite sides: two steps of it on each, or three and one."""
    found = []
    for step in steps:
        gaps = voxels[flat.take(voxels + step, mode="clip") == TISSUE] + step
        gaps = gaps[flat.take(gaps + step, mode="clip") == VESSEL]
        walls = flat.take(gaps + step * np.c_[[-3, -2, 2, 3]], mode="clip") == VESSEL
        found.append(gaps[(walls[:-1] & walls[1:]).any(axis=0)])
    return np.unique(np.concatenate(found))


@kernel
def _fill(
    flat: np.ndarray, gaps: np.ndarray, before: np.ndarray, offsets: np.ndarray, closing: np.ndarray
) -> None:
    """Add one layer of `gaps`, whose neighbourhoods were `before`, and note those that close a hole."""
    for i in range(len(gaps)):
        if flat[gaps[i]] == VESSEL or not is_one_piece(int(before[i])):
            continue
        around = 0
        for bit in range(27):
            around |= (flat[gaps[i] + offsets[bit]] == VESSEL) << bit
        if is_one_piece(around):
            flat[gaps[i]] = VESSEL
            closing[i] = not is_simple(around)
