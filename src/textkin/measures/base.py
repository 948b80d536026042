"""What every measure declares, whatever it compares."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np
import scipy.sparse as sp

from textkin.engine.block_index import BlockIndex
from textkin.engine.groups import group_sizes, group_sums
from textkin.engine.index import SearchIndex
from textkin.errors import InputError
from textkin.measures.centres import Centres, Medoids

if TYPE_CHECKING:
    from textkin.measures.space import Points, Space


type ScorePart = tuple[str, str, float]
"""A term or phrase; where it is found, as "both", "first" or "second"; and its part of a score."""


class Total(Protocol):
    def __call__(self, tally: Callable[[Any], tuple[Any, ...]], combine: Any = np.add) -> tuple[Any, ...]:
        """`tally(features)` for each part of the training documents, combined item by item."""


@dataclasses.dataclass
class Measure:
    """A representation of documents plus a comparison. Its dataclass fields are its settings.

    A sum over shared terms subclasses `VectorMeasure`. Any other similarity supplies `representation`
    and `scorer`; every search and learner then works, with medoids as centres.
    """

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    definition: ClassVar[str] = ""
    source: ClassVar[str] = ""
    bounds: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    is_distance: ClassVar[bool] = False
    symmetric: ClassVar[bool] = True
    metric: ClassVar[str] = "no"
    """Whether the distance, or 1 - similarity, obeys the metric axioms."""
    signed: ClassVar[bool] = False
    """Whether negative weights make sense."""
    by_default: ClassVar[bool] = False
    """Whether `compare` tries it unasked."""
    downloads: ClassVar[bool] = False
    """Whether using it may fetch a model. Such a measure runs only when it is named."""
    tuning: ClassVar[dict[str, tuple[float, ...]]] = {}
    """Values of a setting that `compare` chooses among, the preferred first."""
    takes_rows: ClassVar[bool] = False
    """Whether a matrix, or a vectorizer's rows, can stand in for its own representation."""
    has_origin: ClassVar[bool] = False
    """Whether a matrix's zero row is a point like any other."""
    squared: ClassVar[bool] = False
    """Whether the arithmetic yields the square of the distance. k-means then minimises that square."""
    sums_terms: ClassVar[bool] = False
    """Whether it is a sum over shared terms, so that it has a `formula` and its points have `rows`."""
    is_dot_product: ClassVar[bool] = False
    """Whether that sum is of products of rescaled rows."""
    is_cosine: ClassVar[bool] = False
    """Whether a score is the dot product of two of `unit_rows`."""
    has_summed_centres: ClassVar[Any] = False
    """Whether a centre follows from its group's sums, by `centres_from_sums`."""
    has_term_vectors: ClassVar[bool] = False
    """Whether it learns a vector for each term, kept as `space.learned.vectors`. A negative score is noise."""
    learns_from_labels: ClassVar[bool] = False
    """Whether `fit` uses labels. Its training rows then know their own, so only other rows can test it."""

    def __post_init__(self) -> None:
        """Check the settings."""

    def __str__(self) -> str:
        changed = [f for f in dataclasses.fields(self) if getattr(self, f.name) != f.default]
        settings = ", ".join(f"{f.name}={getattr(self, f.name)}" for f in changed)
        name = getattr(self, "name", type(self).__name__)
        return f"{name}({settings})" if settings else name

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **settings: Any) -> Self:
        vars(self).update(vars(dataclasses.replace(self, **settings)))
        return self

    def representation(self, n_jobs: int | None) -> Any:
        """An unfitted object with `fit_transform(texts)` and `transform(texts, keep_unseen)`.

        What those return, the *features*, must have `.shape` and take a slice or an array of rows.
        """
        raise NotImplementedError

    def labelled_representation(self, n_jobs: int | None, texts: Any = None) -> Any:
        """The representation where `fit` will be given labels. Given the texts, it may suit their size."""
        return self.representation(n_jobs)

    def read_matrix(self, data: Any) -> Any:
        """The features of documents that came as a matrix."""
        raise InputError(f"{self} compares texts, so it cannot take a matrix; pass the documents as strings")

    def fit(self, features: Any, labels: np.ndarray | None, n_jobs: int | None) -> Any:
        """`learn`, for a measure that has a use for labels or threads."""
        return self.learn(features)

    def learn(self, features: Any) -> Any:
        """Statistics of the training documents, kept as `space.learned`."""
        return self.learn_from(lambda tally, combine=None: tally(features))

    def learn_from(self, total: Total) -> Any:
        """`learn` in a form that also works when no process holds all the documents."""

    def is_blank(self, points: Points) -> np.ndarray:
        """Which documents match nothing."""
        raise NotImplementedError

    def scorer(self, corpus: Points) -> Callable[[Points], np.ndarray]:
        """A thread-safe function from a few queries to their float64 similarities with all of `corpus`."""
        raise NotImplementedError

    def index(self, corpus: Points) -> SearchIndex:
        return BlockIndex(len(corpus), self.scorer(corpus), corpus.space.n_jobs)

    def as_queries(self, points: Points) -> Any:
        """What this measure's index takes."""
        return points

    def layers(self, points: Points) -> list[tuple[float, Points]]:
        """Where the score blends those of other measures: each one's weight, and the documents under it."""
        return []

    def matching_phrases(self, first: Points, second: Points) -> list[Any]:
        """The phrases that two documents share, each with its part of the score."""
        return []

    def score_parts(self, query: Points, other: Points) -> Iterator[ScorePart]:
        """What the score of one query with one document is made of. A term may come more than once."""
        for (weight, left), (_, right) in zip(self.layers(query), self.layers(other), strict=True):
            yield from (
                (term, side, weight * part) for term, side, part in left.measure.score_parts(left, right)
            )
        yield from ((phrase, "both", part) for phrase, part in self.matching_phrases(query, other))

    @property
    def explains(self) -> bool:
        """Whether `score_parts` accounts for a score."""
        return type(self).score_parts is not Measure.score_parts or type(self).layers is not Measure.layers

    def unit_rows(self, points: Points) -> sp.csr_array:
        """Rows of length 1, or 0 if blank, whose dot product is the score. Only where `is_cosine`."""
        raise NotImplementedError

    def centres(self, points: Points, labels: np.ndarray, k: int) -> Centres:
        """The centre of each of k non-empty groups. Label -1 is in none."""
        return Medoids.of(points, labels, k)

    def averaged(self, points: Points) -> sp.csr_array:
        """The rows whose mean is a centre."""
        return points.features

    def centres_from_sums(
        self, space: Space, sums: sp.csr_array, counts: np.ndarray, sizes: np.ndarray
    ) -> Centres:
        """From `group_sums` of `averaged`, which it may overwrite, and `group_sizes`."""
        raise NotImplementedError

    def _centres_of(self, matrix: sp.csr_array, space: Space, labels: np.ndarray, k: int) -> Centres:
        return self.centres_from_sums(space, *group_sums(matrix, labels, k), group_sizes(labels, k))

    def reassigner(self, points: Points, k: int) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """One k-means step: from labels to each row's closest centre and its score."""
        return lambda labels: self.centres(points, labels, k).closest(points)

    @property
    def has_terms(self) -> bool:
        """Whether the features are a sparse matrix whose columns are terms."""
        return self.takes_rows

    @property
    def has_distance(self) -> bool:
        return self.is_distance or self.bounds[1] <= 1

    def require_distance(self, learner: str) -> None:
        if not self.has_distance:
            raise InputError(
                f"{learner} needs a distance, and {self} has none: its scores are not bounded by 1. "
                "Use another measure, such as cosine"
            )

    def to_distance(self, scores: Any) -> Any:
        """1 - similarity, or the distance itself. It is its own inverse."""
        return scores if self.is_distance else 1 - scores

    def closeness(self, scores: Any) -> Any:
        """The similarity, or minus the distance."""
        return -scores if self.is_distance else scores
