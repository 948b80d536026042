"""Scores on rows that a classifier learned from neither directly nor through a near copy."""

from typing import Any

import numpy as np

from textkin.evaluate.folds import assign_folds
from textkin.evaluate.targets import Targets
from textkin.learn.classify.rows import n_rows, take_rows
from textkin.runtime.progress import progress

_N_FOLDS, _FEWEST_GROUPS, _FEWEST_SCORED = 5, 4, 10


def groups_per_stratum(strata: np.ndarray, groups: np.ndarray) -> np.ndarray:
    width = groups.max() + 1
    return np.bincount(np.unique(strata * width + groups) // width)


def can_hold_out(targets: Targets, groups: np.ndarray) -> bool:
    """Holding out a class's only group leaves nothing to learn it from. Where that goes for most rows, or
    for all classes but one, a score would say nothing about the model."""
    strata = targets.strata
    is_testable = groups_per_stratum(strata, groups) > 1
    has_rivals = targets.is_multilabel or is_testable.sum() > 1
    return len(np.unique(groups)) >= _FEWEST_GROUPS and bool(has_rivals and is_testable[strata].mean() >= 0.5)


def held_out_score(model: Any, probabilities: np.ndarray | None) -> float | None:
    """Accuracy or, with several labels a document, micro F1. Each row of the fair sample counts once."""
    from textkin.evaluate.significance import Ratio  # brings scipy.special, which predicting does without

    truth = model.targets_.codes[model.scored_]
    if probabilities is None or len(truth) < min(_FEWEST_SCORED, len(probabilities)):
        return None
    return Ratio.of(truth, model.decide(probabilities)[model.scored_], np.arange(len(truth))).score


def why_no_score(model: Any) -> str:
    if not len(model.targets_):
        return "the classes are known by their names alone"
    if len(model.targets_[model.scored_]) < min(_FEWEST_SCORED, len(model.targets_)):
        return f"fewer than {_FEWEST_SCORED} of the labelled documents were picked at random"
    if not model.targets_.is_multilabel and np.count_nonzero(np.bincount(model.targets_.codes) > 1) == 1:
        return "only one class has more than one labelled document"
    return "too few of the labelled documents differ from each other, since near copies count as one"


def cross_validate(model: Any, docs: Any, groups: np.ndarray, seed: int) -> np.ndarray | None:
    """Held-out probabilities for the labelled rows of a plain learner that was fitted on `docs`."""
    from sklearn.base import clone

    rows, targets = model.labelled_rows_, model.targets_
    if not can_hold_out(targets, groups):
        return None
    labels = [None] * n_rows(docs)
    for row, label in zip(rows.tolist(), targets.names(targets.codes), strict=True):
        labels[row] = label
    folds = assign_folds(groups, targets.strata, _N_FOLDS, seed)
    probabilities = np.zeros((len(rows), len(targets.classes)))
    with progress("Cross-validating", folds.max() + 1) as advance:
        for fold in np.unique(folds):
            held = folds == fold
            if not targets.is_multilabel or targets.codes[~held].any():
                rest = np.delete(np.arange(len(labels)), rows[held])
                fitted = clone(model).fit(take_rows(docs, rest), take_rows(labels, rest))
                learned = np.isin(targets.classes, fitted.classes_)
                probabilities[np.ix_(held, learned)] = fitted.predict_proba(take_rows(docs, rows[held]))
            advance()
    return probabilities
