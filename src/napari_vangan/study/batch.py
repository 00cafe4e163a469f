"""Running a study from its folder to its report."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import read_record
from napari_vangan.pipeline.provenance import Provenance
from napari_vangan.pipeline.store import safe_stem
from napari_vangan.pipeline.voxel_sizes import GivenSize
from napari_vangan.progress import Progress, Work, finish, subprogress
from napari_vangan.settings import Settings
from napari_vangan.study import agreement, cautions, outputs, review
from napari_vangan.study.analysis import StudyScan, analyse
from napari_vangan.study.design import Design, designing
from napari_vangan.study.tasks import Measured, Task, attempting

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class StudyResult:
    """What a study found, and where its report is.

    Attributes
    ----------
    report : Path
    summary, subjects, comparisons : DataFrame
        The tables of the same names.
    failures : dict
        By name, why each of these scans has no results.
    notes : list of str
        What to know before trusting the comparisons.
    """

    report: Path
    summary: pd.DataFrame = field(repr=False)
    subjects: pd.DataFrame = field(repr=False)
    comparisons: pd.DataFrame = field(repr=False)
    failures: dict[str, str]
    notes: list[str]
    design: Design = field(repr=False)
    scans: list[StudyScan] = field(repr=False)

    @property
    def done(self) -> int:
        """How many scans have results."""
        return len(self.scans)

    @property
    def reused(self) -> int:
        """How many of them an earlier run had finished."""
        return sum(scan.measured.reused for scan in self.scans)

    @property
    def flags(self) -> dict[str, list[str]]:
        """By name, why each of these scans asks for a look."""
        return {scan.entry.name: scan.flags for scan in self.scans if scan.flags}


def run_study(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    sheet: str | os.PathLike[str] | None = None,
    primary: Sequence[str] = (),
    voxel_size: GivenSize | None = None,
    regions: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    paired: bool | None = None,
    resample: bool = False,
    device: str | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> StudyResult:
    """Segment and measure a folder of scans, compare its groups, and write the tables and a report.

    A second run measures only the scans that have changed, and takes in any corrections and exclusions.

    Parameters
    ----------
    folder : path
        Holds the scans, or masks from another program.
    out : path
        The folder for the results.
    sheet : path, optional
        A table with the columns file, subject and group, and perhaps a time or a second factor. Without one,
        scans are measured but not compared.
    primary : sequence of str
        The metrics that the study is about. They lead the report, and are corrected among themselves.
    voxel_size : sequence of float, float or str, optional
        In µm, for scans that have none in their file or in the sheet.
    regions : path, optional
        A folder of regions, each named after its scan.
    columns : dict, optional
        Headings of the sheet with their roles, as in ``{"Tier": "subject", "Day": "ignore"}``.
    paired : bool, optional
        Whether a subject's name in two groups is one individual. By default it is not, unless it was in the
        last run into `out`.
    resample : bool
        Bring scans of different voxel sizes to the coarsest.
    device : str, optional
        ``"cpu"``, ``"cuda"`` or ``"mps"``. By default, the fastest that works.
    scheduler : str, optional
        The address of a Dask scheduler, to spread the scans over its workers.
    **settings
        Any of the settings, such as ``threshold=0.4``.

    Returns
    -------
    StudyResult

    Examples
    --------
    >>> study = vg.run_study("scans", "results", sheet="samples.xlsx", primary=["mean_diameter_um"])
    >>> study.comparisons.query("endpoint == 'primary'")
    """
    work = designing(
        folder,
        out,
        sheet=sheet,
        settings=Settings(**settings),
        voxel_size=voxel_size,
        regions=regions,
        columns=columns,
        paired=paired,
        primary=primary,
        resample=resample,
    )
    return finish(running(finish(work), device=device, scheduler=scheduler))


def studying(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    settings: Settings | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    channel: int | str | None = None,
    time: int | None = None,
    depth_axis: int | str | None = None,
    **options: Any,
) -> Work[StudyResult]:
    """`run_study`, step by step. `options` are its other arguments."""
    chosen: dict[str, Any] = {"channel": channel, "time": time, "depth_axis": depth_axis}
    settings = replace(
        settings or Settings(), **{name: value for name, value in chosen.items() if value is not None}
    )
    design = yield from subprogress(designing(folder, out, settings=settings, **options), 0, 0.02)
    return (yield from subprogress(running(design, device=device, scheduler=scheduler), 0.02, 1))


def running(design: Design, *, device: str | None = None, scheduler: str | None = None) -> Work[StudyResult]:
    """Measure every scan of a design whose results are not current, then compare the groups."""
    yield Progress("Starting", 0)
    if design.obstacle:
        raise design.obstacle
    out = design.out
    assert out
    if device and not scheduler:
        from napari_vangan.inference import devices

        devices.choose(device)
    decisions = review.read_decisions(out)
    inputs = [path for entry in design.entries for path in (entry.path, entry.roi) if path]
    at_risk = [path for path in inputs if path.parent == out]
    tasks = [Task(entry, out, design.settings, device, at_risk) for entry in design.entries]
    excluded = review.excluded_files(out)
    left_out = {e.name for e in design.entries if e.file in excluded or (design.sheet and not e.group)}
    with _workers(scheduler) as attempt:
        outputs.claim(
            out, design.folder, design.sheet, design.layout.paired, partial(_has_results, design, out)
        )
        outputs.update_state(out, choices=design.choices)
        tasks, alone = yield from subprogress(agreement.settling_acquisitions(tasks, attempt, out), 0, 0.05)
        work = agreement.measuring_all(tasks, attempt, out, left_out)
        outcomes, notes = yield from subprogress(work, 0.05, 0.97)

    yield Progress("Writing the report", 0.97)
    ends = list(zip(design.entries, outcomes, strict=True))
    failures = design.failures | {entry.name: why for entry, why in ends if isinstance(why, str)}
    scans = [
        StudyScan(entry, end, decisions.get(entry.file)) for entry, end in ends if isinstance(end, Measured)
    ]
    scans = [replace(scan, flags=cautions.flags(scan, scans, alone.get(scan.entry.name))) for scan in scans]
    return _reported(replace(design, failures=failures, notes=design.notes + notes), scans, out)


def _reported(design: Design, scans: list[StudyScan], out: Path) -> StudyResult:
    """Compare the groups, and write the tables and the report."""
    from napari_vangan.study.report import render

    if not scans and (out / outputs.REPORT).exists():
        name, why = next(iter(design.failures.items()))
        message = f"No scan could be measured, so the earlier report stays. {name}: {why}"
        raise InputError(message, setting=getattr(why, "setting", None))
    analysis = analyse(scans, design)
    notes, tables = design.notes + cautions.notes(analysis, design), analysis.tables()
    page = render(_without_folders(design), scans, analysis, notes)
    extras = {scan.entry.name: scan.measured.record["extra"] for scan in scans}
    regions = {name: [extra["region_hash"], extra["values"]] for name, extra in extras.items()}
    if copies := outputs.write(out, tables, page, regions, design.failures):
        notes.append(f"The earlier tables are kept as {', '.join(copies)}.")
    summary, subjects, table = (tables[f"{name}.csv"] for name in ("summary", "subjects", "comparisons"))
    return StudyResult(out / outputs.REPORT, summary, subjects, table, design.failures, notes, design, scans)


@contextmanager
def _workers(scheduler: str | None) -> Iterator[agreement.Attempting]:
    if not scheduler:
        yield _attempting_here
        return
    from napari_vangan.study import cluster

    with cluster.connect(scheduler) as client:
        yield partial(cluster.attempting_on_cluster, client)


def _attempting_here(job: Callable[[Task], Work[T]], tasks: Sequence[Task]) -> Work[list[T | str]]:
    outcomes = []
    for number, task in enumerate(tasks):
        work = subprogress(attempting(job, task), number / len(tasks), (number + 1) / len(tasks))
        outcomes.append((yield from _titled(work, f"Scan {number + 1} of {len(tasks)}")))
    return outcomes


def _titled(work: Work[T], title: str) -> Work[T]:
    """`work`, with a title before each stage and without details, which hold whole volumes."""
    with closing(work):
        while True:
            try:
                step = next(work)
            except StopIteration as done:
                return done.value
            yield Progress(f"{title}: {step.stage}", step.fraction)


def _has_results(design: Design, out: Path) -> bool:
    """Whether `out` holds results of these very scans, as it does after their folder was moved."""
    for entry in design.entries:
        with suppress(InputError):
            record = read_record(out / f"{safe_stem(entry.name)}_settings.json")
            if record and Provenance(entry.open(design.settings)[0]).matches(record["input"]):
                return True
    return False


def _without_folders(design: Design) -> Design:
    """A report is passed on, and the folders' names in its messages are nobody else's business."""
    files = [path for entry in design.entries for path in (entry.path, entry.roi) if path]
    folders = {design.folder, design.out, Path.home(), *(path.parent for path in files)}
    folders.add(Path(design.settings.model or "").parent)
    texts = {text for path in folders if path and path.name for text in (str(path), repr(str(path))[1:-1])}

    def cleaned(messages: Mapping[str, str]) -> dict[str, str]:
        found = dict(messages)
        for text in sorted(map(io.readable, texts), key=len, reverse=True):
            found = {
                name: io.readable(why).replace(text + os.sep, "").replace(text, "the folder")
                for name, why in found.items()
            }
        return found

    return replace(design, failures=cleaned(design.failures), skipped=cleaned(design.skipped))
