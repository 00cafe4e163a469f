"""Running VesselMorph over a picture, tile by tile, at the size where its networks work."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from napari_vangan.inference.pictures.picture import Picture, prepare
from napari_vangan.inference.resampling import Resampler
from napari_vangan.inference.segmentation import Request, Segmentation, rounded
from napari_vangan.inference.tiling import ALIGN, Box, Tile, TileDone, overlap, sides, tiled
from napari_vangan.models import catalog
from napari_vangan.progress import Progress, Work
from napari_vangan.settings import Settings

HALO = 64
TILE_PIXELS = 1_200_000
Predict = Callable[[np.ndarray], np.ndarray]


def segmenting_picture(request: Request) -> Work[Segmentation]:
    """VesselMorph's entry in the registry, for a (y, x) or (y, x, colour) picture."""
    yield Progress("Loading the model", 0)
    picture = prepare(request.image, request.settings.vessels, request.settings.scale)
    from napari_vangan.inference.pictures.predictor import PicturePredictor

    predictor = PicturePredictor(request.model, request.device)
    yield Progress("Segmenting", 0)
    inputs = picture.inputs(predictor.sees_surround)
    for where, found, done in pieces(picture, inputs, predictor, request.region, request.tile_voxels):
        request.out[where] = rounded(found[0])
        yield Progress("Segmenting", done, TileDone(request.out, where))
    return Segmentation(request.out, picture.acquisition)


def latents(
    array: Any, settings: Settings | None = None, device: str | None = None
) -> Work[dict[str, np.ndarray]]:
    """The two latent images (y, x) and the tensor field (y, x, 3), from 0 to 1, by the names of their layers.

    The field's hue is the direction along the vessel, and its brightness is that vector's length.
    """
    settings = settings or Settings()
    yield Progress("Loading the model", 0)
    path, picture = catalog.resolve(settings.model, 2), prepare(array, settings.vessels, settings.scale)
    from napari_vangan.inference.pictures.predictor import PicturePredictor

    predictor = PicturePredictor(path, device)

    def predict(tile: np.ndarray) -> np.ndarray:
        intensity, structure, y, x, _, _ = predictor.insides(tile)
        hues = np.cos(2 * np.arctan2(y, x) - np.array([0, 2, 4], np.float32)[:, None, None] * np.pi / 3)
        return np.stack([intensity, structure, *(np.hypot(y, x) ** 2 * (1 + hues) / 2)])

    layers = np.zeros((5, *picture.grey.shape), np.float32)
    for where, found, done in pieces(picture, picture.inputs(predictor.sees_surround), predict):
        layers[:, *where] = np.clip(found, 0, 1)
        yield Progress("Drawing the latent images", done)
    return {
        "intensity latent": layers[0],
        "structure latent": layers[1],
        "tensor field": np.moveaxis(layers[2:], 0, -1),
    }


def pieces(
    picture: Picture,
    inputs: np.ndarray,
    predict: Predict,
    region: Box | None = None,
    tile_pixels: int | None = None,
) -> Iterator[tuple[Box, np.ndarray, float]]:
    """Parts of the picture's own grid, what `predict` makes of `inputs` there, and the share done."""
    shape = picture.grey.shape
    region = region or tuple(slice(0, side) for side in shape)
    if 0 in sides(region) or not np.ptp(picture.grey):
        yield region, np.zeros((1, *sides(region)), np.float32), 1
        return
    back = Resampler(picture.working_shape, shape)
    inputs = np.pad(inputs, [(0, 0), *((0, -side % ALIGN) for side in picture.working_shape)], "symmetric")

    def process(tile: Tile) -> tuple[Box, np.ndarray]:
        where = overlap(back.covered(tile.keep), region)
        found = [back(channel, tile.read, where) for channel in predict(inputs[:, *tile.read])]
        return where, np.stack(found) * picture.inside[where]

    for (where, found), done in tiled(
        process, inputs.shape[1:], back.needs(region), tile_pixels or TILE_PIXELS, HALO
    ):
        yield where, found, done
