"""Scoring scans, or finished masks, against their labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline.analysis import analyzing
from napari_vangan.pipeline.provenance import one_per_scan
from napari_vangan.pipeline.scans import open_scan
from napari_vangan.pipeline.scores import scores
from napari_vangan.progress import Progress, Work, subprogress
from napari_vangan.settings import Settings

if TYPE_CHECKING:
    import pandas as pd


def is_collection(path: Path) -> bool:
    return path.is_dir() and path.suffix.lower() != ".zarr"


def files_to_score(given: Sequence[Path]) -> list[Path]:
    """The files, and the images in the folders, less the labels among them."""
    paths: list[Path] = []
    for path in given:
        if is_collection(path):
            masks = (file for file in io.list_files(path) if io.named_role(file) == "mask")
            paths += io.find_scans(path)[0] or masks
        else:
            paths.append(path)
    if not paths:
        raise InputError(f"There are no scans or masks in {given[0]}: choose the folder that holds them.")
    return one_per_scan([path for path in paths if io.named_role(path) != "label"] or paths)


def scoring(
    path: Path, labels: Path | None, settings: Settings, voxel_size: str | None, device: str | None
) -> Work[dict[str, Any]]:
    """A row of scores for a scan or a finished mask. The `values` setting applies to its label."""
    yield Progress("Reading", 0)
    scan = open_scan(path, settings)
    label = labels if labels and not is_collection(labels) else io.find_label(path, labels)
    if label is None:
        bare = scan.name.removesuffix("_mask")
        raise InputError(
            f"{path.name} has no label: put {bare}_truth.tif beside it, or name one.", setting="labels"
        )
    truth = io.read_mask(label, values=settings.values, depth_axis=settings.depth_axis).data
    if truth.shape != scan.shape:
        raise InputError(
            f"{path.name} is {io.size_text(scan.shape)} but {label.name} is {io.size_text(truth.shape)}: "
            "give a label of the same size."
        )
    work = analyzing(scan, replace(settings, values=None), voxel_size=voxel_size, device=device)
    result = yield from subprogress(work, 0, 0.9)
    yield Progress("Scoring", 0.9)
    kind = "scan" if result.segmentation else "mask"
    return {"file": path.name, "taken_as": kind, **scores(result.mask, truth, result.voxel_size)}


def write_scores(path: Path, table: "pd.DataFrame") -> None:
    """Earlier scores may be replaced, but no other table."""
    if path.is_file() and b"file,taken_as," not in path.read_bytes()[:20]:
        raise InputError(f"{path} holds something other than scores: choose another name.")
    io.write_csv(path, table)
