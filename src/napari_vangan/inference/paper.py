"""The paper's preprocessing and sliding window, for models of the `paper` preset."""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy import ndimage

from napari_vangan.progress import Progress, Work

WINDOW = 128
STRIDE = 25
MAX_VOXELS = 300_000_000  # the protocol holds the whole scan in memory several times


def with_depth(volume: np.ndarray, depth: int) -> np.ndarray:
    """Cubic interpolation along z."""
    weights = ndimage.zoom(
        np.eye(len(volume)), (depth / len(volume), 1), order=3, mode="reflect", grid_mode=True
    )
    return np.tensordot(weights.astype(np.float32), volume, 1)


def preprocess(scan: np.ndarray) -> np.ndarray:
    """128 slices, each z-scored; the extreme 0.05% clipped; all scaled to between -1 and 1."""
    volume = with_depth(np.nan_to_num(np.asarray(scan, np.float32), posinf=0, neginf=0), WINDOW)
    volume -= volume.mean(axis=(1, 2), keepdims=True)
    volume /= np.maximum(volume.std(axis=(1, 2), keepdims=True), np.finfo(np.float32).tiny)
    low, high = np.percentile(volume, (0.05, 99.95)).tolist()
    return (np.clip(volume, low, high) - low) * (2 / (high - low or 1)) - 1


def window_starts(side: int) -> range:
    """Along an axis that is mirrored out by `WINDOW` before it, and as far as needed after it."""
    return range(0, side + WINDOW + STRIDE, STRIDE)


def sliding(volume: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]) -> Work[np.ndarray]:
    """The mean prediction of all the windows over each voxel."""
    height, width = volume.shape[1:]
    margin = (WINDOW, 2 * WINDOW + STRIDE)
    padded = np.pad(volume, ((0, 0), margin, margin), "symmetric")
    total, count = np.zeros_like(padded), np.zeros(padded.shape[1:], np.float32)
    corners = list(product(window_starts(height), window_starts(width)))
    for done, (y, x) in enumerate(corners, 1):
        window = np.s_[..., y : y + WINDOW, x : x + WINDOW]
        total[window] += predict(padded[window])
        count[window] += 1
        yield Progress("Segmenting", done / len(corners))
    scan = np.s_[..., WINDOW : WINDOW + height, WINDOW : WINDOW + width]
    return total[scan] / count[scan]
