"""Clustering by multi-viewpoint similarity, as an estimator."""

import logging
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from textkin.engine.groups import group_sums
from textkin.engine.intrinsics import LANES
from textkin.learn.cluster.base import Clusterer, centre_confidence, check_n_clusters
from textkin.learn.cluster.sequential import improve, row_kinds
from textkin.learn.cluster.viewpoints import CRITERIA, cluster_statistics, criterion_parts, unit_rows
from textkin.measures.centres import VectorCentres
from textkin.measures.geometric import Cosine
from textkin.measures.space import Points
from textkin.runtime.settings import check_choice, check_number, check_seed, check_whole
from textkin.runtime.threads import run_blocks, spans

_BLOCK_ROWS = 4096
_COLLAPSED = 0.95

log = logging.getLogger("textkin")


class MVSC(Clusterer):
    """Maximise a criterion by moving one document at a time (Nguyen, Chen & Chan 2012).

    `criterion` is "IR", the multi-viewpoint similarity of each cluster's pairs weighted by
    size^(`alpha` - 1); "IV", that of the members to their centre; or "cosine", the members' plain cosine
    to their centre. `measure` must be a cosine. There are fewer than `n_clusters` clusters only when there
    are fewer distinct documents. `objective_` is the best value of `n_init` starts: NaN for one cluster
    under "IR" and "IV", which then have no viewpoints. `predict` picks the cluster whose part of the
    criterion the document would raise most.

    Where all documents share much of their vocabulary, "IR" and "IV" are highest with nearly all in one
    cluster. "auto" is "IV" unless that happens, and then "cosine"; `criterion_` says which.
    """

    stored = ("criterion_", "objective_", "n_iter_", "sums_", "sizes_")

    def __init__(
        self,
        n_clusters: int = 8,
        measure: Any = "cosine",
        *,
        criterion: Literal["auto", "IR", "IV", "cosine"] = "auto",
        alpha: float = 0.3,
        n_init: int = 10,
        max_iter: int = 100,
        random_state: Any = 0,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.measure = measure
        self.criterion = criterion
        self.alpha = alpha
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _check(self, points: Points) -> None:
        unit_rows(points)
        check_n_clusters(self.n_clusters, len(points))
        check_choice("criterion", self.criterion, ("auto", *CRITERIA))
        check_number("alpha", self.alpha, 0, 1)
        check_whole("n_init", self.n_init)
        check_whole("max_iter", self.max_iter)

    def _cluster(self, points: Points) -> np.ndarray:
        self.criterion_ = "IV" if self.criterion == "auto" else self.criterion
        labels = self._optimise(points)
        if (
            self.criterion_ != "cosine"
            and len(self.sizes_) > 1
            and self.sizes_.max() > _COLLAPSED * len(labels)
        ):
            log.warning("The criterion %s puts nearly all documents in one cluster.", self.criterion_)
            if self.criterion == "auto":
                log.warning("Using the plain cosine criterion instead.")
                self.criterion_ = "cosine"
                labels = self._optimise(points)
        return labels

    def _optimise(self, points: Points) -> np.ndarray:
        rows, criterion = unit_rows(points), CRITERIA[self.criterion_]
        originals = np.unique(row_kinds(rows), return_index=True)[1]
        k, n = min(self.n_clusters, len(originals)), len(points)

        def judge(labels: np.ndarray) -> float:
            statistics = cluster_statistics(group_sums(rows, labels, k)[0])
            return float(criterion_parts(criterion, *statistics, np.bincount(labels), n, self.alpha).sum())

        def run(job: tuple[tuple[int, int], int]) -> tuple[float, np.ndarray, int]:
            (first, stop), rng = job[0], np.random.default_rng(job[1])
            starts = [_start(rows, rng.choice(originals, k, replace=False), rng) for _ in range(first, stop)]
            ends, passes = improve(rows, np.stack(starts, 1), rng, criterion, self.max_iter, alpha=self.alpha)
            return max(((judge(end), end.copy(), passes) for end in ends.T), key=lambda result: result[0])

        if k == 1:
            labels, self.n_iter_ = np.zeros(n, np.int64), 1
            self.objective_ = judge(labels) if self.criterion_ == "cosine" else np.nan
        else:
            bundles = spans(self.n_init, min(5, max(1, 4 * LANES // k)))  # starts that share their passes
            seeds = np.random.RandomState(check_seed(self.random_state)).randint(2**31, size=len(bundles))
            results = run_blocks(run, zip(bundles, seeds, strict=True), self.n_jobs)
            self.objective_, labels, self.n_iter_ = max(results, key=lambda result: result[0])
        self.sums_, self.sizes_ = group_sums(rows, labels, k)[0], np.bincount(labels)
        return labels

    def _assign(self, points: Points) -> np.ndarray:
        if len(self.sizes_) == 1:
            return np.zeros(len(points), np.int64)
        rows, by_term, criterion = unit_rows(points), self.sums_.T.tocsr(), CRITERIA[self.criterion_]
        (square, overlap), sizes = cluster_statistics(self.sums_), self.sizes_

        def choose(span: tuple[int, int]) -> np.ndarray:
            # The new document counts among all the rows, both before it joins a cluster and after.
            dots, n = (rows[slice(*span)] @ by_term).toarray(), int(sizes.sum()) + 1
            own = dots.sum(axis=1, keepdims=True) + 1
            before = criterion_parts(criterion, square, overlap + dots, sizes, n, self.alpha)
            after = criterion_parts(
                criterion, square + 2 * dots + 1, overlap + dots + own, sizes + 1, n, self.alpha
            )
            return (after - before).argmax(axis=1)

        return np.concatenate(run_blocks(choose, spans(len(points), _BLOCK_ROWS), self.n_jobs))

    def _confidence(self, points: Points, labels: np.ndarray) -> np.ndarray:
        space = replace(self.space_, measure=Cosine(), n_features=self.sums_.shape[1], learned=None)
        return centre_confidence(VectorCentres(space, self.sums_), Points(space, unit_rows(points)), labels)


def _start(rows: sp.csr_array, seeds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row goes to its closest seed, or to any if it has nothing in common with them."""
    dots = rows @ rows[seeds].T.tocsr()
    labels = np.concatenate(
        [dots[a:b].toarray().argmax(axis=1) for a, b in spans(rows.shape[0], _BLOCK_ROWS)]
    )
    labels = np.where(np.diff(dots.indptr) > 0, labels, rng.integers(len(seeds), size=len(labels)))
    labels[seeds] = np.arange(len(seeds))
    return labels
