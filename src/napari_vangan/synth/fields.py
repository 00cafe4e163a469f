"""Blurs and smooth random fields, as one matrix product per axis: far quicker than filtering."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike


def along(matrix: np.ndarray, volume: np.ndarray, axis: int) -> np.ndarray:
    """Apply a matrix to every line of voxels along an axis."""
    matrix = matrix.astype(np.float32)
    if axis == 0:
        return (matrix @ volume.reshape(len(volume), -1)).reshape(-1, *volume.shape[1:])
    return matrix @ volume if axis == 1 else volume @ matrix.T


def _gaussians(size: int, centres: np.ndarray, sigma: float) -> np.ndarray:
    exponent = 0.5 * ((np.arange(size)[:, None] - centres) / sigma) ** 2
    return np.where(exponent < 12, np.exp(-exponent), 0)  # denormal tails would slow the product


def blur(volume: np.ndarray, sigma: ArrayLike) -> np.ndarray:
    for axis, width in enumerate(np.broadcast_to(sigma, 3)):
        if width > 0.25:
            weights = _gaussians(volume.shape[axis], np.arange(volume.shape[axis]), width)
            volume = along(weights / weights.sum(axis=1, keepdims=True), volume, axis)
    return volume


def grain(shape: Sequence[int], sigma: ArrayLike, rng: np.random.Generator) -> np.ndarray:
    """Gaussian noise of unit variance, blurred by `sigma` voxels."""
    widths = np.broadcast_to(sigma, 3)
    centres = [
        np.arange(-2 * width, size + 2 * width, max(width, 1)) if width > 0.4 else np.arange(size)
        for size, width in zip(shape, widths, strict=True)
    ]
    field = rng.standard_normal([len(line) for line in centres], np.float32)
    for axis in (2, 1, 0):
        if widths[axis] > 0.4:
            weights = _gaussians(shape[axis], centres[axis], widths[axis])
            field = along(weights / np.linalg.norm(weights, axis=1, keepdims=True), field, axis)
    return field


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
