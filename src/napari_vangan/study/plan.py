"""Matching a folder's scans with the sheet's rows and with their regions."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.io.matlab import band_files
from napari_vangan.io.names import REGION_SUFFIXES, format_of, stem
from napari_vangan.pipeline.jobs import Job
from napari_vangan.pipeline.origin import distinct_names
from napari_vangan.pipeline.pairing import Companions, folded, listing
from napari_vangan.study.sheet import Row

REGION_WORDS = ("roi", "rois", "roiset", "region")


@dataclass(frozen=True)
class Entry:
    job: Job
    name: str
    file: str  # relative to the study's folder
    subject: str | None = None
    group: str | None = None


@dataclass
class Plan:
    entries: list[Entry] = field(default_factory=list)  # in the sheet's order, then the folder's
    failures: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # files that are not scans


def plan_study(folder: Path, out: Path, rows: Sequence[Row], regions: Path | None, defaults: Job) -> Plan:
    """`defaults` holds the choices for every scan that its row does not override. Paths are absolute."""
    found, skipped = io.find_scans(folder)
    plan = Plan()
    listed: dict[Path, Row] = {}
    for row in rows:
        try:
            path = _scan_of(row, folder, found)
        except InputError as error:
            written = PureWindowsPath(row.file.strip('"'))
            plan.failures[written.name if written.anchor else written.as_posix()] = str(error)
            continue
        first = listed.setdefault(path, row)
        if (first.subject, first.group, first.voxel_size) != (row.subject, row.group, row.voxel_size):
            raise InputError(f"The sheet lists one scan twice, as {first.file} and {row.file}: keep one row.")

    named = {path: _region_of(row.region, regions, folder) for path, row in listed.items() if row.region}
    homes = dict.fromkeys([folder, *(path.parent for path in listed if path.is_relative_to(folder))])
    if regions and regions != folder:
        candidates = listing(regions)
    else:
        candidates = [path for home in homes for path in listing(home) if _looks_like_region(path)]
    companions = {
        home: Companions(
            (path for path in candidates if path.parent in (home, regions, folder)), REGION_WORDS
        )
        for home in homes
    }
    not_scans = {out, regions, *named.values(), *candidates, *homes}
    paths = [*listed, *(path for path in found if path not in listed and path not in not_scans)]
    for path, name in zip(paths, distinct_names(paths), strict=True):
        given = listed.get(path)
        try:
            if given and given.region and not named[path]:
                raise InputError(
                    f"Its region {PureWindowsPath(given.region).name} is missing: check the sheet."
                )
            near = companions.get(path.parent, companions[folder])
            roi = named.get(path) or near.of(name, path) or near.of(io.scan_name(path), path)
        except InputError as error:
            plan.failures[name] = str(error)
            continue
        size = (given and given.voxel_size) or defaults.voxel_size
        job = Job(path, size, roi, defaults.channel, defaults.time, defaults.depth_axis, name)
        identity = (given.subject, given.group) if given else ()
        plan.entries.append(Entry(job, name, _shown(path, folder), *identity))
    if not plan.entries and not plan.failures:
        raise InputError(
            f"There are no scans in {folder}: choose the folder that holds the image files, "
            "or list those of its sub-folders in a sheet."
        )
    if regions and not any(entry.job.roi for entry in plan.entries):
        raise InputError(f"None of the regions in {regions} goes with a scan: name each one after its scan.")
    used = {*paths, *(entry.job.roi for entry in plan.entries), out, regions}
    used |= {parent for path in listed for parent in path.parents}
    for home in list(homes)[1:]:
        skipped |= dict.fromkeys(io.find_scans(home)[0], "in a sub-folder, and not in the sheet")
    skipped |= dict.fromkeys(candidates, "a region that goes with no scan")
    plan.skipped = {_shown(path, folder): why for path, why in skipped.items() if path not in used}
    return plan


def _shown(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name


def _looks_like_region(path: Path) -> bool:
    has_word = re.search(rf"[-_. ]({'|'.join(REGION_WORDS)})$", folded(io.scan_name(path)))
    return bool(has_word) or path.suffix.lower() in REGION_SUFFIXES


def _find(written: str, *folders: Path | None) -> Path | None:
    """The file that a cell names: relative to one of `folders`, or by a path from another computer."""
    whole = PureWindowsPath(written.strip('"'))  # takes either slash; Explorer copies a path in quotes
    starts = range(len(whole.parts) if whole.anchor else 1)  # day2/scan.tif is not scan.tif
    tails = [Path(whole.as_posix()), *(Path(*whole.parts[start:]) for start in starts)]
    tried = [folder / tail for tail in tails for folder in folders if folder]
    tried += [folder.parent / tails[0] for folder in folders if folder and whole.parts[:1] == (folder.name,)]
    return next((Path(os.path.normpath(path)) for path in tried if os.path.exists(path)), None)  # noqa: PTH110


def _matches(written: str, files: Sequence[Path]) -> list[Path]:
    """The files that a cell names in any letter case, or else without their suffix."""
    wanted = folded(written.strip('"'))
    whole = [file for file in files if wanted == folded(file.name)]
    return whole or [file for file in files if wanted in (folded(stem(file)), folded(io.scan_name(file)))]


def _region_of(written: str, regions: Path | None, folder: Path) -> Path | None:
    matches = _matches(written, listing(regions or folder))
    return _find(written, regions, folder) or (matches[0] if len(matches) == 1 else None)


def _scan_of(row: Row, folder: Path, found: Sequence[Path]) -> Path:
    path = _find(row.file, folder)
    if path not in found:
        matches = _matches(row.file, found) or _matches(row.file, list(filter(format_of, listing(folder))))
        if len(matches) > 1:
            raise InputError(
                f"It may be {matches[0].name} or {matches[1].name}: give the whole name in the sheet."
            )
        path = matches[0] if matches else path
    if path is None:
        raise InputError(
            "It is in the sheet but not in the folder: check its name, and give any sub-folder, "
            "as in day1/scan.tif."
        )
    if format_of(path) == "matlab":
        path = band_files(path)[0]  # either band stands for the pair
    return found[found.index(path)] if path in found else path  # Windows finds a name in any letter case
