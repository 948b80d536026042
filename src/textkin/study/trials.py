"""One learner under one measure, tuned on a round's training rows and then scored on the others."""

import copy
import itertools
import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from textkin.engine.results import Neighbors
from textkin.evaluate.folds import assign_folds
from textkin.evaluate.scores import clustering_scores
from textkin.evaluate.significance import Ratio
from textkin.evaluate.targets import Targets
from textkin.learn.classify.knn import vote
from textkin.learn.learners import Learner
from textkin.measures.base import Measure
from textkin.measures.fitting import fit_points, representation_for
from textkin.measures.space import Points
from textkin.study.dataset import MAX_TUNED, Dataset, Round, sample_rows
from textkin.text.model import TermModel
from textkin.text.weights import Weights

NEIGHBOR_COUNTS = (1, 3, 5, 9, 15, 25, 45)
CLUSTERING_STARTS = 2
_MOST_COPIES_SKIPPED = 200


@dataclass(eq=False)
class Trial:
    """The lists have an entry per round."""

    learner: Learner
    measure: Measure
    tuning: bool
    """False where the user gave the measure's settings."""
    predictions: list[np.ndarray] = field(default_factory=list)
    """Class codes or cluster numbers, for the round's scored rows."""
    settings: list[dict[str, Any]] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def variants(self) -> list[dict[str, Any]]:
        grid = self.measure.tuning if self.tuning else {}
        return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]

    def measure_with(self, settings: dict[str, Any]) -> Measure:
        return copy.copy(self.measure).set_params(
            **{k: v for k, v in settings.items() if k in self.measure.tuning}
        )

    def build(self, tuned: dict[str, Any], **settings: Any) -> Any:
        return self.learner.build(measure=self.measure_with(tuned), **tuned, **settings)


@dataclass(eq=False)
class FeatureCache:
    """Places one set of training documents, and new ones, under many measures; it counts their terms once."""

    training: Any
    others: Any
    vectorizer: Any
    n_jobs: int | None
    _placed: dict[str, tuple[Points, Any]] = field(default_factory=dict)

    def __call__(self, measure: Measure) -> tuple[Points, Points]:
        wanted = representation_for(
            measure, isinstance(self.training, np.ndarray), self.vectorizer, self.n_jobs
        )
        if isinstance(wanted, TermModel):
            counting = replace(wanted, weighting="tf", norm=None)
            counts, other_counts = self._place(repr(counting), measure, counting)
            weights = Weights.fit(counts.features, wanted.weighting, wanted.norm)
            training = Points(
                replace(counts.space, representation=None), weights.apply(counts.features, self.n_jobs)
            )
            others = weights.apply(other_counts, self.n_jobs)
        else:
            key = "" if wanted is None or self.vectorizer is not None else repr(measure)
            training, others = self._place(key, measure, self.vectorizer)
            for features in (training.features, others) if self.vectorizer is not None else ():
                measure.read_matrix(features)  # another measure may have let negative values in
        training = training.under(measure)
        return training, Points(training.space, others)

    def _place(self, key: str, measure: Measure, vectorizer: Any) -> tuple[Points, Any]:
        if key not in self._placed:
            points = fit_points(self.training, measure, vectorizer, self.n_jobs)
            others = points[:0] if self.others is None else points.space.encode(self.others)
            self._placed[key] = points, others.features
        return self._placed[key]


