"""Telling a mask from a scan, and which of a mask's voxels are vessel."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.checks import check_claim, reading
from napari_vangan.io.reader import read
from napari_vangan.io.scan import BANDS, COLOURS, Scan

Values = float | Sequence[float] | None

_FILL_VALUES = (1, 255, 254, -1, 65535)  # what a mask with no background may be filled with
_CLEAR_BACKGROUND = 2 / 3  # a value that covers this share of a mask and of its faces is not vessel
_STEPS_BETWEEN_LABELS = 0.1  # at most, for each step to the background: labelled objects seldom touch
_STEPS_OF_A_SCAN = 1000  # steps in value that are enough to know a scan without reading the rest
_WHITE = 0xFFFFFF
_SLAB_VOXELS = 2**22


def is_mask(image: Any) -> bool:
    """Whether an image is a mask or a set of labels, rather than a scan.

    A mask is made of flat areas: nearly every step in value leads to or from its background. That takes in
    masks which `as_mask` reads only when told which values are vessel, such as 1 and 2, or numbered objects.
    A blank image is not a mask. Of a scan, only the first slices with any signal are read.

    Parameters
    ----------
    image : Scan or array
        An array is (z, y, x) or (y, x), and may be lazy.
    """
    if not isinstance(image, Scan):
        return _is_flat(image)
    colours = _colours(image)
    if len(colours) == 1 or colours[0].dtype != np.uint8:  # measured bands are not a drawing's colours
        return all(map(_is_flat, colours))
    total = sum(colour.astype(np.int16) for colour in colours)
    return _is_flat(total) or _is_flat(255 * len(colours) - total)  # on black, or on white


def _is_flat(image: Any) -> bool:
    if image.dtype.kind not in "uif" or image.ndim not in (2, 3) or 0 in image.shape:
        return image.dtype == bool
    lowest, highest, to_background, between = math.inf, -math.inf, 0, 0
    for plane in _planes(image):
        low, high = plane.min(), plane.max()
        lowest, highest = min(lowest, float(low)), max(highest, float(high))
        if low == high:
            continue
        above = plane > low
        edges = _steps(above)
        to_background += edges
        between += _steps(plane) - edges
        if between > max(to_background, _STEPS_OF_A_SCAN):
            return False
    has_background = lowest in (-1, 0, 1) or highest == 0
    return has_background and lowest < highest and between <= _STEPS_BETWEEN_LABELS * to_background


def _planes(image: Any) -> Iterator[np.ndarray]:
    step = max(1, _SLAB_VOXELS // math.prod(image.shape[-2:]))
    stack = image if image.ndim == 3 else np.asarray(image)[None]
    for start in range(0, stack.shape[0], step):
        for plane in np.asarray(stack[start : start + step]):
            yield np.nan_to_num(plane) if plane.dtype.kind == "f" else plane


def _steps(plane: np.ndarray) -> int:
    """How many pairs of neighbouring pixels differ."""
    return int(np.count_nonzero(plane[1:] != plane[:-1]) + np.count_nonzero(plane[:, 1:] != plane[:, :-1]))


def as_mask(array: Any, values: Values = None, *, name: str = "The mask") -> np.ndarray:
    """The vessels of a mask, as a boolean array.

    Parameters
    ----------
    array : array
        Booleans, or zero and one other value. Zero is the background, unless the other value covers two
        thirds of the array and of its faces, as in a mask that is black on white.
    values : number or sequence, optional
        The values that are vessel. Any other kind of array needs them.
    name : str
        What messages call the array.
    """
    array = np.asarray(array)
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} does not hold real numbers: give an array of zero and one other value.")
    if values is not None and np.size(values):
        mask = np.isin(array, values)
        if not mask.any() and array.size and (array != array.flat[0]).any():
            raise InputError(
                f"{name} has no voxel of value {values}: choose among {list_values(array)}.", setting="values"
            )
        return mask
    mask = array.astype(bool, copy=False)
    if array.dtype == bool or not (count := np.count_nonzero(mask)):
        return mask
    other = array.max() or array.min()
    if np.count_nonzero(array == other) != count or (
        count == array.size and other.item() not in _FILL_VALUES
    ):
        raise InputError(
            f"{name} holds {list_values(array)}, not zero and one other value: "
            "say which values are vessel, or threshold it first.",
            setting="values",
        )
    if not array.size / 2 < count < array.size:
        return mask
    on_faces = np.concatenate([face.ravel() for face in faces(mask)]).mean()
    if min(on_faces, count / array.size) >= _CLEAR_BACKGROUND:
        return ~mask
    if on_faces > 1 / 2:
        raise InputError(
            f"{name} is {count / array.size:.0%} {other:.8g} and otherwise 0, so either may be the "
            "background: say which value is vessel.",
            setting="values",
        )
    return mask


def widened(mask: np.ndarray, margin: int) -> np.ndarray:
    """By `margin` voxels along each axis. It is many times quicker than a maximum filter."""
    for axis in range(mask.ndim):
        source, mask = np.moveaxis(mask, axis, 0), mask.copy()
        grown = np.moveaxis(mask, axis, 0)
        for shift in range(1, margin + 1):
            grown[shift:] |= source[:-shift]
            grown[:-shift] |= source[shift:]
    return mask


def faces(array: np.ndarray) -> list[np.ndarray]:
    """The first and last plane along each axis."""
    return [np.moveaxis(array, axis, 0)[end] for axis in range(array.ndim) for end in (0, -1)]


def mask_of(scan: Scan, values: Values = None) -> Scan:
    """The scan with its data as a boolean (z, y, x) or (y, x) array in memory. See `as_mask`."""
    labels = label_values(scan)
    if values is None and labels.max() == _WHITE and labels.min() > 0:  # drawn in colour on white
        labels = np.where(labels == _WHITE, 0, labels)
    mask = as_mask(labels, values, name=scan.path.name if scan.path else "The mask")
    return replace(scan, data=mask, axes="ZYX"[-mask.ndim :], channel_names=())


def read_mask(
    path: str | os.PathLike[str],
    *,
    values: Values = None,
    channel: int | str | None = None,
    time: int | None = None,
    depth_axis: int | str | None = None,
) -> Scan:
    """Read a mask, as a `Scan` whose data is boolean. See `read` and `as_mask` for the arguments."""
    scan = read(path, channel=channel, time=time, depth_axis=depth_axis)
    with reading(Path(path)):
        return mask_of(scan, values)


def label_values(scan: Scan) -> np.ndarray:
    """One number for each voxel, in memory: its value, its grey level, or its colour as 0xRRGGBB."""
    if scan.path and not isinstance(scan.data, np.ndarray):
        check_claim(scan.path, scan.data.shape, scan.data.dtype)
    first, *others = map(np.asarray, _colours(scan))
    if all((first == other).all() for other in others):
        return first
    shifted = zip([first, *others], (16, 8, 0), strict=False)
    return np.asarray(sum(colour.astype(np.int32) << shift for colour, shift in shifted))


def _colours(scan: Scan) -> list[Any]:
    """The red, green and blue of an image that was saved in colour, or else just the image."""
    if scan.axes == "CZYX" and scan.channel_names in (BANDS, COLOURS):  # RGB with no blue is read as bands
        return [scan.data[index] for index in range(len(scan.channel_names))]
    image = scan.image()
    return [image[..., index] for index in range(image.shape[-1])] if "S" in scan.axes else [image]


def list_values(array: np.ndarray) -> str:
    """An array's distinct values, for a message."""
    found = np.unique(array)
    if len(found) > 6:
        return f"{len(found):,} values from {np.nanmin(found):.8g} to {np.nanmax(found):.8g}"
    return ", ".join(f"{value:.8g}" for value in found.tolist())
