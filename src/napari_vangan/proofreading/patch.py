"""The small box of a mask that a tool works in. Positions are as in `spacing`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage
from skimage.morphology import flood

from napari_vangan.errors import InputError
from napari_vangan.proofreading.edits import Edit
from napari_vangan.proofreading.rays import Rays
from napari_vangan.proofreading.spacing import Point

CLICK_REACH = 8  # a click may miss its vessel by this much


def label(mask: np.ndarray) -> np.ndarray:
    """Number the connected pieces. Voxels that share a corner are connected, as they are in measuring."""
    return ndimage.label(mask, np.ones((3,) * mask.ndim))[0]


@dataclass(frozen=True, eq=False)
class Patch:
    """A box of the mask `whole`, from the voxel `start` up to `stop`."""

    whole: Any
    spacing: np.ndarray
    start: np.ndarray
    stop: np.ndarray

    @classmethod
    def around(cls, whole: Any, spacing: np.ndarray, positions: np.ndarray, margin: float) -> "Patch":
        """The box that holds the positions, with a margin of at least two voxels."""
        voxels, room = np.atleast_2d(positions) / spacing, np.maximum(margin / spacing, 2)
        limits = np.floor(voxels.min(axis=0) - room), np.ceil(voxels.max(axis=0) + room) + 1
        start, stop = np.clip(limits, 0, whole.shape).astype(int)
        return cls(whole, spacing, start, stop)

    @property
    def box(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start.tolist(), self.stop.tolist()))

    @cached_property
    def mask(self) -> np.ndarray:
        return np.asarray(self.whole[self.box]) != 0

    def positions(self, chosen: np.ndarray) -> np.ndarray:
        """(n, ndim), of the true voxels of an array of the patch's shape."""
        return (np.argwhere(chosen) + self.start) * self.spacing

    def index(self, positions: np.ndarray) -> tuple[np.ndarray, ...]:
        """The voxels of the patch that are nearest to (..., ndim) positions."""
        voxels = np.clip(np.rint(positions / self.spacing), self.start, self.stop - 1) - self.start
        return tuple(np.moveaxis(voxels.astype(np.intp), -1, 0))

    def piece(self, position: np.ndarray) -> np.ndarray:
        """What is connected, within the box, to a position in a vessel."""
        return flood(self.mask, tuple(map(int, self.index(position))))

    def reaches_out(self, chosen: np.ndarray) -> bool:
        """Whether a true voxel lies on a face of the box beyond which the mask goes on."""
        return any(
            goes_on and chosen.take(face, axis).any()
            for axis, size in enumerate(self.whole.shape)
            for face, goes_on in ((0, self.start[axis] > 0), (-1, self.stop[axis] < size))
        )

    def edit(self, chosen: np.ndarray, value: int) -> Edit:
        """The edit that gives `value` to the true voxels."""
        local = np.unravel_index(np.flatnonzero(chosen), chosen.shape)
        index = tuple(along + start for along, start in zip(local, self.start, strict=True))
        return Edit(index, np.full(len(index[0]), value, np.uint8))


def clicked(mask: Any, spacing: np.ndarray, point: Point) -> np.ndarray:
    """The position in a vessel that a click means."""
    try:
        voxel = np.array(point, float)
    except (TypeError, ValueError):
        voxel = np.empty(0)
    if voxel.shape != spacing.shape or not np.isfinite(voxel).all():
        axes = ", ".join("zyx"[-len(spacing) :])
        raise InputError(f"{point!r} is no point of this mask: give its voxel coordinates as ({axes}).")
    if (position := nearest_vessel(mask, spacing, voxel * spacing)) is None:
        place = ", ".join(f"{along:.0f}" for along in voxel)
        raise InputError(f"There is no vessel at or near ({place}): choose a point on the mask.")
    return position


def nearest_vessel(mask: Any, spacing: np.ndarray, position: np.ndarray) -> np.ndarray | None:
    """The position itself if it is in a vessel, or else that of the nearest vessel voxel within reach."""
    vessels = (patch := Patch.around(mask, spacing, position, CLICK_REACH)).positions(patch.mask)
    distances = np.linalg.norm(vessels - position, axis=1)
    if distances.min(initial=np.inf) > max(CLICK_REACH, spacing.max()):
        return None
    nearest = vessels[distances.argmin()]
    return position if (np.abs(nearest - position) < spacing / 2).all() else nearest


def rough_radius(mask: Any, spacing: np.ndarray, position: np.ndarray) -> float:
    """About how thick the vessel at a position is, from rays to its wall. It decides the size of a patch."""
    return max(float(np.median(Rays(mask, spacing).centred(position[None])[1])), 1)
