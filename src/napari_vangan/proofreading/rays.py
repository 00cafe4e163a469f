"""How far a mask reaches from a point in every direction: a quick look at its shape, with no skeleton."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

# Where a ray is tested. The steps lengthen, so that a wide vessel costs no more than a thin one.
DISTANCES = np.concatenate([np.arange(0.75, 4, 0.75), np.geomspace(4.5, 300, 28)])
WALLS = (np.append(0, DISTANCES[:-1]) + DISTANCES) / 2  # by the first test to fail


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
    count: int = 18  # of directions, for each axis beyond the first

    @cached_property
    def ways(self) -> np.ndarray:
        """Unit vectors. The second half is the first, reversed."""
        half = directions(len(self.spacing), self.count * (len(self.spacing) - 1))
        return np.vstack([half, -half])

    def lengths(self, positions: np.ndarray, wanted: np.ndarray | None = None) -> np.ndarray:
        """(positions, ways). Rays that are not `wanted` are not cast, and have a length of zero."""
        found = np.zeros((len(positions), len(self.ways)))
        going = np.arange(found.size) if wanted is None else np.flatnonzero(wanted)
        sources, ways = np.divmod(going, len(self.ways))
        starts = (positions / self.spacing + 0.5).T.astype(np.float32).take(sources, axis=1)
        steps = (self.ways / self.spacing).T.astype(np.float32).take(ways, axis=1)
        last = np.array(self.mask.shape)[:, None] - 1
        for distance, wall in zip(DISTANCES.tolist(), WALLS.tolist(), strict=False):
            found.flat[going] = wall
            voxels = np.floor(starts + distance * steps).astype(np.intp)
            held = np.minimum(np.maximum(voxels, 0), last)
            inside = np.flatnonzero((held == voxels).all(axis=0) & (self.mask[tuple(held)] != 0))
            if not len(inside):
                break
            going, starts, steps = going[inside], starts.take(inside, axis=1), steps.take(inside, axis=1)
        return found

    def centred(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions in vessels moved towards the axes, and the rays' lengths from there."""
        few = replace(self, count=4)  # enough to find the middle
        for _ in range(2):
            lengths = few.lengths(positions)
            across = np.minimum(lengths, 2 * np.quantile(lengths, 0.75, axis=1, keepdims=True))
            moved = positions + 2 * across @ few.ways / len(few.ways)
            index = np.clip(np.rint(moved / self.spacing), 0, np.array(self.mask.shape) - 1).astype(np.intp)
            positions = np.where(self.mask[tuple(index.T)][:, None] != 0, moved, positions)
        return positions, self.lengths(positions)
