"""What a scanner adds to the picture of the tissue."""

import numpy as np

from napari_vangan.synth.fields import along, blur, grain, log_uniform
from napari_vangan.synth.scanner import Scanner


def add_ghosts(image: np.ndarray, scanner: Scanner, rng: np.random.Generator) -> None:
    """Flare, echoes, grating lobes, horizontal reflections and electrical pick-up."""
    if scanner.flare:
        image += scanner.flare * blur(image, rng.uniform(3, 9) * np.array([rng.uniform(1, 2), 1, 1]))
    if scanner.echo:
        delay = int(rng.integers(5, 40))
        ghost = blur(image, rng.uniform(0, 1.5)) * (scanner.echo * float(rng.choice([1, 1, 1, -1])))
        for bounce in range(int(rng.integers(1, 4))):
            shift = delay * (bounce + 1)
            image[shift:] += ghost[:-shift] * scanner.echo**bounce
    if scanner.side_ghosts:
        lines = np.swapaxes(image, 1, int(rng.integers(1, 3)))
        down, across = int(rng.integers(0, 7)), int(rng.integers(6, 26))
        ghost = scanner.side_ghosts * lines[: max(len(lines) - down, 0)]
        lines[down:, across:] += ghost[:, :-across]
        lines[down:, :-across] += ghost[:, across:] * rng.choice([0, 1, 1])
    if scanner.pick_up:
        lines = np.swapaxes(image, 2, int(rng.integers(1, 3)))
        hit = rng.random((*lines.shape[:2], 1)) < log_uniform(rng, 0.0005, 0.01)
        streaks = blur(hit * rng.uniform(0.3, 1, hit.shape).astype(np.float32), (*rng.uniform(0, 1.8, 2), 0))
        lines += streaks * (scanner.pick_up / (streaks.max() or 1))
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


def lag_return_lines(image: np.ndarray, lag: int) -> None:
    """In place, shift alternate scan lines against each other, as backlash does in a two-way raster."""
    image[:, ::2] = np.roll(image[:, ::2], lag // 2, axis=2)
    image[:, 1::2] = np.roll(image[:, 1::2], lag // 2 - lag, axis=2)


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
