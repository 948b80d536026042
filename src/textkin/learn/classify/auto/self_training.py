"""Members that also learn from unlabelled rows, with the labels that `pseudo_labels` gives those.

It is all done again for each fold, without that fold's labels, so their scores are held out like any other's.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from textkin.engine.rows import inverse, per_entry, row_moments, with_values
from textkin.learn.classify.auto.linear import Linear, fit_svm
from textkin.learn.classify.auto.names import chances_by_name
from textkin.learn.classify.auto.pseudo_labels import Teacher, log_ratios
from textkin.learn.classify.auto.task import Sample, Task
from textkin.learn.classify.auto.views import Embedded, View
from textkin.measures.term_vectors import fit_term_vectors
from textkin.runtime.threads import run_blocks
from textkin.text.weights import Weights

BAYES, SVM = "self-trained Naive Bayes", "self-trained SVM"

_COST = 0.5


@dataclass
class PoolPlan:
    """A view of the labelled and the unlabelled rows together."""

    name: str
    view: View
    share: float
    """Its say in which rows are alike."""
    learners: tuple[str, ...] = ()
    passes: int = 8


@dataclass(eq=False)
class _Seen:
    plan: PoolPlan
    rows: sparse.csr_array
    vectors: np.ndarray
    idf: Any = None
    units: Any = None
    """The rows under idf, at length 1. An embedding has neither."""

    @classmethod
    def of(cls, plan: PoolPlan, docs: Any, task: Task) -> _Seen:
        rows = plan.view.fit_transform(docs)
        if isinstance(plan.view, Embedded):
            return cls(plan, rows, _unit(rows[:, :-1].toarray()))
        rows.sort_indices()
        idf = Weights.fit(rows, "tfidf").idf.astype(np.float32)
        units = with_values(rows, rows.data * idf[rows.indices])
        units.data *= per_entry(units, inverse(np.sqrt(row_moments(units, len(idf))[1])))
        vectors = fit_term_vectors(units, passes=plan.passes, seed=task.seed, n_jobs=task.n_jobs)
        return cls(plan, rows, vectors.encode(units, task.n_jobs), idf, units)


def self_train(docs: Any, plans: list[PoolPlan], task: Task) -> list[tuple[str, str, Linear, np.ndarray]]:
    """Each member's view, learner, model and held-out scores. `docs` start with the task's rows.

    They end with its names twice over, so that their words count among those that two rows have.
    """
    views = [seen for plan in plans if (seen := _Seen.of(plan, docs, task)).rows.nnz]
    terms = [seen.units for seen in views if BAYES in seen.plan.learners]
    if not terms:
        return []
    vectors = _unit(np.hstack([seen.vectors * np.float32(seen.plan.share**0.5) for seen in views]))
    teacher = Teacher.of(task, vectors, terms)
    if task.names:
        teacher.by_name = chances_by_name(
            task, vectors, [seen.units for seen in views if seen.idf is not None], teacher.graph
        )
    students = [
        (seen, name) for seen in views for name in seen.plan.learners if name == SVM or not task.multilabel
    ]
    held_out = np.zeros((len(students), *task.truth.shape), np.float32)

    def fit(fold: int) -> list[Linear]:
        held = np.flatnonzero(task.folds == fold)
        if fold >= 0 and len(held) == len(task.folds) and not task.names:
            return []
        chances = teacher.guess(task.folds != fold)
        chances[held] = 0  # as with a new document, not even their text is learned from
        masses, models = teacher.masses(chances), []
        for (seen, name), scores in zip(students, held_out, strict=True):
            models.append(_fit_bayes(seen, masses) if name == BAYES else _fit_svm(seen, chances, held, task))
            scores[held] = models[-1].scores(seen.rows[held])
        return models if fold < 0 else []

    final = run_blocks(fit, [-1, *np.unique(task.folds)], task.n_jobs)[0]
    fitted = zip(students, final, held_out, strict=True)
    return [(seen.plan.name, name, model, scores) for (seen, name), model, scores in fitted]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors * inverse(np.linalg.norm(vectors, axis=1, keepdims=True))).astype(np.float32)


def _fit_bayes(seen: _Seen, masses: np.ndarray) -> Linear:
    weights = log_ratios(seen.units.T @ masses) * seen.idf[:, None]
    return Linear(weights.astype(np.float16), seen.idf[:, None], np.zeros(masses.shape[1], np.float32), False)


def _fit_svm(seen: _Seen, chances: np.ndarray, held: np.ndarray, task: Task) -> Linear:
    """With no folds of its own, every lane serves a class, and only the rows of fold 0 are left out."""
    truth = chances > 0.5 if task.multilabel else chances.argmax(axis=1)[:, None] == np.arange(task.n_classes)
    folds = np.full(len(truth), -1)
    folds[held] = 0
    weights = np.ones(len(truth), np.float32)
    weights[: len(task.truth)] = task.row_weights
    sample = Sample(seen.rows, replace(task, truth=truth, folds=folds, n_folds=0, weights=weights, n_jobs=1))
    if seen.idf is None:
        return fit_svm(sample, _COST)[0]
    return fit_svm(sample, _COST, purity=0.5, idf=1)[0]
