"""A neighbour graph for scikit-learn's estimators that take `metric="precomputed"`."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from textkin.engine.results import Neighbors, fill_with_lowest_rows
from textkin.learn.estimator import MeasureEstimator
from textkin.runtime.settings import check_whole


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MeasureEstimator):
    """Sparse distances (1 - similarity) to the nearest training documents, ascending in each row.

    As in scikit-learn, a row has `n_neighbors + 1` entries, since a training document counts itself.
    A short row is filled with the lowest rows at the worst distance.
    """

    stored = ("points_",)

    def __init__(
        self,
        n_neighbors: int = 10,
        measure: Any = "cosine",
        *,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.measure = measure
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        check_whole("n_neighbors", self.n_neighbors)
        self.points_ = self._fit_points(X)
        self.points_.measure.require_distance("NeighborsTransformer")
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.points_)

    def transform(self, X: Any) -> sp.csr_matrix:
        queries = self._encode(X)
        width = min(self.n_neighbors + 1, len(self.points_))
        return self._graph(*self._filled(self.points_.nearest(queries, width), own=False))

    def fit_transform(self, X: Any, y: Any = None) -> sp.csr_matrix:
        n_docs = len(self.fit(X).points_)
        indices, distances = self._filled(self.points_.nearest(k=self.n_neighbors), own=True)
        with_self = np.c_[np.arange(n_docs), indices], np.c_[np.zeros(n_docs), distances]
        return self._graph(*(part[:, :n_docs] for part in with_self))

    def _filled(self, found: Neighbors, own: bool) -> tuple[np.ndarray, np.ndarray]:
        distances = self.space_.measure.to_distance(found.scores)
        fill_with_lowest_rows(found.indices, np.arange(len(self.points_)), own, np.ones(len(distances), bool))
        is_padding = np.isnan(distances)
        if is_padding.any():
            worst = np.nanmax(distances, axis=1, keepdims=True, initial=self._far())
            distances = np.where(is_padding, worst, distances)
        return found.indices, distances

    def _far(self) -> float:
        """The distance of a non-match. Under an unbounded metric, no two training documents are further apart."""
        measure, points = self.space_.measure, self.points_
        if not measure.is_distance:
            return 1.0
        if np.isfinite(measure.bounds[1]):
            return float(measure.bounds[1])
        radii = points.block(points[np.flatnonzero(~points.blank)[:1]])
        return float(2 * radii[np.isfinite(radii)].max(initial=0.5))

    def _graph(self, indices: np.ndarray, distances: np.ndarray) -> sp.csr_matrix:
        starts = np.arange(len(indices) + 1) * indices.shape[1]
        return sp.csr_matrix((distances.ravel(), indices.ravel(), starts), (len(indices), len(self.points_)))
