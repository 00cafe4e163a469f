"""Finding the part of an image that was scanned, inside any filled margin."""

import math
from typing import Any

import numpy as np

_SLAB = 2**23  # voxels read at a time from a face
_CUBE = {2: 16, 3: 8}  # a margin is made of empty cubes of this side, which noise does not make
_CLIPPED = 0.02  # runs of zeros for each non-zero voxel, above which a scan counts as clipped
_OVERLAP = 2  # the thinnest margin found: cubes may hang over the image's edge by the rest
_GRID = 4  # margins are told apart on a grid this much coarser
_MIN_PIECE = 0.002  # of the box, for each piece of a margin
_MIN_MARGIN = 0.01  # of the box, for all of them
_MAX_DARK = 0.1  # of the box: with more blank than this that is no margin, the scan's background is black
_MIN_CONTACT = 0.5  # a margin's area on the image's faces, beside its rim's; a vessel's shadow has less
_MIN_RIM_FILL = 0.25  # share of non-zero voxels along a cut edge; data that fades out has fewer
_MIN_RIM_LEVEL = 0.35  # their level beside that of voxels further in; a clipped lobe's edge is dimmer
_INSIDE = 4  # voxels further in
_MIN_BULK = 0.25  # tissue fills this much of its box; vessels on a blank background do not
_MIN_TISSUE = 0.02  # of the image


def content_box(image: Any) -> tuple[slice, ...]:
    """The image less any frame of one value or NaN. Only the faces and the frame are read."""
    whole = [slice(0, size) for size in image.shape]
    box = list(whole)
    for axis in range(spatial_ndim(image)):
        for from_end in (False, True):
            start, stop = box[axis].start, box[axis].stop
            depth = _frame_depth(image, box, axis, from_end)
            if depth == stop - start:
                return tuple(whole)
            box[axis] = slice(start, stop - depth) if from_end else slice(start + depth, stop)
    return tuple(box)


def scanned_region(image: Any) -> np.ndarray | None:
    """Where there is tissue: `content_box` less any margin of zeros or NaN. None if that is everywhere.

    A margin is solid, reaches the edge of the image, and cuts the data off. Zeros in a clipped or dark scan
    are scattered, or the data fades into them.
    """
    ndim = spatial_ndim(image)
    shape, box = image.shape[:ndim], content_box(image)[:ndim]
    content = np.asarray(image[box])
    if content.ndim > ndim:
        content = content.max(axis=-1)
    is_cropped = content.shape != shape
    tissue: np.ndarray | bool = True
    if _has_empty_face(content):
        blank = _solid(_empty(content), _cube_side(content))
        if 1 - np.count_nonzero(blank) / blank.size < _MIN_BULK or _is_drawing(content):
            return None
        margin = _cut_off(blank, content)
        if margin is not None:
            tissue = ~margin
    if tissue is True and not is_cropped:
        return None
    region = np.zeros(shape, bool)
    region[box] = tissue
    return region if np.count_nonzero(region) >= _MIN_TISSUE * region.size else None


