"""The padded array that measuring works on, and the way back to the user's axes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numba import njit

kernel = njit(cache=True, nogil=True)  # compiled once per installation; a GUI thread runs meanwhile

TISSUE, VESSEL = 0, 1
OUTSIDE, VESSEL_OUTSIDE = 2, 3  # beyond the border or the region. Higher values are territory.py's

CUBE = np.array(list(product((-1, 0, 1), repeat=3)))  # bit n of a neighbourhood is the voxel at CUBE[n]
CENTRE = 13


@dataclass(frozen=True, eq=False)
class Grid:
    """A mask as (z, y, x) cells with a rim one cell thick. A picture is a single slice.

    The mask is turned to an orientation that depends only on its content. Thinning has to break ties,
    and this way it breaks them alike however the scan was flipped or transposed.

    Until the tables are made, all lengths are in units of a voxel's middle side. So only the voxel's shape
    decides the skeleton, and a length of 1 is "one voxel".
    """

    cells: np.ndarray  # uint8: TISSUE, VESSEL, OUTSIDE or VESSEL_OUTSIDE
    spacing: np.ndarray  # along each axis of `cells`
    unit: float  # µm
    order: tuple[int, ...]  # the user's axis for each of the last `ndim` axes of `cells`
    flipped: tuple[int, ...]  # the user's axes that run backwards
    shape: tuple[int, ...]  # the user's

    @classmethod
    def of(cls, mask: np.ndarray, voxel_size: tuple[float, ...], region: np.ndarray | None = None) -> "Grid":
        order, flipped = _orientation(mask, voxel_size)

        def turned(array: np.ndarray) -> np.ndarray:
            return np.flip(array, flipped).transpose(order)[(None,) * (3 - mask.ndim)]

        cells = np.zeros(np.add(turned(mask).shape, 2), np.uint8)
        cells[1:-1, 1:-1, 1:-1] = turned(mask)
        for axis in range(3):  # a vessel that reaches the border is taken to go on
            planes = np.moveaxis(cells, axis, 0)
            planes[0], planes[-1] = planes[1] | OUTSIDE, planes[-2] | OUTSIDE
        if region is not None:
            for plane, inside in zip(cells[1:-1, 1:-1, 1:-1], turned(region), strict=True):
                plane[~inside] |= OUTSIDE
        unit = float(np.median(voxel_size))
        spacing = np.array([1.0] * (3 - mask.ndim) + [voxel_size[axis] / unit for axis in order])
        return cls(cells, spacing, unit, order, flipped, mask.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def flat(self) -> np.ndarray:
        return self.cells.reshape(-1)

    @cached_property
    def offsets(self) -> np.ndarray:
        """What to add to a flat index to reach each voxel of CUBE."""
        _, height, width = self.cells.shape
        return CUBE @ np.array([height * width, width, 1])

    @cached_property
    def coarsest(self) -> float:
        """The longest side of a voxel."""
        return float(self.spacing.max())

    @property
    def depth_axis(self) -> int:
        """The axis of `cells` that is the user's z."""
        return self.order.index(0) if self.ndim == 3 else 0

    def vessel_voxels(self) -> np.ndarray:
        """Sorted flat indices."""
        area = self.cells[0].size
        return np.concatenate(
            [np.flatnonzero(plane == VESSEL) + z * area for z, plane in enumerate(self.cells)]
        )

    def positions(self, voxels: np.ndarray) -> np.ndarray:
        """(n, 3), from flat indices."""
        return np.column_stack(np.unravel_index(voxels, self.cells.shape)) * self.spacing

    def is_vessel(self, positions: np.ndarray) -> np.ndarray:
        index = np.clip(np.rint(positions / self.spacing), 0, np.array(self.cells.shape) - 1).astype(np.intp)
        cells = self.cells[tuple(np.moveaxis(index, -1, 0))]
        return (cells == VESSEL) | (cells > VESSEL_OUTSIDE)

    def user_coordinates(self, positions: np.ndarray) -> np.ndarray:
        """(n, ndim) voxel coordinates in the user's array."""
        coordinates = (positions / self.spacing - 1)[:, -self.ndim :][:, np.argsort(self.order)]
        for axis in self.flipped:
            coordinates[:, axis] = self.shape[axis] - 1 - coordinates[:, axis]
        return coordinates

    def user_mask(self, voxels: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.shape, bool)
        mask[tuple(np.rint(self.user_coordinates(self.positions(voxels))).astype(np.intp).T)] = True
        return mask


def _orientation(mask: np.ndarray, voxel_size: tuple[float, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """An order of the axes, and the axes to flip, from the box and where the vessels' weight lies in it."""
    plane = mask.sum(axis=0, dtype=np.int32)
    profiles = [np.array([np.count_nonzero(part) for part in mask])]
    profiles += [plane] if mask.ndim == 2 else [plane.sum(axis=1), plane.sum(axis=0)]
    moments = [int(counts @ (2 * np.arange(len(counts)) - len(counts) + 1)) for counts in profiles]
    sides = list(zip(mask.shape, voxel_size, strict=True))
    # An axis unlike the others goes first. That is usually z, where it already is, so the copy is quick.
    order = sorted(range(mask.ndim), key=lambda a: (sides.count(sides[a]), sides[a], abs(moments[a])))
    return tuple(order), tuple(axis for axis, moment in enumerate(moments) if moment < 0)


@kernel
def neighbourhoods(flat: np.ndarray, voxels: np.ndarray, offsets: np.ndarray, value: int) -> np.ndarray:
    """For each voxel, one bit per voxel of CUBE around it that holds `value`."""
    codes = np.zeros(len(voxels), np.int32)
    for i, voxel in enumerate(voxels):
        for bit in range(27):
            codes[i] |= (flat[voxel + offsets[bit]] == value) << bit
    return codes


def bits(chosen: np.ndarray) -> int:
    """The neighbourhood that holds the chosen voxels of CUBE."""
    return sum(1 << int(bit) for bit in np.flatnonzero(chosen))
