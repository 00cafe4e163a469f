"""Labelled pictures, and endless variations on them: other cameras, lighting and lesions."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from napari_vangan.inference.pictures.levels import resized, scaled
from napari_vangan.inference.pictures.picture import prepare
from napari_vangan.synth import fields
from napari_vangan.synth.fields import log_uniform

SIDE = 384  # of a variation


@dataclass(frozen=True, eq=False)
class Labelled:
    layers: np.ndarray  # grey with bright vessels, the share of each pixel that is vessel, the field of view
    zoom: float  # to the size where the networks work
    contrast: float  # of a clear vessel


def labelled(array: np.ndarray, truth: np.ndarray) -> Labelled:
    picture = prepare(array)
    grey, inside = picture.grey, picture.inside
    if (truth & inside).any():  # the labels settle the polarity
        around = ndimage.uniform_filter(grey, round(25 / picture.zoom))
        if (grey - around)[truth & inside].mean() < 0:
            grey = prepare(array, "dark" if picture.polarity == "bright" else "bright").grey
    kept = min(1.3 * picture.zoom, 1)
    shape = scaled(grey.shape, kept)
    layers = np.stack([resized(grey, shape), resized(truth & inside, shape), resized(inside, shape)])
    detail = layers[0] - ndimage.uniform_filter(layers[0], 40)
    return Labelled(layers, picture.zoom / kept, float(np.percentile(detail, 99)))


def grain(shape: tuple[int, ...], sigma: float | tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    return fields.grain((1, *shape), (0, *np.broadcast_to(sigma, 2)), rng)[0]


def blur(grey: np.ndarray, sigma: float) -> np.ndarray:
    return fields.blur(grey[None], (0, sigma, sigma))[0]


def window(layers: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    """A square of the layers, at any angle, mirrored where it leaves them."""
    sides = np.array(layers.shape[:0:-1])
    angle, stretch = rng.uniform(0, 2 * np.pi), rng.lognormal(0, 0.07, 2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * stretch
    centre = rng.uniform(-1, 1, 2) * np.maximum(0.9 - 0.6 * side / sides, 0.2)
    matrix = torch.tensor(np.c_[turn * side / sides[:, None], centre], dtype=torch.float32)
    steps = (torch.arange(side) + 0.5) * 2 / side - 1
    grid = (
        matrix[:, 0, None, None] * steps + (matrix[:, 1, None] * steps + matrix[:, 2:])[..., None]
    ).movedim(0, -1)
    source = torch.from_numpy(layers)[None]
    return functional.grid_sample(source, grid[None], padding_mode="reflection", align_corners=False)[
        0
    ].numpy()


def variation(source: Labelled, rng: np.random.Generator) -> list[np.ndarray]:
    """Grey, label and field of view, at the size where the networks work."""
    zoom = source.zoom * log_uniform(rng, 0.7, 1.3)
    grey, cover, inside = window(source.layers, round(SIDE / zoom), rng)
    coarse = rng.random() < 0.55
    shape = scaled((SIDE, SIDE), min(rng.uniform(0.5, 0.9) if coarse else 1, 1 / zoom))
    grey, cover = resized(grey, shape) / source.contrast, resized(cover, shape)
    # A label drawn on coarse pixels gives the thinnest vessel a whole pixel.
    label = np.clip((cover - 0.15) / (0.35 if coarse else 0.5), 0, 1)
    if rng.random() < 0.4:
        grey = _with_lesions(grey, label, rng)
    grey = _through_camera(grey, rng)
    full = (SIDE, SIDE)
    return [resized(grey, full), np.clip(resized(label, full), 0, 1), resized(inside, full) > 0.5]


def _with_lesions(grey: np.ndarray, label: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Clustered spots and blots: haemorrhages look like blood, and exudates the opposite."""
    for _ in range(rng.integers(1, 4)):
        size = log_uniform(rng, 1.5, 12)
        field = grain(grey.shape, size, rng) + rng.uniform(0.05, 0.35) * grain(grey.shape, size / 3, rng)
        field += rng.uniform(0.3, 1) * grain(grey.shape, rng.uniform(15, 45), rng)
        edge = np.percentile(field[::4, ::4], 100 - log_uniform(rng, 0.7, 10))
        spots = np.clip((field - edge) / log_uniform(rng, 0.2, 1.2), 0, 1)
        if rng.random() < 0.5:
            grey = grey + spots * rng.uniform(0.4, 1.6) * (1 - 0.6 * label)
        else:
            grey = grey - spots * log_uniform(rng, 0.6, 4) * (1 - 0.5 * label)
    return grey


def _through_camera(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shape = grey.shape
    grey = grey - grey.mean()
    if rng.random() < 0.4:  # mottled pigment
        grey += log_uniform(rng, 0.02, 0.14) * grain(shape, log_uniform(rng, 1.5, 10), rng)
    if rng.random() < 0.5:
        grey *= np.exp(rng.uniform(0, 0.4) * grain(shape, rng.uniform(40, 90), rng))
    if rng.random() < 0.2:
        grey = blur(grey, rng.uniform(0.5, 1.4))
    if rng.random() < 0.7:
        grey += log_uniform(rng, 0.015, 0.14) * grain(shape, rng.choice([0, 0.5, 0.7, 1]), rng)
    if rng.random() < 0.3:
        grey += rng.uniform(0.3, 1.2) * (grey - blur(grey, rng.uniform(0.8, 2)))
    return grey
