"""What describes a scanner, with typical ones and random ones."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from napari_vangan.synth.fields import log_uniform


@dataclass(frozen=True)
class Scanner:
    """Lengths are in voxels, frequencies in cycles per voxel, and strengths relative to a bright vessel."""

    # Light
    penetration: float = math.inf  # into blood, to 1/e
    diffuse: float = 0  # the share of light that enters a vessel from all sides, not from above
    shadow: float = 10  # how far below a vessel its shadow lasts
    glow: float = 0  # the light that reaches everywhere
    decay: float = math.inf  # in tissue, to 1/e
    contrast: float = 0.1  # the spread of brightness between vessels
    texture: float = 0  # and within one
    # Sound, or a microscope's optics
    aperture: float = 90  # the detector's half-angle, in degrees
    taper: float = 6  # of its edge, in degrees
    leak: float = 0  # the response outside it
    low_cut: float = 0
    low_order: float = 2  # the steepness of the low cut
    low_leak: float = 0  # the response below the low cut
    high_cut: float = 1  # a sharp one, which rings
    axial_blur: float = 0.6
    focus: float = 0.6  # lateral blur
    defocus: float = 0  # from a wrong speed of sound
    phase: float = 0  # of the detector's impulse response, in radians
    streaks: float = 0  # from too few views
    wraps: bool = False  # reconstructed by an FFT with no padding, so that edges leak across
    output: str = "signed"  # or "clipped", "rectified" or "envelope"
    # Artefacts
    noise: float = 0.02
    noise_grain: tuple[float, float, float] = (0, 0, 0)
    shot_noise: float = 0
    speckle: float = 0
    haze: float = 0
    flare: float = 0  # a wide halo round bright things
    echo: float = 0
    bands: float = 0  # horizontal reflections
    breathing: float = 0
    uneven_gain: float = 0
    skin: float = 0  # lies in the vessel-free top of the network's box
    hairs: int = 0
    sheet: float = 0  # a curved tissue boundary anywhere in the box
    blobs: int = 0
    slice_step: float = 1  # slices are acquired this far apart, then interpolated
    gamma: float = 1
    saturation: float = math.inf
    levels: int = 0  # quantisation steps up to a bright vessel; 0 for none
    margin: bool = False  # zero outside a round or slanted field of view


SCANNERS = {
    "rsom": Scanner(
        penetration=2.5, decay=45, aperture=50, low_cut=0.03, focus=0.9, output="clipped", speckle=0.01
    ),
    "rsom_envelope": Scanner(
        penetration=2.5, decay=50, aperture=35, low_cut=0.06, focus=1.5, output="envelope", noise=0.015
    ),
    "pact": Scanner(
        decay=90,
        aperture=80,
        low_cut=0.015,
        axial_blur=0.9,
        focus=0.9,
        noise=0.05,
        noise_grain=(0.7, 0.7, 0.7),
    ),
    "microscopy": Scanner(
        penetration=40,
        axial_blur=2.5,
        contrast=0.3,
        texture=0.15,
        shot_noise=0.08,
        haze=0.02,
        output="clipped",
    ),
}


def random_scanner(modality: str, rng: np.random.Generator, ringing: bool = False) -> Scanner:
    """A scanner from the wide range that the bundled model learns from; with `ringing`, a narrow-band one."""
    between, spread = rng.uniform, partial(log_uniform, rng)

    def sometimes(chance: float, value: float, otherwise: float = 0) -> float:
        return value if rng.random() < chance else otherwise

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
    if modality == "microscopy":
        return replace(
            common,
            penetration=sometimes(0.7, spread(10, 80), math.inf),
            shadow=spread(5, 60),
            glow=between(0.03, 0.3),
            decay=spread(40, 400),
            contrast=between(0.1, 0.7),
            texture=between(0, 0.35),
            axial_blur=spread(0.8, 6),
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
