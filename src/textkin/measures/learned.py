"""Shared words blended with term vectors that are learned from the corpus."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import scipy.sparse as sp

from textkin.engine.hybrid import HybridIndex, HybridRows
from textkin.engine.rows import inverse, per_entry, row_moments, row_sums, with_values
from textkin.errors import InputError
from textkin.measures.base import Measure, ScorePart, Total
from textkin.measures.centres import Centres, VectorCentres
from textkin.measures.term_vectors import MOST_ROWS, TermVectors, fit_term_vectors
from textkin.measures.vector import lacks_known_terms, plain_rows, weights_matrix
from textkin.runtime.settings import check_number, check_seed
from textkin.text.model import TermModel
from textkin.text.weights import BM25_K1, Weights, tally_counts

if TYPE_CHECKING:
    from textkin.measures.space import Points, Space

_MOST_PAIRED_CHARACTERS = 30_000_000  # pairs make the vocabulary many times larger
_FEWEST_DOCUMENTS = 20  # among fewer, one shared word is most of a vector, and strangers score 0.7


@dataclass(eq=False)
class TermStatistics:
    """What the learned measures know about their training documents."""

    weights: Weights
    """Sublinear TF-IDF of length 1, from which the vectors learned."""
    vectors: TermVectors
    bm25: Weights | None = None

    stored = ("weights", "vectors", "bm25")


@dataclass
class TermVectorMeasure(Measure):
    """Features are counts. `blend` is the vectors' share of a score; at 0, none are learned."""

    blend: float = 0.7
    seed: int = 0

    source = "ours"
    bounds = (-1, 1)
    takes_rows = has_term_vectors = True
    weighting: ClassVar[str] = "tf"
    training: ClassVar[dict[str, Any]] = {}
    """Settings of `fit_term_vectors`."""

    def __post_init__(self) -> None:
        if check_number("blend", self.blend, 0, 1) == 1:
            raise InputError("blend must be below 1, so that a rare word still counts")
        self.seed = check_seed(self.seed, "seed")

    def representation(self, n_jobs: int | None) -> TermModel:
        return TermModel("tf", None, stop_words="auto", stem="auto", n_jobs=n_jobs)

    def read_matrix(self, data: Any) -> sp.csr_array:
        return weights_matrix(data, self)

    def learn_from(self, total: Total, n_jobs: int | None = None) -> TermStatistics:
        n_docs, frequencies, length = total(tally_counts)
        tally = int(n_docs), frequencies, float(length)
        share = MOST_ROWS / int(n_docs) if self.blend and n_docs >= _FEWEST_DOCUMENTS else 0
        (parts,) = total(lambda counts: ([_sample(counts, share)],), operator.add)
        weights = Weights.from_tally(*tally, "sublinear", "l2")
        rows = weights.apply(sp.vstack(parts, format="csr"), n_jobs, copy=False)
        vectors = fit_term_vectors(rows, seed=self.seed, n_jobs=n_jobs, **self.training)
        return TermStatistics(
            weights, vectors, None if self.symmetric else Weights.from_tally(*tally, "bm25", None)
        )

    def fit(self, features: Any, labels: np.ndarray | None, n_jobs: int | None) -> TermStatistics:
        return self.learn_from(lambda tally, combine=None: tally(features), n_jobs)

    def is_blank(self, points: Points) -> np.ndarray:
        return lacks_known_terms(points.features, points.space.n_features)

    def as_corpus(self, points: Points) -> HybridRows:
        return points.as_queries

    def as_known_queries(self, points: Points) -> HybridRows:
        """For a blend with a model that may know the words that the corpus lacks."""
        return points.as_queries

    def index(self, corpus: Points) -> HybridIndex:
        return HybridIndex(self.as_corpus(corpus), corpus.space.n_features, corpus.space.n_jobs)

    def score_parts(self, query: Points, other: Points) -> Iterator[ScorePart]:
        """A vector is a sum over its terms, so their product is too. Each document accounts for half of it."""
        sides, learned = (query.as_queries, self.as_corpus(other)), other.space.learned
        a, b = (dict(zip(rows.terms.tolist(), rows.values, strict=True)) for rows, _ in sides)
        parts = {column: a.get(column, 0.0) * b.get(column, 0.0) for column in a.keys() | b.keys()}
        dense = float(sides[0].dense[0].astype(np.float64) @ sides[1].dense[0])
        for points, opposite in ((query, sides[1]), (other, sides[0])) if dense else ():
            row = learned.weights.apply(points.features)
            pulls = row.data * (learned.vectors.of_terms(row.indices) @ opposite.dense[0].astype(np.float64))
            for column, pull in zip(row.indices.tolist(), pulls, strict=True):
                parts[column] += dense / 2 * pull / pulls.sum()
        for column, part in parts.items():
            side = "second" if column not in a else "first" if column not in b else "both"
            yield other.space.term(column), side, part

    def _vectors(self, units: sp.csr_array, space: Space) -> np.ndarray:
        if not self.blend:
            return np.zeros((units.shape[0], 0), np.float32)
        vectors = space.learned.vectors.encode(units, space.n_jobs)
        vectors *= np.float32(self.blend**0.5)
        return vectors


