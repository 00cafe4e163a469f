"""Pairs of simulated scans and true masks, from vessels and scanners drawn at random."""

from dataclasses import dataclass, replace
from enum import IntFlag
from typing import NamedTuple

import numpy as np

from napari_vangan import synth
from napari_vangan.inference.normalise import estimate_levels
from napari_vangan.settings import MODALITIES
from napari_vangan.synth import sound
from napari_vangan.synth.fields import blur, grain, log_uniform
from napari_vangan.synth.tissue import shape_layers, thin_skin

SHAPE = (96, 120, 120)
MODALITY_SHARES = {"rsom": 0.64, "pact": 0.21, "microscopy": 0.15}
TISSUE_SHARES = {"rsom": 0.5, "pact": 0.12, "microscopy": 0}  # of scans that show a surface under water
DENSE = (0.06, 0.42)  # the share of vessel in a dense bed
WIDEST_IN_FULL_VIEW = 45  # in voxels; there, the inside of a wider vessel would look just like an organ's
VISIBLE = 0.08  # people label a microscope's out-of-focus light down to this share of a vessel's brightness


class Label(IntFlag):
    """The bits of a voxel's label."""

    VESSEL = 1
    CENTRE_LINE = 2
    NEAR = 4  # in a vessel, or within a voxel of one
    EPIDERMIS = 8
    HAIR = 16  # marked in pictures only


class Pair(NamedTuple):
    scan: np.ndarray  # normalised, with depth along its first axis
    labels: np.ndarray
    modality: int
    has_vessels: bool


@dataclass(frozen=True)
class Scene:
    scanner: synth.Scanner
    vessels: synth.Vessels
    tissue: synth.Tissue | None = None


def random_vessels(
    modality: str, depth: int, rng: np.random.Generator, diameter: tuple[float, float] | None = None
) -> synth.Vessels:
    kind = str(rng.choice(synth.KINDS, p=[0.62, 0.14, 0.09, 0.07, 0.08]))
    wide = rng.random() < {"rsom": 0.08, "pact": 0.22, "microscopy": 0.4}[modality]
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


def even_bed(vessels: synth.Vessels, fraction: float, rng: np.random.Generator) -> synth.Vessels:
    """Vessels of much one width."""
    thinnest = log_uniform(rng, 3, 10)
    return replace(
        vessels,
        kind=str(rng.choice(["tangle", "strings", "capillaries", "tumour"], p=[0.45, 0.2, 0.2, 0.15])),
        diameter=(thinnest, thinnest * rng.uniform(1, 2)),
        fraction=min(fraction, thinnest / 12),
        tortuosity=log_uniform(rng, 0.02, 0.4),
        touching=True,
    )


def within_reach(scanner: synth.Scanner, vessels: synth.Vessels, depth: float) -> synth.Scanner:
    """Keep vessels at `depth` above the noise: labels with no signal would teach guessing."""
    scanner = replace(
        scanner,
        shadow=min(scanner.shadow, 0.25 * scanner.penetration / max(vessels.fraction, vessels.patch, 1e-3)),
    )
    floor = max(scanner.noise, scanner.speckle / 2) * 1.2
    return replace(scanner, decay=max(scanner.decay, depth / -np.log(floor)))


