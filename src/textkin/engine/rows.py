"""Rows as kernels take them, and the one check that makes a user's matrix safe for kernels."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError

MAX_COLUMNS = 2**27
MAX_WEIGHT = 1e75  # a product of two sums of squares must stay finite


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


def check_structure(matrix: Any) -> None:
    """Refuse a sparse matrix whose index arrays point outside it."""
    try:
        if hasattr(matrix, "check_format"):
            parts = matrix.data, matrix.indices, matrix.indptr
            # A twin, because the check may rewrite the arrays of the matrix that it is called on.
            type(matrix)(parts, shape=matrix.shape).check_format(full_check=True)
            if (np.diff(matrix.indptr) < 0).any():
                raise ValueError("indptr must not decrease")
        elif matrix.format == "coo":
            sp.coo_array((matrix.data, matrix.coords), shape=matrix.shape)
    except ValueError as error:
        raise InputError(f"the sparse matrix is malformed: {error}") from error


def as_matrix(data: Any) -> sp.csr_array:
    """A float64 CSR copy with sorted indices, no repeated entry and no stored zero."""
    if sp.issparse(data):
        check_structure(data)
    else:
        try:
            data = np.asarray(data)
            data = data if data.dtype.kind == "c" else data.astype(np.float64, copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"documents must be strings or a matrix of numbers: {error}") from error
    if data.ndim != 2 or data.dtype.kind == "c":
        raise InputError(f"a matrix needs real numbers and a row per document; got {data.dtype} {data.shape}")
    if data.shape[1] > MAX_COLUMNS:
        raise InputError(f"the matrix has {data.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}")
    # Widen first: repeated entries of a narrow integer type would wrap as they are summed.
    matrix = sp.csr_array(data.astype(np.float64) if sp.issparse(data) else data)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not np.abs(matrix.data).max(initial=0) <= MAX_WEIGHT:
        entry = int(np.argmin(np.abs(matrix.data) <= MAX_WEIGHT))
        raise InputError(
            f"{describe_entry(matrix, entry)}; weights must not be NaN, infinite or above {MAX_WEIGHT:g}"
        )
    return matrix


def describe_entry(matrix: sp.csr_array, entry: int) -> str:
    row = np.searchsorted(matrix.indptr, entry, side="right") - 1
    return f"row {row}, column {matrix.indices[entry]} holds {matrix.data[entry]:g}"


def row_sums(matrix: sp.csr_array, values: np.ndarray) -> np.ndarray:
    """The sum of each row, with `values` in place of the stored ones."""
    sums = np.zeros(matrix.shape[0])
    filled = np.flatnonzero(np.diff(matrix.indptr))
    sums[filled] = np.add.reduceat(values, matrix.indptr[filled], dtype=np.float64)
    return sums


def per_entry(matrix: sp.csr_array, row_values: np.ndarray) -> np.ndarray:
    """Each row's value, once for each of its stored entries."""
    return np.repeat(row_values, np.diff(matrix.indptr))


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    return sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def inverse(values: np.ndarray) -> np.ndarray:
    """1 / values, and 0 for 0."""
    return np.divide(1.0, values, out=np.zeros(np.shape(values)), where=values != 0)
