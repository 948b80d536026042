"""The scikit-learn shell that the clusterers share."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin

from textkin.errors import InputError
from textkin.learn.estimator import MeasureEstimator
from textkin.measures.space import Points
from textkin.runtime.settings import check_whole


class Clusterer(ClusterMixin, MeasureEstimator):
    """A document that matches nothing, being empty or without a known term, gets -1."""

    stored = ("is_empty_", "labels_")

    def _check(self, points: Points) -> None:
        """Refuse bad settings, or a measure that does not suit the method."""

    def _cluster(self, points: Points) -> np.ndarray:
        """Labels for one or more documents, none of them blank."""
        raise NotImplementedError

    def _assign(self, points: Points) -> np.ndarray:
        """Labels for new documents, none of them blank."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        points = self._fit_points(X)
        self._check(points)
        self.is_empty_ = bool(points.blank.all())
        self.labels_ = _around_blanks(self._cluster, points)
        return self

    def predict(self, X: Any) -> np.ndarray:
        points = self._encode(X)
        return np.full(len(points), -1) if self.is_empty_ else _around_blanks(self._assign, points)


def _around_blanks(label: Any, points: Points) -> np.ndarray:
    labels, kept = np.full(len(points), -1), np.flatnonzero(~points.blank)
    if len(kept):
        labels[kept] = label(points if len(kept) == len(points) else points[kept])
    return labels


def check_n_clusters(n_clusters: Any, n_docs: int) -> None:
    if check_whole("n_clusters", n_clusters) > n_docs:
        raise InputError(f"n_clusters={n_clusters} is more than the number of documents, n_samples={n_docs}")
