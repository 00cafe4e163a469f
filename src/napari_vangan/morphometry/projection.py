"""A stack seen from above, coloured by depth."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap

from napari_vangan.errors import InputError

DEPTH_COLOURS = ListedColormap(colormaps["turbo_r"](np.linspace(0.08, 0.9, 256)))  # less its dark ends


def depth_projection(volume: Any) -> np.ndarray:
    """(y, x, 3) uint8 from a scan, probabilities or a mask, read one slice at a time.

    Brightness is each column's maximum. Hue is the depth at which that first occurs, from red at the first
    slice to blue at the last. A (y, x) picture has no depth, and is grey.
    """
    if volume.ndim not in (2, 3) or 0 in volume.shape:
        raise InputError(f"Cannot project an image of shape {volume.shape}: give a stack (z, y, x).")
    planes = [volume] if volume.ndim == 2 else volume
    peaks = np.zeros(volume.shape[-2:], np.float32)
    depths = np.zeros(peaks.shape, np.intp)
    for z in range(len(planes)):
        plane = np.asarray(planes[z], np.float32)
        higher = (plane > peaks) & np.isfinite(plane)
        np.copyto(peaks, plane, where=higher)
        np.copyto(depths, z, where=higher)
    white = np.percentile(peaks[peaks > 0], 99.5) if peaks.any() else 1
    hues = DEPTH_COLOURS(np.linspace(0, 1, len(planes)))[:, :3] if volume.ndim == 3 else np.ones((1, 3))
    return np.rint(255 * hues[depths] * np.minimum(peaks / white, 1)[..., None]).astype(np.uint8)
