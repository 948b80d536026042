"""Members that compare a document with the training documents: neighbours and kernel ridge."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from textkin.engine.rows import inverse, per_entry, with_values
from textkin.learn.classify.auto.task import Sample
from textkin.measures.fitting import fit_points
from textkin.measures.geometric import Cosine
from textkin.measures.space import Points
from textkin.runtime.threads import run_blocks, spans

_N_NEIGHBORS = 20
_LIGHTEST_TERM = 0.2  # of the row's heaviest
_RIDGE = 0.3
_KERNEL_ROWS = 1024


@dataclass(eq=False)
class Neighbours:
    """The nearest training rows under cosine vote with their cubed scores."""

    points: Points
    truth: np.ndarray
    scales: np.ndarray | None
    weights: np.ndarray | None = None

    stored = ("points", "truth", "scales", "weights")

    @classmethod
    def fit(cls, sample: Sample, scales: np.ndarray | None, rows: np.ndarray | slice) -> Neighbours:
        points = fit_points(_heavy_terms(sample.rows[rows], scales), Cosine(), n_jobs=sample.task.n_jobs)
        weights = sample.task.weights
        return cls(points, sample.task.truth[rows], scales, None if weights is None else weights[rows])

    def place(self, rows: sparse.csr_array) -> Points:
        return self.points.space.encode(_heavy_terms(rows, self.scales))

    def scores(self, rows: sparse.csr_array) -> np.ndarray:
        indices, scores = self.points.nearest(self.place(rows), min(_N_NEIGHBORS, len(self.points)))
        weights = np.nan_to_num(scores).clip(min=0) ** 3
        if self.weights is not None:
            weights *= self.weights[indices]
        weights *= inverse(weights.sum(axis=1, keepdims=True))
        votes = np.zeros((len(indices), self.truth.shape[1]), np.float32)
        for voters, weight in zip(indices.T, weights.T.astype(np.float32), strict=True):
            votes += self.truth[voters] * weight[:, None]
        return np.sqrt(votes)


def _heavy_terms(rows: sparse.csr_array, scales: np.ndarray | None) -> sparse.csr_array:
    """Light terms hardly move a cosine, yet they are most of a search's time and of a model's size."""
    if scales is None:
        return rows
    rows = with_values(rows, rows.data * scales[rows.indices]).copy()
    rows.data[rows.data < _LIGHTEST_TERM * per_entry(rows, rows.max(axis=1).toarray().ravel())] = 0
    rows.eliminate_zeros()
    return rows


def neighbour_scales(sample: Sample, weigh_terms: bool) -> list[np.ndarray | None]:
    """The term weights for each fold, then for all rows."""
    group = sample.task.group
    return list(sample.scales(1, 0.5)[:, :group].T.copy()) if weigh_terms else [None] * group


def fit_neighbours(sample: Sample, weigh_terms: bool) -> tuple[Neighbours, np.ndarray]:
    """The model and its held-out scores."""
    task, scales = sample.task, neighbour_scales(sample, weigh_terms)
    scores = np.zeros(task.truth.shape, np.float32)

    def score(fold: int) -> None:
        held = task.folds == fold
        if not held.all():
            scores[held] = Neighbours.fit(sample, scales[fold], np.flatnonzero(~held)).scores(
                sample.rows[held]
            )

    run_blocks(score, np.unique(task.folds), task.n_jobs)
    return Neighbours.fit(sample, scales[-1], slice(None)), scores


@dataclass(eq=False)
class KernelRidge:
    """Least squares on the kernel (exp(γ·s) − 1)/(exp(γ) − 1) + 1, for a similarity s and sharpness γ."""

    points: Points
    sharpness: float
    coefficients: np.ndarray

    stored = ("points", "sharpness", "coefficients")

    def scores(self, rows: sparse.csr_array) -> np.ndarray:
        queries = self.points.space.encode(rows)
        parts = [
            _kernel(self.points.block(queries[start:stop]), self.sharpness) @ self.coefficients
            for start, stop in spans(len(queries), _KERNEL_ROWS)
        ]
        return np.concatenate(parts, dtype=np.float32)


def _kernel(similarities: np.ndarray, sharpness: float) -> np.ndarray:
    similarities *= sharpness
    np.expm1(similarities, out=similarities)
    similarities /= np.expm1(sharpness)
    similarities += 1  # the intercept
    return similarities


def fit_kernel_ridge(sample: Sample, measure: str, sharpness: float) -> tuple[KernelRidge, np.ndarray]:
    """With G = (K + λI)⁻¹ and A = G·Y, the residuals of a held-out fold f are G[f, f]⁻¹·A[f]: no refit."""
    from scipy import linalg

    task = sample.task
    points = fit_points(sample.rows, measure, n_jobs=task.n_jobs)
    gram = _kernel(points.block(), sharpness)
    gram[np.diag_indices_from(gram)] += _RIDGE / task.row_weights.astype(np.float64)
    gram = linalg.inv(gram, overwrite_a=True, check_finite=False)
    scores = np.where(task.truth, 1.0, -1.0)
    coefficients = gram @ scores
    for fold in np.unique(task.folds):
        held = np.flatnonzero(task.folds == fold)
        scores[held] -= np.linalg.solve(gram[np.ix_(held, held)], coefficients[held])
    return KernelRidge(points, sharpness, coefficients), scores.astype(np.float32)
