"""Exact Euclidean distances, worked out only where they are needed.

Squared distances are found along one axis after another (Saito and Toriwaki 1994). Each row is compared with
rows ever further away, until none of those could be nearer.
"""

import numpy as np

from napari_vangan.morphometry.compiled import helper, kernel, unsigned
from napari_vangan.morphometry.grid import TISSUE, Grid

FAR = np.float32(1e30)  # the squared distance where there is no vessel
TISSUE_SAMPLES = 500_000
MAX_LATTICE = 64  # the lattice over the whole box has at most this many times TISSUE_SAMPLES points


def wall_distances(grid: Grid) -> np.ndarray:
    """From each vessel voxel, in order, to the centre of the nearest voxel that is not vessel."""
    starts, stops = grid.vessel.runs
    rows, width = _first_runs(grid), grid.cells.shape[2]
    runs = np.column_stack([starts % width, stops - starts, grid.vessel.ranks(starts)])
    squares = _along_runs(runs, len(grid.vessel), grid.spacing[2])
    _across_runs(squares, runs, *(np.ascontiguousarray(ends) for ends in rows), width, grid.spacing[1])
    if grid.ndim == 3:
        _across_runs(squares, runs, *(np.ascontiguousarray(ends.T) for ends in rows), width, grid.spacing[0])
    return np.sqrt(squares, out=squares)


def tissue_distances(grid: Grid) -> np.ndarray:
    """To the nearest vessel voxel, from the tissue voxels on an even lattice of about TISSUE_SAMPLES."""
    # Sized by the tissue, so that a small region is sampled as well as a large one.
    tissue = max(len(grid.inside) - len(grid.vessel), np.prod(grid.depths.shape) / MAX_LATTICE)
    step = max(1, round((tissue / TISSUE_SAMPLES) ** (1 / grid.ndim)))
    z, y, x = (np.arange(1 + (size - 3) % step // 2, size - 1, step) for size in grid.cells.shape)
    width = grid.cells.shape[2]
    starts, stops = (ends % width for ends in grid.vessel.runs)
    squares = _to_lattice(starts, stops, *_first_runs(grid), z, y, x, grid.spacing)
    sampled = grid.cells[z[0] : -1 : step, y[0] : -1 : step, x[0] : -1 : step]
    return np.sqrt(squares[(sampled == TISSUE) & (squares < FAR / 2)])


def _first_runs(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """For each row (z, y), its first run of vessel and the run just past its last."""
    depth, height, width = grid.cells.shape
    counts = np.bincount(grid.vessel.runs[0] // width, minlength=depth * height).reshape(depth, height)
    past = counts.cumsum().reshape(depth, height)
    return past - counts, past


@kernel
def _along_runs(runs: np.ndarray, count: int, size: float) -> np.ndarray:
    squares = np.empty(count, np.float32)
    for run in range(len(runs)):
        length, rank = runs[run, 1], runs[run, 2]
        for i in range(length):
            squares[unsigned(rank + i)] = (min(i + 1, length - i) * size) ** 2
    return squares


@kernel
def _across_runs(
    squares: np.ndarray, runs: np.ndarray, first: np.ndarray, past: np.ndarray, width: int, size: float
) -> None:
    """One more axis: that along which the rows of `first[i]` lie. A run is (x, length, rank)."""
    sheet = np.zeros(first.shape[1] * width, np.float32)
    for i in range(first.shape[0]):
        for stage in range(3):  # copy these rows into the sheet, search it, and wipe it
            for row in range(first.shape[1]):
                for run in range(first[i, row], past[i, row]):
                    start, length, rank = row * width + runs[run, 0], runs[run, 1], runs[run, 2]
                    if stage != 1:
                        for x in range(length):
                            sheet[unsigned(start + x)] = 0 if stage else squares[unsigned(rank + x)]
                        continue
                    away, unsettled = 0, 1
                    while unsettled:  # the rim settles every voxel before the sheet ends
                        away, unsettled = away + 1, 0
                        step, next_step = np.float32((away * size) ** 2), np.float32(((away + 1) * size) ** 2)
                        above, below = start - away * width, start + away * width
                        for x in range(length):
                            nearest = _least(sheet[unsigned(above + x)], sheet[unsigned(below + x)]) + step
                            nearest = _least(nearest, squares[unsigned(rank + x)])
                            squares[unsigned(rank + x)] = nearest
                            unsettled |= nearest > next_step


@helper
def _least(a: float, b: float) -> float:
    """Unlike `min`, this ignores NaN's rules, so loops round it use vector instructions."""
    return a if a < b else b


@kernel
def _to_lattice(
    starts: np.ndarray,
    stops: np.ndarray,
    first: np.ndarray,
    past: np.ndarray,
    at_z: np.ndarray,
    at_y: np.ndarray,
    at_x: np.ndarray,
    spacing: np.ndarray,
) -> np.ndarray:
    """Squared distances from a lattice to runs of vessel that start and stop at these x."""
    depth, height = first.shape
    rows = np.empty((depth, len(at_x)), np.float32)
    sheets = np.empty((len(at_z), height, len(at_x)), np.float32)
    places, size = at_x.astype(np.float32), np.float32(spacing[2])
    for y in range(height):
        for z in range(depth):
            rows[z, 0], done = FAR, 0
            for run in range(first[z, y], past[z, y]):
                until = len(at_x)  # the lattice points that are nearest to this run
                if run + 1 < past[z, y]:
                    until = done
                    while until < len(at_x) and 2 * at_x[until] < stops[run] + starts[run + 1]:
                        until += 1
                low, high = np.float32(starts[run]), np.float32(stops[run] - 1)
                for k in range(unsigned(done), unsigned(until)):
                    gap = _least(_least(places[k] - low, high - places[k]), np.float32(0)) * size
                    rows[z, k] = gap * gap
                done = until
        for k in range(len(at_z)):
            _nearest_row(rows, at_z[k], spacing[0], sheets[k, y])
    squares = np.empty((len(at_z), len(at_y), len(at_x)), np.float32)
    for k in range(len(at_z)):
        for j in range(len(at_y)):
            _nearest_row(sheets[k], at_y[j], spacing[1], squares[k, j])
    return squares


@helper
def _nearest_row(rows: np.ndarray, at: int, size: float, out: np.ndarray) -> None:
    """out = the least of rows[j] + (size (j − at))². A row that begins with FAR has no vessel."""
    for x in range(len(out)):
        out[x] = FAR
    for turn in range(1, 2 * max(at + 1, len(rows) - at)):
        row = at + turn // 2 if turn & 1 else at - turn // 2
        if 0 <= row < len(rows) and rows[unsigned(row), 0] < FAR:
            step, unsettled = np.float32((turn // 2 * size) ** 2), np.int32(0)
            for x in range(len(out)):
                nearest = _least(out[x], rows[unsigned(row), x] + step)
                out[x] = nearest
                unsettled |= np.int32(nearest > step)
            if not unsettled:
                return
