"""`AutoClassifier` without scikit-learn, whose import would be most of a small command's time."""

import logging
from typing import Any, Self

import numpy as np

from textkin.errors import InputError
from textkin.evaluate.folds import assign_folds
from textkin.evaluate.targets import Targets
from textkin.learn.answers import N_EXAMPLES, N_TERMS, Reasons
from textkin.learn.classify.auto.ensemble import batches, fit_ensemble, n_rows, take_rows
from textkin.learn.classify.auto.explain import Evidence, similar_rows, supporting_terms
from textkin.learn.classify.auto.recipe import EFFORTS, embedding_plan, matrix_plans, text_plans
from textkin.learn.classify.auto.task import Task
from textkin.learn.classify.decisions import ProbabilisticClassifier
from textkin.measures.space import unwrap
from textkin.runtime.settings import check_choice, check_seed, check_whole
from textkin.search.copies import copy_groups
from textkin.text.inputs import as_texts, check_same_kind, is_text
from textkin.text.matrices import as_matrix

MAX_CELLS = 100_000_000
"""Documents × classes. Every member keeps a held-out score for each."""


class BlendClassifier(ProbabilisticClassifier):
    """See `AutoClassifier`."""

    takes_multilabel = True

    stored = (
        "ensemble_",
        "validation_proba_",
        "from_text_",
        "validation_score_",
        "n_features_in_",
        "feature_names_in_",
    )

    def __init__(
        self, effort: str = "normal", *, embed: Any = False, random_state: Any = 0, n_jobs: int | None = None
    ) -> None:
        self.effort = effort
        self.embed = embed
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Labels come from `y`, or from X if it is what `read` returns."""
        # It brings scipy.special, which predicting does without.
        from textkin.evaluate.significance import Ratio

        check_choice("effort", self.effort, tuple(EFFORTS))
        effort = EFFORTS[self.effort]
        docs = self._read(X, reset=True)
        self._fit_labels(X, y, n_rows(docs))
        docs, targets = take_rows(docs, self.labelled_rows_), self.targets_
        groups = copy_groups(docs, self.n_jobs)
        task = self._task(targets, groups, effort.n_folds)
        if isinstance(docs, list):
            plans = text_plans(docs, task.n_classes, effort, self.n_jobs)
            if self.embed:
                plans.append(embedding_plan(self.embed, docs, effort, self.n_jobs))
        elif self.embed:
            raise InputError("embed needs texts, but the documents are a matrix; leave embed out")
        else:
            plans = matrix_plans(docs, task.n_classes, effort)
        self.ensemble_, self.validation_proba_ = fit_ensemble(docs, groups, plans, task)
        self.from_text_ = isinstance(docs, list)
        decided = targets.decide(self.validation_proba_)
        self.validation_score_ = Ratio.of(targets.codes, decided, np.arange(len(decided))).score
        logging.getLogger("textkin").info("Blend: %s", self.description_)
        return self

    def is_blank(self, X: Any) -> np.ndarray:
        """Which documents are empty or have no known term, so that their prediction is only the prior."""
        docs = self._read(X)
        return self.ensemble_.is_blank(docs)

    def explain(self, X: Any, n_terms: int = 5, n_rows: int = 3) -> list[Evidence]:
        """For each document, its likeliest class with the terms and the training rows that speak for it."""
        check_whole("n_terms", n_terms)
        check_whole("n_rows", n_rows)
        explanations: list[Evidence] = []
        for docs in batches(self._read(X)):
            probabilities, is_blank = self.ensemble_.answer(docs, self.n_jobs)
            best = probabilities.argmax(axis=1)
            terms = supporting_terms(self.ensemble_, docs, best, n_terms)
            rows = similar_rows(self.ensemble_, docs, best, n_rows)
            for blank in np.flatnonzero(is_blank):
                terms[blank], rows[blank] = [], []
            rows = [[(self._input_rows([row])[0], score) for row, score in some] for some in rows]
            labels, confidences = self.classes_[best].tolist(), probabilities.max(axis=1).tolist()
            explanations += map(Evidence, labels, confidences, terms, rows)
        return explanations

    @property
    def members_(self) -> list[dict[str, Any]]:
        weights = self.ensemble_.blend.weights.sum(axis=1)
        shares = (weights / (weights.sum() or 1)).tolist()
        members = [
            {"view": member.view, "learner": member.learner, "weight": share, "accuracy": member.score}
            for member, share in zip(self.ensemble_.members, shares, strict=True)
        ]
        return sorted(members, key=lambda member: -member["weight"])

    @property
    def description_(self) -> str:
        parts = [
            f"{m['weight']:.0%} {m['learner']} on {m['view']}" for m in self.members_ if m["weight"] > 0.005
        ]
        return ", ".join(parts) or "the class priors alone, since no member did better"

    def _chances(self, docs: Any) -> tuple[np.ndarray, np.ndarray]:
        return self.ensemble_.answer(docs, self.n_jobs)

    def _reasons(self, docs: Any, classes: np.ndarray) -> Reasons:
        terms = supporting_terms(self.ensemble_, docs, classes, N_TERMS)
        rows = similar_rows(self.ensemble_, docs, classes, N_EXAMPLES)
        return [([term for term, _ in a], [row for row, _ in b]) for a, b in zip(terms, rows, strict=True)]

    def _accepted(self, X: Any, reset: bool) -> Any:
        return unwrap(X)

    def _read(self, X: Any, reset: bool = False) -> Any:
        """A list of texts or a canonical matrix."""
        X = self._accepted(X, reset)
        if not reset:
            check_same_kind(X, self.from_text_)
        if is_text(X):
            return as_texts(X)
        matrix = as_matrix(X)
        if reset:
            self.n_features_in_ = matrix.shape[1]
        elif matrix.shape[1] != self.n_features_in_:
            raise InputError(
                f"the matrix has {matrix.shape[1]} columns, but {self.n_features_in_} were fitted"
            )
        return matrix

    def _task(self, targets: Targets, groups: np.ndarray, n_folds: int) -> Task:
        n_classes = len(targets.classes)
        if n_classes < 2 - targets.is_multilabel:
            found = f"only one class, {targets.classes.tolist()[0]!r}" if n_classes else "no label"
            raise InputError(f"the documents have {found}; a classifier needs examples of two or more")
        if n_classes * len(groups) > MAX_CELLS:
            raise InputError(
                f"{len(groups):,} documents × {n_classes:,} classes is past the limit of {MAX_CELLS:,}; "
                "check that the labels are not ids, or use KNNClassifier"
            )
        truth, strata = targets.indicator, targets.strata
        # With more folds than any class has rows, the smallest class would be the held-out row's.
        largest = np.bincount(strata[np.unique(groups, return_index=True)[1]]).max()
        n_folds = int(np.clip(largest, 2, n_folds))
        seed = check_seed(self.random_state)
        return Task(
            truth,
            targets.is_multilabel,
            assign_folds(groups, strata, n_folds, seed),
            n_folds,
            seed,
            self.n_jobs,
        )
