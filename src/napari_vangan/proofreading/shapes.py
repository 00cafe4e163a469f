"""Whether a mask is made of tubes, as vessels are, or of lumps or sheets."""

from dataclasses import dataclass

import numpy as np

from napari_vangan.proofreading.rays import Rays
from napari_vangan.proofreading.spacing import Size, spacing_of

SAMPLES = 200  # vessel voxels that are looked at
HOPS = 3  # along the vessel, in each direction
SLENDER = 4.0  # a tube runs on for at least this many times its width
ONWARD = 1.6  # what reaches the border is taken to be this much longer, for each end that does
FLAT = 3.5  # a sheet is at least this many times as wide as it is thick


@dataclass(frozen=True)
class Shapes:
    """Shares of a mask's volume, which add up to 1 unless it is empty."""

    tubes: float = 0
    lumps: float = 0
    sheets: float = 0


def sample_voxels(mask: np.ndarray, count: int = SAMPLES) -> np.ndarray:
    """(n, ndim) coordinates of vessel voxels, each as likely as the next. The choice repeats."""
    totals = np.cumsum([np.count_nonzero(plane) for plane in mask])
    ranks = np.random.default_rng(0).integers(totals[-1], size=count) if totals[-1] else np.empty(0, int)
    planes, voxels = np.searchsorted(totals, ranks, side="right"), np.zeros((len(ranks), mask.ndim), np.intp)
    for plane in np.unique(planes):
        flat = np.flatnonzero(mask[plane])[ranks[planes == plane] - totals[plane]]
        voxels[planes == plane, 1:] = np.transpose(np.unravel_index(flat, mask.shape[1:]))
    voxels[:, 0] = planes
    return voxels


def proportions(mask: np.ndarray, spacing: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    """The thickness, width and length of the mask at each of some of its voxels."""
    rays = Rays(mask, spacing)
    positions, lengths = rays.centred(voxels * spacing)
    half = len(rays.ways) // 2
    chords = lengths[:, :half] + lengths[:, half:]
    along = rays.ways[chords.argmax(axis=1)]
    thickness = width = chords.min(axis=1)
    if mask.ndim == 3:
        # Twice the shorter half of a chord, so that a branch on one side does not make a vessel wide.
        spans = 2 * np.minimum(lengths[:, :half], lengths[:, half:])
        width = np.maximum((spans * (np.abs(along @ rays.ways[:half].T) < 0.3)).max(axis=1), thickness)

    # Two walkers set off in opposite directions, and each takes the longest way ahead of it.
    walkers, headings, lengths = (
        np.vstack([positions] * 2),
        np.vstack([along, -along]),
        np.vstack([lengths] * 2),
    )
    for hop in range(HOPS):
        forward = headings @ rays.ways.T > 0.5
        ahead = rays.lengths(walkers, forward) if hop else lengths * forward
        headings = rays.ways[ahead.argmax(axis=1)]
        walkers = walkers + headings * ahead.max(axis=1, keepdims=True) * (0.7 if hop < HOPS - 1 else 1)
    beyond = (walkers + headings * np.tile(0.15 * width + 1, 2)[:, None]) / spacing
    onward = np.where(((beyond < 0) | (beyond > np.array(mask.shape) - 1)).any(axis=1), ONWARD, 1)
    length = np.linalg.norm(np.subtract(*np.split(walkers, 2)), axis=1) * np.multiply(*np.split(onward, 2))
    return np.array([thickness, width, length])


def shapes(mask: np.ndarray, voxel_size: Size) -> Shapes:
    """What a mask is made of, as judged at a sample of its voxels."""
    if not len(voxels := sample_voxels(mask)):
        return Shapes()
    spacing = spacing_of(voxel_size, mask.ndim)
    thickness, width, length = proportions(mask, spacing, voxels)
    # In a stack of a few slices, a wide vessel fills the depth and only seems flat.
    sheets = (width >= FLAT * thickness) & (thickness < 0.7 * (spacing * mask.shape).min())
    tubes = ~sheets & (length >= SLENDER * width)
    return Shapes(*(float(kind.mean()) for kind in (tubes, ~tubes & ~sheets, sheets)))
