"""Where vessels leave through the scan's border or the region's edge.

A cut vessel gets shallower towards the cut, so thinning would draw its centreline back, and a short branch
that leaves would be lost. One voxel of each cut face is therefore kept to the last.
"""

import numpy as np

from napari_vangan.morphometry.bitmaps import pop_lowest, put, voxels_of, window
from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.grid import VESSEL_OUTSIDE, Grid
from napari_vangan.morphometry.topology import Components


def exits(parts: Components) -> np.ndarray:
    """The most central voxel of each cut face."""
    grid = parts.grid
    cut = grid.vessel.emptied()
    _mark_cut(cut.words, grid.flat, grid.vessel.words, grid.inside.words, grid.offsets[grid.faces])
    faces, voxels = Components.of(grid, cut), voxels_of(*cut.runs)
    labels = faces.at(voxels)
    order = np.lexsort((-parts.remoteness(voxels), faces.remoteness(voxels), labels))
    return voxels[order[np.unique(labels[order], return_index=True)[1]]]


def is_cut(grid: Grid, voxels: np.ndarray) -> np.ndarray:
    """Whether each vessel voxel lies in a cut face."""
    return (grid.flat[voxels[..., None] + grid.offsets[grid.faces]] == VESSEL_OUTSIDE).any(axis=-1)


@kernel
def _mark_cut(
    cut: np.ndarray, flat: np.ndarray, vessel: np.ndarray, inside: np.ndarray, offsets: np.ndarray
) -> None:
    for i in range(len(vessel)):
        if vessel[i]:
            for offset in offsets:
                at_edge = vessel[i] & ~window(inside, 64 * i + offset)
                while at_edge:
                    bit, at_edge = pop_lowest(at_edge)
                    if flat[64 * i + bit + offset] == VESSEL_OUTSIDE:
                        put(cut, 64 * i + bit, True)
