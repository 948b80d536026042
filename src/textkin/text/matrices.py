"""The one check that makes a user's matrix safe for kernels."""

import copy
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.text.inputs import is_vector_column

MAX_COLUMNS = 2**27
MAX_WEIGHT = 1e75  # a product of two sums of squares must stay finite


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
            data = np.asarray(_stacked(data) if is_vector_column(data) else data)
            data = data if data.dtype.kind == "c" or data.dtype.char in "fd" else data.astype(np.float64)
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(f"documents must be strings or numbers, a row per document: {error}") from error
    if data.ndim != 2 or data.dtype.kind == "c":
        raise InputError(f"a matrix needs real numbers and a row per document; got {data.dtype} {data.shape}")
    if data.shape[1] > MAX_COLUMNS:
        raise InputError(f"the matrix has {data.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}")
    if sp.issparse(data):
        # Widen first: repeated entries of a narrow integer type would wrap as they are summed.
        matrix = sp.csr_array(data.astype(np.float64))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    else:
        matrix = _from_dense(data)
    if not -MAX_WEIGHT <= matrix.data.min(initial=0) <= matrix.data.max(initial=0) <= MAX_WEIGHT:
        entry = int(np.argmin(np.abs(matrix.data) <= MAX_WEIGHT))
        raise InputError(
            f"{describe_entry(matrix, entry)}; weights must not be NaN, infinite or above {MAX_WEIGHT:g}"
        )
    return csr(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])


def _stacked(column: Any) -> np.ndarray:
    column = np.asarray(column)
    if column.ndim == 2:
        return column
    width = len(next(filter(np.ndim, column)))
    for row, vector in enumerate(column):
        if not np.ndim(vector) or len(vector) != width:
            held = f"{len(vector)} numbers" if np.ndim(vector) else f"{vector!r:.40}"
            raise InputError(
                f"vectors must be equally long; row {row} has {held}, and another {width} numbers"
            )
    return np.array(list(column))


def _from_dense(data: np.ndarray) -> sp.csr_array:
    """Several times faster than SciPy, which lists each entry's row and then sorts by it."""
    is_stored, (height, width) = data != 0, data.shape
    columns = np.broadcast_to(np.arange(width, dtype=np.int32), data.shape)
    if is_stored.all():
        return csr(
            data.astype(np.float64, "C").ravel(), columns.flatten(), np.arange(height + 1) * width, width
        )
    values = data[is_stored].astype(np.float64, copy=False)
    return csr(values, columns[is_stored], np.append(0, is_stored.sum(axis=1).cumsum()), width)


def describe_entry(matrix: sp.csr_array, entry: int) -> str:
    row = np.searchsorted(matrix.indptr, entry, side="right") - 1
    return f"row {row}, column {matrix.indices[entry]} holds {matrix.data[entry]:g}"


def as_counts(data: Any) -> sp.csr_array:
    counts = as_matrix(data)
    if counts.data.min(initial=0) < 0:
        entry = describe_entry(counts, int(counts.data.argmin()))
        raise InputError(f"Negative values in data: {entry}; counts are not negative")
    return counts


def csr(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, n_columns: int, kind: type = sp.csr_array
) -> Any:
    """Wrap sorted, duplicate-free rows, with 32-bit indices wherever they fit."""
    index = np.int32 if max(len(data), n_columns) < 2**31 else np.int64
    parts = data, indices.astype(index, copy=False), indptr.astype(index, copy=False)
    if len(indptr) == 2:  # SciPy's constructor takes as long as reading and weighting a short query
        matrix = copy.copy(_empty_row(kind, n_columns))
    else:
        matrix = kind(parts, shape=(len(indptr) - 1, n_columns))
        matrix.has_canonical_format = True
    matrix.data, matrix.indices, matrix.indptr = parts
    return matrix


@lru_cache(256)
def _empty_row(kind: type, n_columns: int) -> Any:
    row = kind((1, n_columns))
    row.has_canonical_format = True
    return row


def as_csr_matrix(rows: sp.csr_array) -> sp.csr_matrix:
    """The same arrays in SciPy's older class."""
    return csr(rows.data, rows.indices, rows.indptr, rows.shape[1], sp.csr_matrix)
