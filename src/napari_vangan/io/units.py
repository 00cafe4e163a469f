"""Lengths as files spell them, in µm."""

import math
from typing import Any

_SPELLINGS = {
    1e-3: "nm nanometer nanometre",
    1.0: r"um µm μm \u00b5m \u03bcm \xb5m âµm micron micrometer micrometre",
    1e3: "mm millimeter millimetre",
    1e4: "cm centimeter centimetre",
    1e6: "m meter metre",
}
_MICRONS = {name: microns for microns, names in _SPELLINGS.items() for name in names.split()}
_PRINT_DPI = (72, 96, 150, 300, 600)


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
