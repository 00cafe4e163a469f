"""Running VAN-GAN's segmenter over a stack."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.inference.acquisition import find_acquisition
from napari_vangan.inference.isotropic import IsotropicView, content
from napari_vangan.inference.segmentation import Request, Segmentation, rounded
from napari_vangan.inference.skin import skin_sheets
from napari_vangan.inference.tiling import Box, Tile, TileDone, overlap, sides, tiled, within
from napari_vangan.inference.upright import Upright
from napari_vangan.models import catalog
from napari_vangan.progress import Progress, Work
from napari_vangan.settings import Settings, VoxelSize

if TYPE_CHECKING:
    from napari_vangan.inference.predictor import Predictor

HALO, DRAFT_HALO = 32, 6
MAX_SKIN_VOXELS = 1_000_000_000  # on the working grid; larger scans are segmented on disk, and not measured


def prepare(
    image: Any, voxel_size: VoxelSize | None, settings: Settings, device: str | None = None
) -> tuple[IsotropicView, "Predictor"]:
    """Load the model, and find how the stack is to be shown to it."""
    from napari_vangan.inference.beads import without_beads
    from napari_vangan.inference.predictor import Predictor

    predictor, box = Predictor(catalog.resolve(settings.model, 3), device), content(image)
    if predictor.knows_tissue:
        image = without_beads(image, voxel_size, box)
    acquisition = find_acquisition(image, voxel_size, settings, predictor, box)
    predictor.modality = acquisition.modality
    return IsotropicView(image, voxel_size, acquisition, wide=predictor.knows_tissue, box=box), predictor


def segmenting_stack(request: Request) -> Work[Segmentation]:
    """VAN-GAN's entry in the registry."""
    yield Progress("Loading the model", 0)
    view, predictor = prepare(request.image, request.voxel_size, request.settings, request.device)
    yield Progress("Segmenting", 0)
    sheets = None
    if view.levels.scale and predictor.preset == "paper":
        yield from _by_sliding_window(request, view, predictor)
    elif view.levels.scale:
        epidermis = yield from _by_tiles(request, view, predictor)
        sheets = None if epidermis is None else skin_sheets(epidermis, view)
    return Segmentation(request.out, view.acquisition, *(sheets or ()))


def _by_tiles(request: Request, view: IsotropicView, predictor: "Predictor") -> Work[np.ndarray | None]:
    """Write the vessel probabilities, and return the epidermis' if the whole scan is segmented."""
    from napari_vangan.inference.cleanup import clean_up
    from napari_vangan.inference.devices import tile_voxels

    out = Upright(request.out, view.acquisition.depth)
    wanted = within(overlap(out.upright_box(request.region), view.box), view.box)
    if 0 in sides(wanted):
        return None
    finds_skin = (
        predictor.knows_tissue
        and sides(wanted) == sides(view.box)
        and math.prod(view.shape) <= MAX_SKIN_VOXELS
    )
    epidermis = np.zeros([(side + 1) // 2 for side in view.shape], np.float32) if finds_skin else None

    def process(tile: Tile) -> Box:
        part = overlap(view.to_scan.covered(tile.keep), wanted)
        where = view.in_image(part)
        vessels, skin = predictor(view[tile.read])
        if predictor.knows_tissue and not request.draft:
            clean_up(vessels)
        if 0 not in sides(part):
            out[where] = rounded(view.to_scan(vessels, tile.read, part))
        if epidermis is not None and skin is not None:
            epidermis[_halved(tile.keep)] = skin[_halved(within(tile.keep, tile.read))]
        return out.stored_box(where)

    # Where the scan's own voxels are much finer than the cubes, it is they that fill memory.
    finer = max(math.prod(sides(view.box)) / math.prod(view.shape) / 2.5, 1)
    budget = int((request.tile_voxels or tile_voxels(predictor.device)) / finer)
    halo = DRAFT_HALO if request.draft else HALO
    for where, done in tiled(process, view.shape, view.to_scan.needs(wanted), budget, halo):
        yield Progress("Segmenting", done, TileDone(request.out, where))
    return epidermis


def _halved(box: Box) -> Box:
    return tuple(slice(side.start // 2, (side.stop + 1) // 2) for side in box)


def _by_sliding_window(request: Request, view: IsotropicView, predictor: "Predictor") -> Work[None]:
    """The paper's own protocol, which works on the scan's grid."""
    from napari_vangan.inference import paper

    depth, *lateral = view.image.shape
    if math.prod(lateral) * max(depth, paper.WINDOW) > paper.MAX_VOXELS:
        raise InputError(f"Models of the paper preset take up to {paper.MAX_VOXELS:,} voxels: crop the scan.")
    scan = view.image[np.s_[:, :, :]].astype(np.float32) * (-1 if view.acquisition.vessels == "dark" else 1)
    found = yield from paper.sliding(paper.preprocess(scan), lambda window: predictor(window).vessels)
    out = Upright(request.out, view.acquisition.depth)
    region = out.upright_box(request.region)
    out[region] = rounded(paper.with_depth(found, depth))[region]
    yield Progress("Segmenting", 1, TileDone(request.out, request.region))
