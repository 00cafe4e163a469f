"""What describes a scanner, and typical ones."""

import math
from dataclasses import dataclass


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
    high_band: float = 0  # the gain added to the upper of two bands, when each is scaled to its own peak
    axial_blur: float = 0.6
    focus: float = 0.6  # lateral blur
    axial_tail: float = 0  # the reach in depth of the out-of-focus light, in a scattering tissue
    elevation_blur: float = 0  # more along y or x alone, as across a linear array
    ring_down: float = 0  # how far a poorly damped transducer rings, to 1/e
    ring_period: float = 7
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
    side_ghosts: float = 0  # the grating lobes of a sparse array
    pick_up: float = 0  # electrical streaks along whole scan lines
    backlash: int = 0  # between the outward and return lines of a raster
    bands: float = 0  # horizontal reflections
    breathing: float = 0
    uneven_gain: float = 0
    skin: float = 0  # the melanin of the epidermis, if the network has one
    hairs: int = 0
    sheet: float = 0  # a curved tissue boundary anywhere in the box
    blobs: int = 0  # no brighter than vessels, such as cells
    beads: int = 0  # far brighter, such as bubbles
    organs: int = 0  # and pools of blood
    dye: float = 0  # leaked round some of the vessels
    smoothing: float = 0  # of the finished scan, noise included
    decibels: float = 0  # the range of a scan that is saved on a logarithmic scale
    slice_step: float = 1  # slices are acquired this far apart, then interpolated
    gamma: float = 1
    saturation: float = math.inf
    levels: int = 0  # quantisation steps up to a bright vessel; 0 for none
    margin: bool = False  # zero outside a round or slanted field of view

    @property
    def has_full_view(self) -> bool:
        """Whether it only blurs, and alike in every direction."""
        return self.aperture == 90 and not self.low_cut and self.axial_blur == self.focus


SCANNERS = {
    "rsom": Scanner(
        penetration=2.5, decay=45, aperture=50, low_cut=0.03, focus=0.9, output="clipped", speckle=0.01
    ),
    "rsom_envelope": Scanner(
        penetration=2.5, decay=50, aperture=35, low_cut=0.06, focus=1.5, output="envelope", noise=0.015
    ),
    "skin": Scanner(
        penetration=4,
        decay=45,
        aperture=45,
        low_cut=0.06,
        focus=0.9,
        output="envelope",
        noise=0.015,
        speckle=0.01,
        skin=0.8,
        hairs=2,
    ),
    "tumour": Scanner(
        penetration=4, decay=50, aperture=45, low_cut=0.05, focus=1, output="envelope", speckle=0.01, skin=0.2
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
