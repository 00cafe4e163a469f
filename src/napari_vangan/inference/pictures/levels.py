"""Resizing a grey picture, and bringing it to the levels that the networks know."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

CELL = 12  # pixels to a cell of the background's grid
SAMPLES = 60_000
MARGIN = 10  # pixels inside the rim, where glare is worst and the outline may be off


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


def eroded(inside: np.ndarray, margin: int) -> np.ndarray:
    """The field of view less a margin at its rim; all of it, if that would leave under half."""
    core = inside if inside.all() else ndimage.minimum_filter(inside, 2 * margin + 1)
    return core if 2 * core.sum() > inside.sum() else inside


def inpaint(grey: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The known pixels, carried on smoothly over the others, so that no edge looks like a vessel."""
    if known.all() or not known.any():
        return grey
    half = tuple(-(-side // 3) for side in grey.shape)
    weight = resized(known, half, smooth=True)
    mean = resized(np.where(known, grey, 0), half, smooth=True) / np.maximum(weight, 1e-9)
    return np.where(known, grey, resized(inpaint(mean, weight > 1e-6), grey.shape, smooth=True))


def levelled(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The networks' (2, y, x) input: the picture less its background, and each pixel's rank.

    The levels come from well inside the field of view, so that neither its rim nor its surround sets them.
    """
    core = eroded(inside, MARGIN)
    level = subtract_background(grey, core)
    return np.stack([level, ranks(level, core)])


def subtract_background(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Bright vessels at about 1 on a background of 0, whatever the lighting."""
    coarse = resized(inpaint(grey, inside), scaled(grey.shape, 1 / CELL), smooth=True)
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
