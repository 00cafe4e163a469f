"""Random cameras: their stop, surround, lighting, glare, lettering, noise and compression.

Pictures are (channel, y, x), in units of light from 0 to about 1, with one channel or three.
"""

import io
import string

import numpy as np
from PIL import Image, ImageDraw

from napari_vangan.synth import fields
from napari_vangan.synth.fields import log_uniform
from napari_vangan.training.vesselmorph.textures import blur, grain


def photographed(
    light: np.ndarray, inside: np.ndarray, rng: np.random.Generator, part: float = 1, stopped: float = 0.4
) -> tuple[np.ndarray, np.ndarray]:
    """The picture through another camera, and the share of each pixel that is in the field of view.

    Parameters
    ----------
    light : numpy.ndarray
        The picture.
    inside : numpy.ndarray
        Its own field of view, from 0 to 1.
    rng : numpy.random.Generator
        Chooses the camera.
    part : float
        The share of the camera's width that the picture spans.
    stopped : float
        The chance that the camera has a stop, which narrows the field of view.
    """
    shape, channels = inside.shape, len(light)
    half = shape[0] / part / 2  # pixels from the camera's middle to its edge
    y, x = np.ix_(
        *(np.linspace(-part, part, n, dtype=np.float32) + rng.uniform(part - 1, 1 - part) for n in shape)
    )
    light = light * _lighting(y, x, half, rng)
    if rng.random() < 0.3:  # faded
        light += log_uniform(rng, 0.03, 0.4) * _tint(channels, rng) * inside
    if rng.random() < stopped:
        stop = np.clip(0.5 + _stop(y, x, rng) * half / log_uniform(rng, 1, 1 + half / 100), 0, 1)
        light, inside = light * stop, inside * stop
    if inside.min() < 0.5:
        for _ in range(rng.choice(3, p=[0.45, 0.35, 0.2])):  # stray light or shadow along the rim
            reach = blur(1 - inside, max(half * log_uniform(rng, 0.005, 0.12), 0.5))
            rim = 2 * reach * inside * np.clip(rng.uniform(0, 1) + 0.6 * grain(shape, half / 2, rng), 0, 1.3)
            if rng.random() < 0.7:
                light = light + rim * log_uniform(rng, 0.06, 0.7) * _tint(channels, rng)
            else:
                light = light * np.exp(-rim * rng.uniform(0.2, 1.2))
        light = _surrounded(light, inside, y, x, half, rng)
    if rng.random() < 0.2:
        ink = _lettering(shape, half, rng) * (1 - inside if rng.random() < 0.6 else 1)
        light = light + ink * (rng.choice([0, 0.8, 1]) * _tint(channels, rng) - light)
    return light.astype(np.float32), inside.astype(np.float32)


