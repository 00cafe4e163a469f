"""Listing the scans in a folder."""

import os
from contextlib import suppress
from pathlib import Path

from napari_vangan.errors import InputError
from napari_vangan.io import matlab, slices
from napari_vangan.io.checks import NotAScanError, reading
from napari_vangan.io.names import format_of, is_hidden, scan_name

_OUTPUTS = ("_probability", "_skeleton", "_figure", "_projection")
_COMPANIONS = ("_truth", "_label", "_labels", "_roi", "_region")  # only beside a scan of that name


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
    for entry in natsorted(entries, key=lambda entry: (scan_name(entry), entry.name), alg=ns.IGNORECASE):
        if reason := _by_name(entry, names, masks) or _by_content(entry):
            skipped[entry] = reason
        elif format_of(entry) != "matlab" or matlab.band_files(entry)[0] == entry:
            scans.append(entry)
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


def _by_content(entry: Path) -> str | None:
    with suppress(InputError):
        if entry.is_dir() and format_of(entry) != "omezarr":
            with reading(entry):
                series = slices.series_in(entry)
            if not any(slices.is_slice(files[0]) for files in series):
                return "a folder that holds no numbered slices; scans inside it are not searched"
        elif format_of(entry) == "matlab":
            try:
                with reading(entry):
                    matlab.image_variables(entry)
            except NotAScanError as error:
                return str(error)
    return None
