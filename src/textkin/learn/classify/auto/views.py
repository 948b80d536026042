"""Ways to see a document. Each is fitted to the training documents and gives float32 rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from textkin.engine.rows import inverse, with_values
from textkin.learn.classify.auto.characters import RunCounter
from textkin.text.model import TermModel
from textkin.text.weights import document_frequencies


@dataclass(eq=False)
class Terms:
    """Words, phrases or character runs in the first `length` characters, weighted 1 + ln(count)."""

    model: TermModel | RunCounter
    length: int | None = None

    stored = ("model", "length")

    def fit_transform(self, texts: list[str]) -> sparse.csr_array:
        rows = self.model.fit_transform(self._cut(texts))
        if isinstance(self.model, TermModel):
            self.model.pruned_terms = []  # only a search needs them
        return _dampened(rows)

    def transform(self, texts: list[str]) -> sparse.csr_array:
        return _dampened(self.model.transform(self._cut(texts)))

    def term(self, column: int) -> str:
        assert isinstance(self.model, TermModel)
        return self.model.readable(self.model.terms[column])

    def _cut(self, texts: list[str]) -> list[str]:
        return texts if self.length is None else [_opening(text, self.length) for text in texts]


def _opening(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    text = text.lstrip()
    end = text.find(" ", length, length + 20)
    return text[: max(end, length)]


def _dampened(counts: sparse.csr_array) -> sparse.csr_array:
    """Weights below 1 stay as they are: the logarithm would turn them negative."""
    values = counts.data.clip(min=1).astype(np.float32, copy=False)
    np.log(values, out=values)
    values += counts.data.clip(max=1)
    return with_values(counts, values)


@dataclass(eq=False)
class Counts:
    """The columns of a matrix of counts or weights that training rows use, dampened as `Terms` are."""

    max_features: int
    columns: Any = None
    unit: float = 1.0

    stored = ("max_features", "columns", "unit")

    def fit_transform(self, matrix: sparse.csr_array) -> sparse.csr_array:
        frequencies = document_frequencies(matrix)
        used = np.flatnonzero(frequencies)
        self.columns = np.sort(used[np.argsort(-frequencies[used], kind="stable")[: self.max_features]])
        self.unit = min(1.0, matrix.data.max())
        return self.transform(matrix)

    def transform(self, matrix: sparse.csr_array) -> sparse.csr_array:
        rows = matrix[:, self.columns]
        return _dampened(with_values(rows, (rows.data / self.unit).clip(-1e30, 1e30)))

    def term(self, column: int) -> str:
        return f"x{self.columns[column]}"


@dataclass(eq=False)
class Standardised:
    """Standardised columns, and a constant one as long as a usual row.

    Members scale rows to unit length; the constant keeps a row's own length from being lost in that.
    Only a mostly filled matrix is centred, so that a sparse one stays sparse.
    """

    columns: Any = None
    means: Any = None
    factors: Any = None

    stored = ("columns", "means", "factors")

    def fit_transform(self, matrix: sparse.csr_array) -> sparse.csr_array:
        self.columns = np.flatnonzero(document_frequencies(matrix))
        rows = matrix[:, self.columns]
        if rows.nnz > 0.1 * np.prod(rows.shape):
            dense = rows.toarray()
            self.means = dense.mean(axis=0)
            spreads = dense.std(axis=0) * (np.ptp(dense, axis=0) > 0)
            self.factors = inverse(spreads * np.sqrt(np.count_nonzero(spreads)))
        else:
            self.factors = np.full(len(self.columns), np.sqrt(rows.shape[0] / (rows.data**2).sum()))
        return self.transform(matrix)

    def transform(self, matrix: sparse.csr_array) -> sparse.csr_array:
        rows = matrix[:, self.columns]
        if self.means is not None:
            rows = sparse.csr_array(rows.toarray() - self.means)
        rows = with_values(rows, (rows.data * self.factors[rows.indices]).clip(-1e6, 1e6))
        constant = sparse.csr_array(np.ones((rows.shape[0], 1)))
        return sparse.hstack([rows, constant], format="csr", dtype=np.float32)

    def term(self, column: int) -> str:
        return f"x{self.columns[column]}" if column < len(self.columns) else ""


@dataclass(eq=False)
class Embedded:
    """A sentence model's vectors, as `Standardised`."""

    vectors: Any
    features: Standardised = field(default_factory=Standardised)

    stored = ("vectors", "features")

    def fit_transform(self, texts: list[str]) -> sparse.csr_array:
        return self.features.fit_transform(self.vectors.fit_transform(texts))

    def transform(self, texts: list[str]) -> sparse.csr_array:
        return self.features.transform(self.vectors.transform(texts))


View = Terms | Counts | Standardised | Embedded
