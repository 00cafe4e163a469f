"""Segmenting a volume that does not fit in memory, from disk into OME-Zarr."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline.masks import make_mask
from napari_vangan.pipeline.old_store import ResultFiles, explaining
from napari_vangan.progress import Progress, Work, share
from napari_vangan.settings import Settings, VoxelSize

IN_MEMORY_VOXELS = 400_000_000
MAX_MIN_SIZE = 100
BLOCK = 256
NOT_MEASURED = (
    f"A volume of over {IN_MEMORY_VOXELS:,} voxels is only segmented: run `vangan measure` on its mask."
)


def check_measurable(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > IN_MEMORY_VOXELS:  # spares smaller volumes the wait for the import
        from napari_vangan.morphometry import check_size

        check_size(shape)


def segmenting_on_disk(
    segmenting_into: Callable[[Any], Work[Any]],
    shape: tuple[int, ...],
    voxel_size: VoxelSize | None,
    settings: Settings,
    files: ResultFiles,
) -> Work[tuple[Any, Any]]:
    """Write probabilities and mask into `files`, holding only a block at a time, and return them lazily."""
    if settings.min_size > MAX_MIN_SIZE:
        raise InputError(
            f"On disk, the smallest object size can be at most {MAX_MIN_SIZE} voxels: lower --min-size."
        )
    probability_path, mask_path = files.reserve("probability.ome.zarr"), files.reserve("mask.ome.zarr")
    with (
        explaining(files.folder),
        io.ome_zarr(probability_path, shape, np.float32, voxel_size) as probabilities,
        io.ome_zarr(mask_path, shape, np.uint8, voxel_size) as mask,
    ):
        yield from share(segmenting_into(probabilities), 0, 0.9)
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
