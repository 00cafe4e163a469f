"""From folders of labelled pictures to a model file."""

import math
import os
import threading
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.inference.pictures.acquisition import find_field_of_view
from napari_vangan.inference.pictures.picture import colours_of
from napari_vangan.models.catalog import FILE_NAME
from napari_vangan.progress import Progress, Work, subprogress
from napari_vangan.training.reports import FolderCheck

if TYPE_CHECKING:
    from napari_vangan.training.vesselmorph.photographs import Labelled

Folder = str | os.PathLike[str]
CHECKPOINT = "checkpoint.safetensors"


def training(
    folders: Folder | Sequence[Folder],
    out: Folder,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    synthetic: bool = True,
    start: Path | None = None,
    workers: int = 0,
    seed: int = 0,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> Work[Path]:
    """Train on every NAME.* that has a NAME_truth.*, until `minutes` or `steps` run out or `stop` is set.

    `synthetic` adds simulated projections, maps and angiograms. `start` is a model to go on from.
    `workers` processes make the pictures, to keep a GPU busy; with any, no two runs give the same model.
    The same call resumes a run that was cut short.
    """
    limits = [limit for limit in (minutes, steps) if limit is not None]
    if not (limits and all(limit > 0 for limit in limits) and min(limits) < math.inf):
        raise InputError("Give the minutes or the steps to train for, as a number above 0.")
    sources = yield from subprogress(reading(folders), 0, 0.02)

    from napari_vangan.models import storage
    from napari_vangan.training import loop
    from napari_vangan.training.optimisers import Diverged
    from napari_vangan.training.vesselmorph.batches import Batches
    from napari_vangan.training.vesselmorph.recipe import Stages

    path, checkpoint = Path(out, FILE_NAME), Path(out, CHECKPOINT)
    if path.exists() and not checkpoint.exists():
        raise InputError(f"{out} already holds a model: choose another folder for this one.")
    pictures = [zlib.crc32(source.layers.data) for source in sources]
    config = {"method": "vesselmorph", "pictures": pictures, "synthetic": synthetic, "sees_surround": True}
    budget = loop.Budget(steps or math.inf, 60 * (minutes or math.inf))
    with (
        loop.joined(device) as chosen,
        closing(Batches(sources, synthetic, seed, chosen, workers)) as batches,
    ):
        recipe = Stages(batches, config, chosen, seed, start)
        try:
            taken = yield from subprogress(loop.run(recipe, checkpoint, budget, seed, stop), 0.02, 1)
        except Diverged:
            raise InputError("Training diverged: start again in a new folder, with another seed.") from None
    if loop.rank() == 0:
        weights = {name: weight.half() for name, weight in recipe.networks.state_dict().items()}
        storage.save(path, {**config, "pictures": len(sources), "steps": taken, "seed": seed}, weights)
    return path


def labelled_files(folders: Folder | Sequence[Folder]) -> tuple[dict[Path, Path], dict[Path, str]]:
    """Each picture's label, and why each other file is passed over."""
    pairs: dict[Path, Path] = {}
    skipped: dict[Path, str] = {}
    for folder in map(Path, [folders] if isinstance(folders, str | os.PathLike) else folders):
        scans, others = io.find_scans(folder)
        labels = io.Companions(set(io.list_files(folder)) - set(scans), "label")
        found = {scan: label for scan in scans if (label := labels.of(io.scan_name(scan), scan))}
        if not found:
            raise InputError(f"{folder} has no labelled picture: put NAME_truth.png beside each NAME.png.")
        pairs |= found
        skipped |= {scan: "it has no label" for scan in scans if scan not in found}
        skipped |= {path: reason for path, reason in others.items() if path not in found.values()}
    return pairs, skipped


def reading(
    folders: Folder | Sequence[Folder], find_view: Callable[[np.ndarray], np.ndarray] = find_field_of_view
) -> Work[list["Labelled"]]:
    """The labelled pictures. `find_view` gives the field of view of a picture's `colours_of`."""
    pairs, skipped = labelled_files(folders)
    yield Progress("Reading pictures", 0, FolderCheck(list(pairs), skipped))
    from napari_vangan.training.vesselmorph.photographs import labelled

    sources = []
    for path, label in pairs.items():
        scan, truth = io.read(path), io.read_mask(label).data
        if "Z" in scan.axes:
            raise InputError(f"{path.name} is a stack: VesselMorph learns from 2D pictures, so project it.")
        array = np.asarray(scan.image())
        if truth.shape != array.shape[:2]:
            raise InputError(
                f"{label.name} is {truth.shape} and its picture {array.shape[:2]}: make them match."
            )
        colours, known = colours_of(array)
        sources.append(labelled(colours, truth, find_view(colours) & known))
        yield Progress("Reading pictures", len(sources) / len(pairs))
    if not any(source.layers[1].any() for source in sources):
        raise InputError("Every label is empty: mark the vessels with a value other than 0.")
    return sources
