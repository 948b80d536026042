"""Measures from information theory and probabilistic retrieval."""

import math
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from textkin.engine.elementary import log
from textkin.engine.formula import as_summed, product
from textkin.engine.rows import Rows, row_sums, with_values
from textkin.measures.base import Total
from textkin.measures.vector import VectorMeasure, over_mean, shares_of_total, smaller
from textkin.text.weights import Weights, tally_counts

if TYPE_CHECKING:
    from textkin.measures.space import Points, Space

_HALF_LOG2_E = 0.5 / math.log(2)


class _OnDistributions(VectorMeasure):
    def averaged(self, points: Points) -> sp.csr_array:
        return with_values(points.features, shares_of_total(points.features))


class JensenShannon(_OnDistributions):
    """The averaged Kullback–Leibler divergence, in bits."""

    name = "jensen-shannon"
    aliases = ("averaged-kl",)
    definition = "½ KL(p ‖ m) + ½ KL(r ‖ m), for p = a/Σa, r = b/Σb, m = (p + r)/2"
    source = "after Huang 2008"
    bounds = (0, 1)
    metric = "its square root"
    is_distance = by_default = True

    def prepare(self, matrix: sp.csr_array, space: Space) -> tuple[np.ndarray, np.ndarray]:
        return shares_of_total(matrix), np.zeros(matrix.shape[0])

    @staticmethod
    def term(p: float, r: float) -> float:
        return p * log(p) + r * log(r) - (p + r) * log(p + r)

    @staticmethod
    def finish(shared: float, x: float, y: float) -> float:
        return 1 + _HALF_LOG2_E * shared


class HuangKL(VectorMeasure):
    """As published. Terms that only one document has add nothing, so unrelated documents are at distance 0."""

    name = "huang-kl"
    definition = "Σ over A ∩ B of (a² ln(a/w) + b² ln(b/w)) / (a + b), for w = (a² + b²)/(a + b)"
    source = "Huang 2008"
    bounds = (0, math.inf)
    is_distance = True
    norm = "l2"
    finish = as_summed

    @staticmethod
    def term(a: float, b: float) -> float:
        # a/w = 1 + b(a − b)/(a² + b²): the logarithms see exactly 1 when a equals b.
        share = (a - b) / (a * a + b * b)
        one = a / a
        return (a * a * log(one + b * share) + b * b * log(one - a * share)) / (a + b)

    def fits_float32(self, values: np.ndarray, stats: np.ndarray) -> bool:
        return super().fits_float32(values, stats) and bool(values.max(initial=0) < 1e4)

    def magnitudes(self, values: np.ndarray, stats: np.ndarray, space: Space) -> np.ndarray:
        return np.full(len(stats), 8 * max(values.max(initial=0), space.learned))

    def learn_from(self, total: Total) -> float:
        return float(total(lambda features: (features.data.max(initial=0),), np.maximum)[0])


class ITSim(_OnDistributions):
    """Give it counts: it has an idf of its own."""

    name = "it-sim"
    definition = "2 Σ min(u, v) / (Σu + Σv), for u = ln(N/df) a/Σa and v likewise"
    source = "Aslam & Frost 2003"
    bounds = (0, 1)
    by_default = True
    weighting = "tf"
    costly = False
    term = smaller
    finish = over_mean

    def learn_from(self, total: Total) -> np.ndarray:
        n_docs, frequencies, length = total(tally_counts)
        weights = Weights.from_tally(n_docs, frequencies, length, "tfidf-plain", None)
        return np.append(weights.idf, weights.unseen_idf)

    def prepare(self, matrix: sp.csr_array, space: Space) -> tuple[np.ndarray, np.ndarray]:
        values = shares_of_total(matrix) * space.learned.take(matrix.indices, mode="clip")
        totals = row_sums(matrix, values)
        return values, np.where(totals > 0, totals, np.nan)


class BM25(VectorMeasure):
    """Give it counts. It ranks neighbours, but is unbounded and asymmetric, so it has no distance."""

    name = "bm25"
    definition = "Σ (the query's count) (the document's BM25 weight), k1 = 1.2, b = 0.75"
    source = "Robertson et al. 1994"
    bounds = (0, math.inf)
    symmetric = False
    by_default = True
    weighting = "tf"
    costly = False
    term = product
    finish = as_summed

    def learn_from(self, total: Total) -> Weights:
        n_docs, frequencies, length = total(tally_counts)
        return Weights.from_tally(int(n_docs), frequencies, float(length), "bm25", None)

    def prepare(self, matrix: sp.csr_array, space: Space) -> tuple[np.ndarray, np.ndarray]:
        # The floor keeps a weight from underflowing to 0, which would drop its entry.
        counts = with_values(matrix, np.maximum(matrix.data, 1e-200))
        return space.learned.apply(counts, space.n_jobs).data, np.zeros(matrix.shape[0])

    def as_queries(self, points: Points) -> Rows:
        return self.rows(points.features, points.space, lambda rows, _: (rows.data, np.zeros(rows.shape[0])))
