"""Rows as kernels take them."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.runtime.jit import inlined, kernel


class Csr(NamedTuple):
    """A CSR matrix in the types that kernels take. Unsigned indices spare Numba its test for negative ones."""

    indptr: np.ndarray
    terms: np.ndarray
    values: np.ndarray
    n_terms: int

    @classmethod
    def of(cls, matrix: sp.csr_array, dtype: type = np.float32) -> Csr:
        """It shares the matrix's arrays where their types allow."""
        terms = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(
            matrix.indptr.astype(np.uint64), terms, matrix.data.astype(dtype, copy=False), matrix.shape[1]
        )


class Rows(NamedTuple):
    """A CSR matrix whose values a measure has prepared, with what it knows about each row."""

    indptr: np.ndarray
    terms: np.ndarray
    values: np.ndarray
    stats: np.ndarray
    magnitudes: np.ndarray
    """The size of the numbers that cancel in a row's scores, to which rounding error is proportional."""
    blank: np.ndarray
    """Rows that match nothing."""
    fits_float32: bool

    @property
    def size(self) -> int:
        return len(self.stats)


@inlined
def end_of_known(rows: Any, row: int, n_terms: int) -> int:
    """Where a row's unseen terms, which come last, begin."""
    start, stop = rows.indptr[row], rows.indptr[row + 1]
    while stop > start and rows.terms[np.uint64(stop - 1)] >= n_terms:
        stop -= 1
    return stop


def to_dense(rows: Rows, first: int, stop: int, n_terms: int, dtype: type) -> np.ndarray:
    """Rows first to stop, without their unseen terms."""
    dense: np.ndarray = np.zeros((stop - first, n_terms), dtype)
    _spread(rows, first, dense)
    return dense


@kernel
def _spread(rows: Any, first: int, dense: Any) -> None:
    for n in range(len(dense)):
        start, stop = rows.indptr[first + n], end_of_known(rows, first + n, dense.shape[1])
        for p in range(np.uint64(start), np.uint64(stop)):
            dense[n, rows.terms[p]] = rows.values[p]


def row_sums(matrix: sp.csr_array, values: np.ndarray) -> np.ndarray:
    """The sum of each row, with `values` in place of the stored ones."""
    sums = np.zeros(matrix.shape[0])
    filled = np.flatnonzero(np.diff(matrix.indptr))
    sums[filled] = np.add.reduceat(values, matrix.indptr[filled], dtype=np.float64)
    return sums


def row_moments(matrix: sp.csr_array, n_terms: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's Σa over the first `n_terms` columns, and Σa² over all."""
    totals, squares = np.empty((2, matrix.shape[0]))
    _moments(matrix.indptr, matrix.indices, matrix.data, n_terms, totals, squares)
    return totals, squares


@kernel
def _moments(indptr: Any, terms: Any, values: Any, n_terms: int, totals: Any, squares: Any) -> None:
    for row in range(len(totals)):
        total = square = 0.0
        for p in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total += values[p] if terms[p] < n_terms else 0.0
            square += values[p] * values[p]
        totals[row], squares[row] = total, square


def per_entry(matrix: sp.csr_array, row_values: np.ndarray) -> np.ndarray:
    """Each row's value, once for each of its stored entries."""
    return np.repeat(row_values, np.diff(matrix.indptr))


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    return sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def inverse(values: np.ndarray) -> np.ndarray:
    """1 / values, and 0 for 0."""
    return np.divide(1.0, values, out=np.zeros(np.shape(values)), where=values != 0)


@kernel
def count_outside(values: np.ndarray, smallest: float, largest: float) -> int:
    """How many non-zero values are smaller or larger in size."""
    count = 0
    for i in range(len(values)):
        count += (abs(values[i]) > largest) | ((abs(values[i]) < smallest) & (values[i] != 0))
    return count
