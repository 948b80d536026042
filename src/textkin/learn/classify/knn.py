"""Classification by a vote among the nearest training documents."""

from typing import Any, Literal

import numpy as np

from textkin.engine.results import Neighbors
from textkin.evaluate.targets import Targets
from textkin.learn.classify.base import Classifier
from textkin.learn.classify.weighting import ClassWeight
from textkin.measures.base import Measure
from textkin.measures.space import Points
from textkin.runtime.settings import check_choice, check_whole

_TINY, _LEAST_FLOAT = 1e-12, np.finfo(float).tiny


def count_votes(indices: np.ndarray, weights: np.ndarray, targets: Targets) -> np.ndarray:
    """For each list of neighbours, the total weight behind each class."""
    queries, weights = np.arange(len(indices))[:, None], np.where(indices >= 0, weights, 0)
    if targets.is_multilabel:
        votes = np.zeros((len(indices), len(targets.classes)))
        for voters, weight in zip(indices.T, weights.T, strict=True):
            np.add(votes, weight[:, None], out=votes, where=targets.codes[voters])
        return votes
    shape = len(indices), len(targets.classes)
    totals = np.bincount(
        (queries * shape[1] + targets.codes[indices]).ravel(), weights.ravel(), shape[0] * shape[1]
    )
    return totals.reshape(shape).astype(np.float64, copy=False)


def vote(found: Neighbors, targets: Targets, measure: Measure, weighted: bool) -> np.ndarray:
    """Each class's share of the vote; the priors where there is no neighbour."""
    weights = np.ones(found.indices.shape)
    if weighted:
        weights = 1 / (found.scores + _TINY) if measure.is_distance else np.maximum(found.scores, _TINY)
    if targets.weights is not None:
        weights *= targets.weights[found.indices]
    weights[found.indices < 0] = 0
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), _LEAST_FLOAT)
    shares = count_votes(found.indices, weights, targets)
    if targets.is_multilabel:
        # Five tenths must reach a half, and scikit-learn expects no certainty.
        shares = shares.round(12).clip(_TINY, 1 - _TINY)
    else:
        # A hair more for the leading class with the closest member, so that argmax breaks ties that way.
        queries, classes = np.arange(len(shares)), targets.codes[found.indices]
        leading = shares[queries[:, None], classes] >= shares.max(axis=1, keepdims=True) - _TINY
        shares[queries, classes[queries, leading.argmax(axis=1)]] += 2 * _TINY
        shares /= shares.sum(axis=1, keepdims=True)
    shares[found.indices[:, 0] < 0] = targets.priors
    return shares


class KNNClassifier(Classifier):
    """The majority among the `n_neighbors` closest; a tie goes to the class with the closest member.

    `weights="distance"` weights each vote by its similarity, or by 1 / distance. With multi-label data a
    label is predicted when it has at least half of the vote.
    """

    takes_multilabel = True

    stored = ("points_",)

    def __init__(
        self,
        n_neighbors: int = 10,
        measure: Any = "cosine",
        *,
        weights: Literal["uniform", "distance"] = "uniform",
        class_weight: ClassWeight = None,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.measure = measure
        self.weights = weights
        self.class_weight = class_weight
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _learn(self, points: Points, targets: Targets) -> None:
        check_whole("n_neighbors", self.n_neighbors)
        check_choice("weights", self.weights, ("uniform", "distance"))
        self.points_ = points

    def _probabilities(self, points: Points) -> np.ndarray:
        found = self.points_.nearest(points, min(self.n_neighbors, len(self.points_)))
        return vote(found, self.targets_, points.measure, self.weights == "distance")
