"""Putting scans of any gain, offset and number type on one scale: background 0, bright vessels 1."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_vangan.errors import InputError

LIMIT = 4.0  # values in units of the bright level are clipped to ± this
WIDE_LIMIT = 64.0  # and those in units that are tied to the noise, to ± this
NOISE_RANGE = (12, 50)  # such a unit lies between these multiples of the noise
MAX_BRIGHT = 12  # and is at least the bright level over this, which settles noise-free scans
HOT = 1.5  # only voxels beyond this many times the bright level can be hot
SAMPLE = 1_500_000  # voxels that the levels are estimated from


@dataclass(frozen=True)
class Levels:
    """How a scan's values become the segmenter's."""

    background: float
    bright: float  # how far vessels stand out: negative if they are dark, and 0 with no contrast at all
    noise: float  # its standard deviation
    scale: float  # what becomes 1
    limit: float = LIMIT

    def tied_to_noise(self) -> "Levels":
        """Levels that a bright bead cannot raise far, nor a mostly empty box lower to the noise."""
        low, high = (self.noise * multiple for multiple in NOISE_RANGE)
        size = max(min(max(abs(self.bright), low), high), abs(self.bright) / MAX_BRIGHT)
        return replace(self, scale=math.copysign(size, self.bright), limit=WIDE_LIMIT)

    def apply(self, block: np.ndarray) -> np.ndarray:
        """A float32 copy on the new scale, in which missing values are background."""
        exact = np.float32 if np.can_cast(block.dtype, np.float32) else np.float64
        with np.errstate(over="ignore", invalid="ignore"):
            result = np.subtract(block, exact(self.background), dtype=exact, order="C")
            result *= exact(1 / self.scale)
            result = result.astype(np.float32, copy=False)
        if not np.isfinite([result.min(), result.max()]).all():
            np.nan_to_num(result, copy=False, nan=0, posinf=0, neginf=0)
        return result

    def normalised(self, block: np.ndarray) -> np.ndarray:
        """`apply`, without hot voxels and within the limit."""
        return remove_hot_voxels(self.apply(block), HOT * max(self.bright / self.scale, 1), self.limit)


def sample_rows(image: Any, box: tuple[slice, ...], sample: int = SAMPLE) -> np.ndarray:
    """Whole rows from all over the box, read in one slice so that lazy arrays need not fit in memory."""
    depth, height, width = (side.stop - side.start for side in box)
    thinning = depth * height * width / sample
    z_step = max(1, min(int(math.sqrt(thinning) / 2), depth // 16))
    y_step = max(1, int(thinning / z_step))
    z, y, x = box
    return np.asarray(image[z.start : z.stop : z_step, y.start : y.stop : y_step, x]).reshape(-1, width)


def estimate_levels(rows: np.ndarray, lag: int = 2, *, dark: bool = False) -> Levels:
    """The median, the 99.9th percentile above it that hot voxels do not reach, and the noise.

    The noise is read from the differences between voxels that are `lag` apart.
    """
    rows = rows.astype(np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64)
    finite = np.isfinite(rows)
    if not finite.any():
        raise InputError("The scan holds no numbers, only NaN: check the reconstruction that made it.")
    # Rows of one value are margin, unless they are the whole background, as in a noise-free scan.
    varied = rows[(rows != rows[:, :1]).any(axis=1)]
    values = varied[np.isfinite(varied)]
    noisy = values.size > rows.size // 5
    background = np.median(values if noisy else rows[finite])
    with np.errstate(invalid="ignore"):
        steps = np.abs(varied[::4, lag:] - varied[::4, :-lag])
    steps = steps[np.isfinite(steps)]
    noise = np.median(steps) / 0.954 if noisy and steps.size else 0  # exact for white Gaussian noise
    sign = -1 if dark else 1
    rows = np.where(finite, rows - background, 0) * sign
    paired = np.minimum(rows[:, 1:], rows[:, :-1]) if rows.shape[1] > 1 else rows
    scale = np.percentile(paired, 99.9)
    if scale <= 0:
        scale = max(paired.max(), 0) or np.abs(rows).max()
    return Levels(float(background), sign * float(scale), float(noise), sign * float(scale))


def remove_hot_voxels(block: np.ndarray, hot: float, limit: float) -> np.ndarray:
    """In place, level lone voxels beyond ±`hot` that far exceed their neighbours, and clip the rest."""
    flat, part = block.reshape(-1), 2**18  # each part stays in the cache
    beyond = [np.flatnonzero(np.abs(flat[at : at + part]) > hot) + at for at in range(0, flat.size, part)]
    suspects = np.unravel_index(np.concatenate(beyond), block.shape)
    around = []
    for axis, size in enumerate(block.shape):
        for step in (-1, 1):
            moved = np.clip(size - 1 - np.abs(size - 1 - np.abs(suspects[axis] + step)), 0, None)  # mirrored
            around.append(block[(*suspects[:axis], moved, *suspects[axis + 1 :])])
    values = block[suspects]
    lone = np.abs(values) > 2.5 * np.sort(np.abs(around), axis=0)[-2]
    block[suspects] = np.clip(np.where(lone, np.median(around, axis=0), values), -limit, limit)
    return block
