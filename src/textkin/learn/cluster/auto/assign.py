"""Turn a partition into a rule that places any document, and measure how well documents fit."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.groups import group_members, group_sums
from textkin.engine.intrinsics import LANES
from textkin.engine.rows import inverse, per_entry, row_sums, with_values
from textkin.engine.tiles import aligned_zeros
from textkin.learn.cluster.sequential import Packed, add_products
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks, spans

_BACKGROUND = 0.1  # the share of a cluster's words that come from the corpus at large
_TABLE_CELLS = 2**24
_BLOCK_ROWS = 4096


def scaled(rows: sp.csr_array, order: int = 2) -> sp.csr_array:
    """Rows of length 1, or with `order` 1 of sum 1."""
    sizes = row_sums(rows, rows.data**order) ** (1 / order)
    return with_values(rows, rows.data * per_entry(rows, inverse(sizes)))


def sums(rows: sp.csr_array, labels: np.ndarray) -> sp.csr_array:
    """The sum of each cluster's rows."""
    return group_sums(rows, labels, labels.max() + 1)[0]


def evidence(totals: sp.csr_array) -> sp.csr_array:
    """Naive Bayes: how much likelier, as a logarithm, each cluster makes each term than if it lacked it."""
    background = np.bincount(totals.indices, totals.data) / totals.data.sum()
    odds = scaled(totals, 1).data / background[totals.indices] * (1 - _BACKGROUND) / _BACKGROUND
    return with_values(totals, np.log1p(odds))


def best_clusters(rows: Packed, weights: sp.csr_array, n_jobs: int | None) -> np.ndarray:
    """For each row, the row of `weights` with the largest dot product; the first on ties."""
    n = len(rows.indptr) - 1
    labels, best = np.zeros(n, np.int64), np.full(n, -np.inf, np.float32)
    step = max(1, _TABLE_CELLS // (rows.n_terms * LANES)) * LANES

    def offer(first: int, part: sp.coo_array) -> None:
        k = part.shape[0]
        table = aligned_zeros((rows.n_terms, -(-k // LANES) * LANES), np.float32)
        table[part.col, part.row] = part.data

        def work(span: tuple[int, int]) -> None:
            _keep_best(rows, *span, table, np.empty(table.shape[1], np.float32), first, k, labels, best)

        run_blocks(work, spans(n, _BLOCK_ROWS), n_jobs)

    for first, stop in spans(weights.shape[0], step):
        offer(first, weights[first:stop].tocoo())
    return labels


@kernel
def _keep_best(
    rows: Any, start: int, stop: int, table: Any, dots: Any, first: int, k: int, labels: Any, best: Any
) -> None:
    for row in range(start, stop):
        for c in range(len(dots)):
            dots[c] = 0
        add_products(rows, row, table, dots)
        for c in range(k):
            if dots[c] > best[row]:
                labels[row], best[row] = first + c, dots[c]


def similarities(rows: sp.csr_array, labels: np.ndarray, centres: sp.csr_array) -> np.ndarray:
    """The cosine of each unit row to its cluster's unit centre; NaN for label -1."""
    scores = np.full(len(labels), np.nan)
    for label, members in enumerate(group_members(labels, centres.shape[0])):
        scores[members] = rows[members] @ centres[[label]].toarray()[0]
    return scores.clip(-1, 1)
