"""How far a mask reaches from a point in every direction: a quick look at its shape, with no skeleton."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Where a ray is tested. The steps lengthen, so that a wide vessel costs no more than a thin one.
DISTANCES = np.concatenate([np.arange(0.5, 4, 0.5), np.geomspace(4, 300, 33)])
WALLS = np.append((np.append(0, DISTANCES[:-1]) + DISTANCES) / 2, DISTANCES[-1])  # by the first test to fail


def directions(ndim: int, count: int) -> np.ndarray:
    """Unit vectors spread evenly over half of a circle or sphere, after those of the axes."""
    index = np.arange(count) + 0.5
    if ndim == 2:
        spread = np.column_stack([np.cos(np.pi * index / count), np.sin(np.pi * index / count)])
    else:
        height, turn = index / count, np.pi * (3 - np.sqrt(5)) * index  # the golden angle
        ring = np.sqrt(1 - height**2)
        spread = np.column_stack([height, ring * np.cos(turn), ring * np.sin(turn)])
    return np.vstack([np.eye(ndim), spread])


@dataclass(frozen=True, eq=False)
class Rays:
    """Rays through a mask, which stop at its wall or its border. Positions are as in `spacing`."""

    mask: np.ndarray
    spacing: np.ndarray

    @cached_property
    def ways(self) -> np.ndarray:
        """Unit vectors. The second half is the first, reversed."""
        half = directions(len(self.spacing), 14 if len(self.spacing) == 2 else 37)
        return np.vstack([half, -half])

    def lengths(self, positions: np.ndarray) -> np.ndarray:
        """(positions, ways)"""
        starts = np.repeat(positions / self.spacing + 0.5, len(self.ways), axis=0).astype(np.float32).T
        steps = np.tile(self.ways / self.spacing, (len(positions), 1)).astype(np.float32).T
        passed, going = np.zeros(starts.shape[1], np.intp), np.arange(starts.shape[1])
        shape = np.array(self.mask.shape)[:, None]
        for distance in DISTANCES.tolist():
            voxels = starts[:, going] + distance * steps[:, going]
            inside = ((voxels >= 0) & (voxels < shape)).all(axis=0)
            going = going[inside][self.mask[tuple(voxels[:, inside].astype(np.intp))] != 0]
            if not len(going):
                break
            passed[going] += 1
        return WALLS[passed].reshape(len(positions), len(self.ways))

    def centred(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions in vessels moved towards the axes, and the rays' lengths from there."""
        lengths = self.lengths(positions)
        for _ in range(2):
            across = np.minimum(lengths, 2 * np.quantile(lengths, 0.75, axis=1, keepdims=True))
            moved = positions + 2 * across @ self.ways / len(self.ways)
            index = np.clip(np.rint(moved / self.spacing), 0, np.array(self.mask.shape) - 1).astype(np.intp)
            positions = np.where(self.mask[tuple(index.T)][:, None] != 0, moved, positions)
            lengths = self.lengths(positions)
        return positions, lengths
