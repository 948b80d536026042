"""The scikit-learn shell that the clusterers share."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin

from textkin.engine.groups import group_members
from textkin.errors import InputError, option
from textkin.evaluate.distinct import rereadable
from textkin.learn.answers import Answers
from textkin.learn.cluster.confidence import by_margins, measure_gaps
from textkin.learn.cluster.profiles import Described, describe_clusters
from textkin.learn.estimator import MeasureEstimator
from textkin.measures.centres import Centres
from textkin.measures.space import Points
from textkin.runtime.settings import check_whole
from textkin.runtime.threads import spans

_CENTRES_AT_ONCE = 64  # their table is dense, and some methods find thousands of clusters
_SHARPNESS = 5


class Clusterer(Described, ClusterMixin, MeasureEstimator):
    """A document that matches nothing, being empty or without a known term, gets -1."""

    stored: ClassVar[tuple[str, ...]] = ("is_empty_",)

    def _check(self, points: Points) -> None:
        """Refuse bad settings, or a measure that does not suit the method."""

    def _cluster(self, points: Points) -> np.ndarray:
        """Labels for one or more documents, none of them blank."""
        raise NotImplementedError

    def _assign(self, points: Points) -> np.ndarray:
        """Labels for new documents, none of them blank."""
        raise NotImplementedError

    def _confidence(self, points: Points, labels: np.ndarray) -> np.ndarray:
        """The probability of each label, of which none is -1."""
        raise NotImplementedError

    def _fit_points(self, docs: Any, labels: np.ndarray | None = None) -> Points:
        for name in ("profiles_", "scores_"):
            self.__dict__.pop(name, None)  # they describe the earlier clusters
        return super()._fit_points(docs, labels)

    def fit(self, X: Any, y: Any = None) -> Self:
        points = self._fit_points(X)
        self._check(points)
        self.is_empty_ = bool(points.blank.all())
        self.labels_ = _around_blanks(self._cluster, points)
        return self

    def predict(self, X: Any) -> np.ndarray:
        points = self._encode(X)
        return np.full(len(points), -1) if self.is_empty_ else _around_blanks(self._assign, points)

    def describe(self, X: Any, points: Points | None = None) -> Self:
        """Name the clusters, from the documents that were fitted. `points` saves placing them again.

        It sets `names_`, `key_phrases_`, `typical_` and `scores_`: each document's similarity to the centre
        of its cluster, or 1 / (1 + distance).
        """
        X = rereadable(X)
        points, labels = self._encode(X) if points is None else points, self.labels_
        if len(points) != len(labels):
            raise InputError(f"got {len(points):,} documents, but {len(labels):,} were fitted; pass those")
        members, centres = group_members(labels, labels.max() + 1), []
        for first, stop in spans(len(members), _CENTRES_AT_ONCE):
            # A label that no document has borrows row 0, since a centre needs a member.
            parts = [rows if len(rows) else np.zeros(1, np.int64) for rows in members[first:stop]]
            own = np.repeat(np.arange(len(parts)), [len(rows) for rows in parts])
            centres.append(points[np.concatenate(parts)].centres(own, len(parts)))
        self.scores_ = points.rowwise(partial(_own_scores, centres), labels)
        rules = getattr(self.space_.representation, "rules", None)
        self.profiles_ = replace(describe_clusters(X, labels, rules, self.scores_), centres=centres)
        return self

    def answer(self, X: Any, explain: bool = False) -> Answers:
        """`predict`, with each cluster's probability. After `describe`, also its name and the `score`."""
        points = self._encode(X)
        labels, confidence = self.predict(points), np.full(len(points), np.nan)
        if len(placed := np.flatnonzero(labels >= 0)):
            confidence[placed] = self._confidence(points[placed], labels[placed])
        if hasattr(self, "profiles_"):
            return self._answers(
                labels, confidence, _own_scores(self.profiles_.centres, points, labels), explain
            )
        if explain:
            raise InputError(
                f"{option('explain', True)} needs named clusters; make the model with textkin cluster, "
                "or call its describe before saving it"
            )
        return Answers(labels.tolist(), confidence, labels < 0)


def centre_confidence(centres: Any, points: Points, labels: np.ndarray) -> np.ndarray:
    """For a method that gives each document to one of its `Centres`."""

    def gaps(some: Points) -> np.ndarray:
        return measure_gaps(points.measure, centres.scores(some))

    if points.measure.sums_terms:
        between = gaps(Points(centres.space, centres.matrix))
    else:  # these centres cannot be scored as documents, and count as unrelated
        between = np.ones((centres.scores(points[:1]).shape[1],) * 2)
    return by_margins(lambda rows: gaps(points[rows]), labels, between, _SHARPNESS)


def _own_scores(centres: list[Centres], points: Points, labels: np.ndarray) -> np.ndarray:
    scores = np.full(len(labels), np.nan)
    for number, some in enumerate(centres):
        if len(rows := np.flatnonzero(labels // _CENTRES_AT_ONCE == number)):
            scores[rows] = some.scores(points[rows])[np.arange(len(rows)), labels[rows] % _CENTRES_AT_ONCE]
    return 1 / (1 + scores) if points.measure.is_distance else scores


def _around_blanks(label: Any, points: Points) -> np.ndarray:
    labels, kept = np.full(len(points), -1), np.flatnonzero(~points.blank)
    if len(kept):
        labels[kept] = label(points if len(kept) == len(points) else points[kept])
    return labels


def check_n_clusters(n_clusters: Any, n_docs: int) -> None:
    if check_whole("n_clusters", n_clusters) > n_docs:
        raise InputError(f"n_clusters={n_clusters} is more than the number of documents, n_samples={n_docs}")
