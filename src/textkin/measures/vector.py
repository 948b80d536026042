"""Measures that are a sum over shared terms, finished with one statistic of each row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import scipy.sparse as sp

from textkin.engine.centres import CentreTable, RunningSums, closest_centres, precision
from textkin.engine.formula import Formula, product
from textkin.engine.groups import group_sizes, group_sums
from textkin.engine.index import VectorIndex
from textkin.engine.rows import Rows, count_outside, inverse, per_entry, row_moments, row_sums, with_values
from textkin.errors import InputError
from textkin.measures.base import Measure, ScorePart
from textkin.measures.centres import Centres, VectorCentres
from textkin.measures.shares import term_shares
from textkin.text.matrices import as_matrix, describe_entry
from textkin.text.model import TermModel

if TYPE_CHECKING:
    from textkin.measures.space import Points, Space


@dataclass
class VectorMeasure(Measure):
    """score(a, b) = finish(Σ term(a_j, b_j) over shared terms, Σ row(a), Σ row(b)).

    `term` and `finish` are compiled by Numba; `term` may return two or three numbers, to be summed apart.
    `row` is a NumPy expression of an array of weights. All three are plain functions, without `self`.
    """

    term: ClassVar[Any]
    finish: ClassVar[Any]
    gap: ClassVar[Any] = None
    weighting: ClassVar[str] = "tfidf"
    norm: ClassVar[str | None] = None
    """With `weighting`: how texts become rows when the caller gives no vectorizer."""
    costly: ClassVar[bool] = True
    """False for a `term` of one or two operations."""
    takes_rows = sums_terms = True

    @staticmethod
    def row(weights: np.ndarray) -> np.ndarray:
        return weights

    def __init_subclass__(cls) -> None:
        for name in ("row", "term", "finish"):
            code = getattr(vars(cls).get(name), "__code__", None)
            if code and code.co_varnames[:1] == ("self",):
                raise InputError(f"{cls.__name__} must declare {name} without self, as a plain function")

    @property
    def setting(self) -> float:
        """A fourth argument for `finish`, if it takes one."""
        return 0.0

    @property
    def formula(self) -> Formula:
        kind = type(self)
        if not (hasattr(kind, "term") and hasattr(kind, "finish")):
            raise InputError(f"{self} must declare term(a, b) and finish(shared, x, y)")
        return Formula(
            kind.term,
            kind.finish,
            self.bounds,
            self.is_distance,
            self.setting,
            kind.gap,
            self.squared,
            self.costly,
            # Only for our own measures: a user may have left the default by mistake.
            symmetric=self.symmetric and kind.__module__.startswith("textkin."),
            # Not inherited, as a subclass may score otherwise.
            favours_small_stats=vars(kind).get("favours_small_stats", False),
            least_cosine=vars(kind).get("least_cosine"),
        )

    def prepare(self, matrix: sp.csr_array, space: Space) -> tuple[np.ndarray, np.ndarray]:
        """The value that `term` sees for each stored entry, and each row's statistic (NaN: matches nothing)."""
        return matrix.data, row_sums(matrix, np.broadcast_to(type(self).row(matrix.data), matrix.data.shape))

    def magnitudes(self, values: np.ndarray, stats: np.ndarray, space: Space) -> np.ndarray:
        """See `Rows.magnitudes`."""
        return np.full(len(stats), float(np.isfinite(self.bounds).all()))

    def fits_float32(self, values: np.ndarray, stats: np.ndarray) -> bool:
        """Whether float32 may screen. We know how our own formulas round, but not a user's."""
        return self.formula.is_built_in and not count_outside(values, 1e-8, 1e8)

    def rows(self, matrix: sp.csr_array, space: Space, prepare: Any = None) -> Rows:
        values, stats = (prepare or self.prepare)(matrix, space)
        blank = np.isnan(stats)
        stats = np.where(blank, 0.0, stats)
        if space.from_text or not self.has_origin:
            blank |= lacks_known_terms(matrix, space.n_features)
        return Rows(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32, copy=False).view(np.uint32),
            values,
            stats,
            self.magnitudes(values, stats, space),
            blank,
            self.fits_float32(values, stats),
        )

    def representation(self, n_jobs: int | None) -> Any:
        return TermModel(self.weighting, self.norm, stop_words="auto", stem="auto", n_jobs=n_jobs)

    def read_matrix(self, data: Any) -> sp.csr_array:
        if not self.takes_rows:
            return super().read_matrix(data)
        return weights_matrix(data, self)

    def is_blank(self, points: Points) -> np.ndarray:
        return points.rows.blank

    def index(self, corpus: Points) -> VectorIndex:
        return VectorIndex(corpus.rows, corpus.space.n_features, self.formula, corpus.space.n_jobs)

    def as_queries(self, points: Points) -> Rows:
        return points.rows

    @property
    def has_terms(self) -> bool:
        return not self.downloads  # a pretrained model's dimensions are no terms

    @property
    def explains(self) -> bool:
        return self.has_terms

    def score_parts(self, query: Points, other: Points) -> Iterator[ScorePart]:
        score = other.block(query)[0, 0]
        for column, side, share in term_shares(self.formula, query.as_queries, other.rows):
            yield other.space.term(column), side, share * score

    def centres(self, points: Points, labels: np.ndarray, k: int) -> Centres:
        return self._centres_of(self.averaged(points), points.space, labels, k)

    def centres_from_sums(
        self, space: Space, sums: sp.csr_array, counts: np.ndarray, sizes: np.ndarray
    ) -> Centres:
        sums.data /= per_entry(sums, sizes)
        sums.eliminate_zeros()
        return VectorCentres(space, sums)

    @property
    def has_summed_centres(self) -> bool:
        return type(self).centres is VectorMeasure.centres

    @property
    def has_mean_centres(self) -> bool:
        return self.has_summed_centres and type(self).centres_from_sums is VectorMeasure.centres_from_sums

    def contrasted_centres(self, points: Points, labels: np.ndarray, k: int, gamma: float) -> Centres:
        """max(0, each group's mean - gamma * the mean of the other groups' rows)."""
        if not self.has_mean_centres or points.features.data.min(initial=0) < 0:
            raise InputError(
                f"gamma needs centres that are means of non-negative rows; under {self} use gamma=0"
            )
        means, sizes = group_sums(self.averaged(points), labels, k)[0], group_sizes(labels, k)
        rest = (means.sum(axis=0)[means.indices] - means.data) * per_entry(
            means, inverse(sizes.sum() - sizes)
        )
        means.data = np.maximum(means.data / per_entry(means, sizes) - gamma * rest, 0)
        means.eliminate_zeros()
        return VectorCentres(points.space, means)

    def reassigner(self, points: Points, k: int) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        if not self.has_summed_centres:
            return super().reassigner(points, k)
        matrix = self.averaged(points)
        return lambda labels: self._centres_of(matrix, points.space, labels, k).closest(points)


