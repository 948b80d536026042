"""One learner under one measure, tuned on a round's training rows and then scored on the others."""

import copy
import itertools
import time
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from textkin.engine.results import Neighbors
from textkin.evaluate.folds import assign_folds
from textkin.evaluate.scores import clustering_scores
from textkin.evaluate.significance import Ratio
from textkin.evaluate.targets import Targets
from textkin.learn.classify.knn import vote
from textkin.learn.learners import Learner
from textkin.measures.base import Measure
from textkin.measures.space import Points
from textkin.study.dataset import MAX_TUNED, Dataset, Round, sample_rows
from textkin.study.features import FeatureCache
from textkin.text.language import WordSettings

NEIGHBOR_COUNTS = (1, 3, 5, 9, 15, 25, 45)
CLUSTERING_STARTS = 2
N_RESULTS = 10
_MOST_COPIES_SKIPPED = 200

type Tuned = dict[str, Any]
type Purpose = Literal["scored", "tuning"]


@dataclass(frozen=True)
class Options:
    """What holds for every trial."""

    vectorizer: Any
    """For the measures alone: the baselines must not move with it."""
    words: WordSettings | None
    n_clusters: int | None
    seed: int
    n_jobs: int | None

    def vectorizer_for(self, is_baseline: bool = False) -> Any:
        return self.words if is_baseline or self.vectorizer is None else self.vectorizer

    def settings_for(self, learner: Learner) -> dict[str, Any]:
        """It takes those that it has."""
        shared = {"n_clusters": self.n_clusters, "random_state": self.seed, "n_jobs": self.n_jobs}
        words = asdict(self.words) if self.words else {}
        return shared | words | {"vectorizer": self.vectorizer_for(learner.is_baseline)}


@dataclass(eq=False)
class Trial:
    """The lists have an entry per round."""

    learner: Learner
    measure: Measure
    """A baseline's only picks its rows."""
    tuning: bool
    """False where the user gave the measure's settings."""
    predictions: list[np.ndarray] = field(default_factory=list)
    """For each of the round's scored rows: class codes, a cluster's number, or its neighbours' rows."""
    settings: list[Tuned] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def variants(self) -> list[Tuned]:
        grid = self.measure.tuning if self.tuning else {}
        return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]

    def measure_with(self, tuned: Tuned) -> Measure:
        return copy.copy(self.measure).set_params(
            **{k: v for k, v in tuned.items() if k in self.measure.tuning}
        )

    def build(self, tuned: Tuned, options: Options, **settings: Any) -> Any:
        settings = options.settings_for(self.learner) | tuned | settings
        return self.learner.build(measure=self.measure_with(tuned), **settings)


