"""Measures of distance and angle between rows of weights."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.formula import as_summed
from textkin.engine.groups import group_medians
from textkin.engine.heap import offer
from textkin.engine.rows import inverse, per_entry, row_sums, with_values
from textkin.measures.centres import Centres, VectorCentres
from textkin.measures.vector import (
    DotMeasure,
    VectorMeasure,
    cosine_over_union,
    over_mean,
    over_union,
)
from textkin.runtime.jit import kernel
from textkin.runtime.settings import check_whole
from textkin.runtime.threads import run_blocks, spans

if TYPE_CHECKING:
    from textkin.measures.space import Points, Space


class Cosine(DotMeasure):
    name = "cosine"
    definition = "a·b / (‖a‖ ‖b‖)"
    source = "Maher & Joshi"
    bounds = (-1, 1)
    signed = by_default = is_cosine = True
    norm = "l2"
    finish = as_summed
    least_cosine = float

    @staticmethod
    def normalise(totals: np.ndarray, squares: np.ndarray, n_terms: int) -> tuple[np.ndarray, np.ndarray]:
        return inverse(np.sqrt(np.abs(squares))), np.zeros_like(squares)

    def unit_rows(self, points: Points) -> sp.csr_array:
        return self.averaged(points)


class Euclidean(DotMeasure):
    """On counts, as in the surveys: on rows of unit length it would only repeat cosine."""

    name = "euclidean"
    aliases = ("l2",)
    definition = "√Σ(a − b)²"
    source = "Maher & Joshi"
    bounds = (0, math.inf)
    metric = "yes"
    is_distance = signed = has_origin = squared = by_default = favours_small_stats = True
    weighting = "tf"

    @staticmethod
    def finish(dot: float, x: float, y: float) -> float:
        return x + y - (dot + dot)

    @staticmethod
    def gap(a: float, b: float) -> float:
        return (a - b) * (a - b)

    def magnitudes(self, values: np.ndarray, stats: np.ndarray, space: Space) -> np.ndarray:
        return 2 * stats  # ‖b‖ ≤ ‖a‖ + d, so ‖a‖² + ‖b‖² ≤ 3‖a‖² + 2d²


class Manhattan(VectorMeasure):
    name = "manhattan"
    aliases = ("l1", "cityblock")
    definition = "Σ|a − b|"
    source = "Minkowski's L1"
    bounds = (0, math.inf)
    metric = "yes"
    is_distance = signed = has_origin = by_default = favours_small_stats = True
    norm = "l1"
    costly = False

    @staticmethod
    def row(weights: np.ndarray) -> np.ndarray:
        return np.abs(weights)

    @staticmethod
    def term(a: float, b: float) -> float:
        return abs(a) + abs(b) - abs(a - b)

    @staticmethod
    def finish(saved: float, x: float, y: float) -> float:
        return x + y - saved

    @staticmethod
    def gap(a: float, b: float) -> float:
        return abs(a - b)

    def magnitudes(self, values: np.ndarray, stats: np.ndarray, space: Space) -> np.ndarray:
        return 2 * stats

    def centres(self, points: Points, labels: np.ndarray, k: int) -> Centres:
        return VectorCentres(points.space, group_medians(points.features, labels, k))


class Tanimoto(DotMeasure):
    name = "tanimoto"
    aliases = ("extended-jaccard",)
    definition = "a·b / (‖a‖² + ‖b‖² − a·b)"
    source = "Tanimoto 1958"
    bounds = (0, 1)
    metric = "on binary rows"
    by_default = True
    norm = "l2"
    finish = over_union
    least_cosine = cosine_over_union


class Dice(DotMeasure):
    name = "dice"
    definition = "2 a·b / (‖a‖² + ‖b‖²)"
    source = "Dice 1945"
    bounds = (0, 1)
    by_default = True
    norm = "l2"
    finish = over_mean
    least_cosine = float


class Pearson(DotMeasure):
    """A constant row matches nothing. A query's unseen terms add to its spread, not to its mean."""

    name = "pearson"
    aliases = ("correlation",)
    definition = "the correlation of a and b over all terms"
    source = "Huang 2008"
    bounds = (-1, 1)
    signed = by_default = favours_small_stats = True

    @staticmethod
    def normalise(totals: np.ndarray, squares: np.ndarray, n_terms: int) -> tuple[np.ndarray, np.ndarray]:
        offsets = totals / math.sqrt(max(n_terms, 1))
        scales = inverse(np.sqrt(np.maximum(squares - offsets**2, 0)))
        return scales, np.where(scales > 0, offsets * scales, np.nan)

    @staticmethod
    def finish(dot: float, x: float, y: float) -> float:
        return dot - x * y

    def prepare(self, matrix: sp.csr_array, space: Space) -> tuple[np.ndarray, np.ndarray]:
        # A row with every term may lie far from zero, where the sums cancel. A shift changes no correlation.
        lengths = np.diff(matrix.indptr)
        full = (lengths == matrix.shape[1]) & (lengths == space.n_features) & (lengths > 0)
        if full.any():
            shifts = np.where(full, np.append(matrix.data, 0)[matrix.indptr[:-1]], 0)
            matrix = with_values(matrix, matrix.data - per_entry(matrix, shifts))
        return super().prepare(matrix, space)

    def magnitudes(self, values: np.ndarray, stats: np.ndarray, space: Space) -> np.ndarray:
        return 5 * (1 + np.abs(stats))

    def fits_float32(self, values: np.ndarray, stats: np.ndarray) -> bool:
        return bool(np.abs(stats).max(initial=0) < 4)  # which keeps |x y| within `magnitudes`


