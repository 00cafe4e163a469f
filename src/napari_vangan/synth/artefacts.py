"""All that is in a scan and is not a vessel."""

import numpy as np

from napari_vangan.synth import raster
from napari_vangan.synth.fields import along, blur, grain, log_uniform
from napari_vangan.synth.network import Network
from napari_vangan.synth.scanner import Scanner


def add_absorbers(pressure: np.ndarray, network: Network, scanner: Scanner, rng: np.random.Generator) -> None:
    """Skin, hair, tissue boundaries and blobs, which pass through the detector as vessels do."""
    shape = network.shape
    tubes = []
    if scanner.skin and network.top >= 5:
        level = rng.uniform(0.25, 0.75) * network.top
        waves = grain((1, *shape[1:]), rng.uniform(12, 70), rng) * rng.uniform(0, network.top / 7)
        layer = pressure[: int(network.top) + 2]
        distance = (np.arange(len(layer))[:, None, None] - level - waves) / rng.uniform(0.6, 2.2)
        pigment = 1 + rng.uniform(0, 1.2) * grain(layer.shape, log_uniform(rng, 0.5, 4), rng)
        layer += scanner.skin * np.exp(-np.minimum(distance**2, 20)) * np.maximum(pigment, 0)
        for _ in range(scanner.hairs):
            ends = rng.uniform((0, 0, 0), (level, *shape[1:]), (2, 3))
            tubes.append((np.linspace(ends[0], ends[1], 20), rng.uniform(0.7, 1.8), rng.uniform(0.5, 3)))
    widest = log_uniform(rng, 1.5, 6)
    for _ in range(scanner.blobs):
        radius = rng.uniform(0.8, widest)
        ends = rng.uniform(0, shape) + rng.normal(0, radius / 4, (2, 3))
        tubes.append((ends, radius, log_uniform(rng, 0.15, 1.5)))
    if tubes:
        depth, tones = np.full(shape, raster.OUTSIDE, np.float32), np.zeros(shape, np.float32)
        for path, radius, tone in tubes:
            raster.draw(depth, tones, path, np.full(len(path), radius), tone)
        pressure += np.clip(depth + 0.5, 0, 1) * tones * (network.depth <= 0)
    if scanner.sheet:
        field = grain(shape, rng.uniform(30, 90) * np.array([rng.uniform(0.4, 1), 1, 1]), rng)
        across = (field - field[tuple(rng.integers(shape))]) * rng.uniform(25, 70)
        pressure += scanner.sheet * np.maximum(1 - np.abs(across), 0) * (1 + 0.3 * grain(shape, 2, rng))


def add_ghosts(image: np.ndarray, scanner: Scanner, rng: np.random.Generator) -> None:
    """Flare, echoes and horizontal reflections."""
    if scanner.flare:
        image += scanner.flare * blur(image, rng.uniform(3, 9) * np.array([rng.uniform(1, 2), 1, 1]))
    if scanner.echo:
        delay = int(rng.integers(5, 40))
        ghost = blur(image, rng.uniform(0, 1.5)) * (scanner.echo * float(rng.choice([1, 1, 1, -1])))
        for bounce in range(int(rng.integers(1, 4))):
            shift = delay * (bounce + 1)
            image[shift:] += ghost[:-shift] * scanner.echo**bounce
    if scanner.bands:
        depths = grain((len(image), 1, 1), rng.uniform(0.6, 2), rng) ** 3 / 4
        image += scanner.bands * depths * (1 + 0.5 * grain((1, *image.shape[1:]), rng.uniform(5, 50), rng))


def breathe(image: np.ndarray, amplitude: float, rng: np.random.Generator) -> np.ndarray:
    """Move each scan line up or down."""
    lines = np.arange(image.shape[1])
    wave = np.sin(lines * 2 * np.pi / log_uniform(rng, 2.5, 25) + rng.uniform(0, 7))
    shifts = amplitude * (wave, wave**7, rng.normal(0, 0.6, len(lines)))[rng.integers(3)]
    source = np.clip(np.arange(len(image))[:, None] + shifts, 0, len(image) - 1)
    below = source.astype(int)
    weight = (source - below).astype(np.float32)[..., None]
    if rng.random() < 0.5:
        weight = np.rint(weight)
    return image[below, lines] * (1 - weight) + image[np.minimum(below + 1, len(image) - 1), lines] * weight


def haze(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    cloud = grain(shape, log_uniform(rng, 2, 30) * rng.lognormal(0, 0.3, 3), rng)
    return (cloud, cloud + 2, np.abs(cloud), cloud**2 / 2)[rng.integers(4)]


def sparse_slices(image: np.ndarray, step: float) -> np.ndarray:
    """Keep one slice in `step`, and interpolate between them."""
    kept = np.unique(np.minimum(np.arange(0, len(image) + step, step).astype(int), len(image) - 1))
    weights = np.stack([np.interp(np.arange(len(image)), kept, row) for row in np.eye(len(kept))], axis=1)
    return along(weights, image[kept], 0)


def field_of_view(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A disc across the scan, or the part below a slanted surface."""
    z, y, x = np.ogrid[: shape[0], : shape[1], : shape[2]]
    y, x = y / shape[1] - rng.uniform(0.3, 0.7), x / shape[2] - rng.uniform(0.3, 0.7)
    if rng.random() < 0.5:
        return np.broadcast_to(np.hypot(y, x) < rng.uniform(0.4, 0.7), shape)
    return z / shape[0] < 0.85 + y * rng.normal(0, 0.3) + x * rng.normal(0, 0.3)
