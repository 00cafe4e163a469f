"""A scan as the segmenter sees it: without its frame, upright, normalised, and in cubic voxels."""

from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.inference.normalise import SAMPLE, estimate_levels, sample_rows
from napari_vangan.inference.resampling import Resampler, cube_shape
from napari_vangan.inference.tiling import Box, sides
from napari_vangan.inference.upright import Upright
from napari_vangan.settings import Acquisition, VoxelSize

AS_STORED = Acquisition()


def content(image: Any) -> Box:
    """The box inside a frame of zeros, or all of a blank image."""
    box = io.content_box(image)
    return tuple(slice(0, side) for side in image.shape) if 0 in sides(box) else box


class IsotropicView:
    """Reads from the scan only what is sliced.

    Parameters
    ----------
    image : array
        A (z, y, x) stack, which may be lazy.
    voxel_size : tuple of float, or None
        None means cubes.
    acquisition : Acquisition
        How the stack is stored.
    wide : bool
        Use `Levels.tied_to_noise`, as models of the tissue preset need.
    box : tuple of slices, optional
        `content(image)`, if it is known.
    sample : int
        About how many voxels the levels are estimated from.
    """

    def __init__(
        self,
        image: Any,
        voxel_size: VoxelSize | None,
        acquisition: Acquisition = AS_STORED,
        *,
        wide: bool = False,
        box: Box | None = None,
        sample: int = SAMPLE,
    ) -> None:
        self.acquisition = acquisition
        self.image = Upright(image, acquisition.depth)
        self.box = self.image.upright_box(box or content(image))
        self.shape = cube_shape(
            sides(self.box), voxel_size and self.image.swapped(voxel_size), acquisition.scale
        )
        lag = max(round(2 * sides(self.box)[2] / self.shape[2]), 1)
        levels = estimate_levels(
            sample_rows(self.image, self.box, sample), lag, dark=acquisition.vessels == "dark"
        )
        self.levels = levels.tied_to_noise() if wide else levels
        self.to_cubes = Resampler(sides(self.box), self.shape)
        self.to_scan = Resampler(self.shape, sides(self.box))

    def in_image(self, box: Box) -> Box:
        """A box of scan voxels counted from the frame's corner, as slices of the whole upright image."""
        return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(box, self.box, strict=True))

    def __getitem__(self, box: Box) -> np.ndarray:
        box = tuple(slice(*side.indices(size)[:2]) for side, size in zip(box, self.shape, strict=True))
        held = self.to_cubes.needs(box)
        return self.to_cubes(self.levels.normalised(self.image[self.in_image(held)]), held, box)
