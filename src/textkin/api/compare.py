"""`compare`."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Unpack

from textkin.api.data import Reading, read_if_table, word_settings, workers_for
from textkin.api.results import remember_input
from textkin.api.shells import in_shell
from textkin.api.vectorizer import Vectorizer
from textkin.corpus import Corpus
from textkin.corpus.destination import PathLike
from textkin.corpus.sample import sample
from textkin.corpus.sources import paths_of
from textkin.errors import InputError, option
from textkin.learn.learners import TASKS
from textkin.measures.base import Measure
from textkin.measures.lookup import catalogue
from textkin.measures.space import unwrap
from textkin.runtime.settings import check_choice, check_seed, check_whole
from textkin.study.dataset import Dataset
from textkin.study.plan import StudyPlan, carry_out, make_plan, run_here
from textkin.study.ranking import Ranking
from textkin.study.trials import Options
from textkin.text.weights import WEIGHTINGS

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

log = logging.getLogger("textkin")

type Task = Literal["classify", "cluster", "search"]
type Weighting = Literal["binary", "tf", "relative", "tfidf", "tfidf-plain", "sublinear", "bm25"]


def compare(
    docs: Any = None,
    labels: Any = None,
    *,
    task: Task | None = None,
    measures: str | Measure | Sequence[str | Measure] | None = None,
    learners: str | Sequence[str] | None = None,
    split: str | Sequence[str | None] | None = None,
    folds: int = 5,
    n_clusters: int | None = None,
    weighting: Weighting | None = None,
    vectorizer: Any = None,
    language: str | None = None,
    ignore: str | Sequence[str] = (),
    random_state: int = 0,
    n_jobs: int | None = None,
    client: Any = None,
    **reading: Unpack[Reading],
) -> Study:
    """Rank measures and learners by how well they classify, cluster or search these documents.

    `docs` is anything that `read` takes, or a matrix; without it, a built-in sample. `labels` has one for each
    document, unless a column holds them. The default `task` is to classify and to cluster, as the labels allow.
    `measures` and `learners` are names or lists of them, or "all". A measure given by its bare name is tuned.
    `split` says "train" or "test" for each row, or names such a column; without it, classifiers are
    cross-validated in `folds` folds. `n_clusters` defaults to the number of classes.
    Without labels, clusterings are ranked by `neighbor_agreement`, a proxy for NMI.
    `client`, a Dask client or a scheduler's address, runs the trials on that cluster.
    """
    check_choice("task", task, (None, *TASKS))
    folds, words = check_whole("folds", folds, 2), word_settings(language, ignore)
    n_clusters = None if n_clusters is None else check_whole("n_clusters", n_clusters)
    if weighting is None:
        word_settings(language, ignore, vectorizer)  # refuses the two together
    elif vectorizer is None:
        check_choice("the weighting", weighting, WEIGHTINGS)
        vectorizer = Vectorizer(weighting=weighting, stop_words="auto", stem="auto", n_jobs=n_jobs)
        if words:
            vectorizer = replace(vectorizer.term_model(), word_settings=words)
    else:
        raise InputError(f"a vectorizer has its own weighting; leave out {option('weighting')}")
    options = Options(vectorizer, words, n_clusters, check_seed(random_state), n_jobs)
    with workers_for(client) as workers:
        source = _read(docs, labels, reading)
        corpus = source if isinstance(source, Corpus) else None
        if isinstance(split, str):
            if corpus is None:
                raise InputError(f"{option('split', split)} names a column, but the documents are no table")
            split = corpus.column(split).to_list()
        known = corpus.labels if corpus and labels is None else labels
        plan = make_plan(
            Dataset.of(unwrap(source), known, split, n_jobs), task, measures, learners, folds, options
        )
        if workers is None:
            carry_out(plan, run_here)
        else:
            from textkin.distributed.study import run_on_cluster

            carry_out(plan, partial(run_on_cluster, workers))
    given = {
        name: value for name, value in {**reading, "language": language, "ignore": ignore}.items() if value
    }
    return Study(
        plan, corpus, paths_of(docs), given if corpus and labels is None and docs is not None else None
    )


def _read(docs: Any, labels: Any, reading: Reading) -> Any:
    if docs is not None:
        return read_if_table(docs, **reading)
    if given := [name for name, value in {**reading, "labels": labels is not None}.items() if value]:
        raise InputError(f"{option(given[0])} needs data; without any, compare uses a built-in sample")
    corpus = sample()
    log.info("Using the built-in sample: %d docstrings, labelled by package.", len(corpus))
    return corpus


class Study(Ranking):
    """What `compare` returns."""

    def __init__(
        self, plan: StudyPlan, corpus: Corpus | None, paths: Sequence[PathLike], given: dict[str, Any] | None
    ):
        """`given` has the arguments by which another twin reads the same data, or is None if none can."""
        super().__init__(plan)
        self._ids = [corpus.ids[row] for row in self.data.rows] if corpus else None
        self._text_columns = corpus.text_columns if corpus else []
        self._paths, self._given = [os.fspath(path) for path in paths], given

    def fit_best(self, task: Task | None = None) -> BaseEstimator:
        """The winner, fitted on every document."""
        winner, targets = self.ranked(task)[0], self.data.targets
        if winner.trial.learner.task == "search":
            raise InputError("a search has no model; pass the best measure to similar")
        labels = (
            targets.decode(targets.codes) if targets and winner.trial.learner.task == "classify" else None
        )
        model = in_shell(winner.trial.build(winner.settings, self.plan.options)).fit(self.data.docs, labels)
        if hasattr(model, "describe"):
            model.describe(self.data.docs)
        remember_input(model, self._text_columns, self._ids or list(map(str, self.data.rows)))
        return model

    @cached_property
    def model(self) -> BaseEstimator:
        """The first row's learner, fitted on every document."""
        return self.fit_best()

    def save(self, path: PathLike) -> None:
        """Write that model, for `predict` and `load`."""
        from textkin.store.models import save

        save(self.model, path)

    def next_step(self) -> tuple[str, dict[str, Any]] | None:
        """The twin that puts the first row to use, with its arguments; None where only `model` can."""
        winner, options = self.ranked()[0], self.plan.options
        learner, arguments = winner.trial.learner, dict(self._given or {})
        if self._given is None or (options.vectorizer is not None and not learner.is_baseline):
            return None
        if learner.task == "cluster":
            arguments |= {"k": options.n_clusters} if "n_clusters" in learner.setting_names else {}
        if learner.task != "search" and not learner.is_auto:
            k = winner.settings.get("n_neighbors")
            spelling = learner.name + (f"(n_neighbors={k})" if k else "")
            arguments["learner" if learner.task == "classify" else "method"] = spelling
        if not learner.only_measure:
            arguments["measure"] = _spelling(winner.trial.measure_with(winner.settings))
        return {"classify": "train", "cluster": "cluster", "search": "similar"}[learner.task], arguments

    def summary(self) -> list[str]:
        """The verdict on each task, and then the call to make next."""
        return [*map(self.verdict, self.results), f"Next: {self._next_call()}"]

    def page(
        self, text: bool = True, next_step: str | None = None, brief: bool = False, **heading: Any
    ) -> str:
        from textkin.report.pages.compare import compare_page

        return compare_page(self, self._ids, next_step or self._next_call(text), text, brief=brief, **heading)

    def to_html(self, path: PathLike, *, text: bool = True) -> None:
        """Write a report: one HTML file that works offline. `text=False` leaves the documents' text out."""
        from textkin.report.page import check_page, write_page

        check_page(path)
        write_page(self.page(text), path)

    def _repr_html_(self) -> str:
        from textkin.report.page import in_notebook

        return in_notebook(self.page(brief=True))

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def _next_call(self, text: bool = True) -> str:
        """Without `text` it names no file, and no ignored word."""
        if (step := self.next_step()) is None:
            if "search" not in self.results:
                return "study.fit_best()"
            rows = ", vectorizer=study.plan.options.vectorizer" if self.plan.options.vectorizer else ""
            return f"tk.nearest(docs, measure=study.best_measure(){rows})"
        paths = self._paths if text else []
        data = repr(paths[0] if len(paths) == 1 else paths) if paths else "data"
        arguments = (f"{k}={k if k == 'ignore' and not text else repr(v)}" for k, v in step[1].items())
        return f"tk.{step[0]}({', '.join([data, *arguments])})"


def _spelling(measure: Measure) -> str:
    """As `resolve_measure` reads it."""
    kind, spelt = type(measure), str(measure)
    if kind in catalogue().values():
        return spelt
    return f"{kind.__module__}:{kind.__qualname__}{''.join(spelt.partition('(')[1:])}"
