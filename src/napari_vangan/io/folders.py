"""Listing the scans in a folder, and finding the label or region of each, by the rules in `names`."""

import os
from collections import defaultdict
from collections.abc import Iterable, Set
from pathlib import Path

from napari_vangan.errors import InputError
from napari_vangan.io import names
from napari_vangan.io.checks import NotAScanError, reading
from napari_vangan.io.formats import slices
from napari_vangan.io.names import fold_name, format_of, named_role, scan_name, split_role
from napari_vangan.io.reader import format_module, scan_files


def find_scans(folder: str | os.PathLike[str], *, masks: bool = False) -> tuple[list[Path], dict[Path, str]]:
    """List the scans in a folder.

    Parameters
    ----------
    folder : path
    masks : bool
        Also list the masks and labels of other scans. One with no scan or record beside it is always listed.

    Returns
    -------
    scans : list of Path
        In natural order. A band pair is listed by its low band, and a folder of slices by the folder.
        A damaged scan is listed, so that reading it names the fault.
    skipped : dict
        Why each other entry was passed over.
    """
    from natsort import natsorted, ns

    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder: give the folder that holds the scans.")
    entries = _entries(folder)
    present = _scan_names(entries)
    scans, skipped = [], {}
    claimed: set[Path] = set()  # the other files of scans that have several
    for entry in natsorted(entries, key=lambda entry: (scan_name(entry), entry.name), alg=ns.IGNORECASE):
        if entry.resolve() in claimed:
            continue
        if reason := _reason_to_skip(entry, present, masks):
            skipped[entry] = reason
            continue
        try:
            with reading(entry):
                if entry.is_dir() and format_module(entry) is slices:
                    _check_holds_slices(entry, present)
            files = scan_files(entry)
        except NotAScanError as error:
            skipped[entry] = str(error)
            continue
        except InputError:
            files = (entry,)
        scans.append(files[0])
        claimed.update(file.resolve() for file in files if file != entry)
    return scans, {entry: reason for entry, reason in skipped.items() if entry.resolve() not in claimed}


def list_files(folder: Path) -> list[Path]:
    """The images and Fiji outlines in a folder, whatever their role."""
    return [path for path in _entries(folder) if format_of(path) or named_role(path) == "region"]


class Companions:
    """Files that each go with the scan that they are named after, such as mouse1_roi.zip.

    Parameters
    ----------
    paths : iterable of Path
        The candidates. Each is called NAME, or NAME and a word of one of the roles.
    *roles : str
        Roles in `names.NAME_RULES`, such as "label" or "region".
    """

    def __init__(self, paths: Iterable[Path], *roles: str) -> None:
        self._by_name: dict[str, set[Path]] = defaultdict(set)
        for path in paths:
            self._by_name[fold_name(scan_name(path))].add(path)
            owner, rule = split_role(path)
            if rule and rule.role in roles:
                self._by_name[owner].add(path)

    def of(self, name: str, scan: Path) -> Path | None:
        """The file that goes with the scan called `name`, other than `scan` itself."""
        keys = [fold_name(name)]
        if named_role(scan) == "mask":  # m1_mask.tif stands in for the scan m1
            keys.append(split_role(scan)[0])
        for key in keys:
            found = sorted(path for path in self._by_name.get(key, ()) if path.resolve() != scan.resolve())
            if len(found) > 1:
                raise InputError(
                    f"Both {found[0].name} and {found[1].name} go with {name}: keep one of them."
                )
            if found:
                return found[0]
        return None


def find_label(scan: Path, folder: Path | None = None) -> Path | None:
    """The label of a scan or mask: NAME_truth or the like, beside it or in `folder`.

    In a folder apart from the scan's, a label may also be called NAME or NAME_mask.
    """
    files = [path for path in list_files(folder or scan.parent) if format_of(path)]
    labels = [path for path in files if named_role(path) == "label"]
    label = Companions(labels, "label").of(scan_name(scan), scan)
    if label is None and folder and folder.resolve() != scan.parent.resolve():
        return Companions(files, "mask").of(scan_name(scan), scan)
    return label


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if not names.is_hidden(entry))
    except OSError as error:
        raise InputError(f"Cannot open the folder {folder} ({error.strerror}): check its name.") from error


def _scan_names(entries: Iterable[Path]) -> set[str]:
    """The names that other files can point to: those of images, sub-folders and results' records."""
    return {
        fold_name(scan_name(entry))
        for entry in entries
        if format_of(entry) or entry.is_dir() or entry.name.endswith(names.RECORD_ENDING)
    }


def _reason_to_skip(entry: Path, present: Set[str], masks: bool = False) -> str | None:
    if not entry.is_dir() and not format_of(entry):
        return "not an image"
    owner, rule = split_role(entry)
    if rule is None or (masks and rule.role in ("mask", "label")):
        return None
    beside = [owner + names.RECORD_ENDING]
    if rule.needs == "scan":  # a mask with no scan is measured in its place
        beside += [owner] if rule.role == "mask" else [owner, f"{owner}_mask"]
    return rule.description if rule.needs == "nothing" or not present.isdisjoint(beside) else None


def _check_holds_slices(folder: Path, present: Set[str]) -> None:
    """Refuse a sub-folder whose numbered files are whole stacks, or belong to other scans."""
    present = present | _scan_names(entry for entry in _entries(folder) if not format_of(entry))
    firsts = [files[0] for files in slices.series_in(folder)]
    own = [file for file in firsts if not _reason_to_skip(file, present)]
    if not any(slices.is_slice(file) for file in own if fold_name(scan_name(file)) not in present):
        raise NotAScanError("a folder that holds no numbered slices; scans inside it are not searched")
