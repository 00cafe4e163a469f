"""Cut: the thinnest slice that parts a vessel, or two that touch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage

from napari_vangan import morphometry
from napari_vangan.errors import InputError
from napari_vangan.proofreading.centrelines import Centrelines
from napari_vangan.proofreading.crossings import Crossing
from napari_vangan.proofreading.edits import NOT_VESSEL, Edit
from napari_vangan.proofreading.patch import Patch, clicked, label, rough_radius
from napari_vangan.proofreading.rays import directions
from napari_vangan.proofreading.spacing import Point, Size, spacing_of

DIRECTIONS = {2: 36, 3: 120}  # of the planes that are tried, by the number of axes
SAMPLES = 10  # of a plane, from its centre to its edge
TRIES = 12  # of the smallest sections, before giving up


def cut(mask: Any, point: Point, voxel_size: Size = None) -> Edit:
    """Part the mask at a point, across its smallest section there.

    Parameters
    ----------
    mask : array
        (z, y, x) or (y, x). Non-zero is vessel.
    point : voxel coordinates
        On a vessel, or on the place where two touch.
    voxel_size : sequence of float, optional
        Only the voxels' shape matters. By default they are cubes.

    Returns
    -------
    Edit
    """
    spacing = spacing_of(voxel_size, mask.ndim)
    edit = cut_at(mask, spacing, clicked(mask, spacing, point))
    if edit is None:
        raise InputError("No cut parts the mask here: choose a point on one vessel, or where two touch.")
    return edit


def cut_at(mask: Any, spacing: np.ndarray, position: np.ndarray) -> Edit | None:
    """`cut` at a position in a vessel, or None if nothing near it parts the mask."""
    radius = rough_radius(mask, spacing, position)
    if (edit := _uncrossed(mask, spacing, position, radius)) is not None:
        return edit
    for reach in (2 * radius + 3, 4 * radius + 8):  # vessels that run side by side touch over a long way
        patch = Patch.around(mask, spacing, position, reach + radius + 2 * spacing.max())
        piece = patch.piece(position)
        for centre, normal in _small_sections(patch, piece, position, reach):
            if (section := _parting(patch, piece, centre, normal)) is not None:
                return patch.edit(section, NOT_VESSEL)
    return None


def _uncrossed(mask: Any, spacing: np.ndarray, position: np.ndarray, radius: float) -> Edit | None:
    """The seam between two vessels that touch at `position`. A plane there would sever one, or graze both."""
    patch = Patch.around(mask, spacing, position, 4 * radius + 14)
    if not len(lines := Centrelines.within(patch, patch.piece(position))):
        return None
    segment = lines.nearest(position)[0]
    ends = np.linalg.norm(lines.lines[segment][[0, -1]] - position, axis=1)
    junctions = lines.kinds[segment] == "junction"
    for chosen in (junctions & (ends < radius + 2), junctions):
        crossing = Crossing.at(lines, lines.nodes[segment, chosen], patch)
        seam = crossing.seam(patch) if crossing else None
        if seam is not None and np.linalg.norm(patch.positions(seam) - position, axis=1).min() < radius + 1:
            return patch.edit(seam, NOT_VESSEL)
    return None


def _small_sections(
    patch: Patch, piece: np.ndarray, position: np.ndarray, reach: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The centres and normals of planes through the skeleton near `position`, smallest section first."""
    skeleton = patch.positions(morphometry.skeletonize(piece, tuple(patch.spacing)))
    if not len(skeleton):
        return
    centres = skeleton[np.argsort(np.linalg.norm(skeleton - position, axis=1), kind="stable")[:3]]
    normals = directions(piece.ndim, DIRECTIONS[piece.ndim])
    across = np.linalg.svd(normals[:, None])[2][:, 1:]
    steps = np.linspace(-reach, reach, 2 * SAMPLES + 1)
    offsets = np.stack(np.meshgrid(*[steps] * (piece.ndim - 1), indexing="ij"), -1)
    planes = np.moveaxis(np.tensordot(offsets, across, (-1, 1)), -2, 0)
    inside = np.concatenate([piece[patch.index(centre + planes)] for centre in centres])

    within_planes = np.zeros((3,) * piece.ndim)
    within_planes[1] = 1
    sections = ndimage.label(inside, within_planes)[0]
    areas = np.bincount(sections.ravel())[sections[(slice(None), *[SAMPLES] * (piece.ndim - 1))]]
    # A slice must be thicker to stop diagonal steps if it is oblique to the voxels.
    losses = areas * np.tile(np.abs(normals) @ patch.spacing, len(centres)) ** 0.25
    for index in np.argsort(losses, kind="stable")[:TRIES]:
        yield centres[index // len(normals)], normals[index % len(normals)]


def _parting(patch: Patch, piece: np.ndarray, centre: np.ndarray, normal: np.ndarray) -> np.ndarray | None:
    """The slice through `centre` and any crumbs that it leaves, if there is then a piece on each side."""
    heights = np.zeros(piece.shape, np.float32)
    heights[piece] = (patch.positions(piece) - centre) @ normal
    thickness = np.abs(normal) @ patch.spacing  # the most that one step to a neighbour can rise
    slices = label(piece & (np.abs(heights) <= thickness / 2 + 1e-3))
    section = slices == slices[patch.index(centre)]
    if patch.reaches_out(section):
        return None
    # Only what lies close by is judged, for the two sides may well meet again further on.
    beside = ndimage.maximum_filter(section, 3) & piece & ~section
    if not (heights[beside] > 0).any() or not (heights[beside] < 0).any():
        return None
    parts = label(piece & ~section)
    sizes = np.bincount(parts.ravel())
    largest = [
        max(np.unique(parts[beside & (side * heights > 0)]), key=sizes.__getitem__) for side in (1, -1)
    ]
    for part in np.setdiff1d(parts[beside], largest):
        if sizes[part] < section.sum() and not patch.reaches_out(parts == part):
            section |= parts == part
    return section
