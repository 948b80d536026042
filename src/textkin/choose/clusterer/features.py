"""The rows that stand for documents, and the several views of them that the ensemble clusters."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.choose.clusterer.assign import evidence, scaled
from textkin.choose.clusterer.ensemble import View
from textkin.cluster.sequential import cosine
from textkin.engine.rows import as_matrix, with_values
from textkin.errors import InputError
from textkin.text.inputs import is_text
from textkin.text.model import TermModel
from textkin.text.weights import Weights, document_frequencies

_MOST_TERMS = 30_000


class Seen(NamedTuple):
    """Documents as unit rows, and as the counts behind them."""

    rows: sp.csr_array
    counts: sp.csr_array

    def take(self, picked: np.ndarray) -> "Seen":
        return Seen(self.rows[picked], self.counts[picked])


@dataclass
class Features:
    """Texts and whole numbers get sublinear TF-IDF. Any other matrix is taken as already weighted."""

    terms: TermModel | None  # None after fitting on a matrix
    n_inputs: int
    columns: np.ndarray  # those of the matrix that hold anything
    weighting: Weights | None
    is_signed: bool

    @classmethod
    def fit(cls, docs: Any, n_jobs: int | None) -> tuple["Features", Seen]:
        terms = TermModel("tf", None, "auto", "auto", n_jobs=n_jobs) if is_text(docs) else None
        counts = terms.fit_transform(docs) if terms else as_matrix(docs)
        n_inputs, columns = counts.shape[1], np.flatnonzero(document_frequencies(counts))
        counts = counts[:, columns] if len(columns) < n_inputs else counts
        is_signed = not terms and bool((counts.data < 0).any())
        is_counted = terms or not (is_signed or (counts.data % 1).any())
        weighting = Weights.fit(counts, "sublinear") if is_counted else None
        features = cls(terms, n_inputs, columns, weighting, is_signed)
        return features, Seen(features._weigh(counts, n_jobs), counts)

    def transform(self, docs: Any, n_jobs: int | None = None) -> sp.csr_array:
        """Unit rows for new documents."""
        if self.terms:
            return self._weigh(self.terms.transform(docs), n_jobs)
        if is_text(docs):
            raise InputError(
                "got texts, but the clusters were found in a matrix; pass a matrix like that one"
            )
        matrix = as_matrix(docs)
        if matrix.shape[1] != self.n_inputs:
            raise InputError(f"the matrix has {matrix.shape[1]} columns; the fitted one had {self.n_inputs}")
        return self._weigh(matrix[:, self.columns], n_jobs)

    def _weigh(self, counts: sp.csr_array, n_jobs: int | None) -> sp.csr_array:
        return self.weighting.apply(counts, n_jobs) if self.weighting else scaled(counts)

    def weights(self, totals: sp.csr_array) -> sp.csr_array:
        """From each cluster's sum of rows, the weights that score a row against it."""
        return scaled(totals) if self.is_signed else evidence(totals)

    def views(self, seen: Seen) -> tuple[np.ndarray, list[View]]:
        """Which documents share a term with another, and the views of those."""
        frequencies = document_frequencies(seen.counts)
        shared = np.argsort(-frequencies, kind="stable")[
            : min(_MOST_TERMS, np.count_nonzero(frequencies > 1))
        ]
        shared.sort()
        counts = seen.counts[:, shared]
        kept = np.flatnonzero(np.diff(counts.indptr))
        counts = counts[kept]
        if self.is_signed:
            return kept, _signed_views(scaled(counts))
        damped, weighted = np.sqrt(counts.data), counts.data
        if self.weighting:
            damped = 1 + np.log(counts.data)
            weighted = counts.data * self.weighting.idf[shared][counts.indices]
        return kept, [
            View(scaled(counts, 1), None),
            View(scaled(with_values(counts, damped), 1), None),
            View(scaled(with_values(counts, weighted)), cosine),
        ]


def _signed_views(rows: sp.csr_array) -> list[View]:
    """Dense rows often share one direction, which hides their differences, so they are also centred."""
    views = [View(rows, cosine)]
    if 2 * rows.nnz > np.prod(rows.shape):
        centred = scaled(sp.csr_array(rows.toarray() - rows.mean(axis=0)))
        if np.diff(centred.indptr).all():
            return [*views, View(centred, cosine)]
    return views * 2
