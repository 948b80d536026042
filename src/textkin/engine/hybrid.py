"""Exact search under a score with two parts: a dot product of sparse rows plus one of dense vectors.

The inverted index first lists each query's best rows by the sparse part, the *seeds*. No other row has a
larger sparse part than the last of them, so one can reach a score s only if its dense part reaches s less
that bound. BLAS gives the dense parts in float32, and the few rows that pass are scored in float64.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.formula import Formula, as_summed, product
from textkin.engine.heap import offer, sort_best_first
from textkin.engine.index import VectorIndex
from textkin.engine.intrinsics import MASK_BITS, above
from textkin.engine.results import Neighbors, Pairs, in_order, within_limit
from textkin.engine.rows import Rows
from textkin.engine.scan import on_grid, pop_lowest
from textkin.engine.top_k import empty_heaps
from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import run_blocks, single_threaded_blas, spans

_SPARSE_PART = Formula(product, as_summed, (0, 1), is_distance=False, costly=False, symmetric=True)
_SEEDS = 16
_QUERY_BLOCK, _TILE = 256, 1024
_ROUNDING = 2.0**-23  # in a float32 product of vectors no longer than 1, for each dimension


class HybridRows(NamedTuple):
    """Scaled so that no score is above 1. The sparse values are not negative."""

    sparse: Rows
    dense: np.ndarray
    """Float32. It may have no columns."""


class HybridIndex:
    def __init__(self, rows: HybridRows, n_terms: int, n_jobs: int | None) -> None:
        self.rows, self.n_terms, self.n_jobs = rows, n_terms, n_jobs
        self._sparse = VectorIndex(rows.sparse, n_terms, _SPARSE_PART, n_jobs)

    def nearest(self, queries: HybridRows, k: int, own: bool) -> Neighbors:
        if not queries.dense.shape[1]:
            return self._sparse.nearest(queries.sparse, k, own)
        seeds, slack = self._seeds(queries, own)
        scores, indices = empty_heaps(len(seeds), k)

        def keep(block: slice) -> None:
            weights = np.zeros(self.n_terms + 1)
            for first, products in self._products(queries, block):
                heaps = scores[block], indices[block]
                _keep_nearest(
                    queries, block.start, self.rows, first, products, seeds[block], slack[block], own, weights, *heaps
                )  # fmt: skip

        self._each_block(queries, keep)
        scores[indices < 0] = np.nan
        return Neighbors(indices, scores)

    def within(self, queries: HybridRows, threshold: float, own: bool) -> Pairs:
        if not queries.dense.shape[1]:
            return self._sparse.within(queries.sparse, threshold, own)
        seeds, slack = self._seeds(queries, own)

        def reaching(left: np.ndarray, right: np.ndarray) -> Pairs:
            left, right = (left[left < right], right[left < right]) if own else (left, right)
            scores = np.empty(len(left))
            _score_listed(queries, self.rows, left, right, np.zeros(self.n_terms + 1), scores)
            wanted = (scores >= on_grid(threshold, True)) & (scores != 0)
            return Pairs(left[wanted], right[wanted], scores[wanted])

        counted = within_limit(reaching)

        def keep(block: slice) -> Pairs:
            found, bars = [], (threshold - slack[block, None]).astype(np.float32)
            for first, products in self._products(queries, block, block.start if own else 0):
                width = min(_TILE, len(self.rows.dense) - first)
                passes = products[:, :width] >= bars
                asked, places = np.nonzero((seeds[block] >= first) & (seeds[block] < first + width))
                passes[asked, seeds[block][asked, places] - first] = True
                left, right = np.divmod(np.flatnonzero(passes), width)
                found.append(counted(left + block.start, right + first))
            return in_order(found)

        return in_order(self._each_block(queries, keep))

    def block(self, queries: HybridRows) -> np.ndarray:
        scores = self._sparse.block(queries.sparse)

        def add(block: slice) -> None:
            asked = queries.dense[block].astype(np.float64)
            for first, stop in spans(len(self.rows.dense), _TILE):
                part = scores[block, first:stop]
                part += asked @ self.rows.dense[first:stop].astype(np.float64).T
                part[:] = _settled(part)

        self._each_block(queries, add)
        return scores

    def _seeds(self, queries: HybridRows, own: bool) -> tuple[np.ndarray, np.ndarray]:
        """The seeds, and how far any other row's score can be above its float32 dense part; NaN if blank."""
        seeds, scores = self._sparse.nearest(queries.sparse, _SEEDS, own)
        slack = np.nan_to_num(scores[:, -1]) + _ROUNDING * (queries.dense.shape[1] + 2)
        return seeds, np.where(queries.sparse.blank & ~queries.dense.any(axis=1), np.nan, slack)

    def _products(
        self, queries: HybridRows, block: slice, start: int = 0
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each tile's first row and dense parts, which -inf pads to a multiple of MASK_BITS."""
        asked, size = queries.dense[block], len(self.rows.dense)
        products = np.empty((len(asked), min(_TILE, size + -size % MASK_BITS)), np.float32)
        for first in range(start, size, _TILE):
            tile = self.rows.dense[first : first + _TILE]
            products[:, len(tile) :] = -np.inf
            np.matmul(asked, tile.T, out=products[:, : len(tile)])
            yield first, products

    def _each_block(self, queries: HybridRows, work: Callable[[slice], Any]) -> list[Any]:
        with single_threaded_blas():
            return run_blocks(
                work, [slice(*span) for span in spans(len(queries.dense), _QUERY_BLOCK)], self.n_jobs
            )


@inlined
def _settled(score: Any) -> Any:
    """The parts were rounded apart, so a copy's score can miss 1 by a step of the grid."""
    return np.minimum(np.rint(score * 1e11) / 1e11, 1.0)


@kernel
def _spread(rows: Any, row: int, weights: Any, factor: float) -> None:
    """Put a query's weights, or zeros, in a table over all terms, whose last place is for unseen ones."""
    for p in range(rows.indptr[row], rows.indptr[row + 1]):
        if rows.terms[p] < len(weights) - 1:
            weights[rows.terms[p]] = factor * rows.values[p]


@kernel(reorder=True)
def _sum_products(weights: Any, vector: Any, corpus: Any, row: int) -> float:
    rows, other, total, unseen = corpus.sparse, corpus.dense[row], 0.0, np.uint32(len(weights) - 1)
    for p in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
        total += weights[min(rows.terms[p], unseen)] * rows.values[p]
    for c in range(len(vector)):
        total += np.float64(vector[c]) * np.float64(other[c])
    return total


@kernel
def _score_listed(queries: Any, corpus: Any, left: Any, right: Any, weights: Any, scores: Any) -> None:
    for i in range(len(left)):
        q = left[i]
        if i == 0 or left[i - 1] != q:
            _spread(queries.sparse, q, weights, 1.0)
        scores[i] = _settled(_sum_products(weights, queries.dense[q], corpus, right[i]))
        if i + 1 == len(left) or left[i + 1] != q:
            _spread(queries.sparse, q, weights, 0.0)


@inlined
def _offer_row(weights: Any, vector: Any, corpus: Any, row: int, best: Any, best_rows: Any) -> None:
    score = _settled(_sum_products(weights, vector, corpus, row))
    if score != 0:
        offer(best, best_rows, score, row)


@kernel
def _keep_nearest(
    queries: Any, first_query: int, corpus: Any, first: int, products: Any, seeds: Any, slack: Any,
    own: bool, weights: Any, all_best: Any, all_best_rows: Any,
) -> None:  # fmt: skip
    """Offer one tile's rows to a block's heaps. The seeds go with the first tile, and the last sorts."""
    for n in range(len(products)):
        q, best, best_rows = first_query + n, all_best[n], all_best_rows[n]
        if np.isnan(slack[n]):
            continue
        is_spread = first == 0
        if is_spread:
            _spread(queries.sparse, q, weights, 1.0)
            for row in seeds[n]:
                if row >= 0:
                    _offer_row(weights, queries.dense[q], corpus, row, best, best_rows)
        for chunk in range(0, products.shape[1], MASK_BITS):
            if best[0] == 1 and best_rows[0] < first + chunk:  # nothing beats a list of copies
                break
            mask = above(products, n * products.shape[1] + chunk, np.float32(best[0] - slack[n]))
            while mask:
                bit, mask = pop_lowest(mask)
                row = first + chunk + bit
                is_known = own & (row == q)
                for seed in range(_SEEDS):
                    is_known |= seeds[n, seed] == row
                if is_known or products[n, chunk + bit] < best[0] - slack[n]:
                    continue
                if not is_spread:
                    _spread(queries.sparse, q, weights, 1.0)
                    is_spread = True
                _offer_row(weights, queries.dense[q], corpus, row, best, best_rows)
        if is_spread:
            _spread(queries.sparse, q, weights, 0.0)
        if first + _TILE >= len(corpus.dense):
            sort_best_first(best, best_rows)
