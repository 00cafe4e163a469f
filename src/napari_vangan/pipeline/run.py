"""From one file to its results in a folder."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import large
from napari_vangan.pipeline.masks import make_mask
from napari_vangan.pipeline.origin import Origin, files_hash
from napari_vangan.pipeline.results import (
    EXTRAS,
    TABLES,
    Result,
    committing,
    image_writer,
    model_hash,
    scanned_tissue,
)
from napari_vangan.pipeline.store import ResultFiles
from napari_vangan.progress import Progress, Work, share
from napari_vangan.settings import Settings, VoxelSize, checked_voxel_size

UNCALIBRATED = "no voxel size is known, so nothing was measured: give one in µm with --voxel-size"


@dataclass(frozen=True)
class Job:
    """A file, and how to take it."""

    path: Path
    voxel_size: VoxelSize | float | None = None  # in place of the file's own
    roi: Path | None = None
    channel: int | None = None
    time: int | None = None
    depth_axis: int | None = None
    name: str | None = None  # of the results; by default the scan's own


@dataclass(frozen=True, eq=False)
class Opened:
    """A job's image, which may still be on disk."""

    job: Job
    name: str
    image: Any
    shape: tuple[int, ...]  # without colour
    voxel_size: VoxelSize | None
    origin: Origin

    def files(self, out_dir: Path, inputs: Collection[Path] = ()) -> ResultFiles:
        return ResultFiles(out_dir, self.name, self.origin, [*inputs, *filter(None, [self.job.roi])])

    def region(self) -> tuple[np.ndarray | None, str] | None:
        """The user's region and its description, if there is one."""
        if self.job.roi is None:
            return None
        return io.read_region(self.job.roi, self.shape), f"region from {self.job.roi.name}"

    def extra(self) -> dict[str, Any]:
        return {"depth_axis": self.job.depth_axis, "region_hash": self.job.roi and files_hash([self.job.roi])}


@dataclass(frozen=True)
class Written:
    paths: list[Path]  # the record comes last
    summary: dict[str, Any] | None
    unmeasured: str | None = None  # why there are no tables, if they were asked for


def open_scan(job: Job) -> Opened:
    scan = io.read(job.path, channel=job.channel, time=job.time, depth_axis=job.depth_axis, lazy=True)
    return _opened(job, scan)


def _opened(job: Job, scan: io.Scan) -> Opened:
    image = scan.image()
    shape = tuple(image.shape[:-1] if scan.axes.endswith("YXS") and "Z" not in scan.axes else image.shape)
    size = scan.voxel_size if job.voxel_size is None else checked_voxel_size(job.voxel_size, len(shape))
    origin = Origin(sorted(scan.sources), job.channel, job.time)
    return Opened(job, job.name or scan.name, image, shape, size, origin)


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
    """Segment, measure and write one scan. With `zarr`, or if it is too large for memory, work from disk."""
    yield Progress("Reading", 0)
    scan = open_scan(job)
    weights = model_hash(settings, len(scan.shape))
    tissue = scan.region() if measure else None
    with scan.files(out_dir, inputs) as files:
        on_disk = zarr or math.prod(scan.shape) > large.IN_MEMORY_VOXELS
        if on_disk:
            work = large.segmenting_on_disk(scan.image, scan.shape, scan.voxel_size, settings, files, device)
        else:
            scan = replace(scan, image=np.asarray(scan.image))
            work = segmenting_in_memory(scan, settings, files, device)
        probabilities, mask = yield from share(work, 0.02, 0.7)
        result = Result(
            scan.name,
            mask,
            scan.voxel_size,
            None,
            probabilities=None if on_disk else probabilities,
            settings=settings,
            extra=scan.extra(),
            model_hash=weights,
        )
        unmeasured = None
        if measure:
            try:
                if on_disk:
                    large.check_measurable(scan.shape)
                    result = replace(result, mask=np.asarray(mask) > 0)
                work_ = measuring_result(result, *(tissue or scanned_tissue(scan.image)))
                result = yield from share(work_, 0.7, 0.95)
                unmeasured = None if result.measurements else UNCALIBRATED
            except InputError as error:  # the segmentation is worth keeping
                unmeasured = str(error)
        parts = ("skeleton.tif", *TABLES, *(EXTRAS if extras else ()))
        paths = yield from share(committing(result, files, parts), 0.95, 1)
    return Written(paths, result.measurements.summary if result.measurements else None, unmeasured)


def measuring_file(
    job: Job,
    out_dir: Path,
    *,
    values: Collection[float] | None = None,
    extras: bool = False,
    inputs: Collection[Path] = (),
) -> Work[Written]:
    """Measure one mask, and write its skeleton, tables and record. `values` are those that mean vessel."""
    yield Progress("Reading", 0)
    choices = {"channel": job.channel, "time": job.time, "depth_axis": job.depth_axis}
    mask = _opened(job, io.read_mask(job.path, values=values, **choices))
    tissue = mask.region() or (None, Result.region)
    with mask.files(out_dir, inputs) as files:
        extra = mask.extra() | {"values": values and list(values)}
        result = Result(mask.name, mask.image, mask.voxel_size, None, extra=extra)
        result = yield from share(measuring_result(result, *tissue), 0.05, 0.9)
        parts = ("skeleton.tif", *TABLES, *(EXTRAS if extras else ()))
        paths = yield from share(committing(result, files, parts), 0.9, 1)
    if result.measurements is None:
        return Written(paths, None, UNCALIBRATED)
    return Written(paths, result.measurements.summary)


def segmenting_in_memory(
    scan: Opened, settings: Settings, files: ResultFiles, device: str | None
) -> Work[tuple[np.ndarray, np.ndarray]]:
    """Probabilities and mask, which are on their way into `files` when this returns."""
    yield Progress("Loading the model", 0)
    from napari_vangan.inference import segmenting

    probabilities = yield from segmenting(
        scan.image,
        scan.voxel_size,
        modality=settings.modality,
        model=settings.model,
        vessels=settings.vessels,
        device=device,
    )
    files.add("probability.tif", image_writer(probabilities, scan.voxel_size, binary=False))
    mask = make_mask(probabilities, settings)
    files.add("mask.tif", image_writer(mask, scan.voxel_size, binary=True))
    return probabilities, mask


def measuring_result(result: Result, roi: np.ndarray | None, region: str) -> Work[Result]:
    """`result` with its measurements or, if it has no voxel size, with only its skeleton."""
    yield Progress("Measuring", 0)
    from napari_vangan import morphometry

    if result.voxel_size is None:
        skeleton = morphometry.skeletonize(result.mask if roi is None else result.mask & roi, None)
        return replace(result, skeleton=skeleton, region=region)
    measurements = yield from morphometry.measuring(result.mask, result.voxel_size, roi=roi)
    return replace(result, measurements=measurements, region=region)
