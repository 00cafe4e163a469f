"""Resizing a grey picture, and bringing it to the levels that the networks know."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

CELL = 12  # pixels to a cell of the background's grid
SAMPLES = 60_000


def resized(grey: np.ndarray, shape: Sequence[int], *, smooth: bool = False) -> np.ndarray:
    """Over the same box, without aliasing. A `smooth` result stays within the range of the values."""
    grey = np.asarray(grey, np.float32)
    if grey.shape == tuple(shape):
        return grey
    method = Image.Resampling.BILINEAR if smooth else Image.Resampling.BICUBIC
    return np.array(Image.fromarray(grey).resize((shape[1], shape[0]), method))


def scaled(shape: Sequence[int], factor: float) -> tuple[int, int]:
    return max(round(shape[0] * factor), 1), max(round(shape[1] * factor), 1)


def sample(values: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Evenly spread values from the field of view."""
    values = values[inside] if inside.any() else values.ravel()
    return values[:: len(values) // SAMPLES + 1]


def subtract_background(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Bright vessels at about 1 on a background of 0, whatever the lighting."""
    coarse = resized(grey, scaled(grey.shape, 1 / CELL), smooth=True)
    background = ndimage.gaussian_filter(ndimage.percentile_filter(coarse, 30, size=8), 1.5)
    flat = grey - resized(background, grey.shape, smooth=True)
    high, highest = np.percentile(sample(flat, inside), [98.5, 99.9])
    scale = max(high, highest / 4, np.abs(flat).max() / 100)
    return np.arcsinh(flat * np.float32(1.2 / scale)) if scale else flat


def ranks(picture: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The share of the field of view that is no brighter than each pixel."""
    steps = np.rint(np.clip(picture, -4, 4) * 2048).astype(np.int32) + 8192
    counts = np.bincount(sample(steps, inside), minlength=16385).cumsum()
    return (counts / counts[-1]).astype(np.float32)[steps]
