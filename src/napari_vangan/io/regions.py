"""Regions of interest: Fiji's outlines, or a mask."""

import os
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.axes import depth_index
from napari_vangan.io.checks import check_present, reading, size_text
from napari_vangan.io.masks import read_mask
from napari_vangan.io.names import REGION_SUFFIXES
from napari_vangan.io.outlines import filled

MAX_OUTLINE_BYTES = 2**26
_SLICE_IN_NAME = re.compile(r"(\d{4,6})-\d{4,6}-\d{4,6}")  # how the ROI Manager names an outline on a stack


def read_region(
    path: str | os.PathLike[str], shape: Sequence[int], *, depth_axis: int | str | None = None
) -> np.ndarray:
    """A boolean array of `shape`, the scan's shape as read.

    Give the scan's `depth_axis` too: a region is drawn on the file as stored, and moves with it.
    A single outline or a 2D mask runs through every slice.
    """
    path, shape = Path(path), tuple(shape)
    depth = 0 if depth_axis is None or len(shape) < 3 else depth_index(depth_axis)
    stored = (*shape[1 : depth + 1], shape[0], *shape[depth + 1 :])
    with reading(path):
        check_present(path)
        if path.suffix.lower() in REGION_SUFFIXES:
            region = np.moveaxis(_drawn(path, stored), depth, 0)
        else:
            region = _fitted(path, stored, depth)
    if not region.any():
        raise InputError(f"The region {path.name} covers none of the scan: draw it on this scan.")
    return np.require(region, requirements=["C", "W"])


def _fitted(path: Path, stored: tuple[int, ...], depth: int) -> np.ndarray:
    mask = read_mask(path).data
    if mask.shape in (stored, stored[-2:]):
        return np.moveaxis(np.broadcast_to(mask, stored), depth, 0)
    shape = (stored[depth], *stored[:depth], *stored[depth + 1 :])
    if mask.shape in (shape, shape[-2:]):  # drawn on a result, whose depth is already first
        return np.broadcast_to(mask, shape)
    raise InputError(
        f"The region {path.name} is {size_text(mask.shape)} but the scan is {size_text(stored)}: "
        "draw it on this scan."
    )


def _drawn(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    region = np.zeros(shape, bool)
    for number, roi in _outlines(path):
        inside = filled(roi, shape[-2], shape[-1], path)
        if number == 0 or len(shape) == 2:
            region |= inside
        elif 1 <= number <= shape[0]:
            region[number - 1] |= inside
        else:
            raise InputError(
                f"{path.name} has an outline on slice {number}, but the scan has {shape[0]} slices: "
                "draw it on this scan."
            )
    return region


def _outlines(path: Path) -> list[tuple[int, Any]]:
    """Each outline with its slice's number from 1, or 0 for all slices."""
    from roifile import ImagejRoi

    if path.suffix.lower() == ".roi":
        _check_size(path, path.stat().st_size)
        return [(0, ImagejRoi.frombytes(path.read_bytes()))]
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if member.filename.lower().endswith(".roi") and not Path(member.filename).name.startswith(".")
        ]
        if not members:
            raise InputError(f"{path.name} holds no Fiji outlines: save them from the ROI Manager.")
        _check_size(path, sum(member.file_size for member in members))
        rois = [ImagejRoi.frombytes(archive.read(member)) for member in members]
    named = [_SLICE_IN_NAME.match(Path(member.filename).name) for member in members]
    return [
        (roi.z_position or roi.position or (int(name[1]) if name else 0), roi)
        for roi, name in zip(rois, named, strict=True)
    ]


def _check_size(path: Path, size: int) -> None:
    if size > MAX_OUTLINE_BYTES:
        raise InputError(f"{path.name} is over the limit of 64 MiB of outlines: save the region as a mask.")
