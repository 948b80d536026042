"""SMTP between two sets of documents."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.measures.fitting import fit_points
from textkin.measures.overlap import SMTP
from textkin.measures.space import Points
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks, spans

_BLOCK_VALUES = 4096


def smtp_between_sets(
    docs: Any,
    first: Any,
    second: Any,
    *,
    exact: bool = True,
    penalty: float = 1.0,
    vectorizer: Any = None,
    n_jobs: int | None = None,
) -> float:
    """SMTP with its numerator and its denominator each summed over all pairs from two sets of `docs`.

    `first` and `second` are row numbers or masks, and σ comes from all of `docs`. With `exact=False`, a
    term's values within a set are replaced by their mean. An empty set scores 0.
    """
    measure = SMTP(penalty)
    points = fit_points(docs, measure, vectorizer, n_jobs)
    a, b = points[_rows("first", first, len(points))], points[_rows("second", second, len(points))]
    if not (a.features.nnz and b.features.nnz):
        return 0.0
    n_terms = points.space.n_features
    in_a, in_b = (np.bincount(side.features.indices, minlength=n_terms).astype(float) for side in (a, b))
    shared = (in_a * in_b).sum()
    union = in_a.sum() * len(b) + in_b.sum() * len(a) - shared
    left, (terms, values, counts) = _values(a, measure, exact), _values(b, measure, exact)
    right = terms.searchsorted(np.arange(n_terms + 1)), values, counts

    def likeness(span: tuple[int, int]) -> float:
        return _likeness(*(column[slice(*span)] for column in left), *right)

    alike = sum(run_blocks(likeness, spans(len(left[0]), _BLOCK_VALUES), n_jobs))
    return float(((0.5 + penalty) * shared + 0.5 * alike) / ((1 + penalty) * union))


def _rows(name: str, chosen: Any, n_docs: int) -> np.ndarray:
    try:
        rows = np.asarray(list(chosen))
        return np.arange(n_docs)[rows if rows.size else []].ravel()
    except IndexError, TypeError, ValueError:
        raise InputError(
            f"{name} must be row numbers below {n_docs}, or a mask of that length; got {chosen!r:.40}"
        ) from None


def _values(points: Points, measure: SMTP, exact: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct (term, value in units of σ) of a set, by term, and how many documents have each."""
    matrix = points.features
    terms, values = matrix.indices.astype(np.int64), matrix.data
    if exact:
        distinct, counts = np.unique(terms + 1j * values, return_counts=True)
        terms, values = distinct.real.astype(np.int64), distinct.imag.copy()
    else:
        terms, places, counts = np.unique(terms, return_inverse=True, return_counts=True)
        values = np.bincount(places, values) / counts
    column = sp.csr_array((values, terms, np.arange(len(terms) + 1)), (len(terms), matrix.shape[1]))
    return terms, measure.prepare(column, points.space)[0], counts.astype(np.float64)


@kernel
def _likeness(terms: Any, values: Any, counts: Any, starts: Any, others: Any, other_counts: Any) -> float:
    total = 0.0
    for i in range(len(terms)):
        for j in range(starts[terms[i]], starts[terms[i] + 1]):
            total += counts[i] * other_counts[j] * np.exp(-((values[i] - others[j]) ** 2))
    return total
