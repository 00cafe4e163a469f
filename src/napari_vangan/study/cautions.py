"""What a reader should look at before trusting a study. Nothing here drops a scan."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from napari_vangan.settings import SETTINGS, Acquisition, PictureAcquisition
from napari_vangan.study import comparisons, grids, ranks
from napari_vangan.study.analysis import Analysis, StudyScan
from napari_vangan.study.comparisons import ALPHA
from napari_vangan.study.design import Design
from napari_vangan.study.tasks import Measured, other_thresholds
from napari_vangan.study.wording import listed

FULL_PERCENT = 50
UNSTEADY_RATIO = 2  # of the vessel fraction, between the lower and the higher threshold
OUTLIER_SCORE = 3.5  # the modified z-score of Iglewicz and Hoaglin (1993)
NORMAL_MAD = 0.6745  # the median absolute deviation of a normal distribution, in standard deviations
OUTLIER_RATIO = 1.5  # to the median; in a tight group, a trifling gap has a high score
OUTLIER_SCANS = 5  # the fewest that can tell what is usual
UNEQUAL_TISSUE = 1.1


def _fraction(summary: Mapping[str, Any]) -> float:
    return summary.get("volume_fraction_percent", summary.get("area_fraction_percent")) or 0


def flags(
    scan: StudyScan, scans: Sequence[StudyScan], alone: Acquisition | PictureAcquisition | None
) -> list[str]:
    """Sentences on why a scan is suspect. `alone` is the acquisition that it suggests by itself."""
    entry, record = scan.entry, scan.measured.record
    mates = [
        other.measured
        for other in scans
        if (other.entry.group, other.entry.time) == (entry.group, entry.time)
    ]
    found = [*_of_mask(scan.measured), *_of_outlier(scan.measured, mates), *_of_odd_one_out(scan, scans)]
    if scan.quality.get("verdict", "good") != "good":
        found.append(" ".join([f"Quality: {scan.quality['verdict']}.", *scan.quality["reasons"]]))
    for name in ("modality", "depth", "vessels"):
        if hasattr(alone, name) and record.get(name, "auto") not in ("auto", getattr(alone, name)):
            what = SETTINGS[name].label.lower()
            found.append(f"Its {what} looks like {getattr(alone, name)}, but the study's is {record[name]}.")
    return found + list(record["notes"])


def _of_mask(measured: Measured) -> Iterator[str]:
    fraction = _fraction(measured.record["summary"])
    if not fraction:
        yield "No vessels were found."
    elif fraction > FULL_PERCENT:
        yield f"{fraction:.0f}% of it was called vessel."
    elif "threshold" in measured.record:
        others = [
            _fraction(measured.summaries(f"{value:g}")[""])
            for value in other_thresholds(measured.record["threshold"])
        ]
        if max(others) > UNSTEADY_RATIO * min(others):
            yield f"Its vessel fraction depends on the threshold: {min(others):.2g}% to {max(others):.2g}%."


def _of_outlier(measured: Measured, group: Sequence[Measured]) -> Iterator[str]:
    if len(group) < OUTLIER_SCANS:
        return
    for what, read in (("vessel fraction", _fraction), ("mean diameter", lambda s: s["mean_diameter_um"])):
        value = read(measured.record["summary"])
        values = np.array([read(other.record["summary"]) or 0 for other in group])
        median = np.median(values)
        is_far = value and median and not 1 / OUTLIER_RATIO < value / median < OUTLIER_RATIO
        if is_far and NORMAL_MAD * abs(value - median) > OUTLIER_SCORE * np.median(np.abs(values - median)):
            yield f"Its {what} is an outlier, at {value / median:.2g} times its group's median."


def _of_odd_one_out(scan: StudyScan, scans: Sequence[StudyScan]) -> Iterator[str]:
    entry = scan.entry
    digest = scan.measured.record["input"]["sha256"]
    if twins := [
        s.entry.name for s in scans if s.measured.record["input"]["sha256"] == digest and s is not scan
    ]:
        yield f"The file is identical to {twins[0]}."
    ((usual, _),) = Counter(grids.size_text(other.entry.voxel_size) for other in scans).most_common(1)
    if grids.size_text(entry.voxel_size) != usual and not any(other.entry.grid for other in scans):
        yield f"Its voxel size is {grids.size_text(entry.voxel_size)} µm, where most are {usual} µm."
    if not entry.roi and any(other.entry.roi for other in scans):
        yield "It has no region, though other scans do."
    if entry.is_mask and not all(other.entry.is_mask for other in scans):
        yield "It is a mask made elsewhere, though other scans were segmented here."
    if not _has_skin(scan) and any(map(_has_skin, scans)):
        yield "No skin was found in it, though it was in other scans, so all its depths are measured."
    if not entry.group and any(other.entry.group for other in scans):
        yield "It is not in the sheet, so it is in no comparison."


def _has_skin(scan: StudyScan) -> bool:
    return scan.measured.record["summary"].get("epidermis_thickness_um") is not None


def notes(analysis: Analysis, design: Design) -> list[str]:
    """Sentences on the comparisons as a whole."""
    summary, table, layout = analysis.summary, analysis.comparisons, design.layout
    subjects = analysis.subjects[analysis.subjects["region_name"] == ""]
    found = [
        f"No scan of {group} has results." for group in layout.groups if group not in set(subjects["group"])
    ]
    if layout.groups and (unlisted := list(summary.loc[summary["group"] == "", "scan"].unique())):
        found.append(f"Not in the sheet, so not compared: {', '.join(unlisted)}.")
    if missing := [key for key in design.primary if key not in analysis.metrics and len(summary)]:
        found.append(f"No scan has the primary endpoint {listed(missing)}.")
    if table.empty and subjects["group"].nunique() > 1:
        found.append(
            f"No two groups were scanned at the same {design.time_heading}: "
            "ignore that column if it is no time point."
        )
    found += [*_on_left_out(subjects, layout), *_on_missed_visits(subjects, design), *_on_power(table)]
    tissue = summary[(summary["group"] != "") & (summary["region_name"] == "")].filter(like="tissue_")
    if len(table) and (tissue.max() > UNEQUAL_TISSUE * tissue.min()).any():
        found.append(
            "The scans hold different amounts of tissue: rely on densities, not on counts or totals."
        )
    return found


def _on_left_out(subjects: pd.DataFrame, layout: comparisons.Layout) -> Iterator[str]:
    members = {str(group): rows["subject"] for group, rows in subjects.groupby("group", sort=False)}
    for pair in comparisons.pairs(members, layout.paired):
        if pair.left_out and layout.is_compared(pair.a, pair.b):
            how, where = ("in pairs", "only one") if pair.paired else ("as independent groups", "both")
            names = ", ".join(pair.left_out)
            yield f"{pair.a} and {pair.b} are compared {how}. Left out, as they are in {where}: {names}."


def _on_missed_visits(subjects: pd.DataFrame, design: Design) -> Iterator[str]:
    visits = subjects.groupby(["group", "subject"], sort=False)["time"].agg(set)
    if len(design.layout.times) > 1 and len(visits) and visits.map(len).max() == 1:
        yield "No subject was scanned at two times, so no subject's change is compared."
        return
    missed = [
        f"{subject} ({group}) at {', '.join(times)}"
        for (group, subject), seen in visits.items()
        if (times := [time for time in design.layout.times if time not in seen])
    ]
    if missed:
        yield f"Missed or unusable visits, left out of the tests that need them: {'; '.join(missed)}."


def _on_power(table: pd.DataFrame) -> Iterator[str]:
    """A rank test's p-value has a floor, which the correction for many tests may lift above the limit."""
    has_primary = "primary" in set(table["endpoint"])
    tests = table[table["p"].notna() & (table["endpoint"] == ("primary" if has_primary else "exploratory"))]
    pairs = tests.groupby(["group_a", "group_b"], sort=False)
    by_size = defaultdict(list)
    for (a, b), rows in pairs:
        if not (has_primary and rows["p_adjusted"].min() < ALPHA):
            sizes = zip(rows["n_a"], rows["n_b"], rows["test"] == "Wilcoxon", strict=True)
            by_size[min((ranks.smallest_p(*size), *size[:2]) for size in sizes)].append(
                f"{a} and {b}" if a != b else "times"
            )
    cure = f"{'Fewer primary endpoints' if tests['metric'].nunique() > 1 else 'More subjects'} would help."
    for (floor, n_a, n_b), names in by_size.items():
        which = "any two groups" if len(names) == len(pairs) > 1 else ", or ".join(names)
        opening = f"With {n_a} and {n_b} subjects, no difference between {which}"
        if floor >= ALPHA:
            yield f"{opening} can reach p < {ALPHA}, however large: the groups are too small for any finding."
        elif floor * len(tests) >= ALPHA:
            yield (
                f"{opening} can be a finding by itself, however large: the groups are too small for "
                f"{len(tests)} tests. The smallest possible p is {floor:.2g}, and at least "
                f"{math.floor(floor * len(tests) / ALPHA) + 1} of the tests must reach it. "
                + (cure if has_primary else "Name the primary endpoints.")
            )
