import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from napari_vangan.study import comparisons
from napari_vangan.study.ranks import mann_whitney, wilcoxon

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


def compared(rows):
    scans = pd.DataFrame(rows, columns=["group", "subject", "m"])
    return comparisons.compare(comparisons.per_subject(scans, ["m"]), ["m"])


def test_subjects_are_compared_not_scans():
    rows = [
        (g, f"{g}{s}", 10 * (g == "b") + s + scan**2) for g in "ab" for s in range(3) for scan in range(3)
    ]
    row = compared(rows).iloc[0]
    assert (row.test, row.n_a, row.n_b) == ("Mann-Whitney", 3, 3)
    assert (row.p, row.median_a, row.difference) == pytest.approx((0.1, 1 + 5 / 3, 10))


def test_the_same_subjects_are_paired_by_name_not_by_row():
    rows = [("pre", s, 100 * s) for s in range(6)] + [("post", s, 101 * s + 1) for s in reversed(range(6))]
    row = compared(rows).iloc[0]
    assert (row.test, row.p, row.difference) == ("Wilcoxon", 2 / 64, 3.5)


@pytest.mark.parametrize(
    ("b", "paired", "left_out"), [("12345", True, ("6",)), ("6uvwxy", False, ("6",)), ("uvw", False, ())]
)
def test_no_subject_counts_twice_in_an_unpaired_test(b, paired, left_out):
    subjects = pd.DataFrame(
        [("a", s) for s in "123456"] + [("b", s) for s in b], columns=["group", "subject"]
    )
    assert comparisons.pairs(subjects) == [comparisons.Pair("a", "b", paired, left_out)]


@pytest.mark.parametrize(
    ("name", "test"), [("Kruskal-Wallis", stats.kruskal), ("Friedman", stats.friedmanchisquare)]
)
def test_three_groups(name, test):
    values = np.random.default_rng(3).normal([[0], [1], [3]], 1, (3, 6))
    table = compared(
        [(g, s + 10 * g * (name != "Friedman"), values[g, s]) for g in range(3) for s in range(6)]
    )
    assert list(zip(table.group_a, table.group_b, strict=True)) == [(0, 1), (0, 2), (1, 2)]
    assert set(table.omnibus_test) == {name}
    assert table.omnibus_p.tolist() == pytest.approx([test(*values).pvalue] * 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("paired", [True, False])
def test_constant_and_missing_metrics(paired):
    def table(value):
        return compared(
            [(g, s if paired else g + s, value) for g in "abc" for s in "123" for _ in range(ord(g) - 95)]
        )

    assert table(0.1)[["p", "p_adjusted", "omnibus_p"]].eq(1).all(axis=None)
    assert table(np.nan)[["p", "p_adjusted", "omnibus_p"]].isna().all(axis=None)


def test_adjustment_on_worked_values():
    found = comparisons.adjusted(pd.Series([0.01, np.nan, 0.04, 0.03, 0.8]))
    assert found.tolist() == pytest.approx([0.04, np.nan, 0.16 / 3, 0.16 / 3, 0.8], nan_ok=True)


def test_a_finding_holds_only_if_significant_in_the_same_direction():
    def table(p, effect):
        return pd.DataFrame({"p_adjusted": p, "rank_biserial": effect, "difference": effect})

    other = table([0.01, 0.2, 0.01, 0.01], [1, 1, -1, 1])
    found = comparisons.with_robustness(
        table([0.01, 0.01, 0.01, 0.5], 1), {0.3: other, 0.7: table([0.01] * 4, 1)}
    )
    assert found["holds_at_other_thresholds"].fillna("").tolist() == ["yes", "no", "no", ""]
