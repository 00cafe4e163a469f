"""Fine-tuning, as users call it."""

import logging
import math
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_vangan.errors import InputError
from napari_vangan.models import catalog
from napari_vangan.progress import Progress, Work, finish
from napari_vangan.settings import Settings
from napari_vangan.training.reports import remarks


def finetune(images: str | Path, out: str | Path, **options: Any) -> Path:
    """Adapt a model to a folder of unlabelled scans, and return its file. Options are `finetuning`'s."""

    def report(step: Progress) -> None:
        for remark in remarks(step.detail):
            logging.getLogger("napari_vangan").warning(remark)

    return finish(finetuning(images, out, **options), report)


def finetuning(
    images: str | Path,
    out: str | Path,
    *,
    labels: str | Path | None = None,
    minutes: float = 5,
    model: str | Path | None = "vangan",
    modality: str = "rsom",
    voxel_size: Sequence[float] | float | None = None,
    diameters_um: Sequence[float] | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> Work[Path]:
    """`labels` is a folder of unpaired masks; without it, vessels of `diameters_um` are grown.

    `minutes` is wall time, preparation included. Setting `stop` ends training and keeps what was learned.
    """
    if not 0 <= minutes < math.inf or seed < 0:
        raise InputError("The time in minutes, and the seed, must be zero or more.")
    deadline = time.monotonic() + 60 * minutes
    start, modality = catalog.resolve(model, 3), Settings(modality).modality
    yield Progress("Loading the model", 0)
    from napari_vangan.training.adapting import adapting

    return (
        yield from adapting(
            Path(images),
            Path(out),
            start,
            labels=None if labels is None else Path(labels),
            deadline=deadline,
            steps=steps,
            modality=modality,
            voxel_size=voxel_size,
            diameters_um=diameters_um,
            seed=seed,
            device=device,
            stop=stop,
        )
    )
