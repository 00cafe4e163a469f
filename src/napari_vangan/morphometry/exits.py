"""Where vessels leave through the scan's border or the region's edge.

A cut vessel gets shallower towards the cut, so thinning would draw its centreline back, and a short branch
that leaves would be lost. One voxel of each cut face is therefore kept to the last.
"""

import numpy as np

from napari_vangan.morphometry.bitmaps import Bitmap, pop_lowest, put, voxels_of, window
from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.grid import CUBE, FACES, VESSEL_OUTSIDE
from napari_vangan.morphometry.topology import Components


def exits(parts: Components) -> np.ndarray:
    """The most central voxel of each cut face."""
    grid = parts.grid
    offsets = grid.offsets[[face for face in FACES if grid.ndim == 3 or CUBE[face, 0] == 0]]
    cut = Bitmap(np.zeros(len(grid.vessel.words), np.uint64))
    _mark_cut(cut.words, grid.flat, grid.vessel.words, grid.inside.words, offsets)
    faces, voxels = Components.of(grid, cut), voxels_of(*cut.runs)
    labels = faces.at(voxels)
    order = np.lexsort((-parts.remoteness(voxels), faces.remoteness(voxels), labels))
    return voxels[order[np.unique(labels[order], return_index=True)[1]]]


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