class ClassificationRound:
    def __init__(self, data: Dataset, rows: Round, seed: int, vectorizer: Any, n_jobs: int | None) -> None:
        assert data.targets is not None
        self.targets, self.groups = data.targets[rows[0]], data.groups[rows[0]]
        self.encode = FeatureCache(data.docs[rows[0]], data.docs[rows[1]], vectorizer, n_jobs)
        # The yardstick must not move with the rows that the user gives the measures.
        self.encode_baseline = (
            self.encode if vectorizer is None else replace(self.encode, vectorizer=None, _placed={})
        )
        self.seed, self.n_jobs = seed, n_jobs

    def run(self, trial: Trial) -> None:
        training, scored = (self.encode_baseline if trial.learner.is_baseline else self.encode)(trial.measure)
        tried = [
            result
            for variant in trial.variants()
            for result in self._validate(trial, variant, training.under(trial.measure_with(variant)))
        ]
        settings = max(tried, key=lambda result: result[0])[1] if tried else {}
        started = time.perf_counter()
        training = training.under(trial.measure_with(settings))
        predicted = self._predict(
            trial, settings, training, self.targets, Points(training.space, scored.features)
        )
        trial.seconds.append(time.perf_counter() - started)
        trial.predictions.append(predicted)
        trial.settings.append(settings)

    def _predict(
        self, trial: Trial, settings: dict[str, Any], training: Points, targets: Targets, new: Points
    ) -> Any:
        predicted = trial.build(settings, n_jobs=self.n_jobs).fit(training, targets.codes).predict(new)
        return predicted.astype(targets.codes.dtype)

    def _validate(
        self, trial: Trial, variant: dict[str, Any], points: Points
    ) -> list[tuple[float, dict[str, Any]]]:
        """Scores on held-out training rows, each with the settings that earned it."""
        if trial.learner.name == "knn":
            return [(score, variant | {"n_neighbors": k}) for score, k in self._leave_one_out(points)]
        is_held = assign_folds(self.groups, None, 3, self.seed) == 2
        if not variant or not is_held.any():
            return []
        held, kept = np.flatnonzero(is_held), np.flatnonzero(~is_held)
        predicted = self._predict(trial, variant, points[kept], self.targets[kept], points[held])
        return [(Ratio.of(self.targets.codes[held], predicted, held).score, variant)]

    def _leave_one_out(self, points: Points) -> list[tuple[float, int]]:
        """One search serves every k. A row's copies are left out with it, or k = 1 would always win."""
        held = sample_rows(np.arange(len(points)), MAX_TUNED, np.random.default_rng(self.seed))
        copies = min(np.bincount(self.groups).max(), _MOST_COPIES_SKIPPED)
        indices, scores = points.nearest(points[held], NEIGHBOR_COUNTS[-1] + copies)
        indices[self.groups[indices] == self.groups[held, None]] = -1
        order = np.argsort(indices < 0, axis=1, kind="stable")
        indices, scores = (np.take_along_axis(part, order, axis=1) for part in (indices, scores))

        def score(k: int) -> float:
            shares = vote(
                Neighbors(indices[:, :k], scores[:, :k]), self.targets, points.measure, weighted=False
            )
            return Ratio.of(self.targets.codes[held], self.targets.decide(shares), held).score

        return [(score(k), k) for k in NEIGHBOR_COUNTS]


class ClusteringRound:
    def __init__(
        self, data: Dataset, rows: Round, seed: int, vectorizer: Any, n_jobs: int | None, n_clusters: int
    ) -> None:
        self.classes = data.targets and data.targets.codes[rows[0]]
        self.encode_tuning, self.encode = (
            FeatureCache(data.docs[part], None, vectorizer, n_jobs) for part in rows
        )
        self.n_clusters, self.seed, self.n_jobs = n_clusters, seed, n_jobs

    def run(self, trial: Trial) -> None:
        settings, variants = {}, trial.variants()
        if len(variants) > 1 and self.classes is not None:
            tuning = self.encode_tuning(trial.measure)[0]
            settings = max(
                variants,
                key=lambda one: clustering_scores(self.classes, self._cluster(trial, one, tuning))["purity"],
            )
        points = self.encode(trial.measure)[0]
        started = time.perf_counter()
        trial.predictions.append(self._cluster(trial, settings, points))
        trial.seconds.append(time.perf_counter() - started)
        trial.settings.append(settings)

    def _cluster(self, trial: Trial, settings: dict[str, Any], points: Points) -> np.ndarray:
        model = trial.build(
            settings,
            n_clusters=min(self.n_clusters, len(points)),
            n_init=CLUSTERING_STARTS,
            random_state=self.seed,
            n_jobs=self.n_jobs,
        )
        return model.fit_predict(points.under(model.measure if settings else trial.measure))
