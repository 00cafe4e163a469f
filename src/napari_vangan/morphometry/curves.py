"""Many polylines in one array, so that a whole network is handled at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_vangan.morphometry.compiled import kernel


def norm(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors of length 1. A zero vector becomes the x axis."""
    lengths = norm(vectors)[..., None]
    return np.where(lengths > 1e-9, vectors / np.maximum(lengths, 1e-9), (0.0, 0.0, 1.0))


def angle(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Degrees between vectors."""
    return np.degrees(np.arctan2(norm(np.cross(a, b)), dot(a, b)))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and NaN where that has no meaning."""
    return top / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True, eq=False)
class Curves:
    points: np.ndarray  # (n, 3), curve after curve
    counts: np.ndarray  # points in each curve: at least two
    closed: np.ndarray  # whether each is a ring with no junction; its last point repeats its first

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def last(self) -> np.ndarray:
        return np.cumsum(self.counts) - 1

    @cached_property
    def first(self) -> np.ndarray:
        return self.last - self.counts + 1

    @cached_property
    def owner(self) -> np.ndarray:
        """The curve of each point."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def _odometer(self) -> np.ndarray:
        """Distance along all the curves, with a gap between one and the next."""
        steps = norm(np.diff(self.points, axis=0, prepend=self.points[:1]))
        steps[self.first] = 1
        return np.cumsum(steps)

    @cached_property
    def arc(self) -> np.ndarray:
        """Distance from the start of its curve to each point."""
        return self._odometer - self._odometer[self.first][self.owner]

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.arc[self.last]

    @property
    def ends(self) -> np.ndarray:
        """(curves, 2, 3)"""
        return self.points[np.column_stack([self.first, self.last])]

    @cached_property
    def from_ends(self) -> np.ndarray:
        """(points, 2): distance from the start and from the end."""
        return np.column_stack([self.arc, self.lengths[self.owner] - self.arc])

    def tangents(self) -> np.ndarray:
        index = np.arange(len(self.points))
        ahead, behind = (
            np.minimum(index + 1, self.last[self.owner]),
            np.maximum(index - 1, self.first[self.owner]),
        )
        return unit(self.points[ahead] - self.points[behind])

    def at(self, arc: np.ndarray, curve: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The point `arc` along each curve, or along those that `curve` lists."""
        if not len(self):
            return np.empty((0, 3))
        reading = self._odometer[self.first][curve] + np.clip(arc, 0, self.lengths[curve])
        return np.column_stack([np.interp(reading, self._odometer, axis) for axis in self.points.T])

    def inside_ends(self, distances: np.ndarray) -> np.ndarray:
        """(curves, 2, 3): the points that lie (curves, 2) `distances` in from each end."""
        return np.stack([self.at(distances[:, 0]), self.at(self.lengths - distances[:, 1])], axis=1)

    def resampled(self, step: np.ndarray, trim: np.ndarray | None = None) -> "Curves":
        """Evenly spaced points at most `step` apart, less (curves, 2) `trim` at the ends."""
        trim = np.zeros((len(self), 2)) if trim is None else trim
        spans = np.maximum(self.lengths - trim.sum(axis=1), 0)
        pieces = np.maximum(np.ceil(spans / step - 1e-6).astype(np.int64), np.where(self.closed, 4, 1))
        owner = np.repeat(np.arange(len(self)), pieces + 1)
        index = np.arange(len(owner)) - (np.cumsum(pieces + 1) - pieces - 1)[owner]
        return Curves(
            self.at(trim[owner, 0] + index * (spans / pieces)[owner], owner), pieces + 1, self.closed
        )

    def smoothed(self, sigma: np.ndarray) -> "Curves":
        """Evenly spaced curves after a Gaussian of width `sigma`. The ends stay where they are."""
        widths = np.minimum(sigma / np.maximum(self.lengths, 1e-9), 1 / 8) * (self.counts - 1)
        once = _blur(self.points, self.first, self.counts, self.closed, widths)
        # Blurring shrinks every bend. Adding back the blurred residue undoes that (Tukey's twicing).
        return self.moved(2 * once - _blur(once, self.first, self.counts, self.closed, widths))

    def moved(self, points: np.ndarray) -> "Curves":
        points = points.copy()
        points[self.last[self.closed]] = points[self.first[self.closed]]
        return Curves(points, self.counts, self.closed)

    def only(self, chosen: np.ndarray) -> "Curves":
        return Curves(self.points[chosen[self.owner]], self.counts[chosen], self.closed[chosen])

    def between(self, ends: np.ndarray, kept: np.ndarray) -> "Curves":
        """Curves from and to (curves, 2, 3) `ends`, by way of those that are `kept`, or else straight."""
        counts = self.counts * kept + 2
        joined = Curves(np.empty((counts.sum(), 3)), counts, self.closed)
        middle = np.ones(len(joined.points), bool)
        middle[joined.first] = middle[joined.last] = False
        joined.points[middle] = self.points[kept[self.owner]]
        joined.points[~middle] = ends.reshape(-1, 3)
        return joined

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner, values, len(self))

    def mean(self, values: np.ndarray, where: np.ndarray | None = None) -> np.ndarray:
        """Of each curve's values. NaN where `where` leaves none."""
        where = np.ones(len(values), bool) if where is None else where
        return ratio(self.sum(np.where(where, values, 0)), self.sum(where))

    def min(self, values: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
        """Of each curve's values. Infinite where `where` leaves none."""
        return np.minimum.reduceat(np.where(where, values, np.inf), self.first)

    def argmin(self, values: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
        """The point of each curve with the least value."""
        least = np.where(where, values, np.inf) == self.min(values, where)[self.owner]
        return self.min(np.arange(len(values)), least).astype(np.intp)


@kernel
def _blur(
    points: np.ndarray, first: np.ndarray, counts: np.ndarray, closed: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """A ring wraps around. An open curve is carried on past each end by turning it about that end."""
    out = np.zeros(points.shape)
    for curve in range(len(first)):
        start, last = first[curve], counts[curve] - 1
        reach = min(int(3 * widths[curve] + 1), last)
        total = 0.0
        for shift in range(-reach, reach + 1):
            weight = np.exp(-0.5 * (shift / max(widths[curve], 1e-3)) ** 2)
            total += weight
            for i in range(last + 1):
                j = (i + shift) % last if closed[curve] else i + shift
                end = min(max(j, 0), last)
                for axis in range(3):
                    value = 2 * points[start + end, axis] - points[start + 2 * end - j, axis]
                    out[start + i, axis] += weight * value
        for i in range(start, start + last + 1):
            for axis in range(3):
                out[i, axis] /= total
    return out
