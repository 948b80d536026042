"""A learned measure with a pretrained sentence model blended in, for one search. It is not stored."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.hybrid import HybridIndex, HybridRows
from textkin.measures.base import Measure
from textkin.measures.embedding import Embedding, SentenceVectors
from textkin.measures.learned import Learned, TermVectorMeasure
from textkin.measures.space import Points
from textkin.text.model import TermModel

MODEL_SHARE = 0.35


@dataclass(eq=False)
class _Features:
    counts: sp.csr_array
    vectors: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.counts.shape

    def __getitem__(self, rows: slice | np.ndarray) -> _Features:
        return _Features(self.counts[rows], self.vectors[rows])


@dataclass(eq=False)
class _Representation:
    words: TermModel
    sentences: SentenceVectors

    def fit_transform(self, texts: list[str]) -> _Features:
        return _Features(self.words.fit_transform(texts), _dense(self.sentences.fit_transform(texts)))

    def transform(self, texts: list[str], keep_unseen: bool) -> _Features:
        return _Features(self.words.transform(texts, keep_unseen), _dense(self.sentences.transform(texts)))


def _dense(rows: sp.csr_array) -> np.ndarray:
    return rows.astype(np.float32).toarray()


@dataclass
class SentenceBlend(Measure):
    """(1 − MODEL_SHARE) times the score of `measure`, plus MODEL_SHARE times that of `embedding`."""

    measure: TermVectorMeasure = field(default_factory=Learned)
    embedding: Embedding = field(default_factory=Embedding)

    bounds = (-1, 1)
    symmetric = False  # where `measure` is not
    downloads = has_term_vectors = True

    def __str__(self) -> str:
        return f"{self.measure} with a sentence model"

    def representation(self, n_jobs: int | None) -> _Representation:
        return _Representation(self.measure.representation(n_jobs), self.embedding.representation(n_jobs))

    def fit(self, features: Any, labels: np.ndarray | None, n_jobs: int | None) -> Any:
        return self.measure.fit(features.counts, labels, n_jobs)

    def is_blank(self, points: Points) -> np.ndarray:
        return self._words(points).blank & ~points.features.vectors.any(axis=1)

    def as_queries(self, points: Points) -> HybridRows:
        return _joined(self.measure.as_known_queries(self._words(points)), points.features.vectors)

    def index(self, corpus: Points) -> HybridIndex:
        rows = _joined(self.measure.as_corpus(self._words(corpus)), corpus.features.vectors)
        return HybridIndex(rows, corpus.space.n_features, corpus.space.n_jobs)

    def _words(self, points: Points) -> Points:
        return Points(replace(points.space, measure=self.measure), points.features.counts)


def _joined(rows: HybridRows, vectors: np.ndarray) -> HybridRows:
    """Each side of a product carries the root of its share."""
    own, models = (1 - MODEL_SHARE) ** 0.5, MODEL_SHARE**0.5
    sparse = rows.sparse._replace(values=own * rows.sparse.values)
    return HybridRows(sparse, np.hstack([own * rows.dense, models * vectors]))
