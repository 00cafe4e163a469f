"""Numbers as people read them."""

from typing import Any

import numpy as np

# Each unit, the range in which it reads well, and the unit to use outside that range with its factor.
RESCALED = {
    "µm": (0, 10_000, "mm", 1e-3),
    "mm": (0.1, np.inf, "µm", 1e3),
    "mm²": (0.01, np.inf, "µm²", 1e6),
    "mm³": (0.001, np.inf, "µm³", 1e9),
}


def number_text(value: Any) -> str:
    """Counts in full, and other numbers to three figures or more. There is never an exponent."""
    if not isinstance(value, int | float | np.number) or isinstance(value, bool):
        return {True: "yes", False: "no", None: "–"}.get(value, str(value))
    if not np.isfinite(value):
        return "–"
    if abs(float(value)) >= 100 or value == int(value):
        return f"{value:,.0f}"
    return np.format_float_positional(float(value), 3, fractional=False, trim="-")


def fitting_unit(value: Any, unit: str) -> tuple[str, float]:
    """The unit in which to show `value`, and the factor that takes it there."""
    low, high, other, factor = RESCALED.get(unit, (0, np.inf, unit, 1))
    return (other, factor) if value and np.isfinite(value) and not low <= abs(value) < high else (unit, 1)


def quantity_text(value: Any, unit: str) -> str:
    unit, factor = fitting_unit(value, unit)
    return f"{number_text(value * factor)} {unit}".strip()
