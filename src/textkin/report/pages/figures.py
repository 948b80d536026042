"""The figures of Maher & Joshi that need fits of their own. They use samples of a study's first round."""

import time
from contextlib import suppress
from typing import Any

import numpy as np

from textkin.errors import InputError
from textkin.learn.classify.similarity_nb import SimilarityNB
from textkin.learn.learners import LEARNERS
from textkin.measures.lookup import get_measure
from textkin.measures.space import Points
from textkin.study.dataset import sample_rows
from textkin.study.features import FeatureCache
from textkin.study.ranking import Ranking
from textkin.study.scoring import ScoredTrial

_PAPERS_MEASURES = ("cosine", "euclidean", "smtp")
_N_PANELS, _PER_CLASS = 4, 300
_MOST_TIMED, _N_QUERIES, _N_SIZES, _REPEATS = 4_000, 200, 5, 5


def two_classes(study: Ranking, ranked: list[ScoredTrial]) -> dict[str, Any] | None:
    """Documents by their mean score against two classes, under the best measure and the paper's three."""
    targets, rng = study.data.targets, np.random.default_rng(study.plan.options.seed)
    assert targets is not None
    training, scored = study.plan.rounds["classify"][0]
    pair = _pair(study, ranked[0], training)
    member = targets.codes[:, pair] if targets.is_multilabel else targets.codes[:, None] == pair
    member = member & (member.sum(axis=1, keepdims=True) == 1)
    if len(pair) < 2 or member[training].sum(axis=0).min() < 2:
        return None
    fitted, held = (
        rng.permutation(np.concatenate([sample_rows(rows[one], _PER_CLASS, rng) for one in member[rows].T]))
        for rows in (training, scored)
    )
    codes, panels = member.argmax(axis=1), []
    encode = _encoder(study, fitted, held if len(held) else fitted)
    wanted = sorted(ranked[1:], key=lambda result: result.trial.measure.name not in _PAPERS_MEASURES)
    for result in (one for one in ranked if one in [ranked[0], *wanted[: _N_PANELS - 1]]):
        measure = result.trial.measure_with(result.settings)
        points, new = encode(measure)
        model = SimilarityNB(measure, n_jobs=study.plan.options.n_jobs).fit(points, codes[fitted])
        chances = model.predict_proba(new)[: len(held), 1]
        counts = [np.histogram(chances[codes[held] == code], 10, (0, 1))[0] for code in (0, 1)]
        panels.append(
            {
                "measure": str(result.trial.measure),
                "unit": "distance" if measure.is_distance else "similarity",
                "means": measure.closeness(model.class_means_),
                "probabilities": [(count / max(int(count.sum()), 1)).tolist() for count in counts],
                "accuracy": np.sum((chances > 0.5) == codes[held]) / max(len(held), 1),
            }
        )
    return {
        "pair": pair,
        "codes": codes[fitted].tolist(),
        "is_sample": len(fitted) < member[training].sum(),
        "n_held_out": len(held),
        "panels": panels,
    }


def _pair(study: Ranking, leader: ScoredTrial, training: np.ndarray) -> np.ndarray:
    """The two classes that the leader confuses most, or else the two largest."""
    targets = study.data.targets
    assert targets is not None
    sizes = targets[training].priors * len(training)
    if not targets.is_multilabel:
        pairs = np.sort([targets.codes[study.classified_rows], np.concatenate(leader.trial.predictions)], 0)
        pairs = pairs[:, (pairs[0] != pairs[1]) & (sizes[pairs].min(axis=0) > 1.5)]
        if pairs.size:
            pairs, counts = np.unique(pairs, axis=1, return_counts=True)
            return pairs[:, counts.argmax()]
    return np.argsort(-sizes, kind="stable")[:2]


def timings(study: Ranking, leaders: list[ScoredTrial]) -> dict[str, Any] | None:
    """Seconds to fit and predict, for k-NN under each leading measure and for both kinds of Naive Bayes."""
    rng, targets = np.random.default_rng(study.plan.options.seed), study.data.targets
    assert targets is not None
    training, scored = study.plan.rounds["classify"][0]
    training, scored = rng.permutation(training)[:_MOST_TIMED], sample_rows(scored, _N_QUERIES, rng)
    sizes = sorted({max(1, len(training) * step // _N_SIZES) for step in range(1, _N_SIZES + 1)})
    encode, seconds = _encoder(study, training, scored), {}
    contenders = [(f"{one.trial.measure} · knn", "knn", one.trial.measure) for one in leaders]
    contenders.append(
        (f"{leaders[0].trial.measure} · similarity-nb", "similarity-nb", leaders[0].trial.measure)
    )
    contenders.append(("naive-bayes", "naive-bayes", get_measure(LEARNERS["naive-bayes"].only_measure)))
    for name, learner, measure in contenders:
        with suppress(InputError):
            points, queries = encode(measure)
            if LEARNERS[learner].is_baseline:
                measure.read_matrix(points.features)  # Naive Bayes takes no signed rows
            model = LEARNERS[learner].build(measure=measure, n_jobs=study.plan.options.n_jobs)
            seconds[name] = _best_times(model, points, targets.strata[training], queries, sizes)
    return {"sizes": sizes, "seconds": seconds, "n_queries": len(scored)} if seconds else None


def _best_times(model: Any, points: Points, codes: np.ndarray, queries: Points, sizes: list[int]) -> Any:
    def timed(size: int) -> float:
        started = time.perf_counter()
        model.fit(points[:size], codes[:size]).predict(queries[:])  # a slice has nothing cached
        return time.perf_counter() - started

    timed(sizes[0])  # compiles
    runs: list[list[float]] = []
    while len(runs) < _REPEATS and np.sum(runs) < 1:  # only short times are noisy
        runs.append([timed(size) for size in sizes])
    return np.min(runs, axis=0).tolist()


def _encoder(study: Ranking, training: np.ndarray, others: np.ndarray) -> FeatureCache:
    docs = study.data.docs
    return FeatureCache(
        docs[training], docs[others], study.plan.options.vectorizer_for(), study.plan.options.n_jobs
    )