@dataclass
class Learned(TermVectorMeasure):
    """A document with no term that has a vector is compared by its words alone."""

    name = "learned"
    definition = "β (cosine of learned vectors) + (1 − β) (cosine of sublinear TF-IDF)"
    by_default = is_cosine = has_summed_centres = learns_from_labels = True

    def labelled_representation(self, n_jobs: int | None, texts: Any = None) -> TermModel:
        """Labels show which common words and pairs of words matter: "not" and "why" tell requests apart."""
        has_pairs = texts is not None and sum(map(len, texts)) <= _MOST_PAIRED_CHARACTERS
        return TermModel("tf", None, stem="auto", ngram_range=(1, 1 + has_pairs), n_jobs=n_jobs)

    def fit(self, features: Any, labels: np.ndarray | None, n_jobs: int | None) -> TermStatistics:
        if labels is None or not self.blend:
            return super().fit(features, None, n_jobs)
        weights = Weights.fit(features, "sublinear", "l2")
        rows = weights.apply(features, n_jobs)
        # Labels show which terms matter, so rarity counts for less: the vectors learn from the root of idf.
        damping = weights.idf**-0.5
        rows.data *= damping[rows.indices]
        vectors = fit_term_vectors(rows, labels, seed=self.seed, n_jobs=n_jobs)
        vectors.vectors *= damping[vectors.columns, None].astype(np.float16)
        return TermStatistics(weights, vectors)

    def averaged(self, points: Points) -> sp.csr_array:
        return points.space.learned.weights.apply(points.features, points.space.n_jobs)

    def as_queries(self, points: Points) -> HybridRows:
        return self.place(self.averaged(points), points.space)

    def place(self, units: sp.csr_array, space: Space) -> HybridRows:
        """From weights of length 1, which it overwrites. They take up the length that the vector leaves."""
        dense = self._vectors(units, space)
        units.data *= per_entry(units, np.sqrt(1 - np.einsum("ij,ij->i", dense, dense, dtype=np.float64)))
        return HybridRows(plain_rows(units, space.n_features), dense)

    def unit_rows(self, points: Points) -> sp.csr_array:
        """The vectors follow the known terms."""
        rows, n_terms = points.as_queries, points.space.n_features
        words = with_values(points.features, rows.sparse.values)[:, :n_terms]
        return sp.hstack([words, sp.csr_array(rows.dense)], format="csr", dtype=np.float64)

    def centres(self, points: Points, labels: np.ndarray, k: int) -> Centres:
        return self._centres_of(self.averaged(points), points.space, labels, k)

    def reassigner(self, points: Points, k: int) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        units = self.averaged(points)
        return lambda labels: self._centres_of(units, points.space, labels, k).closest(points)

    def centres_from_sums(
        self, space: Space, sums: sp.csr_array, counts: np.ndarray, sizes: np.ndarray
    ) -> Centres:
        sums.data /= per_entry(sums, sizes)
        return LearnedCentres(space, sums)


@dataclass
class LearnedBM25(TermVectorMeasure):
    """For typed queries. BM25 is divided by its limit for the query: (k1 + 1) Σ count · idf."""

    blend: float = 0.1

    name = "learned-bm25"
    definition = "β (cosine of learned vectors) + (1 − β) (BM25 over its limit for the query)"
    symmetric = False
    training: ClassVar = {
        "temperatures": (0.05, 0.1),
        "passes": 16,
        "most_steps": 1500,
    }  # a query asks for detail

    def as_queries(self, points: Points) -> HybridRows:
        """Unknown words lower both parts alike: "order 99999" is no good match for any order."""
        counts, bm25 = points.features, points.space.learned.bm25
        known, whole = (self._idf_sums(points, unseen_idf) for unseen_idf in (0, bm25.unseen_idf))
        shares, (words, vectors) = known * inverse(whole), self.as_known_queries(points)
        return HybridRows(
            words._replace(values=words.values * per_entry(counts, shares)),
            np.multiply(vectors, shares[:, None], out=vectors),
        )

    def as_known_queries(self, points: Points) -> HybridRows:
        counts = points.features
        shares = counts.data * per_entry(counts, inverse(self._idf_sums(points, 0)))
        return self._with_vectors(with_values(counts, shares * ((1 - self.blend) / (BM25_K1 + 1))), points)

    def _idf_sums(self, points: Points, unseen_idf: float) -> np.ndarray:
        counts, idf = points.features, np.append(points.space.learned.bm25.idf, unseen_idf)
        return row_sums(counts, counts.data * idf.take(counts.indices, mode="clip"))

    def as_corpus(self, points: Points) -> HybridRows:
        return self._with_vectors(
            points.space.learned.bm25.apply(points.features, points.space.n_jobs), points
        )

    def _with_vectors(self, words: sp.csr_array, points: Points) -> HybridRows:
        space = points.space
        units = space.learned.weights.apply(points.features, space.n_jobs)
        return HybridRows(plain_rows(words, space.n_features), self._vectors(units, space))


@dataclass(eq=False)
class LearnedCentres(VectorCentres):
    """The mean weights of each group, scored as a document is."""

    @cached_property
    def _index(self) -> HybridIndex:
        space, matrix = self.space, self.matrix
        scales = inverse(np.sqrt(row_moments(matrix, space.n_features)[1]))
        measure: Any = space.measure
        rows = measure.place(with_values(matrix, matrix.data * per_entry(matrix, scales)), space)
        return HybridIndex(rows, space.n_features, space.n_jobs)

    def scores(self, points: Points) -> np.ndarray:
        return self._index.block(points.as_queries)

    def closest(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        scores = self.scores(points)
        labels = np.where(scores == 0, -np.inf, scores).argmax(axis=1)
        best = scores[np.arange(len(scores)), labels]
        return np.where(best == 0, -1, labels), best


def _sample(counts: sp.csr_array, share: float) -> sp.csr_array:
    """About this share of the rows, drawn by their terms, so that it is the same however they are parted."""
    if not 0 < share < 1:
        return counts if share else counts[:0]
    draws = np.random.default_rng(0).random(counts.shape[1])
    return counts[row_sums(counts, draws[counts.indices]) % 1 < share]
