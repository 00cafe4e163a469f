"""Matching a folder's scans with the sheet's rows and with their regions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline.provenance import distinct_names
from napari_vangan.study.sheet import Row


@dataclass(frozen=True)
class Match:
    path: Path
    name: str  # the stem of its results
    file: str  # relative to the study's folder
    row: Row | None = None
    roi: Path | None = None


@dataclass
class Matches:
    scans: list[Match] = field(default_factory=list)  # in the sheet's order, then the folder's
    failures: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # files that are not scans


def match_files(folder: Path, out: Path | None, rows: Sequence[Row], regions: Path | None) -> Matches:
    """Each scan with its row and its region. Paths are absolute."""
    found, skipped = io.find_scans(folder)
    matches = Matches()
    listed: dict[Path, Row] = {}
    for row in rows:
        try:
            path = _scan_of(row, folder, found)
        except InputError as error:
            written = PureWindowsPath(row.file.strip('"'))
            matches.failures[written.name if written.anchor else written.as_posix()] = str(error)
            continue
        first = listed.setdefault(path, row)
        if first != replace(row, file=first.file, region=first.region):
            raise InputError(f"The sheet lists one scan twice, as {first.file} and {row.file}: keep one row.")

    named = {path: _region_of(row.region, regions, folder) for path, row in listed.items() if row.region}
    homes = dict.fromkeys([folder, *(path.parent for path in listed if path.is_relative_to(folder))])
    if regions and regions != folder:
        candidates = io.list_files(regions)
    else:
        candidates = [
            path for home in homes for path in io.list_files(home) if io.named_role(path) == "region"
        ]
    companions = {
        home: io.Companions([path for path in candidates if path.parent in (home, regions, folder)], "region")
        for home in homes
    }
    not_scans = {out, regions, *named.values(), *candidates, *homes}
    paths = [*listed, *(path for path in found if path not in listed and path not in not_scans)]
    for path, name in zip(paths, map(io.readable, distinct_names(paths)), strict=True):
        given = listed.get(path)
        try:
            if given and given.region and not named[path]:
                raise InputError(
                    f"Its region {PureWindowsPath(given.region).name} is missing: check the sheet."
                )
            near = companions.get(path.parent, companions[folder])
            roi = named.get(path) or near.of(name, path) or near.of(io.scan_name(path), path)
        except InputError as error:
            matches.failures[name] = str(error)
            continue
        matches.scans.append(Match(path, name, _shown(path, folder), given, roi))
    if not matches.scans and not matches.failures:
        raise InputError(
            f"There are no scans in {folder}: choose the folder that holds the image files, "
            "or list those of its sub-folders in a sheet."
        )
    if regions and not any(scan.roi for scan in matches.scans):
        raise InputError(f"None of the regions in {regions} goes with a scan: name each one after its scan.")
    used = {*paths, *(scan.roi for scan in matches.scans), out, regions}
    used |= {parent for path in listed for parent in path.parents}
    for home in list(homes)[1:]:
        skipped |= dict.fromkeys(io.find_scans(home)[0], "in a sub-folder, and not in the sheet")
    skipped |= dict.fromkeys(candidates, "a region that goes with no scan")
    matches.skipped = {_shown(path, folder): why for path, why in skipped.items() if path not in used}
    return matches


def _shown(path: Path, folder: Path) -> str:
    return io.readable(path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name)


def _find(written: str, *folders: Path | None) -> Path | None:
    """The file that a cell names: relative to one of `folders`, or by a path from another computer."""
    whole = PureWindowsPath(written.strip('"'))  # takes either slash; Explorer copies a path in quotes
    starts = range(len(whole.parts) if whole.anchor else 1)  # day2/scan.tif is not scan.tif
    tails = [Path(whole.as_posix()), *(Path(*whole.parts[start:]) for start in starts)]
    tried = [folder / tail for tail in tails for folder in folders if folder]
    tried += [folder.parent / tails[0] for folder in folders if folder and whole.parts[:1] == (folder.name,)]
    return next((Path(os.path.normpath(path)) for path in tried if os.path.exists(path)), None)  # noqa: PTH110


def _named(written: str, files: Sequence[Path]) -> list[Path]:
    """The files that a cell names in any letter case, or else without their suffix."""
    wanted = io.fold_name(written.strip('"'))
    whole = [file for file in files if wanted == io.fold_name(file.name)]
    return whole or [
        file for file in files if wanted in (io.fold_name(io.stem(file)), io.fold_name(io.scan_name(file)))
    ]


def _region_of(written: str, regions: Path | None, folder: Path) -> Path | None:
    named = _named(written, io.list_files(regions or folder))
    return _find(written, regions, folder) or (named[0] if len(named) == 1 else None)


def _scan_of(row: Row, folder: Path, found: Sequence[Path]) -> Path:
    path = _find(row.file, folder)
    if path not in found:
        named = _named(row.file, found) or _named(row.file, list(filter(io.format_of, io.list_files(folder))))
        if len(named) > 1:
            raise InputError(
                f"It may be {named[0].name} or {named[1].name}: give the whole name in the sheet."
            )
        path = named[0] if named else path
    if path is None:
        raise InputError(
            "It is in the sheet but not in the folder: check its name, and give any sub-folder, "
            "as in day1/scan.tif."
        )
    path = io.scan_files(path)[0]  # either band stands for the pair
    return found[found.index(path)] if path in found else path  # Windows finds a name in any letter case