def tissue_scene(modality: str, rng: np.random.Generator) -> Scene:
    """Skin or a tumour under water."""
    domed = rng.random() < 0.35
    tissue = synth.Tissue(
        water=rng.uniform(-2, 10 if domed else 24),
        slope=rng.uniform(0.3, 1.8) if rng.random() < 0.07 else abs(rng.normal(0, 0.08 if domed else 0.17)),
        dome=rng.uniform(15, 65) * rng.choice([1, -0.5], p=[0.9, 0.1]) * domed,
        dome_width=rng.uniform(24, 65),
        waves=rng.uniform(0, 4),
        wavelength=rng.uniform(10, 40),
        epidermis=log_uniform(rng, 1.2, 5) if domed else log_uniform(rng, 2, 13),
        ridges=rng.uniform(0, 0.2) * (rng.random() < 0.6),
    )
    scanner = synth.skin_scanner(rng) if modality == "rsom" else synth.random_scanner(modality, rng)
    if domed or modality != "rsom":
        scanner = replace(scanner, skin=log_uniform(rng, 0.08, 6), sheet=0)
    thinnest, widest = log_uniform(rng, 2, 4.2), log_uniform(rng, 6, 22)
    thinnest = min(max(thinnest, 1.4 * scanner.focus), widest)  # a thinner one would be lost in the blur
    vessels = synth.Vessels(
        kind="tumour" if rng.random() < (0.5 if domed else 0.15) else "tree",
        diameter=(thinnest, widest),
        fraction=widest * log_uniform(rng, 0.0007, 0.004),
        loops=rng.uniform(0, 0.7),
        tortuosity=log_uniform(rng, 0.1, 0.4),
        flatness=rng.uniform(0.6, 0.97),
        top=rng.uniform(0.5, 10),
        touching=rng.random() < 0.4,
        plexus=rng.uniform(2, 24) * (rng.random() < 0.8),
        papillae=rng.uniform(0, 3) * (rng.random() < 0.3),
        patch=rng.uniform(0.1, 0.4) * (rng.random() < 0.06),
    )
    if rng.random() < 0.13:
        vessels = even_bed(vessels, rng.uniform(*DENSE), rng)
    return Scene(within_reach(scanner, vessels, 0.75 * SHAPE[0]), vessels, tissue)


def random_scene(modality: str, rng: np.random.Generator, ringing: bool = False) -> Scene:
    """Vessels in a level block of tissue, and a scanner."""
    shape = SHAPE
    scanner, vessels = synth.random_scanner(modality, rng, ringing), random_vessels(modality, shape[0], rng)
    if scanner.has_full_view and vessels.diameter[1] > WIDEST_IN_FULL_VIEW:
        vessels = random_vessels(
            modality, shape[0], rng, (vessels.diameter[0], rng.uniform(20, WIDEST_IN_FULL_VIEW))
        )
    if scanner.has_full_view and rng.random() < 0.45:
        vessels = even_bed(vessels, rng.uniform(0.07, 0.65) ** 2, rng)
    elif rng.random() < (0.08 if modality == "rsom" else 0.12):
        vessels = even_bed(vessels, rng.uniform(*DENSE), rng)
    elif rng.random() < 0.07:
        vessels = replace(vessels, patch=rng.uniform(0.1, 0.4))
    if scanner.skin:
        vessels = replace(vessels, top=rng.uniform(8, 26))
    scanner = within_reach(scanner, vessels, shape[0] - vessels.top)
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


def any_scene(modality: str, rng: np.random.Generator, ringing: bool = False) -> Scene:
    in_water = not ringing and rng.random() < TISSUE_SHARES[modality]
    return tissue_scene(modality, rng) if in_water else random_scene(modality, rng, ringing)


def random_pair(modality: str, rng: np.random.Generator, ringing: bool = False) -> Pair:
    """A scan of any kind that the bundled model should know, and its labels."""
    index = MODALITIES.index(modality)
    if rng.random() < (0.03 if modality == "rsom" else 0.07):
        return empty_pair(index, rng)
    scene = any_scene(modality, rng, ringing)
    scanner, vessels = scene.scanner, scene.vessels
    chance = rng.random()
    if chance < 0.025:
        vessels = replace(vessels, fraction=0)
        scanner = replace(scanner, blobs=int(log_uniform(rng, 0.5, 300)))
    elif chance < (0.45 if scanner.organs else 0.08 if modality == "rsom" else 0.15):
        vessels = replace(vessels, fraction=1e-4, plexus=0, patch=0)  # a single vessel
        if rng.random() < 0.6:
            width = log_uniform(rng, 3, 14)
            vessels = replace(
                vessels, kind="tangle", diameter=(width, width), tortuosity=log_uniform(rng, 0.01, 0.3)
            )
    if vessels.kind in ("strings", "tangle") and rng.random() < 0.45:  # or they would be taken for streaks
        vessels = replace(vessels, aligned=True, tortuosity=0)
    scan, labels = imaged(grown(replace(scene, vessels=vessels), SHAPE, rng), scanner, modality, rng)
    return Pair(normalised(scan, wide=True), labels, index, bool((labels & int(Label.VESSEL)).any()))


def empty_pair(modality: int, rng: np.random.Generator) -> Pair:
    return Pair(normalised(vessel_free(SHAPE, rng), wide=True), np.zeros(SHAPE, np.uint8), modality, False)


