"""Consensus clustering as an estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from textkin.errors import InputError
from textkin.evaluate.distinct import Distinct, cluster_codes, rereadable
from textkin.learn.cluster.base import check_n_clusters
from textkin.learn.cluster.coassociation import combine
from textkin.learn.cluster.lloyd import refine, spread_seeds
from textkin.learn.cluster.pair_base import PairClusterer
from textkin.measures.space import Points
from textkin.runtime.settings import check_seed, check_whole
from textkin.runtime.threads import run_blocks

_MAX_ITER = 20
_MOST_GUESSED = 50
_LARGEST_SHARE = 0.8  # k-means sets outliers apart in every run, and the rule would stop at those


class Consensus(PairClusterer):
    """The clustering that an ensemble agrees on, by the binary method; see `consensus_labels`.

    `ensemble` is a list of clusterers, which are cloned and fitted, or of label arrays, or of both. By
    default it is `n_runs` runs of k-means under `measure`, with k drawn between `n_clusters` and twice
    that. Without `n_clusters`, k is drawn between 2 and √n (at most 50), and the DICLENS rule picks the
    final number among the cuts with at most 80% in one cluster.

    `ensemble_labels_` has a row per member. A new document gets the label of the closest
    fitted one under `measure`.
    """

    stored = ("points_", "ensemble_labels_", "n_clusters_", "point_labels_")

    def __init__(
        self,
        n_clusters: int | None = None,
        measure: Any = "cosine",
        *,
        ensemble: Any = None,
        n_runs: int = 30,
        random_state: Any = 0,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.measure = measure
        self.ensemble = ensemble
        self.n_runs = n_runs
        self.random_state = random_state
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _check(self, points: Points) -> None:
        check_whole("n_runs", self.n_runs)
        if self.n_clusters is not None:
            check_n_clusters(self.n_clusters, len(points))
        if self.ensemble is None:
            points.measure.require_distance("The default ensemble of Consensus")
        elif not isinstance(self.ensemble, list | tuple | np.ndarray) or not len(self.ensemble):
            raise InputError(
                f"ensemble must be a list of clusterers or label arrays; got {self.ensemble!r:.60}"
            )

    def fit(self, X: Any, y: Any = None) -> Self:
        X = rereadable(X)
        docs = self._prepare(X)
        if self.ensemble is None:
            labelings = [docs.spread(labels) for labels in self._kmeans_runs(docs)]
        else:
            labelings = [clone(m).fit_predict(X) if hasattr(m, "fit_predict") else m for m in self.ensemble]
        codes = np.array([cluster_codes(labels, len(docs.places))[1] for labels in labelings])
        self.ensemble_labels_ = np.where(docs.places >= 0, codes, -1)
        largest_share = _LARGEST_SHARE if self.ensemble is None else 1
        self.labels_ = combine(self.ensemble_labels_.T, self.n_clusters, self.n_jobs, largest_share)
        self.n_clusters_ = int(self.labels_.max(initial=-1)) + 1
        places, firsts = np.unique(docs.places, return_index=True)
        self.point_labels_ = self.labels_[firsts[places >= 0]]
        return self

    def _kmeans_runs(self, docs: Distinct) -> list[np.ndarray]:
        points, rng = docs.points, np.random.RandomState(check_seed(self.random_state))
        if not len(points):
            return [np.empty(0, np.int64)]
        fewest = self.n_clusters or 2
        most = 2 * fewest if self.n_clusters else int(np.clip(np.sqrt(len(points)), 2, _MOST_GUESSED))

        def run(job: tuple[int, int]) -> np.ndarray:
            seeds = spread_seeds(points, job[0], np.random.default_rng(job[1]))
            return refine(points, seeds, _MAX_ITER).members

        counts = np.minimum(rng.randint(fewest, most + 1, self.n_runs), len(points))
        return run_blocks(run, zip(counts, rng.randint(2**31, size=self.n_runs), strict=True), self.n_jobs)
