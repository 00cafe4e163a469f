"""The part of an image that was scanned, inside any padding.

The tissue is the whole scan less its padding: solid blank that runs in from the edge and cuts straight
through measured background. Blank that is itself the background, as round thresholded vessels, is tissue.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_vangan.io.masks import faces, is_mask
from napari_vangan.io.scan import Scan

_MIN_WIDTH = 24  # voxels: content that is narrower along all axes but one is a vessel, not a scan
_SOLID = 16  # the side of a cube of blank that clipping a scan at zero does not make; a power of two
_STEP = 2  # voxels between the edge of the data and the voxels further in that it is compared with
_ALIKE = 2 / 3  # the least ratio of their levels where the data is cut off, rather than fading out
_MIN_FILL = 1 / 4  # of a volume or a plane, that measured background fills even when it is clipped at zero
_LINE_SPACING = 4  # the edge is sampled along every fourth row of voxels
_SLAB_VOXELS = 2**23


def content_box(image: Any) -> tuple[slice, ...]:
    """The image less any frame of one value or NaN.

    Parameters
    ----------
    image : array
        Every axis is spatial. It may be lazy: only its faces and the frame are read.
    """
    whole = [slice(0, size) for size in image.shape]
    box = list(whole)
    for axis in range(len(box)):
        for from_end in (False, True):
            start, stop = box[axis].start, box[axis].stop
            depth = _frame_depth(image, box, axis, from_end)
            if depth == stop - start:
                return tuple(whole)
            box[axis] = slice(start, stop - depth) if from_end else slice(start + depth, stop)
    return tuple(box if sum(side.stop - side.start >= _MIN_WIDTH for side in box) > 1 else whole)


def scanned_region(image: Any, vessels: np.ndarray | None = None) -> np.ndarray | None:
    """The tissue that densities refer to when the user gives no region: the scan less its padding.

    Parameters
    ----------
    image : Scan or array
        An array is (z, y, x) or (y, x). Give a colour picture as a `Scan`.
    vessels : ndarray of bool, optional
        The scan's mask. If most of what is not blank is vessel, the blank is background.

    Returns
    -------
    ndarray of bool or None
        None if there is no padding.
    """
    if isinstance(image, Scan):
        image = np.asarray(image.image()).max(axis=-1) if "S" in image.axes else image.image()
    box = content_box(image)
    content = np.asarray(image[box])
    is_framed = content.shape != image.shape
    fill = _frame_value(image, box) if is_framed else 0
    # Most scans have no blank patch on any face, which is quick to see.
    has_solid_blank = any(_eroded(_is_blank(face, fill), _SOLID // 2).any() for face in faces(content))
    if not (is_framed or has_solid_blank) or is_mask(image):
        return None
    blank = _is_blank(content, fill)
    measured = blank.size - np.count_nonzero(blank)
    if vessels is not None and 2 * np.count_nonzero(~blank[vessels[box]]) > measured:
        return None
    region = np.zeros(image.shape, bool)
    if has_solid_blank:
        inside = np.logical_not(_solid(blank, _SOLID), out=region[box])
        if inside.mean() >= _MIN_FILL and _is_cut_off(content, inside, fill):
            return region
    region[box] = True
    frame = [(side.start > 0, side.stop < size) for side, size in zip(box, image.shape, strict=True)]
    return region if is_framed and _is_cut_off(content, region[box], fill, frame) else None


def _is_cut_off(
    content: np.ndarray, inside: np.ndarray, fill: Any, frame: Sequence[tuple[bool, bool]] | None = None
) -> bool:
    """Whether, on at least half of its padded sides, the scan is as bright at the padding as just inside it.

    That fails for blank round vessels, and for a clipped scan's blank lobes, which the signal fades into.
    The padding is what is not `inside`, and what lies beyond the ends of each axis that `frame` marks.
    """
    verdicts = []
    for axis, ends in enumerate(frame or [(False, False)] * inside.ndim):
        rows = tuple(slice(None, None, 1 if other == axis else _LINE_SPACING) for other in range(inside.ndim))
        kept, values = (np.moveaxis(array[rows], axis, -1) for array in (inside, content))
        levels = np.where(_is_blank(values, fill), 0, np.abs(values.astype(np.float32) - fill))
        for way, has_frame in zip((1, -1), ends, strict=True):
            first = kept[..., ::way].argmax(axis=-1)
            padded = np.nonzero(has_frame | (first > 0))
            if padded[0].size:
                depths = np.minimum(first[padded] + [[0], [_STEP]], levels.shape[-1] - 1)
                pair = np.quantile(levels[..., ::way][(*padded, depths)], 1 - _MIN_FILL, axis=1)
                verdicts.append(pair.min() > _ALIKE * pair.max())
    return bool(verdicts) and 2 * sum(verdicts) >= len(verdicts)


def _frame_value(image: Any, box: tuple[slice, ...]) -> Any:
    """The value in the frame. NaN is blank in any case, so it counts as zero."""
    corner = 0 if any(side.start for side in box) else -1
    return np.nan_to_num(np.asarray(image[(corner,) * len(box)]))


def _is_blank(values: np.ndarray, fill: Any) -> np.ndarray:
    blank = values == 0
    if fill != 0:
        blank |= values == fill
    if values.dtype.kind == "f":
        blank |= np.isnan(values)
    return blank


def _frame_depth(image: Any, box: list[slice], axis: int, from_end: bool) -> int:
    """How many planes at one end of the box hold nothing but the value in their corner."""
    start, stop = box[axis].start, box[axis].stop

    def planes(within: list[slice], first: int, last: int) -> np.ndarray:
        along = slice(stop - last, stop - first) if from_end else slice(start + first, start + last)
        slab = np.moveaxis(np.asarray(image[(*within[:axis], along, *within[axis + 1 :])]), axis, 0)
        return slab[::-1] if from_end else slab

    def differs(slab: np.ndarray) -> np.ndarray:
        return (slab != fill if fill == fill else slab == slab).any(axis=tuple(range(1, slab.ndim)))

    corner = planes([slice(side.start, min(side.start + 16, side.stop)) for side in box], 0, 1)
    fill = corner.flat[0]
    if differs(corner)[0]:
        return 0
    most = max(1, _SLAB_VOXELS * (stop - start) // math.prod(side.stop - side.start for side in box))
    depth = 0
    while depth < stop - start:
        found = differs(planes(box, depth, min(depth + min(depth + 8, most), stop - start)))
        if found.any():
            return depth + int(found.argmax())
        depth += len(found)
    return depth


def _solid(blank: np.ndarray, side: int) -> np.ndarray:
    """The blank voxels that lie in a wholly blank cube, which may hang over the edge by all but two planes.

    This is a morphological opening, many times faster than scipy's.
    """
    solid, step = np.empty_like(blank), max(_SLAB_VOXELS // blank[0].size, 4 * side)
    for start in range(0, len(blank), step):  # in slabs, to spare memory
        low = max(start - side, 0)
        fits = _eroded(np.pad(blank[low : start + step + side], side - 2, constant_values=True), side)
        solid[start : start + step] = ~_eroded(np.pad(~fits, 1, constant_values=True), side)[start - low :][
            :step
        ]
    return solid


def _eroded(mask: np.ndarray, side: int) -> np.ndarray:
    """Where a cube fits whole, by doubling runs. `side` is a power of two; each axis shrinks by side - 1."""
    for axis in range(mask.ndim):
        before, run = (slice(None),) * axis, 1
        while run < side:
            mask = mask[(*before, slice(None, -run))] & mask[(*before, slice(run, None))]
            run *= 2
    return mask
