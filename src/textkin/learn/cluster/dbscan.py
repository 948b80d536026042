"""DBSCAN under any measure, in linear memory."""

from functools import partial
from typing import Any, Self

import numpy as np

from textkin.engine.results import Neighbors
from textkin.evaluate.blocks import lowered
from textkin.evaluate.distinct import Distinct
from textkin.evaluate.modularity import N_LINKS, best_setting, related_neighbors
from textkin.learn.cluster.density import (
    MIN_SAMPLES,
    components,
    core_groups,
    first_linked,
    remark_on_noise,
    tuned,
    with_borders,
)
from textkin.learn.cluster.pair_base import PairClusterer
from textkin.measures.space import Points
from textkin.runtime.settings import check_number, check_whole
from textkin.runtime.threads import run_blocks, spans

_BLOCK_PAIRS = 2**21
_QUANTILES = np.array([*np.linspace(1, 0.1, 19), 0.07, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0])


class DBSCAN(PairClusterer):
    """Density-based clustering (Ester et al. 1996). Noise gets -1.

    A core document has `min_samples` documents, itself included, within `eps`, which is a distance
    (1 - similarity). Clusters are connected groups of core documents. Another document, fitted or new,
    joins the first cluster with a core document within `eps`. Documents with nothing in common are never
    neighbours. By default `eps_` is the radius whose clusters best follow the nearest-neighbour graph,
    and `min_samples_` is 5, or 3 or 2 if only then some radius gives several clusters.
    """

    stored = ("points_", "eps_", "min_samples_", "core_sample_indices_", "point_labels_")

    def __init__(
        self,
        eps: float | None = None,
        measure: Any = "cosine",
        *,
        min_samples: int | None = None,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.measure = measure
        self.min_samples = min_samples
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _check(self, points: Points) -> None:
        points.measure.require_distance("DBSCAN")
        if self.min_samples is not None:
            check_whole("min_samples", self.min_samples)
        if self.eps is not None:
            check_number("eps", self.eps, 0)

    def fit(self, X: Any, y: Any = None) -> Self:
        docs = self._prepare(X)
        self.eps_, self.min_samples_ = self.eps or 0.0, self.min_samples or MIN_SAMPLES
        labels, is_core = self._cluster_distinct(docs) if len(docs.points) else np.empty((2, 0), np.int64)
        self.labels_, cores = docs.spread(labels), np.flatnonzero(is_core)
        self.core_sample_indices_ = np.flatnonzero(np.isin(docs.places, cores))
        self.points_, self.point_labels_, self.is_empty_ = docs.points[cores], labels[cores], not len(cores)
        return self

    def _cluster_distinct(self, docs: Distinct) -> tuple[np.ndarray, np.ndarray]:
        nearest = related_neighbors(docs.points, max(N_LINKS, self.min_samples_ - 1))
        if self.eps is None:
            self.min_samples_, self.eps_ = tuned(
                self.min_samples, partial(self._best_eps, nearest, docs.counts)
            )
        links = self._links(nearest, self.eps_)
        groups = core_groups(links, docs.counts, self.min_samples_)
        # Only a document whose whole list lies within eps can have links that the list lacks.
        crowded = np.flatnonzero((groups >= 0) & (links[:, -1] >= 0))
        if len(np.unique(groups[crowded])) > 1:
            joined = components(len(groups), *self._bridges(docs.points[crowded], groups[crowded]))
            groups = np.append(joined, -1)[groups]
        labels = with_borders(groups, links)
        remark_on_noise(labels, docs.counts, f"raise eps from {self.eps_:g}")
        return labels, groups >= 0

    def _bar(self, eps: float) -> float:
        measure = self.space_.measure
        return lowered(measure.closeness(measure.to_distance(eps)))

    def _links(self, nearest: Neighbors, eps: float) -> np.ndarray:
        return np.where(self.space_.measure.closeness(nearest.scores) >= self._bar(eps), nearest.indices, -1)

    def _best_eps(self, nearest: Neighbors, counts: np.ndarray, min_samples: int) -> tuple[float, np.ndarray]:
        """Tries quantiles of the radii at which documents become core, on the lists of neighbours alone."""
        reached = np.cumsum(np.column_stack([counts, np.append(counts, 0)[nearest.indices]]), axis=1)
        distances = np.column_stack([np.zeros(len(counts)), self.space_.measure.to_distance(nearest.scores)])
        enough = reached >= max(min_samples, 2)
        radii = distances[np.arange(len(counts)), enough.argmax(axis=1)][enough.any(axis=1)]

        def cluster(eps: float) -> np.ndarray:
            links = self._links(nearest, eps)
            return with_borders(core_groups(links, counts, min_samples), links)

        candidates = np.unique(np.quantile(radii if len(radii) else [0], _QUANTILES, method="lower"))[::-1]
        eps = float(best_setting(candidates, cluster, nearest.indices))
        return eps, cluster(eps)

    def _bridges(self, points: Points, groups: np.ndarray) -> np.ndarray:
        """The pairs of groups that lie within eps. Each has an end outside the largest group."""
        measure, outside = points.measure, np.flatnonzero(groups != np.bincount(groups).argmax())
        bar = max(self._bar(self.eps_), np.nextafter(-measure.bounds[1], 0))

        def search(span: tuple[int, int]) -> np.ndarray:
            rows = outside[slice(*span)]
            left, right, scores = points.within(points[rows], threshold=measure.closeness(bar))
            left, right = groups[rows[left]], groups[right]
            return np.unique((left << 32 | right)[(left != right) & (measure.closeness(scores) >= bar)])

        blocks = spans(len(outside), max(1, _BLOCK_PAIRS // len(points)))
        return np.array(np.divmod(np.concatenate(run_blocks(search, blocks, self.n_jobs)), 2**32))

    def _assign(self, points: Points) -> np.ndarray:
        nearest = related_neighbors(self.points_, self.min_samples_, points)
        return first_linked(self.point_labels_, self._links(nearest, self.eps_))
