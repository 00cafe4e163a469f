"""Labelled pictures, and endless variations on them: other cameras, lighting and lesions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from skimage import morphology
from torch.nn import functional

from napari_vangan.inference.pictures.acquisition import USUAL_WIDTH, working_scale
from napari_vangan.inference.pictures.levels import eroded, resized, scaled
from napari_vangan.inference.pictures.picture import grey_of
from napari_vangan.synth.fields import log_uniform
from napari_vangan.training.vesselmorph import cameras
from napari_vangan.training.vesselmorph.textures import blots, blur, grain

SIDE = 384  # of a variation
KNOTS, WARP = 9, 0.022  # a warp moves this many points along a side, by about this share of half the side


@dataclass(frozen=True, eq=False)
class Labelled:
    # Grey with bright vessels, the share of each pixel that is vessel, the field of view,
    # and what the grey would gain from an even mix of the colours.
    layers: np.ndarray
    zoom: float  # to the size where the networks work
    contrast: float  # of a clear vessel


class Example(NamedTuple):
    """A picture to learn from, at the size where the networks work."""

    grey: np.ndarray  # with bright vessels
    label: np.ndarray  # from 0 to 1
    inside: np.ndarray  # the field of view
    hair: np.ndarray | bool = False  # where one lies


def main_width(mask: np.ndarray) -> float:
    """The width in pixels that the widest sixth of a mask's area exceeds."""
    if mask.all() or not mask.any():
        return USUAL_WIDTH
    widths = 2 * ndimage.distance_transform_edt(mask)[morphology.skeletonize(mask)] - 0.5
    return float(np.quantile(widths, 5 / 6, weights=widths, method="inverted_cdf"))


def labelled(colours: np.ndarray, truth: np.ndarray, inside: np.ndarray) -> Labelled:
    """From a picture's `colours_of` and field of view. The labels settle the contrast and working size."""
    zoom = 1 / working_scale(truth.shape, main_width(truth))
    kept = min(1.3 * zoom, 1)
    shape = scaled(truth.shape, kept)
    colours = np.stack([resized(channel, shape) for channel in colours])
    cover, inside = resized(truth & inside, shape), resized(inside, shape)
    grey, even = grey_of(colours, "dark"), 1 - colours.mean(0)
    if ((grey - ndimage.uniform_filter(grey, 32)) * cover)[eroded(inside > 0.5, 16)].sum() < 0:
        grey = even = grey_of(colours, "bright")
    layers = np.stack([grey, cover, inside, even - grey])
    detail = (layers[0] - ndimage.uniform_filter(layers[0], 40))[eroded(layers[2] > 0.5, 20)]
    return Labelled(layers, zoom / kept, max(float(np.percentile(detail, 99)), 1e-3))


def window(layers: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    """A square of the layers, at any angle, gently warped, and mirrored where it leaves them."""
    sides = np.array(layers.shape[:0:-1])
    angle, stretch = rng.uniform(0, 2 * np.pi), rng.lognormal(0, 0.07, 2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * stretch
    centre = rng.uniform(-1, 1, 2) * np.maximum(0.9 - 0.6 * side / sides, 0.2)
    matrix = torch.tensor(np.c_[turn * side / sides[:, None], centre], dtype=torch.float32)
    steps = (torch.arange(side) + 0.5) * 2 / side - 1
    grid = matrix[:, 0, None, None] * steps + (matrix[:, 1, None] * steps + matrix[:, 2:])[..., None]
    # The warp keeps a long run from learning a few dozen labels by heart.
    knots = rng.normal(0, rng.uniform(0, WARP), (2, KNOTS, KNOTS)) * side / sides[:, None, None]
    grid += torch.from_numpy(np.stack([resized(each, (side, side)) for each in knots]))
    source, places = torch.from_numpy(layers)[None], grid.movedim(0, -1)[None]
    return functional.grid_sample(source, places, padding_mode="reflection", align_corners=False)[0].numpy()


def as_drawn(cover: np.ndarray, blur_sigma: float, share: float) -> np.ndarray:
    """People label a vessel as they see it: blurred, and out to where it has faded to `share` of its peak."""
    seen = blur(cover, blur_sigma)
    edge = np.maximum(share * ndimage.maximum_filter(seen, 2 * round(2 * blur_sigma) + 1), 0.21)
    return np.clip(0.5 + (seen - edge) * 2.5, 0, 1) * (seen > 0.08)


def variation(source: Labelled, rng: np.random.Generator) -> Example:
    """Part of the picture, from another eye and another camera."""
    zoom = source.zoom * log_uniform(rng, 0.7, 1.35)
    grey, cover, inside, other_colours = window(source.layers, round(SIDE / zoom), rng)
    if rng.random() < 0.35:  # red light shows the choroid, and fades the arteries
        grey += rng.uniform(-0.3, 1.1) * other_colours
    coarse = rng.random() < 0.65
    shape = scaled((SIDE, SIDE), min(rng.uniform(0.5, 0.95) if coarse else 1, 1 / zoom))
    grey, cover, inside = (resized(layer, shape) for layer in (grey, cover, inside))
    label = as_drawn(cover, 0.65, 0.45) if coarse else np.clip((cover - 0.15) / 0.5, 0, 1)
    if coarse:  # the lens is no sharper than the pixels
        grey = blur(grey, rng.uniform(0.2, 0.75))
    grey = _other_eye(grey / source.contrast, label, inside.clip(0, 1), rng) * source.contrast
    light, inside = cameras.photographed(1 - grey[None], inside.clip(0, 1), rng, rng.uniform(0.35, 0.6))
    grey = 1 - cameras.recorded(light, source.contrast, rng)[0]
    return enlarged(grey, label * inside, inside)


def enlarged(grey: np.ndarray, label: np.ndarray, inside: np.ndarray | None = None) -> Example:
    """From the picture's own pixels to the working size."""
    full = (SIDE, SIDE)
    inside = np.ones(full, bool) if inside is None else resized(inside, full, smooth=True) > 0.5
    return Example(resized(grey, full), np.clip(resized(label, full), 0, 1), inside)


def _other_eye(
    grey: np.ndarray, label: np.ndarray, inside: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Lesions, pigment and the choroid, in units of a vessel's contrast."""
    shape, added = grey.shape, np.zeros_like(grey)
    for _ in range(rng.integers(1, 4) * (rng.random() < 0.5)):
        spots = blots(shape, log_uniform(rng, 1.2, 16), log_uniform(rng, 0.7, 12), rng)
        if rng.random() < 0.45:  # haemorrhages look like blood, and exudates the opposite
            added += spots * rng.uniform(0.4, 2) * (1 - 0.6 * label)
        else:
            added -= spots * log_uniform(rng, 0.6, 6) * (1 - 0.5 * label)
    if rng.random() < 0.4:
        added += log_uniform(rng, 0.02, 0.16) * grain(shape, log_uniform(rng, 1.2, 10), rng)
    if rng.random() < 0.2:  # pale, winding bands, whose gaps can pass for vessels
        field = grain(shape, tuple(rng.permutation([1, rng.uniform(1, 3)]) * rng.uniform(4, 10)), rng)
        bands = np.exp(-np.minimum((field / rng.uniform(0.35, 0.8)) ** 2, 20))
        added -= rng.uniform(0.1, 0.6) * bands * np.clip(0.6 + 0.5 * grain(shape, 50, rng), 0, 1)
    return grey + added * inside
