"""From drawn outlines to voxels, by one rule for Fiji's outlines and napari's shapes."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from napari_vangan.errors import InputError


def fill_outlines(polygons: Sequence[np.ndarray], shape: Sequence[int]) -> np.ndarray:
    """The voxels inside outlines that were drawn on some of a stack's slices, or on a picture.

    Parameters
    ----------
    polygons : sequence of array
        Each outline's corners in voxels, with voxels' centres at whole numbers. Corners are (y, x) for an
        outline that belongs to no slice, or (z, y, x) within a plane across any one axis.
    shape : sequence of int
        Of the stack or picture.

    Returns
    -------
    ndarray of bool
        See `spread_over_slices` for the slices that have no outline.
    """
    region = np.zeros(shape, bool)
    placed = []
    for polygon in map(np.asarray, polygons):
        if polygon.shape[1] == 3 and region.ndim == 3:
            placed.append(polygon)
        else:
            region |= fill_rings([polygon[:, -2:]], region.shape[-2:])
    across = {int(np.ptp(polygon, axis=0).argmin()) for polygon in placed}
    if len(across) > 1:
        raise InputError("The region's outlines were drawn from different sides: draw them all in one view.")
    for axis in across:
        planes = np.moveaxis(region, axis, 0)
        drawn: dict[int, np.ndarray] = {}
        for polygon in placed:
            index = round(polygon[:, axis].mean())
            drawn[index] = fill_rings([np.delete(polygon, axis, 1)], planes.shape[1:]) | drawn.get(
                index, False
            )
        planes |= spread_over_slices(drawn, len(planes))
    return region


def fill_between_slices(painted: np.ndarray) -> np.ndarray:
    """A (z, y, x) mask that was painted on only some slices, completed as `spread_over_slices` does."""
    drawn = {index: plane for index, plane in enumerate(painted) if plane.any()}
    return np.array(spread_over_slices(drawn, len(painted)) if drawn else painted, dtype=bool)


def spread_over_slices(drawn: Mapping[int, np.ndarray], count: int) -> np.ndarray:
    """A stack of `count` slices from the areas that were drawn on some, by their index.

    An area on a single slice goes through the whole stack. With several, the region runs from the first
    slice that has one to the last, and each slice between takes the nearest. The result may be read-only.
    """
    indices = np.array(sorted(drawn))
    first = drawn[indices[0]]
    if len(indices) == 1:
        return np.broadcast_to(first, (count, *first.shape))
    stack = np.zeros((count, *first.shape), bool)
    for index in range(max(indices[0], 0), min(indices[-1] + 1, count)):
        stack[index] = drawn[indices[np.abs(indices - index).argmin()]]
    return stack


def fill_rings(rings: Iterable[np.ndarray], shape: Sequence[int]) -> np.ndarray:
    """The pixels whose centres lie inside closed runs of (y, x) points.

    A pixel is inside when an odd number of edges lie to its left, so that a ring within a ring is a hole,
    as in Fiji. scikit-image's `polygon2mask` fills one ring, and tests every pixel against every edge.
    """
    height, width = shape
    crossings = np.zeros((height, width + 1), np.uint8)
    for ring in rings:
        y, x = np.asarray(ring, float).T
        y_next, x_next = np.roll(y, -1), np.roll(x, -1)
        ends = np.clip(np.floor(np.sort([y, y_next], axis=0)) + 1, 0, height).astype(int)
        counts = ends[1] - ends[0]  # the rows whose centres each edge passes
        edge = np.repeat(np.arange(len(x)), counts)
        rows = ends[0, edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
        at = x[edge] + (rows - y[edge]) * (x_next - x)[edge] / (y_next - y)[edge]
        np.bitwise_xor.at(crossings, (rows, np.clip(np.floor(at) + 1, 0, width).astype(int)), 1)
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :width].astype(bool)
