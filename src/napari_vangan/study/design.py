"""A study as it was understood, before any scan is segmented."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from napari_vangan import io, morphometry
from napari_vangan.errors import InputError
from napari_vangan.pipeline.earlier import model_hash
from napari_vangan.pipeline.scans import open_scan, own_sizes
from napari_vangan.pipeline.voxel_sizes import GivenSize, given_voxel_size
from napari_vangan.progress import Progress, Work
from napari_vangan.settings import Settings, VoxelSize
from napari_vangan.study import grids, labels, outputs, review
from napari_vangan.study.columns import IGNORED, Column
from napari_vangan.study.comparisons import Layout
from napari_vangan.study.matching import Match, match_files
from napari_vangan.study.sheet import Sheet, read_sheet
from napari_vangan.study.wording import Failure, counted, listed

NOT_COMPARED = tuple(key for key, metric in morphometry.METRICS.items() if metric.of_region)


@dataclass(frozen=True)
class Entry:
    """One scan of a study. Outside the sheet, it has no subject or group."""

    path: Path
    name: str  # the stem of its results
    file: str  # relative to the study's folder
    roi: Path | None
    shape: tuple[int, ...]
    voxel_size: VoxelSize
    given_size: GivenSize | None  # None where it is the file's own
    is_mask: bool
    subject: str = ""
    group: str = ""
    time: str = ""
    grid: VoxelSize | None = None  # the voxel size that it is resampled to
    is_colour: bool = False

    def open(self, settings: Settings) -> tuple[io.Scan, Any]:
        """The scan and its region, as they are analysed."""
        scan = open_scan(self.path, settings, self.given_size)
        return grids.resampled(scan, self.roi, self.grid, self.is_mask) if self.grid else (scan, self.roi)


@dataclass(frozen=True)
class Design:
    folder: Path
    out: Path | None
    sheet: Path | None
    settings: Settings
    entries: list[Entry]
    layout: Layout
    ndim: int  # 2 if all the scans are pictures
    primary: tuple[str, ...] = ()
    columns: list[Column] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # scans that cannot be measured, and why
    skipped: dict[str, str] = field(default_factory=dict)  # files that are not scans
    notes: list[str] = field(default_factory=list)  # on how the sheet and the sizes were read
    obstacle: InputError | None = None  # why it cannot be run as it is
    choices: dict[str, Any] = field(default_factory=dict)  # the user's, without paths, to be offered again

    @property
    def time_heading(self) -> str:
        return next((column.heading for column in self.columns if column.role == "time"), "")

    @property
    def shared_names(self) -> list[str]:
        return _shared_names(self.entries)

    def describe(self) -> list[str]:
        """The groups, subjects, times, voxel sizes and columns, a line for each."""
        lines = []
        for group in self.layout.groups:
            scans = [entry for entry in self.entries if entry.group == group]
            subjects = list(dict.fromkeys(entry.subject for entry in scans))
            counts = f"{counted(len(subjects), 'subject')}, {counted(len(scans), 'scan')}"
            lines.append(f"Group {group}: {counts} ({listed(subjects) or 'none'})")
        if others := [entry.name for entry in self.entries if not entry.group]:
            lines.append(f"In no group: {counted(len(others), 'scan')} ({listed(others)})")
        if self.layout.times:
            lines.append(f"Times ({self.time_heading}): {', '.join(self.layout.times)}")
        for (size, is_own, grid), count in Counter(
            (e.voxel_size, e.given_size is None, e.grid) for e in self.entries
        ).items():
            source = "from the files" if is_own else "as given"
            moved = f", resampled to {grids.size_text(grid)} µm" if grid else ""
            lines.append(f"Voxel size {grids.size_text(size)} µm, {source}{moved}: {counted(count, 'scan')}")
        for what, count in (
            ("Masks, measured as they are", sum(entry.is_mask for entry in self.entries)),
            ("With a region", sum(bool(entry.roi) for entry in self.entries)),
        ):
            lines += [f"{what}: {counted(count, 'scan')}"] * bool(count)
        used = [
            column.heading + f" (as {column.role})" * (io.fold_name(column.heading) != column.role)
            for column in self.columns
            if column.role != IGNORED
        ]
        ignored = [column.heading for column in self.columns if column.role == IGNORED]
        for what, names in (
            ("Columns used", used),
            ("Columns ignored", ignored),
            ("Primary endpoints", self.primary),
        ):
            lines += [f"{what}: {', '.join(names)}"] * bool(names)
        return lines


def designing(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    sheet: str | os.PathLike[str] | None = None,
    settings: Settings | None = None,
    voxel_size: GivenSize | None = None,
    regions: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    paired: bool | None = None,
    primary: Sequence[str] | str = (),
    resample: bool = False,
) -> Work[Design]:
    """Read the sheet and the scans' headers. Nothing is written. The arguments are those of `run_study`."""
    yield Progress("Finding scans", 0)
    folder = Path(folder).resolve()
    out, sheet, regions = (Path(path).resolve() if path else None for path in (out, sheet, regions))
    settings = _with_checked_model(settings or Settings())
    primary = _checked_metrics(primary.replace(",", " ").split() if isinstance(primary, str) else primary)
    read = Sheet()
    if sheet:
        nearby = [
            path for home in (folder, regions) if home and home.is_dir() for path in io.list_files(home)
        ]
        read = read_sheet(sheet, columns, list(map(io.stem, nearby)))
    matches = match_files(folder, out, read.rows, regions)
    entries, unreadable, ndim = yield from _reading_headers(matches.scans, settings, voxel_size)
    layout = Layout(
        list(dict.fromkeys(row.group for row in read.rows)),
        labels.in_time_order(row.time for row in read.rows if row.time),
        {row.group: row.levels for row in read.rows if row.levels},
        bool(out and outputs.was_paired(out)) if paired is None else paired,
    )
    notes = read.notes + _on_shared_names(entries, layout)
    if voxel_size is not None and entries and all(entry.given_size is not voxel_size for entry in entries):
        notes.append(
            "The voxel size given for all scans is not used: each has its own, in its file or the sheet."
        )
    excluded = review.excluded_files(out) if out else set()
    compared = [entry for entry in entries if (entry.group or not sheet) and entry.file not in excluded]
    if resample and compared:
        grid = grids.coarsest([entry.voxel_size for entry in compared])
        finer = [entry for entry in compared if not grids.is_same_grid(entry.voxel_size, grid)]
        entries = [replace(entry, grid=grid) if entry in finer else entry for entry in entries]
    skipped = {name: why for name, why in matches.skipped.items() if not sheet or name != sheet.name}
    failures = matches.failures | unreadable
    choices = asdict(settings) | {
        "model": settings.model and model_hash(settings, ndim),
        "ndim": ndim,
        "voxel_size": voxel_size,
        "columns": dict(columns or {}),
        "primary": primary,
        "resample": resample,
    }
    obstacle = None if resample else _unequal_grids(compared)
    return Design(
        folder,
        out,
        sheet,
        settings,
        entries,
        layout,
        ndim,
        primary,
        read.columns,
        failures,
        skipped,
        notes,
        obstacle,
        choices,
    )


