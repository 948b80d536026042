"""Cosines of a new document with all earlier ones, under a vocabulary that grows."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.evaluate.histograms import THRESHOLD_SAMPLE
from textkin.runtime.jit import kernel
from textkin.text.counts import count_blocks, find_terms
from textkin.text.language import WordRules
from textkin.text.weights import Weights

_START, _END, _LIMIT = range(3)


class Vector(NamedTuple):
    """In the order of the terms' spelling. Their numbers hold only in the index that gave them."""

    terms: np.ndarray
    weights: np.ndarray


class GrowingIndex:
    """Sublinear TF-IDF rows of unit length. A term outside the `basis` weighs as if one document held it.

    Adding documents one by one gives, to the last bit, the index that is built from them all at once.
    Each term's postings are a stretch of one pool. A stretch that is full moves to the pool's end.
    """

    def __init__(self, texts: list[str], basis: int, rules: WordRules, n_jobs: int | None = None) -> None:
        """Index `texts`, with weights learned from the first `basis` of them."""
        self.rules, self._size = rules, len(texts)
        counts, terms = _count(texts, rules, n_jobs)
        self._weights = Weights.fit(counts[:basis], "sublinear")
        self._idf = np.append(self._weights.idf, self._weights.unseen_idf)
        self._numbers = dict(zip(terms, range(len(terms)), strict=True))
        rows = self._weights.apply(counts, n_jobs, copy=False)
        self.sample = rows[np.linspace(0, basis - 1, min(basis, THRESHOLD_SAMPLE)).astype(int)]
        by_term = rows.tocsc()
        starts = by_term.indptr.astype(np.int64)
        self._stretches = np.column_stack([starts[:-1], starts[1:], starts[1:]])
        self._docs, self._values, self._used = by_term.indices.astype(np.uint32), by_term.data, by_term.nnz
        self._ready: dict[str, Vector] = {}

    def vector(self, text: str, upcoming: Iterable[str] = ()) -> Vector:
        """Counting many texts costs little more than one, so the `upcoming` ones are made ready too."""
        if text not in self._ready:
            texts = [text, *islice(upcoming, self._size // 4)]  # more would outlast this index
            self._ready = dict(zip(texts, self._vectors(texts), strict=True))
        return self._ready[text]

    def _vectors(self, texts: list[str]) -> list[Vector]:
        counts, terms = _count(texts, self.rules, 1)
        known = self._numbers
        numbers = np.array([known.setdefault(term, len(known)) for term in terms], np.int64)
        self._stretches = _with_room(self._stretches, len(known))
        rows = replace(self._weights, idf=self._idf.take(numbers, mode="clip")).apply(counts, 1, copy=False)
        numbers, starts = numbers[rows.indices], rows.indptr.tolist()
        return [Vector(numbers[part], rows.data[part]) for part in map(slice, starts, starts[1:])]

    def scores(self, vector: Vector) -> np.ndarray:
        scores = np.zeros(self._size)
        _add_products(*vector, self._stretches, self._docs, self._values, scores)
        return scores

    def add(self, vector: Vector) -> None:
        while True:
            needed = _append(*vector, self._size, self._stretches, self._docs, self._values, self._used)
            if needed <= len(self._docs):
                break
            self._docs, self._values = _with_room(self._docs, needed), _with_room(self._values, needed)
        self._used = needed
        self._size += 1


def _count(texts: list[str], rules: WordRules, n_jobs: int | None) -> tuple[sp.csr_array, list[str]]:
    blocks, terms = find_terms(texts, rules, (1, 1), "word", n_jobs)
    return count_blocks(blocks, len(terms), n_jobs), terms


def _with_room(array: np.ndarray, length: int) -> np.ndarray:
    if length <= len(array):
        return array
    longer = np.zeros((3 * length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


@kernel
def _add_products(terms: Any, weights: Any, stretches: Any, docs: Any, values: Any, scores: Any) -> None:
    for i in range(len(terms)):
        weight = weights[i]
        for p in range(np.uint64(stretches[terms[i], _START]), np.uint64(stretches[terms[i], _END])):
            scores[docs[p]] += weight * values[p]


@kernel
def _append(terms: Any, weights: Any, doc: int, stretches: Any, docs: Any, values: Any, used: int) -> int:
    """Returns how much of the pool is then used. If that is more than there is, nothing has changed."""
    needed = used
    for term in terms:
        if stretches[term, _END] == stretches[term, _LIMIT]:
            needed += (stretches[term, _END] - stretches[term, _START]) * 3 // 2 + 2
    if needed > len(docs):
        return needed
    for i in range(len(terms)):
        term = terms[i]
        start, end = stretches[term, _START], stretches[term, _END]
        if end == stretches[term, _LIMIT]:
            length = end - start
            for p in range(length):
                docs[used + p], values[used + p] = docs[start + p], values[start + p]
            stretches[term, _START], end = used, used + length
            used += length * 3 // 2 + 2
            stretches[term, _LIMIT] = used
        docs[end], values[end], stretches[term, _END] = doc, weights[i], end + 1
    return used
