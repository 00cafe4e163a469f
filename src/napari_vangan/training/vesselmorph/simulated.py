"""Simulated pictures: projections of synthetic scans, and OCT angiograms drawn from any vessel mask."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_vangan import synth
from napari_vangan.inference.pictures.levels import resized, scaled
from napari_vangan.synth.fields import log_uniform
from napari_vangan.training import patches, simulated
from napari_vangan.training.vesselmorph.growing import Shape, grown
from napari_vangan.training.vesselmorph.photographs import SIDE, Example, Labelled, enlarged, window
from napari_vangan.training.vesselmorph.textures import blur, grain


def projection(rng: np.random.Generator) -> np.ndarray:
    """The maximum along depth of a simulated scan, and of its true mask. Skin, hair and pools are left in."""
    while True:
        grey, mask = _projection(rng)
        # Labels with no signal, in the noise or under bright skin, would teach guessing.
        if 0 < mask.mean() < 1 and np.median(grey[mask]) > np.percentile(grey[~mask], 90):
            return np.stack([grey, mask])


def _projection(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    modality = str(rng.choice(["rsom", "pact", "microscopy"], p=[0.5, 0.22, 0.28]))
    shape = (int(rng.choice([48, 64, 72])), 128, 128)
    scene = simulated.any_scene(modality, rng)
    scanner, vessels, tissue = scene.scanner, scene.vessels, scene.tissue
    widest = min(vessels.diameter[1], 44)
    vessels = replace(
        vessels,
        diameter=(min(vessels.diameter[0], widest), widest),
        fraction=rng.uniform(0.08, 0.5) * 0.55 * widest / shape[0] / (2 if tissue else 1),
        top=min(vessels.top, 14),
        patch=0,
    )
    tissue = tissue and replace(
        tissue, water=min(tissue.water, 10), slope=tissue.slope / 3, dome=tissue.dome / 3
    )
    floor = min(max(scanner.noise, scanner.speckle / 2) * 3, 0.5)
    decay = max(scanner.decay, shape[0] / -np.log(floor))
    scanner = replace(scanner, decay=decay, skin=min(scanner.skin, log_uniform(rng, 0.08, 0.5)), margin=False)
    network = synth.grow(shape, vessels, rng, tissue)
    scan, labels = simulated.imaged(network, scanner, modality, rng)
    return scan.max(0), (labels & int(simulated.Label.VESSEL)).any(0)


def shown(pair: np.ndarray, side: int, rng: np.random.Generator) -> Example:
    """A projection at another size and contrast, with its label."""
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
    grey, label = (np.pad(a, (0, max(side - shape[0], 0)), "symmetric") for a in (grey, label))
    return Example(grey, label, np.ones(grey.shape, bool))


def traced(source: Labelled, zoom: float, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """The share of each pixel that is vessel, from one or two parts of a picture's label."""
    side = round(SIDE / (source.zoom * zoom))
    parts = [
        resized(window(source.layers[1:2], side, rng)[0], shape) for _ in range(1 + (rng.random() < 0.3))
    ]
    return np.clip(np.max(parts, 0), 0, 1)


def angiogram(source: Labelled, rng: np.random.Generator) -> Example:
    """An OCT angiogram made from labels alone, or now and then only noise."""
    if rng.random() < 0.1:
        return enlarged(simulated.vessel_free((1, SIDE, SIDE), rng)[0], np.zeros((SIDE, SIDE), np.float32))
    shape = scaled((SIDE, SIDE), rng.uniform(0.5, 0.9))
    return enlarged(*_angiogram(traced(source, log_uniform(rng, 0.7, 1.5), shape, rng), rng))


def _plexus(shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """The retina's capillaries: far denser than any bed that is labelled as vessel."""
    if rng.random() < 0.4:
        width, part = rng.uniform(1.2, 2.2), scaled(shape, 0.5)  # mirrored out, for speed
        cover, tones = grown(part, "capillaries", (width, 1.4 * width), rng.uniform(0.35, 0.6), rng)
        net = patches.mirror_pad(cover * np.exp(0.2 * tones), shape)
        return net * np.clip(0.9 + rng.uniform(0.1, 0.35) * grain(shape, 2, rng), 0, 1.4)
    mesh, spacing = np.zeros(shape, np.float32), log_uniform(rng, 2, 5)
    for _ in range(rng.integers(1, 3)):
        field = grain(shape, tuple(spacing * rng.lognormal(0, 0.2, 2)), rng)
        field -= blur(field, 2 * spacing)
        distance = field / (np.hypot(*np.gradient(field)) + 0.02)
        lines = np.exp(-np.minimum((distance / rng.uniform(0.7, 1.3)) ** 2, 20))
        mesh = np.maximum(
            mesh, lines * np.clip(0.8 + rng.uniform(0.15, 0.45) * grain(shape, 2.5, rng), 0, 1.4)
        )
    return mesh


def _angiogram(cover: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Arteries and veins over a mesh of capillaries, which counts as background."""
    shape = cover.shape
    label = np.clip((blur(cover, 0.7) - 0.17) / 0.2, 0, 1)  # the beam widens every vessel
    width = np.clip(ndimage.maximum_filter(blur(label, 2), 3), 0, 1)
    dimmest = rng.uniform(0.4, 0.85)
    vessels = label * (dimmest + (1 - dimmest) * width) * (1 + 0.07 * grain(shape, 12, rng))
    mesh = _plexus(shape, rng)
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
