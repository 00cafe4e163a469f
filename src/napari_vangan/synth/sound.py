"""From absorbed light to a reconstructed image.

In a uniform medium, propagation to the detector and reconstruction are together one filter in k-space:
the detector keeps a cone of directions and a band of frequencies.
"""

import numpy as np
from scipy import fft

from napari_vangan.synth.fields import along
from napari_vangan.synth.scanner import Scanner

PADDING = (16, 8, 8)  # keeps the filter's near field from wrapping round the box
BAND_SPLIT = 0.3  # RSOM parts its two bands near 42 MHz, which is this many cycles in a voxel of 12 µm
TAIL_SHARE = 0.55  # of the light, where there is an axial tail
TAIL_ASPECT = 5  # how many times longer than wide that tail is
RINGS = 512  # steps of lateral frequency in the response table


class Detector:
    def __init__(self, shape: tuple[int, ...], scanner: Scanner, rng: np.random.Generator) -> None:
        self.box = tuple(slice(side) for side in shape)
        padding = (PADDING[0], 0, 0) if scanner.wraps else PADDING
        self.padded = [fft.next_fast_len(n + pad, real=True) for n, pad in zip(shape, padding, strict=True)]
        kz = fft.fftfreq(self.padded[0])[:, None]
        ky, kx = fft.fftfreq(self.padded[1])[:, None], fft.rfftfreq(self.padded[2])
        oval = rng.lognormal(0, 0.08)
        lateral = np.hypot(ky * oval, kx / oval)
        table = _response(kz, np.linspace(0, lateral.max(), RINGS), scanner).astype(np.complex64)
        self.response = table[:, np.rint(lateral / lateral.max() * (RINGS - 1)).astype(int)]
        if scanner.elevation_blur:
            across = (ky, kx)[rng.integers(2)]
            self.response *= np.exp(-np.minimum(2 * (np.pi * across * scanner.elevation_blur) ** 2, 20))
        if scanner.streaks:
            views = rng.uniform(-1, 1, rng.integers(20, 120)).astype(np.float32)
            bearing = (np.arctan2(ky, kx) / np.pi * len(views)).astype(int) % len(views)
            self.response *= 1 + scanner.streaks * views[bearing]

    def image(self, pressure: np.ndarray) -> np.ndarray:
        spectrum = fft.rfftn(pressure, self.padded)
        spectrum *= self.response
        return np.ascontiguousarray(fft.irfftn(spectrum, self.padded, overwrite_x=True)[self.box])

    def speckle(self, rng: np.random.Generator) -> np.ndarray:
        """The image of countless tiny absorbers, with unit variance."""
        white = (rng.random((*self.response.shape, 2), np.float32) - 0.5).view(np.complex64)[..., 0]
        field = fft.irfftn(white * self.response, self.padded, overwrite_x=True)[self.box]
        return field / field[::2, ::2, ::2].std()


def _response(kz: np.ndarray, lateral: np.ndarray, scanner: Scanner) -> np.ndarray:
    k = np.hypot(kz, lateral)
    gain = np.exp(-2 * np.pi**2 * ((kz * scanner.axial_blur) ** 2 + (lateral * scanner.focus) ** 2))
    if scanner.axial_tail:
        tail = np.exp(-2 * (np.pi * scanner.axial_tail) ** 2 * (kz**2 + (lateral / TAIL_ASPECT) ** 2))
        gain *= 1 - TAIL_SHARE + TAIL_SHARE * tail
    if scanner.aperture < 90:
        beyond = (np.degrees(np.arctan2(lateral, np.abs(kz))) - scanner.aperture) / scanner.taper
        gain *= scanner.leak + (1 - scanner.leak) * (0.5 - 0.5 * np.tanh(beyond))
    if scanner.low_cut:
        gain *= 1 - (1 - scanner.low_leak) / (1 + (k / scanner.low_cut) ** scanner.low_order)
    if scanner.high_band:
        gain *= 1 + scanner.high_band / (1 + (BAND_SPLIT / (k + 1e-6)) ** 8)
    gain *= (k <= scanner.high_cut) & (gain > 1e-7)
    if scanner.ring_down:  # a damped cosine after each echo
        pole, delay = (
            np.exp(-1 / scanner.ring_down + 2j * np.pi / scanner.ring_period),
            np.exp(-2j * np.pi * kz),
        )
        gain = gain * (1 / (1 - pole * delay) + 1 / (1 - pole.conjugate() * delay)) / 2
    return gain * np.exp(1j * np.sign(kz) * (scanner.phase + 2 * np.pi * scanner.defocus * (k - np.abs(kz))))


def detect(signed: np.ndarray, output: str) -> np.ndarray:
    """What the scanner's software makes of the signed reconstruction."""
    if output == "envelope":
        lag = np.subtract.outer(np.arange(len(signed)), np.arange(len(signed)))
        hilbert = np.divide(2 / np.pi, lag, where=lag % 2 == 1, out=np.zeros(lag.shape))
        return np.sqrt(signed**2 + along(hilbert, signed, 0) ** 2)
    if output == "rectified":
        return np.abs(signed)
    return np.maximum(signed, 0) if output == "clipped" else signed
