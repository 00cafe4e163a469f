"""Simulated microscopy: photoacoustic maps with pools and hair, and fluorescent capillaries."""

import numpy as np

from napari_vangan.inference.pictures.levels import scaled
from napari_vangan.synth import raster
from napari_vangan.synth.fields import log_uniform
from napari_vangan.training.vesselmorph.growing import grown
from napari_vangan.training.vesselmorph.photographs import SIDE, Example, Labelled, as_drawn, enlarged
from napari_vangan.training.vesselmorph.simulated import traced
from napari_vangan.training.vesselmorph.textures import blots, blur, grain


def _lines(shape: tuple[int, ...], widest: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Long, smooth, even lines that never branch: their share of each pixel, and their tones."""
    inward, tones = np.full((1, *shape), raster.OUTSIDE, np.float32), np.zeros((1, *shape), np.float32)
    along = np.linspace(-0.5, 0.5, 60)
    for _ in range(rng.integers(1, 2 + max(shape) // 80)):
        bearing = rng.uniform(0, 2 * np.pi) + rng.normal(0, rng.choice([0.15, 0.8])) * along
        path = np.cumsum(np.stack([0 * along, np.sin(bearing), np.cos(bearing)], 1) * rng.uniform(3, 9), 0)
        path += (0, *rng.uniform(0, shape)) - path[30]
        radii = np.full(len(path), rng.uniform(0.6, widest / 2))
        raster.draw(inward, tones, path, radii, log_uniform(rng, 0.8, 3))
    return np.clip(inward[0] + 0.5, 0, 1), tones[0]


def tubes(rng: np.random.Generator) -> Example:
    """A phantom. Lines that would be hairs among vessels are its vessels, since it shows nothing else."""
    shape = scaled((SIDE, SIDE), rng.uniform(0.4, 0.6))
    cover, tones = _lines(shape, rng.uniform(3, 9), rng)
    grey = blur(cover * (tones / tones.max()) ** rng.uniform(0, 0.7), rng.uniform(0.3, 1.3))
    noise = log_uniform(rng, 0.005, 0.12) * grain(shape, rng.uniform(0, 0.8), rng)
    return Example(grey + (noise if rng.random() < 0.5 else np.abs(noise)), cover, np.ones(shape, bool))


def with_hair(example: Example, rng: np.random.Generator) -> Example:
    """Under lines that are bright for their width."""
    grey, shape = example.grey, example.grey.shape
    (cover, tones), floor = _lines(shape, 4.4, rng), np.median(grey)
    bright = np.percentile(grey[example.label >= example.label.max() / 2], 80) - floor
    speckle = np.exp(rng.uniform(0, 0.2) * grain(shape, log_uniform(rng, 0.5, 8), rng))
    glow = blur(cover * tones * speckle, rng.uniform(0.4, 1.3)) * bright
    # It hides what lies under it, but not the noise.
    added = np.maximum(glow - np.maximum(blur(grey, 1.5) - floor, 0), 0)
    return example._replace(grey=grey + added, hair=cover > 0.5)


def photoacoustic(source: Labelled, rng: np.random.Generator) -> Example:
    """Vessels of very uneven brightness, as in OR-PAM, among absorbers that are not vessels."""
    shape = scaled((SIDE, SIDE), rng.uniform(0.55, 1))
    if rng.random() < 0.5:
        cover, tones = traced(source, log_uniform(rng, 0.5, 2.5), shape, rng), grain(shape, 20, rng)
    else:
        diameter = (rng.uniform(1.5, 4), log_uniform(rng, 5, 24))
        cover, tones = grown(shape, "tree", diameter, log_uniform(rng, 0.04, 0.35), rng)
    calibre = blur(cover, rng.uniform(1, 5))
    grey = cover * calibre ** rng.uniform(0, 0.7) * np.exp(rng.uniform(0, 0.3) * tones)
    if rng.random() < 0.25:  # a narrow band shows only the walls of wide vessels
        grey *= 1 - rng.uniform(0.4, 0.9) * blur(cover, rng.uniform(1.5, 3)) ** 4
    if rng.random() < 0.3:  # a finer bed among them
        width = rng.uniform(1.5, 3)
        fine = grown(shape, "capillaries", (width, 1.5 * width), rng.uniform(0.05, 0.13), rng)[0]
        grey, cover = np.maximum(grey, fine * rng.uniform(0.2, 0.5)), np.maximum(cover, fine)
    grey *= np.exp(rng.uniform(0.1, 0.5) * grain(shape, rng.uniform(12, 50), rng))
    label = np.clip((cover - 0.2) / 0.4, 0, 1)
    if rng.random() < 0.5:  # pools of blood, and patches of pigment
        pools = blots(shape, log_uniform(rng, 5, 25), log_uniform(rng, 1.5, 12), rng)
        level = log_uniform(rng, 0.3, 2.5)
        pools *= level * np.exp(rng.uniform(0, 0.25) * grain(shape, rng.uniform(1, 6), rng))
        label *= pools < 1.2 * blur(grey, 1) + 0.1
        grey = np.maximum(grey, pools) + 0.15 * np.minimum(grey, pools)
    # Red cells pass a capillary one by one, so it shows as a string of beads.
    grey *= np.exp(rng.uniform(0, 0.5) * (1 - 0.6 * calibre) * grain(shape, rng.uniform(0.5, 2.5), rng))
    grey = blur(grey, rng.uniform(0.3, 1.3))
    grey += log_uniform(rng, 0.01, 0.2) * np.abs(grain(shape, rng.uniform(15, 50), rng))
    clutter = np.abs(grain(shape, tuple(rng.uniform(0.6, 2.5, 2)), rng)) * log_uniform(rng, 0.005, 0.08)
    grey += clutter * np.exp(0.5 * grain(shape, 30, rng))
    if rng.random() < 0.4:  # specks
        grey += np.maximum(grain(shape, rng.uniform(1.5, 4), rng) - 2.8, 0) * rng.uniform(1, 4)
    if rng.random() < 0.25:  # the laser's energy varies, and return lines lag
        grey *= 1 + rng.uniform(0, 0.12) * rng.standard_normal((shape[0], 1), np.float32)
        grey[::2] = np.roll(grey[::2], rng.integers(2), 1)
    grey += log_uniform(rng, 0.005, 0.1) * grain(shape, rng.uniform(0, 0.8), rng)
    if rng.random() < 0.25:
        grey = np.maximum(grey - rng.uniform(0, 0.1), 0) ** log_uniform(rng, 0.5, 1.3)
    return enlarged(np.minimum(grey, log_uniform(rng, 0.6, 4)), label)


def fluorescent(rng: np.random.Generator) -> Example:
    """A confocal projection of capillaries with stained walls or plasma, some bright and some barely seen."""
    shape = scaled((SIDE, SIDE), rng.uniform(0.65, 1))
    width, focus = log_uniform(rng, 3.2, 9), rng.uniform(0.6, 1.7)
    grey, cover = np.zeros((2, *shape), np.float32)
    for layer in range(2):
        kind = "tree" if not layer and rng.random() < 0.4 else "capillaries"
        widest = width * (log_uniform(rng, 1.3, 7) if kind == "tree" else 1.5)
        part, tones = grown(shape, kind, (0.8 * width, widest), rng.uniform(0.07, 0.18), rng)
        core = blur(part, width / 3) ** 2
        shown = (
            part * (1 + rng.uniform(-0.55, 0.8) * core) * np.exp(rng.uniform(0.15, 0.5) * blur(tones, 1.5))
        )
        shown = blur(shown, focus * (1 + layer * rng.uniform(0, 0.5))) * (
            log_uniform(rng, 0.15, 1) if layer else 1
        )
        grey, cover = np.maximum(grey, shown), np.maximum(cover, part)
    grey *= np.exp(rng.uniform(0.05, 0.3) * grain(shape, rng.uniform(1.5, 6), rng))
    grey *= np.exp(rng.uniform(0.05, 0.4) * grain(shape, rng.uniform(12, 60), rng))
    grey += log_uniform(rng, 0.03, 0.5) * blur(grey, rng.uniform(4, 14))  # out-of-focus light
    haze = np.exp(
        rng.uniform(0.05, 0.3) * grain(shape, 40, rng) + rng.uniform(0, 0.12) * grain(shape, 3, rng)
    )
    grey += log_uniform(rng, 0.05, 0.7) * haze
    if rng.random() < 0.4:  # cells, and grains of dye
        grey += np.maximum(grain(shape, rng.uniform(1, 4), rng) - 2.7, 0) * log_uniform(rng, 0.3, 3)
    grey += log_uniform(rng, 0.05, 0.35) * np.sqrt(grey) * grain(shape, rng.choice([0, 0, 0.5, 0.8]), rng)
    return enlarged(np.minimum(grey, log_uniform(rng, 1.3, 6)), as_drawn(cover, focus, 0.33))
