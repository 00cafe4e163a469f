"""From an image to vessel probabilities on the same grid."""

import math
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.inference.segmentation import Request, Segmentation
from napari_vangan.inference.stacks import prepare
from napari_vangan.inference.tiling import Box
from napari_vangan.io import Scan
from napari_vangan.models import catalog
from napari_vangan.progress import Work, finish
from napari_vangan.settings import Acquisition, PictureAcquisition, Settings, VoxelSize, checked_voxel_size

MAX_VOXELS = 2_000_000_000  # of a result held in memory


def segment(
    image: Scan | Any,
    voxel_size: Sequence[float] | float | None = None,
    *,
    modality: str = "auto",
    model: str | Path | None = None,
    device: str | None = None,
    vessels: str = "auto",
    depth: str = "auto",
    scale: float | None = None,
    region: Box | None = None,
    out: Any = None,
    tile_voxels: int | None = None,
) -> np.ndarray:
    """Give each voxel's probability of being vessel. Above 0.5 is the default mask.

    Parameters
    ----------
    image : Scan or array
        A (z, y, x) stack or a (y, x) picture, lazy ones included. With ``model="vesselmorph"``, also
        (y, x, 3). A stack needs 3 voxels along each axis. NaN counts as background.
    voxel_size : float or sequence of float, optional
        In µm; by default the `Scan`'s. With none, voxels are taken as cubes. Sides may differ 50-fold.
    modality : {"auto", "rsom", "pact", "microscopy"}
        The kind of scanner. Pictures ignore it.
    model : str or Path, optional
        "vangan", "vesselmorph", a model file or its folder. By default, the bundled one for the image.
    device : str, optional
        "cpu", "cuda", "cuda:1" or "mps". By default, a GPU if there is one that works.
    vessels : {"auto", "bright", "dark"}
        Whether vessels are brighter or darker than the tissue.
    depth : {"auto", "+z", "-z", "+y", "-y", "+x", "-x"}
        The way along which a stack runs deeper into the tissue.
    scale : float, optional
        How many times coarser than the image's own grid the network works. By default it is found.
    region : tuple of slices, optional
        Only this part is computed.
    out : array, optional
        A zero-filled array to write to, such as a Zarr array. Without it, the limit is 2 billion voxels.
    tile_voxels : int, optional
        The most voxels that the network takes at once.

    Returns
    -------
    numpy.ndarray
        float32 on the image's grid, in steps of 1/256.
    """
    name = None if model is None else str(model)
    settings = Settings(modality=modality, model=name, vessels=vessels, depth=depth, scale=scale)
    work = segmenting(
        image, voxel_size, settings, device=device, region=region, out=out, tile_voxels=tile_voxels
    )
    return finish(work).probability


def segmenting(
    image: Scan | Any,
    voxel_size: Sequence[float] | float | None = None,
    settings: Settings | None = None,
    *,
    device: str | None = None,
    region: Box | None = None,
    out: Any = None,
    tile_voxels: int | None = None,
    draft: bool = False,
) -> Work[Segmentation]:
    """`segment`, with progress, and with all else that the model finds.

    A `draft` of a stack's `region` looks less far round it, and leaves its gaps and specks, to be quicker.
    """
    settings = settings or Settings()
    array, ndim = _pixels(image, settings.model)
    spacing = _spacing(image, voxel_size, ndim)
    path = catalog.resolve(settings.model, ndim)
    shape = tuple(array.shape[:ndim])
    region = tuple(
        slice(*side.indices(n)[:2]) for side, n in zip(region or [slice(None)] * ndim, shape, strict=True)
    )
    if out is None:
        if math.prod(shape) > MAX_VOXELS:
            raise InputError(
                f"The scan has over {MAX_VOXELS:,} voxels: "
                "crop it, or segment it into OME-Zarr with `vangan segment`."
            )
        out = np.zeros(shape, np.float32)
    predictor = resolve_name(catalog.method(path).predictor)
    request = Request(array, spacing, settings, path, device, region, out, tile_voxels, draft)
    return (yield from predictor(request))


def identify(
    scan: Scan | Any, settings: Settings | None = None, device: str | None = None
) -> Acquisition | PictureAcquisition:
    """Find how a scan was taken and stored, without segmenting it.

    Parameters
    ----------
    scan : Scan or array
        A stack or a picture.
    settings : Settings, optional
        The model, and any values that are given rather than found.
    device : str, optional
        As for `segment`.

    Returns
    -------
    Acquisition or PictureAcquisition
        What `segment` would use. A picture has only `vessels` and `scale`.
    """
    settings = settings or Settings()
    array, ndim = _pixels(scan, settings.model)
    if ndim == 2:
        from napari_vangan.inference import pictures

        return pictures.prepare(array, settings.vessels, settings.scale).acquisition
    return prepare(array, _spacing(scan, None, 3), settings, device)[0].acquisition


def _spacing(image: Scan | Any, given: Sequence[float] | float | None, ndim: int) -> VoxelSize | None:
    size = image.voxel_size if given is None and isinstance(image, Scan) else given
    return None if size is None else checked_voxel_size(size, ndim)


def _pixels(image: Scan | Any, model: str | Path | None) -> tuple[Any, int]:
    """The array to segment, and how many of its axes are space."""
    array = image.image() if isinstance(image, Scan) else image
    if not hasattr(array, "shape") or not isinstance(getattr(array, "dtype", None), np.dtype):
        array = np.asarray(array)
    shape = tuple(array.shape)
    if array.dtype.kind not in "buif":
        raise InputError(
            f"The image holds {array.dtype} values: give an array of real numbers, or use `read`."
        )
    if len(shape) not in (2, 3) or 0 in shape:
        raise InputError(f"The image's shape is {shape}: give one (z, y, x) stack or one (y, x) picture.")
    if isinstance(image, Scan):
        ndim = 3 if "Z" in image.axes and len(shape) == 3 else 2
    else:
        colour = (
            len(shape) == 3 and shape[2] in (3, 4) and model is not None and catalog.dimensions(model) == 2
        )
        ndim = len(shape) - colour
    if ndim == 3 and min(shape) < 3:
        raise InputError(
            f"A stack needs 3 voxels or more along each axis, not {shape}: segment one slice as a picture."
        )
    return array, ndim
