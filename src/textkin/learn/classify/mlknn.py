"""ML-kNN (Zhang & Zhou 2007)."""

from typing import Any

import numpy as np

from textkin.evaluate.targets import Targets
from textkin.learn.classify.base import Classifier
from textkin.learn.classify.knn import count_votes
from textkin.learn.classify.weighting import ClassWeight
from textkin.measures.space import Points
from textkin.runtime.settings import check_number, check_whole
from textkin.runtime.threads import spans

_BLOCK_VOTES = 2**17


class MLkNN(Classifier):
    """For each label, its posterior given how many of a document's neighbours carry it.

    A training document is not its own neighbour. With one label per document, the posteriors are scaled
    to sum to 1.
    """

    takes_multilabel = True

    stored = ("points_", "posteriors_")

    def __init__(
        self,
        n_neighbors: int = 10,
        measure: Any = "cosine",
        *,
        smoothing: float = 1.0,
        class_weight: ClassWeight = None,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.measure = measure
        self.smoothing = smoothing
        self.class_weight = class_weight
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _learn(self, points: Points, targets: Targets) -> None:
        k, s = check_whole("n_neighbors", self.n_neighbors), check_number("smoothing", self.smoothing, 1e-12)
        self.points_ = points
        shape = 2, len(targets.classes), min(k, len(points)) + 1
        neighbors, tallies = self._neighbors(None), np.zeros(shape)
        for rows in (slice(*span) for span in spans(len(points), max(1, _BLOCK_VOTES // max(1, shape[1])))):
            some = targets[rows]
            cells = (some.indicator * shape[1] + np.arange(shape[1])) * shape[2] + self._carriers(
                neighbors[rows]
            )
            weights = None if some.weights is None else some.weights.repeat(shape[1])
            tallies += np.bincount(cells.ravel(), weights, tallies.size).reshape(shape)
        totals = tallies.sum(axis=2, keepdims=True)
        joint = (s + totals) / (2 * s + totals.sum(axis=0)) * (s + tallies) / (s * (k + 1) + totals)
        self.posteriors_ = joint[1] / joint.sum(axis=0)

    def _neighbors(self, queries: Points | None) -> np.ndarray:
        return self.points_.nearest(queries, min(self.n_neighbors, len(self.points_))).indices

    def _carriers(self, indices: np.ndarray) -> np.ndarray:
        return count_votes(indices, np.ones(indices.shape), self.targets_).astype(int)

    def _probabilities(self, points: Points) -> np.ndarray:
        chances = self.posteriors_[np.arange(len(self.classes_)), self._carriers(self._neighbors(points))]
        return chances if self.targets_.is_multilabel else chances / chances.sum(axis=1, keepdims=True)
