"""The area of the vessel wall.

Voxel faces overstate a slanting wall by half. Each face is therefore weighted by the cosine between it and
the wall, whose direction comes from the blurred mask. That is exact for a flat wall at any slant.
"""

import numpy as np

from napari_vangan.morphometry.bitmaps import count_bits, pop_lowest, window
from napari_vangan.morphometry.compiled import kernel, unsigned
from napari_vangan.morphometry.grid import CUBE, TISSUE, VESSEL, Grid
from napari_vangan.morphometry.topology import Components

FACE_SAMPLES = 100_000  # they give the mean cosine to about 0.1%
BLUR = 1.2  # the Gaussian's σ in voxels
BLUR_OF_COARSEST = 0.85  # and at least this share of a voxel's longest side
MAX_BLUR_STEPS = 6  # but at most this many steps along any axis
BLUR_REACH = 2.6  # σ at which the Gaussian is cut off


def wall_area(parts: Components, plugs: np.ndarray) -> float:
    """µm², or the outline's length in µm in a picture. A cut by the border or the region is not wall.

    The `plugs` are taken out meanwhile, since the sides of a slit between two vessels are wall.
    """
    grid, spacing = parts.grid, parts.grid.spacing
    vessel = grid.vessel.words & ~grid.vessel.emptied().with_voxels(plugs).words
    grid.flat[plugs] = TISSUE
    sides = grid.faces
    counts = [_count_faces(grid.flat, vessel, grid.inside.words, grid.offsets[f]) for f in sides]
    centres = np.rint(2 * parts.centroids).astype(np.int64)
    share = min(1.0, FACE_SAMPLES / max(sum(counts), 1))
    sample = _sample(*grid.vessel.runs, parts.run_labels, centres, grid.cells.shape, share)
    sample, area = sample[grid.flat[sample] == VESSEL], 0.0
    for face, count in zip(sides, counts, strict=True):
        axis = int(np.abs(CUBE[face]).argmax())
        exposed = sample[grid.flat[sample + grid.offsets[face]] & VESSEL == 0]
        slopes = _slopes(grid.cells, exposed, *_gradient_filter(grid, CUBE[face]))
        lengths = np.linalg.norm(slopes, axis=1)
        cosines = np.where(lengths > 1e-9, np.abs(slopes[:, axis]) / np.maximum(lengths, 1e-9), 1)
        area += count * (cosines.mean() if len(cosines) else 1) * spacing[-grid.ndim :].prod() / spacing[axis]
    grid.flat[plugs] = VESSEL
    return float(area * grid.unit ** (grid.ndim - 1))


def _gradient_filter(grid: Grid, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Steps from a voxel, and the weights that give the blurred mask's gradient at one of its faces."""
    sigma = np.minimum(max(BLUR, BLUR_OF_COARSEST * grid.coarsest), MAX_BLUR_STEPS * grid.spacing)
    reach = np.ceil(BLUR_REACH * sigma / grid.spacing).astype(int) + 1
    reach[: 3 - grid.ndim] = 0
    steps = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    offsets = (steps - normal / 2) * grid.spacing / sigma
    squares = (offsets**2).sum(axis=1)
    near = squares < BLUR_REACH**2
    weights = offsets / sigma * np.exp(-squares / 2)[:, None]
    return np.ascontiguousarray(steps[near]), np.ascontiguousarray(weights[near])


@kernel
def _count_faces(flat: np.ndarray, vessel: np.ndarray, inside: np.ndarray, offset: int) -> int:
    """The vessel voxels whose neighbour at `offset` is not vessel, whether it is measured or not."""
    count = 0
    for i in range(len(vessel)):
        if vessel[i]:
            exposed = vessel[i] & ~window(vessel, 64 * i + offset)
            at_edge = exposed & ~window(inside, 64 * i + offset)
            count += count_bits(exposed)
            while at_edge:
                bit, at_edge = pop_lowest(at_edge)
                count -= flat[64 * i + bit + offset] & VESSEL
    return count


@kernel
def _sample(
    starts: np.ndarray,
    stops: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    shape: tuple[int, ...],
    share: float,
) -> np.ndarray:
    """A share of the voxels of the runs: the same ones however the scan is flipped, turned or padded.

    They are picked by a hash of their squared distance from their component's centre, given in half voxels.
    """
    sample, limit = [0][:0], np.int64(share * 2**32)
    for run in range(len(starts)):
        row, first = divmod(starts[run], shape[2])
        z, y = divmod(row, shape[1])
        across = (2 * z - centres[labels[run], 0]) ** 2 + (2 * y - centres[labels[run], 1]) ** 2
        along = 2 * first - centres[labels[run], 2]
        for x in range(stops[run] - starts[run]):
            mixed = (across + (along + 2 * x) ** 2) * 0x1E3779B97F4A7C15
            if ((mixed ^ mixed >> 29) * 0x3F58476D1CE4E5B9) >> 32 & 0xFFFFFFFF < limit:
                sample.append(starts[run] + x)
    return np.array(sample)


@kernel
def _slopes(cells: np.ndarray, voxels: np.ndarray, steps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    depth, height, width = cells.shape
    flat, slopes = cells.reshape(-1), np.zeros((len(voxels), 3))
    offsets, reach = np.empty(len(steps), np.int64), np.zeros(3, np.int64)
    for k in range(len(steps)):
        offsets[k] = (steps[k, 0] * height + steps[k, 1]) * width + steps[k, 2]
        for axis in range(3):
            reach[axis] = max(reach[axis], abs(steps[k, axis]))
    for i in range(len(voxels)):
        row, x = divmod(voxels[i], width)
        z, y = divmod(row, height)
        is_clear = min(z, depth - 1 - z) >= reach[0] and min(y, height - 1 - y) >= reach[1]
        is_clear &= min(x, width - 1 - x) >= reach[2]
        along_z = along_y = along_x = 0.0
        for k in range(len(steps)):
            voxel = voxels[i] + offsets[k]
            if not is_clear:  # beyond the rim, the rim goes on
                at_z, at_y = min(max(z + steps[k, 0], 0), depth - 1), min(max(y + steps[k, 1], 0), height - 1)
                voxel = (at_z * height + at_y) * width + min(max(x + steps[k, 2], 0), width - 1)
            vessel = flat[unsigned(voxel)] & VESSEL
            along_z += vessel * weights[k, 0]
            along_y += vessel * weights[k, 1]
            along_x += vessel * weights[k, 2]
        slopes[i, 0], slopes[i, 1], slopes[i, 2] = along_z, along_y, along_x
    return slopes
