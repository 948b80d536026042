"""Similarity-histogram clustering as an estimator."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.evaluate.blocks import score_rows, scores_with_earlier
from textkin.evaluate.distinct import Distinct, rereadable
from textkin.evaluate.histograms import THRESHOLD_SAMPLE, default_threshold
from textkin.learn.cluster.histogram_rule import HistogramClusters
from textkin.learn.cluster.pair_base import PairClusterer
from textkin.measures.space import Points
from textkin.runtime.settings import check_choice, check_number
from textkin.text.inputs import as_texts

_REASSIGNMENT_PASSES = 5


class SHC(PairClusterer):
    """Similarity-histogram clustering (Hammouda & Kamel 2003): one pass, in the order given.

    A cluster's histogram ratio is the share of its pairs that reach `threshold`, which is in the measure's
    own units and by default is the score that the closest fifth of the pairs reach. A cluster accepts a
    document if its ratio would not fall, or would stay above `min_ratio` and fall by less than `max_drop`.
    The document joins the closest such cluster, or with `overlap` the closest 32, or else founds one.
    `reassign` then moves members that lower their cluster's ratio. Copies of a document count once.

    `memberships_` is a sparse 0/1 matrix with a column per cluster, and `labels_` holds each document's
    closest cluster among those. `predict` gives the closest cluster that would accept a document, or -1.
    """

    docs_: Any

    stored = ("points_", "docs_", "clusters_", "first_rows_", "point_labels_", "members_", "threshold_")

    def __init__(
        self,
        threshold: float | None = None,
        measure: Any = "cosine",
        *,
        min_ratio: float = 0.5,
        max_drop: float = 0.2,
        overlap: bool = False,
        reassign: bool = False,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.measure = measure
        self.min_ratio = min_ratio
        self.max_drop = max_drop
        self.overlap = overlap
        self.reassign = reassign
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _check(self, points: Points) -> None:
        if self.threshold is not None:
            check_number("threshold", self.threshold, *points.measure.bounds)
        check_number("min_ratio", self.min_ratio, 0, 1)
        check_number("max_drop", self.max_drop, 0, 1)
        check_choice("overlap", self.overlap, (False, True))
        check_choice("reassign", self.reassign, (False, True))

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._begin(rereadable(X), keeps_docs=False)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add documents. `labels_` covers all so far, and without `reassign` earlier ones keep theirs.

        A model begun here keeps the documents in `docs_`, and each call learns vocabulary and weights again
        from all of them, so that new words count. One begun by `fit` stays with the terms that it learned,
        unless its measure compares more than rows of weights. A default threshold is drawn again until
        there are 500 documents.
        """
        X = rereadable(X)
        if not hasattr(self, "clusters_"):
            return self._begin(X, keeps_docs=True)
        added = self._encode(X)  # refuses documents of another kind before anything changes
        everything: Any
        if isinstance(self.docs_, Points) and sp.issparse(added.features):
            everything = Points(self.space_, sp.vstack([self.docs_.features, added.features], "csr"))
        elif isinstance(self.docs_, Points) or isinstance(X, Points):
            raise InputError("partial_fit needs the documents themselves, as texts or as a matrix")
        elif self.space_.from_text:
            everything = self.docs_ + self._plain(X)
        else:
            everything = sp.vstack([self.docs_, self._plain(X)], "csr")
        names = getattr(self, "feature_names_in_", None)
        docs, self.docs_ = self._prepare(everything), everything
        if names is not None:
            self.feature_names_in_ = names
        return self._insert(docs)

    def _begin(self, X: Any, keeps_docs: bool) -> Self:
        points = self._fit_points(X)
        is_enough = isinstance(X, Points) or (sp.issparse(points.features) and not keeps_docs)
        docs = self._distinct(points, X)
        self.docs_ = points if is_enough else self._plain(X)
        self.clusters_ = HistogramClusters(0.0, self.min_ratio, self.max_drop, bool(self.overlap))
        self.first_rows_, self.point_labels_, self.members_ = np.empty((3, 0), np.int64)
        return self._insert(docs)

    def _plain(self, docs: Any) -> Any:
        return as_texts(docs) if self.space_.from_text else self.space_.measure.read_matrix(docs)

    def _insert(self, docs: Distinct) -> Self:
        clusters, known = self.clusters_, self.clusters_.n_docs
        self._admit(docs)
        points = self.points_
        if known < THRESHOLD_SAMPLE:
            self.threshold_ = default_threshold(points) if self.threshold is None else self.threshold
            clusters.threshold = points.measure.closeness(self.threshold_)
        for scores in scores_with_earlier(points, known):
            clusters.insert(scores)
        for _ in range(_REASSIGNMENT_PASSES if self.reassign else 0):
            if not sum(clusters.reassign(*entry) for entry in enumerate(score_rows(points, points))):
                break

        starts, settled = clusters.starts[: len(points) + 1], 0 if self.reassign else known
        labels = np.append(self.point_labels_[:settled], clusters.clusters[starts[settled:-1]])
        unsure = settled + np.flatnonzero(np.diff(starts[settled:]) > 1)
        for doc, scores in zip(unsure.tolist(), score_rows(points, points[unsure]), strict=True):
            labels[doc] = clusters.closest_own(doc, scores)
        self.point_labels_, self.labels_ = labels, np.append(labels, -1)[self.members_]
        return self

    def _admit(self, docs: Distinct) -> None:
        """Extend `points_` by the new distinct documents; `members_` is each document's row in it.

        New weights can part old copies or join them, so earlier documents keep the rows that they had.
        """
        places, rows = np.unique(docs.places, return_index=True)
        arrivals = rows[(places >= 0) & ~np.isin(places, docs.places[self.first_rows_])]
        self.first_rows_ = np.append(self.first_rows_, arrivals)
        held = docs.places[self.first_rows_]
        if not np.array_equal(held, np.arange(len(docs.points))):
            self.points_ = self.space_.encode(self.docs_)[self.first_rows_]
        row_at = np.empty(len(docs.points), np.int64)
        row_at[held[held >= 0]] = np.flatnonzero(held >= 0)
        members, earlier = docs.spread(row_at), np.flatnonzero(self.members_ >= 0)
        members[earlier] = self.members_[earlier]
        self.members_ = members

    def _assign(self, points: Points) -> np.ndarray:
        rows = score_rows(self.points_, points)
        return np.array([next(iter(self.clusters_.accepting(scores)), -1) for scores in rows])

    @property
    def memberships_(self) -> sp.csr_array:
        starts = self.clusters_.starts[: self.clusters_.n_docs + 1]
        entries = (
            np.ones(starts[-1], bool),
            self.clusters_.clusters[: starts[-1]],
            np.append(starts, starts[-1]),
        )
        return sp.csr_array(entries, (len(starts), len(self.clusters_.sizes)))[self.members_].sorted_indices()

    @property
    def histogram_ratios_(self) -> np.ndarray:
        return self.clusters_.ratios
