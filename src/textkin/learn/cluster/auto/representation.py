"""The rows that stand for documents, and the objectives by which the ensemble clusters them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin import measures
from textkin.engine.rows import with_values
from textkin.errors import InputError, option
from textkin.learn.cluster.auto.assign import compact, evidence, scaled
from textkin.learn.cluster.auto.ensemble import Objective
from textkin.learn.cluster.auto.themes import FEWEST_DOCUMENTS, FEWEST_TERMS
from textkin.learn.cluster.sequential import cosine
from textkin.text.inputs import is_text
from textkin.text.language import WordRules, WordSettings
from textkin.text.matrices import as_matrix
from textkin.text.model import TermModel
from textkin.text.weights import Weights, document_frequencies

_MOST_TERMS = 30_000
_MOST_UNNAMED = 200
_EMBEDDING_WEIGHT = 30  # puts differences in cosine on the scale of the words' log odds


class Encoded(NamedTuple):
    """Documents as unit rows, and as the counts behind them. A sentence model's columns come last."""

    rows: sp.csr_array
    counts: sp.csr_array

    def take(self, picked: np.ndarray) -> Encoded:
        """`picked` ascends."""
        return self if len(picked) == self.rows.shape[0] else Encoded(self.rows[picked], self.counts[picked])


@dataclass
class Representation:
    """Texts and whole numbers get sublinear TF-IDF. Any other matrix is taken as already weighted."""

    terms: TermModel | None  # None after fitting on a matrix
    n_inputs: int
    columns: np.ndarray  # those of the matrix that hold anything
    weighting: Weights | None
    is_signed: bool
    embedder: Any
    markers: np.ndarray | None = None  # columns that only tell a document's group

    stored = ("terms", "n_inputs", "columns", "weighting", "is_signed", "embedder", "markers")

    @classmethod
    def fit(
        cls, docs: Any, embed: Any, words: WordSettings | None, n_jobs: int | None
    ) -> tuple[Representation, Encoded]:
        words = None if words == WordSettings() else words
        terms = (
            TermModel("tf", None, "auto", "auto", n_jobs=n_jobs, word_settings=words)
            if is_text(docs)
            else None
        )
        if words and not terms:
            raise InputError(
                f"{option('language')} and {option('ignore')} need texts, but the documents are a matrix"
            )
        embedder = vectors = None
        if embed:
            if not terms:
                raise InputError(
                    f"{option('embed')} needs texts, but the documents are a matrix; leave it out"
                )
            embedder = (measures.Embedding() if embed is True else measures.Embedding(embed)).representation(
                n_jobs
            )
            vectors = embedder.fit_transform(docs)
        counts = terms.fit_transform(docs) if terms else as_matrix(docs)
        n_inputs, columns = counts.shape[1], np.flatnonzero(document_frequencies(counts))
        counts = counts[:, columns] if len(columns) < n_inputs else counts
        is_signed = not terms and bool((counts.data < 0).any())
        is_counted = terms or not (is_signed or (counts.data % 1).any())
        weighting = Weights.fit(counts, "sublinear") if is_counted else None
        representation = cls(terms, n_inputs, columns, weighting, is_signed, embedder)
        return representation, Encoded(representation._rows(counts, vectors, n_jobs), counts)

    def transform(self, docs: Any, n_jobs: int | None = None) -> sp.csr_array:
        """Unit rows for new documents."""
        counts = self.count(docs)
        return self._rows(counts, self.embedder.transform(docs) if self.embedder else None, n_jobs)

    def count(self, docs: Any) -> sp.csr_array:
        """A list of texts, or a matrix, in the fitted columns."""
        if self.terms:
            return self._unmarked(self.terms.transform(docs))
        if is_text(docs):
            raise InputError("got texts, but the model was fitted on a matrix; pass a matrix like that one")
        matrix = as_matrix(docs)
        if matrix.shape[1] != self.n_inputs:
            raise InputError(f"the matrix has {matrix.shape[1]} columns; the fitted one had {self.n_inputs}")
        return self._unmarked(matrix[:, self.columns])

    def _rows(self, counts: sp.csr_array, vectors: sp.csr_array | None, n_jobs: int | None) -> sp.csr_array:
        rows = self.weighting.apply(counts, n_jobs) if self.weighting else scaled(counts)
        return rows if vectors is None else scaled(sp.hstack([rows, scaled(vectors)], "csr"))

    def words(self, rows: sp.csr_array) -> sp.csr_array | None:
        """The terms of these rows, if `Themes` can be learned from them. Signed or dense features are no terms."""
        rows = rows[:, : self.n_inputs] if self.embedder else rows
        is_enough = rows.shape[0] >= FEWEST_DOCUMENTS and rows.nnz >= FEWEST_TERMS * rows.shape[0]
        return rows if is_enough and not self.is_signed and not _is_dense(rows) else None

    def weights(self, totals: sp.csr_array) -> sp.csr_array:
        """From each cluster's sum of rows, the weights that score a row against it."""
        if self.embedder:
            words, vectors = totals[:, : self.n_inputs], totals[:, self.n_inputs :]
            weights = sp.hstack([evidence(words), _EMBEDDING_WEIGHT * scaled(vectors)], "csr")
            return compact(weights, sp.hstack([words, vectors], "csr"))
        return compact(scaled(totals) if self.is_signed else evidence(totals), totals)

    def column_names(self, columns: np.ndarray) -> list[str]:
        """What these columns of the rows are called in any corpus."""
        if not self.terms:
            return [f"x{column}" for column in self.columns[columns].tolist()]
        terms, n = self.terms.terms, self.n_inputs
        return [terms[column] if column < n else f" {column - n}" for column in columns.tolist()]

    def leave_out(self, markers: np.ndarray, encoded: Encoded, n_jobs: int | None) -> Encoded:
        """From now on these columns do not count."""
        self.markers = markers
        counts = self._unmarked(encoded.counts)
        vectors = encoded.rows[:, self.n_inputs :] if self.embedder else None
        return Encoded(self._rows(counts, vectors, n_jobs), counts)

    def naming_rules(self) -> WordRules | None:
        """These also keep the commonest markers out of names."""
        if not self.terms or not (rules := self.terms.rules):
            return None
        marked = [] if self.markers is None else self.column_names(self.markers[:_MOST_UNNAMED])
        return replace(rules, ignore=[*rules.ignore, *map(self.terms.readable, marked)])

    def _unmarked(self, counts: sp.csr_array) -> sp.csr_array:
        if self.markers is not None:
            counts = counts.copy()
            counts.data[np.isin(counts.indices, self.markers)] = 0
            counts.eliminate_zeros()
        return counts

    def objectives(self, encoded: Encoded) -> tuple[np.ndarray, list[Objective]]:
        """Which documents share a term with another, and the objectives for those."""
        frequencies = document_frequencies(encoded.counts)
        n_shared = min(_MOST_TERMS, int(np.count_nonzero(frequencies > 1)))
        shared = np.sort(np.argsort(-frequencies, kind="stable")[:n_shared])
        counts = encoded.counts[:, shared]
        kept = np.flatnonzero(np.diff(counts.indptr))
        dense = []
        if self.embedder:
            vectors = scaled(encoded.rows[:, self.n_inputs :])
            embedded = np.flatnonzero(np.diff(vectors.indptr))
            if 2 * len(kept) < len(embedded):  # so few words are shared that only the model can tell
                return embedded, _signed_objectives(vectors[embedded])
            kept = np.intersect1d(kept, embedded)
            dense = _signed_objectives(vectors[kept])
        counts = counts[kept]
        if self.is_signed:
            return kept, _signed_objectives(scaled(counts))
        damped, weighted = np.sqrt(counts.data), counts.data
        if self.weighting:
            damped = 1 + np.log(counts.data)
            weighted = counts.data * self.weighting.idf[shared][counts.indices]
        return kept, [
            *dense,
            Objective(scaled(counts, 1), None),
            Objective(scaled(with_values(counts, damped), 1), None),
            Objective(scaled(with_values(counts, weighted)), cosine),
        ]


def _signed_objectives(rows: sp.csr_array) -> list[Objective]:
    """Dense rows often share one direction, which hides their differences, so they are also centred."""
    objective = Objective(rows, cosine)
    if _is_dense(rows):
        centred = scaled(sp.csr_array(rows.toarray() - rows.mean(axis=0)))
        if np.diff(centred.indptr).all():
            return [objective, Objective(centred, cosine)]
    return [objective, objective]


def _is_dense(rows: sp.csr_array) -> bool:
    return 2 * rows.nnz > rows.shape[0] * rows.shape[1]
