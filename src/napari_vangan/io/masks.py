"""Telling which voxels of a mask are vessel, without guessing."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.axes import COLOURS
from napari_vangan.io.checks import check_claim, reading
from napari_vangan.io.reader import read
from napari_vangan.io.scan import BANDS, Scan

Values = float | Sequence[float] | None
_FULL = (1, 255, 254, -1, 65535)  # what a mask with no background may be filled with


def as_mask(array: Any, values: Values = None, *, name: str = "The mask") -> np.ndarray:
    """A mask holds zero and one other value. For anything else, `values` must say which are vessel."""
    array = np.asarray(array)
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} does not hold real numbers: give an array of zero and one other value.")
    if values is not None and np.size(values):
        mask = np.isin(array, values)
        if not mask.any() and array.size and (array != array.flat[0]).any():
            raise InputError(f"{name} has no voxel of value {values}: choose among {_listed(array)}.")
        return mask
    mask = array.astype(bool, copy=False)
    if array.dtype == bool or not (count := np.count_nonzero(mask)):
        return mask
    other = array.max() or array.min()
    if np.count_nonzero(array == other) != count or (count == array.size and other.item() not in _FULL):
        raise InputError(
            f"{name} holds {_listed(array)}, not zero and one other value: "
            "say which values are vessel, or threshold it first."
        )
    return mask


def read_mask(
    path: str | os.PathLike[str],
    *,
    values: Values = None,
    channel: int | str | None = None,
    time: int | None = None,
    depth_axis: int | str | None = None,
) -> Scan:
    """A scan whose data is a boolean (z, y, x) or (y, x) array in memory."""
    scan = read(path, channel=channel, time=time, depth_axis=depth_axis)
    assert scan.path
    with reading(scan.path):
        check_claim(scan.path, scan.data.shape, scan.data.dtype)
        if scan.axes == "CZYX" and scan.channel_names in (BANDS, COLOURS):  # a stack drawn in colour
            data = _colour_codes(np.moveaxis(np.asarray(scan.data), 0, -1))
        else:
            data = np.asarray(scan.image())
            data = _colour_codes(data) if "S" in scan.axes else data
        mask = as_mask(data, values, name=scan.path.name)
    return replace(scan, data=mask, axes="ZYX"[-mask.ndim :], channel_names=())


def _colour_codes(rgb: np.ndarray) -> np.ndarray:
    """One number a colour: the grey level, or 0xRRGGBB, so that two colours are never merged unasked."""
    if (rgb == rgb[..., :1]).all():
        return rgb[..., 0]
    return rgb @ np.array([1 << 16, 1 << 8, 1][: rgb.shape[-1]], np.int32)


def _listed(array: np.ndarray) -> str:
    found = np.unique(array)
    if len(found) > 6:
        return f"{len(found):,} values from {np.nanmin(found):.8g} to {np.nanmax(found):.8g}"
    return ", ".join(f"{value:.8g}" for value in found.tolist())
