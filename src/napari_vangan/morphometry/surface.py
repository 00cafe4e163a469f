"""The area of the vessel wall.

Voxel faces overstate a slanting wall by half. Each face is therefore weighted by the cosine between it and
the wall, whose direction comes from the blurred mask. That is exact for a flat wall at any slant.
"""

import numpy as np

from napari_vangan.morphometry.bitmaps import voxels_of
from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.grid import VESSEL, Grid
from napari_vangan.morphometry.topology import Components

FACE_SAMPLES = 10_000  # for each of the six ways a face can look; they give the mean cosine to 0.2%


def wall_area(parts: Components) -> float:
    """µm², or the outline's length in µm in a picture. A cut by the border or the region is not wall."""
    grid = parts.grid
    voxels, spacing = voxels_of(*grid.vessel.runs), grid.spacing
    area = 0.0
    for axis in range(3 - grid.ndim, 3):
        for sign in (-1, 1):
            normal = sign * np.eye(3, dtype=np.int64)[axis]
            faces = voxels[grid.flat[voxels + normal @ grid.cells.strides] & VESSEL == 0]
            if not len(faces):
                continue
            sample = faces
            if len(faces) > FACE_SAMPLES:
                sample = np.sort(np.random.default_rng(0).choice(faces, FACE_SAMPLES))
            slopes = _slopes(grid.cells, sample, *_gradient_filter(grid, normal))
            lengths = np.linalg.norm(slopes, axis=1)
            cosines = np.where(lengths > 1e-9, np.abs(slopes[:, axis]) / np.maximum(lengths, 1e-9), 1)
            area += len(faces) * cosines.mean() * spacing[-grid.ndim :].prod() / spacing[axis]
    return float(area * grid.unit ** (grid.ndim - 1))


def _gradient_filter(grid: Grid, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Steps from a voxel, and the weights that give the blurred mask's gradient at one of its faces."""
    sigma = np.minimum(max(1.2, 0.85 * grid.coarsest), 6 * grid.spacing)
    reach = np.ceil(2.6 * sigma / grid.spacing).astype(int) + 1
    reach[: 3 - grid.ndim] = 0
    steps = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    offsets = (steps - normal / 2) * grid.spacing / sigma
    squares = (offsets**2).sum(axis=1)
    near = squares < 2.6**2
    return steps[near], (offsets / sigma * np.exp(-squares / 2)[:, None])[near]


@kernel
def _slopes(cells: np.ndarray, voxels: np.ndarray, steps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    depth, height, width = cells.shape
    slopes = np.zeros((len(voxels), 3))
    for i in range(len(voxels)):
        row, x = divmod(voxels[i], width)
        z, y = divmod(row, height)
        along_z = along_y = along_x = 0.0
        for k in range(len(steps)):
            at_z, at_y = min(max(z + steps[k, 0], 0), depth - 1), min(max(y + steps[k, 1], 0), height - 1)
            vessel = cells[at_z, at_y, min(max(x + steps[k, 2], 0), width - 1)] & VESSEL
            along_z += vessel * weights[k, 0]
            along_y += vessel * weights[k, 1]
            along_x += vessel * weights[k, 2]
        slopes[i, 0], slopes[i, 1], slopes[i, 2] = along_z, along_y, along_x
    return slopes
