"""What each method's predictor is asked, and what it answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.inference.tiling import Box
from napari_vangan.settings import Acquisition, PictureAcquisition, Settings, VoxelSize

LEVELS = 256  # probabilities are multiples of one over this, so that they store small and exactly


@dataclass(frozen=True, eq=False)
class Request:
    """The checked arguments of `segmenting`."""

    image: Any
    voxel_size: VoxelSize | None
    settings: Settings
    model: Path
    device: str | None
    region: Box
    out: Any
    tile_voxels: int | None
    draft: bool = False  # whether a quick answer matters more than an exact one


@dataclass(frozen=True, eq=False)
class Segmentation:
    """All that the model finds in an image.

    `surface` and `epidermis_base` are None where there is no skin. Otherwise each is a float32 map over the
    two axes that are not depth, in their stored order. It holds the distance in voxels, along
    `acquisition.depth`, from the centre of the shallowest plane to where the epidermis begins or ends.
    """

    probability: Any  # on the image's grid
    acquisition: Acquisition | PictureAcquisition | None = None
    surface: np.ndarray | None = None
    epidermis_base: np.ndarray | None = None


def rounded(probabilities: np.ndarray) -> np.ndarray:
    """In place, to the nearest of the `LEVELS` from 0 to 1."""
    for plane in probabilities:  # each stays in the cache
        plane *= LEVELS
        np.rint(plane, out=plane).clip(0, LEVELS, out=plane)
        plane *= 1 / LEVELS
    return probabilities
