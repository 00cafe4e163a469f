"""From the scans' numbers to the study's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import pandas as pd

from napari_vangan.study import cautions, comparisons
from napari_vangan.study.plan import Entry
from napari_vangan.study.scans import Done, other_thresholds

# These describe the region that was measured, not its vessels.
NOT_COMPARED = ("cut_ends", "cut_segments", "tissue_volume_mm3", "tissue_area_mm2")
IDENTITY = ["scan", "file", "subject", "group"]


@dataclass(frozen=True, eq=False)
class Analysis:
    done: Sequence[tuple[Entry, Done]]
    metrics: list[str]
    scans: pd.DataFrame  # in the order of `done`
    subjects: pd.DataFrame
    comparisons: pd.DataFrame
    thresholds: list[float]  # the others
    flags: list[list[str]]  # for each scan
    notes: list[str]


def analyse(done: Sequence[tuple[Entry, Done]], threshold: float, groups: Sequence[str]) -> Analysis:
    """`groups` are the sheet's, in the order in which they are compared."""
    keys = dict.fromkeys(chain.from_iterable(outcome.summary() for _, outcome in done))
    metrics = [key for key in keys if key not in NOT_COMPARED]
    order = {group: place for place, group in enumerate(dict.fromkeys(groups))}

    def tables(at: float) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        rows = [
            dict(zip(IDENTITY, (entry.name, entry.file, entry.subject, entry.group), strict=True))
            | outcome.summary(at)
            for entry, outcome in done
        ]
        scans = pd.DataFrame(rows, columns=[*IDENTITY, *keys]).apply(_as_numbers)
        subjects = comparisons.per_subject(scans, metrics)
        subjects = subjects.sort_values("group", key=lambda names: names.map(order), kind="stable")
        return scans, subjects, comparisons.compare(subjects, metrics)

    scans, subjects, table = tables(threshold)
    others = {other: tables(other)[2] for other in other_thresholds(threshold)}
    flags = cautions.flags(done, has_sheet=bool(groups))
    scans["voxel_size_um"] = [cautions.size_text(outcome.record["voxel_size_um"]) for _, outcome in done]
    scans["region"] = [outcome.record["region"] for _, outcome in done]
    scans["flags"] = [" ".join(found) for found in flags]
    notes = cautions.notes(scans, subjects, table, list(order))
    table = comparisons.with_robustness(table, others)
    return Analysis(done, metrics, scans, subjects, table, list(others), flags, notes)


def _as_numbers(column: pd.Series) -> pd.Series:
    """A record holds null for NaN, so a metric that no scan has arrives as objects."""
    return column if column.name in IDENTITY else pd.to_numeric(column)
