"""Comparing groups subject by subject."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from napari_vangan.study import ranks

ALPHA = 0.05
COLUMNS = [
    *("metric", "group_a", "group_b", "test", "n_a", "n_b", "median_a", "median_b", "p", "p_adjusted"),
    *(field.name for field in fields(ranks.Outcome)[1:]),
]


@dataclass(frozen=True)
class Pair:
    """How two groups are compared."""

    a: str
    b: str
    paired: bool
    left_out: tuple[str, ...]  # subjects that the test cannot take


def per_subject(scans: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """A row for each subject in each group: the mean of its scans. Scans without a group are left out."""
    grouped = scans.astype(dict.fromkeys(metrics, float)).groupby(["group", "subject"], sort=False)
    means = grouped[list(metrics)].mean()
    for metric in metrics:
        means[metric] = ranks.without_rounding_noise(means[metric].to_numpy())
    means.insert(0, "scans", grouped.size())
    return means.reset_index()


def pairs(subjects: pd.DataFrame) -> list[Pair]:
    """Where only some subjects are in both groups, the test is the one that keeps more of the values."""
    members = {group: set(rows["subject"]) for group, rows in subjects.groupby("group", sort=False)}
    found = []
    for a, b in combinations(members, 2):
        shared, single = members[a] & members[b], members[a] ^ members[b]
        paired = 2 * len(shared) >= len(single)
        found.append(Pair(a, b, paired, tuple(sorted(single if paired else shared))))
    return found


def compare(subjects: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """A row for each metric and pair of groups."""
    groups = {group: rows.set_index("subject") for group, rows in subjects.groupby("group", sort=False)}
    design = pairs(subjects)
    rows = []
    for metric in metrics:
        for pair in design:
            a, b = (
                groups[g][metric].drop(list(pair.left_out), errors="ignore").dropna()
                for g in (pair.a, pair.b)
            )
            if pair.paired:
                a, b = a.align(b, join="inner")
            outcome = (ranks.wilcoxon if pair.paired else ranks.mann_whitney)(a.to_numpy(), b.to_numpy())
            test = "Wilcoxon" if pair.paired else "Mann-Whitney"
            rows.append(
                {"metric": metric, "group_a": pair.a, "group_b": pair.b, "test": test}
                | {"n_a": len(a), "n_b": len(b), "median_a": a.median(), "median_b": b.median()}
                | asdict(outcome)
            )
    table = pd.DataFrame(rows, columns=COLUMNS)
    table["p_adjusted"] = adjusted(table["p"])
    if len(groups) > 2 and (test_ := omnibus_test(design)):
        p = pd.Series({metric: _omnibus_p(subjects, metric, test_) for metric in metrics})
        table["omnibus_test"] = test_
        table["omnibus_p"] = table["metric"].map(p)
        table["omnibus_p_adjusted"] = table["metric"].map(adjusted(p))
    return table


def adjusted(p: pd.Series) -> pd.Series:
    """Benjamini and Hochberg's correction, over the tests that could be made."""
    made = p.dropna().astype(float)
    return pd.Series(stats.false_discovery_control(made) if len(made) else [], made.index, float).reindex(
        p.index
    )


def omnibus_test(design: Sequence[Pair]) -> str | None:
    """The test of all groups at once; there is none for a mix of paired and independent groups."""
    if all(pair.paired for pair in design):
        return "Friedman"
    return None if any(pair.paired or pair.left_out for pair in design) else "Kruskal-Wallis"


def _omnibus_p(subjects: pd.DataFrame, metric: str, test: str) -> float:
    wide = subjects.pivot(index="subject", columns="group", values=metric)
    if test == "Friedman":
        complete = wide.dropna().to_numpy()
        if not len(complete):
            return np.nan
        return stats.friedmanchisquare(*complete.T).pvalue if np.ptp(complete, axis=1).any() else 1.0
    samples = [wide[group].dropna() for group in wide]
    if not all(map(len, samples)):
        return np.nan
    return stats.kruskal(*samples).pvalue if subjects[metric].nunique() > 1 else 1.0


def with_robustness(table: pd.DataFrame, others: Mapping[float, pd.DataFrame]) -> pd.DataFrame:
    """`table` with the same comparisons made at other thresholds, and whether each finding holds there."""
    table = table.copy()
    holds = pd.Series(True, table.index)
    for threshold, other in others.items():
        table[f"difference_at_{threshold:g}"] = other["difference"]
        table[f"p_adjusted_at_{threshold:g}"] = other["p_adjusted"]
        holds &= (other["p_adjusted"] < ALPHA) & (other["rank_biserial"] * table["rank_biserial"] > 0)
    table["holds_at_other_thresholds"] = holds.map({True: "yes", False: "no"}).where(
        table["p_adjusted"] < ALPHA
    )
    return table
