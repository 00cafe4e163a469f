"""Flat views of a stack's brightest and darkest places, from which its acquisition is told."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_vangan.inference.tiling import Box, sides

SIDE = 64  # of a view
THICKNESS = 8  # of the slab that a view shows
SAMPLE = 250_000  # voxels among which the places are chosen
RANKS = (4e-5, 0.03)  # the shares of those that stand out more than the first place, and the last


def striking_places(image: Any, spread: np.ndarray, box: Box | None = None) -> np.ndarray:
    """Places far from the median, as shares of each side of `box`.

    `spread` holds a number from 0 to 1 for each place. Ranks are spaced geometrically, so that
    neither one bright bead nor a mostly empty box takes them all.
    """
    box = box or tuple(slice(0, side) for side in image.shape)
    step = max(1, round((math.prod(sides(box)) / SAMPLE) ** (1 / 3)))
    sample = np.asarray(image[tuple(slice(side.start, side.stop, step) for side in box)], float)
    sample = np.nan_to_num(sample, nan=0, posinf=0, neginf=0)
    away = -np.abs(sample - np.median(sample.ravel()[::7])).ravel()
    ranks = (away.size * RANKS[0] * (RANKS[1] / RANKS[0]) ** spread).astype(int)
    top = np.argpartition(away, ranks.max())[: ranks.max() + 1]
    chosen = top[np.argsort(away[top], kind="stable")][ranks]
    return (np.transpose(np.unravel_index(chosen, sample.shape)) * step + 0.5) / sides(box)


def project(volume: Any, place: Sequence[float], axis: int, side: int, thickness: int) -> np.ndarray:
    """A slab across `axis`, as three pictures: its middle slice, its maximum and its minimum."""
    box = []
    for index, (share, size) in enumerate(zip(place, volume.shape, strict=True)):
        length = min(thickness if index == axis else side, size)
        start = min(max(int(share * size) - length // 2, 0), size - length)
        box.append(slice(start, start + length))
    slab = np.ascontiguousarray(np.moveaxis(volume[tuple(box)], axis, 0))
    return np.stack([slab[len(slab) // 2], slab.max(axis=0), slab.min(axis=0)])


def as_view(pictures: np.ndarray) -> np.ndarray:
    """The pictures on a compressed scale of their own that favours neither sign, in a square of zeros."""
    pictures = pictures - np.median(pictures[0, ::2, ::2])
    level = 4 * np.abs(pictures).mean() + 1e-30
    view = np.zeros((3, SIDE, SIDE), np.float32)
    height, width = pictures.shape[1:]
    y, x = (SIDE - height) // 2, (SIDE - width) // 2
    view[:, y : y + height, x : x + width] = np.arcsinh(pictures * (4 / level))
    return view


def views_of(volume: Any, places: np.ndarray) -> np.ndarray:
    """(places, 3 planes, 3 channels, `SIDE`, `SIDE`), from a volume of cubic voxels."""
    return np.array(
        [[as_view(project(volume, place, axis, SIDE, THICKNESS)) for axis in range(3)] for place in places]
    )
