"""Many polylines in one array, so that a whole network is handled at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_vangan.morphometry.compiled import helper, kernel, unsigned

# Distances along a curve are multiples of this, so that rounding errors cannot decide between equal ones.
ARC_STEP = 2.0**-34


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
    def arc(self) -> np.ndarray:
        """Distance from the start of its curve to each point."""
        return _arcs(self.points, self.counts)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.arc[self.last]

    @cached_property
    def ends(self) -> np.ndarray:
        """(curves, 2, 3)"""
        return self.points[np.column_stack([self.first, self.last])]

    @cached_property
    def from_ends(self) -> np.ndarray:
        """(points, 2): distance from the start and from the end."""
        return np.column_stack([self.arc, self.lengths[self.owner] - self.arc])

    @cached_property
    def tangents(self) -> np.ndarray:
        return _tangents(self.points, self.counts)

    def at(self, arc: np.ndarray) -> np.ndarray:
        """The point `arc` along each curve."""
        return self._spaced(
            np.ascontiguousarray(arc, float), np.zeros(len(self)), np.ones(len(self), np.int64)
        )

    def inside_ends(self, distances: np.ndarray) -> np.ndarray:
        """(curves, 2, 3): the points that lie (curves, 2) `distances` in from each end."""
        return np.stack([self.at(distances[:, 0]), self.at(self.lengths - distances[:, 1])], axis=1)

    def resampled(self, step: np.ndarray, trim: np.ndarray | None = None) -> "Curves":
        """Evenly spaced points at most `step` apart, less (curves, 2) `trim` at the ends."""
        trim = np.zeros((len(self), 2)) if trim is None else trim
        spans = np.maximum(self.lengths - trim.sum(axis=1), 0)
        pieces = np.maximum(np.ceil(spans / step - 1e-6).astype(np.int64), np.where(self.closed, 4, 1))
        return Curves(self._spaced(trim[:, 0].copy(), spans / pieces, pieces + 1), pieces + 1, self.closed)

    def _spaced(self, starts: np.ndarray, steps: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return _interpolate(self.points, self.arc, self.first, self.last, starts, steps, counts)

    def smoothed(self, sigma: np.ndarray) -> "Curves":
        """Evenly spaced curves after a Gaussian of width `sigma`. The ends stay where they are."""
        widths = np.minimum(sigma / np.maximum(self.lengths, 1e-9), 1 / 8) * (self.counts - 1)
        return Curves(_smooth(self.points, self.counts, self.closed, widths), self.counts, self.closed)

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
def _arcs(points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    arcs, start = np.zeros(len(points)), 0
    for count in counts:
        total = 0.0
        for i in range(unsigned(start + 1), unsigned(start + count)):
            total += np.sqrt(_square(points, i, i - unsigned(1)))
            arcs[i] = np.rint(total / ARC_STEP) * ARC_STEP
        start += count
    return arcs


@helper
def _square(points: np.ndarray, i: int, j: int) -> float:
    """The squared distance between two of `points`."""
    square = 0.0
    for axis in range(3):
        square += (points[i, axis] - points[j, axis]) ** 2
    return square


@kernel
def _tangents(points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    tangents, start = np.empty(points.shape), 0
    for count in counts:
        for i in range(start, start + count):
            ahead, behind = unsigned(min(i + 1, start + count - 1)), unsigned(max(i - 1, start))
            length = np.sqrt(_square(points, ahead, behind))
            for axis in range(3):
                step = points[ahead, axis] - points[behind, axis]
                tangents[unsigned(i), axis] = step / length if length > 1e-9 else axis == 2
        start += count
    return tangents


@kernel
def _interpolate(
    points: np.ndarray,
    arcs: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    starts: np.ndarray,
    steps: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """On each curve, `counts` points that are `steps` apart from `starts` on."""
    out, done = np.empty((counts.sum(), 3)), 0
    for curve in range(len(first)):
        after = first[curve] + 1
        for k in range(counts[curve]):
            arc = min(max(starts[curve] + k * steps[curve], 0.0), arcs[last[curve]])
            while arcs[unsigned(after)] < arc:
                after += 1
            i, j = unsigned(after - 1), unsigned(after)
            part = (arc - arcs[i]) / max(arcs[j] - arcs[i], ARC_STEP)
            for axis in range(3):
                out[unsigned(done), axis] = points[i, axis] + part * (points[j, axis] - points[i, axis])
            done += 1
    return out


@kernel
def _smooth(points: np.ndarray, counts: np.ndarray, closed: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Blurring shrinks every bend. Adding back the blurred residue undoes that (twicing; Tukey 1977)."""
    out, once, twice = np.empty(points.shape), np.empty(points.shape), np.empty(points.shape)
    longest = 1
    for count in counts:
        longest = max(longest, count)
    weights, padded, start = np.empty(longest), np.empty((3 * longest, 3)), 0
    for curve in range(len(counts)):
        last = counts[curve] - 1
        reach, total = min(int(3 * widths[curve] + 1 + 1e-6), last), -1.0
        for shift in range(reach + 1):
            weights[shift] = np.exp(-0.5 * (shift / max(widths[curve], 1e-3)) ** 2)
            total += 2 * weights[shift]
        for source, target in ((points, once), (once, twice)):
            # A ring wraps round. An open curve is carried on past each end by turning it about that end.
            for i in range(-reach, last + reach + 1):
                j = i % last if closed[curve] else i
                end = min(max(j, 0), last)
                for axis in range(3):
                    turned = source[unsigned(start + 2 * end - j), axis]
                    padded[unsigned(i + reach), axis] = 2 * source[unsigned(start + end), axis] - turned
            for i in range(reach, last + reach + 1):
                z, y, x = padded[unsigned(i), 0], padded[unsigned(i), 1], padded[unsigned(i), 2]
                for shift in range(1, reach + 1):
                    ahead, behind, weight = unsigned(i + shift), unsigned(i - shift), weights[unsigned(shift)]
                    z += weight * (padded[ahead, 0] + padded[behind, 0])
                    y += weight * (padded[ahead, 1] + padded[behind, 1])
                    x += weight * (padded[ahead, 2] + padded[behind, 2])
                at = unsigned(start + i - reach)
                target[at, 0], target[at, 1], target[at, 2] = z / total, y / total, x / total
        for i in range(unsigned(start), unsigned(start + last + 1)):
            for axis in range(3):
                out[i, axis] = 2 * once[i, axis] - twice[i, axis]
        start += last + 1
    return out
