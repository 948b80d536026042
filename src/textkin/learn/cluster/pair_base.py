"""The shell of the clusterers that work from the scores between documents, not from centres."""

from typing import Any, Self

import numpy as np

from textkin.evaluate.blocks import require_symmetry
from textkin.evaluate.distinct import Distinct, distinct, rereadable
from textkin.evaluate.modularity import related_neighbors
from textkin.learn.cluster.base import Clusterer
from textkin.learn.cluster.confidence import N_VOTERS, by_votes
from textkin.measures.space import Points


class PairClusterer(Clusterer):
    """Copies of a document are scored once and share a cluster.

    Unless a subclass has a rule of its own, a new document gets the label of the closest fitted one.
    """

    def _label(self, docs: Distinct) -> np.ndarray:
        """Labels for the distinct documents, of which there may be none."""
        raise NotImplementedError

    def _prepare(self, X: Any) -> Distinct:
        X = rereadable(X)
        return self._distinct(self._fit_points(X), X)

    def _distinct(self, points: Points, X: Any) -> Distinct:
        require_symmetry(points.measure, type(self).__name__)
        self._check(points)
        docs = distinct(points, X)
        self.points_, self.is_empty_ = docs.points, not len(docs.points)
        return docs

    def fit(self, X: Any, y: Any = None) -> Self:
        docs = self._prepare(X)
        self.point_labels_ = self._label(docs)
        self.labels_ = docs.spread(self.point_labels_)
        return self

    def _assign(self, points: Points) -> np.ndarray:
        return np.append(self.point_labels_, -1)[related_neighbors(self.points_, 1, points).indices[:, 0]]

    def _confidence(self, points: Points, labels: np.ndarray) -> np.ndarray:
        nearest = related_neighbors(self.points_, N_VOTERS, points)
        return by_votes(points.measure, nearest, self.point_labels_, labels)
