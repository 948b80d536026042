"""From rows to clusters: one recipe for every corpus."""

import logging
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.learn.cluster.auto import assign
from textkin.learn.cluster.auto.ensemble import Objective, consensus, pick_n_clusters
from textkin.learn.cluster.auto.representation import Encoded, Representation
from textkin.learn.cluster.sequential import row_kinds
from textkin.text.inputs import as_texts, is_text
from textkin.text.language import WordSettings

SAMPLE = 20_000
_SAMPLE_FOR_NUMBER = 6_000
_REPEAT_BUDGET, _MOST_REPEATS = 3e7, 3  # stored values times clusters

_log = logging.getLogger("textkin")


def count_clusters(docs: Any, seed: int, n_jobs: int | None, words: WordSettings | None = None) -> int:
    """The number that `AutoClusterer` picks, for the methods that cannot pick one."""
    representation, encoded = Representation.fit(
        as_texts(docs) if is_text(docs) else docs, False, words, n_jobs
    )
    encoded = encoded.take(np.flatnonzero(np.diff(encoded.rows.indptr)))
    n_kinds = len(np.unique(row_kinds(encoded.rows)))
    return _pick_number(encoded, representation, n_kinds, np.random.default_rng(seed), n_jobs)


def find_clusters(
    encoded: Encoded,
    representation: Representation,
    k: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
    fewest: int = 1,
) -> tuple[np.ndarray, sp.csr_array]:
    """Labels for rows that are not empty, and the weights that reproduce them. `fewest` overrides `k`."""
    rows, n = encoded.rows, encoded.rows.shape[0]
    kinds = row_kinds(rows)
    n_kinds = kinds.max() + 1

    def place(some: sp.csr_array, labels: np.ndarray) -> tuple[np.ndarray, sp.csr_array]:
        weights = representation.weights(assign.sums(some, np.unique(labels, return_inverse=True)[1]))
        return assign.best_clusters(rows, weights, n_jobs), weights

    if k is None:
        k = _pick_number(encoded, representation, n_kinds, rng, n_jobs)
    k = max(k, fewest)
    if k == 1 or k >= n_kinds:
        return place(rows, kinds * (k > 1))

    picked, objectives = _sample(encoded, representation, SAMPLE, rng)
    if n > SAMPLE:
        _log.info("Clusters are found on a sample of %s documents; the rest then join them", f"{SAMPLE:,}")
    if not len(picked):
        return place(rows, _with_outliers_apart(rows, np.zeros(n, np.int64), kinds, k - 1))
    sample = rows[picked]
    words = representation.words(sample)
    most = _MOST_REPEATS - (words is not None)  # term vectors add more than a last round, in about its time
    repeats = int(np.clip(_REPEAT_BUDGET // (objectives[0].rows.nnz * k), 1, most))
    labels, weights = place(sample, consensus(objectives, words, k, repeats, rng, n_jobs))
    if len(picked) < n:
        labels, weights = place(rows, labels)
    if missing := k - len(np.unique(labels)):
        labels, weights = place(rows, _with_outliers_apart(rows, labels, kinds, missing))
    return labels, weights


def _sample(
    encoded: Encoded, representation: Representation, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[Objective]]:
    n = encoded.rows.shape[0]
    picked = np.sort(rng.choice(n, size, replace=False)) if n > size else np.arange(n)
    kept, objectives = representation.objectives(encoded.take(picked))
    return picked[kept], objectives


def _pick_number(
    encoded: Encoded, representation: Representation, most: int, rng: np.random.Generator, n_jobs: int | None
) -> int:
    if most < 2:
        return 1
    picked, objectives = _sample(encoded, representation, _SAMPLE_FOR_NUMBER, rng)
    return (
        min(most, pick_n_clusters(objectives, encoded.rows.shape[0], rng, n_jobs)) if len(picked) > 2 else 1
    )


def _with_outliers_apart(rows: sp.csr_array, labels: np.ndarray, kinds: np.ndarray, count: int) -> np.ndarray:
    """Give the documents that fit worst, each with its copies, clusters of their own."""
    scores = assign.similarities(rows, labels, assign.scaled(assign.sums(rows, labels)))
    originals = np.unique(kinds, return_index=True)[1]
    worst_first = originals[np.argsort(scores[originals], kind="stable")]
    stays = len(worst_first) - 1 - np.unique(labels[worst_first[::-1]], return_index=True)[1]
    leaves = np.isin(kinds, kinds[np.delete(worst_first, stays)[:count]])
    return np.unique(np.where(leaves, labels.max() + 1 + kinds, labels), return_inverse=True)[1]
