"""Segmenting a volume that does not fit in memory, from disk into OME-Zarr."""

import math
from itertools import product
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline.masks import make_mask
from napari_vangan.pipeline.store import ResultFiles, explaining
from napari_vangan.progress import Progress, Work, share
from napari_vangan.settings import Settings, VoxelSize

IN_MEMORY_VOXELS = 400_000_000
MAX_MIN_SIZE = 100
BLOCK = 256


def check_measurable(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > IN_MEMORY_VOXELS:
        raise InputError("too large")


def segmenting_on_disk(
    image: Any,
    shape: tuple[int, ...],
    voxel_size: VoxelSize | None,
    settings: Settings,
    files: ResultFiles,
    device: str | None,
) -> Work[tuple[Any, Any]]:
    """Write probabilities and mask into `files`, holding only a block at a time, and return them lazily."""
    if settings.min_size > MAX_MIN_SIZE:
        raise InputError(
            f"A volume that is segmented on disk takes a smallest object size of up to {MAX_MIN_SIZE} voxels: "
            "lower --min-size."
        )
    yield Progress("Loading the model", 0)
    from napari_vangan.inference import segmenting

    probability_path, mask_path = files.reserve("probability.ome.zarr"), files.reserve("mask.ome.zarr")
    with (
        explaining(files.folder),
        io.ome_zarr(probability_path, shape, np.float32, voxel_size) as probabilities,
        io.ome_zarr(mask_path, shape, np.uint8, voxel_size) as mask,
    ):
        work = segmenting(
            image,
            voxel_size,
            modality=settings.modality,
            model=settings.model,
            vessels=settings.vessels,
            device=device,
            out=probabilities,
        )
        yield from share(work, 0, 0.9)
        yield from share(masking_by_block(probabilities, settings, mask), 0.9, 1)
    return io.read(probability_path, lazy=True).data, io.read(mask_path, lazy=True).data


def masking_by_block(probabilities: Any, settings: Settings, out: Any, block: int = BLOCK) -> Work[None]:
    """Fill `out` with `make_mask`'s result, as 0 and 255.

    An object that crosses a halo of `min_size - 1` voxels is large enough to keep, so no block needs more.
    """
    halo = max(settings.min_size - 1, 0)
    corners = list(product(*(range(0, size, block) for size in out.shape)))
    for done, corner in enumerate(corners):
        yield Progress("Thresholding", done / len(corners))
        padded = tuple(slice(max(start - halo, 0), start + block + halo) for start in corner)
        inner = tuple(slice(min(start, halo), min(start, halo) + block) for start in corner)
        mask = make_mask(probabilities[padded], settings)[inner]
        out[tuple(slice(start, start + block) for start in corner)] = mask * np.uint8(255)
