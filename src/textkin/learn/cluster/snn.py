"""Clustering by shared nearest neighbours."""

from functools import partial
from typing import Any, Literal

import numpy as np

from textkin.errors import InputError
from textkin.evaluate.distinct import Distinct
from textkin.evaluate.modularity import best_setting, related_neighbors
from textkin.learn.cluster.density import MIN_SAMPLES, core_groups, remark_on_noise, tuned, with_borders
from textkin.learn.cluster.pair_base import PairClusterer
from textkin.measures.space import Points
from textkin.runtime.jit import kernel
from textkin.runtime.settings import check_choice, check_whole

_N_NEIGHBORS, _MOST_TRIED = 20, 30


class SNN(PairClusterer):
    """Two documents are linked if each lists the other among its `n_neighbors`, and the lists overlap.

    A link's strength is 1 plus the number of shared neighbours, and must reach `min_shared`. The variant
    "jarvis-patrick" (1973) takes the connected groups. "ertoz" (Ertöz et al. 2003) runs DBSCAN over the
    links, with `min_samples`, and gives noise -1. Copies of a document take one place in a list.

    By default `n_neighbors_` is 20, or a third of a small collection, and `min_shared_` is the value whose
    clusters best follow the nearest-neighbour graph; `min_samples_` is as in `DBSCAN`. A new document
    gets the label of the closest fitted one that would list it, or -1.
    """

    stored = ("points_", "min_samples_", "n_neighbors_", "min_shared_", "reach_", "point_labels_")

    def __init__(
        self,
        n_neighbors: int | None = None,
        measure: Any = "cosine",
        *,
        variant: Literal["ertoz", "jarvis-patrick"] = "ertoz",
        min_shared: int | None = None,
        min_samples: int | None = None,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.measure = measure
        self.variant = variant
        self.min_shared = min_shared
        self.min_samples = min_samples
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _check(self, points: Points) -> None:
        check_choice("variant", self.variant, ("ertoz", "jarvis-patrick"))
        for name in ("n_neighbors", "min_shared", "min_samples"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name))

    def _label(self, docs: Distinct) -> np.ndarray:
        min_samples = self.min_samples if self.variant == "ertoz" else 1
        self.min_samples_ = min_samples or MIN_SAMPLES
        usual = max(min(_N_NEIGHBORS, len(docs.points) // 3), self.min_samples_, self.min_shared or 2)
        k = self.n_neighbors_ = self.n_neighbors or usual
        self.min_shared_, self.reach_ = self.min_shared or 1, np.empty(0)
        if self.min_shared_ > k:
            raise InputError(f"no link can reach min_shared={self.min_shared} with n_neighbors={k}; lower it")
        if not len(docs.points):
            return np.empty(0, np.int64)
        indices, scores = related_neighbors(docs.points, k)
        self.reach_ = np.nan_to_num(docs.points.measure.closeness(scores[:, -1]), nan=-np.inf)
        strengths = np.zeros_like(indices)
        _count_shared(indices, np.full(len(indices), -1), strengths)

        def cluster(min_samples: int, min_shared: int) -> np.ndarray:
            links = np.where(strengths >= min_shared, indices, -1)
            return with_borders(core_groups(links, docs.counts, min_samples), links)

        def tune(min_samples: int) -> tuple[int, np.ndarray]:
            candidates = np.unique(np.linspace(1, indices.shape[1], _MOST_TRIED).astype(int))
            best = int(best_setting(candidates, partial(cluster, min_samples), indices))
            return best, cluster(min_samples, best)

        if self.min_shared is None:
            self.min_samples_, self.min_shared_ = tuned(min_samples, tune)
        labels = cluster(self.min_samples_, self.min_shared_)
        remark_on_noise(labels, docs.counts, f"raise n_neighbors from {k}")
        return labels

    def _assign(self, points: Points) -> np.ndarray:
        indices, scores = related_neighbors(self.points_, self.n_neighbors_, points)
        listed = points.measure.closeness(scores) >= self.reach_[indices]
        closest = indices[np.arange(len(points)), listed.argmax(axis=1)]
        return np.where(listed.any(axis=1), self.point_labels_[closest], -1)


@kernel
def _count_shared(neighbors: Any, listed_by: Any, strengths: Any) -> None:
    for doc in range(len(neighbors)):
        for other in neighbors[doc]:
            if other >= 0:
                listed_by[other] = doc
        for place in range(neighbors.shape[1]):
            if neighbors[doc, place] >= 0:
                shared, is_mutual = 1, False
                for other in neighbors[neighbors[doc, place]]:
                    shared += other >= 0 and listed_by[other] == doc
                    is_mutual |= other == doc
                strengths[doc, place] = shared * is_mutual
