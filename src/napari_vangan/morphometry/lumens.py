"""Filling the lumens of wall-stained vessels that are open at the scan's border or the region's edge.

Such a lumen is not a cavity, so its wall would be thinned to a mesh. It is a pocket of background that the
vessels and the border enclose together. So are the hole of a loop in a thin stack and a corner that a vessel
cuts off, but only a lumen is a tube: mostly walled, longer than it is wide, and with open tissue behind a
thin wall.
"""

import numpy as np

from napari_vangan.morphometry.bitmaps import Bitmap, voxels_of
from napari_vangan.morphometry.compiled import kernel, unsigned
from napari_vangan.morphometry.grid import CUBE, FACES, OUTSIDE, TISSUE, VESSEL, VESSEL_OUTSIDE, Grid
from napari_vangan.morphometry.topology import join_runs

MAX_OPENING = 2 / 3  # the area that is open to the border, over that of the wall. Half a tube has less
MAX_SHARE = 0.9  # of all the background. A round lumen cannot hold more, even if it fills the box
MAX_WALL = 2  # the wall's thickness over the lumen's width
MIN_BACKED = 0.8  # the share of the wall that has open tissue behind it, and not another pocket
WALL_SAMPLES = 20_000  # voxels of a pocket from which to look through its wall


def fill_open_lumens(grid: Grid) -> None:
    """A picture has none: there, the two sides of a wall cannot be told from two vessels."""
    if grid.ndim == 2:
        return
    tissue = Bitmap(grid.inside.words & ~grid.vessel.words)
    starts, stops = tissue.runs
    labels = join_runs(starts, stops, np.array([grid.row, grid.plane]), 0)
    if not labels.any():
        return
    volumes = np.bincount(labels, stops - starts) * grid.spacing.prod()
    walls, openings = np.zeros((2, len(volumes)))
    looked_at = volumes[labels] < MAX_SHARE * volumes.sum()  # this only saves time
    first, past, pockets = starts[looked_at], stops[looked_at], labels[looked_at]
    openings[volumes >= MAX_SHARE * volumes.sum()] = np.inf
    sides = np.abs(CUBE[FACES]) @ grid.spacing
    for offset, side in zip(grid.offsets[FACES], sides, strict=True):
        vessel, inside = (
            b.ranks(past + offset) - b.ranks(first + offset) for b in (grid.vessel, grid.inside)
        )
        walls += np.bincount(pockets, vessel, len(volumes)) * grid.spacing.prod() / side
        openings += np.bincount(pockets, past - first - inside, len(volumes)) * grid.spacing.prod() / side
    is_open = openings > MAX_OPENING * walls
    is_open[openings.argmax()] = True  # the tissue of a dense bed is mostly walled too
    widths = 4 * volumes / np.maximum(walls, 1e-9)  # of the tube with that volume and wall
    lengths = walls / (4 * widths)  # voxel faces make a round tube's girth four times its width

    order, lumens = np.argsort(pockets, kind="stable"), []
    bounds = np.searchsorted(pockets[order], np.arange(len(volumes) + 1))
    for pocket in np.flatnonzero(~is_open & (lengths > widths + 2 * grid.spacing.min())):
        runs = order[bounds[pocket] : bounds[pocket + 1]]
        voxels = voxels_of(first[runs], past[runs])
        sample = voxels[:: len(voxels) // WALL_SAMPLES | 1]
        behind, steps = _through_the_wall(grid.flat, sample, grid.offsets[FACES])
        came_out = behind >= 0
        if not came_out.any():
            continue
        thickness = np.median((steps * sides)[came_out])
        backed = is_open[labels[np.searchsorted(starts, behind[came_out], side="right") - 1]].mean()
        is_tube = lengths[pocket] > widths[pocket] + 2 * thickness
        if is_tube and thickness <= MAX_WALL * widths[pocket] and backed >= MIN_BACKED:
            lumens.append(voxels)
    if lumens:
        filled = np.concatenate(lumens)
        grid.fill(filled)
        for offset in grid.offsets[FACES]:  # the vessel goes on beyond the opening, which is not wall
            beyond = filled[grid.flat[filled + offset] == OUTSIDE] + offset
            grid.flat[beyond] = VESSEL_OUTSIDE


@kernel
def _through_the_wall(
    flat: np.ndarray, voxels: np.ndarray, faces: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From each voxel through each face: the tissue voxel behind the wall or −1, and the steps to it."""
    behind, steps = np.full((len(voxels), 6), -1), np.zeros((len(voxels), 6), np.int64)
    for i in range(len(voxels)):
        for face in range(6):
            voxel = voxels[i] + faces[face]
            while flat[unsigned(voxel)] == VESSEL:
                voxel += faces[face]
                steps[i, face] += 1
            if steps[i, face] and flat[voxel] == TISSUE:
                behind[i, face] = voxel
    return behind, steps
