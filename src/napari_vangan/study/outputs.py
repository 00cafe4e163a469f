"""The study's own files in its results folder, and study.json, which says whose they are."""

import hashlib
import os
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import record
from napari_vangan.pipeline.provenance import files_hash
from napari_vangan.pipeline.store import explaining

REPORT = "report.html"
TABLES = ("comparisons.csv", "subjects.csv", "summary.csv")
RECORD = "study.json"


def read_state(out: Path) -> dict[str, Any]:
    """What study.json holds, or nothing. Release 0.1 wrote only `format`, `input` and `parts`."""
    return record.read_record(out / RECORD) or {}


def update_state(out: Path, **fields: Any) -> None:
    io.write_text(out / RECORD, record.to_text(read_state(out) | fields))


def was_paired(out: Path) -> bool:
    """Whether the study in `out` took a name in two groups as one individual, as release 0.1 always did."""
    state = read_state(out)
    if state and "paired" not in state:
        with suppress(OSError):
            return b"Wilcoxon" in (out / "comparisons.csv").read_bytes()
    return state.get("paired", False)


def claim(
    out: Path, folder: Path, sheet: Path | None, paired: bool, holds_its_scans: Callable[[], bool]
) -> None:
    """Mark `out` as the results of the study in `folder`, unless it holds another's."""
    place = hashlib.sha256(os.fsencode(os.path.normcase(folder))).hexdigest()[:16]
    there = [out / name for name in (REPORT, *TABLES) if (out / name).exists()]
    if sheet and any(sheet.samefile(path) for path in there):
        raise InputError(
            f"The results would replace the sheet {sheet.name}: rename it, or choose another folder."
        )
    state = read_state(out)
    if there and not (state and (state["input"].get("place") == place or holds_its_scans())):
        raise InputError(f"{there[0]} is not from this study: choose another folder for the results.")
    for path in there:  # one that is open in Excel stops the run now, and not after all the scans
        with explaining(path):
            path.open("r+b").close()
    update_state(out, format=record.FORMAT, input={"place": place}, parts=[REPORT, *TABLES], paired=paired)


def write(
    out: Path,
    tables: Mapping[str, pd.DataFrame],
    page: str,
    regions: Mapping[str, Any],
    failed: Collection[str],
) -> list[str]:
    """Replace the tables and the report, and return the names of any copies made of the old tables.

    A table is copied first if someone has edited it, or if it has numbers that the new one lacks: those of a
    scan that has now `failed`, or of another region. `regions` holds each scan's, by its name.
    """
    state = read_state(out)
    before, written = state.get("regions", {}), state.get("sha256", {})
    loses_numbers = any(name in failed or regions.get(name, was) != was for name, was in before.items())
    copies = []
    for name in TABLES:
        path = out / name
        if (digest := files_hash([path])) and (loses_numbers or digest != written.get(name)):
            why = "edited" if written.get(name, digest) != digest else "earlier"
            copies.append(f"{path.stem}_{why}_{digest[:6]}.csv")
            with io.atomic(out / copies[-1]) as copy:
                shutil.copyfile(path, copy)
        io.write_csv(path, tables[name])
        written[name] = files_hash([path])
        update_state(out, sha256=written)  # at once, as the next table may be open in another program
    io.write_text(out / REPORT, page)
    update_state(out, regions=dict(regions))
    return copies
