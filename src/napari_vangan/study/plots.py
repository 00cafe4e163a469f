"""The geometry of the report's dot plots. The page's template draws it as SVG, so names stay text."""

import math
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np
import pandas as pd

LEFT, TOP, HEIGHT = 54, 8, 150  # pixels
COLUMN = 62  # the least width of a group
WIDTH = 190  # the least width of all groups together
DOT = 7  # the distance between dots that must not overlap


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    subject: str
    value: float


@dataclass(frozen=True)
class Column:
    group: str
    x: float
    median: float | None  # as a y
    dots: list[Dot]


@dataclass(frozen=True)
class Plot:
    right: float
    ticks: list[tuple[float, float]]  # y and value
    columns: list[Column]
    links: list[tuple[Dot, Dot]]  # one subject in neighbouring groups


def dot_plot(subjects: pd.DataFrame, metric: str) -> Plot | None:
    """A dot for each subject. None if no subject has a value."""
    from matplotlib.ticker import MaxNLocator

    known = subjects.dropna(subset=metric)
    if known.empty:
        return None
    low, high = known[metric].min(), known[metric].max()
    margin = 0 if high > low else abs(low) / 10 or 1
    locator = MaxNLocator(4, steps=[1, 2, 5, 10], integer=bool((known[metric] % 1 == 0).all()))
    ticks = locator.tick_values(max(low - margin, min(low, 0)), high + margin)

    def height(value: float) -> float:
        return round(TOP + HEIGHT * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 1)

    groups = list(subjects["group"].unique())
    width = max(COLUMN, WIDTH / len(groups))
    columns = []
    for place, group in enumerate(groups):
        rows = known[known["group"] == group].sort_values(metric)
        middle, heights = LEFT + (place + 0.5) * width, list(map(height, rows[metric]))
        offsets = _spread(heights, width / 2 - DOT)
        dots = list(map(Dot, np.round(middle + offsets, 1), heights, rows["subject"], rows[metric]))
        columns.append(Column(group, round(middle, 1), height(rows[metric].median()) if dots else None, dots))
    links = [
        (a, b)
        for left, right in pairwise(columns)
        for a in left.dots
        for b in right.dots
        if a.subject == b.subject
    ]
    return Plot(LEFT + width * len(groups), [(height(tick), tick) for tick in ticks], columns, links)


def _spread(heights: list[float], limit: float) -> np.ndarray:
    """Sideways offsets that keep dots apart, squeezed to `limit` if they must be."""
    placed: list[tuple[float, float]] = []
    for y in heights:
        tries = (side * step * DOT / 2 for step in count() for side in (1, -1))
        placed.append((next(x for x in tries if all(math.dist((x, y), other) >= DOT for other in placed)), y))
    offsets = np.array([x for x, _ in placed])
    return offsets * limit / np.abs(offsets).max(initial=limit)
