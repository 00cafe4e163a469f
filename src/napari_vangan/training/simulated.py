"""Pairs of simulated scans and true masks, from vessels and scanners drawn at random."""

from dataclasses import dataclass, replace

import numpy as np

from napari_vangan import synth
from napari_vangan.inference.normalise import LIMIT, estimate_levels
from napari_vangan.synth.fields import grain, log_uniform

SHAPE = (96, 120, 120)
MODALITY_SHARES = {"rsom": 0.66, "pact": 0.22, "microscopy": 0.12}


@dataclass(frozen=True)
class Scene:
    scanner: synth.Scanner
    vessels: synth.Vessels


def random_vessels(
    modality: str, depth: int, rng: np.random.Generator, diameter: tuple[float, float] | None = None
) -> synth.Vessels:
    kind = str(rng.choice(synth.KINDS, p=[0.7, 0.14, 0.08, 0.08]))
    wide = rng.random() < (0.08 if modality == "rsom" else 0.25)
    widest = rng.uniform(30, 80) if wide else rng.uniform(3, 30)
    thinnest = min(log_uniform(rng, 2, 6), widest)
    if kind == "capillaries":
        thinnest = log_uniform(rng, 2.5, 9)
        widest = 2 * thinnest
    thinnest, widest = diameter or (thinnest, widest)
    crowding = 2.5 if modality == "microscopy" else 1
    return synth.Vessels(
        kind=kind,
        diameter=(thinnest, widest),
        fraction=min(widest * log_uniform(rng, 0.0015, 0.007) * crowding, widest / 80, 0.4),
        loops=rng.uniform(0, 0.6),
        tortuosity=log_uniform(rng, 0.08, 0.45),
        flatness=rng.uniform(0.3, 0.95) if modality == "rsom" else rng.uniform(0, 0.95),
        top=rng.uniform(0, depth / 4) * (rng.random() < (0.7 if modality == "rsom" else 0.2)),
        touching=rng.random() < 0.6,
    )


def random_scene(modality: str, rng: np.random.Generator, ringing: bool = False) -> Scene:
    shape = SHAPE
    scanner, vessels = synth.random_scanner(modality, rng, ringing), random_vessels(modality, shape[0], rng)
    if scanner.skin:
        vessels = replace(vessels, top=rng.uniform(8, 26))
    # Keep the deepest vessels within reach of the noise: labels with no signal would teach guessing.
    floor = max(scanner.noise, scanner.speckle / 2) * 1.2
    scanner = replace(scanner, decay=max(scanner.decay, (shape[0] - vessels.top) / -np.log(floor)))
    if scanner.low_cut > 0.04 and not np.isfinite(scanner.penetration):  # wider ones would show only walls
        widest = min(vessels.diameter[1], rng.uniform(0.6, 1.6) / scanner.low_cut)
        narrowed = random_vessels(modality, shape[0], rng, (min(vessels.diameter[0], widest), widest))
        vessels = replace(narrowed, top=vessels.top, fraction=narrowed.fraction / 2)
    if ringing:  # for slabs, which are cut where vessels lie along them
        widest, flatness = rng.uniform(4, 13), rng.uniform(0.7, 0.97)
        diameter, fraction = (rng.uniform(2.5, 4), widest), widest * log_uniform(rng, 0.0015, 0.005)
        vessels = replace(
            vessels, kind="tree", diameter=diameter, fraction=fraction, flatness=flatness, top=0
        )
    return Scene(scanner, vessels)


def random_pair(
    modality: str, rng: np.random.Generator, ringing: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """A normalised scan and its mask."""
    scene = random_scene(modality, rng, ringing)
    vessels = scene.vessels
    if rng.random() < (0.04 if modality == "rsom" else 0.1):
        return normalised(vessel_free(SHAPE, rng)), np.zeros(SHAPE, bool)
    chance = rng.random()
    if chance < 0.025:
        vessels = replace(vessels, fraction=0)
    elif chance < 0.07:
        vessels = replace(vessels, fraction=1e-4)  # a single vessel
    scan, mask = imaged(grown(vessels, SHAPE, rng), scene.scanner, modality, rng)
    if modality == "pact" and rng.random() < (0.15 if ringing else 0.35):  # z need not be depth
        order = rng.permutation(3)
        flip = int(rng.choice([1, -1]))
        scan, mask = scan[::flip].transpose(order), mask[::flip].transpose(order)
    return normalised(scan), np.ascontiguousarray(mask)


def grown(vessels: synth.Vessels, shape: tuple[int, int, int], rng: np.random.Generator) -> synth.Network:
    cut = vessels.top > 0 and rng.random() < 0.25
    network = synth.grow(shape, replace(vessels, top=0) if cut else vessels, rng)
    if cut:  # vessels pressed flat against the surface
        network.top = vessels.top
        network.depth[: int(vessels.top)] = -1
    return network


def imaged(
    network: synth.Network, scanner: synth.Scanner, modality: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A scan, and the mask that is to be found in it."""
    scan, mask = synth.simulate(network, scanner, rng), network.mask
    if modality == "microscopy":
        mask = with_axial_blur(mask, round(0.9 * scanner.axial_blur + 0.2 * (scanner.slice_step - 1)))
    if scanner.margin:
        mask &= ~outside_view(scan)
    return scan, mask


def vessel_free(shape: tuple[int, int, int], rng: np.random.Generator) -> np.ndarray:
    """Noise of any grain, with or without haze."""
    field = grain(shape, rng.uniform(0.5, 3.8) ** 2 * rng.lognormal(0, rng.choice([0, 0.35]), 3), rng)
    field = (field, np.abs(field), np.maximum(field, 0), np.exp(field / 2))[rng.integers(4)]
    if rng.random() < 0.4:
        field += log_uniform(rng, 0.02, 3) * grain(shape, 0, rng)
    if rng.random() < 0.4:
        field += log_uniform(rng, 0.3, 4) * grain(shape, rng.uniform(6, 30), rng)
    if rng.random() < 0.3:
        field *= np.exp(-np.arange(shape[0], dtype=np.float32) / rng.uniform(20, 100))[:, None, None]
    return field


def with_axial_blur(mask: np.ndarray, reach: int) -> np.ndarray:
    """Microscopists label what they see, which is longer in depth than the vessel."""
    grown = mask.copy()
    for shift in range(1, reach + 1):
        grown[shift:] |= mask[:-shift]
        grown[:-shift] |= mask[shift:]
    return grown


def outside_view(scan: np.ndarray) -> np.ndarray:
    """Voxels with nothing but zeros from there down."""
    return np.logical_and.accumulate(scan[::-1] == 0)[::-1]


def normalised(scan: np.ndarray) -> np.ndarray:
    scan = np.ascontiguousarray(scan)
    levels = estimate_levels(scan[::2, ::3].reshape(-1, scan.shape[2]))
    return np.clip(levels.apply(scan), -LIMIT, LIMIT) if levels.scale else np.zeros_like(scan)