def _tint(channels: int, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(rng.choice([0.1, 0.6, 1]), 1, (channels, 1, 1)).astype(np.float32)


def _lighting(y: np.ndarray, x: np.ndarray, half: float, rng: np.random.Generator) -> np.ndarray:
    """Vignetting, and broad patches of light and shade."""
    away = (y - rng.normal(0, 0.2)) ** 2 + (x - rng.normal(0, 0.2)) ** 2
    vignetting = rng.uniform(0, 1.1) * (rng.random() < 0.4) * np.minimum(away, 1.3) ** rng.uniform(1, 2)
    patches = (
        rng.uniform(0, 0.3) * (rng.random() < 0.5) * grain(away.shape, half * rng.uniform(0.15, 0.5), rng)
    )
    return np.exp(patches - vignetting)


def _stop(y: np.ndarray, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """About how far inside an oval or a box each pixel is. It may have cut sides and a notch."""
    radius, middle = (
        rng.uniform(0.9, 1.0) if rng.random() < 0.5 else rng.uniform(0.6, 1.3),
        rng.normal(0, 0.03, 2),
    )
    oval = np.maximum(rng.lognormal(0, rng.choice([0.02, 0.2])) ** np.array([1, -1]), 1)
    y, x = (y - middle[0]) * oval[0], (x - middle[1]) * oval[1]
    power = rng.choice([2, 4, 30], p=[0.8, 0.05, 0.15])
    depth = radius - (np.abs(y) ** power + np.abs(x) ** power) ** (1 / power)
    if rng.random() < 0.3:
        angle = rng.uniform(0, 2 * np.pi)
        away = np.abs([y - radius * np.sin(angle) + 0 * x, x - radius * np.cos(angle) + 0 * y])
        depth = np.maximum(depth, rng.uniform(0.03, 0.09) - np.linalg.norm(away, rng.choice([1, 2]), 0))
    if rng.random() < 0.35:
        depth = np.minimum(depth, radius * rng.uniform(0.7, 0.98) - np.abs(y if rng.random() < 0.5 else x))
    return depth


def _surrounded(
    light: np.ndarray, inside: np.ndarray, y: np.ndarray, x: np.ndarray, half: float, rng: np.random.Generator
) -> np.ndarray:
    """With a black, tinted, white or two-tone surround, into which the picture may glow."""
    shape, channels = inside.shape, len(light)
    level = rng.choice(
        [log_uniform(rng, 0.003, 0.05), rng.uniform(0.04, 0.3), rng.uniform(0.7, 1)], p=[0.45, 0.43, 0.12]
    )
    surround = (
        level * _tint(channels, rng) * np.exp(rng.uniform(0, 0.3) ** 2 * 3 * grain(shape, half / 2, rng))
    )
    if level < 0.3 and rng.random() < 0.5:  # fogged film lifts the picture too
        light = light + surround * inside
    if rng.random() < 0.25:
        glow = fields.blur(light, np.array([0, 1, 1]) * half * log_uniform(rng, 0.01, 0.15))
        surround = surround + rng.uniform(0.1, 0.6) * glow
    if rng.random() < 0.35:
        along = y + 0 * x if rng.random() < 0.6 else x + 0 * y
        seen = along[inside > 0.5] if inside.max() > 0.5 else along
        bars = (along < seen.min() + rng.normal(0, 0.03)) | (along > seen.max() + rng.normal(0, 0.03))
        surround = np.where(
            bars, rng.choice([0, 0.03, 0.1, 1], p=[0.5, 0.2, 0.2, 0.1]) * _tint(channels, rng), surround
        )
    return light + surround * (1 - inside)


def _lettering(shape: tuple[int, ...], half: float, rng: np.random.Generator) -> np.ndarray:
    """A line or two of text, most often near a corner."""
    page = Image.new("L", (shape[1], shape[0]))
    for _ in range(rng.integers(1, 4)):
        text = "".join(rng.choice(list(string.ascii_letters + string.digits + " :/"), rng.integers(2, 12)))
        place = rng.beta(0.3, 0.3, 2) * shape[::-1] * (0.8, 0.92)
        ImageDraw.Draw(page).text(tuple(place), text, 255, font_size=max(half * rng.uniform(0.04, 0.09), 4))
    return np.asarray(page, np.float32) / 255


def recorded(light: np.ndarray, contrast: float, rng: np.random.Generator) -> np.ndarray:
    """With a sensor's blur, noise, sharpening and compression. `contrast` is that of a clear vessel."""
    if rng.random() < 0.15:
        light = fields.blur(light, np.array([0, 1, 1]) * rng.uniform(0.5, 1.4))
    if rng.random() < 0.75:
        noise = grain(light.shape[1:], rng.choice([0, 0.5, 0.7, 1]), rng)
        light = light + contrast * log_uniform(rng, 0.015, 0.13) * noise
    if rng.random() < 0.25:
        light = light + rng.uniform(0.3, 1.2) * (
            light - fields.blur(light, np.array([0, 1, 1]) * rng.uniform(0.8, 2))
        )
    if rng.random() < 0.3:
        light = np.maximum(light, 0) ** log_uniform(rng, 0.65, 1.4)
    if rng.random() < 0.12:  # few grey levels, as in a dark or an indexed picture
        step = contrast * log_uniform(rng, 0.1, 0.6)
        light = np.round(light / step) * step
    if rng.random() < 0.3:
        top, file = max(float(light.max()), 0.5), io.BytesIO()
        pixels = np.rint(np.moveaxis(light, 0, -1).clip(0) * (255 / top)).astype(np.uint8)
        Image.fromarray(pixels.squeeze()).save(file, "JPEG", quality=int(rng.integers(70, 96)))
        light = np.moveaxis(np.atleast_3d(np.asarray(Image.open(file))), -1, 0) * np.float32(top / 255)
    return light.astype(np.float32)
