"""Cameras that VesselMorph's training never sees. They share no code with it.

Each takes a colour photograph (y, x, 3) from 0 to 1 and its field of view, and returns both.
"""

import io

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import color, exposure


def _grid(view):
    """Distances from the middle, in half-heights."""
    y, x = np.indices(view.shape, np.float32)
    half = view.shape[0] / 2
    return y / half - 1, (x - view.shape[1] / 2) / half


def _as_image(photo):
    return Image.fromarray(np.rint(photo.clip(0, 1) * 255).astype(np.uint8))


def _as_array(image):
    return np.asarray(image.convert("RGB"), np.float32) / 255


def octagon(photo, view, rng):
    """An eight-sided stop, on a colour gradient."""
    y, x = _grid(view)
    view = view & (
        np.maximum(np.maximum(abs(y), abs(x)), (abs(y) + abs(x)) / 2**0.5) < rng.uniform(0.8, 0.95)
    )
    ends = rng.uniform(0, 0.3, (2, 3))
    ramp = np.linspace(0, 1, len(view))[:, None, None]
    return np.where(view[..., None], photo, ends[0] * ramp + ends[1] * (1 - ramp)), view


def halo(photo, view, rng):
    """Two rings of stray light inside the rim, and the flash's reflection."""
    depth = ndimage.distance_transform_edt(view) / len(view)
    y, x = _grid(view)
    rings = np.exp(-depth / 0.008) + 0.4 * np.exp(-(((depth - rng.uniform(0.03, 0.06)) / 0.015) ** 2))
    flash = 1 / (1 + (np.hypot(y - rng.normal(0, 0.2), x - rng.normal(0, 0.2)) / 0.05) ** 4)
    return photo + ((rng.uniform(0.2, 0.5) * rings + 0.5 * flash) * view)[..., None], view


def slide(photo, view, rng):
    """A scanned slide: shifted hues, film grain, a grey mount and a black bar."""
    hsv = color.rgb2hsv(photo)
    hsv[..., 0] = (hsv[..., 0] + rng.uniform(-0.02, 0.08)) % 1
    hsv[..., 1] *= rng.uniform(0.5, 1)
    photo = 0.12 + 0.8 * color.hsv2rgb(hsv) + rng.uniform(-0.05, 0.05, 3)
    photo += np.sqrt(photo) * ndimage.gaussian_filter(rng.normal(0, 0.03, photo.shape), (0.7, 0.7, 0))
    bar = abs(_grid(view)[0]) > rng.uniform(0.85, 0.95)
    return np.where(bar[..., None], 0, photo), view & ~bar


def eyelid(photo, view, rng):
    """A small pupil's shadow over one side, and the eye's movement."""
    y, x = _grid(view)
    angle = rng.uniform(0, 2 * np.pi)
    shadow = 1 - 0.75 / (1 + np.exp(-(y * np.sin(angle) + x * np.cos(angle) - 0.5) / 0.12))
    return ndimage.uniform_filter1d(photo * shadow[..., None], 3, int(rng.integers(2))), view


def equalised(photo, view, rng):
    """The green channel after adaptive histogram equalisation."""
    green = exposure.equalize_adapthist(photo[..., 1], clip_limit=rng.uniform(0.005, 0.02))
    return np.dstack([green] * 3), view


def printed(photo, view, rng):
    """On white paper with a frame and a scale bar, in a palette of 128 colours."""
    image = _as_image(np.where(view[..., None], photo, 1))
    draw, (height, width) = ImageDraw.Draw(image), view.shape
    draw.rectangle((0, 0, width - 1, height - 1), outline="black", width=2)
    draw.line((10, height - 14, 10 + width * rng.uniform(0.05, 0.1), height - 14), "black", 4)
    return _as_array(image.quantize(128)), view


def phone(photo, view, rng):
    """Colour fringes, a flat tone curve and heavy compression."""
    shifted = [ndimage.shift(photo[..., c], rng.normal(0, 0.8, 2) * (c != 1), order=1) for c in range(3)]
    file = io.BytesIO()
    _as_image(np.tanh(1.6 * np.dstack(shifted))).save(file, "WEBP", quality=int(rng.integers(75, 92)))
    return _as_array(Image.open(file)), view


def negative(photo, view, rng):
    """Bright vessels, as in a fluorescein angiogram."""
    green = photo[..., 1]
    grey = (np.percentile(green[view], 99.5) - green).clip(0) * rng.uniform(1, 2) + 0.1
    return np.dstack([grey * view] * 3), view


def plain(photo, view, rng):
    return photo, view


CAMERAS = (plain, octagon, halo, slide, eyelid, equalised, printed, phone, negative)


def taken(camera, photo, view, rng):
    """An 8-bit picture and its field of view."""
    photo, view = camera(photo, view, rng)
    return np.asarray(_as_image(photo)), view
