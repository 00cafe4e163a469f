"""Limits on size, and making the mask of a volume that does not fit in memory."""

import math
from itertools import product
from typing import Any

import numpy as np

from napari_vangan.pipeline.masks import apply_corrections, make_mask
from napari_vangan.progress import Progress, Work
from napari_vangan.settings import Settings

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


def masking_by_block(
    probabilities: Any,
    settings: Settings,
    out: Any,
    corrections: np.ndarray | None = None,
    block: int = BLOCK,
) -> Work[None]:
    """Fill `out` with `make_mask`'s result after `corrections`, as 0 and 255.

    An object that crosses a halo of `min_size - 1` voxels is large enough to keep, so no block needs more.
    """
    halo = max(settings.min_size - 1, 0)
    corners = list(product(*(range(0, size, block) for size in out.shape)))
    for done, corner in enumerate(corners):
        yield Progress("Thresholding", done / len(corners))
        padded = tuple(slice(max(start - halo, 0), start + block + halo) for start in corner)
        inner = tuple(slice(min(start, halo), min(start, halo) + block) for start in corner)
        box = tuple(slice(start, start + block) for start in corner)
        mask = make_mask(probabilities[padded], settings)[inner]
        out[box] = apply_corrections(mask, None if corrections is None else corrections[box]) * np.uint8(255)
