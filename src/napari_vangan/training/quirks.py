"""Artefacts that can be lifted from the user's scans and laid on simulated ones."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage, signal

from napari_vangan.training import patches

NEAREST = 6  # in voxels; a nearer ghost is part of the focus
SIGNIFICANT = 12  # times the level around a peak
MAX_GHOSTS = 4
Ghost = tuple[tuple[int, ...], float]  # an offset, and the strength's sign


def pick_up(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What is constant along x, and along y. Vessels seldom follow a scan line from end to end."""

    def level(values: np.ndarray, axis: int) -> np.ndarray:
        low, high = np.quantile(values, [0.05, 0.95], axis=axis, keepdims=True)
        return np.clip(0, low, high).astype(np.float32)

    along_x = level(block, 2)
    return along_x, level(block - along_x, 1)


def with_pick_up(scan: np.ndarray, lines: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    for line in lines:
        shape = [1 if have == 1 else want for have, want in zip(line.shape, scan.shape, strict=True)]
        scan = scan + patches.filled(line[patches.random_box(line.shape, shape, rng)], shape)
    return scan


def find_ghosts(blocks: Sequence[np.ndarray]) -> list[Ghost]:
    """Offsets at which everything is repeated, which are lone peaks in the cepstrum. Ghosts come later."""
    shape = blocks[0].shape
    z, y, x = np.ix_(*(signal.windows.tukey(side, 0.5).astype(np.float32) for side in shape))
    power = sum(np.abs(fft.rfftn((block - block.mean()) * z * y * x)) ** 2 for block in blocks)
    cepstrum = fft.fftshift(fft.irfftn(np.log(power + 1e-6), shape))
    strength = np.abs(cepstrum)
    around = ndimage.uniform_filter(strength**2, 11) * 11**3 - ndimage.uniform_filter(strength**2, 5) * 5**3
    peaks = strength / np.sqrt(np.maximum(around / (11**3 - 5**3), 1e-12))
    offsets = np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) // 2
    peaks[(offsets[..., 0] < 0) | (np.linalg.norm(offsets, axis=-1) < NEAREST)] = 0
    tops = (strength == ndimage.maximum_filter(strength, 5)) & (peaks > SIGNIFICANT)
    tops &= strength > 0.3 * strength[tops].max(initial=0)  # weaker ones are harmonics
    order = np.argsort(-strength[tops])[:MAX_GHOSTS]
    return [(tuple(offsets[tops][i].tolist()), float(np.sign(cepstrum[tops][i]))) for i in order]


def with_ghosts(scan: np.ndarray, ghosts: Sequence[Ghost], strength: float) -> np.ndarray:
    result = scan.copy()
    for offset, sign in ghosts:
        source, target = (
            tuple(
                slice(max(way * step, 0), side + min(way * step, 0))
                for step, side in zip(offset, scan.shape, strict=True)
            )
            for way in (-1, 1)
        )
        result[target] += sign * strength * scan[source]
    return result
