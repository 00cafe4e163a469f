"""Rank tests: of two samples, with the size of the difference and its interval, and of several at once.

Studies are small and counts tie often. There the usual normal and chi-squared approximations give p-values
that no ordering of the subjects could reach, so the distribution of the ranks under every reordering is
used. It also gives the interval (Hollander, Wolfe and Chicken, Nonparametric Statistical Methods).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

import numpy as np
from scipy import stats

CONFIDENCE = 0.95
EXACT_SUBJECTS = 100  # with more, the approximations are used
PERMUTATIONS = 40_000  # all are tried where there are no more; three groups of four have 34,650


@dataclass(frozen=True)
class Comparison:
    p: float = math.nan  # two-sided
    rank_biserial: float = math.nan  # from −1 to 1, positive where b is higher
    difference: float = math.nan  # b − a, by Hodges and Lehmann's estimate
    difference_low: float = math.nan
    difference_high: float = math.nan
    confidence: float = math.nan  # of that interval; under 95% only where the samples allow no more


def mann_whitney(a: np.ndarray, b: np.ndarray) -> Comparison:
    if not len(a) or not len(b):
        return Comparison()
    differences = np.subtract.outer(b, a).ravel()
    total = len(a) + len(b)
    if total <= EXACT_SUBJECTS:
        ranks = _doubled_ranks(np.concatenate([b, a]))
        p = _two_sided(_sums_of_some(tuple(sorted(ranks)), len(b)), sum(ranks[: len(b)]))
        below = np.cumsum(_sums_of_some(tuple(range(1, total + 1)), len(b))[math.comb(len(b) + 1, 2) :])
    else:
        p = stats.mannwhitneyu(a, b).pvalue if differences.any() else 1
        spread = math.sqrt(differences.size * (total + 1) / 12)
        below = stats.norm.cdf(np.arange(differences.size) + 0.5, differences.size / 2, spread)
    return Comparison(float(p), float(np.sign(differences).mean()), *_estimate(differences, below))


def wilcoxon(a: np.ndarray, b: np.ndarray) -> Comparison:
    """`a` and `b` hold the same subjects in the same order. Those that did not change count in no rank."""
    if not len(a):
        return Comparison()
    changes = without_rounding_noise(b - a)
    changed = changes[changes != 0]
    ranks = np.array(_doubled_ranks(np.abs(changed)), dtype=int)
    p = _two_sided(_sums_of_any(tuple(ranks)), ranks[changed > 0].sum())
    effect = float(ranks @ np.sign(changed) / ranks.sum()) if changed.size else 0.0
    averages = np.add.outer(changes, changes)[np.triu_indices(len(changes))] / 2
    below = np.cumsum(_sums_of_any(tuple(range(1, len(changes) + 1))))
    return Comparison(p, effect, *_estimate(averages, below))


def kruskal_wallis(samples: Sequence[np.ndarray]) -> float:
    """The p-value for independent groups."""
    sizes, pooled = list(map(len, samples)), np.concatenate(samples)
    if not all(sizes):
        return math.nan
    if not np.ptp(pooled):
        return 1.0
    if len(pooled) > EXACT_SUBJECTS:
        return float(stats.kruskal(*samples).pvalue)
    ranks = _doubled_ranks(pooled)
    null = _null_of_groups(tuple(sorted(ranks)), tuple(sorted(sizes)))
    return _upper_tail(null, _spread_of_ranks(*np.split(np.array(ranks), np.cumsum(sizes)[:-1])))


def friedman(values: np.ndarray) -> float:
    """The p-value for a table with a row for each subject and a column for each group or time."""
    if not len(values):
        return math.nan
    if not np.ptp(values, axis=1).any():
        return 1.0
    if len(values) > EXACT_SUBJECTS:
        return float(stats.friedmanchisquare(*values.T).pvalue)
    ranks = [_doubled_ranks(row) for row in values]
    null = _null_within_subjects(tuple(sorted(tuple(sorted(row)) for row in ranks)))
    return _upper_tail(null, _spread_of_ranks(*np.transpose(ranks)))


def smallest_p(n_a: int, n_b: int, paired: bool) -> float:
    """The two-sided p-value of samples that do not overlap at all."""
    return min(1, 2 / (2**n_a if paired else math.comb(n_a + n_b, n_a)))


def _spread_of_ranks(*groups: np.ndarray) -> np.ndarray:
    """The part of Kruskal and Wallis's statistic, and of Friedman's, that a reordering changes."""
    return np.sum([group.sum(axis=-1) ** 2 / group.shape[-1] for group in groups], axis=0)


@lru_cache(maxsize=64)
def _null_of_groups(ranks: tuple[int, ...], sizes: tuple[int, ...]) -> np.ndarray:
    """The statistic under each way to deal `ranks` into groups of `sizes`, or under many at random."""
    edges = np.cumsum(sizes)[:-1]
    if math.factorial(len(ranks)) // math.prod(map(math.factorial, sizes)) > PERMUTATIONS:
        return _spread_of_ranks(*np.split(_shuffled(ranks), edges, axis=-1))
    return stats.permutation_test(
        np.split(np.array(ranks), edges), lambda *groups, axis: _spread_of_ranks(*groups), n_resamples=np.inf
    ).null_distribution


@lru_cache(maxsize=64)
def _null_within_subjects(ranks: tuple[tuple[int, ...], ...]) -> np.ndarray:
    """The statistic under each way to reorder every subject's `ranks`, or under many at random."""
    if math.factorial(len(ranks[0])) ** (len(ranks) - 1) > PERMUTATIONS:
        return _spread_of_ranks(*np.moveaxis(_shuffled(ranks), -1, 0))
    sums = np.array(ranks[:1])  # by symmetry, one subject may keep its order
    for row in ranks[1:]:
        sums = (sums[:, None] + np.array(list(permutations(row)))).reshape(-1, len(row))
    return (sums**2).sum(axis=1) / len(ranks)


