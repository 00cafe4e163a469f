"""What must be the same for every scan, so that it cannot differ between groups: acquisition and depths."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from napari_vangan import __version__, inference, io
from napari_vangan.pipeline.earlier import model_hash
from napari_vangan.progress import Work, subprogress
from napari_vangan.settings import Acquisition, PictureAcquisition
from napari_vangan.study import grids, outputs
from napari_vangan.study.design import Entry
from napari_vangan.study.tasks import AwaitingRange, Measured, Task, identifying, measuring

T = TypeVar("T")
RANGE_STEP_UM = 10  # a depth range ends on a multiple of this


class Attempting(Protocol):
    """Does a job for each task, here or on a cluster. A text in place of a result says why it failed."""

    def __call__(self, job: Callable[[Task], Work[T]], tasks: Sequence[Task]) -> Work[list[T | str]]: ...


def settling_acquisitions(
    tasks: Sequence[Task], attempting: Attempting, out: Path
) -> Work[tuple[list[Task], dict[str, Acquisition | PictureAcquisition]]]:
    """The tasks with one acquisition for each kind of scan, and by name, what each scan alone suggests."""
    scans = [task for task in tasks if not task.entry.is_mask]
    keys = {task.entry.name: _fingerprint(task) for task in scans}
    known = outputs.read_state(out).get("identified", {})
    new = [task for task in scans if keys[task.entry.name] not in known]
    for task, found in zip(new, (yield from attempting(identifying, new)), strict=True):
        if not isinstance(found, str):  # a scan that cannot be read fails again when it is measured
            known[keys[task.entry.name]] = asdict(found)
    outputs.update_state(out, identified={key: known[key] for key in keys.values() if key in known})
    own: dict[str, Acquisition | PictureAcquisition] = {
        name: (Acquisition if "depth" in known[key] else PictureAcquisition)(**known[key])
        for name, key in keys.items()
        if key in known
    }
    settled: dict[str, dict[str, Any]] = {}
    for names in kinds([task.entry for task in scans]):
        if votes := [own[name] for name in names if name in own]:
            settled |= dict.fromkeys(names, asdict(inference.consensus(votes)))
    return [replace(t, settings=replace(t.settings, **settled.get(t.entry.name, {}))) for t in tasks], own


def kinds(entries: Sequence[Entry]) -> list[list[str]]:
    """The scans' names by kind: those on one grid, apart from any that has the usual shape transposed.

    Colour pictures and grey ones are from different instruments, so they are of different kinds too.
    """
    usual = max(
        (entry.shape for entry in entries), key=Counter(e.shape for e in entries).__getitem__, default=()
    )
    found = defaultdict(list)
    for entry, grid in zip(entries, grids.grids_of([e.grid or e.voxel_size for e in entries]), strict=True):
        is_transposed = entry.shape != usual and sorted(entry.shape) == sorted(usual) and len(usual) == 3
        found[grid, entry.is_colour, entry.shape if is_transposed else None].append(entry.name)
    return list(found.values())


def _fingerprint(task: Task) -> str:
    """Changes whenever a scan would have to be identified again. It does not read the scan."""
    entry, settings = task.entry, task.settings
    try:
        files = [(path.stat().st_size, path.stat().st_mtime_ns) for path in io.scan_files(entry.path)]
        weights = model_hash(settings, len(entry.shape))
    except Exception:  # measuring it says why
        return ""
    choices = settings.of("read", "segment") | {"model": weights}
    return hashlib.sha256(
        repr((__version__, entry.file, files, entry.voxel_size, entry.grid, choices)).encode()
    ).hexdigest()[:16]


def measuring_all(
    tasks: Sequence[Task], attempting: Attempting, out: Path, left_out: Collection[str]
) -> Work[tuple[list[Measured | str], list[str]]]:
    """Each scan's results, and a note on the range of depths in which those with skin were measured.

    The range goes as deep as every skin scan reaches, but for those whose names are `left_out`. It is known
    only once all are segmented, so a run starts with the last run's, and measures again if it has changed.
    """
    stored = outputs.read_state(out).get("skin_range")
    guess = (stored[0], stored[1]) if stored else None
    outcomes = yield from subprogress(
        attempting(measuring, [replace(t, skin_range=guess) for t in tasks]), 0, 0.9
    )
    reach = {
        at: found.reach_um
        for at, found in enumerate(outcomes)
        if not isinstance(found, str) and found.reach_um is not None
    }
    notes = []
    if reach:
        shallowest = min(reach, key=lambda at: (tasks[at].entry.name in left_out, reach[at]))
        depths = (0.0, float(RANGE_STEP_UM * max(math.floor(reach[shallowest] / RANGE_STEP_UM), 1)))
        notes.append(
            f"Skin was measured from its surface to {depths[1]:g} µm below it, which all scans reach. "
            f"The shallowest is {tasks[shallowest].entry.name}."
        )
        if depths != guess:
            outputs.update_state(out, skin_range=depths)
            work = attempting(measuring, [replace(tasks[at], skin_range=depths) for at in reach])
            for at, outcome in zip(reach, (yield from subprogress(work, 0.9, 1)), strict=True):
                outcomes[at] = outcome
    return [outcome for outcome in outcomes if not isinstance(outcome, AwaitingRange)], notes
