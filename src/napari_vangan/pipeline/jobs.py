"""A file with the user's choices about it, and opening it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.io.axes import depth_index
from napari_vangan.pipeline.old_store import ResultFiles
from napari_vangan.pipeline.origin import Origin, files_hash
from napari_vangan.settings import VoxelSize, checked_voxel_size


@dataclass(frozen=True)
class Job:
    """A file, and how to take it."""

    path: Path
    voxel_size: VoxelSize | float | None = None  # in place of the file's own
    roi: Path | None = None
    channel: int | str | None = None
    time: int | None = None
    depth_axis: int | str | None = None
    name: str | None = None  # of the results; by default the scan's own

    def choices(self) -> dict[str, Any]:
        return {"channel": self.channel, "time": self.time, "depth_axis": self.depth_axis}


@dataclass(frozen=True, eq=False)
class Opened:
    """A job's image, which may still be on disk."""

    job: Job
    name: str
    image: Any
    shape: tuple[int, ...]  # without colour
    voxel_size: VoxelSize | None
    origin: Origin

    def loaded(self) -> "Opened":
        if type(self.image) is np.ndarray:
            return self
        return replace(self, image=np.asarray(io.read(self.job.path, **self.job.choices()).image()))

    def files(self, out_dir: Path, inputs: Collection[Path] = ()) -> ResultFiles:
        return ResultFiles(out_dir, self.name, self.origin, [*inputs, *filter(None, [self.job.roi])])

    def region(self) -> tuple[np.ndarray, str] | None:
        """The user's region and its description, if there is one."""
        if self.job.roi is None:
            return None
        region = io.read_region(self.job.roi, self.shape, depth_axis=self.job.depth_axis)
        return region, f"region from {self.job.roi.name}"

    def extra(self) -> dict[str, Any]:
        """What else decides the results, for the record."""
        depth = None if self.job.depth_axis is None else depth_index(self.job.depth_axis)
        return {"depth_axis": depth, "region_hash": self.job.roi and files_hash([self.job.roi])}


def open_scan(job: Job) -> Opened:
    return _opened(job, io.read(job.path, lazy=True, **job.choices()))


def open_mask(job: Job, values: Sequence[float] | None) -> Opened:
    return _opened(job, io.read_mask(job.path, values=values, **job.choices()))


def spatial_shape(scan: io.Scan) -> tuple[int, ...]:
    return tuple(size for size, axis in zip(scan.data.shape, scan.axes, strict=True) if axis in "ZYX")


def _opened(job: Job, scan: io.Scan) -> Opened:
    image, shape = scan.image(), spatial_shape(scan)
    size = scan.voxel_size if job.voxel_size is None else checked_voxel_size(job.voxel_size, len(shape))
    channel = int(job.channel) if isinstance(job.channel, str) and job.channel.isdecimal() else job.channel
    return Opened(
        job, job.name or scan.name, image, shape, size, Origin(sorted(scan.sources), channel, job.time)
    )
