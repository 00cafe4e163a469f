"""Listing the scans in a folder."""

import os
from pathlib import Path

from napari_vangan.errors import InputError
from napari_vangan.io import matlab, reader, slices
from napari_vangan.io.checks import NotAScanError, reading
from napari_vangan.io.names import format_of, is_hidden, scan_name

_OUTPUTS = ("_probability", "_skeleton", "_figure", "_projection")
_COMPANIONS = ("_truth", "_label", "_labels", "_gt", "_roi", "_region")  # only beside a scan of that name


def find_scans(folder: str | os.PathLike[str], *, masks: bool = False) -> tuple[list[Path], dict[Path, str]]:
    """The scans in natural order, and why each other entry was passed over.

    A band pair is listed by its low band, and a folder of slices by the folder. A damaged scan is listed, so
    that reading it names the fault. `masks` also lists files named as masks and labels.
    """
    from natsort import natsorted, ns

    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder: give the folder that holds the scans.")
    with reading(folder):
        entries = [entry for entry in folder.iterdir() if not is_hidden(entry)]
    names = {scan_name(entry).lower() for entry in entries if format_of(entry) or entry.is_dir()}
    scans, skipped = [], {}
    partners: set[Path] = set()
    for entry in natsorted(entries, key=lambda entry: (scan_name(entry), entry.name), alg=ns.IGNORECASE):
        if entry.resolve() in partners:
            continue
        if reason := _by_name(entry, names, masks):
            skipped[entry] = reason
            continue
        try:
            with reading(entry):
                files = _files_of(entry, names)
        except NotAScanError as error:
            skipped[entry] = str(error)
            continue
        except InputError:
            files = matlab.band_files(entry) if format_of(entry) == "matlab" else (entry,)
        scans.append(files[0])
        partners.update(file.resolve() for file in files if file != entry)
    return scans, skipped


def _by_name(entry: Path, names: set[str], masks: bool) -> str | None:
    name = scan_name(entry).lower()
    if not entry.is_dir() and not format_of(entry):
        return "not an image"
    if name.endswith(_OUTPUTS) or (name.endswith("_mask") and not masks):
        return "named as a result, not a scan"
    if name.endswith(_COMPANIONS) and name.rpartition("_")[0] in names and not masks:
        return "the labels or region of another scan"
    return None


def _files_of(entry: Path, names: set[str]) -> tuple[Path, ...]:
    """The entries that make up this scan, led by the one to list."""
    if entry.is_dir() and format_of(entry) != "omezarr":
        firsts = [files[0] for files in slices.series_in(entry)]
        own = [f for f in firsts if not _by_name(f, names, False) and scan_name(f).lower() not in names]
        if not any(map(slices.is_slice, own)):
            raise NotAScanError("a folder that holds no numbered slices; scans inside it are not searched")
    elif format_of(entry) == "matlab":
        matlab.image_variables(entry)
        return matlab.band_files(entry)
    elif entry.name.lower().endswith((".ome.tif", ".ome.tiff")):
        return reader.load(entry, lazy=True).sources
    return (entry,)
