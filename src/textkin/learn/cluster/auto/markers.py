"""Terms that tell which group a document is from and nothing else: handles, signatures, places, staff.

A topic's own terms can be just as lopsided, where one group has more of that topic. But the documents that
hold those are also alike in their other words, and the documents that hold a marker are not.
"""

import numpy as np
import scipy.sparse as sp

from textkin.engine.groups import group_sizes, group_sums
from textkin.engine.rows import row_sums, with_values
from textkin.learn.cluster.auto.assign import scaled
from textkin.text.weights import document_frequencies

_SAMPLE, _PAIRED = 20_000, 400
_LEAST_RATIO, _LEAST_Z, _FEWEST_DOCUMENTS = 2, 3.5, 4
_MOST_CANDIDATES, _CONTEXT_TERMS = 5_000, 2_000
_LEAST_LIKENESS = 0.15  # in standard deviations of the likeness of any two documents


def group_markers(rows: sp.csr_array, groups: np.ndarray) -> np.ndarray:
    """Their columns, the commonest first. `groups` numbers each row's group, or is -1."""
    picked = np.random.default_rng(0).permutation(np.flatnonzero(groups >= 0))[:_SAMPLE]
    rows, groups = rows[picked], np.unique(groups[picked], return_inverse=True)[1]
    if not groups.any():
        return np.zeros(0, np.int64)
    frequencies = document_frequencies(rows)
    terms, owners = _lopsided(rows, groups, frequencies)
    frequencies[terms] = 0
    context = np.argsort(-frequencies, kind="stable")[: min(_CONTEXT_TERMS, np.count_nonzero(frequencies))]
    if not len(terms) or not len(context):
        return terms

    # The mean product of two of a term's documents in its group, each less the group's mean.
    others, sizes = scaled(rows[:, np.sort(context)]), np.bincount(groups)
    holders = sp.coo_array(rows[:, terms])
    inside = groups[holders.row] == owners[holders.col]
    holds = sp.csr_array(
        (np.ones(inside.sum()), (holders.col[inside], holders.row[inside])), holders.shape[::-1]
    )
    means = group_sums(others, groups, len(sizes))[0].toarray() / sizes[:, None]
    n = holds.sum(axis=1)
    sums = (holds @ others).toarray() - n[:, None] * means[owners]
    overlaps = row_sums(others, others.data * means[groups.repeat(np.diff(others.indptr)), others.indices])
    squares = (np.diff(others.indptr) > 0) - 2 * overlaps + np.square(means).sum(axis=1)[groups]
    likeness = (np.square(sums).sum(axis=1) - holds @ squares) / (n * (n - 1))

    some = others[:_PAIRED]
    spread = (some @ some.T).toarray()[np.triu_indices(some.shape[0], 1)].std()
    return terms[likeness <= spread * np.maximum(_LEAST_LIKENESS, 3 * np.sqrt(2 / (n * (n - 1))))]


def _lopsided(
    rows: sp.csr_array, groups: np.ndarray, frequencies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The terms that are far commoner in one group than in the rest, the commonest first, and those groups."""
    n, k = len(groups), groups.max() + 1
    held = sp.coo_array(group_sums(with_values(rows, np.ones(rows.nnz)), groups, k)[0])
    size, total = group_sizes(groups, k)[held.row], frequencies[held.col]
    excess = held.data / size - (total - held.data) / (n - size)
    z = excess / np.sqrt((total / n * (1 - total / n) * (1 / size + 1 / (n - size))).clip(1e-12))
    is_lopsided = (excess >= (1 - 1 / _LEAST_RATIO) * held.data / size) & (held.data >= _FEWEST_DOCUMENTS)
    found = np.flatnonzero(is_lopsided & (z >= _LEAST_Z))
    found = found[np.argsort(-z[found], kind="stable")]
    found = found[np.unique(held.col[found], return_index=True)[1]]
    found = found[np.argsort(-total[found], kind="stable")[:_MOST_CANDIDATES]]
    return held.col[found].astype(np.int64), held.row[found]
