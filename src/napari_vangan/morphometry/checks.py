"""The user's mask, voxel size and region, checked before any work is done."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.settings import VoxelSize, checked_voxel_size

MAX_VOXELS = 1_000_000_000
MAX_VESSEL_VOXELS = 100_000_000
MAX_ANISOTROPY = 100  # a voxel's longest side over its shortest


class NoTissueError(InputError):
    """The region, the skin and the range of depths leave nothing to measure."""


def check_size(shape: Sequence[int]) -> None:
    """Refuse a mask that is too large to measure, before any of it is read."""
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(
            f"The mask has {math.prod(shape):,} voxels, over the limit of {MAX_VOXELS:,} for measuring: "
            "crop it, and measure the parts."
        )


def checked_mask(mask: Any) -> np.ndarray:
    array = mask.image() if isinstance(mask, io.Scan) else mask
    shape = np.shape(array)
    if len(shape) not in (2, 3) or 0 in shape or (isinstance(mask, io.Scan) and "S" in mask.axes):
        raise InputError(
            f"Cannot measure a mask of shape {shape}: give one stack (z, y, x) or picture (y, x)."
        )
    check_size(shape)
    array = io.as_mask(array)
    if (count := np.count_nonzero(array)) > MAX_VESSEL_VOXELS:
        raise InputError(
            f"The mask has {count:,} vessel voxels, over the limit of {MAX_VESSEL_VOXELS:,} for measuring: "
            "check that vessels are the non-zero voxels, or crop it."
        )
    return array


def checked_spacing(voxel_size: Sequence[float] | float | None, ndim: int) -> VoxelSize:
    if voxel_size is None:
        raise InputError("Measuring needs the voxel size: give it in µm along each axis (z, y, x).")
    sizes = checked_voxel_size(voxel_size, ndim)
    if max(sizes) > MAX_ANISOTROPY * min(sizes):
        raise InputError(
            f"The voxel size {sizes} is over {MAX_ANISOTROPY} times longer on one axis than on another: "
            "give every side in µm."
        )
    return sizes


def checked_region(roi: Any, shape: tuple[int, ...]) -> np.ndarray:
    if isinstance(roi, str | os.PathLike):
        return io.read_region(roi, shape)
    region = roi.image() if isinstance(roi, io.Scan) else roi
    if np.shape(region) not in (shape, shape[-2:]):
        raise InputError(
            f"The region has shape {np.shape(region)} but the mask has {shape}: draw it on this scan."
        )
    region = io.as_mask(region, name="The region")
    if not region.any():
        raise NoTissueError("The region is empty: draw it on this scan, or measure without one.")
    return np.broadcast_to(region, shape)
