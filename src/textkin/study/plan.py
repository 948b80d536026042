"""Which learners and measures a comparison tries, and the loop that takes them through their rounds."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textkin.errors import InputError, option
from textkin.learn.learners import AUTO, LEARNERS, Learner, get_learner
from textkin.measures.lookup import catalogue, resolve_measure
from textkin.runtime.progress import progress
from textkin.study.dataset import MAX_CLUSTERED, Dataset, Round, sample_rows
from textkin.study.trials import RUNNERS, Options, Trial

log = logging.getLogger("textkin")

NEAREST = Learner("nearest", "search", "nearest")

type Refusals = dict[Trial, InputError]


@dataclass(eq=False)
class StudyPlan:
    data: Dataset
    rounds: dict[str, list[Round]]
    trials: list[Trial]
    options: Options


def make_plan(
    data: Dataset, task: str | None, measures: Any, learners: Any, folds: int, options: Options
) -> StudyPlan:
    trials = _pair(data, _choose_learners(data, task, _listed(learners)), _listed(measures))
    if data.targets is None:
        log.warning("With no labels, the ranking is by neighbour agreement, which is only a proxy for NMI.")
    if options.n_clusters is None:
        count = len(data.targets.classes) if data.targets else _guess_n_clusters(data, options)
        options = replace(options, n_clusters=count)
    tasks = [task for task in RUNNERS if any(trial.learner.task == task for trial in trials)]
    return StudyPlan(data, {task: data.rounds(task, folds, options.seed) for task in tasks}, trials, options)


def run_round(plan: StudyPlan, number: int, trials: list[Trial], advance: Callable[[], None]) -> Refusals:
    """The trials are all of one task."""
    task, refusals = trials[0].learner.task, {}
    options = replace(plan.options, seed=(plan.options.seed + number) % 2**32)
    runner = RUNNERS[task](plan.data, plan.rounds[task][number], options)
    for trial in sorted(trials, key=lambda trial: str(trial.measure)):  # so that they share its fit
        try:
            with _quiet(trial.learner.is_auto or (task == "classify" and trial.measure.learns_from_labels)):
                runner.run(trial)
        except InputError as error:
            refusals[trial] = error
        advance()
    return refusals


def run_here(plan: StudyPlan, advance: Callable[[], None]) -> Refusals:
    refusals: Refusals = {}
    for task, rounds in plan.rounds.items():
        for number in range(len(rounds)):
            if trials := [one for one in plan.trials if one.learner.task == task and one not in refusals]:
                refusals |= run_round(plan, number, trials, advance)
    return refusals


def carry_out(plan: StudyPlan, run: Callable[[StudyPlan, Callable[[], None]], Refusals] = run_here) -> None:
    """A pairing that cannot run is dropped, unless nothing but baselines would be left."""
    with progress("Comparing", sum(len(plan.rounds[trial.learner.task]) for trial in plan.trials)) as advance:
        refusals = run(plan, advance)
    kept = [trial for trial in plan.trials if trial not in refusals]
    had_measures = any(not trial.learner.is_baseline for trial in refusals)
    if not kept or (had_measures and all(trial.learner.is_baseline for trial in kept)):
        raise min(refusals.items(), key=lambda item: item[0].learner.is_baseline)[1]
    for trial, error in refusals.items():
        under = "" if trial.learner.is_baseline else f" under {trial.measure}"
        log.warning("Skipped %s%s: %s.", trial.learner.name, under, str(error).rstrip("."))
    plan.trials = kept


@contextmanager
def _quiet(is_on: bool = True) -> Iterator[None]:
    """What one round's Auto estimator, or measure with words of its own, chose is of no use to the user."""
    thread = threading.get_ident()

    def is_shown(record: logging.LogRecord) -> bool:
        return not is_on or record.thread != thread or record.levelno > logging.INFO

    log.addFilter(is_shown)
    try:
        yield
    finally:
        log.removeFilter(is_shown)


def _guess_n_clusters(data: Dataset, options: Options) -> int:
    rows = sample_rows(np.arange(len(data.rows)), MAX_CLUSTERED, np.random.default_rng(options.seed))
    model = AUTO["cluster"].build(**options.settings_for(AUTO["cluster"]))
    with _quiet():
        n_clusters = max(2, model.fit(data.docs[rows]).n_clusters_)
    log.info("Looking for %d clusters; %s sets another number.", n_clusters, option("n_clusters"))
    return n_clusters


def _listed(choice: Any) -> list[Any]:
    if choice is None:
        return []
    return list(choice) if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]


def _choose_learners(data: Dataset, task: str | None, names: list[str]) -> list[Learner]:
    impossible, is_multilabel = {}, bool(data.targets and data.targets.is_multilabel)
    if data.targets is None:
        remedy = f"needs labels; name their column with {option('label')}"
        impossible = {"classify": f"classifying {remedy}", "search": f"scoring a search {remedy}"}
    elif is_multilabel:
        impossible["cluster"] = "clusters cannot be scored against several labels per document; only classify"
    if task in impossible:
        raise InputError(impossible[task])
    if task == "search":
        if set(names) - {"all"}:
            raise InputError(f"{option('task', 'search')} compares measures alone; name no learner")
        return [NEAREST]
    asked = {
        "auto" if str(name).strip().lower() == "auto" else get_learner(name, task).name
        for name in names
        if name != "all"
    }
    chosen = [
        learner
        for learner in (*AUTO.values(), *LEARNERS.values())
        if task in (None, learner.task) and learner.task not in impossible
        if "all" in names
        or learner.name in asked
        or (not names and (learner.by_default or (is_multilabel and learner.name == "mlknn")))
    ]
    if asked - {learner.name for learner in chosen}:
        raise InputError(next(iter(impossible.values())))
    return chosen


def _pair(data: Dataset, learners: list[Learner], asked: list[Any]) -> list[Trial]:
    is_signed = not data.is_text and data.docs.data.min(initial=0) < 0
    named = [choice for choice in asked if choice != "all"]
    for choice in () if data.is_text else named:
        resolve_measure(choice).read_matrix(data.docs)  # a refusal of the user's own choice ends the run
    unasked = [
        name
        for name, kind in catalogue().items()
        if ("all" in asked or (not asked and kind.by_default)) and (kind.signed or not is_signed)
        if not kind.downloads and (kind.takes_rows or data.is_text)
    ]
    measures = {str(resolve_measure(choice)): choice for choice in [*unasked, *named]}
    trials = []
    for learner in learners:
        if learner.only_measure and not learner.is_baseline and learner.only_measure not in measures:
            log.warning("%s runs only under %s, so it uses that.", learner.name, learner.only_measure)
        for choice in [learner.only_measure] if learner.only_measure else measures.values():
            measure = resolve_measure(choice)
            is_bare = measure is not choice and not (isinstance(choice, str) and "(" in choice)
            hopeless = learner.task == "cluster" and not measure.has_distance and choice in unasked
            if not hopeless and (measure.signed or not is_signed):
                trials.append(Trial(learner, measure, tuning=is_bare))
    if not trials:
        raise InputError("the matrix has negative values, which none of these learners takes")
    return trials