def _shuffled(ranks: Sequence[object]) -> np.ndarray:
    """Copies of `ranks`, each shuffled along its last axis. The seed is fixed, so that a rerun agrees."""
    copies = np.repeat(np.array(ranks, np.int32)[None], PERMUTATIONS, axis=0)
    return np.random.default_rng(0).permuted(copies, axis=-1, out=copies)


def _upper_tail(null: np.ndarray, observed: np.ndarray) -> float:
    drawn = len(null) == PERMUTATIONS  # then the observed order counts as one more (Phipson and Smyth 2010)
    return float((np.count_nonzero(null >= observed * (1 - 1e-12)) + drawn) / (len(null) + drawn))


def without_rounding_noise(values: np.ndarray) -> np.ndarray:
    """Ten significant digits, so that values which are equal on paper tie."""
    return np.array([float(f"{value:.10g}") for value in values])


def _doubled_ranks(values: np.ndarray) -> list[int]:
    """Tied values share a rank that may end in a half, so twice the rank is whole."""
    return (2 * stats.rankdata(values)).astype(int).tolist()


@lru_cache(maxsize=64)
def _sums_of_some(ranks: tuple[int, ...], drawn: int) -> np.ndarray:
    """The chance of each sum, when `drawn` of `ranks` are picked at random."""
    ways = np.zeros((drawn + 1, sum(ranks) + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return ways[drawn] / ways[drawn].sum()


def _sums_of_any(ranks: tuple[int, ...]) -> np.ndarray:
    """The chance of each sum, when a coin decides whether each of `ranks` is picked."""
    chances = np.ones(1)
    for rank in ranks:
        gap = np.zeros(rank)
        chances = (np.concatenate([chances, gap]) + np.concatenate([gap, chances])) / 2
    return chances


def _two_sided(chances: np.ndarray, observed: int) -> float:
    return float(min(1, 2 * chances[: observed + 1].sum(), 2 * chances[observed:].sum()))


def _estimate(shifts: np.ndarray, below: np.ndarray) -> tuple[float, float, float, float]:
    """The median shift, its interval and that interval's confidence, given the statistic's null CDF."""
    shifts = np.sort(shifts)
    trimmed = max(int(np.count_nonzero(below <= (1 - CONFIDENCE) / 2 + 1e-12)) - 1, 0)
    return float(np.median(shifts)), shifts[trimmed], shifts[-1 - trimmed], 1 - 2 * below[trimmed]
