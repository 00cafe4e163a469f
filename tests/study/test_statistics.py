import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from napari_vangan.study import comparisons
from napari_vangan.study.comparisons import Layout, Pair
from napari_vangan.study.ranks import friedman, kruskal_wallis, mann_whitney, wilcoxon

counts = st.lists(st.integers(0, 4), min_size=2, max_size=5).map(np.array)


@pytest.mark.parametrize("sizes", [(1, 1), (3, 3), (6, 8), (20, 15)])
def test_mann_whitney_agrees_with_scipy(sizes):
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 1, sizes[0]), rng.normal(1, 1, sizes[1])
    theirs, ours = stats.mannwhitneyu(b, a, method="exact"), mann_whitney(a, b)
    assert ours.p == pytest.approx(theirs.pvalue)
    assert ours.rank_biserial == pytest.approx(2 * theirs.statistic / (len(a) * len(b)) - 1)


@given(counts, counts)
def test_mann_whitney_with_ties_is_the_permutation_test(a, b):
    assert mann_whitney(a, b).p == pytest.approx(
        stats.mannwhitneyu(a, b, method=stats.PermutationMethod()).pvalue
    )


@pytest.mark.parametrize("changes", [[1, 2, 3, 4, 5, 6], [1, -1, 2, 2, 0, 3, 5], [-0.3, 1.1, 2.5, -4, 0.7]])
def test_wilcoxon_agrees_with_scipy(changes):
    assert wilcoxon(np.zeros(len(changes)), np.array(changes)).p == pytest.approx(
        stats.wilcoxon(changes).pvalue
    )


def test_intervals_use_the_tabulated_critical_values():
    """At 5%, two-sided, U is 8 for 6 and 8 subjects, and W is 8 for 10 pairs."""
    rng = np.random.default_rng(1)
    a, b, changes = rng.normal(size=6), rng.normal(size=8), rng.normal(size=10)
    shifts = sorted(y - x for x in a for y in b)
    found = mann_whitney(a, b)
    assert (found.difference_low, found.difference, found.difference_high) == (
        shifts[8],
        np.median(shifts),
        shifts[-9],
    )
    averages = sorted((x + y) / 2 for i, x in enumerate(changes) for y in changes[i:])
    found = wilcoxon(np.zeros(10), changes)
    assert (found.difference_low, found.difference_high) == pytest.approx((averages[8], averages[-9]))


def test_a_tiny_sample_states_the_confidence_that_it_has():
    found = mann_whitney(np.array([0, 0, 0]), np.array([1, 1, 2]))
    assert (found.p, found.confidence, found.difference_low, found.difference_high) == pytest.approx(
        (0.1, 0.9, 1, 2)
    )


@pytest.mark.parametrize("n", [6, 55])
def test_the_interval_covers_the_true_shift(n):
    rng = np.random.default_rng(2)
    found = [mann_whitney(rng.lognormal(size=n), 3 + rng.lognormal(size=n)) for _ in range(400)]
    assert 0.93 <= np.mean([f.difference_low <= 3 <= f.difference_high for f in found]) <= 0.985


def test_friedman_is_exact_in_a_small_study():
    """For four subjects and three times, the tables give 0.042 for a statistic of 6.5, and 0.069 for 6."""
    assert friedman(np.array([[1, 2, 3]] * 3 + [[1, 3, 2]])) == pytest.approx(54 / 1296)
    assert friedman(np.array([[1, 2, 3]] * 2 + [[1, 3, 2]] * 2)) == pytest.approx(90 / 1296)


@given(st.lists(st.lists(st.integers(0, 3), min_size=2, max_size=3), min_size=3, max_size=3))
def test_kruskal_wallis_with_ties_is_the_permutation_test(groups):
    assume(len({value for group in groups for value in group}) > 1)
    theirs = stats.permutation_test(
        groups, lambda *s, axis: stats.kruskal(*s, axis=axis).statistic, alternative="greater"
    )
    assert kruskal_wallis(list(map(np.array, groups))) == pytest.approx(theirs.pvalue)


def test_random_reorderings_approach_the_approximation_in_a_large_study():
    values = np.random.default_rng(3).normal([[0], [0.2], [0.5]], 1, (3, 30))
    assert kruskal_wallis(values) == pytest.approx(stats.kruskal(*values).pvalue, abs=0.01)
    assert friedman(values.T) == pytest.approx(stats.friedmanchisquare(*values).pvalue, abs=0.03)


def compared(rows, columns="group subject m", primary=(), **layout):
    scans = pd.DataFrame(rows, columns=columns.split())
    scans = scans.assign(**{name: "" for name in comparisons.VISIT if name not in scans})
    metrics = [name for name in scans if name not in comparisons.VISIT]
    layout = Layout(list(scans["group"].unique()), [t for t in scans["time"].unique() if t], **layout)
    return comparisons.compare(comparisons.per_subject(scans, metrics, layout), metrics, layout, primary)


def test_subjects_are_compared_not_scans():
    rows = [
        (g, f"{g}{s}", 10 * (g == "b") + s + scan**2) for g in "ab" for s in range(3) for scan in range(3)
    ]
    row = compared(rows).iloc[0]
    assert (row.test, row.contrast, row.n_a, row.n_b) == ("Mann-Whitney", "groups", 3, 3)
    assert (row.p, row.median_a, row.difference) == pytest.approx((0.1, 1 + 5 / 3, 10))


