"""Filling a Fiji outline: a pixel is inside when its centre is."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.checks import damaged

_AREAS = ("POLYGON", "RECT", "OVAL", "FREEHAND", "TRACED")
_ARC_POINTS = 128  # in a quarter turn


def filled(roi: Any, height: int, width: int, path: Path) -> np.ndarray:
    """Count the edges to each pixel's left, so that holes and crossings come out as Fiji shows them."""
    crossings = np.zeros((height, width + 1), np.uint8)
    for ring in _rings(roi, path):
        if not np.isfinite(ring).all():
            raise damaged(path, "its coordinates are not numbers")
        x, y = np.asarray(ring, float).T
        x_next, y_next = np.roll(x, -1), np.roll(y, -1)
        ends = np.clip(np.floor(np.sort([y, y_next], axis=0) + 0.5), 0, height).astype(int)
        counts = ends[1] - ends[0]  # the rows whose centres each edge passes
        edge = np.repeat(np.arange(len(x)), counts)
        rows = ends[0, edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
        at = x[edge] + (rows + 0.5 - y[edge]) * (x_next - x)[edge] / (y_next - y)[edge]
        np.bitwise_xor.at(crossings, (rows, np.clip(np.floor(at + 0.5), 0, width).astype(int)), 1)
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :width].astype(bool)


def _rings(roi: Any, path: Path) -> list[np.ndarray]:
    """Closed runs of (x, y) points."""
    kind = roi.roitype.name
    if kind not in _AREAS:
        raise InputError(f"{path.name} holds a line or a point, not an area: draw a closed outline in Fiji.")
    if kind in ("RECT", "OVAL") and not roi.composite:
        return [_rounded_box(roi, np.inf if kind == "OVAL" else roi.rounded_rect_arc_size / 2)]
    try:
        return roi.coordinates(multi=True)
    except NotImplementedError:
        raise InputError(
            f"{path.name} combines curved shapes: in Fiji, use Edit > Selection > Create Mask and save that."
        ) from None


def _rounded_box(roi: Any, radius: float) -> np.ndarray:
    """A rectangle has corners of radius 0, and an oval is all corners."""
    low, high = np.array([roi.left, roi.top]), np.array([roi.right, roi.bottom])
    half = (high - low) / 2
    radii = np.minimum(half, radius)
    turn = np.linspace(0, np.pi / 2, _ARC_POINTS)
    corner = half - radii + radii * np.column_stack([np.cos(turn), np.sin(turn)])
    corners = [corner, corner[::-1] * (-1, 1), -corner, corner[::-1] * (1, -1)]
    return (low + high) / 2 + np.concatenate(corners)
