"""k-means as an estimator."""

from typing import Any

import numpy as np

from textkin.errors import InputError
from textkin.learn.cluster.base import Clusterer, centre_confidence, check_n_clusters
from textkin.learn.cluster.lloyd import Run, best_run, costs, refine, spread_seeds
from textkin.measures.centres import VectorCentres
from textkin.measures.space import Points
from textkin.runtime.settings import check_seed, check_whole
from textkin.runtime.threads import run_blocks


class KMeans(Clusterer):
    """k-means with the centre that suits the measure: a mean, a median, a set summary or a medoid.

    `init` is "k-means++", or the row numbers of the documents to start from. There are fewer than
    `n_clusters` clusters only when there are fewer distinct documents. `inertia_` is the total distance
    to the centres, squared under Euclidean distance.
    """

    stored = ("centres_", "inertia_", "n_iter_")

    def __init__(
        self,
        n_clusters: int = 8,
        measure: Any = "cosine",
        *,
        init: Any = "k-means++",
        n_init: int = 10,
        max_iter: int = 100,
        random_state: Any = 0,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.measure = measure
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _check(self, points: Points) -> None:
        points.measure.require_distance("KMeans")
        check_n_clusters(self.n_clusters, len(points))
        check_whole("n_init", self.n_init)
        check_whole("max_iter", self.max_iter)
        self._start: np.ndarray | None = None
        if not (isinstance(self.init, str) and self.init == "k-means++"):
            rows, usable = np.asarray(self.init), np.flatnonzero(~points.blank)
            if rows.shape != (self.n_clusters,) or len(np.intersect1d(rows, usable)) != self.n_clusters:
                raise InputError(
                    'init must be "k-means++", or the row numbers of n_clusters non-empty documents'
                )
            self._start = np.searchsorted(usable, rows)

    def _cluster(self, points: Points) -> np.ndarray:
        def start(seed: int) -> Run:
            seeds = self._start
            if seeds is None:
                seeds = spread_seeds(points, self.n_clusters, np.random.default_rng(seed))
            return refine(points, seeds, self.max_iter)

        n_starts = self.n_init if self._start is None else 1
        seeds = np.random.RandomState(check_seed(self.random_state)).randint(2**31, size=n_starts)
        run = best_run(run_blocks(start, seeds, self.n_jobs))
        self.centres_ = points.centres(run.members, run.members.max() + 1)
        labels, scores = points.rowwise(self.centres_.closest)
        self.inertia_, self.n_iter_ = float(costs(points.measure, scores).sum()), run.n_iter
        return np.maximum(labels, 0)

    def _assign(self, points: Points) -> np.ndarray:
        return self.centres_.closest(points)[0]

    def _confidence(self, points: Points, labels: np.ndarray) -> np.ndarray:
        return centre_confidence(self.centres_, points, labels)

    @property
    def cluster_centers_(self) -> np.ndarray:
        if not isinstance(self.centres_, VectorCentres):
            raise AttributeError("under this measure the centres are documents, not rows of weights")
        return self.centres_.matrix.toarray()

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the objective on these documents."""
        points = self._encode(X)
        return -float(costs(points.measure, self.centres_.closest(points)[1])[~points.blank].sum())
