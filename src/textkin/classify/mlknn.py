"""ML-kNN (Zhang & Zhou 2007)."""

from typing import Any

import numpy as np

from textkin.classify.base import Classifier
from textkin.classify.knn import count_votes
from textkin.classify.targets import Targets
from textkin.measures.space import Points
from textkin.runtime.settings import check_number, check_whole


class MLkNN(Classifier):
    """For each label, its posterior given how many of a document's neighbours carry it.

    A training document is not its own neighbour. With one label per document, the posteriors are scaled
    to sum to 1.
    """

    takes_multilabel = True

    def __init__(
        self,
        n_neighbors: int = 10,
        measure: Any = "cosine",
        *,
        smoothing: float = 1.0,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.measure = measure
        self.smoothing = smoothing
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _learn(self, points: Points, targets: Targets) -> None:
        k, s = check_whole("n_neighbors", self.n_neighbors), check_number("smoothing", self.smoothing, 1e-12)
        self.points_ = points
        has_label, n_labels = targets.indicator, len(targets.classes)
        tallies = np.zeros((2, n_labels, min(k, len(points)) + 1))
        np.add.at(tallies, (has_label.astype(int), np.arange(n_labels), self._carriers(None)), 1)
        totals = tallies.sum(axis=2, keepdims=True)
        joint = (s + totals) / (2 * s + len(points)) * (s + tallies) / (s * (k + 1) + totals)
        self.posteriors_ = joint[1] / joint.sum(axis=0)

    def _carriers(self, queries: Points | None) -> np.ndarray:
        indices = self.points_.nearest(queries, min(self.n_neighbors, len(self.points_))).indices
        return count_votes(indices, np.ones(indices.shape), self.targets_).astype(int)

    def _probabilities(self, points: Points) -> np.ndarray:
        chances = self.posteriors_[np.arange(len(self.classes_)), self._carriers(points)]
        return chances if self.targets_.is_multilabel else chances / chances.sum(axis=1, keepdims=True)
