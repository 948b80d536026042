"""Kernels that serve LANES yes-or-no problems in one pass over a row.

A table has a float32 row of LANES values per term or per document, so each stored entry of the matrix
costs one vector instruction, whatever the number of problems.
"""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from textkin.engine.intrinsics import (
    LANES,
    add_scaled,
    from_halves,
    load_lanes,
    load_repeated,
    multiply_lanes,
    prefetch,
    same_lanes,
    store_lanes,
)
from textkin.engine.rows import Csr
from textkin.engine.tiles import aligned_zeros
from textkin.runtime.jit import inlined, kernel

_AHEAD = 48  # entries


def new_table(n_rows: int) -> np.ndarray:
    """Zeros, starting on a cache line so that no row straddles one more than it must."""
    return aligned_zeros((n_rows, LANES), np.float32)


def row_products(matrix: Csr, by_term: np.ndarray) -> np.ndarray:
    """matrix @ by_term."""
    products = new_table(len(matrix.indptr) - 1)
    _row_products(matrix, np.ascontiguousarray(by_term, np.float32), products)
    return products


def column_sums(matrix: Csr, by_row: np.ndarray) -> np.ndarray:
    """matrix.T @ by_row."""
    sums = new_table(matrix.n_terms)
    _column_sums(matrix, np.ascontiguousarray(by_row, np.float32), np.flatnonzero(by_row.any(axis=1)), sums)
    return sums


class HalfTable:
    """A float16 table of any width, with a row per term, that is never widened as a whole."""

    def __init__(self, table: np.ndarray) -> None:
        self.n_terms, self.width = table.shape
        self._bits = np.require(table, np.float16, ["C", "A", "W"]).ravel().view(np.uint16)
        # Reading LANES values must not pass the end, so the last places are read from a padded copy.
        self._tail = np.pad(self._bits[-LANES:], LANES)[-2 * LANES :]

    def products(self, rows: sparse.csr_array, squared: bool = False) -> np.ndarray:
        """rows @ table, or rows @ table²."""
        if rows.shape[1] != self.n_terms:
            raise ValueError(f"rows of {rows.shape[1]} terms met weights for {self.n_terms}")
        products = np.zeros((rows.shape[0], -(-self.width // LANES) * LANES), np.float32)
        _half_products(Csr.of(rows), self._bits, self._tail, self.width, squared, products)
        return products[:, : self.width]


@kernel
def _row_products(matrix: Any, table: Any, out: Any) -> None:
    indptr, terms, values, _ = matrix
    for row in range(len(out)):
        total = load_lanes(out, row * LANES)
        for entry in range(indptr[row], indptr[row + 1]):
            total = add_scaled(total, values[entry], load_lanes(table, terms[entry] * LANES))
        store_lanes(out, row * LANES, total)


@kernel
def _half_products(matrix: Any, halves: Any, tail: Any, width: int, squared: bool, out: Any) -> None:
    indptr, terms, values, _ = matrix
    tail_start, last = len(halves) - LANES, np.uint64(len(terms) - 1)
    for row in range(len(out)):
        for first in range(0, width, LANES):
            at = row * out.shape[1] + first
            total = load_lanes(out, at)
            for entry in range(indptr[row], indptr[row + 1]):
                later = terms[min(entry + np.uint64(_AHEAD), last)] * width + first
                prefetch(halves, later)
                prefetch(halves, later + LANES)
                place = terms[entry] * width + first
                bits = (
                    load_lanes(halves, place) if place < tail_start else load_lanes(tail, place - tail_start)
                )
                lanes = from_halves(bits, total)
                total = add_scaled(total, values[entry], multiply_lanes(lanes, lanes) if squared else lanes)
            store_lanes(out, at, total)


@kernel
def _column_sums(matrix: Any, table: Any, rows: Any, out: Any) -> None:
    indptr, terms, values, _ = matrix
    for row in rows:
        lanes = load_lanes(table, row * LANES)
        for entry in range(indptr[row], indptr[row + 1]):
            at = terms[entry] * LANES
            store_lanes(out, at, add_scaled(load_lanes(out, at), values[entry], lanes))


@inlined
def _prefetch_lanes(table: Any, row: int) -> None:
    prefetch(table, row * LANES)
    prefetch(table, row * LANES + LANES // 2)


@cache
def svm_pass(period: int) -> Any:
    """The kernel for one pass of dual coordinate descent on the squared hinge loss (Hsieh et al. 2008).

    A lane sees row x as the unit vector z = r·(s∘x), and skips it where its sign is 0. `weights` holds s∘w,
    so that w·z = r·(weights·x) reads one table. `is_close` marks the rows near or inside some lane's
    margin. Returns the sum of the squared steps.

    The scales repeat every `period` lanes, and `squared_scales` holds one period, which spares the cache.
    """

    def one_pass(
        matrix: Any,
        rows: np.ndarray,
        signs: np.ndarray,
        squared_scales: np.ndarray,
        inverse_norms: np.ndarray,
        ridges: np.ndarray,
        bias_square: np.float32,
        duals: np.ndarray,
        weights: np.ndarray,
        biases: np.ndarray,
        is_close: np.ndarray,
        scratch: np.ndarray,
    ) -> float:
        indptr, terms, values, _ = matrix
        zero, one, ahead = np.float32(0), np.float32(1), np.uint64(_AHEAD)
        total = 0.0
        for place in range(len(rows)):
            # The rows come in no order and the tables outgrow the cache, so each thing is asked for early.
            later = rows[min(place + 3, len(rows) - 1)]
            prefetch(terms, indptr[later])
            prefetch(values, indptr[later])
            _prefetch_lanes(signs, later)
            _prefetch_lanes(duals, later)
            _prefetch_lanes(inverse_norms, later)
            row, following = rows[place], rows[min(place + 1, len(rows) - 1)]
            for entry in range(indptr[following], min(indptr[following] + ahead, indptr[following + 1])):
                _prefetch_lanes(weights, terms[entry])
            products, last = same_lanes(zero), indptr[row + 1] - np.uint64(1)
            for entry in range(indptr[row], indptr[row + 1]):
                _prefetch_lanes(weights, terms[min(entry + ahead, last)])
                prefetch(squared_scales, terms[entry] * period)
                products = add_scaled(products, values[entry], load_lanes(weights, terms[entry] * LANES))
            store_lanes(scratch, 0, products)
            moved, close, ridge = zero, zero, ridges[row]
            rate = one / (one + bias_square + ridge)
            for lane in range(LANES):
                sign, dual, inverse_norm = signs[row, lane], duals[row, lane], inverse_norms[row, lane]
                gradient = sign * (scratch[lane] * inverse_norm + biases[lane]) - one + ridge * dual
                step = max(-dual, -gradient * rate) * sign * sign
                duals[row, lane] = dual + step
                biases[lane] += step * sign * bias_square
                scratch[lane] = step * sign * inverse_norm
                moved += step * step
                close += sign * sign if gradient < np.float32(0.15) else zero
            is_close[row] = close > 0
            if moved > 0:
                total += float(moved)
                steps = load_lanes(scratch, 0)
                for entry in range(indptr[row], indptr[row + 1]):
                    at = terms[entry] * LANES
                    change = multiply_lanes(
                        steps, load_repeated(squared_scales, terms[entry] * period, period, steps)
                    )
                    store_lanes(weights, at, add_scaled(load_lanes(weights, at), values[entry], change))
        return total

    return kernel(one_pass, reorder=True)
