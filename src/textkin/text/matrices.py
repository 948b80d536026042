"""The one check that makes a user's matrix safe for kernels."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError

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
            data = np.asarray(data)
            data = data if data.dtype.kind == "c" else data.astype(np.float64, copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"documents must be strings or numbers, a row per document: {error}") from error
    if data.ndim != 2 or data.dtype.kind == "c":
        raise InputError(f"a matrix needs real numbers and a row per document; got {data.dtype} {data.shape}")
    if data.shape[1] > MAX_COLUMNS:
        raise InputError(f"the matrix has {data.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}")
    # Widen first: repeated entries of a narrow integer type would wrap as they are summed.
    matrix = sp.csr_array(data.astype(np.float64) if sp.issparse(data) else data)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not -MAX_WEIGHT <= matrix.data.min(initial=0) <= matrix.data.max(initial=0) <= MAX_WEIGHT:
        entry = int(np.argmin(np.abs(matrix.data) <= MAX_WEIGHT))
        raise InputError(
            f"{describe_entry(matrix, entry)}; weights must not be NaN, infinite or above {MAX_WEIGHT:g}"
        )
    return csr(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])


def describe_entry(matrix: sp.csr_array, entry: int) -> str:
    row = np.searchsorted(matrix.indptr, entry, side="right") - 1
    return f"row {row}, column {matrix.indices[entry]} holds {matrix.data[entry]:g}"


def as_counts(data: Any) -> sp.csr_array:
    counts = as_matrix(data)
    if counts.data.min(initial=0) < 0:
        entry = describe_entry(counts, int(counts.data.argmin()))
        raise InputError(f"Negative values in data: {entry}; counts are not negative")
    return counts


def csr(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, n_columns: int) -> sp.csr_array:
    """Wrap sorted, duplicate-free rows, with 32-bit indices wherever they fit."""
    index = np.int32 if max(len(data), n_columns) < 2**31 else np.int64
    arrays = data, indices.astype(index, copy=False), indptr.astype(index, copy=False)
    matrix = sp.csr_array(arrays, shape=(len(indptr) - 1, n_columns))
    matrix.has_canonical_format = True
    return matrix
