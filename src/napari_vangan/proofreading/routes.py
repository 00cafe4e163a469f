"""The likeliest course of a vessel across a gap.

One smoothing spline is fitted to all that is known: the middle of each of the mask's sections on both sides
of the gap, and whatever the scan shows within it. Where nothing shows, the spline carries the bend on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import interpolate, ndimage

from napari_vangan.proofreading.centrelines import STEP, arc_lengths, resampled
from napari_vangan.proofreading.matching import Match, interpolated
from napari_vangan.proofreading.patch import Patch

VISIBLE = 5.0  # standard deviations of the background, above which a match is believed
CLEAREST = 30.0  # the most that a match counts for, where a section of the mask counts for 1
PARTIAL = 0.1  # a section that counts for less than this is no whole section of the vessel
MAX_DETOUR = 24  # from the course that the mask alone suggests
BEND, TWIST = 2.0, 3.0  # the lengths over which the spline evens out its heading, and its curvature


@dataclass(frozen=True, eq=False)
class Planes:
    """Square grids of positions across a line, one at each of its points."""

    offsets: np.ndarray  # (side, [side,] ndim - 1)
    positions: np.ndarray  # (points, side, [side,] ndim)

    @classmethod
    def across(cls, line: np.ndarray, reach: float, step: float) -> "Planes":
        count = int(np.ceil(reach / step))
        sides = [np.arange(-count, count + 1) * step] * (line.shape[1] - 1)
        offsets = np.stack(np.meshgrid(*sides, indexing="ij"), -1)
        normals = _normals(line)
        return cls(offsets, np.stack([at + offsets @ axes for at, axes in zip(line, normals, strict=True)]))

    def centres(self, weights: np.ndarray) -> np.ndarray:
        """The weighted mean of each plane's positions, or its middle if it has no weight."""
        weights = weights.reshape(len(weights), 1, -1) + 1e-12
        positions = self.positions.reshape(len(weights), -1, self.positions.shape[-1])
        return (weights @ positions)[:, 0] / weights.sum(axis=2)


def first_guess(tails: Sequence[np.ndarray]) -> np.ndarray:
    """The cubic that leaves each of two tails as it is heading.

    A tail is the centreline that leads away from one side of the gap. One of a single point has no heading.
    """
    start, end = tails[0][0], tails[1][0]
    chord = np.linalg.norm(end - start)
    conditions: list[Any] = []
    for sign, tail in zip((1, -1), tails, strict=True):
        heading = sign * (tail[0] - tail[min(len(tail) - 1, int(4 / STEP))])
        conditions.append((1, heading * chord / np.linalg.norm(heading)) if heading.any() else "natural")
    curve = interpolate.CubicSpline([0, 1], [start, end], bc_type=conditions)
    return resampled(curve(np.linspace(0, 1, int(chord) + 3)), STEP)


def route(
    mask: Any, spacing: np.ndarray, tails: Sequence[np.ndarray], radius: float, images: Sequence[Any]
) -> np.ndarray:
    """Positions along the likeliest course between two tails, given any `images` on the mask's grid."""
    guess, step = first_guess(tails), max(radius / 3, 1)
    length = arc_lengths(guess)[-1]
    if length < 4 * step:
        return guess
    before, gap, after = (resampled(part, step) for part in (tails[0][::-1], guess, tails[1]))
    before, after = before[: -1 if len(tails[0]) > 1 else 0], after[1 if len(tails[1]) > 1 else 2 :]
    line, inner = np.vstack([before, gap, after]), slice(len(before), len(before) + len(gap))
    detour = min(length / 2.5, max(MAX_DETOUR, 4 * radius)) if images else 0
    patch = Patch.around(mask, spacing, line, detour + 1.5 * radius + 2)

    def refitted(line: np.ndarray, seen: np.ndarray | None = None, clarity: Any = 0) -> np.ndarray:
        points, weights = _sections(patch, line, radius)
        if seen is not None:
            # Close to the mask, a match is pulled aside by the glow of the vessel that is already there.
            clear = ndimage.distance_transform_edt(weights < PARTIAL) * step > 1.25 * radius + 3
            shown = clarity * clear[inner]
            points[inner][shown > 0] = seen[shown > 0]
            weights[inner] = np.maximum(weights[inner], shown)
        for end, tail in zip((inner.start, inner.stop - 1), tails, strict=True):
            if weights[end] < PARTIAL or len(tail) == 1:  # a misshapen end, or a vessel's side
                points[end], weights[end] = tail[0], CLEAREST
        return _spline(line, points, weights)

    line = refitted(refitted(line))
    samples = np.concatenate([tail[: int(2 * radius / STEP) + 4 : max(int(radius), 2)] for tail in tails])
    if matches := [Match.of(patch, image, samples, radius) for image in images]:
        for reach in (detour, radius):  # the second look is square to the course that the first found
            line = refitted(line, *_search(matches, line[inner], reach, radius))
    return resampled(line[inner], STEP)


