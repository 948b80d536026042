"""Intervals and paired tests, at the 5% level."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

ALPHA = 0.05


@dataclass(frozen=True)
class Ratio:
    """A score that is Σ hits / Σ chances over independent units: accuracy or micro F1 over groups of copies."""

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

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, with Kish's effective sample size, so that copies do not narrow it."""
        n = max(self.chances.sum(), 1) ** 2 / max(np.square(self.chances).sum(), 1)
        p, z2 = self.score, special.ndtri(1 - ALPHA / 2) ** 2
        middle, half = p + z2 / (2 * n), np.sqrt(z2 * (p * (1 - p) / n + z2 / (4 * n * n)))
        return min(p, max(0.0, (middle - half) / (1 + z2 / n))), max(
            p, min(1.0, (middle + half) / (1 + z2 / n))
        )

    def p_value(self, other: Self) -> float:
        """From the spread that swapping the two results on each unit would give. For accuracy it is McNemar's."""
        mean_score, mean_total = (self.score + other.score) / 2, (self.chances + other.chances).sum() / 2
        effects = (self.hits - other.hits - mean_score * (self.chances - other.chances)) / max(mean_total, 1)
        spread = np.sqrt(np.square(effects).sum())
        return float(2 * special.ndtr(-abs(self.score - other.score) / spread)) if spread else 1.0


@dataclass(frozen=True)
class Repeats:
    """A score that is the mean over independent rounds."""

    scores: np.ndarray

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    @property
    def interval(self) -> tuple[float, float]:
        half = special.stdtrit(len(self.scores) - 1, 1 - ALPHA / 2) * _standard_error(self.scores)
        return self.score - half, self.score + half

    def p_value(self, other: Self) -> float:
        """The paired t-test's."""
        gaps = (self.scores - other.scores).round(12)
        if not (error := _standard_error(gaps)):
            return float(not gaps.any())
        return float(2 * special.stdtr(len(gaps) - 1, -abs(gaps.mean()) / error))


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def verdicts(p_values: list[float]) -> list[str]:
    """Each rival's verdict from its test against the best, with Holm's correction for their number."""
    order = np.argsort(p_values, kind="stable")
    passed = np.sort(p_values) * np.arange(len(order), 0, -1) < ALPHA
    worse = set(order[np.logical_and.accumulate(passed)])
    return ["worse" if rival in worse else "tied" for rival in range(len(order))]
