"""Naive Bayes under a measure: a reconstruction, since Maher & Joshi do not say how the measure enters."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from textkin.engine.groups import group_sums
from textkin.evaluate.targets import Targets
from textkin.learn.classify.base import Classifier
from textkin.learn.classify.weighting import ClassWeight
from textkin.measures.space import Points
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks, spans

_BLOCK_SCORES, _BLOCK_ROWS = 2**22, 512
_MOST_DENSE = 2**25


class SimilarityNB(Classifier):
    """Gaussian Naive Bayes on a document's mean similarity (or minus its mean distance) to each class.

    Each row of means is centred first. `class_means_` holds the training documents' uncentred means, with
    each document left out of its own class. The probabilities are overconfident. Time is linear under
    a cosine, and quadratic under other measures.
    """

    stored = ("points_", "class_means_", "theta_", "var_")

    def __init__(
        self,
        measure: Any = "cosine",
        *,
        class_weight: ClassWeight = None,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.measure = measure
        self.class_weight = class_weight
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _learn(self, points: Points, targets: Targets) -> None:
        self.points_ = points
        self.__dict__.pop("_class_sums", None)
        self.class_means_ = self._means(points, own=True)
        features, membership = _centred(self.class_means_), _membership(targets.codes, targets.weights)
        sizes = np.bincount(targets.codes, targets.weights)
        self.theta_ = membership @ features / sizes[:, None]
        for first, stop in spans(len(features), _BLOCK_ROWS):
            block = features[first:stop]
            np.square(block - self.theta_[targets.codes[first:stop]], out=block)
        variances = membership @ features / sizes[:, None]
        between = np.square(self.theta_ - np.average(self.theta_, 0, sizes))
        self.var_ = variances + (1e-9 * np.average(variances + between, 0, sizes).max() or 1.0)

    def class_means(self, X: Any) -> np.ndarray:
        """Each new document's mean similarity to each class."""
        return self._means(self._encode(X), own=False)

    @cached_property
    def _class_sums(self) -> Any:
        """Under a cosine, the sum of each class's unit rows, as a column."""
        rows = self.space_.measure.unit_rows(self.points_)
        sums = group_sums(rows, self.targets_.codes, len(self.classes_))[0].T
        return sums.toarray("C") if np.prod(sums.shape) <= _MOST_DENSE else sums.tocsr()

    def _means(self, queries: Points, own: bool) -> np.ndarray:
        codes, measure = self.targets_.codes, queries.measure
        sizes = np.bincount(codes)
        means = np.empty((len(queries), len(sizes)))
        # A sum of dot products is the dot product with the sum.
        units = measure.unit_rows(queries) if measure.is_cosine else None
        summed = _membership(codes) if units is None else self._class_sums

        def fill(span: tuple[int, int]) -> None:
            rows = np.arange(*span)
            left_out = rows[sizes[codes[rows]] > 1] if own else rows[:0]
            own_classes = left_out - span[0], codes[left_out]
            if units is None:
                block = measure.closeness(self.points_.block(queries[rows]))
                block[left_out - span[0], left_out] = 0
                totals = (summed @ block.T).T
            else:
                totals = units[slice(*span), : summed.shape[0]] @ summed
                totals = totals.toarray() if sp.issparse(totals) else totals
                totals[own_classes] -= ~queries.blank[left_out]
                totals.round(12, out=totals)  # or rounding error could pass for the only variance
            np.divide(totals, sizes, out=means[slice(*span)])
            means[left_out, codes[left_out]] = totals[own_classes] / (sizes[codes[left_out]] - 1)

        height = min(_BLOCK_ROWS, max(1, _BLOCK_SCORES // (len(codes) if units is None else len(sizes))))
        run_blocks(fill, spans(len(queries), height), self.n_jobs)
        return means

    def _probabilities(self, points: Points) -> np.ndarray:
        features = _centred(self._means(points, own=False))
        # A damaged model file must not reach the kernel with another shape.
        theta, var = np.array([self.theta_, self.var_], np.float64).reshape(
            2, features.shape[1], features.shape[1]
        )
        misfit, precisions = np.empty_like(features), 1 / var
        run_blocks(
            lambda span: _misfit(features[slice(*span)], theta, precisions, misfit[slice(*span)]),
            spans(len(features), max(1, _BLOCK_SCORES // theta.size)),
            self.n_jobs,
        )
        return softmax(np.log(self.targets_.priors) - (misfit + np.log(var).sum(axis=1)) / 2, axis=1)


def _membership(codes: np.ndarray, weights: np.ndarray | None = None) -> sp.csr_array:
    """A row for each class, with the weights of its documents."""
    weights = np.ones(len(codes)) if weights is None else weights
    return sp.csc_array((weights, codes, np.arange(len(codes) + 1))).tocsr()


def _centred(means: np.ndarray) -> np.ndarray:
    return means - means.mean(axis=1, keepdims=True)


@kernel(reorder=True)
def _misfit(features: Any, theta: Any, precisions: Any, misfit: Any) -> None:
    for row in range(len(features)):
        for label in range(len(theta)):
            total = 0.0
            for i in range(features.shape[1]):
                gap = features[row, i] - theta[label, i]
                total += gap * gap * precisions[label, i]
            misfit[row, label] = total
