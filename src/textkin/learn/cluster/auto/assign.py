"""Turn a partition into a rule that places any document, and measure how well documents fit."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from textkin.engine.centres import CentreTable, build_table, centre_scores, closest_centres
from textkin.engine.formula import Formula, as_summed, product
from textkin.engine.groups import group_members, group_sums
from textkin.engine.intrinsics import LANES
from textkin.engine.rows import Csr, Rows, inverse, per_entry, row_sums, with_values
from textkin.learn.cluster.confidence import by_margins, relative_gaps
from textkin.runtime.threads import spans

MOST_TERMS = 10_000  # that a cluster has weights for. Half as many would cost some NMI on long texts

_BACKGROUND = 0.1  # the share of a cluster's words that come from the corpus at large
_TABLE_CELLS = 2**24
_SHARPNESS = 6.5  # an ensemble is steadier than one run of k-means
_PRODUCT = Formula(product, as_summed, (-np.inf, np.inf), is_distance=False)


def scaled(rows: sp.csr_array, order: int = 2) -> sp.csr_array:
    """Rows of length 1, or with `order` 1 of sum 1."""
    sizes = row_sums(rows, rows.data**order) ** (1 / order)
    return with_values(rows, rows.data * per_entry(rows, inverse(sizes)))


def sums(rows: sp.csr_array, labels: np.ndarray, k: int = 0) -> sp.csr_array:
    """The sum of each cluster's rows, for k clusters at least."""
    return group_sums(rows, labels, max(k, labels.max() + 1))[0]


def evidence(totals: sp.csr_array) -> sp.csr_array:
    """Naive Bayes: how much likelier, as a logarithm, each cluster makes each term than if it lacked it."""
    background = np.bincount(totals.indices, totals.data) / totals.data.sum()
    odds = scaled(totals, 1).data / background[totals.indices] * (1 - _BACKGROUND) / _BACKGROUND
    return with_values(totals, np.log1p(odds))


def compact(weights: sp.csr_array, totals: sp.csr_array) -> sp.csr_array:
    """As a sheet of topics holds them: in half precision, and only for each cluster's heaviest terms.

    Both matrices have the same entries, in the same order.
    """
    values = weights.data.astype(np.float16).astype(np.float64)
    for start, stop in pairwise(totals.indptr):
        if stop - start > MOST_TERMS:
            values[start + np.argsort(-np.abs(totals.data[start:stop]), kind="stable")[MOST_TERMS:]] = 0
    kept = sp.csr_array((values, weights.indices.copy(), weights.indptr.copy()), weights.shape)
    kept.eliminate_zeros()
    return kept


def best_clusters(rows: sp.csr_array, weights: sp.csr_array, n_jobs: int | None) -> np.ndarray:
    """For each row, the row of `weights` with the largest dot product; the first on ties."""
    queries, labels, best = _as_rows(rows), np.zeros(rows.shape[0], np.int64), np.full(rows.shape[0], -np.inf)
    for first, table in _tables(weights):
        found, products = closest_centres(_PRODUCT, queries, table, n_jobs)
        is_better = products > best
        labels[is_better], best[is_better] = first + found[is_better].clip(min=0), products[is_better]
    if len(opposed := np.flatnonzero(best < 0)):  # the engine passes over a product of 0
        labels[opposed] = _products(rows[opposed], weights, n_jobs).argmax(axis=1)
    return labels


def places(rows: sp.csr_array, weights: sp.csr_array, n_jobs: int | None) -> np.ndarray:
    """`best_clusters`, with -1 for an empty row."""
    if not weights.shape[0] or not rows.nnz:
        return np.full(rows.shape[0], -1)
    return np.where(np.diff(rows.indptr) > 0, best_clusters(rows, weights, n_jobs), -1)


def confidence(
    rows: sp.csr_array,
    labels: np.ndarray,
    weights: sp.csr_array,
    numbers: np.ndarray,
    centres: sp.csr_array,
    n_jobs: int | None,
) -> np.ndarray:
    """The probability of each label. `numbers` has the label of each row of `weights`, and may repeat."""
    if not weights.shape[0]:
        return np.full(len(labels), np.nan)
    order = np.argsort(numbers, kind="stable")
    used, starts = np.unique(numbers[order], return_index=True)
    weights = weights[order]

    def gaps(some: sp.csr_array) -> np.ndarray:
        return relative_gaps(np.maximum.reduceat(_products(some, weights, n_jobs), starts, axis=1))

    places = np.where(labels >= 0, used.searchsorted(labels), -1)
    return by_margins(lambda span: gaps(rows[span]), places, gaps(centres[used]), _SHARPNESS)


def _products(rows: sp.csr_array, weights: sp.csr_array, n_jobs: int | None) -> np.ndarray:
    queries = _as_rows(rows)
    return np.hstack([centre_scores(_PRODUCT, queries, table, n_jobs) for _, table in _tables(weights)])


def _as_rows(matrix: sp.csr_array) -> Rows:
    indptr, terms, values, _ = Csr.of(matrix, np.float64)
    zeros = np.zeros(matrix.shape[0])
    return Rows(indptr.view(np.int64), terms, values, zeros, zeros, np.diff(indptr) == 0, True)


def _tables(weights: sp.csr_array) -> Iterator[tuple[int, CentreTable]]:
    """A few clusters at a time, since a table is dense."""
    k, n_terms = weights.shape
    for first, stop in spans(k, max(1, _TABLE_CELLS // (n_terms * LANES)) * LANES):
        yield first, build_table(_as_rows(weights[first:stop]), None, n_terms, _PRODUCT, np.float32)


def similarities(rows: sp.csr_array, labels: np.ndarray, centres: sp.csr_array) -> np.ndarray:
    """The cosine of each unit row to its cluster's unit centre; NaN for label -1."""
    scores = np.full(len(labels), np.nan)
    for label, members in enumerate(group_members(labels, centres.shape[0])):
        if len(members):
            scores[members] = rows[members] @ centres[[label]].toarray()[0]
    return scores.clip(-1, 1)
