"""Scanners drawn at random, for training."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from napari_vangan.synth.fields import log_uniform
from napari_vangan.synth.scanner import Scanner

ORGANS = {"rsom": 0.03, "pact": 0.25, "microscopy": 0.3}  # the chance of one in a scan


def _sometimes(rng: np.random.Generator, chance: float, value: float, otherwise: float = 0) -> float:
    return value if rng.random() < chance else otherwise


def random_scanner(modality: str, rng: np.random.Generator, ringing: bool = False) -> Scanner:
    """A scanner from the wide range that the bundled model learns from; with `ringing`, a narrow-band one."""
    between, spread, sometimes = rng.uniform, partial(log_uniform, rng), partial(_sometimes, rng)
    scanner = _instrument(modality, rng, ringing)
    organs = 0.4 if scanner.has_full_view else ORGANS[modality] * (not scanner.axial_tail)
    scanner = replace(
        scanner,
        contrast=sometimes(0.12, between(0.3, 0.7), scanner.contrast),
        beads=int(sometimes(0.08, spread(1, 5))),
        organs=int(sometimes(organs, spread(1, 3.5))),
        dye=sometimes(0.3 if modality == "microscopy" else 0.04, between(0.08, 0.45)),
        smoothing=sometimes(0.2, between(0.3, 0.75)),
    )
    if modality == "microscopy" or ringing:
        return scanner
    return replace(
        scanner,
        side_ghosts=sometimes(0.04, between(0.15, 0.5)),
        pick_up=sometimes(0.05 * (scanner.aperture < 90), spread(0.15, 1)),
        backlash=int(sometimes(0.03, between(1, 5))),
        elevation_blur=sometimes(0.03, between(1.5, 4.5)),
        ring_down=sometimes(0.02, between(3, 10)),
        ring_period=between(4, 11),
        decibels=sometimes(0.05 * (scanner.output != "signed"), between(25, 60)),
    )


def skin_scanner(rng: np.random.Generator) -> Scanner:
    """An RSOM over skin of any tone, at about 20 µm or with two bands at about 12 µm."""
    between, spread, sometimes = rng.uniform, partial(log_uniform, rng), partial(_sometimes, rng)
    scanner = random_scanner("rsom", rng)
    scanner = replace(scanner, skin=spread(0.08, 6), hairs=int(sometimes(0.55, spread(1, 7))), sheet=0)
    if rng.random() < 0.1:
        return scanner
    if rng.random() < 0.55:  # well kept, with few of the artefacts
        kept = (
            "skin",
            "hairs",
            "shadow",
            "taper",
            "low_order",
            "low_leak",
            "wraps",
            "levels",
            "smoothing",
            "noise_grain",
        )
        scanner = Scanner(contrast=between(0, 0.25), **{name: getattr(scanner, name) for name in kept})
    two_bands = rng.random() < 0.2
    return replace(
        scanner,
        penetration=spread(2, 25),
        diffuse=sometimes(0.5, between(0, 1)),
        decay=spread(25, 90),
        aperture=between(28, 62),
        low_cut=between(0.15, 0.37) ** 2,
        high_band=spread(0.5, 4) * two_bands,
        axial_blur=spread(0.3, 0.7) if two_bands else spread(0.4, 1.5),
        focus=between(0.8, 1.8) if two_bands else between(0.5, 2.1),
        phase=0,
        defocus=0,
        output=str(rng.choice(["envelope", "clipped", "signed", "rectified"], p=[0.58, 0.22, 0.14, 0.06])),
        noise=spread(0.005, 0.07),
        echo=sometimes(0.05, between(0.08, 0.3)),
        speckle=sometimes(0.5, spread(0.003, 0.04)),
    )


def _instrument(modality: str, rng: np.random.Generator, ringing: bool) -> Scanner:
    between, spread, sometimes = rng.uniform, partial(log_uniform, rng), partial(_sometimes, rng)
    fine = sometimes(0.55, between(0.4, 1.3))
    common = Scanner(
        contrast=between(0, 0.35),
        texture=sometimes(0.25, between(0, 0.25)),
        noise=spread(0.004, 0.11),
        noise_grain=(fine * between(0.5, 1.3), fine, fine),
        haze=sometimes(0.25, spread(0.01, 0.2)),
        flare=sometimes(0.15, between(0, 0.6)),
        uneven_gain=sometimes(0.4, between(0, 0.5)),
        blobs=int(sometimes(0.2, spread(1, 30))),
        levels=int(sometimes(0.3, spread(40, 400))),
        saturation=sometimes(0.08, between(0.5, 1), math.inf),
        margin=rng.random() < 0.05,
    )
    if not ringing and rng.random() < {"rsom": 0.03, "pact": 0.5, "microscopy": 0.25}[modality]:
        # A full view, in which vessels are only blurred, as in light-sheet microscopy or angiography.
        blur = spread(0.4, 1.8)
        return replace(
            common if rng.random() < 0.5 else Scanner(contrast=between(0, 0.15)),
            decay=sometimes(0.4, spread(60, 400), math.inf),
            axial_blur=blur,
            focus=blur,
            noise=spread(0.004, 0.22),
            shot_noise=sometimes(0.3, spread(0.03, 0.2)),
        )
    if modality == "microscopy":
        return replace(
            common,
            penetration=sometimes(0.7, spread(6, 80), math.inf),
            diffuse=sometimes(0.4, between(0, 1)),
            shadow=spread(5, 60),
            glow=between(0.03, 0.3),
            decay=spread(40, 400),
            contrast=between(0.1, 0.7),
            texture=between(0, 0.35),
            axial_blur=spread(1.2, 6),
            axial_tail=sometimes(0.88, between(4, 20)),
            focus=between(0.4, 1.4),
            output="clipped",
            noise=spread(0.003, 0.08),
            shot_noise=sometimes(0.8, spread(0.03, 0.3)),
            haze=sometimes(0.6, spread(0.005, 0.12)),
            flare=sometimes(0.5, between(0, 0.5)),
            blobs=int(sometimes(0.4, spread(3, 80))),
            slice_step=sometimes(0.7, between(1.5, 5.5), 1),
            saturation=sometimes(0.35, spread(0.25, 1), math.inf),
        )
    acoustic = replace(
        common,
        shadow=spread(1, 300),
        taper=spread(1, 15),
        leak=sometimes(0.3, between(0, 0.25)),
        low_order=between(1, 4),
        low_leak=sometimes(0.4, spread(0.02, 0.5)),
        wraps=rng.random() < 0.4,
        high_cut=sometimes(0.2, between(0.2, 0.5), 1),
        speckle=sometimes(0.45, spread(0.005, 0.13)),
        echo=sometimes(0.2, between(0.08, 0.5)),
    )
    if ringing or rng.random() < (0.35 if modality == "pact" else 0.04):
        # A narrow band of any phase: vessels ring, and may be dark between bright lobes.
        centre = between(0.07, 0.2)
        return replace(
            acoustic,
            decay=spread(60, 400),
            aperture=between(35, 89),
            low_cut=centre * between(0.6, 1.1),
            low_leak=0,
            axial_blur=between(0.08, 0.2) / centre,
            focus=between(0.08, 0.2) / centre,
            defocus=sometimes(0.5, between(-4, 4)),
            phase=between(-math.pi, math.pi),
            streaks=sometimes(0.7, between(0.1, 0.9)),
            sheet=sometimes(0.6, spread(0.05, 0.5)),
            blobs=int(sometimes(0.6, spread(1, 20))),
            contrast=between(0.1, 0.5),
            echo=0,
        )
    if modality == "pact":
        blur = spread(0.4, 1.8)
        return replace(
            acoustic,
            penetration=sometimes(0.4, spread(3, 40), math.inf),
            diffuse=between(0, 1),
            glow=between(0, 0.4),
            decay=spread(35, 400),
            aperture=min(between(40, 110), 90),
            low_cut=sometimes(0.9, spread(0.005, 0.1)),
            axial_blur=blur * between(0.7, 1.3),
            focus=blur,
            defocus=sometimes(0.2, between(-3, 3)),
            phase=sometimes(0.1, between(-1.5, 1.5)),
            streaks=sometimes(0.4, between(0.1, 0.9)),
            output=str(rng.choice(["signed", "clipped", "rectified", "envelope"], p=[0.65, 0.2, 0.05, 0.1])),
            sheet=sometimes(0.3, spread(0.05, 0.5)),
        )
    skin = sometimes(0.3, spread(0.1, 1.6))
    if rng.random() < 0.42:  # a well-kept RSOM at 532 nm, with few of the artefacts
        envelope = rng.random() < 0.6
        return Scanner(
            penetration=spread(1.6, 3.6),
            shadow=acoustic.shadow,
            decay=spread(24, 90),
            contrast=between(0, 0.15),
            aperture=between(25, 45) if envelope else between(30, 80),
            taper=acoustic.taper,
            low_cut=sometimes(0.9, between(0.1, 0.45) ** 2),
            low_order=acoustic.low_order,
            low_leak=acoustic.low_leak,
            high_cut=acoustic.high_cut,
            axial_blur=spread(0.3, 1),
            focus=spread(0.3, 1.6),
            wraps=acoustic.wraps,
            output="envelope" if envelope else str(rng.choice(["clipped", "signed"], p=[0.85, 0.15])),
            noise=spread(0.006, 0.09),
            noise_grain=(common.noise_grain[0], (lateral := sometimes(0.4, fine)), lateral),
            levels=common.levels,
            breathing=sometimes(0.2, between(0.3, 2)),
            skin=skin,
        )
    if rng.random() < 0.25:  # far from the focus, or at a low frequency: blurred, speckled and echoing
        return replace(
            acoustic,
            penetration=spread(1.6, 4),
            decay=spread(28, 90),
            aperture=between(25, 60),
            low_cut=between(0.1, 0.42) ** 2,
            axial_blur=spread(0.5, 1.8),
            focus=between(1.8, 3.6),
            output=str(rng.choice(["clipped", "envelope"], p=[0.35, 0.65])),
            noise=spread(0.006, 0.06),
            speckle=sometimes(0.85, spread(0.015, 0.13)),
            echo=sometimes(0.7, between(0.15, 0.5)),
            skin=skin / 2,
        )
    return replace(
        acoustic,
        penetration=sometimes(0.88, spread(1.4, 4.5), spread(5, 40)),
        diffuse=sometimes(0.25, between(0, 0.6)),
        glow=sometimes(0.25, between(0, 0.15)),
        decay=spread(22, 160),
        aperture=spread(24, 80),
        low_cut=sometimes(0.88, between(0.1, 0.45) ** 2),
        axial_blur=spread(0.35, 1.6),
        focus=between(0.6, 1.85) ** 2,
        defocus=sometimes(0.1, between(-4, 4)),
        phase=sometimes(0.08, between(-1, 1)),
        streaks=sometimes(0.1, between(0.1, 0.5)),
        output=str(rng.choice(["signed", "clipped", "rectified", "envelope"], p=[0.1, 0.35, 0.05, 0.5])),
        bands=sometimes(0.15, spread(0.02, 0.25)),
        breathing=sometimes(0.25, between(0.3, 2.5)),
        skin=skin,
        hairs=int(sometimes(0.3, between(1, 5))) if skin else 0,
        gamma=sometimes(0.1, between(0.6, 1.5), 1),
    )
