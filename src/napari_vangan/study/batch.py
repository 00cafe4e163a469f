"""Running a study from its folder to its report."""

import os
from collections.abc import Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.models import catalog
from napari_vangan.pipeline import record
from napari_vangan.pipeline.jobs import Job, open_scan
from napari_vangan.pipeline.origin import Origin
from napari_vangan.pipeline.store import explaining
from napari_vangan.progress import Progress, Work, share
from napari_vangan.settings import Settings, VoxelSize
from napari_vangan.study.cluster import attempting_on_cluster, connect
from napari_vangan.study.plan import Plan, plan_study
from napari_vangan.study.scans import Done, Task, attempting
from napari_vangan.study.sheet import read_sheet

OUTPUTS = ("report.html", "comparisons.csv", "subjects.csv", "summary.csv")
RECORD = "study.json"


@dataclass(frozen=True)
class StudyResult:
    report: Path
    failures: dict[str, str]  # why each of these scans has no results
    done: int = 0  # scans with results
    reused: int = 0  # those of them that an earlier run had finished
    notes: list[str] = field(default_factory=list)  # what to know before trusting the comparisons


def studying(
    folder: Path,
    out: Path,
    *,
    sheet: Path | None = None,
    settings: Settings,
    voxel_size: VoxelSize | float | None = None,
    regions: Path | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    channel: int | str | None = None,
    time: int | None = None,
    depth_axis: int | str | None = None,
) -> Work[StudyResult]:
    """Segment and measure every scan in `folder` that `out` lacks, then compare the sheet's groups.

    A scan's voxel size is that of its row in the sheet, or else `voxel_size`, or else its file's.
    """
    yield Progress("Finding scans", 0)
    folder, out = Path(folder).resolve(), Path(out).resolve()
    regions = Path(regions).resolve() if regions else None
    rows = read_sheet(Path(sheet)) if sheet else []
    settings = _with_checked_model(settings)
    plan = plan_study(folder, out, rows, regions, Job(folder, voxel_size, None, channel, time, depth_axis))
    if device and not scheduler:
        from napari_vangan.inference import devices

        devices.choose(device)

    inputs = [path for entry in plan.entries for path in (entry.job.path, entry.job.roi) if path]
    at_risk = [path for path in inputs if path.parent == out]
    tasks = [Task(entry.job, out, settings, device, at_risk) for entry in plan.entries]
    with connect(scheduler) if scheduler else nullcontext() as client:
        _take_over(out, folder, plan, Path(sheet) if sheet else None)
        work = attempting_on_cluster(tasks, client) if client else _attempting_here(tasks)
        outcomes = list(zip(plan.entries, (yield from share(work, 0, 0.97)), strict=True))

    yield Progress("Writing the report", 0.97)
    from napari_vangan.study.analysis import analyse
    from napari_vangan.study.report import render

    places = [folder, out, Path.home(), *(path.parent for path in [*inputs, Path(settings.model or out)])]
    failures = plan.failures | {entry.name: why for entry, why in outcomes if isinstance(why, str)}
    failures = {name: _without_folders(why, places) for name, why in failures.items()}
    skipped = {name: _without_folders(why, places) for name, why in plan.skipped.items()}
    if sheet:
        skipped.pop(Path(sheet).name, None)
    done = [(entry, outcome) for entry, outcome in outcomes if isinstance(outcome, Done)]
    analysis = analyse(done, settings.threshold, [row.group for row in rows])
    page = render(analysis, settings, failures, skipped)
    io.write_csv(out / "summary.csv", analysis.scans)
    io.write_csv(out / "subjects.csv", analysis.subjects)
    io.write_csv(out / "comparisons.csv", analysis.comparisons)
    io.write_text(out / "report.html", page)
    reused = sum(outcome.reused for _, outcome in done)
    return StudyResult(out / "report.html", failures, len(done), reused, analysis.notes)


def _attempting_here(tasks: Sequence[Task]) -> Work[list[Done | str]]:
    outcomes = []
    for number, task in enumerate(tasks):
        work = share(attempting(task), number / len(tasks), (number + 1) / len(tasks))
        outcomes.append((yield from _titled(work, f"{task.job.name} ({number + 1} of {len(tasks)})")))
    return outcomes


def _titled(work: Work[Done | str], title: str) -> Work[Done | str]:
    """`work`, with the scan's name before each stage and without details, which hold whole volumes."""
    with closing(work):
        while True:
            try:
                step = next(work)
            except StopIteration as done:
                return done.value
            yield Progress(f"{title}: {step.stage}", step.fraction)


def _with_checked_model(settings: Settings) -> Settings:
    """A wrong model stops the study at once, and a model's path holds on a worker too."""
    if settings.model is None or settings.model in catalog.DIMENSIONS:
        return settings
    path = Path(settings.model).resolve()
    catalog.read_config(path / catalog.FILE_NAME if path.is_dir() else path)
    return replace(settings, model=str(path))


def _take_over(out: Path, folder: Path, plan: Plan, sheet: Path | None) -> None:
    """Clear this study's last report, which would no longer match the scans' files, but never another's."""
    origin = Origin([folder])
    there = [out / name for name in OUTPUTS if (out / name).exists()]
    if sheet and any(sheet.samefile(path) for path in there):
        raise InputError(
            f"The results would replace the sheet {sheet.name}: rename it, or choose another folder."
        )
    owner = record.read_record(out / RECORD)
    if there and not (owner and (owner["input"].get("place") == origin.place or _has_results(plan, out))):
        raise InputError(f"{there[0]} is not from this study: choose another folder for the results.")
    for path in there:
        with explaining(path):
            path.unlink()
    fields = {"format": record.FORMAT, "input": {"place": origin.place}, "parts": OUTPUTS}
    with explaining(out):
        io.write_text(out / RECORD, record.to_text(fields))


def _has_results(plan: Plan, out: Path) -> bool:
    """Whether `out` holds results of these very scans, as it does after their folder was moved."""
    for entry in plan.entries:
        with suppress(InputError):
            if open_scan(entry.job).files(out).complete_record():
                return True
    return False


def _without_folders(message: str, folders: Sequence[Path]) -> str:
    """A report is passed on, and the folders' names are nobody else's business."""
    known = {
        text
        for folder in folders
        if folder.is_absolute() and folder.name
        for text in (str(folder), repr(str(folder))[1:-1])
    }
    for text in sorted(known, key=len, reverse=True):
        message = message.replace(text + os.sep, "").replace(text, "the folder")
    return message
