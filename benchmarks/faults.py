"""Eighteen faults of a planar scanner that `napari_vangan.synth` does not simulate.

Those in `DESIGN` may shape a method. Those in `PUT_ASIDE` are for its final score.
"""

import numpy as np
from scanners import detected, top_lit
from scipy import fft, ndimage, signal


def echoes(mask):
    return detected(top_lit(mask, 45), 55, 0.02)


def recorded(image, rng, noise=0.025):
    return np.maximum(image / np.percentile(image, 99.9) + rng.normal(0, noise, image.shape), 0)


def smeared(image, offsets, weights):
    """The sum of copies, each moved by a (z, y, x) offset."""
    kernel = np.zeros((41, 41, 41))
    np.add.at(kernel, tuple(np.rint(offsets).astype(int).T + 20), weights)
    return signal.fftconvolve(image, kernel, "same")


def tilted_detector(mask, rng):
    """The detector leans by 35°, and sees only one flank of each vessel."""
    kz, ky, kx = np.meshgrid(*map(fft.fftfreq, mask.shape), indexing="ij", sparse=True)
    k = np.sqrt(kz**2 + ky**2 + kx**2)
    seen = np.abs(0.82 * kz + 0.57 * kx) >= k * np.cos(np.radians(35))
    response = seen * k / (k + 0.02) * np.exp(-((k / 0.4) ** 2))
    return recorded(fft.ifftn(fft.fftn(top_lit(mask, 45)) * response).real, rng)


def comet_tails(mask, rng):
    """A running average of the pulses drags a tail behind everything along the fast axis."""
    return recorded(signal.lfilter([1], [1, -0.88], echoes(mask), axis=2), rng)


def side_lobe_ring(mask, rng):
    """An annular detector draws a ring of 180 µm round each point."""
    turn = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    ring = np.column_stack([0 * turn + 2, 9 * np.sin(turn), 9 * np.cos(turn)])
    image = echoes(mask)
    return recorded(image + smeared(image, ring, 2.5 / 60), rng)


def double_image(mask, rng):
    """A prism's second face adds a copy that is shallower, and to one corner."""
    image = echoes(mask)
    return recorded(image + smeared(image, [(-6, 8, 7)], 0.6), rng)


def hum(mask, rng):
    """A radio carrier beats with the raster, and lays slanting stripes over the scan."""
    z, y, x = np.indices(mask.shape, sparse=True)
    stripes = np.sin(z / 1.6 + y / 3.1 + x / 9 + rng.uniform(0, 7))
    return recorded(echoes(mask) + 0.15 * stripes, rng)


def drifting_baseline(mask, rng):
    """The amplifier's offset wanders from pulse to pulse, which draws columns through the whole depth."""
    offsets = ndimage.gaussian_filter(rng.normal(size=mask.shape[1:]), 1.3)
    return recorded(echoes(mask) + 0.12 * offsets / offsets.std(), rng)


def trigger_jitter(mask, rng):
    """Each pulse's recording starts early or late, by about 50 µm."""
    late = np.rint(rng.normal(0, 2.5, mask.shape[1:])).astype(int)
    depths = (np.arange(len(mask))[:, None, None] + late).clip(0, len(mask) - 1)
    return recorded(np.take_along_axis(echoes(mask), depths, 0), rng)


def misfires(mask, rng):
    """The laser drops out for runs of pulses, which leaves two columns in five with noise alone."""
    lit = ndimage.gaussian_filter(rng.normal(size=mask.shape[1:]), (0.6, 2.5))
    return recorded(echoes(mask) * (lit > np.percentile(lit, 40)), rng)


def depth_gain(mask, rng):
    """Time-gain compensation lifts the deep signal, and grainy noise with it."""
    noise = ndimage.gaussian_filter(rng.normal(size=mask.shape), (0.7, 1.2, 1.2))
    gain = np.exp(np.arange(len(mask)) / 28)[:, None, None]
    return recorded((echoes(mask) + 0.035 * noise / noise.std()) * gain, rng, 0.01)


def sparks(mask, rng):
    """A motor's brushes put short, bright, slanting dashes into the recording."""
    dash = np.arange(-7, 8)[:, None] * np.array([0.3, 0, 1])
    dashes = ndimage.gaussian_filter(smeared(1.0 * (rng.random(mask.shape) < 2e-4), dash, 1), 0.9)
    return recorded(echoes(mask) + 3 * dashes, rng)


def slanted_smear(mask, rng):
    """The stage moves along a slope while pulses are averaged."""
    path = np.linspace(-6, 6, 25)[:, None] * np.array([0.6, 0.7, 0.7])
    return recorded(smeared(echoes(mask), path, 1), rng)


def over_sharpened(mask, rng):
    """A filter takes away each scan line's running mean, and with it the vessels along the line."""
    image = echoes(mask) + rng.normal(0, 0.02, mask.shape)
    return recorded(image - 0.95 * ndimage.uniform_filter1d(image, 11, axis=2), rng, 0.01)


def window_echo(mask, rng):
    """The coupling window returns a weaker copy, upside down in sign, and then a third."""
    image = echoes(mask)
    return recorded(image + smeared(image, [(7, 0, 1), (14, 0, 2)], [-0.8, 0.64]), rng)


def star_streaks(mask, rng):
    """Too few detectors leave three spokes through each point."""
    turn, along = np.pi * np.arange(3) / 3 + 0.3, np.arange(-16, 17)[:, None, None]
    spokes = (along * np.column_stack([0 * turn, np.sin(turn), np.cos(turn)])).reshape(-1, 3)
    image = echoes(mask)
    return recorded(image + smeared(image, spokes, 0.045), rng)


def woven_membrane(mask, rng):
    """A mesh that holds the tissue flat absorbs light, and shows as a grid of threads."""
    z, y, x = np.indices(mask.shape, sparse=True)
    y, x = y + rng.integers(14), x + rng.integers(14)
    threads = (abs(z - 14) < 2) & ((y % 14 < 3) | (x % 14 < 3))
    return recorded(echoes(mask) + 0.5 * echoes(threads), rng)


def astigmatism(mask, rng):
    """A cylindrical focus blurs one diagonal by 150 µm."""
    along = np.linspace(-9, 9, 37)
    offsets = along[:, None] * np.array([0, 0.8, -0.6])
    return recorded(smeared(echoes(mask), offsets, np.exp(-((along / 5) ** 2))), rng)


def mottled_light(mask, rng):
    """A multimode fibre lights the tissue in blotches."""
    blotches = ndimage.gaussian_filter(rng.normal(size=mask.shape), 1.8)
    return recorded(echoes(mask) * np.exp(0.8 * blotches / blotches.std()), rng)


def line_bursts(mask, rng):
    """Interference fills a stretch of a scan line now and then, at one depth."""
    bursts = ndimage.gaussian_filter(1.0 * (rng.random(mask.shape) < 6e-5), (1.2, 7, 1.2))
    return recorded(echoes(mask) + 0.35 * bursts / np.percentile(bursts, 99.7), rng)


DESIGN = (
    *(tilted_detector, side_lobe_ring, hum, trigger_jitter, sparks, slanted_smear),
    *(comet_tails, double_image, drifting_baseline, misfires, depth_gain, over_sharpened),
)
PUT_ASIDE = (window_echo, star_streaks, woven_membrane, astigmatism, mottled_light, line_bursts)