def test_a_name_in_two_groups_is_one_individual_only_if_the_user_says_so():
    rows = [("pre", s, 100 * s) for s in range(6)] + [("post", s, 101 * s + 1) for s in reversed(range(6))]
    row = compared(rows, paired=True).iloc[0]
    assert (row.test, row.p, row.difference) == ("Wilcoxon", 2 / 64, 3.5)
    assert tuple(compared(rows).loc[0, ["test", "n_a", "n_b"]]) == ("Mann-Whitney", 6, 6)


@pytest.mark.parametrize(
    ("b", "paired", "left_out"), [("12345", True, ("6",)), ("6uvwxy", False, ("6",)), ("uvw", False, ())]
)
def test_no_subject_counts_twice_in_an_unpaired_test(b, paired, left_out):
    assert comparisons.pairs({"a": "123456", "b": b}, paired=True) == [Pair("a", "b", paired, left_out)]


def test_a_change_over_time_is_compared_between_groups_despite_a_missed_visit():
    """The subjects differ far more than the treatment moves them, so only the change shows it."""
    rows = [
        (group, s, day, 100 * s + int(day) * (s / 100 + (group == "drug")))
        for day in ("0", "7", "14")
        for group in ("sham", "drug")
        for s in range(6)
        if (group, s, day) != ("drug", 2, "7")
    ]
    table = compared(rows, "group subject time m").set_index(["contrast", "time"])
    assert list(table.index) == [("groups", t) for t in ("0", "7", "14")] + [
        ("change", "7"),
        ("change", "14"),
    ]
    assert list(table["n_b"]) == [6, 5, 6, 5, 6]
    assert list(table["p_adjusted"] < 0.05) == [False, False, False, True, True]
    assert table.loc[("change", "14"), "difference"] == pytest.approx(14)


def test_a_lone_group_is_compared_with_its_first_time():
    rows = [("all", s, day, 100 * s + (s + 1) * int(day)) for day in "012" for s in range(6)]
    table = compared(rows, "group subject time m")
    assert table[["contrast", "time", "test", "omnibus_test"]].to_numpy().tolist() == [
        ["time", day, "Wilcoxon", "Friedman"] for day in "12"
    ]
    assert list(table["difference"]) == [3.5, 7]


@pytest.mark.parametrize(
    ("groups", "expected"),
    [("Wv Wd Kv Kd", "Wv-Wd Wv-Kv Wd-Kd Kv-Kd"), ("C0 Tl Th", "C0-Tl C0-Th Tl-Th")],
)
def test_two_factors_give_the_pairs_that_differ_in_one(groups, expected):
    table = compared(
        [(g, s, s) for g in groups.split() for s in range(2)], levels={g: tuple(g) for g in groups.split()}
    )
    assert list(table["group_a"] + "-" + table["group_b"]) == expected.split()


def test_primary_endpoints_are_corrected_among_themselves_and_come_first():
    rows = [(g, s, *[s] * 25, s + 100 * (g == "b")) for g in "ab" for s in range(4)]
    columns = " ".join(["group subject", *(f"other{n}" for n in range(25)), "diameter"])
    assert compared(rows, columns)["p_adjusted"].min() == pytest.approx(26 * 2 / 70)
    table = compared(rows, columns, primary=["diameter"])
    assert tuple(table.loc[0, ["metric", "endpoint", "p_adjusted"]]) == (
        "diameter",
        "primary",
        pytest.approx(2 / 70),
    )
    assert set(table.loc[1:, "endpoint"]) == {"exploratory"}


def test_each_region_is_compared_by_itself():
    rows = [(r, g, s, s + 10 * (r + g == "rimb")) for r in ("core", "rim") for g in "ab" for s in range(3)]
    table = compared(rows, "region_name group subject m")
    assert dict(zip(table["region_name"], table["difference"], strict=True)) == {"core": 0, "rim": 10}


@pytest.mark.parametrize(
    ("name", "paired", "p"), [("Kruskal-Wallis", False, 6 / 1680), ("Friedman", True, 1 / 36)]
)
def test_three_groups(name, paired, p):
    table = compared([(g, s, 10 * ord(g) + s) for g in "abc" for s in range(3)], paired=paired)
    assert list(table["group_a"] + table["group_b"]) == ["ab", "ac", "bc"]
    assert set(table["omnibus_test"]) == {name}
    assert table["omnibus_p_adjusted"].tolist() == pytest.approx([p] * 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("paired", [True, False])
def test_constant_and_missing_metrics(paired):
    def table(value):
        return compared(
            [(g, s, value) for g in "abc" for s in "123" for _ in range(ord(g) - 95)], paired=paired
        )

    assert table(0.1)[["p", "p_adjusted", "omnibus_p"]].eq(1).all(axis=None)
    assert table(np.nan)[["p", "p_adjusted", "omnibus_p"]].isna().all(axis=None)


def test_adjustment_on_worked_values():
    found = comparisons.adjusted(pd.Series([0.01, np.nan, 0.04, 0.03, 0.8]))
    assert found.tolist() == pytest.approx([0.04, np.nan, 0.16 / 3, 0.16 / 3, 0.8], nan_ok=True)


def test_a_finding_holds_only_if_significant_in_the_same_direction():
    def table(p, effect):
        about = dict.fromkeys(comparisons.KEY, "") | {"metric": list("abcde")[: len(p)]}
        return pd.DataFrame(about | {"p_adjusted": p, "rank_biserial": effect})

    others = [table([0.01, 0.2, 0.01, 0.01], [1, 1, -1, 1])[::-1], table([0.01] * 5, 1)]
    found = comparisons.holds(table([0.01, 0.01, 0.01, 0.5, 0.01], 1), others)
    assert found.fillna("").tolist() == ["yes", "no", "no", "", "no"]
