"""From one file to its results in a folder."""

import math
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import old_large as large
from napari_vangan.pipeline.jobs import Job, Opened, open_mask, open_scan, spatial_shape
from napari_vangan.pipeline.masks import make_mask
from napari_vangan.pipeline.old_store import ResultFiles
from napari_vangan.pipeline.results import (
    EXTRAS,
    TABLES,
    Result,
    committing,
    image_writer,
    model_hash,
    scanned_tissue,
)
from napari_vangan.progress import Progress, Work, share
from napari_vangan.settings import Settings

UNCALIBRATED = "It has no voxel size, so its images were written but not measured: give --voxel-size in µm."


@dataclass(frozen=True)
class Written:
    paths: list[Path]  # the record comes last
    summary: dict[str, Any] | None = None
    problem: str | None = None  # why there are no tables, though they were due
    advice: str | None = None


def segmenting_file(
    job: Job,
    out_dir: Path,
    settings: Settings,
    *,
    device: str | None = None,
    measure: bool = True,
    extras: bool = False,
    zarr: bool = False,
    inputs: Collection[Path] = (),
) -> Work[Written]:
    """Segment, measure and write one scan. With `zarr`, or if it is too large for memory, work from disk.

    `inputs` are other files that must not be replaced.
    """
    yield Progress("Reading", 0)
    scan = open_scan(job)
    weights = model_hash(settings, len(scan.shape))
    is_large = math.prod(scan.shape) > large.IN_MEMORY_VOXELS
    advice = large.NOT_MEASURED if measure and is_large else None
    measure = measure and not is_large
    tissue = scan.region() if measure else None
    with scan.files(out_dir, inputs) as files:
        if zarr or is_large:
            work = large.segmenting_on_disk(
                lambda out: segmenting_scan(scan, settings, device, out),
                scan.shape,
                scan.voxel_size,
                settings,
                files,
            )
        else:
            scan = scan.loaded()
            work = segmenting_in_memory(scan, settings, files, device)
        mask = (yield from share(_warming_up(work) if measure else work, 0.02, 0.7))[1]
        result = Result(
            scan.name, mask, scan.voxel_size, None, None, settings, extra=scan.extra(), model_hash=weights
        )
        problem = None
        if measure:
            result = replace(result, mask=np.asarray(mask, dtype=bool))
            try:
                measuring = measuring_result(result, *(tissue or scanned_tissue(scan.image)))
                result = yield from share(measuring, 0.7, 0.95)
            except InputError as error:  # the segmentation is worth keeping
                problem = str(error)
        paths = yield from share(committing(result, files, _parts(extras)), 0.95, 1)
    if result.measurements:
        return Written(paths, result.measurements.summary)
    return Written(paths, None, problem or (UNCALIBRATED if measure else None), advice)


def measuring_file(
    job: Job,
    out_dir: Path,
    *,
    values: Sequence[float] | None = None,
    extras: bool = False,
    inputs: Collection[Path] = (),
) -> Work[Written]:
    """Measure one mask, and write its skeleton, tables and record. `values` are those that mean vessel."""
    yield Progress("Reading", 0)
    large.check_measurable(spatial_shape(io.read(job.path, lazy=True, **job.choices())))
    mask = open_mask(job, values)
    tissue = mask.region() or (None, Result.region)
    with mask.files(out_dir, inputs) as files:
        result = Result(mask.name, mask.image, mask.voxel_size, None, extra=mask.extra() | {"values": values})
        result = yield from share(measuring_result(result, *tissue), 0.05, 0.9)
        paths = yield from share(committing(result, files, _parts(extras)), 0.9, 1)
    return (
        Written(paths, result.measurements.summary)
        if result.measurements
        else Written(paths, None, UNCALIBRATED)
    )


def _parts(extras: bool) -> tuple[str, ...]:
    return ("skeleton.tif", *TABLES, *(EXTRAS if extras else ()))


def segmenting_scan(scan: Opened, settings: Settings, device: str | None, out: Any = None) -> Work[Any]:
    yield Progress("Loading the model", 0)
    from napari_vangan.inference import segmenting

    axes = "YXS" if scan.image.ndim > len(scan.shape) else "ZYX"[-len(scan.shape) :]
    image = io.Scan(scan.image, axes, scan.voxel_size)
    return (yield from segmenting(image, None, settings, device=device, out=out)).probability


def segmenting_in_memory(
    scan: Opened, settings: Settings, files: ResultFiles, device: str | None
) -> Work[tuple[np.ndarray, np.ndarray]]:
    """Probabilities and mask, which are on their way into `files` when this returns."""
    probabilities = yield from segmenting_scan(scan, settings, device)
    files.add("probability.tif", image_writer(probabilities, scan.voxel_size, binary=False))
    yield Progress("Thresholding", 1)
    mask = make_mask(probabilities, settings)
    files.add("mask.tif", image_writer(mask, scan.voxel_size, binary=True))
    return probabilities, mask


def _warming_up(work: Work[tuple[Any, Any]]) -> Work[tuple[Any, Any]]:
    """`work`, during whose tiles a thread loads the measuring code, which takes over a second.

    The thread starts after the first tile and ends with the last, so that two threads never import at once.
    """
    with closing(work), ThreadPoolExecutor(1) as thread:
        loading = None
        while True:
            try:
                step = next(work)
            except StopIteration as done:
                return done.value
            if step.detail and not loading:
                loading = thread.submit(_measure_a_cross)
            elif loading and not step.detail:
                loading.exception()
            yield step


def _measure_a_cross() -> None:
    from napari_vangan.morphometry import measure

    cross = np.zeros((7, 16, 16), bool)
    cross[2:5, 6:9] = cross[2:5, :, 6:9] = True
    measure(cross, 1)


def measuring_result(result: Result, roi: np.ndarray | None, region: str) -> Work[Result]:
    """`result` with its measurements or, if it has no voxel size, with only its skeleton."""
    yield Progress("Measuring", 0)
    from napari_vangan import morphometry

    if result.voxel_size is None:
        skeleton = morphometry.skeletonize(result.mask if roi is None else result.mask & roi, None)
        return replace(result, skeleton=skeleton, region=region)
    measurements = yield from morphometry.measuring(result.mask, result.voxel_size, roi=roi)
    return replace(result, measurements=measurements, region=region)
