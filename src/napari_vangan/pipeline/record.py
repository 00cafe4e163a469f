"""STEM_settings.json, which says how a set of results was made and that the set is complete."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.pipeline.provenance import files_hash
from napari_vangan.pipeline.tissue import FIELD_OF_VIEW, WHOLE_BOX
from napari_vangan.settings import SETTINGS, Acquisition, Settings

FORMAT = 1
PART = "settings.json"
ACQUISITION = tuple(entry.name for entry in fields(Acquisition))

Record = Mapping[str, Any]


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON. A path keeps only its last part, and NaN becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Path):
        return value.name
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_text(record: dict[str, Any]) -> str:
    return json.dumps(plain(record), indent=2, ensure_ascii=False) + "\n"


def read_record(path: Path) -> dict[str, Any] | None:
    """The record at `path`, or None if there is none that this release understands."""
    try:
        record = json.loads(path.read_bytes())
        understood = (
            record["format"] <= FORMAT
            and isinstance(record["input"], dict)
            and all(isinstance(part, str) for part in record["parts"])
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return record if understood else None


def part_path(record_path: Path, part: str) -> Path:
    """The file of a record's set that ends in `part`, such as "mask.tif"."""
    return record_path.with_name(record_path.name.removesuffix(PART) + part)


def record_of(path: str | os.PathLike[str]) -> Path | None:
    """The record of the set that a file belongs to, or None if the file is no result."""
    path = Path(path)
    for at in (at for at, letter in enumerate(path.name) if letter == "_"):
        candidate = path.with_name(path.name[: at + 1] + PART)
        if (record := read_record(candidate)) and path.name[at + 1 :] in (*record["parts"], PART):
            return candidate
    return None


def is_edited(record_path: Path, record: Record, part: str) -> bool:
    """Whether someone has changed a part since it was written."""
    written = record.get("sha256", {}).get(part)
    return bool(written) and files_hash([part_path(record_path, part)]) not in (written, None)


def is_from_first_release(record: Record) -> bool:
    """Release 0.1 kept no corrections, region or tissue apart from the mask and tables that they made."""
    return "corrections" not in record


def settings_of(record: Record) -> Settings:
    """The settings as they were given."""
    stored = {**record.get("extra", {}), **record["input"], **record}
    given = (SETTINGS.keys() & stored.keys()) - set(record.get("automatic", ()))
    return Settings(**{name: stored[name] for name in given})


def variant_of(record: Record) -> tuple[str | None, list[float] | None]:
    """The region and the mask's values. Results of one input that differ in these are kept side by side."""
    extra, region = record.get("extra", {}), record.get("region", WHOLE_BOX)
    was_drawn = is_from_first_release(record) and not region.startswith((WHOLE_BOX, FIELD_OF_VIEW))
    return extra.get("region_hash") or (region if was_drawn else None), extra.get("values")
