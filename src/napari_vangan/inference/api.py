"""From an image to vessel probabilities on the same grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.inference.cubes import Cubes
from napari_vangan.inference.stacks import TILE_VOXELS, segmenting_stack
from napari_vangan.inference.tiling import Box, TileDone
from napari_vangan.io import Scan
from napari_vangan.models import catalog
from napari_vangan.progress import Progress, Work, finish
from napari_vangan.settings import Acquisition, Settings, checked_voxel_size

MAX_VOXELS = 2_000_000_000  # of a result held in memory


@dataclass(frozen=True, eq=False)
class Segmentation:
    """All that the model finds in an image.

    `surface` and `epidermis_base` are None where there is no skin. Otherwise each is a float32 map over the
    two axes that are not depth, in their stored order. It holds the distance in voxels, along
    `acquisition.depth`, from the centre of the shallowest plane to where the epidermis begins or ends.
    """

    probability: Any  # on the image's grid
    acquisition: Acquisition | None = None  # None for a picture
    surface: np.ndarray | None = None
    epidermis_base: np.ndarray | None = None


def segment(
    image: Scan | Any,
    voxel_size: Sequence[float] | float | None = None,
    *,
    modality: str = "rsom",
    model: str | Path | None = None,
    device: str | None = None,
    vessels: str = "auto",
    region: Box | None = None,
    out: Any = None,
    tile_voxels: int | None = None,
) -> np.ndarray:
    """Each voxel's probability of being vessel; above 0.5 is the default mask. Options are `segmenting`'s."""
    settings = Settings(modality=modality, model=None if model is None else str(model), vessels=vessels)
    work = segmenting(
        image, voxel_size, settings, device=device, region=region, out=out, tile_voxels=tile_voxels
    )
    return finish(work).probability


def segmenting(
    image: Scan | Any,
    voxel_size: Sequence[float] | float | None = None,
    settings: Settings | None = None,
    *,
    device: str | None = None,
    region: Box | None = None,
    out: Any = None,
    tile_voxels: int | None = None,
) -> Work[Segmentation]:
    """`segment`, with progress.

    Only `region` is computed, if given. `out` is a zero-filled array to write to, such as a Zarr array.
    `tile_voxels` caps the size of a tile.
    """
    settings = settings or Settings()
    model = settings.model
    array, ndim = _pixels(image, model)
    if voxel_size is None and isinstance(image, Scan):
        voxel_size = image.voxel_size
    spacing = None if voxel_size is None else checked_voxel_size(voxel_size, ndim)
    path = catalog.resolve(model, ndim)
    shape = tuple(array.shape[:ndim])
    region = tuple(
        slice(*side.indices(n)[:2]) for side, n in zip(region or [slice(None)] * ndim, shape, strict=True)
    )
    if out is None:
        if math.prod(shape) > MAX_VOXELS:
            raise InputError(
                f"The scan has over {MAX_VOXELS:,} voxels: "
                "crop it, or segment it into OME-Zarr with `vangan segment`."
            )
        out = np.zeros(shape, np.float32)
    if ndim == 2:
        from napari_vangan.inference.pictures import segmenting_picture

        yield from segmenting_picture(
            array,
            path,
            vessels=settings.vessels,
            device=device,
            region=region,
            out=out,
            tile_voxels=tile_voxels,
        )
        return Segmentation(out)
    yield Progress("Loading the model", 0)
    from napari_vangan.inference.generator import Generator

    acquisition = Acquisition("rsom" if settings.modality == "auto" else settings.modality)
    predict = Generator(path, acquisition.modality, device)
    yield Progress("Segmenting", 0)
    cubes = Cubes(array, spacing)
    if predict.preset == "fast":
        yield from segmenting_stack(
            cubes, predict, region, out, tile_voxels or TILE_VOXELS[predict.device.type]
        )
    elif cubes.levels.scale:
        from napari_vangan.inference import paper

        if math.prod(shape[1:]) * max(shape[0], paper.WINDOW) > paper.MAX_VOXELS:
            raise InputError(
                f"Models of the paper preset take up to {paper.MAX_VOXELS:,} voxels: crop the scan."
            )
        found = yield from paper.sliding(paper.preprocess(array), predict)
        out[region] = np.clip(paper.with_depth(found, shape[0]), 0, 1)[region]
        yield Progress("Segmenting", 1, TileDone(out, region))
    return Segmentation(out, acquisition)


def _pixels(image: Scan | Any, model: str | Path | None) -> tuple[Any, int]:
    """The array to segment, and how many of its axes are space."""
    array = image.image() if isinstance(image, Scan) else image
    if not hasattr(array, "shape") or not isinstance(getattr(array, "dtype", None), np.dtype):
        array = np.asarray(array)
    shape = tuple(array.shape)
    if array.dtype.kind not in "buif":
        raise InputError(
            f"The image holds {array.dtype} values: give an array of real numbers, or use `read`."
        )
    if len(shape) not in (2, 3) or 0 in shape:
        raise InputError(f"The image's shape is {shape}: give one (z, y, x) stack or one (y, x) picture.")
    if isinstance(image, Scan):
        ndim = 3 if "Z" in image.axes and len(shape) == 3 else 2
    else:
        colour = (
            len(shape) == 3 and shape[2] in (3, 4) and model is not None and catalog.dimensions(model) == 2
        )
        ndim = len(shape) - colour
    if ndim == 3 and min(shape) < 3:
        raise InputError(
            f"A stack needs 3 voxels or more along each axis, not {shape}: segment one slice as a picture."
        )
    return array, ndim
