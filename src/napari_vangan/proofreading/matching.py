"""Where a scan shows a vessel that the mask lacks.

What a vessel looks like is taken from the scan itself, beside the gap. That serves bright, dark and top-lit
vessels alike.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage, signal

from napari_vangan.proofreading.patch import Patch

FAINTEST = 0.015  # the least that the background is taken to vary, as a share of the vessel's own match


@dataclass(frozen=True, eq=False)
class Match:
    """How much each place in a patch looks like a vessel that the mask lacks, in standard deviations."""

    values: np.ndarray
    origin: np.ndarray  # the position of the first value
    spacing: np.ndarray

    @classmethod
    def of(cls, patch: Patch, image: Any, samples: np.ndarray, radius: float) -> "Match":
        """A matched filter, whose template is the mean of `image` round the positions `samples`."""
        block = np.asarray(image[patch.box], np.float32)
        if block.ndim > patch.mask.ndim:
            block = block[..., :3].mean(axis=-1)
        bins = np.clip(max(radius / 2, 1) // patch.spacing, 1, block.shape).astype(int)
        block = _binned(np.nan_to_num(block, nan=0, posinf=0, neginf=0), bins)
        origin, spacing = (patch.start + (bins - 1) / 2) * patch.spacing, patch.spacing * bins
        explained = ndimage.maximum_filter(_binned(patch.mask, bins) > 0, 3)
        if explained.all():
            return cls(np.zeros_like(block), origin, spacing)
        block -= np.median(block[~explained])

        reach = np.maximum(1.5 * radius + 2, 1.5 * spacing)
        offsets = np.stack(np.meshgrid(*[np.arange(-n, n + 1) for n in reach // spacing], indexing="ij"), -1)
        window = np.clip(1 - ((offsets * spacing / reach) ** 2).sum(axis=-1), 0, None)
        look = np.mean([interpolated(block, (at - origin) / spacing + offsets) for at in samples], axis=0)
        template = (window * (look - np.average(look, weights=window))).astype(np.float32)

        block[explained] = 0
        values = signal.correlate(block, template, "same", "fft")
        noise = max(1.48 * np.median(np.abs(values[~explained])), FAINTEST * (template * look).sum())
        return cls(values / noise if noise > 0 else 0 * values, origin, spacing)

    def at(self, positions: np.ndarray) -> np.ndarray:
        return interpolated(self.values, (positions - self.origin) / self.spacing)


def interpolated(values: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """At (..., ndim) voxel coordinates, with zeros outside."""
    return ndimage.map_coordinates(values, np.moveaxis(coordinates, -1, 0), "f4", 1, "grid-constant")


def _binned(block: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """The means of whole bins."""
    counts = block.shape // bins
    split = block[tuple(map(slice, counts * bins))].reshape(np.column_stack([counts, bins]).ravel())
    return split.mean(axis=tuple(range(1, split.ndim, 2)), dtype=np.float32)
