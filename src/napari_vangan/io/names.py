"""What a file's name says: its format, its scan's name and its RSOM band."""

import os
import re
from pathlib import Path

FORMATS = {
    "tiff": (".ome.tif", ".ome.tiff", ".ome.btf", ".tif", ".tiff", ".btf", ".tf8"),
    "matlab": (".mat",),
    "nifti": (".nii.gz", ".nii"),
    "omezarr": (".ome.zarr", ".zarr"),
    "pictures": (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".ppm", ".pgm"),
}
SUFFIXES = tuple(suffix for suffixes in FORMATS.values() for suffix in suffixes)
REGION_SUFFIXES = (".roi", ".zip")

# A band ends the name: in capitals anywhere, in any case after a separator or "corr" (so not "half.mat").
_BAND = re.compile(r"(?:LF|HF|(?i:(?:(?<![a-z])|(?<=corr))[lh]f))$")


def format_of(path: Path) -> str | None:
    """The key in `FORMATS` that the name ends with, in any letter case."""
    return next((key for key, suffixes in FORMATS.items() if path.name.lower().endswith(suffixes)), None)


def stem(path: Path) -> str:
    """The name less its format's suffix. Other dots are part of the name."""
    suffix = next((s for s in SUFFIXES + REGION_SUFFIXES if path.name.lower().endswith(s)), "")
    return path.name[: len(path.name) - len(suffix)] or path.name


def split_band(name: str) -> tuple[str, str | None]:
    """("R_1_", "LF") for "R_1_LF"; no band for other names."""
    band = _BAND.search(name)
    return (name[: band.start()], band.group().upper()) if band else (name, None)


def scan_name(path: str | os.PathLike[str]) -> str:
    """The stem of a scan's outputs. Both files of an RSOM pair give the same one."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (resolving would take a link's target's name)
    if format_of(whole) == "matlab":
        start, band = split_band(stem(whole))
        if band:
            return start.rstrip("_-. ") or whole.parent.name or "scan"
    return stem(whole) or "scan"


def is_hidden(path: Path) -> bool:
    """Hidden files, macOS's "._" twins, Office's lock files and our own partial writes."""
    return path.name.startswith((".", "~$")) or path.name == "__MACOSX"
