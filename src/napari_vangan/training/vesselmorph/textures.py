"""Blurs, noise and blots for simulated pictures."""

import numpy as np

from napari_vangan.synth import fields
from napari_vangan.synth.fields import log_uniform


def grain(shape: tuple[int, ...], sigma: float | tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    return fields.grain((1, *shape), (0, *np.broadcast_to(sigma, 2)), rng)[0]


def blur(grey: np.ndarray, sigma: float) -> np.ndarray:
    return fields.blur(grey[None], (0, sigma, sigma))[0]


def blots(shape: tuple[int, ...], size: float, percent: float, rng: np.random.Generator) -> np.ndarray:
    """Ragged, clustered spots from 0 to 1, over `percent` of the picture."""
    field = grain(shape, size, rng) + rng.uniform(0.05, 0.35) * grain(shape, size / 3, rng)
    field += rng.uniform(0.3, 1) * grain(shape, rng.uniform(15, 45), rng)
    edge = np.percentile(field[::4, ::4], 100 - percent)
    return np.clip((field - edge) / log_uniform(rng, 0.15, 1.2), 0, 1)
