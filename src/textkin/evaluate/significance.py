"""Intervals and paired tests at the 5% level, for scores that would change with another sample of documents.

The unit that is sampled is a group of near copies. To first order, a score's error is a sum of one *effect*
for each group (its influence function), so the variance is the sum of their squares. Two scores on the same
documents are compared by the differences of their effects. `benchmarks/verdicts.py` counts the errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import special

ALPHA = 0.05
CROSS_VALIDATED = 2.0
"""What cross-validation can multiply a variance by: a helps to predict b, and b to predict a."""


@dataclass(frozen=True)
class Estimate:
    score: float
    effects: np.ndarray
    """For each group. They sum to 0."""
    shares: np.ndarray
    """Each group's part of the score. They sum to 1."""
    inflation: float = 1.0
    """Of the variance that the effects give."""
    rounds: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """If the score is a mean over random subsamples, their scores."""
    overlap: float = 0.0
    """The part of the rounds' variance that more rounds would not average away."""
    is_proportion: bool = False

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        # Kish's effective sample size, as if copies were always right or wrong together.
        n, z2 = 1 / np.square(self.shares).sum() / self.inflation, special.ndtri(1 - alpha / 2) ** 2
        p = self.score
        if self.is_proportion:  # Wilson's
            middle, half = p + z2 / (2 * n), np.sqrt(z2 * (p * (1 - p) / n + z2 / (4 * n * n)))
            low, high = (middle - half) / (1 + z2 / n), (middle + half) / (1 + z2 / n)
        else:
            # A large group pulls the score towards itself, which hides its effect; the jackknife undoes that.
            error, freedom = self._error(self.effects / np.maximum(1 - self.shares, 1e-9), self.rounds)
            half = special.stdtrit(freedom, 1 - alpha / 2) * error
            unseen = z2 / (n + z2)  # the share of odd documents that a sample of this size can miss
            low, high = p - half - unseen * p, p + half + unseen * (1 - p)
        return float(min(p, max(low, 0.0))), float(max(p, min(high, 1.0)))

    def p_value(self, other: Self) -> float:
        """Two-sided, from the spread that swapping the results on each group gives. For accuracy, McNemar's."""
        gap = round(self.score - other.score, 12)
        error, freedom = self._error(
            self.effects - other.effects + gap * self.shares, self.rounds - other.rounds
        )
        return float(2 * special.stdtr(freedom, -abs(gap) / error)) if gap else 1.0

    def _error(self, effects: np.ndarray, rounds: np.ndarray) -> tuple[float, float]:
        """The standard error, and Satterthwaite's degrees of freedom."""
        variance = self.inflation * np.square(effects).sum()
        if len(rounds) < 2 or not (between := rounds.var(ddof=1) * (1 / len(rounds) + self.overlap)):
            return np.sqrt(variance), np.inf
        return np.sqrt(variance + between), (len(rounds) - 1) * (1 + variance / between) ** 2


@dataclass(frozen=True)
class Ratio:
    """A score that is Σ hits / Σ chances over groups of near copies: accuracy or micro F1."""

    hits: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> Self:
        """Accuracy for class numbers; micro F1 for rows of booleans."""
        if truth.ndim == 1:
            return cls(np.bincount(groups, truth == predicted), np.bincount(groups))
        both, each = (truth & predicted).sum(axis=1), truth.sum(axis=1) + predicted.sum(axis=1)
        return cls(np.bincount(groups, 2 * both), np.bincount(groups, each))

    @property
    def score(self) -> float:
        return float(self.hits.sum() / max(self.chances.sum(), 1))

    def estimate(self, inflation: float = 1.0) -> Estimate:
        chances = self.chances if self.chances.any() else np.ones(len(self.chances))
        effects = (self.hits - self.score * chances) / chances.sum()
        return Estimate(self.score, effects, chances / chances.sum(), inflation, is_proportion=True)


def precision_estimate(neighbors: np.ndarray, is_hit: np.ndarray, queries: np.ndarray, n: int) -> Estimate:
    """The share of hits among the `neighbors` of `queries`; both number `n` documents, and -1 is none.

    A document has an effect as a query, and another as the neighbour of other queries.
    """
    precisions, is_found = is_hit.mean(axis=1), neighbors >= 0
    as_neighbor = np.bincount(neighbors[is_found], (is_hit - precisions[:, None])[is_found], n) / is_hit.size
    as_query = np.bincount(queries, precisions - precisions.mean(), n) / len(queries)
    shares = np.bincount(queries, minlength=n) / len(queries)
    return Estimate(float(precisions.mean()), as_query + as_neighbor, shares)


def agreement_effects(first: np.ndarray, second: np.ndarray, score: float) -> np.ndarray:
    """Each pair's effect on `score`, the mutual information of two codings scaled as (I - E) / (H - E).

    H is their mean entropy, and E is what chance gives, which is taken as fixed.
    """
    _, cells, sizes = np.unique(first * (second.max() + 1) + second, return_inverse=True, return_counts=True)
    surprise = -sum(np.log(np.bincount(codes)[codes] / len(codes)) for codes in (first, second)) / 2
    information = np.log(sizes[cells] / len(cells)) + 2 * surprise
    effects, unexplained = information - score * surprise, (surprise - information).sum()
    # 1 / (H - E) is (1 - score) / (H - I).
    return (effects - effects.mean()) * ((1 - score) / unexplained if unexplained > 1e-9 else 0)


def verdicts(ranked: Sequence[Estimate]) -> list[str]:
    """For estimates in falling order: "best", then "worse" or "tied" for each of the others.

    The best is picked after the fact, so any pair could have been the one tested. The level is therefore
    shared among all pairs of those not yet found worse, in Holm's steps.
    """
    p_values = np.array([ranked[0].p_value(rival) for rival in ranked[1:]])
    order, left = np.argsort(p_values, kind="stable"), np.arange(len(ranked), 1, -1)
    worse = order[np.logical_and.accumulate(p_values[order] * left * (left - 1) / 2 < ALPHA)]
    return ["best", *("worse" if rival in worse else "tied" for rival in range(len(order)))]


def intervals(ranked: Sequence[Estimate], found: Sequence[str]) -> list[tuple[float, float]]:
    """The best one's is wider, since it is the luckiest of those that it is tied with."""
    return [ranked[0].interval(ALPHA / (1 + found.count("tied"))), *(one.interval() for one in ranked[1:])]
