"""All that absorbs light and is not a vessel. It passes through the detector as vessels do."""

import numpy as np

from napari_vangan.synth import raster
from napari_vangan.synth.fields import blur, grain, log_uniform
from napari_vangan.synth.network import Network
from napari_vangan.synth.scanner import Scanner
from napari_vangan.synth.tissue import Layers

Tube = tuple[np.ndarray, float, float]  # a path, its radius and its brightness


def add_absorbers(pressure: np.ndarray, network: Network, scanner: Scanner, rng: np.random.Generator) -> None:
    """In place, add leaked dye, melanin, hair, blobs, beads, organs and tissue boundaries."""
    shape = network.shape
    tubes: list[Tube] = []
    if scanner.dye:
        leaking = grain(shape, rng.uniform(10, 30), rng) > rng.uniform(-0.5, 1.2)
        cloud = blur(pressure * leaking, rng.uniform(3, 12))
        cloud **= rng.uniform(0.4, 1)
        cloud *= np.exp(rng.uniform(0, 0.45) * grain(shape, rng.uniform(1.5, 6), rng))  # cells shut it out
        pressure += (
            cloud * (scanner.dye / (np.percentile(cloud[::3, ::3, ::3], 98) or 1)) * (network.depth <= 0)
        )
    if scanner.skin and network.layers:
        _add_melanin(pressure, network.layers, scanner.skin, rng)
        tubes += [_hair(network, rng) for _ in range(scanner.hairs)]
    widest = log_uniform(rng, 1.5, 6)
    for _ in range(scanner.blobs):
        radius = rng.uniform(0.8, widest)
        ends = rng.uniform(0, shape) + rng.normal(0, radius / 4, (2, 3))
        tubes.append((ends, radius, log_uniform(rng, 0.15, 1.5)))
    for _ in range(scanner.beads):
        tubes.append(
            (np.tile(rng.uniform(0, shape), (2, 1)), log_uniform(rng, 1.2, 9), log_uniform(rng, 2, 50))
        )
    if tubes:
        depth, tones = np.full(shape, raster.OUTSIDE, np.float32), np.zeros(shape, np.float32)
        for path, radius, tone in tubes:
            raster.draw(depth, tones, path, np.full(len(path), radius), tone)
        pressure += np.clip(depth + 0.5, 0, 1) * tones * (network.depth <= 0)
    for _ in range(scanner.organs):
        pressure += _organ(network, rng)
    if scanner.sheet:
        field = grain(shape, rng.uniform(30, 90) * np.array([rng.uniform(0.4, 1), 1, 1]), rng)
        across = (field - field[tuple(rng.integers(shape))]) * rng.uniform(25, 70)
        pressure += scanner.sheet * np.maximum(1 - np.abs(across), 0) * (1 + 0.3 * grain(shape, 2, rng))


def _add_melanin(pressure: np.ndarray, layers: Layers, strength: float, rng: np.random.Generator) -> None:
    """Grains of pigment, spread evenly through the epidermis or gathered towards its top or base."""
    top = pressure[: int(layers.base.max()) + 2]
    share = layers.epidermis(len(top))
    inside = share > 0
    grains = grain(top.shape, log_uniform(rng, 0.4, 3) * np.array([rng.uniform(0.5, 1.2), 1, 1]), rng)[inside]
    spread = rng.uniform(0.05, 1)
    pigment = (
        np.exp(spread * grains - spread**2 / 2)
        if rng.random() < 0.6
        else np.maximum(1 + 1.2 * spread * grains, 0)
    )
    z, y, x = np.nonzero(inside)
    through = (z - layers.surface[y, x]) / (layers.base - layers.surface)[y, x]
    pigment = pigment * np.exp(rng.normal(0, 0.9) * (rng.random() < 0.4) * (through.clip(0, 1) - 0.5))
    patches = np.exp(rng.uniform(0, 0.35) * grain((1, *top.shape[1:]), rng.uniform(6, 40), rng))[0]
    top[inside] += strength * share[inside] * pigment * patches[y, x]


def _hair(network: Network, rng: np.random.Generator) -> Tube:
    """A gently curved hair that leaves the skin at a low angle, or lies in the water over it."""
    assert network.layers is not None
    along = np.linspace(0, 1, 30)
    bearing = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.5) * along
    steps = np.stack([0 * along, np.sin(bearing), np.cos(bearing)], axis=1) * rng.uniform(1, 6)
    path = rng.uniform(0, network.shape) + np.cumsum(steps, axis=0)
    radius = rng.uniform(0.7, 2.4)
    level = network.relief(path) - np.mean(network.layers.base - network.layers.surface)
    level = np.polyval(np.polyfit(along, level, 2), along)
    path[:, 0] = level - radius - rng.uniform(-2, 6) - rng.uniform(0, 18) * along
    return path, radius, log_uniform(rng, 0.4, 6)


def _organ(network: Network, rng: np.random.Generator) -> np.ndarray:
    """A rounded body, from a small pool of blood to one that fills the box. Vessels run on through it."""
    shape, radii = network.shape, rng.uniform(9, 60) * rng.lognormal(0, 0.15, 3)
    centre = rng.uniform(0.15, 0.85, 3) * shape
    if network.points and rng.random() < 0.7:  # most have a vessel in them
        centre = np.clip(network.points[rng.integers(len(network.points))], 0, shape) + rng.normal(
            0, radii / 5
        )
    z, y, x = np.ix_(
        *(((np.arange(n) - c) / r).astype(np.float32) for n, c, r in zip(shape, centre, radii, strict=True))
    )
    inward = 1 - np.sqrt(z**2 + y**2 + x**2) + rng.uniform(0, 0.12) * grain(shape, radii / 2, rng)
    body = np.clip(inward * float(radii.mean() / log_uniform(rng, 0.5, 6)) + 0.5, 0, 1)
    if rng.random() < 0.5:
        body *= 1 + rng.uniform(0, 0.15) * grain(shape, log_uniform(rng, 0.5, 8), rng)
    return body * log_uniform(rng, 0.3, 2.5)
