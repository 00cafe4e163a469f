"""The geometry of the report's plots. The page's template draws it as SVG, so names stay text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise

import numpy as np
import pandas as pd

from napari_vangan.study.comparisons import Layout
from napari_vangan.study.labels import time_values

LEFT, TOP, HEIGHT = 54, 8, 150  # pixels
COLUMN = 62  # the least width of a group or a time
WIDTH = 190  # the least width of all together
DOT = 7  # the distance between dots that must not overlap

Line = list[tuple[float, float]]


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    subject: str
    value: float


@dataclass(frozen=True)
class Series:
    """One group."""

    group: str
    dots: list[Dot]
    median: Line
    courses: list[Line] = field(default_factory=list)  # each subject's, over time


@dataclass(frozen=True)
class Plot:
    right: float
    ticks: list[tuple[float, float]]  # y and value
    series: list[Series]
    times: list[tuple[float, str]] = field(default_factory=list)  # x and name
    links: list[Line] = field(default_factory=list)  # one subject in neighbouring groups


def plot(subjects: pd.DataFrame, metric: str, layout: Layout) -> Plot | None:
    """A dot for each subject in each group or, with times, a line. None if no subject has a value."""
    known = subjects.dropna(subset=metric).rename(columns={metric: "value"})
    if known.empty:
        return None
    ticks = _ticks(known["value"])

    def height(value: float) -> float:
        return round(TOP + HEIGHT * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 1)

    draw = _courses if len(layout.times) > 1 else _dots
    return draw(known, layout, height, [(height(tick), tick) for tick in ticks])


def _ticks(values: pd.Series) -> Sequence[float]:
    from matplotlib.ticker import MaxNLocator

    low, high = values.min(), values.max()
    margin = 0 if high > low else abs(low) / 10 or 1
    locator = MaxNLocator(4, steps=[1, 2, 5, 10], integer=bool((values % 1 == 0).all()))
    return locator.tick_values(max(low - margin, min(low, 0)), high + margin)


def _dots(known: pd.DataFrame, layout: Layout, height: Callable[[float], float], ticks: Line) -> Plot:
    width = max(COLUMN, WIDTH / len(layout.groups))
    series = []
    for place, group in enumerate(layout.groups):
        rows = known[known["group"] == group].sort_values("value")
        middle, heights = LEFT + (place + 0.5) * width, list(map(height, rows["value"]))
        offsets = _spread(heights, width / 2 - DOT)
        dots = list(map(Dot, np.round(middle + offsets, 1), heights, rows["subject"], rows["value"]))
        bar = [(round(middle + side, 1), height(rows["value"].median())) for side in (-20, 20) if dots]
        series.append(Series(group, dots, bar))
    links = [
        [(a.x, a.y), (b.x, b.y)]
        for left, right in pairwise(series if layout.paired else ())
        for a in left.dots
        for b in right.dots
        if a.subject == b.subject
    ]
    return Plot(LEFT + width * len(series), ticks, series, links=links)


def _courses(known: pd.DataFrame, layout: Layout, height: Callable[[float], float], ticks: Line) -> Plot:
    width = min(max(WIDTH + COLUMN, COLUMN * len(layout.times)), 4 * WIDTH)
    across = dict(zip(layout.times, LEFT + 24 + (width - 48) * _time_axis(layout.times), strict=True))
    series = []
    for place, group in enumerate(layout.groups):
        rows = known[known["group"] == group]
        shift = (place - (len(layout.groups) - 1) / 2) * DOT / 2  # so that no group hides another
        x = {time: round(middle + shift, 1) for time, middle in across.items()}
        dots = list(
            map(
                Dot,
                map(x.__getitem__, rows["time"]),
                map(height, rows["value"]),
                rows["subject"],
                rows["value"],
            )
        )
        medians = rows.groupby("time", sort=False)["value"].median()
        courses = [
            [(dot.x, dot.y) for dot in dots if dot.subject == name] for name in rows["subject"].unique()
        ]
        series.append(Series(group, dots, [(x[time], height(y)) for time, y in medians.items()], courses))
    return Plot(LEFT + width, ticks, series, [(round(x, 1), time) for time, x in across.items()])


def _time_axis(times: Sequence[str]) -> np.ndarray:
    """Each time's place from 0 to 1: by its number if all have one and their names fit, or else evenly."""
    values = time_values(times)
    places = np.array([values.get(time, math.nan) for time in times])
    is_legible = np.all(np.diff(places) * len(times) * 2.5 > places[-1] - places[0])
    return (places - places[0]) / np.ptp(places) if is_legible else np.linspace(0, 1, len(times))


def _spread(heights: list[float], limit: float) -> np.ndarray:
    """Sideways offsets that keep dots apart, squeezed to `limit` if they must be."""
    placed: list[tuple[float, float]] = []
    for y in heights:
        tries = (side * step * DOT / 2 for step in count() for side in (1, -1))
        placed.append((next(x for x in tries if all(math.dist((x, y), other) >= DOT for other in placed)), y))
    offsets = np.array([x for x, _ in placed])
    return offsets * limit / np.abs(offsets).max(initial=limit)
