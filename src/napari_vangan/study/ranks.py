"""Rank tests of two samples, each with the size of the difference and its interval.

Studies are small and counts tie often. There the usual normal approximation gives p-values that no ordering
of the subjects could reach, so the exact distribution of the ranks is used. It also gives the interval.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import stats

CONFIDENCE = 0.95
EXACT_SUBJECTS = 100


@dataclass(frozen=True)
class Outcome:
    p: float = math.nan  # two-sided
    rank_biserial: float = math.nan  # from −1 to 1, positive where b is higher
    difference: float = math.nan  # b − a, by Hodges and Lehmann's estimate
    difference_low: float = math.nan
    difference_high: float = math.nan
    confidence: float = math.nan  # of that interval; under 95% only where the samples allow no more


def mann_whitney(a: np.ndarray, b: np.ndarray) -> Outcome:
    if not len(a) or not len(b):
        return Outcome()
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
    return Outcome(float(p), float(np.sign(differences).mean()), *_estimate(differences, below))


def wilcoxon(a: np.ndarray, b: np.ndarray) -> Outcome:
    """`a` and `b` hold the same subjects in the same order. Those that did not change count in no rank."""
    if not len(a):
        return Outcome()
    changes = without_rounding_noise(b - a)
    changed = changes[changes != 0]
    ranks = np.array(_doubled_ranks(np.abs(changed)), dtype=int)
    p = _two_sided(_sums_of_any(tuple(ranks)), ranks[changed > 0].sum())
    effect = float(ranks @ np.sign(changed) / ranks.sum()) if changed.size else 0.0
    averages = np.add.outer(changes, changes)[np.triu_indices(len(changes))] / 2
    below = np.cumsum(_sums_of_any(tuple(range(1, len(changes) + 1))))
    return Outcome(p, effect, *_estimate(averages, below))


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
