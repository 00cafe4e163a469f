"""One file of a batch, from its path to its saved results."""

import math
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import large
from napari_vangan.pipeline.analysis import analyzing
from napari_vangan.pipeline.result import Result
from napari_vangan.pipeline.scans import open_scan
from napari_vangan.pipeline.store import ResultFiles, explaining
from napari_vangan.pipeline.voxel_sizes import GivenSize
from napari_vangan.pipeline.writing import committing
from napari_vangan.progress import Progress, Work, subprogress
from napari_vangan.settings import Settings


def processing(
    path: Path,
    folder: Path,
    settings: Settings,
    *,
    voxel_size: GivenSize | None = None,
    roi: Path | None = None,
    name: str | None = None,
    device: str | None = None,
    is_mask: bool | None = None,
    measure: bool = True,
    extras: bool = False,
    zarr: bool = False,
    inputs: Collection[Path] = (),
) -> Work[tuple[Result, Path]]:
    """Analyse a file and save it in `folder`, with any corrections there. Returns the result and its record.

    With `zarr`, or if it is too large for memory, the scan is segmented from disk into OME-Zarr. A file that
    `is_mask` is not copied. `inputs` are other files that must not be replaced.
    """
    yield Progress("Reading", 0)
    scan = open_scan(path, settings)
    is_large = math.prod(scan.shape) > large.IN_MEMORY_VOXELS
    on_disk = (zarr or is_large) and not (is_mask or settings.values or io.is_mask(scan))
    analyse = partial(
        analyzing, scan, settings, voxel_size=voxel_size, roi=roi, name=name, device=device, resume=folder
    )
    with ResultFiles(folder, [*inputs, *filter(None, [roi])]) as files:
        if on_disk:
            work = _segmenting_on_disk(analyse, open_scan(scan, settings, voxel_size), settings, files)
        else:
            work = analyse(is_mask=is_mask)
        result = yield from subprogress(_warming_up(work) if measure else work, 0.02, 0.7)
        if on_disk and is_large and measure:
            result, measure = replace(result, notes=(*result.notes, large.NOT_MEASURED)), False
        saving = committing(result, files, images=not (on_disk or is_mask), extras=extras, measure=measure)
        return result, (yield from subprogress(saving, 0.7, 1))


def _segmenting_on_disk(
    analyse: "partial[Work[Result]]", scan: io.Scan, settings: Settings, files: ResultFiles
) -> Work[Result]:
    """Write the probabilities and the mask into `files`, holding only a block at a time."""
    if settings.min_size > large.MAX_MIN_SIZE:
        raise InputError(
            f"On disk, the smallest object size can be at most {large.MAX_MIN_SIZE} voxels: lower it.",
            setting="min_size",
        )
    probability_path, mask_path = files.reserve("probability.ome.zarr"), files.reserve("mask.ome.zarr")
    with (
        explaining(files.folder),
        io.ome_zarr(probability_path, scan.shape, np.float32, scan.voxel_size) as probability,
        io.ome_zarr(mask_path, scan.shape, np.uint8, scan.voxel_size) as mask,
    ):
        result = yield from subprogress(analyse(is_mask=False, out=probability), 0, 0.9)
        yield from subprogress(large.masking_by_block(probability, settings, mask, result.edits), 0.9, 1)
    assert result.segmentation
    written = io.read(probability_path, lazy=True).data
    return replace(result, segmentation=replace(result.segmentation, probability=written))


def _warming_up(work: Work[Any]) -> Work[Any]:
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
                loading = thread.submit(_load_measuring)
            elif loading and not step.detail:
                loading.exception()
            yield step


def _load_measuring() -> None:
    from napari_vangan import morphometry

    morphometry.warm_up()
