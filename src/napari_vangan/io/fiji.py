"""Fiji's outlines: a .roi file, or a .zip of them from the ROI Manager."""

import re
import zipfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.checks import damaged
from napari_vangan.io.outlines import fill_rings, spread_over_slices

MAX_OUTLINE_BYTES = 2**26
_AREAS = ("POLYGON", "RECT", "OVAL", "FREEHAND", "TRACED")
_CURVE_POINTS = 128  # in a quarter turn of an oval
_SPLINE_POINTS = 16  # between two points of a fitted spline
# The ROI Manager names an outline after its slice, y and x, and numbers any copy of a name.
_AUTOMATIC_NAME = re.compile(r"(?:(\d{4,6})-)?\d{4,6}-\d{4,6}(?:-\d+)*")


class _Outline(NamedTuple):
    name: str  # "" unless the user gave one
    slice_number: int  # from 1, or 0 for an outline that belongs to no slice
    inside: np.ndarray


def read_outlines(path: Path, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """A boolean array of `shape` for each name among the outlines. Unnamed ones together are called ""."""
    rois = _rois(path)
    if len({roi.t_position for _, roi in rois} - {0}) > 1:
        raise InputError(f"{path.name} has outlines on several time points: save those of one.")
    outlines = []
    for name, roi in rois:
        automatic = _AUTOMATIC_NAME.fullmatch(name)
        number = roi.z_position or roi.position or (int(automatic[1] or 0) if automatic else 0)
        if len(shape) == 2 or path.suffix.lower() == ".roi":
            number = 0
        elif not 0 <= number <= shape[0]:
            raise InputError(
                f"{path.name} has an outline on slice {number}, but the scan has {shape[0]} slices: "
                "draw it on this scan."
            )
        inside = fill_rings([ring[:, ::-1] - 0.5 for ring in _rings(roi, path)], shape[-2:])
        outlines.append(_Outline("" if automatic else name, number, inside))
    return {name: _filled(group, shape) for name, group in _by_region(outlines).items()}


def _by_region(outlines: list[_Outline]) -> dict[str, list[_Outline]]:
    """Outlines of one name make one region. So do "tumour 1", "tumour 2"... when they trace one body.

    They trace one body when each name is on a slice of its own, and overlaps the next.
    """
    families = defaultdict(list)
    for outline in outlines:
        families[re.sub(r"(?:[-_ ]*\d+)+$", "", outline.name).casefold()].append(outline)
    regions = defaultdict(list)
    for key, family in families.items():
        family.sort(key=lambda outline: outline.slice_number)
        is_traced = len({outline.name for outline in family}) > 1 and all(
            0 < first.slice_number < second.slice_number and (first.inside & second.inside).any()
            for first, second in pairwise(family)
        )
        for outline in family:
            regions[family[0].name[: len(key)] if is_traced else outline.name].append(outline)
    return regions


def _filled(outlines: list[_Outline], shape: tuple[int, ...]) -> np.ndarray:
    drawn: dict[int, np.ndarray] = {}
    for outline in outlines:
        drawn[outline.slice_number - 1] = outline.inside | drawn.get(outline.slice_number - 1, False)
    on_every_slice = drawn.pop(-1, None)
    if not drawn:
        return np.broadcast_to(np.asarray(on_every_slice), shape)
    stack = spread_over_slices(drawn, shape[0])
    return stack if on_every_slice is None else stack | on_every_slice


def _rois(path: Path) -> list[tuple[str, Any]]:
    """Each outline with its name. The ROI Manager shows the name of its file in the archive."""
    from roifile import ImagejRoi

    if path.suffix.lower() == ".roi":
        _check_size(path, path.stat().st_size)
        roi = ImagejRoi.frombytes(path.read_bytes())
        return [(roi.name, roi)]
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if member.filename.lower().endswith(".roi") and not Path(member.filename).name.startswith(".")
        ]
        if not members:
            raise InputError(f"{path.name} holds no Fiji outlines: save them from the ROI Manager.")
        _check_size(path, sum(member.file_size for member in members))
        return [(Path(member.filename).stem, ImagejRoi.frombytes(archive.read(member))) for member in members]


def _check_size(path: Path, size: int) -> None:
    if size > MAX_OUTLINE_BYTES:
        raise InputError(f"{path.name} is over the limit of 64 MiB of outlines: save the region as a mask.")


def _rings(roi: Any, path: Path) -> list[np.ndarray]:
    """Closed runs of (x, y) points, with pixels' corners at whole numbers."""
    from roifile import ROI_OPTIONS

    kind = roi.roitype.name
    if kind not in _AREAS:
        raise InputError(f"{path.name} holds a line or a point, not an area: draw a closed outline in Fiji.")
    if kind in ("RECT", "OVAL") and not roi.composite:
        return [_rounded_box(roi, np.inf if kind == "OVAL" else roi.rounded_rect_arc_size / 2)]
    try:
        rings = roi.coordinates(multi=True)
    except NotImplementedError:
        raise InputError(
            f"{path.name} combines curved shapes: in Fiji, use Edit > Selection > Create Mask and save that."
        ) from None
    if not all(np.isfinite(ring).all() for ring in rings):
        raise damaged(path, "its coordinates are not numbers")
    return [_spline(ring) for ring in rings] if roi.options & ROI_OPTIONS.SPLINE_FIT else rings


def _rounded_box(roi: Any, radius: float) -> np.ndarray:
    """A rectangle has corners of radius 0, and an oval is all corners."""
    low, high = np.array([roi.left, roi.top]), np.array([roi.right, roi.bottom])
    half = (high - low) / 2
    radii = np.minimum(half, radius)
    turn = np.linspace(0, np.pi / 2, _CURVE_POINTS)
    corner = half - radii + radii * np.column_stack([np.cos(turn), np.sin(turn)])
    corners = [corner, corner[::-1] * (-1, 1), -corner, corner[::-1] * (1, -1)]
    return (low + high) / 2 + np.concatenate(corners)


def _spline(points: np.ndarray) -> np.ndarray:
    """The closed curve through the points, which are all that Fiji stores after Fit Spline."""
    from scipy.interpolate import CubicSpline

    closed = np.vstack([points, points[:1]]).astype(float)
    spans = np.sqrt(np.linalg.norm(np.diff(closed, axis=0), axis=1)).clip(1e-3)  # centripetal, so no loops
    along = np.concatenate([[0], np.cumsum(spans)])
    curve = CubicSpline(along, closed, bc_type="periodic")
    return curve(np.linspace(0, along[-1], _SPLINE_POINTS * len(points), endpoint=False))
