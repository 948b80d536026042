"""Cosines of a new document with all earlier ones, under a vocabulary that grows."""

from array import array
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.evaluate.histograms import THRESHOLD_SAMPLE
from textkin.runtime.jit import kernel
from textkin.text.counts import count_blocks, find_terms
from textkin.text.language import WordRules
from textkin.text.weights import Weights

Vector = dict[str, float]


class GrowingIndex:
    """Sublinear TF-IDF rows of unit length. A term outside the `basis` weighs as if one document held it.

    Adding documents one by one gives, to the last bit, the index that is built from them all at once.
    """

    def __init__(self, texts: list[str], basis: int, rules: WordRules, n_jobs: int | None = None) -> None:
        """Index `texts`, with weights learned from the first `basis` of them."""
        self.rules, self._size = rules, len(texts)
        counts, terms = _count(texts, rules, n_jobs)
        self._weights = Weights.fit(counts[:basis], "sublinear")
        self._idf = dict(zip(terms, self._weights.idf.tolist(), strict=True))
        rows = self._weights.apply(counts, n_jobs, copy=False)
        self.sample = rows[np.linspace(0, basis - 1, min(basis, THRESHOLD_SAMPLE)).astype(int)]
        by_term = rows.tocsc()
        docs, values, starts = by_term.indices.astype(np.uint32), by_term.data, by_term.indptr.tolist()
        self._postings: dict[str, tuple[array, array]] = defaultdict(lambda: (array("I"), array("d")))
        for term, part in zip(terms, map(slice, starts, starts[1:]), strict=True):
            self._postings[term] = array("I", docs[part].tobytes()), array("d", values[part].tobytes())

    def vector(self, text: str) -> Vector:
        counts, terms = _count([text], self.rules, 1)
        idf = np.array([self._idf.get(term, self._weights.unseen_idf) for term in terms], np.float64)
        row = replace(self._weights, idf=idf).apply(counts, 1, copy=False)
        return dict(zip(terms, row.data.tolist(), strict=True))

    def scores(self, vector: Vector) -> np.ndarray:
        scores = np.zeros(self._size)
        for term, weight in vector.items():
            if found := self._postings.get(term):
                _add_products(np.frombuffer(found[0], np.uint32), np.frombuffer(found[1]), weight, scores)
        return scores

    def add(self, vector: Vector) -> None:
        for term, weight in vector.items():
            docs, values = self._postings[term]
            docs.append(self._size)
            values.append(weight)
        self._size += 1


def _count(texts: list[str], rules: WordRules, n_jobs: int | None) -> tuple[sp.csr_array, list[str]]:
    blocks, terms = find_terms(texts, rules, (1, 1), "word", n_jobs)
    return count_blocks(blocks, len(terms), n_jobs), terms


@kernel
def _add_products(docs: Any, values: Any, weight: float, scores: Any) -> None:
    for p in range(len(docs)):
        scores[docs[p]] += weight * values[p]
