"""From a few labels to a likely label for every row.

Kernel ridge on learned vectors makes the first guess. It is averaged over each row's neighbours, and then
refined by rounds of Naive Bayes, which adds the rare and exact terms that the vectors blur.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from textkin.engine.hybrid import HybridIndex, HybridRows
from textkin.engine.rows import inverse
from textkin.learn.classify.auto.blend import softmax
from textkin.learn.classify.auto.task import Task
from textkin.measures.vector import plain_rows

_MOST_LANDMARKS = 2000
_KERNEL_SHARPNESS, _RIDGE = 3.0, 0.4
_N_NEIGHBORS, _LEXICAL_SHARE = 10, 0.3
_NEIGHBOURS_SHARE, _SPREADING_STEPS = 0.7, 4
_LEAD = 10.0  # of a usual row's best logit over its mean
_N_ROUNDS, _N_PARTS = 2, 5
_SMOOTHING = 0.007
_NAMES_SHARE = 0.6
_SCALING_STEPS, _TINY = 10, 1e-6


@dataclass(eq=False)
class Teacher:
    """What does not depend on which labels are held out. The task's rows come first."""

    task: Task
    landmarks: np.ndarray
    """The labelled rows that the kernel is built on."""
    kernel: np.ndarray
    graph: sparse.csr_array
    """Each row's weights for its neighbours, which sum to 1."""
    terms: list[list[sparse.csr_array]]
    """Unit rows for Naive Bayes. Part p has every `_N_PARTS`th row from p."""
    by_name: np.ndarray | None = None
    """Each row's chance of each class from the names alone, if there are any."""

    @classmethod
    def of(cls, task: Task, vectors: np.ndarray, terms: list[sparse.csr_array]) -> Teacher:
        """`vectors` and each matrix in `terms` have rows of length 1 or 0."""
        landmarks = _landmarks(task)
        kernel = vectors @ (_KERNEL_SHARPNESS * vectors[landmarks].T)
        np.expm1(kernel, out=kernel)
        kernel *= np.float32(1 / np.expm1(_KERNEL_SHARPNESS))
        parts = [[rows[part::_N_PARTS] for part in range(_N_PARTS)] for rows in terms]
        return cls(task, landmarks, kernel, _graph(vectors, terms[0], task.n_jobs), parts)

    def guess(self, is_known: np.ndarray) -> np.ndarray:
        """Each row's chance of each class, from the labels of those of the task's rows that are known."""
        known, scores = np.flatnonzero(is_known), self._ridge_scores(is_known)
        if self.task.multilabel:
            return self._top_shares(self._spread(scores, known), known)
        scores = standardised(scores)
        chances = self._spread(softmax(_LEAD * scores), known)
        sizes = chances.mean(axis=0)
        for _ in range(_N_ROUNDS):
            masses = self.masses(chances)
            by_terms = sum(standardised(_bayes_scores(parts, masses)) for parts in self.terms)
            chances = softmax(_LEAD * standardised(scores + by_terms / len(self.terms)))
            chances = self._spread(with_sizes(chances, sizes), known)
        if self.by_name is not None:
            chances[-2 * self.task.n_classes :] = np.tile(np.eye(self.task.n_classes), (2, 1))
        return chances

    def masses(self, chances: np.ndarray) -> np.ndarray:
        """How much each row adds to each class in Naive Bayes. Cubing takes most of the doubt out."""
        masses = chances**3
        masses *= inverse(masses.sum(axis=1, keepdims=True))
        masses[: len(self.task.truth)] *= self.task.row_weights[:, None]
        return masses

    def _ridge_scores(self, is_known: np.ndarray) -> np.ndarray:
        """There is no intercept: far from every labelled row, it would give the class with most labels."""
        places = np.flatnonzero(is_known[self.landmarks])
        rows = self.landmarks[places]
        gram = self.kernel[np.ix_(rows, places)] + np.diag(_RIDGE / self.task.row_weights[rows].astype(float))
        coefficients = np.zeros((len(self.landmarks), self.task.n_classes), np.float32)
        prior = self._prior(np.flatnonzero(is_known))
        coefficients[places] = np.linalg.solve(gram, self.task.truth[rows] - prior[rows].astype(float))
        return prior + self.kernel @ coefficients

    def _prior(self, known: np.ndarray) -> np.ndarray:
        """What the names say. The rows that a name drew pass to the classes that their labels turn out to be."""
        if self.by_name is None:
            return np.zeros((len(self.kernel), 1), np.float32)
        passing = self.by_name[known].T @ self.task.truth[known] + np.eye(
            self.task.n_classes, dtype=np.float32
        )
        return self.by_name @ (_NAMES_SHARE * passing / passing.sum(axis=1, keepdims=True))

    def _spread(self, start: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Label spreading (Zhou et al. 2004), with the known rows held at their labels."""
        start[known] = truth = self.task.truth[known]
        values = start
        for _ in range(_SPREADING_STEPS):
            values = _NEIGHBOURS_SHARE * (self.graph @ values) + (1 - _NEIGHBOURS_SHARE) * start
            values[known] = truth
        return values

    def _top_shares(self, scores: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Each label goes to as large a share of all rows as it has of the known ones."""
        shares = self.task.truth[known].mean(axis=0)
        bars = [np.quantile(column, 1 - share) for column, share in zip(scores.T, shares, strict=True)]
        chances = (scores > bars).astype(np.float32)
        chances[known] = self.task.truth[known]
        return chances


def log_ratios(totals: np.ndarray) -> np.ndarray:
    """Naive Bayes's weights, from each term's mass in each class, as log ratios to the average class."""
    logs = totals + np.float32(_SMOOTHING)
    logs /= logs.sum(axis=0, dtype=np.float64).astype(np.float32)
    np.log(logs, out=logs)
    logs -= logs.mean(axis=1, keepdims=True)
    return logs


def _bayes_scores(parts: list[sparse.csr_array], masses: np.ndarray) -> np.ndarray:
    """Each part is scored by a model of the others, or a row's rare terms would only confirm its own guess."""
    own = [rows.T @ masses[part::_N_PARTS] for part, rows in enumerate(parts)]
    totals, scores = sum(own), np.empty_like(masses)
    for part, rows in enumerate(parts):
        scores[part::_N_PARTS] = rows @ log_ratios((totals - own[part]).clip(min=0))
    return scores


def with_sizes(chances: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Rescale the classes towards these shares of the rows. Naive Bayes would swell the small ones each round."""
    for _ in range(_SCALING_STEPS):
        chances *= (sizes + _TINY) / (chances.mean(axis=0) + _TINY)
        chances /= chances.sum(axis=1, keepdims=True)
    return chances


def standardised(scores: np.ndarray) -> np.ndarray:
    """Centred in each row, and scaled so that the best class leads by 1 on average."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / max(scores.max(axis=1).mean(), np.float32(1e-6))


def _landmarks(task: Task) -> np.ndarray:
    """Past the limit, the classes give a row each in turn."""
    order = np.random.default_rng(task.seed).permutation(len(task.truth))
    truth = task.truth[order]
    truth = np.column_stack([truth, ~truth.any(axis=1)])
    turns = np.where(truth, truth.cumsum(axis=0, dtype=np.int32), len(truth)).min(axis=1)
    return np.sort(order[np.argsort(turns, kind="stable")[:_MOST_LANDMARKS]])


def _graph(vectors: np.ndarray, words: sparse.csr_array, n_jobs: int | None) -> sparse.csr_array:
    size, n_terms = words.shape
    lexical = plain_rows(words.astype(np.float64) * _LEXICAL_SHARE**0.5, n_terms)
    rows = HybridRows(lexical, vectors * (~lexical.blank[:, None] * np.float32((1 - _LEXICAL_SHARE) ** 0.5)))
    found = HybridIndex(rows, n_terms, n_jobs).nearest(rows, min(_N_NEIGHBORS, size - 1), own=True).indices
    owners = np.arange(size).repeat(found.shape[1])
    others = np.where(found.ravel() < 0, owners, found.ravel())
    links = sparse.csr_array((np.ones(len(owners), np.float32), (owners, others)), shape=(size, size))
    links += links.T
    return sparse.csr_array(sparse.diags_array(1 / links.sum(axis=1)) @ links)
