"""The outcome of a comparison."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median, mode
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

from textkin.corpus.destination import PathLike
from textkin.errors import InputError
from textkin.evaluate.label_free import neighbor_agreement
from textkin.evaluate.scores import classification_scores, clustering_scores, score_name
from textkin.evaluate.significance import Ratio, Repeats, verdicts
from textkin.study.dataset import Dataset, Round
from textkin.study.trials import Trial

NO_MEASURE = "none"
PROXY = "proxy_agreement"
_SYMBOLS = {"n_neighbors": "k"}


@dataclass(eq=False)
class Result:
    """A row of the table, with the trial behind it."""

    trial: Trial
    ranked_by: str
    evidence: Any
    scores: dict[str, float]

    @property
    def settings(self) -> dict[str, Any]:
        """The tuned settings that most rounds chose."""
        return dict(mode(tuple(settings.items()) for settings in self.trial.settings))


@dataclass(eq=False)
class Study:
    """`table` has a row per learner and measure, best first within each task."""

    data: Dataset
    rounds: dict[str, list[Round]]
    trials: list[Trial]
    n_clusters: int | None
    options: dict[str, Any]
    """`vectorizer`, `random_state` and `n_jobs`, as given."""

    @cached_property
    def results(self) -> dict[str, list[Result]]:
        """For each task that ran, best first."""
        found = {}
        for task, score in (("classify", self._classification), ("cluster", self._clustering)):
            if results := [score(trial) for trial in self.trials if trial.learner.task == task]:
                found[task] = sorted(results, key=lambda result: -round(result.evidence.score, 12))
        return found

    @cached_property
    def table(self) -> pl.DataFrame:
        rows = []
        score_names: dict[str, float] = {}
        for task, results in self.results.items():
            overall = _verdicts(results)
            among_measures = _verdicts([result for result in results if not result.trial.learner.is_baseline])
            for result in results:
                trial, (low, high) = result.trial, result.evidence.interval
                score_names |= result.scores
                rows.append(
                    {
                        "task": task,
                        "learner": trial.learner.name,
                        "measure": NO_MEASURE if trial.learner.is_baseline else str(trial.measure),
                        **result.scores,
                        "ranked_by": result.ranked_by,
                        "low": max(low, min(result.evidence.score, 0.0)),
                        "high": min(high, 1.0),
                        "verdict": overall[result],
                        "measure_verdict": among_measures.get(result),
                        "tuned": " ".join(f"{_SYMBOLS.get(k, k)}={v:g}" for k, v in result.settings.items())
                        or None,
                        "seconds": round(median(trial.seconds), 4),
                    }
                )
        table = pl.DataFrame(rows, infer_schema_length=None)
        first = ["task", "learner", "measure", *score_names]
        return table.select(*first, pl.exclude(first)).cast(
            {"tuned": pl.String, "measure_verdict": pl.String}
        )

    @property
    def best(self) -> dict[str, Any]:
        """The table's first row: the best classifier or, if none ran, the best clusterer."""
        return self.table.row(0, named=True)

    def best_measure(self, task: str | None = None) -> Any:
        """The winning measure, with its tuned settings."""
        for result in self._of(task):
            if not result.trial.learner.is_baseline:
                return result.trial.measure_with(result.settings)
        raise InputError("only baselines were compared, and they use no measure")

    def fit_best(self, task: str | None = None) -> Any:
        """The winner, fitted on every document."""
        winner, targets = self._of(task)[0], self.data.targets
        options = self.options | ({"vectorizer": None} if winner.trial.learner.is_baseline else {})
        model = winner.trial.build(winner.settings, n_clusters=self.n_clusters, **options)
        return model.fit(self.data.docs, targets and targets.decode(targets.codes))

    def summary(self) -> list[str]:
        """The verdict on each task, in a sentence."""
        return [_sentence(self.table.filter(task=task)) for task in self.results]

    def to_html(self, path: PathLike, *, text: bool = True) -> None:
        """Write a report: one HTML file that works offline. `text=False` leaves the documents' text out."""
        from textkin.report.page import check_page, write_page
        from textkin.report.pages.compare import compare_page

        check_page(path)
        write_page(compare_page(self, text), path)

    def _repr_html_(self) -> str:
        from textkin.report.page import in_notebook
        from textkin.report.pages.compare import compare_page

        return in_notebook(compare_page(self, brief=True))

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def _of(self, task: str | None) -> list[Result]:
        if task not in (None, *self.results):
            raise InputError(f"this study has no task {task!r}; it has {', '.join(self.results)}")
        return self.results[task or next(iter(self.results))]

    @cached_property
    def classified_rows(self) -> np.ndarray:
        """The rows that a classifier's concatenated predictions belong to."""
        return np.concatenate([scored for _, scored in self.rounds["classify"]])

    def _classification(self, trial: Trial) -> Result:
        assert self.data.targets is not None
        truth, predicted = self.data.targets.codes[self.classified_rows], np.concatenate(trial.predictions)
        evidence = Ratio.of(truth, predicted, self.data.groups[self.classified_rows])
        scores = classification_scores(truth, predicted)
        if truth.ndim > 1:
            return Result(trial, "micro_f1", evidence, scores)
        del scores["micro_f1"], scores["bep"]  # both equal accuracy here
        return Result(trial, "accuracy", evidence, scores)

    @cached_property
    def _agreements(self) -> list[np.ndarray]:
        """For each round, every trial's label-free score, less what shuffled labels would get if need be."""
        rng, agreements = np.random.default_rng(self.options["random_state"]), []
        for number, (_, scored) in enumerate(self.rounds["cluster"]):
            labelings = [trial.predictions[number] for trial in self.trials]
            order = rng.permutation(len(scored))
            shuffled = [labels[order] for labels in labelings] if self._sizes_differ else []
            scores = neighbor_agreement(
                self.data.docs[scored], labelings + shuffled, n_jobs=self.options["n_jobs"]
            )
            found, chance = scores[: len(labelings)], scores[len(labelings) :] if shuffled else 0
            agreements.append((found - chance) / np.maximum(1 - chance, 1e-12))
        return agreements

    @cached_property
    def _sizes_differ(self) -> bool:
        """Whether some clusterer picks its own number of clusters. NMI would then favour the one with most."""
        clusterers = {
            trial.learner.name: trial.learner for trial in self.trials if trial.learner.task == "cluster"
        }
        return any("n_clusters" not in learner.build().get_params() for learner in clusterers.values())

    def _clustering(self, trial: Trial) -> Result:
        per_round = []
        for number, (_, scored) in enumerate(self.rounds["cluster"]):
            labels = trial.predictions[number]
            if self.data.targets:
                classes = self.data.targets.codes[scored]
                scores = {"ami": adjusted_mutual_info_score(classes, labels)} if self._sizes_differ else {}
                scores |= clustering_scores(classes, labels)
            else:
                scores = {PROXY: self._agreements[number][self.trials.index(trial)]}
            per_round.append(scores | {"clusters": len(np.unique(labels[labels >= 0]))})
        means = {name: float(np.mean([scores[name] for scores in per_round])) for name in per_round[0]}
        ranked_by = next(iter(means))
        return Result(trial, ranked_by, Repeats(np.array([scores[ranked_by] for scores in per_round])), means)


