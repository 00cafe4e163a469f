"""The units that proofreading works in.

A *position* is a voxel coordinate times the `spacing`: the voxel size over its middle side. Distances are
then the same along every axis, and a length of 1 is about one voxel, whatever the scan's units.
"""

from collections.abc import Sequence

import numpy as np

from napari_vangan.settings import checked_voxel_size

Point = Sequence[float] | np.ndarray
Size = Sequence[float] | float | None


def spacing_of(voxel_size: Size, ndim: int) -> np.ndarray:
    """The voxel's sides over the middle one. Voxels of unknown size are cubes."""
    sides = np.array(checked_voxel_size(1 if voxel_size is None else voxel_size, ndim))
    return sides / np.median(sides)
