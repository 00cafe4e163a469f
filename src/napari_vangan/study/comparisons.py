"""Comparing groups subject by subject: at each time, and in their change from the first time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from napari_vangan.study import ranks

ALPHA = 0.05
# What a row of subjects or comparisons is about. "" stands for the only time, and for the whole region.
VISIT = ["region_name", "group", "subject", "time"]
STRATUM = ["metric", "region_name", "contrast", "time"]
KEY = [*STRATUM, "group_a", "group_b"]
COLUMNS = [
    *(*KEY, "test", "n_a", "n_b", "median_a", "median_b", "p", "p_adjusted"),
    *(field.name for field in fields(ranks.Comparison)[1:]),
    "endpoint",
]


@dataclass(frozen=True)
class Layout:
    """The groups and times of a study, in their order."""

    groups: Sequence[str] = ()
    times: Sequence[str] = ()
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of each group, with two factors
    paired: bool = False  # whether a name in two groups is one individual

    def is_compared(self, a: str, b: str) -> bool:
        """With two factors, groups that differ in just one. A group with no such partner meets all."""

        def partners(group: str) -> list[str]:
            own = self.levels.get(group, ())
            return [other for other, levels in self.levels.items() if sum(map(str.__ne__, own, levels)) == 1]

        return b in partners(a) or not partners(a) or not partners(b)


@dataclass(frozen=True)
class Pair:
    """How two samples are compared."""

    a: str
    b: str
    paired: bool
    left_out: tuple[str, ...] = ()  # subjects that the test cannot take


def per_subject(scans: pd.DataFrame, metrics: Sequence[str], layout: Layout) -> pd.DataFrame:
    """A row for each subject in each group at each time: the mean of its scans."""
    grouped = scans.astype(dict.fromkeys(metrics, float)).groupby(VISIT, sort=False)
    means = grouped[list(metrics)].mean()
    for metric in metrics:
        means[metric] = ranks.without_rounding_noise(means[metric].to_numpy())
    means.insert(0, "scans", grouped.size())
    order = {"group": list(layout.groups), "time": ["", *layout.times]}
    return means.reset_index().sort_values(
        list(order), key=lambda names: names.map(order[str(names.name)].index), kind="stable"
    )


def pairs(members: Mapping[str, Collection[str]], paired: bool) -> list[Pair]:
    """Every two samples. Where they share only some subjects, the test is the one that keeps more values."""
    found = []
    for a, b in combinations(members, 2):
        shared = set(members[a]) & set(members[b]) if paired else set()
        single = set(members[a]) ^ set(members[b])
        is_paired = bool(shared) and 2 * len(shared) >= len(single)
        found.append(Pair(a, b, is_paired, tuple(sorted(single if is_paired else shared))))
    return found


def compare(
    subjects: pd.DataFrame,
    metrics: Sequence[str],
    layout: Layout,
    primary: Collection[str] = (),
    *,
    omnibus: bool = True,
) -> pd.DataFrame:
    """A row for each metric, region, contrast, time and pair of groups.

    The `primary` metrics' p-values are adjusted among themselves, and the others' among the others.
    """
    rows: list[dict[str, object]] = []
    for region, own in subjects.groupby("region_name", sort=False):
        visits = {
            visit: values.set_index("subject")[list(metrics)]
            for visit, values in own.groupby(["group", "time"], sort=False)
        }
        contrasts = _between_times if len(layout.groups) == 1 else _between_groups
        rows += ({"region_name": region} | row for row in contrasts(visits, layout, omnibus))
    extra = ["omnibus_test", "omnibus_p"] if any("omnibus_p" in row for row in rows) else []
    table = pd.DataFrame(rows, columns=[*COLUMNS, *extra])
    order = list(dict.fromkeys([*primary, *metrics]))
    table = table.sort_values(
        "metric", key=lambda names: names.map(order.index), kind="stable", ignore_index=True
    )
    table["endpoint"] = np.where(table["metric"].isin(primary), "primary", "exploratory")
    table["p_adjusted"] = table.groupby("endpoint")["p"].transform(adjusted).astype(float)
    if extra:
        strata = table.assign(time=table["time"].where(table["contrast"] != "time", ""))
        first = strata.drop_duplicates(STRATUM)
        first = first.assign(omnibus_p_adjusted=first.groupby("endpoint")["omnibus_p"].transform(adjusted))
        table["omnibus_p_adjusted"] = looked_up(strata, first, "omnibus_p_adjusted", STRATUM)
    return table


Visits = Mapping[tuple[str, str], pd.DataFrame]  # by group and time, a row of metrics for each subject


def _between_groups(visits: Visits, layout: Layout, omnibus: bool) -> Iterator[dict[str, object]]:
    times = layout.times or [""]
    at = {
        time: {group: visits[group, time] for group in layout.groups if (group, time) in visits}
        for time in times
    }
    strata = [("groups", time, at[time]) for time in times]
    for time in times[1:]:
        changes = {
            group: (values - at[times[0]][group]).dropna(how="all").apply(ranks.without_rounding_noise)
            for group, values in at[time].items()
            if group in at[times[0]]
        }
        strata.append(("change", time, {group: values for group, values in changes.items() if len(values)}))
    for contrast, time, samples in strata:
        every = pairs({group: values.index for group, values in samples.items()}, layout.paired)
        overall = _omnibus(samples, every) if omnibus else {}
        for pair in every:
            if layout.is_compared(pair.a, pair.b):
                about = {"contrast": contrast, "time": time, "group_a": pair.a, "group_b": pair.b}
                yield from (about | row | overall.get(row["metric"], {}) for row in _tests(samples, pair))


def _between_times(visits: Visits, layout: Layout, omnibus: bool) -> Iterator[dict[str, object]]:
    """A lone group has no other to be compared with, so each time is compared with the first."""
    (group,) = layout.groups
    samples = {time: visits[group, time] for time in layout.times if (group, time) in visits}
    every = pairs({time: values.index for time, values in samples.items()}, paired=True)
    overall = _omnibus(samples, every) if omnibus else {}
    for pair in every:
        if pair.a == layout.times[0]:
            about = {"contrast": "time", "time": pair.b, "group_a": group, "group_b": group}
            yield from (about | row | overall.get(row["metric"], {}) for row in _tests(samples, pair))


def _tests(samples: Mapping[str, pd.DataFrame], pair: Pair) -> Iterator[dict[str, object]]:
    first, second = (samples[name].drop(list(pair.left_out), errors="ignore") for name in (pair.a, pair.b))
    if pair.paired:
        first, second = first.align(second, join="inner", axis=0)
    for metric, a, b in zip(first.columns, first.to_numpy().T, second.to_numpy().T, strict=True):
        known = [~np.isnan(a + b)] * 2 if pair.paired else [~np.isnan(a), ~np.isnan(b)]
        a, b = a[known[0]], b[known[1]]
        yield {
            "metric": metric,
            "test": "Wilcoxon" if pair.paired else "Mann-Whitney",
            "n_a": len(a),
            "n_b": len(b),
            "median_a": np.median(a) if len(a) else np.nan,
            "median_b": np.median(b) if len(b) else np.nan,
            **asdict((ranks.wilcoxon if pair.paired else ranks.mann_whitney)(a, b)),
        }


def _omnibus(samples: Mapping[str, pd.DataFrame], every: Sequence[Pair]) -> dict[object, dict[str, object]]:
    """By metric, the test of three samples or more at once. A mix of paired and independent ones has none."""
    paired = all(pair.paired for pair in every)
    if len(samples) < 3 or (not paired and any(pair.paired or pair.left_out for pair in every)):
        return {}
    found: dict[object, dict[str, object]] = {}
    for metric in next(iter(samples.values())):
        columns = [values[metric].dropna() for values in samples.values()]
        if paired:
            test, p = "Friedman", ranks.friedman(pd.concat(columns, axis=1, join="inner").to_numpy())
        else:
            test, p = "Kruskal-Wallis", ranks.kruskal_wallis([column.to_numpy() for column in columns])
        found[metric] = {"omnibus_test": test, "omnibus_p": p}
    return found


def adjusted(p: pd.Series) -> pd.Series:
    """Benjamini and Hochberg's correction, over the tests that could be made."""
    made = p.dropna().astype(float)
    return pd.Series(stats.false_discovery_control(made) if len(made) else [], made.index, float).reindex(
        p.index
    )


def looked_up(table: pd.DataFrame, other: pd.DataFrame, column: str, key: list[str] = KEY) -> np.ndarray:
    """For each row of `table`, a column of the row of `other` that is about the same, or NaN."""
    return table[key].merge(other[[*key, column]], how="left", on=key)[column].to_numpy(float)


def holds(table: pd.DataFrame, others: Collection[pd.DataFrame]) -> pd.Series:
    """For each finding in `table`, "yes" if it is one in the same direction in all of `others`, else "no"."""
    agrees = pd.Series(True, table.index)
    for other in others:
        same_way = looked_up(table, other, "rank_biserial") * table["rank_biserial"].to_numpy(float) > 0
        agrees &= same_way & (looked_up(table, other, "p_adjusted") < ALPHA)
    return agrees.map({True: "yes", False: "no"}).where(table["p_adjusted"] < ALPHA)