def _verdicts(results: list[Result]) -> dict[Result, str]:
    p_values = [results[0].evidence.p_value(rival.evidence) for rival in results[1:]]
    return dict(zip(results, ["best", *verdicts(p_values)], strict=False))


def _sentence(table: pl.DataFrame) -> str:
    def named(row: dict[str, Any]) -> str:
        who = row["learner"] if row["measure"] == NO_MEASURE else f"{row['measure']} with {row['learner']}"
        return f"{who} ({score_name(row['ranked_by'])} {row[row['ranked_by']]:.3f})"

    top, measures = table.row(0, named=True), table.filter(pl.col("measure") != NO_MEASURE)
    verb = {"classify": "classifies", "cluster": "clusters"}[top["task"]]
    if measures.is_empty():
        return f"{named(top)} {verb} best."
    leader, n_tied = measures.row(0, named=True), measures.filter(measure_verdict="tied").height
    sentence = f"Of the measures, {named(leader)} {verb} best"
    if n_tied:
        sentence += f", tied with {n_tied} other{'s' if n_tied > 1 else ''}"
    if top["measure"] == NO_MEASURE:
        standing = "better" if leader["verdict"] == "worse" else "as good"
        sentence += f"; {named(top)}, which uses no measure, is {standing}"
    return sentence + "."
