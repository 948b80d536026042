"""Classification by the closest class prototype."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax

from textkin.evaluate.targets import Targets
from textkin.learn.classify.base import Classifier
from textkin.measures.space import Points
from textkin.runtime.settings import check_number
from textkin.runtime.threads import run_blocks, spans

_BLOCK_SCORES = 2**16  # so that the temporaries stay in cache


class Rocchio(Classifier):
    """A prototype is the class's centre under the measure, or max(0, its mean - gamma * the rest's mean).

    `predict_proba` is a softmax of `prototype_scores`: it orders the classes, but is not calibrated.
    """

    stored = ("centres_", "spread_")

    def __init__(
        self,
        measure: Any = "cosine",
        *,
        gamma: float = 0.0,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.measure = measure
        self.gamma = gamma
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:  # type: ignore[override]
        """It takes no weights: each class has one prototype, whatever its size."""
        return super().fit(X, y)

    @property
    def example_rows(self) -> list[int]:
        return []

    def _learn(self, points: Points, targets: Targets) -> None:
        k = len(targets.classes)
        # An empty document would only dilute its class, unless the class has nothing else.
        has_text = np.bincount(targets.codes, ~points.blank, k) > 0
        members = np.where(points.blank & has_text[targets.codes], -1, targets.codes)
        if check_number("gamma", self.gamma, 0):
            self.centres_ = points.space.vector_measure.contrasted_centres(points, members, k, self.gamma)
        else:
            self.centres_ = points.centres(members, k)
        scores = self.centres_.scores(points)

        def spread(span: tuple[int, int]) -> np.ndarray:
            block = scores[slice(*span)]
            return block[np.isfinite(block).all(axis=1)].std(axis=1)

        blocks = spans(len(scores), max(1, _BLOCK_SCORES // k))
        spreads = np.concatenate(run_blocks(spread, blocks, self.n_jobs))
        self.spread_ = float(spreads.mean()) if spreads.any() else 1.0

    def prototype_scores(self, X: Any) -> np.ndarray:
        """Each document against each class's prototype, in the measure's own units."""
        return self.centres_.scores(self._encode(X))

    def _probabilities(self, points: Points) -> np.ndarray:
        closeness = np.maximum(points.measure.closeness(self.centres_.scores(points)), -1e150)
        probabilities = softmax(closeness / self.spread_, axis=1)
        probabilities[np.ptp(closeness, axis=1) == 0] = self.targets_.priors
        return probabilities
