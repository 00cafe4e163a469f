"""Delete: one segment, leaving the vessels that it met whole, or a whole network."""

from typing import Any

import numpy as np

from napari_vangan import morphometry
from napari_vangan.errors import InputError
from napari_vangan.proofreading.centrelines import Centrelines
from napari_vangan.proofreading.cutting import cut_at
from napari_vangan.proofreading.edits import NOT_VESSEL, Edit
from napari_vangan.proofreading.patch import Patch, clicked, label, rough_radius
from napari_vangan.proofreading.spacing import Point, Size, spacing_of

WALL = 0.25  # a voxel this far outside a segment's mean radius is still its own


def delete(mask: Any, point: Point, voxel_size: Size = None, *, network: bool = False) -> Edit:
    """Remove the segment at a point, from junction to junction or end.

    Parameters
    ----------
    mask : array
        (z, y, x) or (y, x). Non-zero is vessel.
    point : voxel coordinates
    voxel_size : sequence of float, optional
        Only the voxels' shape matters. By default they are cubes.
    network : bool
        Remove everything that is connected to the point.

    Returns
    -------
    Edit
    """
    spacing = spacing_of(voxel_size, mask.ndim)
    position = clicked(mask, spacing, point)
    return _network(mask, spacing, position) if network else _segment(mask, spacing, position)


def delete_segment(
    mask: Any, measurements: "morphometry.Measurements", segment: int, *, network: bool = False
) -> Edit:
    """`delete`, by a row of the segment table.

    Parameters
    ----------
    mask : array
    measurements : Measurements
        Of this mask.
    segment : int
        The table's `segment` column, which counts from 1.
    network : bool
        Remove everything that is connected to the segment.

    Returns
    -------
    Edit
    """
    if not 1 <= segment <= len(measurements.paths):
        raise InputError(f"There is no segment {segment}: the table has {len(measurements.paths)}.")
    spacing, path = spacing_of(measurements.voxel_size, mask.ndim), measurements.paths[segment - 1]
    position = clicked(mask, spacing, path[len(path) // 2])
    return _network(mask, spacing, position) if network else _segment(mask, spacing, position, on_axis=True)


def _segment(mask: Any, spacing: np.ndarray, position: np.ndarray, on_axis: bool = False) -> Edit:
    """The segment at a position in a vessel, in a patch that grows until it holds it."""
    margin, held = 5 * rough_radius(mask, spacing, position) + 14, position[None]
    while True:
        patch = Patch.around(mask, spacing, held, margin)
        piece = patch.piece(position)
        lines = Centrelines.within(patch, piece)
        if len(lines) <= 1 and not patch.reaches_out(piece):
            return patch.edit(piece, NOT_VESSEL)
        if not len(lines):
            margin *= 2
            continue
        segment = lines.nearest(position, on_axis)[0]
        # The patch follows the segment until it holds both ends, and enough of what they meet.
        needed = Patch.around(mask, spacing, lines.lines[segment], margin / 2)
        if (needed.start >= patch.start).all() and (needed.stop <= patch.stop).all():
            return _without(patch, piece, lines, segment)
        line = lines.lines[segment]
        onward = [2 * line[-end] - position for end in (0, 1) if lines.kinds[segment, end] == "cut"]
        held = np.vstack([held, line, *onward])


def _network(mask: Any, spacing: np.ndarray, position: np.ndarray) -> Edit:
    """Everything that is connected to a position in a vessel."""
    patch = Patch.around(mask, spacing, position, 32)
    if patch.reaches_out(piece := patch.piece(position)):
        patch = Patch.around(mask, spacing, position, np.inf)
        piece = patch.piece(position)
    return patch.edit(piece, NOT_VESSEL)


def _without(patch: Patch, piece: np.ndarray, lines: Centrelines, segment: int) -> Edit:
    """The voxels that are nearer to this segment's tube than to another's, or in it and in no other."""
    positions, reach = patch.positions(piece), lines.radii[segment] + 3
    own = lines.beyond_wall(segment, positions, reach)
    near = np.isfinite(own)
    others = np.full(np.count_nonzero(near), np.inf)
    for other in set(range(len(lines))) - {segment}:
        others = np.minimum(others, lines.beyond_wall(other, positions[near], reach))
    near[near] = (others > WALL) & (own[near] < np.maximum(others, 1))
    gone = np.zeros_like(piece)
    gone[piece] = near

    # What is left with no centreline of its own was a bump on the segment.
    parts = label(piece & ~gone)
    kept = np.unique(parts[patch.index(lines.points[lines.owners != segment])])
    for part in np.setdiff1d(parts[piece & ~gone], kept):
        if not patch.reaches_out(parts == part):
            gone |= parts == part

    # A short link may lie wholly within the two vessels that it joins.
    line = lines.lines[segment]
    if not gone[patch.index(line)].any():
        middle = clicked(patch.whole, patch.spacing, line[len(line) // 2] / patch.spacing)
        parting = cut_at(patch.whole, patch.spacing, middle)
        if parting is None:
            raise InputError("This segment lies within a junction: delete one of the vessels that meet here.")
        return parting
    return patch.edit(gone, NOT_VESSEL)
