"""A scan as the fast generator sees it: without its frame, normalised, and in cubic voxels."""

from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.inference.normalise import cool, estimate_levels, sample_rows
from napari_vangan.inference.resampling import Resampler, cube_shape
from napari_vangan.inference.tiling import Box, sides
from napari_vangan.settings import VoxelSize


class Cubes:
    """Reads from the scan only what is sliced."""

    def __init__(self, image: Any, voxel_size: VoxelSize | None) -> None:
        self.image = image
        self.box: Box = io.content_box(image)
        if 0 in sides(self.box):
            self.box = tuple(slice(0, side) for side in image.shape)
        self.shape = cube_shape(sides(self.box), voxel_size)
        self.levels = estimate_levels(sample_rows(image, self.box))
        self.to_cubes = Resampler(sides(self.box), self.shape)
        self.to_scan = Resampler(self.shape, sides(self.box))

    def in_image(self, box: Box) -> Box:
        """A box of scan voxels counted from the frame's corner, as slices of the whole image."""
        return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(box, self.box, strict=True))

    def __getitem__(self, box: Box) -> np.ndarray:
        box = tuple(slice(*side.indices(size)[:2]) for side, size in zip(box, self.shape, strict=True))
        held = self.to_cubes.needs(box)
        block = cool(self.levels.apply(np.asarray(self.image[self.in_image(held)])))
        return self.to_cubes(block, held, box)
