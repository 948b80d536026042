"""The outcome of a comparison: a table, and a verdict on each task."""

from functools import cached_property
from statistics import median
from typing import Any

import numpy as np
import polars as pl

from textkin.errors import InputError
from textkin.evaluate.scores import score_name
from textkin.evaluate.significance import intervals, verdicts
from textkin.measures.base import Measure
from textkin.study.plan import StudyPlan
from textkin.study.scoring import ScoredTrial, score_trials, scored_rows

NO_MEASURE = "none"
_SYMBOLS = {"n_neighbors": "k"}
_VERBS = {"classify": "classifies", "cluster": "clusters", "search": "searches"}


class Ranking:
    def __init__(self, plan: StudyPlan) -> None:
        self.plan, self.data, self.trials, self.n_clusters = (
            plan,
            plan.data,
            plan.trials,
            plan.options.n_clusters,
        )
        tasks = [task for task in plan.rounds if any(trial.learner.task == task for trial in plan.trials)]
        self.results = {task: score_trials(plan, task) for task in tasks}
        """For each task that ran, best first."""

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row per learner and measure, best first within each task."""
        rows = [row for results in self.results.values() for row in _rows(results)]
        scores = {name: None for results in self.results.values() for name in results[0].scores}
        first = ["task", "learner", "measure", *scores]
        table = pl.DataFrame(rows, infer_schema_length=None).select(*first, pl.exclude(first))
        return table.cast({"tuned": pl.String, "measure_verdict": pl.String})

    @property
    def best(self) -> dict[str, Any]:
        """The table's first row: the best classifier or, if none ran, the best of the task that did."""
        return self.table.row(0, named=True)

    @cached_property
    def classified_rows(self) -> np.ndarray:
        return scored_rows(self.plan, "classify")

    def best_measure(self, task: str | None = None) -> Measure:
        """The winning measure, with its tuned settings."""
        for result in self.ranked(task):
            if not result.trial.learner.is_baseline:
                return result.trial.measure_with(result.settings)
        raise InputError("only baselines were compared, and they use no measure")

    def ranked(self, task: str | None = None) -> list[ScoredTrial]:
        if task not in (None, *self.results):
            raise InputError(f"this study has no task {task!r}; it has {', '.join(self.results)}")
        return self.results[task or next(iter(self.results))]

    def verdict(self, task: str) -> str:
        """In words. It claims no difference that the table does not."""
        rows = self.table.filter(task=task).to_dicts()
        top, measures = rows[0], [row for row in rows if row["measure"] != NO_MEASURE]
        text = f"{_named(top)} {_VERBS[task]} best{_standing(rows, 'verdict')}."
        if top["low"] <= (chance := self.results[task][0].chance):
            return f"{text} That is not clearly above chance ({chance:.3f})."
        if measures and measures[0] is not top:
            text += f" Of the measures, {_named(measures[0])} leads{_standing(measures, 'measure_verdict')}."
        return text


def _rows(results: list[ScoredTrial]) -> list[dict[str, Any]]:
    estimates = [result.estimate for result in results]
    overall, measures = verdicts(estimates), [one for one in results if not one.trial.learner.is_baseline]
    among_measures = (
        dict(zip(measures, verdicts([one.estimate for one in measures]), strict=True)) if measures else {}
    )
    return [
        {
            "task": result.trial.learner.task,
            "learner": result.trial.learner.name,
            "measure": NO_MEASURE if result.trial.learner.is_baseline else str(result.trial.measure),
            **result.scores,
            "ranked_by": result.ranked_by,
            "low": low,
            "high": high,
            "verdict": verdict,
            "measure_verdict": among_measures.get(result),
            "tuned": " ".join(f"{_SYMBOLS.get(k, k)}={v:g}" for k, v in result.settings.items()) or None,
            "seconds": round(median(result.trial.seconds), 4),
        }
        for result, verdict, (low, high) in zip(results, overall, intervals(estimates, overall), strict=True)
    ]


def _named(row: dict[str, Any]) -> str:
    who = [] if row["measure"] == NO_MEASURE else [row["measure"]]
    who += [] if row["task"] == "search" else [row["learner"]]
    return f"{' with '.join(who)} ({score_name(row['ranked_by'])} {row[row['ranked_by']]:.3f})"


def _standing(rows: list[dict[str, Any]], column: str) -> str:
    if n_tied := sum(row[column] == "tied" for row in rows):
        return f", tied with {n_tied} other{'s' if n_tied > 1 else ''}"
    return ", by a clear margin" if len(rows) > 1 else ""
