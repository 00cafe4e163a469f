"""Plugging the pinholes and slits in a mask, each of which would be a false loop with two false junctions."""

import numpy as np

from napari_vangan.morphometry.bitmaps import around, pop_lowest, put, window
from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.grid import CENTRE, CUBE, NEXT_PLANE, NEXT_ROW
from napari_vangan.morphometry.simple_points import is_one_piece, is_simple
from napari_vangan.morphometry.topology import Components

DEPTH = 3  # voxels that a slit is filled from its rim, so a long gap between two vessels stays open


def plug(parts: Components) -> np.ndarray:
    """Fill holes that are up to two voxels wide between walls four thick together. Return the new voxels.

    A voxel is only added to vessel that is already joined around it, so no new connection is made.
    """
    grid = parts.grid
    gaps, labels = _gaps(parts)
    order = np.argsort(parts.remoteness(gaps, labels), kind="stable")
    filled, closing = np.zeros((2, len(gaps)), bool)
    layers = round(DEPTH / grid.spacing.min())
    filled[order], closing[order] = _fill(grid.vessel.words.copy(), gaps[order], grid.offsets, layers)
    gaps, closing = gaps[filled], closing[filled]

    # Fillings that closed no hole only rounded a crease, and are left out.
    groups = Components.of(grid, grid.vessel.emptied().with_voxels(gaps)).at(gaps)
    plugs = gaps[np.isin(groups, groups[closing])]
    grid.fill(plugs)
    return plugs


def _gaps(parts: Components) -> tuple[np.ndarray, np.ndarray]:
    """Sorted tissue voxels that have one component on opposite sides, and that component."""
    grid = parts.grid
    ways = CUBE[:CENTRE] if grid.ndim == 3 else CUBE[9:CENTRE]
    steps = ways * np.rint(1 / grid.spacing).clip(1).astype(int)
    offsets = steps @ np.array([grid.plane, grid.row, 1])
    found = np.empty((len(grid.vessel) // 8, 2), np.int64)  # nearly always room enough
    while (count := _between_walls(grid.vessel.words, grid.inside.words, offsets, found)) > len(found):
        found = np.empty((count, 2), np.int64)
    gaps, ways = found[:count].T
    if np.abs(steps).max() > 1:  # such steps can jump the rim, and come down in another row
        places, reach = np.column_stack(np.unravel_index(gaps, grid.cells.shape)), 3 * np.abs(steps[ways])
        in_box = ((reach <= 3) | ((places >= reach) & (places + reach < grid.cells.shape))).all(axis=1)
        gaps, ways = gaps[in_box], ways[in_box]
    labels = parts.at(gaps - offsets[ways])
    same = labels == parts.at(gaps + offsets[ways])
    gaps, first = np.unique(gaps[same], return_index=True)
    return gaps, labels[same][first]


@kernel
def _between_walls(vessel: np.ndarray, inside: np.ndarray, steps: np.ndarray, out: np.ndarray) -> int:
    """Count the tissue voxels with two steps of vessel on either side, or three and one.

    As many as fit are written to `out`, each with the number of its step.
    """
    count = 0
    for i in range(len(vessel)):
        if not vessel[i]:
            continue
        for way in range(len(steps)):
            here, step = 64 * i, steps[way]
            gaps = vessel[i] & ~window(vessel, here + step) & window(vessel, here + 2 * step)
            if not gaps:
                continue
            before, after = window(vessel, here - step), window(vessel, here + 3 * step)
            thick = before & window(vessel, here - 2 * step) | after & window(vessel, here + 4 * step)
            gaps &= (before & after | thick) & window(inside, here + step)
            while gaps:
                bit, gaps = pop_lowest(gaps)
                if count < len(out):
                    out[count, 0], out[count, 1] = here + bit + step, way
                count += 1
    return count


@kernel
def _fill(
    vessel: np.ndarray, gaps: np.ndarray, offsets: np.ndarray, layers: int
) -> tuple[np.ndarray, np.ndarray]:
    """Add `gaps` to `vessel`, a layer at a time. Return which were added, and which closed a hole."""
    filled, closing = np.zeros(len(gaps), np.bool_), np.zeros(len(gaps), np.bool_)
    at_rim, row, plane = np.zeros(len(gaps), np.bool_), offsets[NEXT_ROW], offsets[NEXT_PLANE]
    for _ in range(layers):
        for i in range(len(gaps)):
            at_rim[i] = not filled[i] and is_one_piece(around(vessel, gaps[i], row, plane))
        for i in range(len(gaps)):
            neighbours = around(vessel, gaps[i], row, plane) if at_rim[i] else 0
            if is_one_piece(neighbours):
                put(vessel, gaps[i], True)
                filled[i], closing[i] = True, not is_simple(neighbours)
    return filled, closing
