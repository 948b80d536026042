"""`AutoClassifier` without scikit-learn, whose import would be most of a small command's time."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from textkin.corpus.names import listing
from textkin.errors import InputError, option
from textkin.learn.answers import N_EXAMPLES, N_TERMS, Reasons
from textkin.learn.classify.auto.ensemble import batches, fit_ensemble, fit_self_trained
from textkin.learn.classify.auto.explain import Evidence, similar_rows, supporting_terms
from textkin.learn.classify.auto.names import as_documents
from textkin.learn.classify.auto.recipe import (
    EFFORTS,
    Effort,
    EffortName,
    Plan,
    embedding_plan,
    matrix_plans,
    pool_embedding_plan,
    pool_plans,
    text_plans,
    unlabelled_to_use,
)
from textkin.learn.classify.auto.task import Task
from textkin.learn.classify.decisions import ProbabilisticClassifier
from textkin.learn.classify.held_out import can_hold_out, held_out_score
from textkin.learn.classify.rows import n_rows, take_rows
from textkin.learn.classify.weighting import ClassWeight
from textkin.measures.space import unwrap
from textkin.runtime.settings import check_choice, check_seed, check_whole
from textkin.search.copies import copy_groups
from textkin.text.inputs import as_texts, check_same_kind, is_text
from textkin.text.language import WordSettings
from textkin.text.matrices import as_matrix

MAX_CELLS = 100_000_000
"""Documents × classes. Every member keeps a held-out score for each."""
_CORRECTION_WEIGHT, _MOST_REFITS = 8, 2
_FEWEST_NAMED = 10  # labelled rows for a score beside names, by which even a class's only row can be found


class BlendClassifier(ProbabilisticClassifier):
    """See `AutoClassifier`."""

    takes_multilabel = True

    stored: ClassVar[tuple[Any, ...]] = (
        "ensemble_",
        "from_text_",
        "validation_score_",
        "n_features_in_",
        "feature_names_in_",
        "text_columns_",
        "ids_",
    )

    def __init__(
        self,
        effort: EffortName = "normal",
        *,
        embed: bool | str | os.PathLike[str] = False,
        class_weight: ClassWeight = None,
        language: str | None = None,
        ignore: str | Sequence[str] = (),
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.effort = effort
        self.embed = embed
        self.class_weight = class_weight
        self.language = language
        self.ignore = ignore
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        classes: Mapping[str, Sequence[str]] | None = None,
        corrected: np.ndarray | None = None,
    ) -> Self:
        """Labels come from `y`, or from X if it is what `read` returns.

        Rows with one value in `groups` are held out together. By default, near copies are. `classes` has
        names, each with its words, that need no labelled row. The rows marked in `corrected` are given
        more weight until they come out right.
        """
        check_choice("effort", self.effort, tuple(EFFORTS))
        effort, seed = EFFORTS[self.effort], check_seed(self.random_state)
        docs = self._read(X, reset=True)
        self._fit_labels(X, y, n_rows(docs), sample_weight, list(classes or ()))
        self._check_classes()
        labelled = take_rows(docs, self.labelled_rows_)
        if groups is None:
            groups = copy_groups(labelled, self.n_jobs) if len(self.targets_) else self.labelled_rows_
        elif np.shape(groups) != (n_rows(docs),):
            raise InputError(f"groups needs one value for each of {n_rows(docs)} documents")
        else:
            groups = np.unique(np.asarray(groups)[self.labelled_rows_], return_inverse=True)[1]
        task = Task.of(self.targets_, groups, effort.n_folds, seed, self.n_jobs)
        if classes:
            if not isinstance(docs, list):
                raise InputError(f"{option('classes')} needs texts, but the documents are a matrix")
            task.names = as_documents(self.classes_.tolist(), classes)
        # Copies of a document are one piece of evidence about the members.
        heard = np.zeros(len(groups), bool)
        heard[np.unique(groups, return_index=True)[1]] = True
        held_out = self._fit_ensemble(docs, labelled, heard, task, effort)
        if corrected is not None and (asked := np.flatnonzero(corrected[self.labelled_rows_])).size:
            wrong, weights = asked[self._misses(held_out[asked], asked)], task.row_weights.copy()
            for _ in range(_MOST_REFITS):
                if len(wrong):
                    # They were chosen for being missed, so they would make the blend too timid.
                    weights[wrong], heard[wrong] = weights[wrong] * _CORRECTION_WEIGHT, False
                    held_out = self._fit_ensemble(
                        docs, labelled, heard, replace(task, weights=weights), effort
                    )
                    wrong = asked[self._misses(self._chances(take_rows(labelled, asked))[0], asked)]
        self.from_text_ = isinstance(docs, list)
        is_testable = len(groups) >= _FEWEST_NAMED if classes else can_hold_out(self.targets_, groups)
        self.validation_proba_ = held_out if is_testable else None
        self.validation_score_ = held_out_score(self, self.validation_proba_)
        return self

    def _fit_ensemble(
        self, docs: Any, labelled: Any, heard: np.ndarray, task: Task, effort: Effort
    ) -> np.ndarray:
        """Gives the held-out probabilities."""
        words, rows = WordSettings(self.language, self.ignore), self.labelled_rows_
        only_named = self.classes_[~task.truth.any(axis=0)].tolist() if task.names else []
        if only_named and len(rows) > effort.pool_rows:
            raise InputError(
                f"a name alone is too little beside {len(rows):,} labelled rows; "
                f"label a few rows of {listing(only_named, 5)}, or take that out of {option('classes')}"
            )
        plans = [] if only_named else self._plans(labelled, effort, words)
        unlabelled = unlabelled_to_use(docs, rows, task.n_classes, effort, task.seed, bool(only_named))
        pool: Any = None
        for_pool = []
        if len(unlabelled) or only_named:
            pool = take_rows(docs, np.concatenate([rows, unlabelled]))
            pool = [*pool, *task.names, *task.names] if task.names else pool
            for_pool = pool_plans(pool, task.n_classes, effort, words, self.n_jobs)
            if self.embed:
                plan = plans[-1] if plans else embedding_plan(self.embed, pool, effort, self.n_jobs)
                for_pool.append(pool_embedding_plan(plan))
        if only_named:
            self.ensemble_, held_out = fit_self_trained(heard, task, pool, for_pool)
        else:
            task = task if for_pool else replace(task, names=())
            self.ensemble_, held_out = fit_ensemble(labelled, heard, plans, task, pool, for_pool)
        self.n_unlabelled_ = len(unlabelled) if self.ensemble_.pool_view else 0
        return held_out

    def _misses(self, probabilities: np.ndarray, places: np.ndarray) -> np.ndarray:
        return (
            (self.decide(probabilities) != self.targets_.codes[places]).reshape(len(places), -1).any(axis=1)
        )

    def _plans(self, docs: Any, effort: Effort, words: WordSettings) -> list[Plan]:
        n_classes = len(self.classes_)
        if not isinstance(docs, list):
            if needs_text := "embed" if self.embed else "ignore" if words.ignore else None:
                raise InputError(
                    f"{option(needs_text)} needs texts, but the documents are a matrix; leave it out"
                )
            return matrix_plans(docs, n_classes, effort)
        plans = text_plans(docs, n_classes, effort, words, self.n_jobs)
        if self.embed:
            plans.append(embedding_plan(self.embed, docs, effort, self.n_jobs))
        return plans

    def is_blank(self, X: Any) -> np.ndarray:
        """Which documents are empty or have no known term, so that their prediction is only the prior."""
        docs = self._read(X)
        return self.ensemble_.is_blank(docs)

    def explain(self, X: Any, n_terms: int = 5, n_rows: int = 3) -> list[Evidence]:
        """For each document, its predicted class with the terms and the training rows that speak for it."""
        check_whole("n_terms", n_terms)
        check_whole("n_rows", n_rows)
        explanations: list[Evidence] = []
        for docs in batches(self._read(X)):
            probabilities, is_blank = self.ensemble_.answer(docs, self.n_jobs)
            best = self._leading_classes(probabilities)
            terms = supporting_terms(self.ensemble_, docs, best, n_terms)
            rows = similar_rows(self.ensemble_, docs, best, n_rows)
            for blank in np.flatnonzero(is_blank):
                terms[blank], rows[blank] = [], []
            rows = [[(int(self.labelled_rows_[row]), score) for row, score in some] for some in rows]
            labels, confidences = self.classes_[best].tolist(), probabilities[range(len(best)), best].tolist()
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

    def _trust(self, docs: Any) -> Any:
        return self.ensemble_.familiarity.trust(docs) if self.ensemble_.familiarity else 1

    def _reasons(self, docs: Any, classes: np.ndarray) -> Reasons:
        terms = supporting_terms(self.ensemble_, docs, classes, N_TERMS)
        rows = similar_rows(self.ensemble_, docs, classes, N_EXAMPLES)
        return [([term for term, _ in a], [row for row, _ in b]) for a, b in zip(terms, rows, strict=True)]

    def _accepted(self, X: Any, reset: bool) -> Any:
        for name in ("n_features_in_", "text_columns_", "ids_") if reset else ():
            vars(self).pop(name, None)  # left by an earlier fit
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

    def _check_classes(self) -> None:
        n_classes, n_labelled = len(self.classes_), len(self.targets_)
        if n_classes < 2 and not self.targets_.is_multilabel:
            raise InputError(
                f"the documents have only one class, {self.classes_.tolist()[0]!r}; "
                "a classifier needs examples of two or more"
            )
        if n_classes * n_labelled > MAX_CELLS:
            raise InputError(
                f"{n_labelled:,} documents × {n_classes:,} classes is past the limit of {MAX_CELLS:,}; "
                "check that the labels are not ids, or use KNNClassifier"
            )
