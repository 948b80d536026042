"""Which documents lie in one broad theme, judged by term vectors that are learned from the corpus.

The runs cut a large topic as readily as they part two topics, and their votes cannot tell the two cuts apart.
The graph of nearest neighbours can: few links cross a real border. So each document's vector is averaged with
its neighbours' many times over, after which vectors are alike within a theme, and differ only across a border.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.engine.rows import inverse
from textkin.evaluate.cohesion import indicators
from textkin.measures.term_vectors import fit_term_vectors
from textkin.runtime.threads import single_threaded_blas, spans

FEWEST_DOCUMENTS = 300  # a smaller graph has no borders to find
FEWEST_TERMS = 8  # a document, on average. On shorter texts another round of runs does more

_TEMPERATURE, _PASSES = 0.3, 3
_GRAPH_DOCUMENTS, _N_LINKS, _N_STEPS = 3_000, 7, 48
_BLOCK_ROWS = 512


class Themes(NamedTuple):
    """A unit vector for each of some documents."""

    rows: np.ndarray
    vectors: np.ndarray

    @classmethod
    def learn(cls, rows: sp.csr_array, rng: np.random.Generator) -> Themes:
        """From sublinear TF-IDF. All rows teach the term vectors, and a sample makes the graph."""
        terms = fit_term_vectors(
            rows, temperatures=[_TEMPERATURE], passes=_PASSES, seed=int(rng.integers(2**31))
        )
        picked = np.sort(rng.permutation(rows.shape[0])[:_GRAPH_DOCUMENTS])
        vectors = terms.encode(rows[picked], 1)
        steps = _transitions(vectors)
        for _ in range(_N_STEPS):
            vectors = steps @ vectors
        return cls(picked, vectors * inverse(np.linalg.norm(vectors, axis=1, keepdims=True)))

    def means(self, groups: np.ndarray, agreement: np.ndarray) -> np.ndarray:
        """Each group's mean vector. One with no document here borrows from the groups that it agrees with."""
        members = indicators(groups[:, None])[self.rows]
        sums, counts = members.T @ self.vectors, members.sum(axis=0)
        if len(absent := np.flatnonzero(counts == 0)):
            weights = sp.csr_array(agreement[absent])
            sums[absent], counts[absent] = weights @ sums, weights @ counts
        return sums * inverse(counts)[:, None]


def _transitions(vectors: np.ndarray) -> sp.csr_array:
    """A random walk's step from each document to itself, its nearest, and those to which it is among the nearest.

    The engine's search would be compiled and loaded for this alone, which takes longer than the product.
    """
    n, nearest = len(vectors), []
    with single_threaded_blas():
        for start, stop in spans(n, _BLOCK_ROWS):
            nearest.append(
                np.argpartition(vectors[start:stop] @ vectors.T, -_N_LINKS - 1)[:, -_N_LINKS - 1 :]
            )
    targets = np.vstack(nearest).ravel()
    links = sp.csr_array(
        (np.ones(len(targets), np.float32), targets, np.arange(n + 1) * (_N_LINKS + 1)), (n, n)
    )
    links += links.T
    return sp.csr_array(links / links.sum(axis=1)[:, None])
