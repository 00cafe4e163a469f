"""The skin's surface and epidermis, as two depths for each column of voxels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.settings import DEPTH_DIRECTIONS, VoxelSize, checked_choice, checked_voxel_size

REACHING_PERCENT = 90  # not 100, since a dome runs out of the scan at its foot


def depth_axis(direction: str) -> int:
    """The axis of a stack that a depth direction, such as "-y", runs along."""
    return "zyx".index(direction[1])


def depth_first(stack: Any, direction: str) -> Any:
    """A view of a stack with the shallowest plane first. The other axes keep their order."""
    if direction == "+z":
        return stack
    return np.moveaxis(stack, depth_axis(direction), 0)[:: -1 if direction[0] == "-" else 1]


def first_planes(levels: np.ndarray, count: int) -> np.ndarray:
    """In each column, the first of `count` planes at or below a level. `count` where the level is NaN."""
    return np.ceil(np.nan_to_num(levels, nan=count) - 1e-4).astype(np.int32)


def slab(shape: tuple[int, ...], direction: str, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The mask that holds, in each column, the planes from `top` to just before `bottom`."""
    mask = np.zeros(shape, bool)
    planes = depth_first(mask, direction)
    for index in range(max(top.min(), 0), min(bottom.max(), len(planes))):
        planes[index] = (top <= index) & (index < bottom)
    return mask


@dataclass(frozen=True, eq=False)
class Skin:
    """Where the tissue begins in a scan, and where its epidermis ends.

    Parameters
    ----------
    surface, epidermis_base : array
        Maps over the two axes that are not depth. Each holds the distance, in voxels along `depth`, from the
        centre of the shallowest plane to where the epidermis begins or ends. NaN marks a column of water.
    shape : tuple of int
        The scan's (z, y, x) shape.
    voxel_size : tuple of float or None
        µm along each axis, if it is known.
    depth : str
        The direction in which depth increases: "+z", "-z", "+y", "-y", "+x" or "-x".
    """

    surface: np.ndarray
    epidermis_base: np.ndarray
    shape: tuple[int, ...]
    voxel_size: VoxelSize | None
    depth: str = "+z"

    def __post_init__(self) -> None:
        depth, shape = checked_choice("depth direction", self.depth, DEPTH_DIRECTIONS), tuple(self.shape)
        surface, base = (np.asarray(level, np.float32) for level in (self.surface, self.epidermis_base))
        columns = tuple(size for axis, size in enumerate(shape) if axis != depth_axis(depth))
        if len(shape) != 3 or not surface.shape == base.shape == columns:
            raise InputError(
                f"Skin maps of shapes {surface.shape} and {base.shape} do not fit a scan of shape {shape} "
                f"with depth along {depth}: use those found in this scan."
            )
        surface = np.where(np.isfinite(surface), surface, np.nan)
        checked = {
            "surface": surface,
            "epidermis_base": np.where(np.isfinite(base) & (base > surface), base, surface),
            "shape": shape,
            "voxel_size": None if self.voxel_size is None else checked_voxel_size(self.voxel_size, 3),
            "depth": depth,
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_epidermis(cls, epidermis: Any, voxel_size: VoxelSize | None, depth: str = "+z") -> "Skin":
        """The skin whose epidermis was painted by hand or found by another program.

        Parameters
        ----------
        epidermis : array
            A (z, y, x) mask. Columns that hold none of it are interpolated, so it is enough to paint some
            slices from the side.
        voxel_size, depth
            As for `Skin`.
        """
        mask = np.asarray(epidermis, bool)
        if mask.ndim != 3 or not mask.any():
            raise InputError("No epidermis is painted: paint it on some slices of the stack, from the side.")
        depth = checked_choice("depth direction", depth, DEPTH_DIRECTIONS)
        surface, base = (_interpolated(level) for level in _extent(depth_first(mask, depth)))
        return cls(surface, base, mask.shape, voxel_size, depth)

    @property
    def surface_um(self) -> np.ndarray:
        """The surface's depth below the first slice in each column: a (y, x) map if depth is z."""
        return self.surface * self._step_um

    @property
    def epidermis(self) -> np.ndarray:
        """The epidermis, as a mask on the scan's grid."""
        return self._between(self.surface, self.epidermis_base)

    @property
    def tissue(self) -> np.ndarray:
        """All that lies below the surface, as a mask on the scan's grid."""
        return self._between(self.surface, np.array(np.nan))

    @property
    def planes(self) -> int:
        """The scan's size along depth."""
        return self.shape[depth_axis(self.depth)]

    @property
    def reach_um(self) -> float:
        """The depth below the surface that nine in ten columns of tissue reach within the scan."""
        below = self.planes - 0.5 - self.surface
        below = below[below > 0]
        return float(np.percentile(below, 100 - REACHING_PERCENT)) * self._step_um if below.size else 0.0

    def corrected(self, *, epidermis: Any = None, tissue: Any = None) -> "Skin":
        """The skin after painting or erasing. Columns that were not touched stay exactly as they are.

        Parameters
        ----------
        epidermis : array, optional
            An edited copy of `Skin.epidermis`. It runs from a column's first painted voxel to its last.
            Where it is erased altogether, the surface stays and the epidermis has no thickness.
        tissue : array, optional
            An edited copy of `Skin.tissue`. The surface moves to a column's first painted voxel.
        """
        surface, base = self.surface, self.epidermis_base
        if epidermis is not None:
            changed, top, bottom = self._edits(epidermis, self.epidermis)
            surface = np.where(changed & np.isfinite(top), top, surface)
            base = np.where(changed, bottom, base)
        if tissue is not None:
            changed, top, _ = self._edits(tissue, self.tissue)
            surface = np.where(changed, top, surface)
        return replace(self, surface=surface, epidermis_base=base)

    @property
    def _step_um(self) -> float:
        if self.voxel_size is None:
            raise InputError("Depths in µm need the voxel size: give it in µm along each axis (z, y, x).")
        return self.voxel_size[depth_axis(self.depth)]

    def _between(self, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        return slab(self.shape, self.depth, first_planes(top, self.planes), first_planes(bottom, self.planes))

    def _edits(self, edited: Any, original: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which columns were changed, and where the edited mask begins and ends in each."""
        if np.shape(edited) != self.shape:
            raise InputError(
                f"The corrected skin has shape {np.shape(edited)} but the scan has {self.shape}: "
                "paint it on this scan."
            )
        planes = depth_first(np.asarray(edited, bool), self.depth)
        return (planes != depth_first(original, self.depth)).any(axis=0), *_extent(planes)


def _extent(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upper face of each column's first voxel and the lower face of its last. NaN if it has none."""
    top, bottom = np.full((2, *planes.shape[1:]), np.nan, np.float32)
    for index, plane in enumerate(planes):
        top[plane & np.isnan(top)] = index - 0.5
        bottom[plane] = index + 0.5
    return top, bottom


def _interpolated(levels: np.ndarray) -> np.ndarray:
    """A map with its NaNs filled: linearly between known columns, and from the nearest beyond them."""
    from scipy import interpolate, ndimage, spatial

    unknown = np.isnan(levels)
    if not unknown.any():
        return levels
    nearest = ndimage.distance_transform_edt(unknown, return_distances=False, return_indices=True)
    filled = levels[tuple(nearest)]
    rim = ndimage.binary_dilation(unknown) & ~unknown
    try:
        linear = interpolate.griddata(np.argwhere(rim), levels[rim], np.argwhere(unknown))
    except spatial.QhullError:  # the known columns lie on one line
        return filled
    filled[unknown] = np.where(np.isnan(linear), filled[unknown], linear)
    return filled
