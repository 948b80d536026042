"""Naive Bayes under a measure: a reconstruction, since Maher & Joshi do not say how the measure enters."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from textkin.classify.base import Classifier
from textkin.classify.targets import Targets
from textkin.measures.space import Points
from textkin.runtime.threads import run_blocks, spans

_BLOCK_SCORES = 2**22


class SimilarityNB(Classifier):
    """Gaussian Naive Bayes on a document's mean similarity (or minus its mean distance) to each class.

    Each row of means is centred first. `class_means_` holds the training documents' uncentred means, with
    each document left out of its own class. The probabilities are overconfident.
    """

    def __init__(self, measure: Any = "cosine", *, vectorizer: Any = None, n_jobs: int | None = None) -> None:
        self.measure = measure
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _learn(self, points: Points, targets: Targets) -> None:
        self.points_ = points
        self.class_means_ = self._means(points, own=True)
        features = _centred(self.class_means_)
        by_class = [features[members] for members in targets.indicator.T]
        floor = 1e-9 * features.var(axis=0).max() or 1.0
        self.theta_ = np.array([rows.mean(axis=0) for rows in by_class])
        self.var_ = np.array([rows.var(axis=0) for rows in by_class]) + floor

    def class_means(self, X: Any) -> np.ndarray:
        """Each new document's mean similarity to each class."""
        return self._means(self._encode(X), own=False)

    def _means(self, queries: Points, own: bool) -> np.ndarray:
        codes, membership = self.targets_.codes, sp.csr_array(self.targets_.indicator.T, dtype=float)
        sizes = np.bincount(codes)
        means = np.empty((len(queries), len(sizes)))

        def fill(span: tuple[int, int]) -> None:
            rows = np.arange(*span)
            block = queries.measure.closeness(self.points_.block(queries[rows]))
            counts = np.tile(sizes, (len(rows), 1))
            if own:
                left_out = rows[sizes[codes[rows]] > 1]
                block[left_out - span[0], left_out] = 0
                counts[left_out - span[0], codes[left_out]] -= 1
            means[rows] = (membership @ block.T).T / counts

        run_blocks(fill, spans(len(queries), min(512, max(1, _BLOCK_SCORES // len(codes)))), self.n_jobs)
        return means

    def _probabilities(self, points: Points) -> np.ndarray:
        features = _centred(self._means(points, own=False))
        misfit = [
            (np.square(features - mean) / variance + np.log(variance)).sum(axis=1)
            for mean, variance in zip(self.theta_, self.var_, strict=True)
        ]
        return softmax(np.log(self.targets_.priors) - np.transpose(misfit) / 2, axis=1)


def _centred(means: np.ndarray) -> np.ndarray:
    return means - means.mean(axis=1, keepdims=True)
