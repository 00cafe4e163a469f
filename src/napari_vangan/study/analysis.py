"""From the scans' numbers to the study's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from napari_vangan.study import comparisons, grids
from napari_vangan.study.comparisons import Layout
from napari_vangan.study.design import NOT_COMPARED, Design, Entry
from napari_vangan.study.review import EXCLUDED, Decision
from napari_vangan.study.tasks import UNCORRECTED, Measured, other_thresholds

IDENTITY = ["scan", "file", "subject", "group", "time", "region_name"]


@dataclass(frozen=True, eq=False)
class StudyScan:
    """A scan that has results, with what the user and the study make of them."""

    entry: Entry
    measured: Measured
    decision: Decision | None = None
    flags: list[str] = field(default_factory=list)  # why it asks for a look

    @property
    def quality(self) -> Mapping[str, Any]:
        """The `score`, `verdict` and `reasons`, if it has them."""
        return self.measured.record.get("quality") or {}

    @property
    def is_excluded(self) -> bool:
        return bool(self.decision and self.decision.verdict == EXCLUDED)

    @property
    def is_corrected(self) -> bool:
        return UNCORRECTED in self.measured.record["extra"]["summaries"]

    @property
    def review(self) -> str:
        """What the review made of it, in words."""
        if self.decision and self.is_excluded:
            return f"excluded: {self.decision.reason}"
        if not self.is_corrected:
            return self.decision.verdict if self.decision else ""
        added, removed = (self.measured.record["corrections"][key] for key in ("added", "removed"))
        return (
            f"corrected: {added:,} voxels added, {removed:,} removed"
            if added or removed
            else "corrected: its skin"
        )


@dataclass(frozen=True, eq=False)
class Analysis:
    layout: Layout
    metrics: list[str]
    summary: pd.DataFrame  # a row for each scan and region
    subjects: pd.DataFrame
    comparisons: pd.DataFrame
    thresholds: list[float]  # the others at which it was repeated
    checks: dict[
        str, str
    ]  # each column of `comparisons` that says if a finding holds, with its condition in words

    def tables(self) -> dict[str, pd.DataFrame]:
        """By file name, as they are written: without the columns that this design has no use for."""
        found = {
            "summary.csv": self.summary,
            "subjects.csv": self.subjects,
            "comparisons.csv": self.comparisons,
        }
        for name, table in found.items():
            optional = ["region_name"] if name == "comparisons.csv" else ["region_name", "time"]
            table = table.drop(columns=[column for column in optional if not any(table[column])])
            if "time" in table and pd.to_numeric(pd.Series(self.layout.times), errors="coerce").notna().all():
                table = table.assign(time=pd.to_numeric(table["time"], errors="coerce", downcast="integer"))
            found[name] = table.reset_index(drop=True)
        return found


def analyse(scans: Sequence[StudyScan], design: Design) -> Analysis:
    summary = _scan_table(scans)
    metrics = [key for key in summary if key not in (*IDENTITY, *NOT_COMPARED)]
    primary = [key for key in design.primary if key in metrics]
    listed = [scan for scan in scans if scan.entry.group]
    kept = [scan for scan in listed if not scan.is_excluded]

    def subjects_of(chosen: Sequence[StudyScan], variant: str | None = None) -> pd.DataFrame:
        table = _scan_table(chosen, variant).reindex(columns=[*IDENTITY, *metrics])
        return comparisons.per_subject(table, metrics, design.layout)

    def repeated(chosen: Sequence[StudyScan], variant: str | None = None) -> pd.DataFrame:
        return comparisons.compare(
            subjects_of(chosen, variant), metrics, design.layout, primary, omnibus=False
        )

    subjects = subjects_of(kept)
    table = comparisons.compare(subjects, metrics, design.layout, primary)
    is_segmented = not all(scan.entry.is_mask for scan in kept)
    others = {
        value: repeated(kept, f"{value:g}")
        for value in other_thresholds(design.settings.threshold)
        if is_segmented
    }
    for value, other in others.items():
        for column in ("difference", "p_adjusted"):
            table[f"{column}_at_{value:g}"] = comparisons.looked_up(table, other, column)
    checks = {}
    if others:
        checks["holds_at_other_thresholds"] = (
            f"at thresholds {' and '.join(map(str, others))}",
            list(others.values()),
        )
    if any(scan.is_corrected for scan in kept):
        checks["holds_without_corrections"] = ("without corrections", [repeated(kept, UNCORRECTED)])
    if len(kept) < len(listed):
        checks["holds_with_excluded_scans"] = ("with excluded scans", [repeated(listed)])
    for column, (_, tables) in checks.items():
        table[column] = comparisons.holds(table, tables)

    about = pd.DataFrame(map(_about, scans), index=[scan.entry.name for scan in scans])
    words = {column: words for column, (words, _) in checks.items()}
    return Analysis(
        design.layout,
        metrics,
        summary.join(about, on="scan") if scans else summary,
        subjects,
        table,
        list(others),
        words,
    )


def _scan_table(scans: Sequence[StudyScan], variant: str | None = None) -> pd.DataFrame:
    """A row for each scan, and where regions have several parts, for each part."""
    part_names = {name for scan in scans for name in scan.measured.summaries()}
    rows = []
    for scan in scans:
        entry, summaries = scan.entry, scan.measured.summaries(variant)
        for name in (scan.measured.record["roi"] or {}).get("names", ()):
            if name in part_names:  # a scan that has only one of the parts
                summaries.setdefault(name, summaries[""])
        for name, summary in summaries.items():
            identity = (entry.name, entry.file, entry.subject, entry.group, entry.time, name)
            rows.append(dict(zip(IDENTITY, identity, strict=True)) | summary)
    table = pd.DataFrame(rows, columns=None if rows else IDENTITY)
    # A record holds null for NaN, so a metric that no scan has arrives as objects.
    return table.assign(**{key: pd.to_numeric(table[key]) for key in table if key not in IDENTITY})


def _about(scan: StudyScan) -> dict[str, Any]:
    record = scan.measured.record
    return {
        "voxel_size_um": grids.size_text(record["voxel_size_um"]),
        "region": record["region"],
        "flags": " ".join(scan.flags),
        "quality_score": scan.quality.get("score"),
        "quality_verdict": scan.quality.get("verdict"),
        "review": scan.review,
    }
