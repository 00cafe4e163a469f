"""A stack seen from above, coloured by depth, and from the side, flattened to its surface."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap

from napari_vangan.errors import InputError
from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.depths import Depths
from napari_vangan.morphometry.signals import checked_channels
from napari_vangan.morphometry.skin import first_planes

DEPTH_COLOURS = ListedColormap(colormaps["turbo_r"](np.linspace(0.08, 0.9, 256)))  # less its dark ends
WHITE_PERCENTILE = 99.5  # brighter pixels are saturated


def depth_projection(volume: Any, depths: Depths | None = None, *, epidermis: bool = True) -> np.ndarray:
    """The view from above. Brightness is each column's maximum, and hue the depth where that first occurs.

    Parameters
    ----------
    volume : array
        A scan, probabilities or a mask, which is read one slice at a time. A picture comes out grey.
    depths : Depths, optional
        Only its tissue is shown, and hue runs from red to blue between its `limits_um`. By default, hue runs
        from the first slice to the last.
    epidermis : bool
        Whether to show it. In a scan, its melanin can hide all else.

    Returns
    -------
    numpy.ndarray
        RGB uint8, over the two axes that are not depth.
    """
    if volume.ndim not in (2, 3) or 0 in volume.shape:
        raise InputError(f"Cannot project an image of shape {volume.shape}: give a stack (z, y, x).")
    depths = depths or Depths(volume.shape, (1,) * volume.ndim)
    planes, (top, bottom) = depths.turned(volume), depths.bounds
    if depths.skin and not epidermis:
        top = np.maximum(top, first_planes(depths.skin.epidermis_base, depths.planes))
    peaks, levels = np.zeros((2, *top.shape), np.float32)
    for z in range(top.min(), bottom.max()):
        plane = np.asarray(planes[z], np.float32)
        higher = (plane > peaks) & np.isfinite(plane) & (top <= z) & (z < bottom)
        np.copyto(peaks, plane, where=higher)
        np.copyto(levels, z, where=higher)
    start, stop = depths.limits_um
    shares = ((levels - depths.zero) * depths.step_um - start) / (stop - start)
    hues = DEPTH_COLOURS(shares)[..., :3] if volume.ndim == 3 else np.ones(3)
    return np.rint(255 * hues * _brightness(peaks, peaks)[..., None]).astype(np.uint8)


def side_view(signal: Any, depths: Depths, along: int = 0) -> np.ndarray:
    """The maximum projection from the side, with every column shifted so that the surface is level.

    Parameters
    ----------
    signal : Scan, array or dict of arrays
        One channel comes out grey. Several are red, green and blue, so RSOM's low band is red and its high
        band green. Each is scaled to its own brightness under the epidermis.
    depths : Depths
        Its skin is made level, and its range of depths is shown.
    along : int
        Which of the two axes that are not depth to look along: 0 for the first, which is usually y.

    Returns
    -------
    numpy.ndarray
        RGB uint8. Row 0 is at the first of `depths.limits_um`, and each row is `depths.step_um` deeper.
    """
    if len(depths.shape) != 3:
        raise InputError("A picture has no side view: give a stack (z, y, x).")
    start, stop = depths.limits_um
    first = first_planes(depths.zero + start / depths.step_um, depths.planes)
    levels = round((stop - start) / depths.step_um) + (depths.depth_range is None)
    # Melanin can be many times brighter than blood, so the epidermis is left to saturate.
    thickest = np.nanmax(depths.skin.epidermis_base - depths.skin.surface, initial=0) if depths.skin else 0
    dermis, views = max(round(thickest - start / depths.step_um), 0), []
    for channel in list(checked_channels(signal, depths.shape).values())[:3]:
        view = np.zeros((levels, first.shape[1 - along]), np.float32)
        planes = depths.turned(channel)
        for z in range(depths.planes):
            plane = np.asarray(planes[z], np.float32)
            _add_plane(view, np.ascontiguousarray(plane), z - first, along)
        views.append(_brightness(view, view[dermis:]))
    colours = 3 * views if len(views) == 1 else [*views, 0 * views[0]][:3]
    return np.rint(255 * np.stack(colours, axis=-1)).astype(np.uint8)


@kernel
def _add_plane(view: np.ndarray, plane: np.ndarray, rows: np.ndarray, along: int) -> None:
    """Raise `view` to each finite pixel of `plane`, in that pixel's row."""
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            row, column = rows[y, x], y if along else x
            if 0 <= row < len(view) and view[row, column] < plane[y, x] < np.inf:
                view[row, column] = plane[y, x]


def _brightness(peaks: np.ndarray, part: np.ndarray) -> np.ndarray:
    """From 0 to 1, scaled to the brightest of `part` unless that is black."""
    part = part if part.any() else peaks
    white = np.percentile(part[part > 0], WHITE_PERCENTILE) if part.any() else 1
    return np.minimum(peaks / white, 1)