@dataclass
class DotMeasure(VectorMeasure):
    """A dot product of rescaled rows. BLAS serves it on dense input, and k-means keeps running sums."""

    term = product
    costly = False
    is_dot_product = True

    @staticmethod
    def normalise(totals: np.ndarray, squares: np.ndarray, n_terms: int) -> tuple[np.ndarray, np.ndarray]:
        """From each row's Σa and Σa²: the factor that rescales it, and its statistic."""
        return np.ones_like(squares), squares

    def prepare(self, matrix: sp.csr_array, space: Space) -> tuple[np.ndarray, np.ndarray]:
        scales, stats = self.normalise(*row_moments(matrix, space.n_features), space.n_features)
        values = per_entry(matrix, scales)
        return np.multiply(values, matrix.data, out=values), stats

    def fits_float32(self, values: np.ndarray, stats: np.ndarray) -> bool:
        """A tiny weight, which embeddings often have, is harmless in a row of ordinary size."""
        return self.formula.is_built_in and not count_outside(stats, 1e-16, 1e16)

    def averaged(self, points: Points) -> sp.csr_array:
        return with_values(points.features, points.rows.values)

    def reassigner(self, points: Points, k: int) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        formula, space = self.formula, points.space
        sums = RunningSums(points.rows, space.n_features, k, precision(formula, points.rows))

        def reassign(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            sums.move_to(labels)
            return closest_centres(formula, points.rows, self.table_of_means(sums, labels), space.n_jobs)

        return reassign

    def table_of_means(self, sums: RunningSums, labels: np.ndarray) -> CentreTable:
        share = inverse(group_sizes(labels, len(sums.totals)))
        scales, stats = self.normalise(sums.totals * share, sums.squares * share**2, len(sums.table.values))
        sums.table.scales[:], sums.table.stats[:] = scales * share, stats
        return sums.table


def weights_matrix(data: Any, measure: Measure) -> sp.csr_array:
    matrix = as_matrix(data)
    if not measure.signed and matrix.data.min(initial=0) < 0:
        raise InputError(
            f"Negative values in data: {describe_entry(matrix, int(matrix.data.argmin()))}, which {measure} "
            "cannot take. Cosine, euclidean, manhattan and pearson accept signed values"
        )
    return matrix


def lacks_known_terms(matrix: sp.csr_array, n_terms: int) -> np.ndarray:
    """Which rows are empty or have only unseen terms, which come last."""
    lacks = np.diff(matrix.indptr) == 0
    lacks[~lacks] = matrix.indices[matrix.indptr[:-1][~lacks]] >= n_terms
    return lacks


def plain_rows(matrix: sp.csr_array, n_terms: int) -> Rows:
    """For a dot product of the values as they are, which must be of ordinary size."""
    size, blank = matrix.shape[0], lacks_known_terms(matrix, n_terms)
    terms = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return Rows(
        matrix.indptr.astype(np.int64), terms, matrix.data, np.zeros(size), np.ones(size), blank, True
    )


def shares_of_total(matrix: sp.csr_array) -> np.ndarray:
    """Each entry over its row's sum."""
    return matrix.data / per_entry(matrix, row_sums(matrix, matrix.data))


def over_union(shared: float, x: float, y: float) -> float:
    return shared / (x + y - shared)


def cosine_over_union(score: float) -> float:
    """a·b / (‖a‖² + ‖b‖² − a·b) = s gives a·b = s (‖a‖² + ‖b‖²) / (1 + s) ≥ 2s ‖a‖ ‖b‖ / (1 + s)."""
    return 2 * score / (1 + score)


def smaller(a: float, b: float) -> float:
    return min(a, b)


def over_mean(shared: float, x: float, y: float) -> float:
    return (shared + shared) / (x + y)
