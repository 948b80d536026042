"""A measure fitted to training documents, and documents placed under it. Learners see only these."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.index import SearchIndex
from textkin.engine.results import Neighbors, Pairs
from textkin.engine.rows import Rows
from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.measures.centres import Centres
from textkin.measures.vector import VectorMeasure
from textkin.runtime.caches import DropsCaches
from textkin.text.inputs import as_texts, check_same_kind


@dataclass(eq=False)
class Space(DropsCaches):
    measure: Measure
    representation: Any
    """Fitted; None when a matrix's rows are used as they are."""
    from_text: bool
    n_features: int
    learned: Any
    n_jobs: int | None

    stored = ("measure", "representation", "from_text", "n_features", "learned", "n_jobs")

    @property
    def vector_measure(self) -> VectorMeasure:
        if not isinstance(self.measure, VectorMeasure):
            raise InputError(f"{self.measure} is not a sum over shared terms, which this needs")
        return self.measure

    def term(self, column: int) -> str:
        """A column's name, as a person would read it."""
        return str(self._namer(column))

    @cached_property
    def _namer(self) -> Callable[[int], str]:
        model = self.representation
        if hasattr(model, "terms"):
            terms, readable = model.terms, getattr(model, "readable", str)
            return lambda column: readable(terms[column])
        if hasattr(getattr(model, "transformer", None), "get_feature_names_out"):
            return model.transformer.get_feature_names_out().item
        return "x{}".format

    def check(self, points: Points) -> None:
        """Refuse documents whose columns or weights mean something else here. A copy of this space will do."""
        other = points.space
        if other is self:
            return
        if other.measure != self.measure:
            cause = f"are under {other.measure}, not {self.measure}"
        elif (
            (other.n_features, other.from_text) != (self.n_features, self.from_text)
            or not _is_same(other.learned, self.learned)
            # A worker's copy travels without its representation.
            or (
                other.representation
                and self.representation
                and not _is_same(other.representation, self.representation)
            )
        ):
            cause = "were fitted to other documents"
        else:
            return
        raise InputError(f"these Points {cause}; place their documents with this space's encode")

    def encode(self, docs: Any, keep_unseen: bool = False) -> Points:
        """Place new documents. Search keeps unseen terms, as part of a query's size; learners drop them."""
        if isinstance(docs, Points):
            self.check(docs)
            return docs
        docs = unwrap(docs)
        check_same_kind(docs, self.from_text)
        if self.from_text:
            return Points(self, self.representation.transform(as_texts(docs), keep_unseen))
        features = self.measure.read_matrix(docs)
        if self.representation is not None:
            return Points(self, self.representation.transform(features, keep_unseen))
        if features.shape[1] != self.n_features:
            raise InputError(f"the matrix has {features.shape[1]} columns, but {self.n_features} were fitted")
        return Points(self, features)


@dataclass(eq=False)
class Points(DropsCaches):
    """Documents in a space. Where `queries` is None, the documents are compared with each other."""

    space: Space
    features: Any

    stored = ("space", "features")

    def __len__(self) -> int:
        return int(self.features.shape[0])

    def __getitem__(self, rows: slice | np.ndarray) -> Points:
        return Points(self.space, self.features[rows])

    @property
    def measure(self) -> Measure:
        return self.space.measure

    @cached_property
    def blank(self) -> np.ndarray:
        """Which documents match nothing, being empty or without a known term."""
        return self.measure.is_blank(self)

    @cached_property
    def rows(self) -> Rows:
        return self.space.vector_measure.rows(self.features, self.space)

    @cached_property
    def as_queries(self) -> Any:
        return self.measure.as_queries(self)

    @cached_property
    def index(self) -> SearchIndex:
        return self.measure.index(self)

    def under(self, measure: Measure, labels: np.ndarray | None = None) -> Points:
        """The same features as the training documents of another measure with this representation."""
        learned = measure.fit(self.features, labels, self.space.n_jobs)
        return Points(replace(self.space, measure=measure, learned=learned), self.features)

    def nearest(self, queries: Points | None = None, k: int = 10) -> Neighbors:
        return self.index.nearest(self._asked(queries), k, queries is None)

    def within(self, queries: Points | None = None, *, threshold: float) -> Pairs:
        """Pairs (query, document) at least this similar, or at most this far; each pair once without queries."""
        return self.index.within(self._asked(queries), threshold, queries is None)

    def block(self, queries: Points | None = None) -> np.ndarray:
        """All scores: a row per query and a column per document."""
        return self.index.block(self._asked(queries))

    def _asked(self, queries: Points | None) -> Any:
        return (self if queries is None else self.space.encode(queries)).as_queries

    def centres(self, labels: np.ndarray, k: int) -> Centres:
        return self.measure.centres(self, labels, k)

    def reassigner(self, k: int) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        return self.measure.reassigner(self, k)

    def rowwise(self, work: Callable[..., Any], *columns: np.ndarray) -> Any:
        """`work(self, *columns)`, for work that treats each row alone and so can run wherever rows are."""
        return work(self, *columns)


@dataclass(eq=False)
class TransformerRows:
    """Any scikit-learn transformer as a representation. It has no way to keep unseen terms."""

    transformer: Any
    measure: Measure

    def fit_transform(self, docs: Any) -> Any:
        from sklearn.base import clone

        self.transformer = clone(self.transformer)
        return self.measure.read_matrix(self.transformer.fit_transform(docs))

    def transform(self, docs: Any, keep_unseen: bool) -> Any:
        return self.measure.read_matrix(self.transformer.transform(docs))


def unwrap(docs: Any) -> Any:
    """The texts or matrix of what `read` returns; anything else as it is."""
    return docs.docs if hasattr(type(docs), "docs") else docs


def _is_same(a: Any, b: Any) -> bool:
    """Equality of fitted state, through arrays and stored attributes."""
    if a is b or type(a) is not type(b):
        return a is b
    if hasattr(a, "stored"):
        names = (name if isinstance(name, str) else name[1] for name in a.stored if name != "n_jobs")
        return all(_is_same(getattr(a, name, None), getattr(b, name, None)) for name in names)
    if isinstance(a, list | tuple) and a and not isinstance(a[0], str):
        return len(a) == len(b) and all(map(_is_same, a, b))
    if isinstance(a, dict) and not isinstance(next(iter(a.values()), ""), str):
        return a.keys() == b.keys() and all(_is_same(a[key], b[key]) for key in a)
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    if sp.issparse(a):
        return a.shape == b.shape and not (a != b).nnz
    return bool(a == b)