def grown(scene: Scene, shape: tuple[int, int, int], rng: np.random.Generator) -> synth.Network:
    vessels = scene.vessels
    cut = not scene.tissue and vessels.top > 0 and rng.random() < 0.25
    network = synth.grow(shape, replace(vessels, top=0) if cut else vessels, rng, scene.tissue)
    if cut:  # vessels pressed flat against the surface
        network.top = vessels.top
        network.depth[: int(vessels.top)] = -1
    return network


def label_reach(scanner: synth.Scanner, modality: str) -> int:
    """How far a label runs past its vessel in depth."""
    excess = 1.15 * (scanner.axial_blur - scanner.focus) + 0.2 * (scanner.slice_step - 1)
    return max(round(excess), 0) if modality == "microscopy" else 0


def imaged(
    network: synth.Network, scanner: synth.Scanner, modality: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A scan, and each voxel's `Label`."""
    if scanner.skin and network.layers is None and network.top >= 5:
        network.layers = shape_layers(network.shape, thin_skin(network.top, rng), rng)
    scan, reach = synth.simulate(network, scanner, rng), label_reach(scanner, modality)
    mask, near = with_axial_blur(network.mask, reach), with_axial_blur(network.depth > -1, reach)
    if scanner.axial_tail:
        glow = glowing(network.mask, scanner)
        mask, near = mask | (glow > VISIBLE), near | (glow > VISIBLE / 2)
    if scanner.margin:
        mask &= ~outside_view(scan)
    labels = mask.view(np.uint8) | near.view(np.uint8) * np.uint8(Label.NEAR)
    labels[network.centre_lines() & mask] |= np.uint8(Label.CENTRE_LINE)
    if network.layers and scanner.skin:
        # Rounded with one offset for the whole scan, so that a thin layer keeps its thickness on average.
        z = np.arange(len(scan))[:, None, None] + rng.uniform(-0.5, 0.5)
        labels[(z > network.layers.surface) & (z < network.layers.base)] |= np.uint8(Label.EPIDERMIS)
    return scan, labels


def vessel_free(shape: tuple[int, int, int], rng: np.random.Generator) -> np.ndarray:
    """Noise of any grain, with or without haze."""
    field = grain(shape, rng.uniform(0.3, 3.8) ** 2 * rng.lognormal(0, rng.choice([0, 0.35]), 3), rng)
    field = (field, np.abs(field), np.maximum(field, 0), np.exp(field / 2))[
        rng.choice(4, p=[0.2, 0.4, 0.2, 0.2])
    ]
    if rng.random() < 0.4:
        field += log_uniform(rng, 0.02, 3) * grain(shape, 0, rng)
    if rng.random() < 0.4:
        field += log_uniform(rng, 0.3, 4) * grain(shape, rng.uniform(6, 30), rng)
    if rng.random() < 0.3:
        field *= np.exp(-np.arange(shape[0], dtype=np.float32) / rng.uniform(20, 100))[:, None, None]
    return field * rng.choice([1, 1, 1, -1])


def with_axial_blur(mask: np.ndarray, reach: int) -> np.ndarray:
    """Microscopists label what they see, which is longer in depth than the vessel."""
    grown = mask.copy()
    for shift in range(1, reach + 1):
        grown[shift:] |= mask[:-shift]
        grown[:-shift] |= mask[shift:]
    return grown


def glowing(mask: np.ndarray, scanner: synth.Scanner) -> np.ndarray:
    """How bright the out-of-focus light of evenly lit vessels is. A wide vessel's reaches furthest."""
    across = scanner.axial_tail / sound.TAIL_ASPECT
    return sound.TAIL_SHARE * blur(mask.astype(np.float32), (scanner.axial_tail, across, across))


def outside_view(scan: np.ndarray) -> np.ndarray:
    """Voxels with nothing but zeros from there down."""
    return np.logical_and.accumulate(scan[::-1] == 0)[::-1]


def normalised(scan: np.ndarray, wide: bool) -> np.ndarray:
    """In units of the bright level or, with `wide`, in the units of the tissue preset."""
    scan = np.ascontiguousarray(scan)
    levels = estimate_levels(scan[::2, ::3].reshape(-1, scan.shape[2]))
    levels = levels.tied_to_noise() if wide else levels
    return np.clip(levels.apply(scan), -levels.limit, levels.limit) if levels.scale else np.zeros_like(scan)
