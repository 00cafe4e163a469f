"""Lengths as files spell them, in µm."""

import math
from collections.abc import Mapping
from statistics import median
from typing import Any

import numpy as np

_SPELLINGS = {
    1e-3: "nm nanometer nanometre",
    1.0: r"um µm μm \u00b5m \u03bcm \xb5m âµm micron micrometer micrometre",
    1e3: "mm millimeter millimetre",
    1e4: "cm centimeter centimetre",
    1e6: "m meter metre",
}
_MICRONS = {name: microns for microns, names in _SPELLINGS.items() for name in names.split()}
_PRINT_DPI = (72, 96, 150, 300, 600)
_MAX_ANISOTROPY = 5  # a side of exactly 1 mm is believed beside sides up to this many times finer
_MAX_VOXEL_UM = 5000  # no scan of vessels is this coarse: such numbers are µm in a field that means mm


def microns(length: Any, unit: Any) -> float | None:
    """None unless this is a positive length in a metric unit. Inches are only ever print sizes."""
    name = str(unit).strip().lower()
    scale = _MICRONS.get(name.removesuffix("s") if len(name) > 3 else name)
    try:
        size = float(length) * scale if scale else 0.0
    except (TypeError, ValueError):
        return None
    return float(f"{size:.9g}") if 0 < size < math.inf else None


def unless_print_size(size: float | None) -> float | None:
    """Drop a size that is a screen's or printer's dots per inch, converted by some program on the way."""
    if size and any(math.isclose(25400 / size, dpi, rel_tol=3e-4) for dpi in _PRINT_DPI):
        return None
    return size


def believed_sizes(spacings: Mapping[str, float], unit: str | None) -> tuple[dict[str, float | None], str]:
    """µm by axis from a medical format's spacings, and why any is left out.

    These formats must store a spacing, so their writers put 1 when they know none, and mm unless told.
    """
    shown = " × ".join(f"{spacing:g}" for spacing in spacings.values())
    if not all(map(math.isfinite, spacings.values())):
        return {}, ""
    if set(spacings.values()) <= {1}:
        return {}, "The file's spacing is 1 on every axis, which programs write when they know none."
    one = microns(1, unit)
    if not one:
        return {}, f"The file's spacing, {shown}, has no unit."
    if median(spacings.values()) * one >= _MAX_VOXEL_UM:
        return {}, f"The file's spacing, {shown} {unit}, is too large for a scan of vessels."
    sizes = {axis: microns(spacing, unit) for axis, spacing in spacings.items()}
    if one >= 1000 and 1 in spacings.values() and min(spacings.values()) * _MAX_ANISOTROPY < 1:
        known = {axis: size for axis, size in sizes.items() if size != one}
        return known, f"In the file's spacing, {shown} {unit}, the 1 looks like a default that was never set."
    return sizes, ""


def even_step(positions: np.ndarray) -> float | None:
    """The distance between slices at these positions, or None if one is missing, doubled or out of step."""
    step = (positions[-1] - positions[0]) / (len(positions) - 1)
    off_grid = np.abs(positions - positions[0] - step * np.arange(len(positions)))
    is_even = off_grid.max() <= abs(step) / 2 and np.abs(np.diff(positions) - step).max() < abs(step) / 3
    return float(f"{abs(step):.6g}") if is_even else None
