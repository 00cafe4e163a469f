"""Finding a result's scan again.

A record travels, and folder names can identify a patient, so it holds none. Each scan's path is kept in the
user's own profile instead. On another computer, the scan is looked for near the record.
"""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.models import catalog
from napari_vangan.pipeline.provenance import Provenance
from napari_vangan.pipeline.record import Record


def _note(place: str) -> Path:
    return catalog.home() / "scans" / Path(place).name


def remember(provenance: Provenance) -> None:
    if provenance.scan.path and provenance.sources:
        with suppress(InputError), io.atomic(_note(provenance.describe()["place"])) as partial:
            partial.write_bytes(os.fsencode(provenance.scan.path.resolve()))


def candidates(record_path: Path, record: Record) -> Iterator[Path]:
    """Where the record's scan may be, likeliest first. The caller checks each by its digest."""
    described = record["input"]
    with suppress(OSError, KeyError):
        yield Path(os.fsdecode(_note(described["place"]).read_bytes()))
    files = described.get("files") or []
    if not files:
        return
    folder, name = record_path.resolve().parent, glob.escape(Path(files[0]).name)
    for base, depth in ((folder, 0), (folder.parent, 2), (Path.cwd(), 1), (folder.parent.parent, 1)):
        for level in range(depth + 1):
            with suppress(OSError):
                for path in base.glob("*/" * level + name):
                    yield path
                    if len(files) > 1:  # a folder of slices
                        yield path.parent
