"""Teaching, as users call it."""

import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from napari_vangan.errors import InputError
from napari_vangan.io import atomic
from napari_vangan.models import catalog
from napari_vangan.pipeline.voxel_sizes import GivenSize
from napari_vangan.progress import Progress, Work, finish
from napari_vangan.settings import Settings
from napari_vangan.training.reports import log_remarks
from napari_vangan.training.teaching.examples import Example, example_of


def teach(
    examples: Iterable[tuple[Any, Any]],
    out: str | os.PathLike[str],
    *,
    seconds: float = 30,
    model: str | Path | None = None,
    voxel_size: GivenSize | None = None,
    device: str | None = None,
    **settings: Any,
) -> Path:
    """Make a model that has learned from corrections or labels, for stacks or for pictures.

    Parameters
    ----------
    examples : iterable of (scan, corrections)
        A scan is a path, a `Scan` or an array. Its corrections are an array on its grid, where 0 is
        untouched, 1 is vessel and 2 is not vessel, or a saved ``STEM_corrections.tif``. A boolean array, or
        any other file, is a label. If most of a label's slices are empty, only the others count.
    out : path
        A folder, whose name becomes the model's, or a ``.safetensors`` file. A taught model that is there
        already is kept, with ``_previous`` added to its name.
    seconds : float
        Wall time for learning.
    model : str or Path, optional
        The model to start from, which may be a taught one. By default, the bundled one.
    voxel_size : float, sequence of float or str, optional
        In µm, for all the scans, in place of their own.
    device : str, optional
        As for `segment`.
    **settings
        How the scans are read and seen, as for `analyze`. Give the same ones when using the model.

    Returns
    -------
    Path
        The new model's file, for ``model=``. It needs no other file.

    Examples
    --------
    >>> model = vg.teach([(result.scan, result.corrections)], "my_scanner")
    >>> vg.analyze("next_scan.tif", model=model)
    """
    chosen, pairs = Settings(model=None if model is None else str(model), **settings), list(examples)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError("Give a list of pairs, each a scan and its corrections: [(scan, corrections), ...].")
    checked = [example_of(scan, marks, chosen, voxel_size) for scan, marks in pairs]
    return finish(teaching(checked, Path(out), seconds=seconds, device=device), log_remarks)


def teaching(
    examples: Sequence[Example],
    out: Path,
    *,
    seconds: float = 30,
    device: str | None = None,
    show_draft: Callable[[Path], Work[Any]] | None = None,
) -> Work[Path]:
    """`teach`, with progress. It starts from the first example's model.

    `show_draft` is run within a second or two, on the file of a first, rough model.
    """
    if not 0 < seconds < math.inf:
        raise InputError("The time in seconds must be more than zero.")
    examples = [example for example in examples if example.marks.any()]
    if not examples:
        raise InputError("There is nothing to learn from: correct a few places in the mask, or give a label.")
    if len({example.marks.ndim for example in examples}) > 1:
        raise InputError("A model is for stacks or for pictures: teach it with one kind at a time.")
    start = catalog.resolve(examples[0].settings.model, examples[0].marks.ndim)
    if catalog.read_config(start).get("preset") == "paper":
        raise InputError(f"{start} is of the paper preset, which cannot be taught: start from another model.")
    path = out if out.suffix == ".safetensors" else out / catalog.FILE_NAME
    if path.exists() and not catalog.read_config(path).get("taught"):
        raise InputError(
            f"{path} is a model that was not taught, and would be replaced: choose another name."
        )
    path.parent.mkdir(
        parents=True, exist_ok=True
    )  # a place that cannot be written is refused before the wait
    yield Progress("Loading the model", 0)
    from napari_vangan.training.teaching.run import learning

    pupil = yield from learning(examples, start, time.monotonic() + seconds, device, show_draft)
    if path.exists():
        with atomic(path.with_stem(f"{path.stem}_previous")) as partial:
            partial.write_bytes(path.read_bytes())
    pupil.save(path)
    catalog.remember(path)
    return path
