"""What the widget's workers do. Nothing here touches a layer or a control."""

import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import masks, results
from napari_vangan.plugin.sources import Source
from napari_vangan.progress import Progress, Work, share
from napari_vangan.settings import Settings

SEGMENTING_BYTES = 12  # a voxel, for the scan, its probabilities and the mask layer

Region = tuple[np.ndarray | None, str]


@dataclass(frozen=True, eq=False)
class Run:
    """How a mask layer's probabilities were made."""

    source: Source
    settings: Settings
    model_hash: str
    histogram: np.ndarray
    tissue: Callable[[], Region]  # slow the first time, which is left to measuring


runs: "weakref.WeakKeyDictionary[Any, Run]" = weakref.WeakKeyDictionary()  # by mask layer


@dataclass(frozen=True)
class Device:
    name: str


def predicting(
    source: Source, image: Any, settings: Settings, box: tuple[slice, ...] | None
) -> Work[np.ndarray]:
    from napari_vangan.inference import devices, segmenting

    yield Progress("Loading the model", 0, Device(devices.describe()))
    return (yield from segmenting(image, source.voxel_size, settings, region=box)).probability


def previewing(source: Source, settings: Settings, box: tuple[slice, ...]) -> Work[np.ndarray]:
    yield Progress("Loading the model", 0)
    return (yield from predicting(source, source.image(), settings, box))


def running(source: Source, settings: Settings) -> Work[tuple[np.ndarray, Run]]:
    yield Progress("Loading the model", 0)
    weights = results.model_hash(settings, len(source.shape))
    probabilities = yield from share(predicting(source, np.asarray(source.image()), settings, None), 0, 0.98)
    yield Progress("Making the mask", 0.98)
    tissue = cache(lambda: results.scanned_tissue(np.asarray(source.image())))
    return probabilities, Run(source, settings, weights, masks.histogram(probabilities), tissue)


def whole_box() -> Region:
    return None, results.WHOLE_BOX


def with_painted(tissue: Callable[[], Region], painted: np.ndarray) -> Region:
    """What the user calls vessel is no margin."""
    region, description = tissue()
    return None if region is None else region | painted, description


def looking_inside(source: Source, settings: Settings) -> Work[dict[str, np.ndarray]]:
    yield Progress("Loading the model", 0)
    from napari_vangan.inference import pictures

    return (yield from pictures.latents(source.image(), model=settings.model, vessels=settings.vessels))


def frozen(source: Source) -> Any:
    """A Labels layer's voxels, safe from painting that goes on while a worker reads them."""
    voxels = source.image()
    return np.array(voxels) if isinstance(voxels, np.ndarray) else voxels


def image_as_mask(source: Source) -> np.ndarray:
    """Masks from other programs often open as images."""
    voxels = np.asarray(source.image())
    if voxels.ndim > len(source.shape) and (voxels == voxels[..., :1]).all():
        voxels = voxels[..., 0]
    with suppress(InputError):
        if voxels.shape == source.shape:
            return io.as_mask(voxels).copy()
    raise InputError(
        f"{source.name} is not a mask: press Segment first. "
        "If it is one, right-click it in the layer list and choose Convert to Labels."
    )


@dataclass(frozen=True, eq=False)
class Request:
    """What is on screen, as the result that it would give."""

    result: results.Result  # with no measurements yet, nor a mask
    mask: Callable[[], np.ndarray]
    region: Callable[[], Region]


@dataclass(frozen=True, eq=False)
class Measured:
    result: results.Result
    roi: np.ndarray | None
    voxels: np.ndarray  # of the skeleton, (n, ndim)
    owners: np.ndarray  # each voxel's row in the segments table, or -1


def measuring(request: Request, earlier: Measured | None) -> Work[Measured]:
    """`earlier` is used again only if it came from this very mask, region and voxel size."""
    yield Progress("Measuring", 0)
    from napari_vangan.pipeline.run import measuring_result

    result = replace(request.result, mask=request.mask())
    roi, region = request.region()
    if (
        earlier
        and earlier.result.voxel_size == result.voxel_size
        and np.array_equal(earlier.result.mask, result.mask)
        and (roi is earlier.roi or np.array_equal(roi, earlier.roi))  # type: ignore[arg-type]
    ):
        found = {"measurements": earlier.result.measurements, "skeleton": earlier.result.skeleton}
        return replace(earlier, result=replace(result, region=region, **found))
    result = yield from measuring_result(result, roi, region)
    measurements = result.measurements
    skeleton = measurements.skeleton if measurements else result.skeleton
    voxels = np.column_stack(np.unravel_index(np.flatnonzero(skeleton), skeleton.shape))
    return Measured(result, roi, voxels, _owners(voxels, measurements.paths if measurements else []))


def _owners(voxels: np.ndarray, paths: list[np.ndarray]) -> np.ndarray:
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    if not len(paths):
        return np.full(len(voxels), -1)
    rows = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    distances, nearest = KDTree(np.concatenate(paths)).query(voxels)
    touching = KDTree(voxels).query_pairs(1, p=np.inf, output_type="ndarray").T
    links = coo_array((np.ones(touching.shape[1]), tuple(touching)), (len(voxels),) * 2)
    pieces = csgraph.connected_components(links, directed=False)[1]
    has_segment = np.bincount(pieces, distances < 1.5) > 0  # a speck has a skeleton, but no segment
    return np.where(has_segment[pieces], rows[nearest], -1)


def exporting(request: Request, earlier: Measured | None, folder: Path) -> Work[tuple[Measured, list[Path]]]:
    measured = yield from share(measuring(request, earlier), 0, 0.5)
    return measured, (yield from share(results.writing(measured.result, folder, extras=True), 0.5, 1))


def projection(source: Source) -> np.ndarray:
    """The brightest value along each line of sight from above."""
    return np.fmax.reduce(np.asarray(source.image()), axis=0)


def depth_colours(volume: Callable[[], Any]) -> np.ndarray:
    from napari_vangan.morphometry.projection import depth_projection

    return depth_projection(np.asarray(volume()))
