"""STEM_settings.json, which says how a set of results was made and that the set is complete."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = 1
PART = "settings.json"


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
