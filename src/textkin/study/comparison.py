"""`compare`: every measure under every learner, on the same rows."""

import logging
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from textkin.errors import InputError
from textkin.learn.cluster.auto.recipe import find_clusters
from textkin.learn.learners import LEARNERS, TASKS, Learner, get_learner
from textkin.measures.lookup import catalogue, get_measure
from textkin.runtime.progress import progress
from textkin.runtime.settings import check_choice, check_whole
from textkin.study.dataset import MAX_CLUSTERED, Dataset, sample_rows
from textkin.study.runs import run_here, run_on_cluster
from textkin.study.study import Study
from textkin.study.trials import ClassificationRound, ClusteringRound, Trial

log = logging.getLogger("textkin")

CLUSTERING_ROUNDS = 10


def compare(
    docs: Any,
    labels: Any = None,
    *,
    task: str | None = None,
    measures: Any = None,
    learners: Any = None,
    split: Any = None,
    folds: int = 5,
    n_clusters: int | None = None,
    vectorizer: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    client: Any = None,
) -> Study:
    """Rank measures and learners by how well they classify and cluster these documents.

    `task` is "classify" or "cluster"; the default is each that the labels allow. `measures` and `learners`
    are names or lists of them, or "all". A measure given by name is tuned; an object is used as it is.
    `split` says "train" or "test" for each row, or names such a column of what `read` returned; without it,
    classifiers are cross-validated in `folds` folds. `n_clusters` defaults to the number of classes.
    Without labels, clusterings are ranked by `neighbor_agreement`, a proxy for NMI.
    `client`, a Dask client or a scheduler's address, runs the trials on that cluster.
    """
    check_choice("task", task, (None, *TASKS))
    folds, seed = check_whole("folds", folds, 2), check_whole("random_state", random_state, 0)
    data = Dataset.of(docs, labels, split)
    trials = _plan(data, _choose_learners(data, task, _listed(learners)), _listed(measures))
    tasks = {trial.learner.task for trial in trials}
    if n_clusters is None:
        n_clusters = len(data.targets.classes) if data.targets else _guess_n_clusters(data, seed, n_jobs)
    n_clusters = check_whole("n_clusters", n_clusters)
    if data.targets is None:
        log.warning("With no labels, the ranking is by neighbour agreement, which is only a proxy for NMI.")
    rounds = {
        "classify": data.classification_rounds(folds, seed) if "classify" in tasks else [],
        "cluster": data.clustering_rounds(CLUSTERING_ROUNDS, seed) if "cluster" in tasks else [],
    }
    kinds: dict[str, Any] = {
        "classify": ClassificationRound,
        "cluster": partial(ClusteringRound, n_clusters=n_clusters),
    }
    runners = [
        (
            task,
            partial(
                kinds[task], rows=rows, seed=(seed + number) % 2**32, vectorizer=vectorizer, n_jobs=n_jobs
            ),
        )
        for task in TASKS
        for number, rows in enumerate(rounds[task])
    ]
    run = run_here if client is None else partial(run_on_cluster, client)
    with progress("Comparing", sum(len(rounds[trial.learner.task]) for trial in trials)) as advance:
        refusals = run(data, runners, trials, advance)
    _report_refusals(refusals, trials)
    options = {"vectorizer": vectorizer, "random_state": seed, "n_jobs": n_jobs}
    return Study(data, rounds, [trial for trial in trials if trial not in refusals], n_clusters, options)


def _guess_n_clusters(data: Dataset, seed: int, n_jobs: int | None) -> int:
    rows = sample_rows(np.arange(len(data.ids)), MAX_CLUSTERED, np.random.default_rng(seed))
    n_clusters = max(2, find_clusters(data.docs[rows], None, seed, n_jobs).n_clusters)
    log.info("Looking for %d clusters; -k sets another number.", n_clusters)
    return n_clusters


def _listed(choice: Any) -> list[Any]:
    if choice is None:
        return []
    return list(choice) if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]


def _choose_learners(data: Dataset, task: str | None, names: list[str]) -> list[Learner]:
    asked = [get_learner(name, task) for name in names if name != "all"]
    impossible = {}
    if data.targets is None:
        impossible["classify"] = "classifying needs labels; name their column with --label"
    elif data.targets.is_multilabel:
        impossible["cluster"] = "clusters cannot be scored against several labels per document; only classify"
    for wanted in (task, *(learner.task for learner in asked)):
        if wanted in impossible:
            raise InputError(impossible[wanted])
    if not names or "all" in names:
        is_multilabel = bool(data.targets and data.targets.is_multilabel)
        asked = [
            learner
            for learner in LEARNERS.values()
            if (names or learner.by_default or (is_multilabel and learner.name == "mlknn"))
            and task in (None, learner.task)
            and learner.task not in impossible
        ]
    return list({learner.name: learner for learner in asked}.values())


def _plan(data: Dataset, learners: list[Learner], asked: list[Any]) -> list[Trial]:
    is_matrix = not isinstance(data.docs, np.ndarray)
    is_signed = is_matrix and data.docs.data.min(initial=0) < 0
    named = [choice for choice in asked if choice != "all"]
    for choice in named if is_matrix else ():
        get_measure(choice).read_matrix(data.docs)  # a refusal of the user's own choice ends the run
    unasked = [
        name
        for name, kind in catalogue().items()
        if ("all" in asked or (not asked and kind.by_default)) and (kind.signed or not is_signed)
        if not kind.downloads and (kind.takes_rows or not is_matrix)
    ]
    measures = {str(get_measure(choice)): choice for choice in [*unasked, *named]}
    trials = []
    for learner in learners:
        if learner.only_measure and not learner.is_baseline and learner.only_measure not in measures:
            log.warning("%s runs only under %s, so it uses that.", learner.name, learner.only_measure)
        for choice in [learner.only_measure] if learner.only_measure else measures.values():
            measure = get_measure(choice)
            hopeless = learner.task == "cluster" and not measure.has_distance and choice in unasked
            if not hopeless and (measure.signed or not is_signed):
                trials.append(Trial(learner, measure, tuning=measure is not choice))
    if not trials:
        raise InputError("the matrix has negative values, which none of these learners takes")
    return trials


def _report_refusals(refusals: dict[Trial, InputError], trials: list[Trial]) -> None:
    """A pairing that cannot run is skipped, unless nothing but baselines would be left."""
    if refusals and all(trial in refusals or trial.learner.is_baseline for trial in trials):
        raise next(iter(refusals.values()))
    for trial, error in refusals.items():
        log.warning("Skipped %s under %s: %s.", trial.learner.name, trial.measure, str(error).rstrip("."))
