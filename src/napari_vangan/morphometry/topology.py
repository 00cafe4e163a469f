"""Components, cavities and loops of a mask. Vessel voxels join at corners, and the rest at faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_vangan.morphometry.bitmaps import Bitmap, neighbourhoods, voxels_of
from napari_vangan.morphometry.compiled import helper, kernel, unsigned
from napari_vangan.morphometry.grid import CENTRE, CUBE, Grid, bits

REMOTENESS_STEPS = 4096  # to a voxel: fine enough that neighbours hardly ever tie


@dataclass(frozen=True, eq=False)
class Components:
    """The connected parts of the vessels, numbered from 0 for the largest."""

    grid: Grid
    vessel: Bitmap  # as it was when they were found
    run_labels: np.ndarray  # the component of each of `vessel.runs`
    sizes: np.ndarray  # voxels in each

    @classmethod
    def of(cls, grid: Grid, vessel: Bitmap | None = None) -> "Components":
        """Of all the grid's vessel, or of some of it."""
        vessel = grid.vessel if vessel is None else vessel
        starts, stops = vessel.runs
        plane, row = grid.plane, grid.row
        labels = join_runs(starts, stops, np.array([row, plane - row, plane, plane + row]), 1)
        sizes = np.bincount(labels, stops - starts).astype(np.int64)
        order = np.argsort(-sizes, kind="stable")
        return cls(grid, vessel, np.argsort(order).astype(np.int32)[labels], sizes[order])

    def refreshed(self) -> "Components":
        """These, or those found anew if the grid has been filled since."""
        return self if self.vessel is self.grid.vessel else Components.of(self.grid)

    def at(self, voxels: np.ndarray) -> np.ndarray:
        """The component of each vessel voxel."""
        return self._labels[self.vessel.ranks(voxels)]

    def remoteness(self, voxels: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        """Each voxel's distance from the centroid of its component, as a whole number of small steps.

        This is the last resort wherever voxels must be put in order. Unlike their order in the array, it is
        the same however the scan is flipped, turned or padded, and whatever other components there are.
        """
        labels = self.at(voxels) if labels is None else labels
        return _remoteness(voxels, labels, self.centroids, self.grid.cells.shape, self.grid.spacing)

    @cached_property
    def _labels(self) -> np.ndarray:
        starts, stops = self.vessel.runs
        return np.repeat(self.run_labels, stops - starts)

    @cached_property
    def centroids(self) -> np.ndarray:
        """(components, 3) indices of the grid's cells."""
        starts, stops = self.vessel.runs
        z, y, x = np.unravel_index(starts, self.grid.cells.shape)
        lengths = stops - starts
        sums = [np.bincount(self.run_labels, lengths * axis) for axis in (z, y, x + (lengths - 1) / 2)]
        return np.column_stack(sums) / self.sizes[:, None]


def fill_cavities(grid: Grid) -> int:
    """Turn every pocket that vessel encloses into vessel, and count them. A picture has none."""
    if grid.ndim == 2:
        return 0
    starts, stops = np.append(0, grid.vessel.runs[1]), np.append(grid.vessel.runs[0], grid.cells.size)
    labels = join_runs(starts, stops, np.array([grid.row, grid.plane]), 0)
    enclosed = np.flatnonzero(labels)  # the first gap holds the rim's corner
    grid.fill(voxels_of(starts[enclosed], stops[enclosed]))
    return int(labels.max())


def euler_number(grid: Grid) -> int:
    """Components − loops + cavities, from the corners, edges and faces of the vessel voxels."""
    codes = neighbourhoods(grid.vessel.words, voxels_of(*grid.vessel.runs), grid.row, grid.plane)
    total = 0
    for side in CUBE:  # each corner, edge or face is counted by the first voxel that has it
        earlier = ((side == CUBE) | (CUBE == 0)).all(axis=1) & (np.arange(27) < CENTRE)
        total += int((-1) ** np.count_nonzero(side == 0) * np.count_nonzero(codes & bits(earlier) == 0))
    return total


@kernel
def join_runs(starts: np.ndarray, stops: np.ndarray, shifts: np.ndarray, reach: int) -> np.ndarray:
    """A label for each run, from 0 on. Runs are joined if, after a shift, they overlap within `reach`."""
    parents = np.arange(len(starts))
    for shift in shifts:
        first = 0
        for run in range(len(starts)):
            while first < len(starts) and stops[unsigned(first)] + reach <= starts[run] + shift:
                first += 1
            other = first
            while other < len(starts) and starts[unsigned(other)] < stops[run] + shift + reach:
                _unite(parents, run, other)
                other += 1
    _number(parents)
    return parents


@kernel
def connected(pairs: np.ndarray, count: int) -> np.ndarray:
    """A label for each of `count` things, from 0 on, that is equal where (n, 2) `pairs` link them.

    SciPy's `connected_components` does the same, but importing it takes as long as measuring a small scan.
    """
    parents = np.arange(count)
    for i in range(len(pairs)):
        _unite(parents, pairs[i, 0], pairs[i, 1])
    _number(parents)
    return parents


@helper
def _unite(parents: np.ndarray, a: int, b: int) -> None:
    """Join two sets of a union-find forest in which no parent comes after its child (Rem's algorithm)."""
    while parents[unsigned(a)] != parents[unsigned(b)]:
        if parents[unsigned(a)] < parents[unsigned(b)]:
            a, b = b, a
        above = parents[unsigned(a)]
        parents[unsigned(a)] = parents[unsigned(b)]
        if above == a:
            break
        a = above


@helper
def _number(parents: np.ndarray) -> None:
    """Overwrite the forest with the number of each entry's tree."""
    count = 0
    for i in range(len(parents)):
        if parents[i] == i:
            parents[i] = count
            count += 1
        else:
            parents[i] = parents[unsigned(parents[i])]


@kernel
def _remoteness(
    voxels: np.ndarray, labels: np.ndarray, centroids: np.ndarray, shape: tuple[int, ...], spacing: np.ndarray
) -> np.ndarray:
    steps = np.empty(len(voxels), np.int64)
    for i in range(len(voxels)):
        rest, square = unsigned(voxels[i]), 0.0
        for axis in (2, 1, 0):
            rest, index = rest // unsigned(shape[axis]), rest % unsigned(shape[axis])
            square += ((index - centroids[labels[i], axis]) * spacing[axis]) ** 2
        steps[i] = np.sqrt(square) * REMOTENESS_STEPS + 0.5
    return steps
