"""Regions of interest: one or several named parts of a scan."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.checks import check_present, reading, size_text
from napari_vangan.io.fiji import read_outlines
from napari_vangan.io.masks import label_values, list_values
from napari_vangan.io.names import REGION_SUFFIXES, readable
from napari_vangan.io.reader import read
from napari_vangan.io.scan import Scan, depth_index

MAX_PARTS = 32
UNNAMED = "region"
_WHITE = (255, 65535)


@dataclass(frozen=True, eq=False)
class Region:
    """The parts of a scan that are measured, such as a tumour, its rim and the healthy side.

    Attributes
    ----------
    masks : dict
        A boolean array on the scan's grid for each part's name. Parts may overlap. Do not write to them.
    source : str
        The name of the file that they came from, or "".
    """

    masks: dict[str, np.ndarray]
    source: str = ""

    @cached_property
    def union(self) -> np.ndarray:
        """The voxels that are in any part."""
        return np.require(reduce(np.logical_or, self.masks.values()), requirements=["C", "W"])


def as_region(roi: Any, shape: Sequence[int], depth_axis: int | str | None = None) -> Region:
    """A region on a scan's grid, from any of the forms that users give.

    Parameters
    ----------
    roi : path, array, Scan, mapping or Region
        Fiji outlines, a mask, an image with a whole number for each part, or a mask for each part's name.
        A 2D mask runs through every slice.
    shape : sequence of int
        The scan's spatial shape, as read.
    depth_axis : {0, 1, 2}, optional
        The scan's. A region in a file is drawn on the scan as stored, and turns with it. An array that has
        the scan's shape as read is taken as it is.
    """
    shape = tuple(shape)
    depth = 0 if depth_axis is None or len(shape) < 3 else depth_index(depth_axis)
    is_file = isinstance(roi, str | os.PathLike)
    source = readable(Path(roi).name) if is_file else roi.source if isinstance(roi, Region) else ""
    title = f"The region {source}".strip()
    if is_file:
        masks = _read_parts(Path(roi), _stored_shape(shape, depth), title)
    elif isinstance(roi, Region | Mapping):
        given = roi.masks if isinstance(roi, Region) else roi
        masks = {str(name): np.asarray(mask).astype(bool, copy=False) for name, mask in given.items()}
    else:
        masks = _label_parts(label_values(roi) if isinstance(roi, Scan) else np.asarray(roi), title)
    _check_count(len(masks), title)
    masks = {name: _fitted(mask, shape, depth, is_file, title) for name, mask in masks.items()}
    for name, mask in masks.items() or [("", np.zeros(0))]:
        if not mask.any():
            part = f" has a part, {name}, that" if len(masks) > 1 else ""
            raise InputError(f"{title}{part} covers none of the scan: draw it on this scan.", setting="roi")
    return Region(masks, source)


def read_region(
    path: str | os.PathLike[str], shape: Sequence[int], *, depth_axis: int | str | None = None
) -> np.ndarray:
    """All the parts of the region in a file, as one boolean array of `shape`. See `as_region`."""
    return as_region(path, shape, depth_axis).union


def _stored_shape(shape: tuple[int, ...], depth: int) -> tuple[int, ...]:
    return (*shape[1 : depth + 1], shape[0], *shape[depth + 1 :])


def _read_parts(path: Path, stored: tuple[int, ...], title: str) -> dict[str, np.ndarray]:
    with reading(path):
        check_present(path)
        if path.suffix.lower() in REGION_SUFFIXES:
            return {name or UNNAMED: mask for name, mask in read_outlines(path, stored).items()}
        scan = read(path)
        labels = label_values(scan)
        edge = np.concatenate([labels[..., (0, -1), :], labels[..., (0, -1)]], axis=None)
        if edge.min() == edge.max() in _WHITE and not labels.all():
            raise InputError(
                f"{title} is white all round its edge, so either colour may be the inside: "
                "invert it if that is black, or save it with the values 0 and 1 if it is white.",
                setting="roi",
            )
        return _label_parts(labels, title)


def _label_parts(labels: np.ndarray, title: str) -> dict[str, np.ndarray]:
    """A mask for each value but zero."""
    if labels.dtype.kind not in "buif":
        raise InputError(f"{title} does not hold real numbers: give a mask or a file.", setting="roi")
    inside = labels.astype(bool, copy=False)
    used = labels[inside] if labels.dtype != bool else np.zeros(0)
    if not used.size or used.min() == used.max():
        return {UNNAMED: inside}
    values = np.unique(used)
    if not (np.isfinite(values) & (values == np.round(values))).all():
        raise InputError(
            f"{title} holds {list_values(labels)}, not a whole number for each part: threshold it first.",
            setting="roi",
        )
    _check_count(len(values), title)
    return {f"label {int(value)}": labels == value for value in values}


def _check_count(count: int, title: str) -> None:
    if count > MAX_PARTS:
        raise InputError(
            f"{title} has {count:,} labels or names, over the limit of {MAX_PARTS}: "
            "give each part one value or name.",
            setting="roi",
        )


def _fitted(mask: np.ndarray, shape: tuple[int, ...], depth: int, is_file: bool, title: str) -> np.ndarray:
    """The mask on the scan's grid, whether it was drawn on the scan as stored or as read."""
    stored = _stored_shape(shape, depth)
    fits_as_read = mask.shape in (shape, shape[-2:])
    if mask.shape in (stored, stored[-2:]) and depth and (is_file or not fits_as_read):
        return np.moveaxis(np.broadcast_to(mask, stored), depth, 0)
    if fits_as_read:
        return mask if mask.shape == shape else np.broadcast_to(mask, shape)
    raise InputError(
        f"{title} is {size_text(mask.shape)} but the scan is {size_text(stored if is_file else shape)}: "
        "draw it on this scan.",
        setting="roi",
    )
