"""Fitted members and their blend: the core of `AutoClassifier`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from textkin.errors import InputError
from textkin.learn.classify.auto.blend import Blend, Role, even_blend, fit_blend
from textkin.learn.classify.auto.familiarity import Familiarity
from textkin.learn.classify.auto.recipe import CHARACTERS, EMBEDDING, Plan
from textkin.learn.classify.auto.self_training import BAYES, SVM, PoolPlan, self_train
from textkin.learn.classify.auto.similarity import Neighbours, neighbour_scales
from textkin.learn.classify.auto.task import Sample, Task
from textkin.learn.classify.auto.views import Standardised, Terms, View
from textkin.learn.classify.rows import n_rows
from textkin.runtime.threads import run_blocks, single_threaded_blas, spans, thread_count
from textkin.text.weights import document_frequencies

_BATCH_ROWS = 2048
_LARGE_VIEW = 20_000_000  # stored values; past this, memory is spent on one view at a time
_MANY_ISOLATED = 0.25
_FEWEST_HEARD = 10
_SELF_TRAINED_SHARES = {BAYES: 1.5, SVM: 3.0}  # beside 1 for all other members together


@dataclass(eq=False)
class Member:
    view: str
    learner: str
    model: Any
    """None if the blend gave it no weight."""
    score: float
    """Its own held-out accuracy; with several labels, how often its best label is a true one."""

    stored = ("view", "learner", "model", "score")


@dataclass(eq=False)
class Ensemble:
    views: dict[str, View]
    members: list[Member]
    blend: Blend
    priors: np.ndarray
    blank_view: str | None
    """The view in which a document must have a term not to be blank."""
    examples: Neighbours | None
    """The labelled rows in the first view, for explanations."""
    pool_view: str | None = None
    """A view that knows the terms of the unlabelled rows. A term in it will do as well."""
    familiarity: Familiarity | None = None

    stored = (
        "views",
        "members",
        "blend",
        "priors",
        ("recogniser", "blank_view"),
        "examples",
        "pool_view",
        "familiarity",
    )

    def answer(self, docs: Any, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities and `is_blank` of a list of texts or a canonical matrix."""
        with single_threaded_blas():
            parts = run_blocks(self._answer_batch, batches(docs), n_jobs)
        nothing = np.empty((0, len(self.priors))), np.empty(0, bool)
        probabilities, blank = map(np.concatenate, zip(nothing, *parts, strict=True))
        return probabilities, blank

    def _answer_batch(self, docs: Any) -> tuple[np.ndarray, np.ndarray]:
        rows = {name: view.transform(docs) for name, view in self.views.items()}
        unused = np.zeros((n_rows(docs), len(self.priors)), np.float32)
        scores = [
            member.model.scores(rows[member.view]) if member.model else unused for member in self.members
        ]
        probabilities = self.blend.probabilities(scores)
        blank = _blank(docs, [rows[name] for name in self._vocabularies])
        probabilities[blank] = self.priors
        return probabilities, blank

    def is_blank(self, docs: Any) -> np.ndarray:
        views = [self.views[name] for name in self._vocabularies]
        parts = [_blank(batch, [view.transform(batch) for view in views]) for batch in batches(docs)]
        return np.concatenate([np.empty(0, bool), *parts])

    @property
    def _vocabularies(self) -> list[str]:
        return [name for name in (self.blank_view, self.pool_view) if name and self.blank_view]


def batches(docs: Any) -> Iterator[Any]:
    return (docs[start:stop] for start, stop in spans(n_rows(docs), _BATCH_ROWS))


def _blank(docs: Any, known_terms: list[sparse.csr_array]) -> np.ndarray:
    if isinstance(docs, list):
        blank = np.array([not text or text.isspace() for text in docs])
    else:
        blank = np.diff(docs.indptr) == 0
    return blank | (sum(np.diff(rows.indptr) for rows in known_terms) == 0) if known_terms else blank


def _blank_view(views: dict[str, View], first_rows: sparse.csr_array) -> str | None:
    """Unknown words make a text blank, unless many training texts, like names, share no word with another."""
    if EMBEDDING in views:
        return None
    shared = first_rows @ (document_frequencies(first_rows) > 1).astype(np.float32)
    isolated = np.mean(shared[np.diff(first_rows.indptr) > 0] == 0)
    return CHARACTERS if CHARACTERS in views and isolated > _MANY_ISOLATED else next(iter(views))


def _fit_members(
    samples: dict[str, Sample], plans: list[Plan], n_jobs: int
) -> list[tuple[Member, np.ndarray]]:
    """Each member with its held-out scores, in the order of the plans."""
    jobs = [(plan, name) for plan in plans for name in plan.learners if samples[plan.name].rows.nnz]
    fitted: list[Any] = [None] * len(jobs)

    def fit(number: int) -> None:
        plan, name = jobs[number]
        sample = samples[plan.name]
        model, scores = plan.learners[name](sample)
        fitted[number] = Member(plan.name, name, model, _hit_rate(scores, sample.task.truth)), scores

    largest_first = np.argsort([-samples[plan.name].rows.nnz for plan, _ in jobs], kind="stable")
    run_blocks(fit, largest_first, n_jobs)
    return fitted


