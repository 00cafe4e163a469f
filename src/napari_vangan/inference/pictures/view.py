"""The field of view: the part of a picture inside a camera's black or white surround."""

from typing import Any

import numpy as np
from scipy import ndimage
from skimage import measure

from napari_vangan.inference.pictures.levels import resized, scaled

SIDE = 640  # the outline is found at this size
RIM = 3  # pixels at that size, over which the picture fades into its surround


def field_of_view(colours: np.ndarray) -> np.ndarray:
    """True inside, for a (channel, y, x) picture. All of it, unless a sharp, convex edge cuts it off."""
    shape = colours.shape[1:]
    small = np.stack([resized(c, scaled(shape, min(SIDE / max(shape), 1)), smooth=True) for c in colours])
    if min(small.shape[1:]) >= 32:
        ends = (slice(1, 7), slice(-7, -1))
        corners = sorted((np.median(small[:, y, x], axis=(1, 2)) for y in ends for x in ends), key=np.sum)
        for surround in (corners[0], corners[-1]):
            inside = _cut_off(np.abs(small - surround[:, None, None]).max(0))
            if inside is not None:
                return resized(inside, shape, smooth=True) > 0.5
    return np.ones(shape, bool)


def _cut_off(contrast: np.ndarray) -> np.ndarray | None:
    """The field of view, from each pixel's difference from the surround."""
    contrast = ndimage.uniform_filter(contrast, 3)
    typical = np.percentile(contrast, 80)
    for level in (0.12 * typical, 0.25 * typical):  # the second is for a surround that glows
        lit = ndimage.maximum_filter(ndimage.minimum_filter(contrast > level, 5), 5)
        inside = np.zeros_like(lit)
        for part in measure.regionprops(measure.label(lit)):
            if part.area > 0.1 * lit.size and part.solidity > 0.9 and _is_plump(part, min(lit.shape)):
                inside[part.slice] |= part.image_convex
        if not inside.any() or inside.mean() > 0.998 or (lit & ~inside).sum() > 0.05 * lit.sum():
            continue
        core = ndimage.minimum_filter(inside, 2 * RIM + 1)
        edge = core & ~ndimage.minimum_filter(core, 5)
        if edge.any() and np.median(contrast[edge]) > max(1.8 * level, 4 * np.median(contrast[~inside])):
            return ndimage.binary_erosion(inside, iterations=RIM, border_value=1)
    return None


def _is_plump(part: Any, side: int) -> bool:
    """One wide vessel is convex too, but it is long and narrow."""
    return part.axis_minor_length > min(0.6 * side, 0.6 * part.axis_major_length)


def inpaint(grey: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The known pixels, carried on smoothly over the others, so that no edge looks like a vessel."""
    if known.all() or not known.any():
        return grey
    half = tuple(-(-side // 3) for side in grey.shape)
    weight = resized(known, half, smooth=True)
    mean = resized(np.where(known, grey, 0), half, smooth=True) / np.maximum(weight, 1e-9)
    return np.where(known, grey, resized(inpaint(mean, weight > 1e-6), grey.shape, smooth=True))
