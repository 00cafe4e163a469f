"""Fine-tuning, as users call it."""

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
from napari_vangan.training.reports import log_remarks


def finetune(
    images: str | Path,
    out: str | Path,
    *,
    labels: str | Path | None = None,
    minutes: float = 5,
    model: str | Path | None = "vangan",
    modality: str = "auto",
    vessels: str = "auto",
    depth: str = "auto",
    scale: float | None = None,
    voxel_size: Sequence[float] | float | None = None,
    diameters_um: Sequence[float] | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Path:
    """Adapt a model to a folder of unlabelled scans. The same call resumes a run that was stopped.

    Parameters
    ----------
    images : str or Path
        A folder of stacks from one scanner.
    out : str or Path
        The folder for the new model and its checkpoint.
    labels : str or Path, optional
        A folder of masks, which need not match the scans. Without it, vessels are grown.
    minutes : float
        Wall time, preparation included.
    model : str or Path
        The model to start from. It is not changed.
    modality, vessels, depth, scale
        As for `segment`. What is not given is found, once for the whole folder.
    voxel_size : float or sequence of float, optional
        In µm, for all the scans, in place of their files' own.
    diameters_um : (float, float), optional
        Without `labels`: the thinnest and the widest grown vessel.
    steps : int, optional
        Stop after this many steps, if that comes before `minutes`.
    seed : int
        Fixes the random choices.
    device : str, optional
        As for `segment`.

    Returns
    -------
    Path
        The new model's file, for ``model=``. It is the starting model unless the new one is clearly better.
    """
    return finish(finetuning(**locals()), log_remarks)


def finetuning(
    images: str | Path,
    out: str | Path,
    *,
    labels: str | Path | None = None,
    minutes: float = 5,
    model: str | Path | None = "vangan",
    voxel_size: Sequence[float] | float | None = None,
    diameters_um: Sequence[float] | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    stop: threading.Event | None = None,
    **acquisition: Any,
) -> Work[Path]:
    """`finetune`, with progress. Setting `stop` ends training early."""
    if not 0 <= minutes < math.inf or seed < 0:
        raise InputError("The time in minutes, and the seed, must be zero or more.")
    deadline = time.monotonic() + 60 * minutes
    settings = Settings(model=str(catalog.resolve(model, 3)), **acquisition)
    yield Progress("Loading the model", 0)
    from napari_vangan.training.adaptation import adapting

    return (
        yield from adapting(
            Path(images),
            Path(out),
            settings,
            labels=None if labels is None else Path(labels),
            deadline=deadline,
            steps=steps,
            voxel_size=voxel_size,
            diameters_um=diameters_um,
            seed=seed,
            device=device,
            stop=stop,
        )
    )
