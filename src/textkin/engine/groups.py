"""Per-group totals of a sparse matrix's rows."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.runtime.jit import kernel


def group_sizes(labels: np.ndarray, k: int) -> np.ndarray:
    """Rows labelled -1 belong to no group, here and below."""
    return np.bincount(labels + 1, minlength=k + 1)[1:]


def group_members(labels: np.ndarray, k: int) -> list[np.ndarray]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels + 1, minlength=k + 1)))[
        1:-1
    ]


def group_sums(matrix: sp.csr_array, labels: np.ndarray, k: int) -> tuple[sp.csr_array, np.ndarray]:
    """A row of sums per group, and for each of its entries the number of members that have the term."""
    n_terms = matrix.shape[1]
    room = min(matrix.nnz, k * n_terms) + 1
    starts, terms, sums, counts = (
        np.zeros(k + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room),
        np.empty(room),
    )
    source = (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int32, copy=False).view(np.uint32),
        matrix.data,
    )
    tally = np.zeros((n_terms, 2))
    for group, members in enumerate(group_members(labels, k)):
        at = starts[group]
        starts[group + 1] = at + _sum_rows(*source, members, tally, terms[at:], sums[at:], counts[at:])
    used = starts[-1]
    indptr = starts.astype(np.int32) if used < 2**31 else starts
    return sp.csr_array((sums[:used].copy(), terms[:used].copy(), indptr), (k, n_terms)), counts[:used].copy()


@kernel
def _sum_rows(
    indptr: Any, indices: Any, data: Any, members: Any, tally: Any, terms: Any, sums: Any, counts: Any
) -> Any:
    for row in members:
        for p in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            tally[indices[p], 0] += data[p]
            tally[indices[p], 1] += 1
    used = np.uint64(0)
    for term in range(len(tally)):
        terms[used], sums[used], counts[used] = term, tally[term, 0], tally[term, 1]
        used += np.uint64(tally[term, 1] > 0)
        tally[term, 0] = tally[term, 1] = 0
    return np.int64(used)


def group_medians(matrix: sp.csr_array, labels: np.ndarray, k: int) -> sp.csr_array:
    sums, counts = group_sums(matrix, labels, k)
    sums.data[:] = 0
    for group, members in enumerate(group_members(labels, k)):
        entries = np.arange(sums.indptr[group], sums.indptr[group + 1])
        entries = entries[2 * counts[entries] >= len(members)]  # a rarer term has median 0
        if len(entries):
            sums.data[entries] = np.median(matrix[members][:, sums.indices[entries]].toarray(), axis=0)
    sums.eliminate_zeros()
    return sums
