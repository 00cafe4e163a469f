"""Hiding beads and bubbles, which would set a scan's levels and sway the network far around them."""

import math
from typing import Any

import numpy as np
from scipy import ndimage

from napari_vangan.inference.tiling import Box, sides
from napari_vangan.settings import VoxelSize

SAMPLE = 500_000  # voxels among which beads are looked for
OUTLINE = 1 / 4  # of the peak
BRIGHTER = 8  # how many times the peak must exceed the 99.9th percentile of the rest of the scan
SHARES = (
    5e-5,
    0.02,
)  # of the scan that beads fill. Smaller ones do no harm, and larger bodies may hold vessels
HALO = 4  # voxels round the outline that are hidden too


class WithoutBeads:
    """A stack, which may be lazy, in which some voxels read as background."""

    def __init__(self, image: Any, hidden: np.ndarray, background: float) -> None:
        """`hidden` is (count, 3)."""
        self.image, self.hidden, self.background = image, hidden, background
        self.shape = image.shape

    def __getitem__(self, box: Box) -> np.ndarray:
        starts, stops, steps = np.array([s.indices(n) for s, n in zip(box, self.shape, strict=True)]).T
        at, between = np.divmod(self.hidden - starts, steps)
        block = np.array(self.image[box])
        block[tuple(at[((at >= 0) & (self.hidden < stops) & (between == 0)).all(1)].T)] = self.background
        return block


def without_beads(image: Any, voxel_size: VoxelSize | None, box: Box) -> Any:
    """The stack itself, unless all that is brightest in `box` is round, solid and far above the rest."""
    step = max(1, round((math.prod(sides(box)) / SAMPLE) ** (1 / 3)))
    sample = np.asarray(image[tuple(slice(side.start, side.stop, step) for side in box)], float)
    sample = np.nan_to_num(sample, nan=0, posinf=0, neginf=0)
    background = float(np.median(sample.ravel()[::7]))
    away = np.abs(sample - background)
    peak = np.quantile(away, 1 - SHARES[0])
    bright = away > OUTLINE * peak
    if not SHARES[0] < bright.mean() < SHARES[1]:
        return image
    rest = away[~ndimage.maximum_filter(bright, 2 * math.ceil(2 / step) + 1)]
    if not rest.size or BRIGHTER * np.quantile(rest, 0.999) > peak:
        return image
    spacing = np.array(voxel_size or (1, 1, 1))
    spacing, reach = spacing / spacing.max(), np.ceil(HALO * spacing.max() / spacing).astype(int) + step
    pieces, hidden = ndimage.label(bright, np.ones((3, 3, 3)))[0], []
    for number, part in enumerate(ndimage.find_objects(pieces), 1):
        filled, lengths = pieces[part] == number, spacing * sides(part)
        if filled.sum() < SHARES[0] * bright.size:
            continue
        crosses = any(np.equal(sides(part), bright.shape))  # as a vessel does a thin slab
        if crosses or filled.mean() < 0.35 or lengths.max() > 2 * lengths.min():
            return image
        around = tuple(
            slice(max(b.start + p.start * step - r, b.start), min(b.start + p.stop * step + r, b.stop))
            for p, b, r in zip(part, box, reach, strict=True)
        )
        outside = ~(np.abs(np.asarray(image[around], float) - background) > OUTLINE * peak)
        near = ndimage.distance_transform_edt(outside, spacing) <= HALO
        hidden.append(np.argwhere(near) + [side.start for side in around])
    return WithoutBeads(image, np.concatenate(hidden), background) if hidden else image
