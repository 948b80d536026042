"""From the trials' predictions to their scores, each with what its interval and tests need."""

from dataclasses import dataclass
from statistics import mode

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from textkin.evaluate.label_free import agreement, neighbor_links
from textkin.evaluate.scores import classification_scores, clustering_scores
from textkin.evaluate.significance import (
    CROSS_VALIDATED,
    Estimate,
    Ratio,
    agreement_effects,
    precision_estimate,
)
from textkin.study.plan import StudyPlan
from textkin.study.trials import N_RESULTS, Trial, Tuned

PROXY = "proxy_agreement"
_SYSTEMATIC = 0.25
"""Rounds that share documents hide some of a clusterer's dependence on the sample. Nadeau & Bengio bound it
by the rounds' variance times (rows used / rows left out). Most of that variance is the luck of the starts, or
is in the effects already: across samples of real corpora, up to a fifth of the bound was needed."""


@dataclass(eq=False)
class ScoredTrial:
    """A row of the table, with the trial behind it."""

    trial: Trial
    ranked_by: str
    estimate: Estimate
    scores: dict[str, float]
    chance: float
    """The best score to be had without reading the documents."""

    @property
    def settings(self) -> Tuned:
        """The tuned settings that most rounds chose."""
        return dict(mode(tuple(settings.items()) for settings in self.trial.settings))


def score_trials(plan: StudyPlan, task: str) -> list[ScoredTrial]:
    """Best first. Of equals, the one that was planned first."""
    trials = [trial for trial in plan.trials if trial.learner.task == task]
    score = {"classify": _classification, "cluster": _clustering, "search": _search}[task]
    return sorted(score(plan, trials), key=lambda result: -round(result.estimate.score, 12))


def scored_rows(plan: StudyPlan, task: str) -> np.ndarray:
    """The rows that a trial's concatenated predictions belong to."""
    return np.concatenate([scored for _, scored in plan.rounds[task]])


def _classification(plan: StudyPlan, trials: list[Trial]) -> list[ScoredTrial]:
    data, rows, results = plan.data, scored_rows(plan, "classify"), []
    assert data.targets is not None
    # Other training rows would give other models. As Nadeau & Bengio do, take each to matter as a test row does.
    n_trained = len(plan.rounds["classify"][0][0])
    targets, inflation = (
        data.targets[rows],
        CROSS_VALIDATED if data.is_test is None else 1 + len(rows) / n_trained,
    )
    ranked_by, chance = "accuracy", targets.priors.max()
    if targets.is_multilabel:  # the micro F1 of always giving the commonest few labels
        found = np.sort(targets.priors)[::-1].cumsum()
        ranked_by, chance = "micro_f1", (2 * found / (found[-1] + 1 + np.arange(len(found)))).max()
    for trial in trials:
        predicted = np.concatenate(trial.predictions)
        scores = classification_scores(targets.codes, predicted)
        if not targets.is_multilabel:
            del scores["micro_f1"], scores["bep"]  # both equal accuracy here
        estimate = Ratio.of(targets.codes, predicted, data.groups[rows]).estimate(inflation)
        results.append(ScoredTrial(trial, ranked_by, estimate, scores, chance))
    return results


def _search(plan: StudyPlan, trials: list[Trial]) -> list[ScoredTrial]:
    targets, (searched, queries) = plan.data.targets, plan.rounds["search"][0]
    assert targets is not None
    codes, name, results = targets.codes, f"precision_at_{N_RESULTS}", []
    if targets.is_multilabel:  # having no label is one more label
        codes = np.column_stack([codes, ~codes.any(axis=1)])

    def hits(neighbors: np.ndarray) -> np.ndarray:
        is_same = [
            (codes[rows] & codes[queries]).any(axis=1) if codes.ndim > 1 else codes[rows] == codes[queries]
            for rows in neighbors.T
        ]
        return np.column_stack(is_same) & (neighbors >= 0)

    chance = hits(np.random.default_rng(plan.options.seed).choice(searched, (len(queries), 100))).mean()
    for trial in trials:
        neighbors = trial.predictions[0]
        estimate = precision_estimate(neighbors, hits(neighbors), queries, len(codes))
        results.append(ScoredTrial(trial, name, estimate, {name: estimate.score}, chance))
    return results


def _clustering(plan: StudyPlan, trials: list[Trial]) -> list[ScoredTrial]:
    """Scores are adjusted for chance, or on random labels those with the most even clusters would win."""
    data, rounds, rng = plan.data, plan.rounds["cluster"], np.random.default_rng(plan.options.seed)
    n_groups, ranked_by = data.groups.max() + 1, "ami" if data.targets else PROXY
    effects, per_round = np.zeros((len(trials), n_groups)), [list[dict[str, float]]() for _ in trials]
    for number, (_, rows) in enumerate(rounds):
        groups, order = data.groups[rows], rng.permutation(len(rows))
        links = None if data.targets else neighbor_links(data.docs[rows], plan.options.n_jobs)[0]
        for place, trial in enumerate(trials):
            labels = trial.predictions[number] + 1  # noise is one more cluster
            if data.targets:
                classes = data.targets.codes[rows]
                scores = {
                    "ami": adjusted_mutual_info_score(classes, labels),
                    **clustering_scores(classes, labels),
                }
                effects[place] += np.bincount(
                    groups, agreement_effects(classes, labels, scores["ami"]), n_groups
                )
            else:
                assert links is not None
                found, chance = agreement(links, labels), agreement(links, labels[order])
                scores = {PROXY: (found - chance) / max(1 - chance, 1e-12)}
                by_link = agreement_effects(labels[links[0]], labels[links[1]], scores[PROXY])
                effects[place] += sum(np.bincount(ends, by_link, n_groups) for ends in groups[links])
            per_round[place].append(scores | {"clusters": len(np.unique(labels[labels > 0]))})

    pool = data.groups[data.clustered_rows]
    shares = np.bincount(pool, minlength=n_groups) / len(pool)
    used = min(2 / 3, np.mean([len(rows) for _, rows in rounds]) / len(pool))
    results = []
    for trial, summed, history in zip(trials, effects, per_round, strict=True):
        means = {name: float(np.mean([one[name] for one in history])) for name in history[0]}
        estimate = Estimate(
            means[ranked_by],
            summed / len(rounds),
            shares,
            rounds=np.array([one[ranked_by] for one in history]),
            overlap=_SYSTEMATIC * used / (1 - used),
        )
        results.append(ScoredTrial(trial, ranked_by, estimate, means, 0.0))
    return results
