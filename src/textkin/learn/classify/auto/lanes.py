"""Kernels that serve LANES yes-or-no problems in one pass over a row.

A table has a float32 row of LANES values per term or per document, so each stored entry of the matrix
costs one vector instruction, whatever the number of problems.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from scipy import sparse

from textkin.engine.intrinsics import (
    LANES,
    add_scaled,
    intrinsic,
    load_lanes,
    prefetch,
    same_lanes,
    store_lanes,
)
from textkin.engine.tiles import aligned_zeros
from textkin.runtime.jit import inlined, kernel

_AHEAD = 48  # entries


class Entries(NamedTuple):
    """A CSR matrix. Unsigned indices spare Numba its test for negative ones."""

    indptr: np.ndarray
    terms: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, rows: sparse.csr_array) -> Entries:
        terms = rows.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(rows.indptr.astype(np.uint64), terms, rows.data.astype(np.float32, copy=False))


def new_table(n_rows: int) -> np.ndarray:
    """Zeros, starting on a cache line so that no row straddles one more than it must."""
    return aligned_zeros((n_rows, LANES), np.float32)


def row_products(matrix: Entries, by_term: np.ndarray) -> np.ndarray:
    """matrix @ by_term."""
    products = new_table(len(matrix.indptr) - 1)
    _row_products(*matrix, np.ascontiguousarray(by_term, np.float32), products)
    return products


def column_sums(matrix: Entries, by_row: np.ndarray, n_terms: int) -> np.ndarray:
    """matrix.T @ by_row."""
    sums = new_table(n_terms)
    _column_sums(*matrix, np.ascontiguousarray(by_row, np.float32), np.flatnonzero(by_row.any(axis=1)), sums)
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
        _half_products(*Entries.of(rows), self._bits, self._tail, self.width, squared, products)
        return products[:, : self.width]


@intrinsic
def _widened(_: Any, halves: Any, like: Any) -> Any:
    """Finite float16 bits as float32. LLVM's own conversion needs a library that Numba lacks on some CPUs."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole, real = ir.VectorType(ir.IntType(32), LANES), values[1].type
        bits = builder.zext(values[0], whole)
        size = builder.and_(bits, whole([0x7FFF] * LANES))
        normal = builder.add(builder.shl(size, whole([13] * LANES)), whole([112 << 23] * LANES))
        tiny = builder.fmul(builder.sitofp(size, real), real([2.0**-24] * LANES))
        is_tiny = builder.icmp_signed("<", size, whole([0x400] * LANES))
        sign = builder.shl(builder.xor(bits, size), whole([16] * LANES))
        wide = builder.select(is_tiny, builder.bitcast(tiny, whole), normal)
        return builder.bitcast(builder.or_(wide, sign), real)

    return like(halves, like), generate


@intrinsic(prefer_literal=True)
def _repeated(_: Any, array: Any, offset: Any, count: Any, like: Any) -> Any:
    """A constant `count` of values from a flat offset, over and over."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        vector = ir.VectorType(ir.FloatType(), count.literal_value)
        some = builder.load(builder.bitcast(start, vector.as_pointer()), align=1)
        places = [lane % count.literal_value for lane in range(LANES)]
        return builder.shuffle_vector(some, some, ir.VectorType(ir.IntType(32), LANES)(places))

    return like(array, offset, count, like), generate


@intrinsic
def _times(_: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda context, builder, signature, values: builder.fmul(*values)


@kernel
def _row_products(indptr: Any, terms: Any, values: Any, table: Any, out: Any) -> None:
    for row in range(len(out)):
        total = load_lanes(out, row * LANES)
        for entry in range(indptr[row], indptr[row + 1]):
            total = add_scaled(total, values[entry], load_lanes(table, terms[entry] * LANES))
        store_lanes(out, row * LANES, total)


@kernel
def _half_products(
    indptr: Any, terms: Any, values: Any, halves: Any, tail: Any, width: int, squared: bool, out: Any
) -> None:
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
                lanes = _widened(bits, total)
                total = add_scaled(total, values[entry], _times(lanes, lanes) if squared else lanes)
            store_lanes(out, at, total)


@kernel
def _column_sums(indptr: Any, terms: Any, values: Any, table: Any, rows: Any, out: Any) -> None:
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
        indptr: np.ndarray,
        terms: np.ndarray,
        values: np.ndarray,
        rows: np.ndarray,
        signs: np.ndarray,
        squared_scales: np.ndarray,
        inverse_norms: np.ndarray,
        ridge: np.float32,
        bias_square: np.float32,
        duals: np.ndarray,
        weights: np.ndarray,
        biases: np.ndarray,
        is_close: np.ndarray,
        scratch: np.ndarray,
    ) -> float:
        zero, one, ahead = np.float32(0), np.float32(1), np.uint64(_AHEAD)
        rate = one / (one + bias_square + ridge)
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
            moved = close = zero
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
                    change = _times(steps, _repeated(squared_scales, terms[entry] * period, period, steps))
                    store_lanes(weights, at, add_scaled(load_lanes(weights, at), values[entry], change))
        return total

    return kernel(one_pass, reorder=True)
