"""Pairwise-adaptive similarity with a number of terms chosen for each pair."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.rows import per_entry, with_values
from textkin.errors import InputError
from textkin.measures.base import Measure, ScorePart
from textkin.measures.centres import Centres, Medoids, VectorCentres
from textkin.measures.geometric import PairwiseAdaptive
from textkin.measures.space import Points
from textkin.runtime.jit import kernel
from textkin.runtime.settings import check_number


def ranks_in_rows(matrix: sp.csr_array) -> np.ndarray:
    """Each entry's place in its row, from 0 for the heaviest. Ties go to the lower column."""
    order = np.lexsort((-matrix.data, per_entry(matrix, np.arange(matrix.shape[0]))))
    ranks = np.empty(matrix.nnz, np.int64)
    ranks[order] = np.arange(matrix.nnz) - per_entry(matrix, matrix.indptr[:-1])
    return ranks


@dataclass
class ProportionalAdaptive(Measure):
    """`PairwiseAdaptive` where K is the `share` (ρ) of the shorter document's terms, rounded up."""

    share: float = 0.5

    name = "proportional-adaptive"
    definition = "cosine over the ⌈ρ min(|A|, |B|)⌉ heaviest terms of a and of b"
    source = "D'hondt et al. 2010; the rule for K is ours"
    bounds = (0, 1)
    takes_rows = True

    def __post_init__(self) -> None:
        if not check_number("share", self.share, 0, 1):
            raise InputError("share must be above 0")

    def representation(self, n_jobs: int | None) -> Any:
        return PairwiseAdaptive().representation(n_jobs)

    def read_matrix(self, data: Any) -> sp.csr_array:
        return PairwiseAdaptive().read_matrix(data)

    def is_blank(self, points: Points) -> np.ndarray:
        return np.diff(points.features[:, : points.space.n_features].indptr) == 0

    def centres(self, points: Points, labels: np.ndarray, k: int) -> Centres:
        """Means, which stand in as documents."""
        means = PairwiseAdaptive().centres(points, labels, k)
        assert isinstance(means, VectorCentres)
        return Medoids(Points(points.space, means.matrix))

    def score_parts(self, query: Points, other: Points) -> Iterator[ScorePart]:
        shorter = min(query.features.nnz, other.features.nnz)  # for one pair, K is fixed
        fixed = PairwiseAdaptive(max(1, math.ceil(round(self.share * shorter, 9))))
        return fixed.score_parts(query.under(fixed), other.under(fixed))

    def scorer(self, corpus: Points) -> Callable[[Points], np.ndarray]:
        matrix, n_terms = corpus.features, corpus.space.n_features
        ranks, docs = self._ranked(matrix)
        by_term = with_values(matrix, np.arange(matrix.nnz))[:, :n_terms].tocsc()
        postings = _entries(by_term, matrix.data[by_term.data], ranks[by_term.data])

        def score(queries: Points) -> np.ndarray:
            rows, scores = queries.features, np.zeros((len(queries), len(corpus)))
            ranks, asked = self._ranked(rows)
            _score(
                _entries(rows, rows.data, ranks), asked, postings, docs, np.zeros((len(corpus), 3)), scores
            )
            return scores

        return score

    def _ranked(self, matrix: sp.csr_array) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """Entries' ranks; and for the rows, their K, their offsets, and their sums of the heaviest squares."""
        ranks, starts = ranks_in_rows(matrix), matrix.indptr.astype(np.int64)
        squares = np.empty(matrix.nnz)
        squares[ranks + per_entry(matrix, starts[:-1])] = np.square(matrix.data)
        _accumulate_rows(starts, squares)
        limits = np.ceil(np.round(self.share * np.diff(starts), 9))  # 0.1 * 30 is a little over 3
        return ranks, (limits.astype(np.int64).clip(min=1), starts, squares)


def _entries(matrix: Any, values: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, ...]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), values, ranks.astype(np.int32)


@kernel
def _accumulate_rows(starts: Any, values: Any) -> None:
    for row in range(len(starts) - 1):
        for p in range(starts[row] + 1, starts[row + 1]):
            values[p] += values[p - 1]


@kernel
def _score(entries: Any, queries: Any, postings: Any, corpus: Any, sums: Any, scores: Any) -> None:
    _, terms, query_values, query_ranks = entries
    query_limits, query_starts, query_squares = queries
    term_starts, docs, values, ranks = postings
    limits, starts, squares = corpus
    for q in range(len(query_limits)):
        for entry in range(query_starts[q], query_starts[q + 1]):
            term, a, rank = np.int64(terms[entry]), query_values[entry], query_ranks[entry]
            if term >= len(term_starts) - 1:
                continue
            for p in range(np.uint64(term_starts[term]), np.uint64(term_starts[term + 1])):
                d, b = docs[p], values[p]
                k = min(query_limits[q], limits[d])
                in_a, in_b = rank < k, ranks[p] < k
                sums[d, 0] += a * b * (in_a | in_b)
                sums[d, 1] += a * a * (in_b > in_a)
                sums[d, 2] += b * b * (in_a > in_b)
        for doc in range(len(limits)):
            if sums[doc, 0]:
                last = min(query_limits[q], limits[doc]) - 1
                x, y = query_squares[query_starts[q] + last], squares[starts[doc] + last]
                scores[q, doc] = min(1.0, sums[doc, 0] / np.sqrt((x + sums[doc, 1]) * (y + sums[doc, 2])))
            sums[doc, 0] = sums[doc, 1] = sums[doc, 2] = 0
