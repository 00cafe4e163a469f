"""What the user's scans show of their scanner, beyond the simulator's settings.

Three things are read from them, none tied to a particular fault: the background between the vessels, a linear
response of any shape, and noise of any grain that grows with the signal.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, signal

from napari_vangan.io.masks import widened

REACH = 18  # of a response, in voxels
STEPS = (1, 0.5)  # the share of each correction that a response takes
RIDGE = 0.1  # a response stays flat where the vessels' power is below this share of its mean
SLACK = 2.5  # power up to this multiple of the simulation's may come from the vessels' shapes, not from noise
CHANCE = 4  # times the median energy of a kernel, up to which its taps are dropped
QUIET = 0.1  # noise below this share of the signal is not worth drawing
FAINT = 0.25  # vessels below this share of the bright level count for less
MARGINS = (8, 5, 3, 1)  # voxels round a vessel that are not background: the widest that leaves enough
REFILLS = 5

_OFFSETS = np.arange(-REACH, REACH + 1)
_SIDES = (len(_OFFSETS),) * 3
_WINDOW = ((REACH + 2 - np.linalg.norm(np.indices(_SIDES) - REACH, axis=0)) / 5).clip(0, 1).astype(np.float32)


def background_of(block: np.ndarray, occupied: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The block, with what is `occupied` filled from elsewhere: from the same depth if it can be."""
    for margin in MARGINS:
        hole = widened(occupied, margin)
        if hole.mean() < 0.5:
            break
    background = np.where(hole, 0, block)
    for attempt in range(2 * REFILLS):
        if not hole.any():
            break
        shift = (rng.integers(block.shape) * (attempt >= REFILLS, 1, 1)).tolist()
        background = np.where(hole, np.roll(background, shift, (0, 1, 2)), background)
        hole = hole & np.roll(hole, shift, (0, 1, 2))
    return background


class Spectra(NamedTuple):
    """Of the fine detail near vessels, each of which is scaled to its own peak."""

    surroundings: np.ndarray  # of the mean picture round a peak, which shows which way a ghost or tail lies
    power: np.ndarray

    @classmethod
    def of(cls, blocks: Sequence[np.ndarray], masks: Sequence[np.ndarray]) -> "Spectra":
        """`blocks` are in units of the bright level."""
        surroundings, power, volume = np.zeros(_SIDES), np.zeros(_SIDES), 1e-9
        for block, mask in zip(blocks, masks, strict=True):
            level, near = block / (_local_peak(block) + FAINT), widened(mask, 2)
            # Wide vessels are few, so their directions do not average out. Those of fine detail do.
            smooth = ndimage.uniform_filter(level, 3)
            peaks, detail = np.square(np.square(smooth.clip(0))) * near, level - smooth
            size = [fft.next_fast_len(max(side + REACH // 2, _SIDES[0]), real=True) for side in block.shape]
            box = np.ix_(*(_OFFSETS % side for side in size))
            spectrum = fft.rfftn(detail, size)
            surroundings += fft.irfftn(spectrum * fft.rfftn(peaks, size).conj(), size)[box]
            power += fft.irfftn(spectrum * fft.rfftn(detail * near, size).conj(), size)[box]
            volume += np.square(smooth * near).sum()
        shape = _spectrum(surroundings)
        return cls(shape / (np.linalg.norm(shape) + 1e-9), _spectrum(power / volume).real.clip(0))


class Response(NamedTuple):
    """A kernel for the signal, and one that gives white noise its grain and its share of the signal."""

    kernel: np.ndarray
    grain: np.ndarray

    def __call__(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        image = signal.fftconvolve(image, self.kernel, "same")
        if np.linalg.norm(self.grain) > QUIET:
            noise = signal.fftconvolve(rng.standard_normal(image.shape, np.float32), self.grain, "same")
            image += noise * ndimage.uniform_filter(np.abs(image), 3)
        return image


def fit_response(real: Spectra, simulate: Callable[[Response], Spectra]) -> Response:
    """The response under which simulated scans have the spectra of the real ones.

    Their ratio would be the answer if there were no clipping and no background, so it is corrected once.
    """
    gain, silent = np.ones_like(real.surroundings), np.zeros(_SIDES, np.float32)
    found = simulate(Response(_kernel(gain), silent))
    plain = found.surroundings
    if not (plain.any() and real.surroundings.any()):  # with no vessels, there is nothing to compare
        return Response(_kernel(gain), silent)
    inverse = plain.conj() / (np.abs(plain) ** 2 + RIDGE * np.mean(np.abs(plain) ** 2))
    for step in STEPS:
        gain = gain + step * (real.surroundings - found.surroundings) * inverse
        kernel = _denoised(_kernel(gain))
        found = simulate(Response(kernel, silent))
    # Fine detail that the response leaves unexplained is noise.
    return Response(kernel, _kernel(np.sqrt((real.power - SLACK * found.power).clip(0))))


def _denoised(kernel: np.ndarray) -> np.ndarray:
    """Most of a response is empty, so what is no stronger than its median comes from too few vessels."""
    energy = ndimage.uniform_filter(np.square(kernel), 3)
    return kernel * (1 - CHANCE * np.median(energy[_WINDOW == 1]) / (energy.clip(0) + 1e-20)).clip(0)


def _local_peak(block: np.ndarray) -> np.ndarray:
    """The greatest value within about `REACH`, smoothed."""
    peaks = block.clip(0)
    for axis in range(3):
        peaks = np.maximum.reduceat(peaks, np.arange(0, block.shape[axis], 4), axis)
    peaks = ndimage.uniform_filter(ndimage.maximum_filter(peaks, REACH // 2), 3)
    return peaks.repeat(4, 0).repeat(4, 1).repeat(4, 2)[tuple(map(slice, block.shape))]


def _spectrum(kernel: np.ndarray) -> np.ndarray:
    return fft.rfftn(fft.ifftshift(kernel * _WINDOW))


def _kernel(spectrum: np.ndarray) -> np.ndarray:
    return (fft.fftshift(fft.irfftn(spectrum, _SIDES)) * _WINDOW).astype(np.float32)
