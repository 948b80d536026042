"""Choose and weight the columns of a matrix of counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from textkin.errors import InputError
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks, spans

WEIGHTINGS = ("binary", "tf", "relative", "tfidf", "tfidf-plain", "sublinear", "bm25")
NORMS = (None, "l1", "l2")
BM25_K1, BM25_B = 1.2, 0.75

_BINARY, _RELATIVE, _SUBLINEAR, _BM25 = map(WEIGHTINGS.index, ("binary", "relative", "sublinear", "bm25"))
_BLOCK_ROWS = 2048


def document_frequencies(counts: sparse.csr_array) -> np.ndarray:
    """How many rows of a canonical matrix hold each column."""
    frequencies = np.zeros(counts.shape[1], np.int64)
    _tally(counts.indices, frequencies)
    return frequencies


def tally_counts(counts: sparse.csr_array) -> tuple[int, np.ndarray, float]:
    """All that weights depend on: rows, document frequencies and the total count. Each adds up over parts."""
    return counts.shape[0], document_frequencies(counts), float(counts.data.sum())


def select_columns(
    counts: sparse.csr_array, min_df: float = 1, max_df: float = 1.0, max_features: int | None = None
) -> np.ndarray:
    """See `select_tallied`."""
    tallies = counts.shape[0], document_frequencies(counts), lambda: counts.sum(axis=0)
    return select_tallied(*tallies, min_df, max_df, max_features)


def select_tallied(
    n_docs: int,
    frequencies: np.ndarray,
    column_totals: Callable[[], np.ndarray],
    min_df: float,
    max_df: float,
    max_features: int | None,
) -> np.ndarray:
    """The columns in use that pass the limits, in order.

    A whole number is a count of documents and a float is a share of them. `max_features` keeps the
    largest total counts; ties go to the lower column.
    """
    least, most = _documents("min_df", min_df, n_docs), _documents("max_df", max_df, n_docs)
    if max_features is not None and not (isinstance(max_features, Integral) and max_features > 0):
        raise InputError(f"max_features must be a whole number above 0, or None; got {max_features!r}")
    if least > most and most < n_docs:
        raise InputError(f"min_df={min_df} asks for more documents than max_df={max_df} allows; change one")
    columns = np.flatnonzero((frequencies >= max(least, 1)) & (frequencies <= most))
    if max_features is not None and len(columns) > max_features:
        totals = column_totals()[columns]
        columns = np.sort(columns[np.argsort(-totals, kind="stable")[:max_features]])
    return columns


def _documents(setting: str, limit: Any, n_docs: int) -> float:
    if isinstance(limit, Integral) and int(limit) >= 0:
        return int(limit)
    if isinstance(limit, Real) and 0 <= float(limit) <= 1:
        return round(float(limit) * n_docs, 6)  # 0.07 * 100 is a little over 7
    raise InputError(f"{setting} must be a whole number of documents or a share from 0 to 1; got {limit!r}")


@dataclass
class Weights:
    """A weighting with what it learned from training rows. Matrices must be canonical CSR."""

    weighting: str
    norm: str | None
    idf: np.ndarray  # ones where the weighting has no such factor
    unseen_idf: float
    mean_length: float

    stored = ("weighting", "norm", "idf", "unseen_idf", "mean_length")

    @classmethod
    def fit(cls, counts: sparse.csr_array, weighting: str = "tfidf", norm: str | None = "l2") -> Weights:
        return cls.from_tally(*tally_counts(counts), weighting, norm)

    @classmethod
    def from_tally(
        cls, n_docs: int, frequencies: np.ndarray, total: float, weighting: str, norm: str | None
    ) -> Weights:
        """A column that no row uses is weighted as if one did."""
        if weighting not in WEIGHTINGS:
            raise InputError(f"weighting={weighting!r} is not known; use one of {', '.join(WEIGHTINGS)}")
        if norm not in NORMS:
            raise InputError(f"norm must be 'l2', 'l1' or None; got {norm!r}")
        n_docs = max(n_docs, 1)
        df = np.maximum(np.concatenate([frequencies, [1]]), 1)
        if weighting in ("tfidf", "sublinear"):
            idf = 1 + np.log((1 + n_docs) / (1 + df))
        elif weighting == "tfidf-plain":
            idf = np.log(n_docs / df)
        elif weighting == "bm25":
            idf = np.log1p((n_docs - df + 0.5) / (df + 0.5))
        else:
            idf = np.ones(len(df))
        return cls(weighting, norm, idf[:-1], float(idf[-1]), total / n_docs or 1.0)

    def apply(
        self, counts: sparse.csr_array, n_jobs: int | None = None, copy: bool = True
    ) -> sparse.csr_array:
        """The weighted, normalised rows. Columns beyond the fitted ones are unseen terms."""
        rows = counts.astype(np.float64, copy=copy) if copy or counts.dtype != np.float64 else counts
        settings = WEIGHTINGS.index(self.weighting), NORMS.index(self.norm), self.unseen_idf, self.mean_length

        def weigh(span: tuple[int, int]) -> int:
            return _weigh(rows.data, rows.indices, rows.indptr[span[0] : span[1] + 1], self.idf, *settings)

        if sum(run_blocks(weigh, spans(rows.shape[0], _BLOCK_ROWS), n_jobs)):
            rows.eliminate_zeros()
        return rows


@kernel
def _tally(indices: np.ndarray, frequencies: np.ndarray) -> None:
    for i in range(len(indices)):
        frequencies[np.uint64(indices[i])] += 1


@kernel
def _weigh(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    idf: np.ndarray,
    weighting: int,
    norm: int,
    unseen_idf: float,
    mean_length: float,
) -> int:
    """Turn counts into weights in place, and return how many are 0."""
    n_zeros = 0
    for row in range(len(indptr) - 1):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        length = size = 0.0
        if weighting == _RELATIVE or weighting == _BM25:  # noqa: SIM109 (compiles faster)
            for i in range(start, stop):
                length += data[i]
        for i in range(start, stop):
            weight = data[i]
            if weighting == _BINARY:
                weight = 1.0
            elif weighting == _RELATIVE:
                weight /= length
            elif weighting == _SUBLINEAR and weight > 1:  # below 1, the logarithm would turn it negative
                weight = 1 + math.log(weight)
            elif weighting == _BM25:
                weight *= (BM25_K1 + 1) / (weight + BM25_K1 * (1 - BM25_B + BM25_B * length / mean_length))
            weight *= idf[np.uint64(indices[i])] if indices[i] < len(idf) else unseen_idf
            data[i] = weight
            n_zeros += weight == 0
            size += weight * weight if norm == 2 else weight
        if norm and size:
            size = math.sqrt(size) if norm == 2 else size
            for i in range(start, stop):
                data[i] /= size
    return n_zeros