class Runner:
    """Takes trials through one round. They share its features."""

    def __init__(self, data: Dataset, rows: Round, options: Options) -> None:
        self.data, self.options = data, options
        self.training, self.scored = rows
        self._features: dict[Any, FeatureCache] = {}

    def run(self, trial: Trial) -> None:
        tuned, fitting = self._tune(trial), 0.0
        if (
            not trial.learner.is_auto
        ):  # shared features are made apart, and each trial pays for the measure's fit
            self._points(trial)
            fitting = self._cache(trial, "scored").seconds
        started = time.perf_counter()
        trial.predictions.append(self._predict(trial, tuned))
        trial.seconds.append(time.perf_counter() - started + fitting)
        trial.settings.append(tuned)

    def _tune(self, trial: Trial) -> Tuned:
        return {}

    def _predict(self, trial: Trial, tuned: Tuned) -> np.ndarray:
        raise NotImplementedError

    def _rows(self, purpose: Purpose) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows that a measure is fitted to, and any others that it then places."""
        return self.training, self.scored

    def _labels(self, rows: np.ndarray) -> np.ndarray | None:
        """What a measure may learn from."""
        return None

    def _points(self, trial: Trial, purpose: Purpose = "scored") -> tuple[Points, Points]:
        return self._cache(trial, purpose)(trial.measure)

    def _cache(self, trial: Trial, purpose: Purpose) -> FeatureCache:
        vectorizer = self.options.vectorizer_for(trial.learner.is_baseline)
        if (key := (purpose, id(vectorizer))) not in self._features:
            docs, (fitted, others) = self.data.docs, self._rows(purpose)
            new = None if others is None else docs[others]
            self._features[key] = FeatureCache(
                docs[fitted], new, vectorizer, self.options.n_jobs, self._labels(fitted)
            )
        return self._features[key]


class ClassificationRunner(Runner):
    @property
    def targets(self) -> Targets:
        assert self.data.targets is not None
        return self.data.targets

    def _rows(self, purpose: Purpose) -> tuple[np.ndarray, np.ndarray]:
        """To tune, a sample of the training rows is split two to one."""
        if purpose == "scored":
            return self.training, self.scored
        rows = sample_rows(self.training, 3 * MAX_TUNED, np.random.default_rng(self.options.seed))
        is_held = assign_folds(self.data.groups[rows], self.targets.strata[rows], 3, self.options.seed) == 2
        return rows[~is_held], rows[is_held]

    def _labels(self, rows: np.ndarray) -> np.ndarray:
        """As an estimator takes them: a matrix of one column would pass for a mistake."""
        codes = self.targets.codes[rows]
        return codes[:, 0].astype(np.int64) if codes.shape[1:] == (1,) else codes

    def _predict(self, trial: Trial, tuned: Tuned, purpose: Purpose = "scored") -> np.ndarray:
        fitted, held = self._rows(purpose)
        model, labels = trial.build(tuned, self.options, vectorizer=None), self._labels(fitted)
        if trial.learner.is_auto:
            model.fit(self.data.docs[fitted], labels, groups=self.data.groups[fitted])
            predicted = model.predict(self.data.docs[held])
        else:
            training, new = self._points(trial, purpose)
            training = _under(training, trial.measure_with(tuned))
            predicted = model.fit(training, labels).predict(Points(training.space, new.features))
        return predicted.astype(self.targets.codes.dtype).reshape(self.targets.codes[held].shape)

    def _tune(self, trial: Trial) -> Tuned:
        tried = [result for variant in trial.variants() for result in self._validate(trial, variant)]
        return max(tried, key=lambda result: result[0])[1] if tried else {}

    def _validate(self, trial: Trial, variant: Tuned) -> list[tuple[float, Tuned]]:
        """Scores on held-out training rows, each with the settings that earned it."""
        is_knn = trial.learner.name == "knn"
        if is_knn and not trial.measure.learns_from_labels:
            fitted, (held, found) = self.training, self._leave_one_out(trial, variant)
        else:
            # A measure that has learned a row's label would flatter that row even when it is left out.
            fitted, held = self._rows("tuning")
            if not len(held) or not (is_knn or variant):
                return []
            if not is_knn:
                return [(self._score(held, self._predict(trial, variant, "tuning")), variant)]
            training, new = self._points(trial, "tuning")
            found = training.nearest(new, NEIGHBOR_COUNTS[-1])
        targets = self.targets[fitted]

        def score(k: int) -> float:
            nearest = Neighbors(found.indices[:, :k], found.scores[:, :k])
            return self._score(held, targets.decide(vote(nearest, targets, trial.measure, weighted=False)))

        return [(score(k), variant | {"n_neighbors": k}) for k in NEIGHBOR_COUNTS]

    def _leave_one_out(self, trial: Trial, variant: Tuned) -> tuple[np.ndarray, Neighbors]:
        """Some training rows, and their neighbours. Near copies are left out too, or k = 1 would always win."""
        points, groups = (
            _under(self._points(trial)[0], trial.measure_with(variant)),
            self.data.groups[self.training],
        )
        held = sample_rows(np.arange(len(points)), MAX_TUNED, np.random.default_rng(self.options.seed))
        copies = min(int(np.bincount(groups).max()), _MOST_COPIES_SKIPPED)
        found = points.nearest(points[held], NEIGHBOR_COUNTS[-1] + copies)
        found.indices[groups[found.indices] == groups[held, None]] = -1
        order = np.argsort(found.indices < 0, axis=1, kind="stable")
        return self.training[held], Neighbors(*(np.take_along_axis(part, order, axis=1) for part in found))

    def _score(self, rows: np.ndarray, predicted: np.ndarray) -> float:
        return Ratio.of(self.targets.codes[rows], predicted, np.arange(len(rows))).score


class ClusteringRunner(Runner):
    def _rows(self, purpose: Purpose) -> tuple[np.ndarray, None]:
        return self.scored if purpose == "scored" else self.training, None

    def _tune(self, trial: Trial) -> Tuned:
        if len(variants := trial.variants()) < 2 or not self.data.targets:
            return {}
        classes = self.data.targets.codes[self.training]
        return max(
            variants,
            key=lambda one: clustering_scores(classes, self._predict(trial, one, "tuning"))["purity"],
        )

    def _predict(self, trial: Trial, tuned: Tuned, purpose: Purpose = "scored") -> np.ndarray:
        assert self.options.n_clusters is not None
        rows = self._rows(purpose)[0]
        n_clusters = min(self.options.n_clusters, len(rows))
        model = trial.build(
            tuned, self.options, n_clusters=n_clusters, n_init=CLUSTERING_STARTS, vectorizer=None
        )
        if trial.learner.is_auto:
            return model.fit(self.data.docs[rows]).labels_
        return model.fit_predict(_under(self._points(trial, purpose)[0], trial.measure_with(tuned)))


class SearchRunner(Runner):
    """Nothing is tuned, and no measure sees a label: each is what `similar` would use."""

    def _predict(self, trial: Trial, tuned: Tuned) -> np.ndarray:
        searched, queries = self._points(trial)
        found = searched.nearest(queries, min(N_RESULTS + 1, len(searched))).indices
        rows = np.where(found < 0, -1, self.training[found])
        is_self = rows == self.scored[:, None]
        k = min(N_RESULTS, len(searched) - (self.data.is_test is None))
        return np.take_along_axis(rows, np.argsort(is_self, axis=1, kind="stable")[:, :k], axis=1)


def _under(points: Points, measure: Measure) -> Points:
    return points if measure == points.measure else points.under(measure)


RUNNERS = {"classify": ClassificationRunner, "cluster": ClusteringRunner, "search": SearchRunner}
