"""Exact Euclidean distances, worked out only where they are needed."""

import numpy as np

from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.grid import TISSUE, VESSEL, Grid

FAR = 1e30
TISSUE_SAMPLES = 500_000


def wall_distances(grid: Grid, voxels: np.ndarray) -> np.ndarray:
    """From each vessel voxel to the centre of the nearest voxel that is not vessel."""
    depth, height, width = grid.cells.shape
    rows = np.searchsorted(voxels, np.arange(depth * height + 1) * width)
    squares = np.full(len(voxels), FAR, np.float32)
    for stride, size in list(zip((height * width, width, 1), grid.spacing, strict=True))[-grid.ndim :]:
        _sweep_runs(grid.flat, voxels, rows, width, stride, size, max(grid.cells.shape), squares)
    return np.sqrt(squares, out=squares)


def tissue_distances(grid: Grid) -> np.ndarray:
    """To the nearest vessel voxel, from the tissue voxels on an even lattice of about TISSUE_SAMPLES."""
    inner = grid.cells[1:-1, 1:-1, 1:-1]
    # Sized by the tissue, so that a small region is sampled as well as a large one.
    tissue = sum(np.count_nonzero(plane == TISSUE) for plane in inner)
    step = max(1, round((max(tissue, inner.size / 64) / TISSUE_SAMPLES) ** (1 / grid.ndim)))
    z, y, x = (np.arange((size - 1) % step // 2, size, step) for size in inner.shape)
    planes = np.empty((len(inner), len(y), len(x)), np.float32)
    for plane, squares in zip(grid.cells[1:-1], planes, strict=True):
        squares[:] = _sweep_columns(_along_rows(plane, x, grid.spacing[2]), y, grid.spacing[1])
    squares = _sweep_columns(planes.reshape(len(inner), -1), z, grid.spacing[0]).ravel()
    return np.sqrt(squares[(inner[np.ix_(z, y, x)].ravel() == TISSUE) & (squares < FAR / 2)])


@kernel
def _envelope(
    line: np.ndarray,
    count: int,
    size: float,
    at: np.ndarray,
    out: np.ndarray,
    hull: np.ndarray,
    edges: np.ndarray,
) -> None:
    """out[k] = min over j < count of line[j] + (size (at[k] − j))², after Felzenszwalb and Huttenlocher."""
    top = -1
    for j in range(count):
        if line[j] >= FAR / 2:
            continue
        crossing = -FAR
        while top >= 0:
            i = hull[top]
            crossing = ((line[j] - line[i]) / (size * size * (j - i)) + j + i) / 2
            if crossing > edges[top]:
                break
            top -= 1
        top += 1
        hull[top], edges[top] = j, crossing
    piece = 0
    for k in range(len(at)):
        while piece < top and edges[piece + 1] < at[k]:
            piece += 1
        out[k] = line[hull[piece]] + (size * (at[k] - hull[piece])) ** 2 if top >= 0 else FAR


@kernel
def _sweep_runs(
    flat: np.ndarray,
    voxels: np.ndarray,
    rows: np.ndarray,
    width: int,
    stride: int,
    size: float,
    longest: int,
    squares: np.ndarray,
) -> None:
    """One axis of the transform. Nothing past either end of a run of vessel can be nearer than that end."""
    line, out, edges = np.zeros(longest), np.empty(longest), np.empty(longest)
    ranks, hull, at = np.empty(longest, np.int64), np.empty(longest, np.int64), np.arange(1, longest)
    for voxel in voxels:
        if flat[voxel - stride] == VESSEL:
            continue
        count = 0
        while flat[voxel] == VESSEL:
            low, high = rows[voxel // width], rows[voxel // width + 1]
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if voxels[middle] <= voxel else (low, middle)
            ranks[count] = low
            count += 1
            line[count] = squares[low]
            voxel += stride
        line[count + 1] = 0
        _envelope(line, count + 2, size, at[:count], out, hull, edges)
        for k in range(count):
            squares[ranks[k]] = out[k]


@kernel
def _along_rows(plane: np.ndarray, at: np.ndarray, size: float) -> np.ndarray:
    """Squared distances to a vessel in the same row of a padded plane, at some of its columns."""
    height, width = plane.shape[0] - 2, plane.shape[1] - 2
    squares = np.empty((height, len(at)), np.float32)
    for y in range(height):
        before, after = -FAR, -1
        for k in range(len(at)):
            while after < at[k]:
                if after >= 0:
                    before = after
                after += 1
                while after < width and plane[y + 1, after + 1] != VESSEL:
                    after += 1
            gap = min(at[k] - before, after - at[k] if after < width else FAR)
            squares[y, k] = min((gap * size) ** 2, FAR)
    return squares


@kernel
def _sweep_columns(squares: np.ndarray, at: np.ndarray, size: float) -> np.ndarray:
    count = len(squares)
    result = np.empty((len(at), squares.shape[1]), np.float32)
    line, out, edges, hull = np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.int64)
    for column in range(squares.shape[1]):
        for j in range(count):
            line[j] = squares[j, column]
        _envelope(line, count, size, at, out, hull, edges)
        for k in range(len(at)):
            result[k, column] = out[k]
    return result
