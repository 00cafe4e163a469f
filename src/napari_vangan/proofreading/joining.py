"""Join: a tube across a gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from napari_vangan.errors import InputError
from napari_vangan.proofreading.centrelines import STEP, Centrelines, resampled, rounding
from napari_vangan.proofreading.edits import VESSEL, Edit
from napari_vangan.proofreading.patch import Patch, clicked, rough_radius
from napari_vangan.proofreading.routes import route
from napari_vangan.proofreading.spacing import Point, Size, spacing_of

LONGEST = 150  # gap that is joined, in voxels; for a wide vessel, in thirds of its radius


@dataclass(frozen=True, eq=False)
class Anchor:
    """Where a tube meets the mask."""

    tail: np.ndarray  # the centreline from there away from the gap; one point, on the side of a vessel
    radius: float
    flattening: float = 1

    @property
    def is_end(self) -> bool:
        return len(self.tail) > 1

    @classmethod
    def at_end(cls, lines: Centrelines, segment: int, end: int) -> "Anchor":
        """At a segment's first (0) or last (1) point."""
        line, radius = lines.lines[segment][:: -1 if end else 1], lines.radii[segment]
        back = min(int(1 / STEP), len(line) // 3)  # a broken vessel tapers and curls at its very end
        return cls(line[back : back + int((3 * radius + 10) / STEP)], radius, lines.flattening[segment])


def join(
    mask: Any, a: Point, b: Point, voxel_size: Size = None, *, image: Any = None, probability: Any = None
) -> Edit:
    """Bridge a gap with a tube as wide as the vessel, along its likeliest course.

    Parameters
    ----------
    mask : array
        (z, y, x) or (y, x). Non-zero is vessel.
    a, b : voxel coordinates
        Two ends, or an end and the side of a vessel.
    voxel_size : sequence of float, optional
        Only the voxels' shape matters. By default they are cubes.
    image, probability : array, optional
        The scan and the model's output, on the mask's grid. Where neither shows a vessel, the tube carries
        on smoothly from both sides.

    Returns
    -------
    Edit
    """
    spacing = spacing_of(voxel_size, mask.ndim)
    first, second = (clicked(mask, spacing, point) for point in (a, b))
    anchors = _anchor(mask, spacing, first, second), _anchor(mask, spacing, second, first)
    longest = LONGEST * max(min(anchor.radius for anchor in anchors) / 3, 1)
    if np.linalg.norm(second - first) > longest:
        raise InputError(f"These points are over {longest:.0f} voxels apart: join two that are nearer.")
    edit = bridge(mask, spacing, anchors, [given for given in (image, probability) if given is not None])
    if not edit.added:
        raise InputError("These points are joined already: choose one on each side of a gap.")
    return edit


def bridge(mask: Any, spacing: np.ndarray, anchors: Sequence[Anchor], images: Sequence[Any]) -> Edit:
    """The tube between two anchors. It adds nothing if the mask already runs all the way."""
    ends = [anchor for anchor in anchors if anchor.is_end] or [min(anchors, key=lambda side: side.radius)]
    radii = ends[0].radius, ends[-1].radius
    tails = [anchor.tail for anchor in anchors]
    course = route(mask, spacing, tails, float(np.mean(radii)), images)
    stretch = rounding(float(np.mean([end.flattening for end in ends])), len(spacing))
    patch = Patch.around(mask, spacing, course, max(radii) / stretch.min() + 1)

    tube = np.zeros_like(patch.mask)
    axis = patch.index(resampled(course, spacing.min() / 2))
    if not patch.mask[axis].all():
        voxels = patch.positions(~patch.mask) * stretch
        distances, nearest = KDTree(course * stretch).query(voxels, distance_upper_bound=max(radii) + STEP)
        tube[~patch.mask] = distances <= np.interp(nearest, [0, len(course) - 1], radii)
        tube[axis] = True  # a tube thinner than the voxels is still unbroken
    return patch.edit(tube & ~patch.mask, VESSEL)


def _anchor(mask: Any, spacing: np.ndarray, position: np.ndarray, other: np.ndarray) -> Anchor:
    """The end that a click is on or near, or else the point of the centreline beside it."""
    radius = rough_radius(mask, spacing, position)
    patch = Patch.around(mask, spacing, position, 5 * radius + 12)
    piece = patch.piece(position)
    lines = Centrelines.within(patch, piece)
    if not len(lines):  # a lump has no centreline
        return Anchor(patch.positions(piece).mean(axis=0, keepdims=True), radius)
    segment, along = lines.nearest(position)
    line, radius = lines.lines[segment], lines.radii[segment]
    ends = [
        end
        for end, steps in enumerate((along, len(line) - 1 - along))
        if lines.kinds[segment, end] == "end" and steps * STEP < 2 * radius + 6
    ]
    if ends:
        return Anchor.at_end(lines, segment, min(ends, key=lambda end: np.linalg.norm(line[-end] - other)))
    return Anchor(line[along : along + 1], radius, lines.flattening[segment])
