"""Simulated pictures: projections of synthetic scans, and angiograms drawn from any vessel mask."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_vangan import synth
from napari_vangan.inference.pictures.levels import resized, scaled
from napari_vangan.synth.fields import log_uniform
from napari_vangan.training import simulated
from napari_vangan.training.vesselmorph.photographs import SIDE, Labelled, blur, grain, window


def projection(rng: np.random.Generator) -> np.ndarray:
    """The maximum along depth of a simulated scan, and of its true mask."""
    modality = str(rng.choice(["rsom", "pact", "microscopy"], p=[0.62, 0.28, 0.1]))
    shape = (int(rng.choice([40, 56, 72])), 128, 128)
    scanner, vessels = synth.random_scanner(modality, rng), simulated.random_vessels(modality, shape[0], rng)
    widest = min(vessels.diameter[1], 44)
    vessels = replace(
        vessels,
        diameter=(min(vessels.diameter[0], widest), widest),
        fraction=rng.uniform(0.08, 0.5) * 0.55 * widest / shape[0],
        top=rng.uniform(8, 14) if scanner.skin else 0,
    )
    # Labels with no signal would teach guessing.
    floor = min(max(scanner.noise, scanner.speckle / 2) * 3, 0.5)
    decay = max(scanner.decay, shape[0] / -np.log(floor))
    scanner = replace(scanner, decay=decay, skin=min(scanner.skin, 0.2), margin=False, hairs=0)
    network = synth.grow(shape, vessels, rng)
    return np.stack([synth.simulate(network, scanner, rng).max(0), network.mask.any(0)])


def shown(pair: np.ndarray, side: int, rng: np.random.Generator) -> list[np.ndarray]:
    """A projection at another size and contrast, with its label and field of view."""
    shape = scaled(pair.shape[1:], log_uniform(rng, 0.7, 1.6))
    grey, label = resized(pair[0], shape), resized(pair[1], shape, smooth=True)
    grey = (grey - grey.min()) / (np.ptp(grey) or 1)
    if rng.random() < 0.3:
        grey = np.minimum(grey, rng.uniform(0.5, 1)) ** log_uniform(rng, 0.6, 1.4)
    if rng.random() < 0.25:
        grey += log_uniform(rng, 0.005, 0.05) * grain(shape, rng.uniform(0, 1), rng)
    if rng.random() < 0.12:  # a skin layer hides all but the brighter parts
        skin = np.abs(grain(shape, rng.uniform(1, 3), rng) + rng.uniform(0, 1.5))
        grey = np.maximum(grey, skin * log_uniform(rng, 0.08, 0.45))
    layers = [np.pad(a, (0, max(side - shape[0], 0)), "symmetric") for a in (grey, label)]
    return [*layers, np.ones(layers[0].shape, bool)]


def drawn(source: Labelled, rng: np.random.Generator) -> list[np.ndarray]:
    """A picture made from labels alone: an OCT angiogram, a microscopy map, or now and then only noise."""
    chance, full = rng.random(), (SIDE, SIDE)
    inside = np.ones(full, bool)
    if chance < 0.07:
        return [simulated.vessel_free((1, *full), rng)[0], np.zeros(full, np.float32), inside]
    angiogram = chance < 0.65
    shape = scaled(full, rng.uniform(0.5, 0.9) if angiogram else rng.uniform(0.6, 1))
    zoom = source.zoom * (log_uniform(rng, 0.7, 1.5) if angiogram else log_uniform(rng, 0.5, 2.5))
    cover = np.zeros(shape, np.float32)
    for _ in range(1 + (rng.random() < 0.3)):
        cover = np.maximum(cover, resized(window(source.layers[1:2], round(SIDE / zoom), rng)[0], shape))
    cover = np.clip(cover, 0, 1)
    grey, label = (_angiogram if angiogram else _map)(cover, rng)
    return [resized(grey, full), np.clip(resized(label, full), 0, 1), inside]


def _angiogram(cover: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Arteries and veins over a mesh of capillaries, which counts as background."""
    shape = cover.shape
    label = np.clip((blur(cover, 0.7) - 0.17) / 0.2, 0, 1)  # the beam widens every vessel
    width = np.clip(ndimage.maximum_filter(blur(label, 2), 3), 0, 1)
    dimmest = rng.uniform(0.4, 0.85)
    vessels = label * (dimmest + (1 - dimmest) * width) * (1 + 0.07 * grain(shape, 12, rng))
    mesh, spacing = np.zeros(shape, np.float32), log_uniform(rng, 2, 5)
    for _ in range(rng.integers(1, 3)):
        field = grain(shape, tuple(spacing * rng.lognormal(0, 0.2, 2)), rng)
        field -= blur(field, 2 * spacing)
        distance = field / (np.hypot(*np.gradient(field)) + 0.02)
        lines = np.exp(-np.minimum((distance / rng.uniform(0.7, 1.3)) ** 2, 20))
        mesh = np.maximum(
            mesh, lines * np.clip(0.8 + rng.uniform(0.15, 0.45) * grain(shape, 2.5, rng), 0, 1.4)
        )
    mesh *= rng.uniform(0.3, 0.8) * np.clip(3.5 + 2 * grain(shape, 35, rng), 0, 1)  # with avascular zones
    mesh *= 1 - np.clip(blur(label, 3) * rng.uniform(0, 2.5), 0, 0.8)
    grey = blur(np.maximum(vessels, mesh), rng.uniform(0.4, 0.9))
    speckle = grain(shape, rng.choice([0, 0.5, 0.7]), rng)
    grey *= 1 + speckle * rng.uniform(0.1, 0.35) * (1 - rng.uniform(0.1, 0.7) * label)
    grey += np.abs(grain(shape, 0.5, rng)) * rng.uniform(0.02, 0.14) * (1 - 0.6 * label)
    if rng.random() < 0.3:  # the eye moves between scan lines
        grey += (
            (rng.random((shape[0], 1)) < 0.015) * rng.uniform(0.05, 0.3) * (1 + 0.5 * speckle) * (1 - label)
        )
    grey *= np.exp(rng.uniform(0, 0.2) * grain(shape, 50, rng))
    return np.clip(grey, 0, rng.uniform(0.75, 1.3)) ** log_uniform(rng, 0.7, 1.3), label


