"""What a file's name says: its format, its scan, its RSOM band and its role."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Literal, NamedTuple

from napari_vangan.io import formats


class NameRule(NamedTuple):
    """Files called NAME_word have this role for the scan NAME."""

    role: str
    words: tuple[str, ...]
    needs: Literal["nothing", "scan", "record"]  # beside the file, since users' own scans have such words too
    description: str


# The one table of file names, which every command, study and widget follows. Any other image is a scan.
# "scan" needs the scan NAME or its record beside the file, and "record" needs the record.
NAME_RULES = (
    NameRule("label", ("truth", "label", "labels", "gt"), "scan", "the label of another scan"),
    NameRule("region", ("roi", "rois", "roiset", "region"), "scan", "the region of another scan"),
    NameRule("mask", ("mask",), "scan", "the mask of another scan"),
    NameRule("result", ("probability", "skeleton", "corrections", "mesh"), "nothing", "named as a result"),
    NameRule("result", ("figure", "projection"), "scan", "a picture of another scan"),
    NameRule("result", ("skin", "scanned", "input"), "record", "part of a result"),
)
REGION_SUFFIXES = (".roi", ".zip")  # Fiji's outlines, which are regions whatever they are called
RECORD_ENDING = "_settings.json"

_RULE_OF_WORD = {word: rule for rule in NAME_RULES for word in rule.words}
# Format 1 results keep a copy of a mask that was edited as NAME_edited_1a2b3c_mask.
_LAST_WORD = re.compile(r"(.*?)(?:_edited_[0-9a-f]{6})?[-_. ]([a-z]+)")
# A band ends the name: in capitals anywhere, in any case after a separator or "corr" (so not "half.mat").
_BAND = re.compile(r"(?:LF|HF|(?i:(?:(?<![a-z])|(?<=corr))[lh]f))$")
_UNDECODED = re.compile("[\udc80-\udcff]")


def format_of(path: Path) -> str | None:
    """The name of the module in `formats` that reads files with this suffix, in any letter case."""
    name = path.name.lower()
    return next((module for suffix, module in formats.suffixes().items() if name.endswith(suffix)), None)


def stem(path: Path) -> str:
    """The name less its format's suffix. Other dots are part of the name."""
    suffix = next((s for s in (*formats.suffixes(), *REGION_SUFFIXES) if path.name.lower().endswith(s)), "")
    return path.name[: len(path.name) - len(suffix)] or path.name


def split_band(name: str) -> tuple[str, str | None]:
    """("R_1_", "LF") for "R_1_LF"; no band for other names."""
    band = _BAND.search(name)
    return (name[: band.start()], band.group().upper()) if band else (name, None)


def scan_name(path: str | os.PathLike[str]) -> str:
    """The stem of a scan's results. Both files of an RSOM pair give the same one."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (resolving would take a link's target's name)
    name = stem(whole)
    if format_of(whole) == "matlab":
        start, band = split_band(name)
        if band:
            name = start.rstrip("_-. ") or whole.parent.name
    return readable(name) or "scan"


def split_role(path: Path) -> tuple[str, NameRule | None]:
    """The scan that the name points to, as `fold_name` gives it, and the rule that its last word follows."""
    name = fold_name(scan_name(path))
    parts = _LAST_WORD.fullmatch(name)
    return (parts[1], _RULE_OF_WORD[parts[2]]) if parts and parts[2] in _RULE_OF_WORD else (name, None)


def named_role(path: Path) -> str | None:
    """What the name alone calls the file: "label", "region", "mask", "result" or None."""
    if path.suffix.lower() in REGION_SUFFIXES:
        return "region"
    rule = split_role(path)[1]
    return rule.role if rule else None


def fold_name(text: str) -> str:
    """`text` without differences of letter case, spacing and encoding, for comparing names."""
    return " ".join(unicodedata.normalize("NFKC", readable(text)).casefold().split())


def readable(text: str) -> str:
    """`text` with the bytes of any file name that is not UTF-8 read as Western letters.

    Python holds such bytes as lone surrogates, which cannot be printed, drawn or put in a table.
    """
    return _UNDECODED.sub(lambda found: bytes([ord(found[0]) - 0xDC00]).decode("cp1252", "replace"), text)


def is_hidden(path: Path) -> bool:
    """Hidden files, macOS's "._" twins, Office's lock files and our own partial writes."""
    return path.name.startswith((".", "~$")) or path.name == "__MACOSX"
