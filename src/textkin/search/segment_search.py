"""Search a collection that is kept as segments. Scores are those of the whole, whichever rows are allowed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from textkin.engine.results import Neighbors
from textkin.measures.base import Measure
from textkin.measures.learned import TermStatistics
from textkin.measures.probabilistic import BM25
from textkin.measures.space import Points, Space
from textkin.measures.term_vectors import TermVectors
from textkin.runtime.threads import spans
from textkin.search.matches import Matches
from textkin.search.segments import Segment, all_counts, count_terms, counts_of, tally
from textkin.text.language import WordRules
from textkin.text.model import TermModel
from textkin.text.spans import Spans
from textkin.text.weights import Weights

MOST_SCORED = 20_000
"""Past this many documents, a measure with term vectors reranks BM25's best."""
N_CANDIDATES = 200

# Loading every posting costs about as much as one query's own for each this many documents.
_DOCUMENTS_PER_QUERY = 500
_RERANKED_AT_ONCE = 64

type Vocabulary = tuple[Spans, np.ndarray]
"""Terms, and a vector for each."""


def is_on_counts(measure: Measure) -> bool:
    """Whether the measure's rows can be made from an index's counts."""
    model = measure.representation(None) if measure.takes_rows else None
    return isinstance(model, TermModel) and model == TermModel(model.weighting, model.norm, "auto", "auto")


@dataclass(eq=False)
class SegmentSearch:
    """One state of a collection. `allowed` is always ascending rows, or None for all."""

    segments: list[Segment]
    rules: WordRules
    n_jobs: int | None
    _n_asked: int = 0
    _loaded: dict[str, Points] = field(default_factory=dict)

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.concatenate([np.empty(0, np.int64), *(segment.numbers for segment in self.segments)])

    def search(
        self,
        texts: list[str],
        measure: Measure,
        k: int | None,
        threshold: float | None,
        allowed: np.ndarray | None,
    ) -> Matches:
        """Exactly. Without `k`, every match that reaches the threshold."""
        self._n_asked += len(texts)
        rows: np.ndarray | None
        if measure == BM25() and self._n_asked * _DOCUMENTS_PER_QUERY < len(self.numbers):
            points, queries, rows = self._sharing_a_term(texts, allowed)
        else:
            points, rows = self.points(measure), allowed
            queries = points.space.encode(texts, keep_unseen=True)
            points = points if allowed is None else points[allowed]
        return _matches(points, queries, rows, k, threshold)

    def loaded(self, measure: Measure) -> Points | None:
        return self._loaded.get(repr(measure))

    def points(self, measure: Measure) -> Points:
        """Every document, as `fit_points` would give them. Those under the latest measure are kept."""
        if (points := self.loaded(measure)) is None:
            self._loaded.clear()  # frees their memory first
            counts, terms = all_counts(self.segments)
            model = measure.representation(self.n_jobs)
            model.terms, model.rules = terms.strings(), self.rules
            model.weights = Weights.fit(counts, model.weighting, model.norm)
            rows = model.weights.apply(counts, self.n_jobs, copy=False)
            space = Space(
                measure, model, True, rows.shape[1], measure.fit(rows, None, self.n_jobs), self.n_jobs
            )
            points = self._loaded[repr(measure)] = Points(space, rows)
        return points

    def _sharing_a_term(
        self, texts: list[str], allowed: np.ndarray | None
    ) -> tuple[Points, Points, np.ndarray]:
        """For BM25, the queries' terms and one more column for the rest of a document's length are enough."""
        queries, terms = count_terms(texts, self.rules, self.n_jobs)
        counts, (n_docs, frequencies, total) = counts_of(self.segments, terms), tally(self.segments, terms)
        rows = np.flatnonzero(np.diff(counts.indptr))
        rows = rows if allowed is None else np.intersect1d(rows, allowed, assume_unique=True)
        counts, lengths = counts[rows], np.concatenate([segment.lengths for segment in self.segments])[rows]
        counts = sp.hstack([counts, sp.csr_array((lengths - counts.sum(axis=1))[:, None])], format="csr")
        queries.resize(len(texts), counts.shape[1])
        weights = Weights.from_tally(n_docs, np.append(frequencies, 1), total, "bm25", None)
        space = Space(BM25(), None, False, counts.shape[1], weights, self.n_jobs)
        return Points(space, counts), Points(space, queries), rows

    def vocabulary(self, measure: Measure) -> Vocabulary:
        """Learn the measure's term vectors."""
        counts, terms = all_counts(self.segments)
        vectors = measure.fit(counts, None, self.n_jobs).vectors
        return terms.take(vectors.columns), vectors.vectors

    def rerank(
        self,
        texts: list[str],
        measure: Measure,
        k: int | None,
        threshold: float | None,
        allowed: np.ndarray | None,
        vectors_of: Callable[[Spans], TermVectors],
        texts_of: Callable[[np.ndarray], list[str]],
    ) -> Matches:
        """As `search`, but each query is scored against only the documents that BM25 puts first."""
        width = min(max(N_CANDIDATES, 2 * (k or 0)), len(self.numbers))
        parts = []
        for start, stop in spans(len(texts), _RERANKED_AT_ONCE):
            found = self.search(texts[start:stop], BM25(), width, None, allowed)
            rows = np.unique(found.others[found.others >= 0])
            counts, terms = count_terms(
                texts_of(self.numbers[rows]) + texts[start:stop], self.rules, self.n_jobs
            )
            whole = tally(self.segments, terms)
            weights = Weights.from_tally(*whole, "sublinear", "l2"), Weights.from_tally(*whole, "bm25", None)
            learned = TermStatistics(weights[0], vectors_of(terms), weights[1])
            points = Points(Space(measure, None, False, counts.shape[1], learned, self.n_jobs), counts)
            for query in range(stop - start):
                own = np.sort(found.others[(found.queries == query) & (found.others >= 0)])
                asked = points[len(rows) + query : len(rows) + query + 1]
                matches = _matches(points[rows.searchsorted(own)], asked, own, k, threshold)
                parts.append(matches._replace(queries=matches.queries + start + query))
        return Matches(*map(np.concatenate, zip(*parts, strict=True)))


def no_matches(n_queries: int) -> Matches:
    return Matches.of(Neighbors(np.full((n_queries, 1), -1), np.full((n_queries, 1), np.nan)), BM25())


def _matches(
    points: Points, queries: Points, rows: np.ndarray | None, k: int | None, threshold: float | None
) -> Matches:
    """`rows` says where each of `points` stands in the collection."""
    if not len(points):
        return no_matches(len(queries))
    if k is None:
        found = Matches.within(points, queries, threshold or 0.0)
    else:
        found = Matches.of(points.nearest(queries, min(k, len(points))), points.measure, threshold)
    return found if rows is None else found._replace(others=np.append(rows, -1)[found.others])
