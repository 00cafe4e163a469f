"""From what a user gives to scans with marks: corrections, labelled slices, or whole labels."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io, pipeline
from napari_vangan.errors import InputError
from napari_vangan.io import names
from napari_vangan.pipeline import evaluation, masks
from napari_vangan.pipeline.voxel_sizes import GivenSize
from napari_vangan.settings import Settings


@dataclass(frozen=True, eq=False)
class Example:
    scan: io.Scan
    marks: np.ndarray  # as corrections: 0 is unknown, 1 is vessel and 2 is not vessel
    settings: Settings  # how the model is to see the scan

    def describe(self) -> str:
        vessel, other = (np.count_nonzero(self.marks == value) for value in (masks.VESSEL, masks.NOT_VESSEL))
        share = (vessel + other) / self.marks.size
        return (
            f"{self.scan.name}: {vessel:,} voxels of vessel and {other:,} of background ({share:.1%} of it)"
        )


def marks_of_label(label: np.ndarray) -> np.ndarray:
    """A boolean label as marks. If most of a stack's slices are empty, those are taken as not labelled.

    The slices may lie across any axis. Reading a whole label this way only loses some of its background.
    """
    marks = np.where(label, np.uint8(masks.VESSEL), np.uint8(masks.NOT_VESSEL))
    if label.ndim == 3:
        drawn = [label.any(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
        axis = int(np.argmin([each.mean() for each in drawn]))
        if drawn[axis].mean() <= 0.5:
            np.moveaxis(marks, axis, 0)[~drawn[axis]] = 0
    return marks


def example_of(scan: Any, marks: Any, settings: Settings, voxel_size: GivenSize | None = None) -> Example:
    """A checked example, from a pair that `teach` takes."""
    scan = pipeline.open_scan(scan, settings, voxel_size)
    if io.is_mask(scan):
        raise InputError(f"{scan.name} is a mask, not a scan: give the scan first, and then its corrections.")
    if isinstance(marks, str | os.PathLike):
        if names.stem(Path(marks)).lower().endswith("corrections"):
            marks = io.read(marks).image()  # saved as the scan was shown, so it is not turned again
        else:
            marks = io.read_mask(marks, values=settings.values, depth_axis=scan.depth_axis).data
    marks = np.asarray(marks)
    if marks.shape != scan.shape:
        raise InputError(
            f"{scan.name} has shape {scan.shape}, but its corrections or label have {marks.shape}: "
            "give those that were made on this scan."
        )
    if marks.dtype == bool:
        return Example(scan, marks_of_label(marks), settings)
    try:
        checked = masks.checked_corrections(marks, scan.shape)
    except InputError as error:
        raise InputError(f"{error} Give a label as a boolean array.") from None
    return Example(scan, np.zeros(scan.shape, np.uint8) if checked is None else checked, settings)


def examples_in(
    paths: Sequence[Path], labels: Path | None, settings: Settings, voxel_size: GivenSize | None
) -> Iterator[Example | str]:
    """The examples among files and folders, and a sentence for each scan that has nothing to teach.

    A saved result gives its corrections, and the settings that it was made with unless others are given.
    """
    files: list[Path] = []
    for path in paths:
        files += sorted(path.glob(f"*{names.RECORD_ENDING}")) or evaluation.files_to_score([path])
    for path in dict.fromkeys(pipeline.record_of(path) or path for path in files):
        if pipeline.record_of(path):
            yield _saved_example(path, settings, voxel_size)
        elif labels and not evaluation.is_collection(labels):
            if len(files) > 1:
                raise InputError(f"{labels.name} can be the label of one scan only: give a folder of labels.")
            yield example_of(path, labels, settings, voxel_size)
        elif not path.exists():
            raise InputError(f"{path} does not exist: check the name and the folder.")
        elif label := _corrections_of(path, labels) or io.find_label(path, labels):
            yield example_of(path, label, settings, voxel_size)
        else:
            yield f"Skipped {path.name}: it has no corrections and no label"


def _corrections_of(scan: Path, folder: Path | None) -> Path | None:
    path = (folder or scan.parent) / f"{io.scan_name(scan)}_corrections.tif"
    return path if path.exists() else None


def _saved_example(record: Path, settings: Settings, voxel_size: GivenSize | None) -> Example | str:
    result = pipeline.load(record)
    if result.edits is None or result.segmentation is None:
        return f"Skipped {record.name}: it holds no corrections to a model's mask"
    if not result.scan_found:
        raise InputError(f"The scan of {record.name} was not found: put it back, or beside the record.")
    given = {name: value for name, value in settings.of("segment").items() if value not in (None, "auto")}
    return Example(
        pipeline.open_scan(result.scan, None, voxel_size), result.edits, replace(result.settings, **given)
    )
