"""Fitted members and their blend: the core of `AutoClassifier`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from textkin.choose.classifier.blend import Blend, fit_blend
from textkin.choose.classifier.recipe import CHARACTERS, EMBEDDING, Plan
from textkin.choose.classifier.similarity import Neighbours, neighbour_scales
from textkin.choose.classifier.task import Sample, Task
from textkin.choose.classifier.views import Features, View
from textkin.errors import InputError
from textkin.runtime.threads import run_blocks, single_threaded_blas, spans, thread_count
from textkin.text.weights import document_frequencies

_BATCH_ROWS = 4096
_LARGE_VIEW = 20_000_000  # stored values; past this, memory is spent on one view at a time
_MANY_STRANGERS = 0.25


@dataclass(eq=False)
class Member:
    view: str
    learner: str
    model: Any
    """None if the blend gave it no weight."""
    score: float
    """Its own held-out accuracy; with several labels, how often its best label is a true one."""


@dataclass(eq=False)
class Ensemble:
    views: dict[str, View]
    members: list[Member]
    blend: Blend
    priors: np.ndarray
    recogniser: str | None
    """The view in which a document must have a term not to be blank."""
    examples: Neighbours
    """The training rows in the first view, for explanations."""

    def probabilities(self, docs: Any, n_jobs: int | None) -> np.ndarray:
        """`docs` is a list of texts or a canonical matrix."""
        with single_threaded_blas():
            parts = run_blocks(self._batch_probabilities, batches(docs), n_jobs)
        return np.concatenate([np.empty((0, len(self.priors))), *parts])

    def _batch_probabilities(self, docs: Any) -> np.ndarray:
        rows = {name: view.transform(docs) for name, view in self.views.items()}
        unused = np.zeros((_size(docs), len(self.priors)), np.float32)
        scores = [
            member.model.scores(rows[member.view]) if member.model else unused for member in self.members
        ]
        probabilities = self.blend.probabilities(scores)
        probabilities[_blank(docs, rows[self.recogniser] if self.recogniser else None)] = self.priors
        return probabilities

    def is_blank(self, docs: Any) -> np.ndarray:
        view = self.views[self.recogniser] if self.recogniser else None
        parts = [_blank(batch, view.transform(batch) if view else None) for batch in batches(docs)]
        return np.concatenate([np.empty(0, bool), *parts])


def _size(docs: Any) -> int:
    return len(docs) if isinstance(docs, list) else docs.shape[0]


def batches(docs: Any) -> Iterator[Any]:
    return (docs[start:stop] for start, stop in spans(_size(docs), _BATCH_ROWS))


def _blank(docs: Any, recognised: sparse.csr_array | None) -> np.ndarray:
    if isinstance(docs, list):
        blank = np.array([not text or text.isspace() for text in docs])
    else:
        blank = np.diff(docs.indptr) == 0
    return blank if recognised is None else blank | (np.diff(recognised.indptr) == 0)


def _recogniser(views: dict[str, View], first_rows: sparse.csr_array) -> str | None:
    """Unknown words make a text blank, unless many training texts, like names, share no word with another."""
    if EMBEDDING in views:
        return None
    shared = first_rows @ (document_frequencies(first_rows) > 1).astype(np.float32)
    strangers = np.mean(shared[np.diff(first_rows.indptr) > 0] == 0)
    return CHARACTERS if CHARACTERS in views and strangers > _MANY_STRANGERS else next(iter(views))


def fit_ensemble(docs: Any, groups: np.ndarray, plans: list[Plan], task: Task) -> tuple[Ensemble, np.ndarray]:
    """The ensemble, and each training row's held-out probabilities. Copies share a number in `groups`."""
    import scipy.linalg  # noqa: F401  (now, so that its BLAS is held to one thread too)

    first, threads = plans[0], thread_count(task.n_jobs)
    first_sample = Sample(first.view.fit_transform(docs), task, first.min_df)
    if not first_sample.rows.nnz:
        raise InputError("no document holds a word to learn from; check that the text is the right column")

    def fit(plan: Plan) -> list[tuple[Member, np.ndarray]]:
        sample = first_sample if plan is first else Sample(plan.view.fit_transform(docs), task, plan.min_df)
        fitted = {name: learn(sample) for name, learn in plan.learners.items() if sample.rows.nnz}
        return [
            (Member(plan.name, name, model, _hit_rate(scores, task.truth)), scores)
            for name, (model, scores) in fitted.items()
        ]

    with single_threaded_blas():
        # Whole views keep few threads busiest; many threads are better spread over each view's classes.
        # An embedding outweighs all the other views together.
        by_view = (threads <= 2 or len(task.blocks) <= 2) and plans[-1].name != EMBEDDING
        by_view &= first_sample.rows.nnz < _LARGE_VIEW
        fitted = run_blocks(fit, plans[::-1], threads if by_view else 1)[::-1]  # the longest starts first
        members, scores = map(list, zip(*chain.from_iterable(fitted), strict=True))
        views = {plan.name: plan.view for plan, found in zip(plans, fitted, strict=True) if found}
        recogniser = _recogniser(views, first_sample.rows)
        blank = _blank(docs, None if EMBEDDING in views else first_sample.rows)
        # Copies of a document are one piece of evidence about the members.
        usable = np.zeros(len(groups), bool)
        usable[np.unique(groups, return_index=True)[1]] = True
        blend, probabilities = fit_blend(scores, task, usable & ~blank)

    examples = next(
        (m.model for m in members if m.view == first.name and isinstance(m.model, Neighbours)), None
    )
    if examples is None:
        scales = neighbour_scales(first_sample, not isinstance(first.view, Features))
        examples = Neighbours.fit(first_sample, scales[-1], slice(None))
    explainer = members[0]
    for member, weights in zip(members, blend.weights, strict=True):
        if not weights.any() and member is not explainer:
            member.model = None
    needed = {recogniser, *(member.view for member in members if member.model)}
    priors = task.truth.mean(axis=0)
    probabilities[blank] = priors
    views = {name: view for name, view in views.items() if name in needed}
    return Ensemble(views, members, blend, priors, recogniser, examples), probabilities


def _hit_rate(scores: np.ndarray, truth: np.ndarray) -> float:
    return float(truth[np.arange(len(truth)), scores.argmax(axis=1)].mean())