def _with_checked_model(settings: Settings) -> Settings:
    """A wrong model stops the study at once, and a model's path holds on a worker too."""
    from napari_vangan.models import catalog

    if settings.model is None or settings.model in catalog.METHODS:
        return settings
    path = Path(settings.model).resolve()
    catalog.read_config(path / catalog.FILE_NAME if path.is_dir() else path)
    return replace(settings, model=str(path))


def _checked_metrics(names: Sequence[str]) -> tuple[str, ...]:
    known = [key for key in morphometry.METRICS if key not in NOT_COMPARED]
    keys = []
    for name in names:
        key = name if morphometry.describe(name) else name.strip().lower()
        if key in NOT_COMPARED or not morphometry.describe(key):
            near = (
                [other for other in known if key in other]
                or get_close_matches(key, known, cutoff=0.3)
                or known
            )
            raise InputError(
                f"{name!r} is no metric that is compared: try {listed(near)}.", setting="primary"
            )
        keys.append(key)
    return tuple(dict.fromkeys(keys))


def _reading_headers(
    scans: Sequence[Match], settings: Settings, voxel_size: GivenSize | None
) -> Work[tuple[list[Entry], dict[str, str], int]]:
    """The entries, why the other scans cannot be measured, and the most axes that any has."""
    headers, doubts, is_colour, entries = {}, {}, {}, []
    failures: dict[str, str] = {}
    for number, match in enumerate(scans):
        yield Progress("Reading the scans' headers", number / len(scans))
        try:
            scan = open_scan(match.path, settings)
            doubts[match], is_colour[match] = scan.size_note, "S" in scan.axes
            headers[match] = (scan.shape, own_sizes(scan), settings.values is not None or io.is_mask(scan))
        except Exception as error:
            failures[match.name] = Failure.of(error)
    files_agree = (
        len({own for match, (_, own, _) in headers.items() if not (match.row and match.row.voxel_size)}) == 1
    )
    for match, (shape, own, is_mask) in headers.items():
        row = match.row
        try:
            if row and row.voxel_size:
                given: GivenSize | None = grids.size_from_row(row, own)
            else:
                given = grids.size_for_the_rest(voxel_size, own, files_agree, doubts[match])
            size = tuple(filter(None, own)) if given is None else given_voxel_size(given, own, None)
        except InputError as error:
            failures[match.name] = Failure.of(error)
            continue
        identity = (row.subject, row.group, row.time or "") if row else ()
        entry = Entry(match.path, match.name, match.file, match.roi, shape, size, given, is_mask, *identity)
        entries.append(replace(entry, is_colour=is_colour[match]))
    return entries, failures, max((len(shape) for shape, _, _ in headers.values()), default=3)


def _shared_names(entries: Sequence[Entry]) -> list[str]:
    """The subjects' names that are in several groups."""
    groups = Counter(
        subject for subject, _ in dict.fromkeys((e.subject, e.group) for e in entries if e.group)
    )
    return [subject for subject, count in groups.items() if count > 1]


def _on_shared_names(entries: Sequence[Entry], layout: Layout) -> list[str]:
    if not (shared := listed(_shared_names(entries))):
        return []
    if layout.paired:
        return [f"A name in several groups is one individual, and is compared with itself: {shared}."]
    return [
        f"A name in several groups is a different individual in each: {shared}. "
        "If it is one individual, run the study as paired."
    ]


def _unequal_grids(compared: Sequence[Entry]) -> InputError | None:
    """A coarser grid alone gives fewer, wider vessels, so it must not go with a group or a time."""
    sizes = [entry.voxel_size for entry in compared]
    if grids.are_evenly_mixed(sizes, [(entry.group, entry.time) for entry in compared]):
        return None
    found = list(zip(grids.grids_of(sizes), compared, strict=True))
    each = [
        f"{grids.size_text(grid)} µm for {listed([entry.name for own, entry in found if own == grid], 3)}"
        for grid in dict.fromkeys(grid for grid, _ in found)
    ]
    return InputError(
        f"The scans to be compared differ in voxel size ({'; '.join(each)}), and that alone changes their "
        "metrics: correct the sizes, take the odd scans out of the sheet, or resample all to the coarsest.",
        setting="resample",
    )
