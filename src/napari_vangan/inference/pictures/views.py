"""What the acquisition networks are shown of a picture: a thumbnail of all of it, and small views."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_vangan.inference.pictures.levels import eroded, resized

THUMBNAIL = 128
SIDE = 64  # of a view
MOST_VIEWS = 9  # along each axis
MARGIN = 16  # pixels inside the rim, where glare can pass for a bright vessel
LEAST_SHARE = 0.9  # of a view, that lies within that margin
LUMINANCE = (0.3, 0.6, 0.1)  # shows blood in a photograph, and most colour scales in their order


def thumbnail(colours: np.ndarray) -> np.ndarray:
    """A square of three channels from 0 to 1, from a picture of one or three."""
    small = np.stack([resized(channel, (THUMBNAIL, THUMBNAIL), smooth=True) for channel in colours])
    small -= small.min(axis=(1, 2), keepdims=True)
    return np.broadcast_to(small / (small.max() or 1), (3, THUMBNAIL, THUMBNAIL))


def as_view(grey: np.ndarray) -> np.ndarray:
    """Part of a picture on a compressed scale of its own that favours neither sign, mirrored out if small."""
    grey = grey - np.median(grey[::2, ::2])
    level = np.abs(np.diff(grey, axis=0)).sum() + np.abs(np.diff(grey, axis=1)).sum()
    view = np.arcsinh(grey * np.float32(grey.size / (level or 1)))
    return np.pad(view, [(0, SIDE - side) for side in view.shape], "symmetric")


def views_of(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """(count, 1, y, x) views, spread evenly, well inside the field of view. Blank ones are left out."""
    size = np.minimum(grey.shape, SIDE)
    starts = [
        np.linspace(0, side - n, min(2 * side // n - 1, MOST_VIEWS), dtype=int)
        for side, n in zip(grey.shape, size, strict=True)
    ]
    parts, seen = (
        sliding_window_view(layer, tuple(size))[np.ix_(*starts)].reshape(-1, *size)
        for layer in (grey, eroded(inside, MARGIN))
    )
    shares = seen.mean((1, 2))
    views = [as_view(part) for part in parts[shares >= LEAST_SHARE * shares.max()] if np.ptp(part) > 1e-6]
    return np.reshape(views, (-1, 1, SIDE, SIDE)).astype(np.float32)
