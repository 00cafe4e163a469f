"""Scoring scans, or finished masks, against their labels."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.io.checks import size_text
from napari_vangan.pipeline.jobs import Job, open_scan
from napari_vangan.pipeline.masks import make_mask
from napari_vangan.pipeline.origin import one_per_scan
from napari_vangan.pipeline.pairing import Companions, listing
from napari_vangan.pipeline.run import segmenting_scan
from napari_vangan.pipeline.scores import scores
from napari_vangan.progress import Progress, Work, share
from napari_vangan.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

LABEL_WORDS = ("truth", "label", "labels", "gt")


def is_collection(path: Path) -> bool:
    return path.is_dir() and path.suffix.lower() != ".zarr"


def _is_label(path: Path) -> bool:
    return bool(re.search(rf"[-_. ]({'|'.join(LABEL_WORDS)})$", io.scan_name(path), re.IGNORECASE))


def files_to_score(given: Sequence[Path]) -> list[Path]:
    """The files, and the images in the folders, less the labels among them."""
    paths: list[Path] = []
    for path in given:
        if is_collection(path):
            paths += io.find_scans(path)[0] or [p for p in listing(path) if io.scan_name(p).endswith("_mask")]
        else:
            paths.append(path)
    if not paths:
        raise InputError(f"There are no scans or masks in {given[0]}: choose the folder that holds them.")
    return one_per_scan([path for path in paths if not _is_label(path)] or paths)


def label_of(path: Path, labels: Path | None) -> Path:
    if labels and not is_collection(labels):
        return labels
    is_apart = labels is not None and labels.resolve() != path.parent.resolve()
    candidates = [file for file in listing(labels or path.parent) if is_apart or _is_label(file)]
    companions, name = Companions(candidates, (*LABEL_WORDS, "mask")), io.scan_name(path)
    bare = name.removesuffix("_mask")
    for among in (Companions(filter(_is_label, candidates), LABEL_WORDS), companions):
        if label := among.of(name, path) or among.of(bare, path):
            return label
    raise InputError(f"{path.name} has no label: put {bare}_truth.tif beside it, or give --labels.")


def scoring(
    job: Job, labels: Path | None, settings: Settings, values: Sequence[float] | None, device: str | None
) -> Work[dict[str, Any]]:
    """A row of scores. An image of zero and one other value is a mask already; any other is segmented."""
    yield Progress("Reading", 0)
    scan = open_scan(job).loaded()
    label = label_of(job.path, labels)
    truth = io.read_mask(label, values=values, depth_axis=job.depth_axis).data
    if truth.shape != scan.shape:
        raise InputError(
            f"{job.path.name} is {size_text(scan.shape)} but {label.name} is {size_text(truth.shape)}: "
            "give a label of the same size."
        )
    try:
        mask, kind = io.as_mask(scan.image).reshape(*scan.shape, -1).any(axis=-1), "mask"
    except InputError:
        probabilities = yield from share(segmenting_scan(scan, settings, device), 0, 0.9)
        mask, kind = make_mask(probabilities, settings), "scan"
    yield Progress("Scoring", 0.9)
    return {"file": job.path.name, "taken_as": kind, **scores(np.asarray(mask), truth, scan.voxel_size)}


def write_scores(path: Path, table: "pd.DataFrame") -> None:
    """Earlier scores may be replaced, but no other table."""
    if path.is_file() and b"file,taken_as," not in path.read_bytes()[:20]:
        raise InputError(f"{path} holds something other than scores: choose another name.")
    io.write_csv(path, table)