@dataclass
class PairwiseAdaptive(VectorMeasure):
    """Cosine over the `n_terms` heaviest terms of either document. Ties go to the lower term."""

    n_terms: int = 50

    name = "pairwise-adaptive"
    definition = "cosine over the K heaviest terms of a and of b"
    source = "D'hondt et al. 2010"
    bounds = (0, 1)
    by_default = True

    def __post_init__(self) -> None:
        check_whole("n_terms", self.n_terms)

    def prepare(self, matrix: sp.csr_array, space: Space) -> tuple[np.ndarray, np.ndarray]:
        values = -matrix.data  # the sign says whether a term is among its row's heaviest
        indptr, room = matrix.indptr.astype(np.int64), min(self.n_terms, max(1, matrix.shape[1]))

        def flip(span: tuple[int, int]) -> None:
            _flip_heaviest(indptr[span[0] : span[1] + 1], values, np.empty(room), np.empty(room, np.int64))

        run_blocks(flip, spans(matrix.shape[0], 1024), space.n_jobs)
        return values, row_sums(matrix, np.square(np.maximum(values, 0)))

    @staticmethod
    def term(a: float, b: float) -> tuple[float, float, float]:
        zero = a - a
        return (
            abs(a * b) if max(a, b) > 0 else zero,
            a * a if (a < 0) & (b > 0) else zero,
            b * b if (b < 0) & (a > 0) else zero,
        )

    @staticmethod
    def finish(shared: tuple[float, float, float], x: float, y: float) -> float:
        dot, more_x, more_y = shared
        return dot / np.sqrt((x + more_x) * (y + more_y))


@kernel
def _flip_heaviest(indptr: Any, values: Any, weights: Any, entries: Any) -> None:
    for row in range(len(indptr) - 1):
        if indptr[row + 1] - indptr[row] <= len(weights):
            for p in range(indptr[row], indptr[row + 1]):
                values[p] = -values[p]
            continue
        for n in range(len(weights)):
            weights[n], entries[n] = 0, -1
        for p in range(indptr[row], indptr[row + 1]):
            offer(weights, entries, -values[p], p)
        for p in entries:
            if p >= 0:
                values[p] = -values[p]
