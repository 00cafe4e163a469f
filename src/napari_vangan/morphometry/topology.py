"""Components, cavities and loops of a mask. Vessel voxels join at corners, and the rest at faces."""

from dataclasses import dataclass

import numpy as np

from napari_vangan.morphometry.grid import CENTRE, CUBE, VESSEL, Grid, bits, kernel, neighbourhoods


@dataclass(frozen=True, eq=False)
class Components:
    """Connected parts, stored as runs of voxels along x."""

    starts: np.ndarray  # flat index of each run, sorted
    stops: np.ndarray
    labels: np.ndarray  # of each run; 0 is the largest component
    sizes: np.ndarray  # voxels in each component

    def at(self, voxels: np.ndarray) -> np.ndarray:
        return self.labels[np.searchsorted(self.starts, voxels, side="right") - 1]


def components(grid: Grid) -> Components:
    starts, stops = _runs(grid.flat)
    plane, row = grid.offsets[[22, 16]]
    roots = _join(starts, stops, np.array([row, plane - row, plane, plane + row]), 1)
    labels = np.unique(roots, return_inverse=True)[1]
    sizes = np.bincount(labels, stops - starts).astype(np.int64)
    order = np.argsort(-sizes, kind="stable")
    return Components(starts, stops, np.argsort(order)[labels], sizes[order])


def fill_cavities(grid: Grid, parts: Components) -> int:
    """Turn every pocket that vessel encloses into vessel, and count them. A picture has none."""
    starts, stops = np.append(0, parts.stops), np.append(parts.starts, grid.cells.size)
    roots = _join(starts, stops, grid.offsets[[16, 22]], 0)
    enclosed = np.flatnonzero(roots)  # the first gap holds the rim's corner
    for start, stop in zip(starts[enclosed].tolist(), stops[enclosed].tolist(), strict=True):
        grid.flat[start:stop] = VESSEL
    return len(np.unique(roots[enclosed]))


def euler_number(grid: Grid) -> int:
    """Components − loops + cavities, from the corners, edges and faces of the vessel voxels."""
    codes = neighbourhoods(grid.flat, grid.vessel_voxels(), grid.offsets, VESSEL)
    total = 0
    for side in CUBE:  # each corner, edge or face is counted by the first voxel that has it
        earlier = ((side == CUBE) | (CUBE == 0)).all(axis=1) & (np.arange(27) < CENTRE)
        total += int((-1) ** np.count_nonzero(side == 0) * np.count_nonzero(codes & bits(earlier) == 0))
    return total


@kernel
def _runs(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = 0
    for i in range(len(flat) - 1):
        count += (flat[i] != VESSEL) & (flat[i + 1] == VESSEL)
    starts, stops = np.empty(count, np.int64), np.empty(count, np.int64)
    i = 0
    for run in range(count):
        while flat[i] != VESSEL:
            i += 1
        starts[run] = i
        while flat[i] == VESSEL:
            i += 1
        stops[run] = i
    return starts, stops


@kernel
def _root(parents: np.ndarray, i: int) -> int:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


@kernel
def _join(starts: np.ndarray, stops: np.ndarray, shifts: np.ndarray, reach: int) -> np.ndarray:
    """For each run, the first run of its component. Runs join if, shifted, they overlap within `reach`."""
    parents = np.arange(len(starts))
    for shift in shifts:
        first = 0
        for run in range(len(starts)):
            while first < len(starts) and stops[first] + reach <= starts[run] + shift:
                first += 1
            other = first
            while other < len(starts) and starts[other] < stops[run] + shift + reach:
                a, b = _root(parents, run), _root(parents, other)
                parents[max(a, b)] = min(a, b)
                other += 1
    for run in range(len(starts)):
        parents[run] = _root(parents, run)
    return parents
