"""How deep each voxel lies, and which depths are measured."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.morphometry.skin import Skin, depth_axis, depth_first, first_planes, slab
from napari_vangan.settings import DEPTH_DIRECTIONS, VoxelSize, checked_choice, checked_voxel_size


@dataclass(frozen=True, eq=False)
class Depths:
    """Depth in a scan: below the skin's surface or, where there is no skin, below the first slice.

    Parameters
    ----------
    shape : tuple of int
        The scan's. A (y, x) picture has no depth.
    voxel_size : tuple of float
        µm along each axis.
    skin : Skin, optional
    depth_range : (float, float), optional
        The depths to measure, in µm: from the first up to, but not including, the second.
    direction : str
        The direction in which depth increases, such as "+z". The skin's own is used if there is one.
    """

    shape: tuple[int, ...]
    voxel_size: VoxelSize
    skin: Skin | None = None
    depth_range: tuple[float, float] | None = None
    direction: str = "+z"

    def __post_init__(self) -> None:
        shape = tuple(self.shape)
        if len(shape) == 2 and (self.skin or self.depth_range is not None):
            raise InputError("A picture has no depth: measure it without a skin or a range of depths.")
        if self.skin and self.skin.shape != shape:
            raise InputError(
                f"The skin is that of a scan of shape {self.skin.shape}, not {shape}: use this scan's own."
            )
        direction = self.skin.depth if self.skin else "+z" if len(shape) == 2 else self.direction
        checked = {
            "shape": shape,
            "voxel_size": checked_voxel_size(self.voxel_size, len(shape)),
            "depth_range": None if self.depth_range is None else _checked_range(self.depth_range),
            "direction": checked_choice("depth direction", direction, DEPTH_DIRECTIONS),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def axis(self) -> int:
        return depth_axis(self.direction)

    @property
    def step_um(self) -> float:
        """From one plane to the next."""
        return self.voxel_size[self.axis]

    @property
    def planes(self) -> int:
        return self.shape[self.axis] if len(self.shape) == 3 else 1

    @property
    def is_whole_box(self) -> bool:
        return self.skin is None and self.depth_range is None

    @cached_property
    def zero(self) -> np.ndarray:
        """For each column, where depth is 0, in voxels below the centre of the shallowest plane."""
        if self.skin:
            return np.nan_to_num(self.skin.surface, nan=self.planes)
        return np.zeros(np.delete(self.shape, self.axis) if len(self.shape) == 3 else self.shape, np.float32)

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """For each column, the first plane that is measured and the one just past the last."""
        deepest = self.planes - float(self.zero.min())
        top, bottom = (
            first_planes(self.zero + min(depth / self.step_um, deepest), self.planes).clip(0, self.planes)
            for depth in self.depth_range or (0, math.inf)
        )
        return top, bottom

    @property
    def limits_um(self) -> tuple[float, float]:
        """The least and the greatest depth that is measured, as for the ends of a colour bar."""
        start, stop = self.depth_range or (0.0, math.inf)
        deepest = (self.planes - 1 - float(self.zero.min())) * self.step_um
        return start, max(min(stop, deepest), start + self.step_um)

    def turned(self, image: Any) -> Any:
        """A view of an array of the scan's shape with the shallowest plane first. A picture is one plane."""
        return depth_first(image, self.direction) if len(self.shape) == 3 else np.asarray(image)[None]

    def tissue(self, roi: np.ndarray | None = None) -> np.ndarray:
        """The mask of what is measured: below the surface, within the range of depths and inside `roi`."""
        mask = (
            np.ones(self.shape, bool) if self.is_whole_box else slab(self.shape, self.direction, *self.bounds)
        )
        return mask if roi is None else np.logical_and(mask, roi, out=mask)

    def at(self, points: np.ndarray) -> np.ndarray:
        """The depth in µm of each of (n, 3) voxel coordinates."""
        return self.below(points, self.zero) * self.step_um

    def below(self, points: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """How many voxels each of (n, 3) voxel coordinates lies below a map, such as the epidermis' base."""
        points = np.asarray(points)
        along = points[:, self.axis] if self.direction[0] == "+" else self.planes - 1 - points[:, self.axis]
        across = (np.rint(points[:, axis]).astype(np.intp) for axis in range(3) if axis != self.axis)
        return along - levels.ravel()[np.ravel_multi_index(tuple(across), levels.shape, mode="clip")]


def _checked_range(depth_range: Any) -> tuple[float, float]:
    try:
        start, stop = map(float, () if isinstance(depth_range, str) else depth_range)
    except (TypeError, ValueError):
        start = stop = math.nan
    if not 0 <= start < stop:
        raise InputError(
            f"{depth_range!r} is not a range of depths: give two in µm, from 0 up, the shallower first."
        )
    return start, stop