def fit_ensemble(
    docs: Any, heard: np.ndarray, plans: list[Plan], task: Task, pool: Any, pool_plans: list[PoolPlan]
) -> tuple[Ensemble, np.ndarray]:
    """The ensemble, and each training row's held-out probabilities. The blend is fitted to the `heard` rows.

    `pool` has `docs` and then unlabelled ones, for `pool_plans`.
    """
    import scipy.linalg  # noqa: F401  (now, so that its BLAS is held to one thread too)

    first, threads = plans[0], thread_count(task.n_jobs)
    first_rows = first.view.fit_transform(docs)
    if not first_rows.nnz:
        raise InputError("no document holds a word to learn from; check that the text is the right column")

    def see(plan: Plan) -> tuple[str, Sample]:
        rows = first_rows if plan is first else plan.view.fit_transform(docs)
        return plan.name, Sample(rows, task, plan.min_df)

    with single_threaded_blas():
        # Whole views and members keep few threads busiest; many threads are better spread over the classes.
        # An embedding outweighs all the other views together.
        together = (threads <= 2 or len(task.blocks) <= 2) and plans[-1].name != EMBEDDING
        together &= first_rows.nnz < _LARGE_VIEW
        fitted: list[tuple[Member, np.ndarray]] = []
        for some in [plans] if together else [[plan] for plan in plans[::-1]]:
            samples: dict[str, Sample] = {}  # frees the last view before the next is made
            samples.update(run_blocks(see, some[::-1], threads))  # the longest starts first
            fitted[:0] = _fit_members(samples, some, threads if together else 1)
        first_sample = samples[first.name]
        del samples
        usual_share, pool_view = 1 / len(fitted), None
        for view, learner, model, held_out in self_train(pool, pool_plans, task):
            fitted.append((Member(view, learner, model, _hit_rate(held_out, task.truth)), held_out))
            pool_view = view
        members, scores = map(list, zip(*fitted, strict=True))
        offered = {plan.name: plan.view for plan in plans} | {plan.name: plan.view for plan in pool_plans}
        views = {member.view: offered[member.view] for member in members}
        blank_view = _blank_view(views, first_rows)
        blank = _blank(docs, [] if EMBEDDING in views else [first_rows])
        blend, probabilities = fit_blend(scores, task, heard & ~blank, _roles(members, usual_share))

    examples = next(
        (m.model for m in members if m.view == first.name and isinstance(m.model, Neighbours)), None
    )
    if examples is None:
        scales = neighbour_scales(first_sample, not isinstance(first.view, Standardised))
        examples = Neighbours.fit(first_sample, scales[-1], slice(None))
    explainer = members[0]
    for member, weights in zip(members, blend.weights, strict=True):
        if not weights.any() and member is not explainer:
            member.model = None
    needed = {blank_view, pool_view, *(member.view for member in members if member.model)}
    priors = np.average(task.truth, axis=0, weights=task.row_weights.astype(np.float64))
    probabilities[blank] = priors
    views = {name: view for name, view in views.items() if name in needed}
    familiarity = None
    if blank_view == first.name:  # otherwise it can tell from more than words
        familiarity = (
            _familiarity(pool_plans[0].view, pool)
            if pool_view
            else _familiarity(first.view, docs, first_rows)
        )
    return Ensemble(
        views, members, blend, priors, blank_view, examples, pool_view, familiarity
    ), probabilities


def fit_self_trained(
    heard: np.ndarray, task: Task, pool: list[str], plans: list[PoolPlan]
) -> tuple[Ensemble, np.ndarray]:
    """`fit_ensemble` where a class has only a name. Members that learn from labels alone would never pick it."""
    import scipy.linalg  # noqa: F401

    with single_threaded_blas():
        fitted = self_train(pool, plans, task)
        if not fitted:
            raise InputError(
                "no two documents share a word to learn from; check that the text is the right column"
            )
        members = [Member(*one[:3], _hit_rate(one[3], task.truth)) for one in fitted]
        views = {plan.name: plan.view for plan in plans if plan.name in {member.view for member in members}}
        roles, held_out = _roles(members, 0), [scores for *_, scores in fitted]
        if np.count_nonzero(heard) >= _FEWEST_HEARD:
            blend, probabilities = fit_blend(held_out, task, heard, roles)
        else:
            sample = pool[:: -(-len(pool) // _BATCH_ROWS)]
            blend = even_blend([m.model.scores(views[m.view].transform(sample)) for m in members], roles)
            probabilities = blend.probabilities(held_out).astype(np.float32)
    first, last, examples = members[0].view, members[-1].view, None
    if len(heard):
        labelled = Sample(views[first].transform(pool[: len(heard)]), task)
        examples = Neighbours.fit(labelled, neighbour_scales(labelled, True)[-1], slice(None))
    priors = np.full(task.n_classes, 1 / task.n_classes)
    if isinstance(views[last], Terms):
        return Ensemble(
            views, members, blend, priors, first, examples, last, _familiarity(views[first], pool)
        ), probabilities
    return Ensemble(views, members, blend, priors, None, examples, last), probabilities


def _roles(members: list[Member], usual_share: float) -> list[Role]:
    return [
        Role(_SELF_TRAINED_SHARES.get(m.learner, usual_share), "Bayes" in m.learner, "SVM" in m.learner)
        for m in members
    ]


def _familiarity(view: Any, docs: Any, rows: Any = None) -> Familiarity | None:
    if not isinstance(docs, list):
        return None
    return Familiarity.fit(view.model, view.transform(docs) if rows is None else rows, docs)


def _hit_rate(scores: np.ndarray, truth: np.ndarray) -> float:
    return float(truth[np.arange(len(truth)), scores.argmax(axis=1)].sum() / max(len(truth), 1))