def spatial_ndim(image: Any) -> int:
    return 2 if len(image.shape) == 3 and image.shape[2] == 3 else len(image.shape)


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
    most = max(1, _SLAB * (stop - start) // math.prod(side.stop - side.start for side in box))
    depth = 0
    while depth < stop - start:
        found = differs(planes(box, depth, min(depth + min(depth + 8, most), stop - start)))
        if found.any():
            return depth + int(found.argmax())
        depth += len(found)
    return depth


def _empty(values: np.ndarray) -> np.ndarray:
    empty = values == 0
    if values.dtype.kind == "f":
        empty |= np.isnan(values)
    return empty


def _is_drawing(content: np.ndarray) -> bool:
    """One value on zeros is a mask, whose background is tissue."""
    sample = content[(slice(None, None, _GRID),) * content.ndim]
    return len(np.unique(sample[~_empty(sample)])) < 2


def _faces(array: np.ndarray) -> list[np.ndarray]:
    return [np.moveaxis(array, axis, 0)[end] for axis in range(array.ndim) for end in (0, -1)]


def _has_empty_face(content: np.ndarray) -> bool:
    """The cheap test that most scans fail: a face with an empty patch on it."""
    side = _CUBE[content.ndim]
    return any(_eroded(_empty(face), side).any() for face in _faces(content))


def _cube_side(content: np.ndarray) -> int:
    """Larger for a clipped scan, told by its many gaps: the negative lobes of its vessels are empty too."""
    rows = _empty(content[(slice(None, None, _GRID),) * (content.ndim - 1)])
    gaps = (np.count_nonzero(rows[..., 1:] & ~rows[..., :-1], axis=-1) - 1).clip(0).sum()
    return _CUBE[content.ndim] * (2 if gaps > _CLIPPED * np.count_nonzero(~rows) else 1)


def _eroded(mask: np.ndarray, side: int) -> np.ndarray:
    """Where a cube fits whole, by doubling runs. `side` is a power of two; each axis shrinks by side - 1."""
    for axis in range(mask.ndim):
        before, run = (slice(None),) * axis, 1
        while run < side:
            mask = mask[(*before, slice(None, -run))] & mask[(*before, slice(run, None))]
            run *= 2
    return mask


def _solid(empty: np.ndarray, side: int) -> np.ndarray:
    """The empty voxels that lie in a wholly empty cube: an opening, many times faster than scipy's."""
    fits = _eroded(np.pad(empty, side - _OVERLAP, constant_values=True), side)
    return ~_eroded(np.pad(~fits, _OVERLAP - 1, constant_values=True), side)


def _cut_off(blank: np.ndarray, content: np.ndarray) -> np.ndarray | None:
    """The pieces of `blank` that are large, lie along the image's edge and end abruptly."""
    from scipy import ndimage

    labels, count = ndimage.label(_coarse(blank))
    contact, rim, filled, rim_level, inner_level = _edge_sums(blank, content, labels, count)
    sizes = np.bincount(labels[blank[(slice(None, None, _GRID),) * blank.ndim]], minlength=count + 1)
    keep = (
        (sizes >= max(1, _MIN_PIECE * labels.size))
        & (contact >= _MIN_CONTACT * rim)
        & (filled >= _MIN_RIM_FILL * rim)
        & (rim_level >= _MIN_RIM_LEVEL * inner_level)
    )
    if sizes[keep].sum() < _MIN_MARGIN * labels.size or sizes[~keep].sum() > _MAX_DARK * labels.size:
        return None
    kept = keep[labels]
    for axis in reversed(range(blank.ndim)):
        kept = kept.repeat(_GRID, axis)
    return blank & kept[tuple(map(slice, blank.shape))]


def _coarse(mask: np.ndarray) -> np.ndarray:
    """Whether each cell of the coarse grid holds any of the mask."""
    for axis in range(mask.ndim):
        fine = np.moveaxis(mask, axis, 0)
        merged = fine[::_GRID].copy(order="K")
        for offset in range(1, _GRID):
            merged[: len(fine[offset::_GRID])] |= fine[offset::_GRID]
        mask = np.moveaxis(merged, 0, axis)
    return mask


def _edge_sums(blank: np.ndarray, content: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Walk a grid of lines in from every face, noting for each piece where lines start in it and leave it.

    The rows are: starts, exits, exits onto a non-zero voxel, the level there, and the level further in.
    """
    sums = np.zeros((5, count + 1))
    for axis in range(blank.ndim):
        lines = tuple(slice(None, None, 1 if other == axis else _GRID) for other in range(blank.ndim))
        owners = np.moveaxis(labels, axis, -1)
        last = blank.shape[axis] - 1
        for forwards in (True, False):
            way = slice(None, None, 1 if forwards else -1)
            outside, values = (np.moveaxis(array[lines], axis, -1)[..., way] for array in (blank, content))
            sums[0] += np.bincount(owners[..., way][..., 0][outside[..., 0]], minlength=count + 1)
            *line, at = np.nonzero(outside[..., :-1] & ~outside[..., 1:])
            owner = owners[(*line, (at if forwards else last - at) // _GRID)]
            rim, inside = (
                np.nan_to_num(np.abs(values[(*line, np.minimum(at + step, last))], dtype=float), posinf=0)
                for step in (1, 1 + _INSIDE)
            )
            for total, weights in zip(sums[1:], (None, rim > 0, rim, inside), strict=True):
                total += np.bincount(owner, weights, count + 1)
    return sums
