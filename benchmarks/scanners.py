"""Scanners for scoring. They share no imaging code with `napari_vangan.synth`."""

import numpy as np
from scipy import fft, ndimage, signal

from napari_vangan import synth

SHAPE = (96, 128, 128)


def vessels(seed, shape=SHAPE):
    kind = synth.Vessels(diameter=(4, 20), fraction=0.05, flatness=0.7, top=14, tortuosity=0.2)
    return synth.grow(shape, kind, 10_000 + seed).mask


def top_lit(mask, decay):
    """Light enters blood 45 µm, and falls by 1/e in `decay` voxels of tissue."""
    light, pressure = np.ones(mask.shape[1:]), np.zeros(mask.shape, np.float32)
    for z, blood in enumerate(mask):
        pressure[z] = blood * light * np.exp(-z / decay)
        light = np.where(blood, light * np.exp(-20 / 45), light + (1 - light) * 0.08)
    return pressure


def detected(pressure, half_angle, low):
    padded = [side + 24 for side in pressure.shape]
    kz, ky, kx = np.meshgrid(
        *map(fft.fftfreq, padded[:2]), fft.rfftfreq(padded[2]), indexing="ij", sparse=True
    )
    k = np.sqrt(kz**2 + ky**2 + kx**2)
    response = (np.abs(kz) >= k * np.cos(np.radians(half_angle))) * k / (k + low) * np.exp(-((k / 0.4) ** 2))
    image = fft.irfftn(fft.rfftn(pressure, padded) * response, padded)[tuple(map(slice, pressure.shape))]
    return image / np.percentile(image, 99.9)


def planar(mask, rng, noise=0.025, decay=45):
    image = detected(top_lit(mask, decay), 55, 0.02)
    return np.maximum(image + rng.normal(0, noise, mask.shape), 0)


def hard_planar(mask, rng):
    """Three times the noise, faster decay, and breathing."""
    image = planar(mask, rng, noise=0.075, decay=33)
    for y in range(image.shape[1]):
        image[:, y] = np.roll(image[:, y], round(1.4 * np.sin(y / 1.7) ** 3), axis=0)
    return image


def wide_focus(mask, rng):
    """A focus of 130 µm, an echo 220 µm down, and speckle from unresolved absorbers."""
    scatterers = rng.exponential(0.5, mask.shape) * (rng.random(mask.shape) < 0.06)
    pressure = top_lit(mask, 45) + scatterers * np.exp(-np.arange(len(mask)) / 45)[:, None, None]
    image = ndimage.gaussian_filter(detected(pressure, 35, 0.08), (0.8, 2.8, 2.8))
    image[11:] += 0.35 * image[:-11]
    image = image / np.percentile(image, 99.9) + rng.normal(0, 0.02, mask.shape)
    return np.abs(signal.hilbert(image, axis=0))


# Each of the rest has one artefact.


def interference(mask, rng):
    """Electrical pick-up: bright streaks along the fast scan axis."""
    lines = (rng.random((*mask.shape[:2], 1)) < 0.004) * rng.uniform(0.5, 1, (*mask.shape[:2], 1))
    streaks = ndimage.gaussian_filter(lines, (1, 1.6, 0))
    return planar(mask, rng) + streaks * 0.5 / streaks.max()


def grating_lobes(mask, rng):
    """An undersampled array: a ghost of everything on either side."""
    image = detected(top_lit(mask, 45), 55, 0.02)
    image = image + sum(0.45 * ndimage.shift(image, (3, 0, side), order=0) for side in (-13, 13))
    return np.maximum(image + rng.normal(0, 0.025, mask.shape), 0)


def lit_from_below(mask, rng):
    """Transmission mode: the light comes from the far side."""
    return planar(mask[::-1], rng, decay=70)[::-1]


def decibels(mask, rng):
    """Saved as it is displayed: an envelope on a logarithmic scale of 40 dB."""
    image = detected(top_lit(mask, 45), 55, 0.02) + rng.normal(0, 0.015, mask.shape)
    return np.clip(40 + 20 * np.log10(np.abs(signal.hilbert(image, axis=0))), 0, None)


def backlash(mask, rng):
    """A raster scanned in both directions, whose return lines lag."""
    image = planar(mask, rng)
    image[:, ::2] = ndimage.shift(image[:, ::2], (0, 0, 2), order=0)
    image[:, 1::2] = ndimage.shift(image[:, 1::2], (0, 0, -2), order=0)
    return image


def ring_down(mask, rng):
    """A poorly damped transducer, which rings for 300 µm after each echo."""
    lags = np.arange(30)
    ringing = np.exp(-lags / 9) * np.cos(2 * np.pi * lags / 7)
    image = signal.lfilter(ringing, 1, detected(top_lit(mask, 45), 55, 0.02), axis=0)
    return np.abs(image / np.percentile(image, 99.9) + rng.normal(0, 0.025, mask.shape))


def linear_array(mask, rng):
    """A swept linear array: sharp along the array, and blurred over 200 µm across it."""
    image = ndimage.gaussian_filter(detected(top_lit(mask, 45), 55, 0.02), (0, 4.2, 0))
    return np.maximum(image / np.percentile(image, 99.9) + rng.normal(0, 0.025, mask.shape), 0)


def scan(scanner, seed):
    """A scan at 20 µm and its true mask."""
    mask = vessels(seed)
    return scanner(mask, np.random.default_rng(seed)).astype(np.float32), mask


def strings(radius, seed):
    """Three top-lit strings at 0.5, 1 and 2 mm. Returns the scan and each string's mask."""
    z, y, x = np.ogrid[:140, :160, :128]
    masks = [
        np.hypot(z - depth, (y - centre - slope * (x - 64)) / np.hypot(1, slope)) <= radius
        for depth, centre, slope in ((25, 35, 0.1), (50, 80, -0.05), (100, 125, 0.15))
    ]
    return planar(np.any(masks, axis=0), np.random.default_rng(seed), noise=0.015).astype(np.float32), masks
