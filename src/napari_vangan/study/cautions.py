"""What a reader should look at before trusting a study. Nothing here drops a scan."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from napari_vangan.study import comparisons
from napari_vangan.study.plan import Entry
from napari_vangan.study.scans import Done, other_thresholds

FULL_PERCENT = 50
UNSTEADY_RATIO = 2  # of the vessel fraction, between the lower and the higher threshold
OUTLIER_SCORE = 3.5  # the modified z-score
OUTLIER_RATIO = 1.5  # to the median; in a tight group, a trifling gap has a high score
OUTLIER_SCANS = 5  # the fewest that can tell what is usual
UNEQUAL_TISSUE = 1.1


def size_text(voxel_size: Sequence[float]) -> str:
    return " x ".join(f"{side:.5g}" for side in voxel_size)


def _fraction(summary: dict[str, Any]) -> float:
    return summary.get("volume_fraction_percent", summary.get("area_fraction_percent", 0))


def flags(done: Sequence[tuple[Entry, Done]], has_sheet: bool) -> list[list[str]]:
    """For each scan, sentences on why it is suspect."""
    sizes = [size_text(outcome.record["voxel_size_um"]) for _, outcome in done]
    usual_size = max(sizes, key=Counter(sizes).__getitem__, default="")
    some_have_regions = any(entry.job.roi for entry, _ in done)
    found = []
    for (entry, outcome), size in zip(done, sizes, strict=True):
        own = _of_mask(outcome) + _of_outlier(
            outcome, [other for mate, other in done if mate.group == entry.group]
        )
        digest = outcome.record["input"]["sha256"]
        if twins := [e.name for e, o in done if o.record["input"]["sha256"] == digest and e is not entry]:
            own.append(f"The file is identical to {twins[0]}.")
        if size != usual_size:
            own.append(f"Its voxel size is {size} µm, where most are {usual_size} µm.")
        if some_have_regions and not entry.job.roi:
            own.append("It has no region, though other scans do.")
        if has_sheet and entry.group is None:
            own.append("It is not in the sheet, so it is in no comparison.")
        found.append(own)
    return found


def _of_mask(outcome: Done) -> list[str]:
    fraction = _fraction(outcome.summary())
    if not fraction:
        return ["No vessels were found."]
    if fraction > FULL_PERCENT:
        return [f"{fraction:.0f}% of it was called vessel."]
    others = [_fraction(outcome.summary(other)) for other in other_thresholds(outcome.record["threshold"])]
    if max(others) > UNSTEADY_RATIO * min(others):
        return [f"Its vessel fraction depends on the threshold: {min(others):.2g}% to {max(others):.2g}%."]
    return []


def _of_outlier(outcome: Done, group: Sequence[Done]) -> list[str]:
    if len(group) < OUTLIER_SCANS:
        return []
    found = []
    for what, read in (("vessel fraction", _fraction), ("mean diameter", lambda s: s["mean_diameter_um"])):
        value = read(outcome.summary())
        values = np.array([read(other.summary()) or 0 for other in group])
        median = np.median(values)
        is_far = value and median and not 1 / OUTLIER_RATIO < value / median < OUTLIER_RATIO
        if is_far and 0.6745 * abs(value - median) > OUTLIER_SCORE * np.median(np.abs(values - median)):
            found.append(f"Its {what} is an outlier, at {value / median:.2g} times its group's median.")
    return found


def notes(
    scans: pd.DataFrame, subjects: pd.DataFrame, table: pd.DataFrame, groups: Sequence[str]
) -> list[str]:
    """Sentences on the comparisons as a whole."""
    found = [f"No scan of {group} has results." for group in groups if group not in set(subjects["group"])]
    if groups and (unlisted := list(scans.loc[scans["group"].isna(), "scan"])):
        found.append(f"Not in the sheet, so not compared: {', '.join(unlisted)}.")
    for pair in comparisons.pairs(subjects):
        both, names = f"{pair.a} and {pair.b}", ", ".join(pair.left_out)
        if pair.paired:
            left_out = f" Left out, as they are in only one: {names}." if names else ""
            found.append(
                f"{both} share subjects, so each subject is compared with itself.{left_out} "
                "If they are different individuals, give them different names in the sheet."
            )
        elif names:
            found.append(
                f"{both} are compared as independent groups. Left out, as they are in both: {names}."
            )
        n_a, n_b = table.loc[
            (table["group_a"] == pair.a) & (table["group_b"] == pair.b), ["n_a", "n_b"]
        ].max()
        if 2 / (2 ** int(n_a) if pair.paired else math.comb(n_a + n_b, n_a)) >= comparisons.ALPHA:
            found.append(
                f"With {n_a} and {n_b} subjects, no difference between {both} can reach "
                f"p < {comparisons.ALPHA}, however large."
            )
    tissue = scans[scans["group"].notna()].filter(like="tissue_")
    if len(table) and (tissue.max() > UNEQUAL_TISSUE * tissue.min()).any():
        found.append(
            "The scans hold different amounts of tissue: rely on densities, not on counts or totals."
        )
    return found
