"""Measures of shared terms over all terms."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import scipy.sparse as sp

from textkin.engine.elementary import exp
from textkin.engine.formula import product
from textkin.engine.rows import inverse, per_entry
from textkin.measures.base import Total
from textkin.measures.centres import Centres, VectorCentres
from textkin.measures.vector import VectorMeasure, cosine_over_union, over_union, smaller
from textkin.runtime.settings import check_number

if TYPE_CHECKING:
    from textkin.measures.space import Space

_SAME = 1e-9  # where a term has no spread, values this close, relatively, count as equal


class Fuzzy(VectorMeasure):
    name = "fuzzy"
    aliases = ("weighted-jaccard", "ruzicka")
    definition = "Σ min(a, b) / Σ max(a, b)"
    source = "the fuzzy-set form; Maher & Joshi name it"
    bounds = (0, 1)
    metric = "yes"
    by_default = True
    weighting = "relative"
    costly = False
    term = smaller
    finish = over_union


class _SetMeasure(VectorMeasure):
    """A mean has its whole group's vocabulary, so a centre is a summary: each term's share and mean."""

    def centres_from_sums(
        self, space: Space, sums: sp.csr_array, counts: np.ndarray, sizes: np.ndarray
    ) -> Centres:
        sums.data /= counts
        return VectorCentres(space, sums, counts / per_entry(sums, sizes))


class Jaccard(_SetMeasure):
    name = "jaccard"
    definition = "|A ∩ B| / |A ∪ B|, on the sets of terms"
    source = "Jaccard 1901"
    bounds = (0, 1)
    metric = "on sets"
    by_default = True
    weighting = "tf"
    costly = False
    term = product
    finish = over_union
    least_cosine = cosine_over_union

    def prepare(self, matrix: sp.csr_array, space: Space) -> tuple[np.ndarray, np.ndarray]:
        return np.ones(matrix.nnz), np.diff(matrix.indptr).astype(np.float64)


@dataclass
class SMTP(_SetMeasure):
    """`penalty` is λ, the cost of a term that only one document has.

    σ is the standard deviation of a term's non-zero training values. Where it is 0, G is 1 for equal
    values and 0 for others.
    """

    penalty: float = 1.0

    name = "smtp"
    definition = "Σ over A ∩ B of (½ + λ + ½ exp(−((a − b)/σ)²)) / ((1 + λ) |A ∪ B|)"
    source = "Lin, Jiang & Lee 2014"
    bounds = (0, 1)
    by_default = True
    weighting = "tf"
    tuning: ClassVar = {"penalty": (1.0, 0.5, 0.1, 0.01, 0.001, 0.0001)}

    def __post_init__(self) -> None:
        check_number("penalty", self.penalty, 0)

    @property
    def setting(self) -> float:
        return 0.5 / (1 + self.penalty)

    def learn_from(self, total: Total) -> dict[str, np.ndarray]:
        def by_term(rows: sp.csr_array, values: np.ndarray | None) -> np.ndarray:
            return np.bincount(rows.indices, values, rows.shape[1])

        frequencies, sums = total(lambda rows: (by_term(rows, None), by_term(rows, rows.data)))
        per_document = inverse(frequencies)
        means = sums * per_document
        (squares,) = total(lambda rows: (by_term(rows, np.square(rows.data - means[rows.indices])),))
        sigmas = np.sqrt(squares * per_document)
        return {"means": means, "sigmas": np.where(sigmas > _SAME * means, sigmas, 0)}

    def prepare(self, matrix: sp.csr_array, space: Space) -> tuple[np.ndarray, np.ndarray]:
        """Values in units of σ, about the term's mean, where float32 loses nothing that matters."""
        sizes = np.diff(matrix.indptr).astype(np.float64)
        if not space.n_features:
            return matrix.data, sizes
        means, sigmas = (
            space.learned[name].take(matrix.indices, mode="clip") for name in ("means", "sigmas")
        )
        values = (matrix.data - means) * inverse(sigmas)
        known = matrix.indices < space.n_features
        odd = np.flatnonzero((sigmas == 0) & known & (np.abs(matrix.data - means) > _SAME * means))
        values[odd] = _far_apart(matrix.data[odd])
        return values * known, sizes

    def fits_float32(self, values: np.ndarray, stats: np.ndarray) -> bool:
        large = values[np.abs(values) > 200]
        return bool(np.abs(large).max(initial=0) < 2**24 and (large == large.astype(np.float32)).all())

    def magnitudes(self, values: np.ndarray, stats: np.ndarray, space: Space) -> np.ndarray:
        return np.full(len(stats), 4.0)

    @staticmethod
    def term(a: float, b: float) -> tuple[Any, float]:
        return 1, exp((a - b) * (b - a))

    @staticmethod
    def finish(shared: tuple[float, float], x: float, y: float, weight: float) -> float:
        count, likeness = shared
        return (count - weight * (count - likeness)) / (x + y - count)


def _far_apart(weights: np.ndarray) -> np.ndarray:
    """A place for each distinct weight, many σ from the others and from 0. Counts get one that float32 holds."""
    counts = np.rint(weights)
    is_count = (np.abs(weights - counts) <= _SAME * weights) & (counts < 1e9)
    return 16 * np.where(is_count, counts, 1e12 + np.log(weights) // _SAME)