def _map(cover: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Vessels of very uneven brightness on a dark, noisy background."""
    shape = cover.shape
    grey = cover * blur(cover, rng.uniform(1, 5)) ** rng.uniform(0, 0.7)
    if rng.random() < 0.3:  # a narrow band shows only the walls of wide vessels
        grey *= 1 - rng.uniform(0.4, 0.9) * blur(cover, rng.uniform(1.5, 3)) ** 4
    grey *= np.exp(rng.uniform(0.1, 0.6) * grain(shape, rng.uniform(12, 50), rng))
    grey *= np.exp(rng.uniform(0, 0.3) * grain(shape, rng.uniform(0.7, 3), rng))
    grey = blur(grey, rng.uniform(0.3, 1.3))
    grey += log_uniform(rng, 0.01, 0.2) * np.abs(grain(shape, rng.uniform(15, 50), rng))
    clutter = np.abs(grain(shape, tuple(rng.uniform(0.6, 2.5, 2)), rng)) * log_uniform(rng, 0.005, 0.08)
    grey += clutter * np.exp(0.5 * grain(shape, 30, rng))
    if rng.random() < 0.4:  # specks
        grey += np.maximum(grain(shape, rng.uniform(1.5, 4), rng) - 3, 0) * rng.uniform(1, 4)
    grey += log_uniform(rng, 0.005, 0.1) * grain(shape, rng.uniform(0, 0.8), rng)
    return np.minimum(grey, log_uniform(rng, 0.7, 4)), np.clip((cover - 0.2) / 0.4, 0, 1)
