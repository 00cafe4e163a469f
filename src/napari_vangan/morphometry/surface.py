"""The area of the vessel wall, by Crofton's formula: count how often lines of many directions cross it."""

import numpy as np

from napari_vangan.morphometry.grid import CENTRE, CUBE, VESSEL, Grid, kernel
from napari_vangan.morphometry.sections import GOLDEN_ANGLE
from napari_vangan.morphometry.topology import Components


def wall_area(grid: Grid, parts: Components) -> float:
    """µm², or the outline's length in µm in a picture. A cut by the border or the region is not wall."""
    steps = CUBE[:CENTRE] if grid.ndim == 3 else CUBE[9:CENTRE]
    # Steps are stretched along finely sampled axes, so that their directions are evenly spread in µm.
    steps = steps * np.rint(grid.coarsest / grid.spacing).astype(np.int64)
    steps //= np.gcd.reduce(steps, axis=1)[:, None]
    lengths = np.linalg.norm(steps * grid.spacing, axis=1)
    probes = _even_directions(grid.ndim)
    nearest = np.abs(probes @ (steps * grid.spacing / lengths[:, None]).T).argmax(axis=1)
    shares = np.bincount(nearest, minlength=len(steps)) / len(probes)
    crossings = _crossings(grid.cells, parts.starts, parts.stops, np.concatenate([steps, -steps]))
    shadows = crossings.reshape(2, -1).sum(axis=0) * grid.spacing[-grid.ndim :].prod() / lengths
    return float(shares @ shadows * (2 if grid.ndim == 3 else np.pi / 2))


def _even_directions(ndim: int, count: int = 20_000) -> np.ndarray:
    index = np.arange(count)
    z = (index + 0.5) / count * (ndim == 3)
    ring = np.sqrt(1 - z**2)
    return np.column_stack([z, ring * np.cos(index * GOLDEN_ANGLE), ring * np.sin(index * GOLDEN_ANGLE)])


@kernel
def _crossings(cells: np.ndarray, starts: np.ndarray, stops: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each step, how many vessel voxels it leads out of the vessel."""
    depth, height, width = cells.shape
    counts = np.zeros(len(steps), np.int64)
    for run in range(len(starts)):
        row, first = divmod(starts[run], width)
        z, y = divmod(row, height)
        for k in range(len(steps)):
            to_z, to_y = min(max(z + steps[k, 0], 0), depth - 1), min(max(y + steps[k, 1], 0), height - 1)
            for x in range(first + steps[k, 2], first + steps[k, 2] + stops[run] - starts[run]):
                counts[k] += cells[to_z, to_y, min(max(x, 0), width - 1)] & VESSEL == 0
    return counts
