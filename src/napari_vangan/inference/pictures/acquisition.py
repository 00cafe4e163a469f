"""Finding how a picture was taken: its field of view, its vessels' contrast, and the working scale.

The same two networks serve every picture model. They are small, and always run on the processor in float32,
so that the answer does not depend on the device.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from skimage import measure

from napari_vangan.inference.pictures import views
from napari_vangan.inference.pictures.levels import eroded, resized, scaled
from napari_vangan.models import catalog
from napari_vangan.settings import PictureAcquisition

WEIGHTS = catalog.WEIGHTS / "picture_acquisition.safetensors"
OUTLINE_SIDE = 768  # the field of view is drawn at this size
OUTLINE_ERROR = 2  # pixels at that size. It is drawn in by as much, so that no surround is in view
LEAST_VIEW = 0.1  # of a picture, for a piece of the field of view
LEAST_SURROUND = 0.01
FIRST_SIDE = 512  # of a picture at the first look
LOOKS = 3
CLEAREST_WIDTH = 4.0  # pixels across the main vessels, in the views that are judged best
USUAL = 0.5  # the log odds of bright vessels, before a picture is seen

USUAL_WIDTH = 7.0  # pixels across the main vessels, at the size where VesselMorph works
WIDEST = 21.0  # that it knows
DETAILED_SIDE = 640  # shrinking below this would lose the thin vessels among the wide ones
ENLARGED_SIDE = 1400
STEPS = 3  # from one working scale to its double: like pictures get the very same one


@cache
def _networks() -> Any:
    from napari_vangan.models import picture_acquisition, storage

    networks, tensors = picture_acquisition.networks(), storage.load(WEIGHTS)[1]
    for name, network in networks.items():
        storage.fill(network, name, tensors, WEIGHTS)
    return networks.requires_grad_(False)


def _run(name: str, batch: np.ndarray) -> Any:
    import torch

    return _networks()[name](torch.from_numpy(batch))


def find_field_of_view(colours: np.ndarray) -> np.ndarray:
    """True inside a camera's stop, for a (channel, y, x) picture. All of it, if it has no surround."""
    from scipy.spatial import ConvexHull

    shape = colours.shape[1:]
    if min(shape) < views.SIDE or not np.ptp(small := views.thumbnail(colours)):
        return np.ones(shape, bool)
    upright, turned = _run("outline", np.stack([small, small[:, ::-1, ::-1]])).numpy()[:, 0]
    chances = 1 / (1 + np.exp(-np.clip((upright + turned[::-1, ::-1]) / 2, -20, 20)))
    outline = Image.new("F", (OUTLINE_SIDE, OUTLINE_SIDE))
    # A stop is convex, so a shadow or a lesion at the rim stays in view.
    for piece in measure.regionprops(measure.label(resized(chances, outline.size) > 0.5)):
        if piece.area > LEAST_VIEW * OUTLINE_SIDE**2:
            edge = piece.image & ~(np.roll(piece.image, 1, 1) & np.roll(piece.image, -1, 1))
            edge[:, [0, -1]] = piece.image[:, [0, -1]]
            points = (np.argwhere(edge) + piece.bbox[:2])[:, ::-1]
            ImageDraw.Draw(outline).polygon(points[ConvexHull(points).vertices].ravel().tolist(), 1)
    inside = np.asarray(outline) > 0
    if not 0 < inside.mean() < 1 - LEAST_SURROUND:
        return np.ones(shape, bool)
    return resized(eroded(inside, OUTLINE_ERROR), shape, smooth=True) > 0.5


def read_vessels(colours: np.ndarray, inside: np.ndarray) -> tuple[float, float]:
    """The log odds that the vessels are bright, and the width of the main ones in pixels.

    Each look is at the size where, by the look before, the vessels should show best.
    """
    grey = colours[0] if len(colours) == 1 else np.tensordot(np.array(views.LUMINANCE, "f4"), colours, 1)
    bright, width, zoom = 0.0, USUAL_WIDTH, min(FIRST_SIDE / math.sqrt(grey.size), 1)
    for _ in range(LOOKS):
        shape = scaled(grey.shape, zoom)
        seen = views.views_of(resized(grey, shape), resized(inside, shape, smooth=True) > 0.5)
        if not len(seen):
            break
        # With its negative beside each view, a picture and its negative get opposite answers.
        odds, widths, spreads = (each.numpy().reshape(2, -1) for each in _run("vessels", np.r_[seen, -seen]))
        weights = np.exp(-3 * spreads.mean(0))  # more on the views that show more
        bright = float(np.average(odds[0] - odds[1], weights=weights)) / 2
        width = float(2 ** np.average(widths.mean(0), weights=weights)) / zoom
        clearest = min(max(CLEAREST_WIDTH / width, views.SIDE / min(grey.shape)), 1)
        if abs(math.log2(clearest / zoom)) < 0.25:
            break
        zoom = clearest
    return bright, width


def working_scale(shape: tuple[int, ...], width: float) -> float:
    """How many times coarser than a picture's grid VesselMorph works, for main vessels of `width` pixels."""
    coarsest = max(max(shape) / DETAILED_SIDE, width / WIDEST, 1)
    finest = max(min(max(shape) / ENLARGED_SIDE, 1), 0.5)
    scale = min(max(width / USUAL_WIDTH, finest), coarsest, 16)
    return round(2 ** (round(STEPS * math.log2(scale)) / STEPS), 2)


def find_acquisition(
    colours: np.ndarray, inside: np.ndarray, vessels: str = "auto", scale: float | None = None
) -> PictureAcquisition:
    """The contrast and the scale that are given, and the network's choice of any that is not."""
    if vessels != "auto" and scale:
        return PictureAcquisition(vessels, scale)
    bright, width = read_vessels(colours, inside)
    if vessels == "auto":
        vessels = "bright" if bright + USUAL > 0 else "dark"
    return PictureAcquisition(vessels, scale or working_scale(inside.shape, width))
