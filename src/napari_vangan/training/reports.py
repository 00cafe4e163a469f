"""What training shows while it runs, as the `detail` of its progress."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from napari_vangan.progress import Progress


@dataclass(frozen=True)
class FolderCheck:
    used: list[Path]
    skipped: dict[Path, str]  # with the reason


@dataclass(frozen=True, eq=False)
class Step:
    index: int
    losses: dict[str, float]
    pictures: dict[str, np.ndarray] = field(default_factory=dict)  # now and then: 2D, grey, from 0 to 1


@dataclass(frozen=True, eq=False)
class Comparison:
    """Part of a held-out scan, with the probabilities of the starting model and the new one."""

    name: str
    scan: np.ndarray
    before: np.ndarray
    after: np.ndarray
    note: str  # a sentence on what was kept, and why


@dataclass(frozen=True)
class Remark:
    note: str


def remarks(detail: object) -> list[str]:
    """What a user with no window should be told of a progress detail."""
    if isinstance(detail, FolderCheck):
        return [f"Skipped {path.name}: {reason}" for path, reason in detail.skipped.items()]
    return [detail.note] if isinstance(detail, Comparison | Remark) else []


def log_remarks(step: Progress) -> None:
    for remark in remarks(step.detail):
        logging.getLogger("napari_vangan").warning(remark)