def _sections(patch: Patch, line: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The middle of the mask across each point of a line, and how nearly the section is the vessel's size."""
    reach, step = 1.4 * radius + 1, max(radius / 6, 0.5)
    planes = Planes.across(line, reach, step)
    inside = interpolated(patch.mask, planes.positions / patch.spacing - patch.start)
    inside *= np.linalg.norm(planes.offsets, axis=-1) <= reach
    areas = inside.reshape(len(line), -1).sum(axis=1) * step ** (line.shape[1] - 1)
    usual = np.pi * radius**2 if line.shape[1] == 3 else 2 * radius
    return planes.centres(inside), np.exp(-((np.log(areas / usual + 1e-9) / 0.25) ** 2))


def _search(
    matches: Sequence[Match], line: np.ndarray, reach: float, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where the scan shows a vessel beside each point of a line, and how much each sighting counts for."""
    step = max(radius / 3, 1)
    planes = Planes.across(line, reach, step)
    strength = np.max([match.at(planes.positions) for match in matches], axis=0).clip(0)
    chances = _chances(np.log1p((2 * strength / VISIBLE) ** 2), max(np.sqrt(reach / step) / 2.5, 1))
    strength, places = strength.reshape(len(line), -1), planes.positions.reshape(len(line), -1, line.shape[1])
    best = np.arange(len(line)), chances.reshape(len(line), -1).argmax(axis=1)
    # The middle of the likeliest spot alone: a second spot is another vessel.
    peaks, apart = strength[best], np.linalg.norm(places - places[best][:, None], axis=-1)
    spots = (strength - peaks[:, None] / 2).clip(0) * (apart <= radius + step)
    return planes.centres(spots), np.clip(peaks / VISIBLE - 1, 0, np.sqrt(CLEAREST)) ** 2


def _normals(line: np.ndarray) -> np.ndarray:
    """(n, ndim - 1, ndim): unit vectors across a line at each point, which do not twist round it."""
    tangents = np.gradient(line, axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True).clip(1e-9)
    normals = [np.linalg.svd(tangents[:1])[2][1:]]
    for tangent in tangents[1:]:
        across = normals[-1] - np.outer(normals[-1] @ tangent, tangent)
        normals.append(across / np.linalg.norm(across, axis=1, keepdims=True).clip(1e-9))
    return np.array(normals)


def _chances(gains: np.ndarray, wander: float) -> np.ndarray:
    """Where a random walk through the planes, from the middle of the first to that of the last, passes each.

    This is the forward-backward algorithm. `gains` are log likelihoods, and `wander` is the walk's step.
    """
    likelihoods = np.exp(2 * gains.astype(float))

    def arrivals(planes: np.ndarray) -> np.ndarray:
        found = np.zeros_like(planes)
        found[0][tuple(side // 2 for side in planes.shape[1:])] = 1
        for index in range(1, len(planes)):
            left = found[index - 1] * planes[index - 1]
            found[index] = ndimage.gaussian_filter(left / left.sum(), wander, mode="constant")
        return found

    return arrivals(likelihoods) * likelihoods * arrivals(likelihoods[::-1])[::-1]


def _spline(line: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Whittaker's smoother of weighted points, one for each point of `line`."""
    arc, slope = arc_lengths(line), np.eye(len(line))
    system = np.diag(weights.astype(float))
    for order, length in enumerate((0, BEND, TWIST), 1):  # divided differences, as the steps are uneven
        slope = order * np.diff(slope, axis=0) / np.maximum(arc[order:] - arc[:-order], 0.1)[:, None]
        system += length ** (2 * order) * slope.T @ slope
    return np.linalg.solve(system, weights[:, None] * points.astype(float))
