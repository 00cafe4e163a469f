"""The padded array that measuring works on, and the way back to the user's axes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from napari_vangan.morphometry.bitmaps import Bitmap
from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.depths import Depths

TISSUE, VESSEL = 0, 1
OUTSIDE, VESSEL_OUTSIDE = 2, 3  # beyond the border or the region. Higher values are territory.py's

CUBE = np.array(list(product((-1, 0, 1), repeat=3)))  # bit n of a neighbourhood is the voxel at CUBE[n]
CENTRE = 13
NEXT_ROW, NEXT_PLANE = 16, 22  # the entries of CUBE that are one step along y, and along depth
FACES = [4, 10, 12, 14, 16, 22]  # the entries of CUBE that share a face with the centre


@dataclass(eq=False)
class Grid:
    """A mask as cells, depth first, with a rim one cell thick. A picture is a single plane.

    A voxel is its index in the flattened cells. Until the tables are made, all lengths are in units of a
    voxel's middle side. So only the voxel's shape decides the skeleton, and a length of 1 is "one voxel".
    """

    cells: np.ndarray  # uint8: TISSUE, VESSEL, OUTSIDE or VESSEL_OUTSIDE
    vessel: Bitmap  # the cells that are VESSEL
    spacing: np.ndarray  # along each axis of `cells`
    unit: float  # µm
    depths: Depths

    @classmethod
    def of(cls, mask: np.ndarray, depths: Depths, region: np.ndarray | None = None) -> "Grid":
        planes = depths.turned(mask)
        cells = np.empty(np.add(planes.shape, 2), np.uint8)
        inner = cells[1:-1, 1:-1, 1:-1]
        # A bool array from another library may hold True as 255.
        np.not_equal(planes.view(np.uint8), 0, out=inner.view(bool))
        for axis in range(3):  # a vessel that reaches the border is taken to go on
            layers = np.moveaxis(cells, axis, 0)
            layers[0], layers[-1] = layers[1] | OUTSIDE, layers[-2] | OUTSIDE
        if region is not None:
            for plane, inside in zip(inner, depths.turned(region), strict=True):
                if not inside.all():
                    plane |= ~inside * np.uint8(OUTSIDE)
        if not depths.is_whole_box:
            _exclude(cells, *depths.bounds)
        unit, sizes = float(np.median(depths.voxel_size)), list(depths.voxel_size)
        sizes.insert(0, sizes.pop(depths.axis) if mask.ndim == 3 else unit)
        return cls(cells, Bitmap.of(cells.reshape(-1), VESSEL), np.array(sizes) / unit, unit, depths)

    @property
    def ndim(self) -> int:
        return len(self.depths.shape)

    @property
    def flat(self) -> np.ndarray:
        return self.cells.reshape(-1)

    @cached_property
    def offsets(self) -> np.ndarray:
        """What to add to a voxel to reach each voxel of CUBE round it."""
        return CUBE @ np.array([self.plane, self.row, 1])

    @property
    def row(self) -> int:
        """What to add to a voxel for one step along y."""
        return self.cells.shape[2]

    @property
    def plane(self) -> int:
        """And for one along depth."""
        return self.cells[0].size

    @property
    def faces(self) -> list[int]:
        """FACES, less those above and below a picture."""
        return FACES if self.ndim == 3 else FACES[1:-1]

    @cached_property
    def coarsest(self) -> float:
        """The longest side of a voxel."""
        return float(self.spacing.max())

    @cached_property
    def inside(self) -> Bitmap:
        """The cells that are measured, whether they are vessel or not."""
        return Bitmap(Bitmap.of(self.flat, TISSUE).words | self.vessel.words)

    def fill(self, voxels: np.ndarray) -> None:
        """Turn `voxels` into vessel."""
        if len(voxels):
            self.flat[voxels] = VESSEL
            self.vessel = self.vessel.with_voxels(voxels)

    def positions(self, voxels: np.ndarray) -> np.ndarray:
        """The (n, 3) centres of `voxels`."""
        return np.column_stack(np.unravel_index(voxels, self.cells.shape)) * self.spacing

    def is_vessel(self, positions: np.ndarray) -> np.ndarray:
        """Whether each of (..., 3) positions is in a vessel voxel, or on its boundary."""
        indices = (positions / self.spacing).reshape(-1, 3).clip(0, np.array(self.cells.shape) - 1)
        low, high = ((indices + half).astype(np.intp) for half in (0.5 - 1e-6, 0.5 + 1e-6))
        strides = np.array([self.plane, self.row, 1])
        found = _is_vessel(self.flat[low @ strides])
        tied = np.flatnonzero(low @ strides != high @ strides)  # rounded both ways, to favour no direction
        for corner in product((False, True), repeat=3):
            found[tied] |= _is_vessel(self.flat[np.where(corner, high[tied], low[tied]) @ strides])
        return found.reshape(positions.shape[:-1])

    def user_coordinates(self, positions: np.ndarray) -> np.ndarray:
        """(n, ndim) voxel coordinates in the user's array."""
        coordinates = positions / self.spacing - 1
        if self.depths.direction[0] == "-":
            coordinates[:, 0] = self.depths.planes - 1 - coordinates[:, 0]
        return coordinates[:, np.insert([1, 2], self.depths.axis, 0)[-self.ndim :]]

    def user_indices(self, voxels: np.ndarray) -> np.ndarray:
        """(n, ndim) indices in the user's array."""
        return np.rint(self.user_coordinates(self.positions(voxels))).astype(np.intp)


def _is_vessel(cells: np.ndarray) -> np.ndarray:
    return (cells == VESSEL) | (cells > VESSEL_OUTSIDE)


def bits(chosen: np.ndarray) -> int:
    """The neighbourhood that holds the chosen voxels of CUBE."""
    return sum(1 << int(bit) for bit in np.flatnonzero(chosen))


@kernel
def _exclude(cells: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> None:
    """Mark as OUTSIDE all but the planes from `top` to just before `bottom` in each column."""
    for z in range(cells.shape[0] - 2):
        for y in range(top.shape[0]):
            row, first, past = cells[z + 1, y + 1, 1:], top[y], bottom[y]
            for x in range(len(first)):
                row[x] |= OUTSIDE * ((np.int32(z) < first[x]) | (np.int32(z) >= past[x]))
