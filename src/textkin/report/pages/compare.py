"""The page of a comparison."""

from typing import Any

import numpy as np

from textkin import measures
from textkin.evaluate.scores import classification_scores
from textkin.evaluate.targets import Targets
from textkin.report.charts import confusion_maps
from textkin.report.documents import Documents
from textkin.report.page import render
from textkin.report.pages.anonymous import common_labels
from textkin.report.pages.figures import timings, two_classes
from textkin.report.pages.shared import label_text, spread
from textkin.study.ranking import Ranking
from textkin.study.scoring import ScoredTrial

_N_LEADERS, _N_DISAGREEMENTS = 3, 40


def compare_page(
    study: Ranking,
    ids: list[str] | None,
    next_step: str,
    text: bool = True,
    command: str | None = None,
    source: str = "",
    brief: bool = False,
) -> str:
    """A `brief` page has the rankings alone, so it fits nothing more and quotes no document."""
    data, targets = study.data, study.data.targets
    documents = Documents.of(data.docs, len(data.rows), text and not brief, ids, data.rows)
    results = [result for results in study.results.values() for result in results]
    details: dict[str, Any] = dict.fromkeys(
        ["rates", "two_classes", "timings", "confusions", "disagreements"]
    )
    if targets and "classify" in study.results and not brief:
        details |= _classifiers(study, targets if text else common_labels(targets), documents)
    return render(
        "compare",
        source=source,
        command=command or _python_call(study),
        next_step=next_step,
        documents=documents,
        n_classes=len(targets.classes) if targets else 0,
        is_multilabel=bool(targets and targets.is_multilabel),
        n_measures=len({str(r.trial.measure) for r in results if not r.trial.learner.is_baseline}),
        tasks=[
            {
                "name": task,
                "verdict": study.verdict(task),
                "method": _method(study, task),
                "rows": study.table.filter(task=task).to_dicts(),
                "columns": list(study.results[task][0].scores),
            }
            for task in study.results
        ],
        **details,
    )


def _method(study: Ranking, task: str) -> str:
    rounds = study.plan.rounds[task]
    if task == "search":
        return (
            f"Precision at 10 is the share of a document’s ten nearest that have its label, over {len(rounds[0][1]):,} "
            "documents. Near copies count once."
        )
    if task == "cluster":
        agreement = (
            "AMI is 0 for random clusters, and 1 where they match the labels. "
            if study.data.targets
            else "Without labels the score is only a proxy: how well clusters keep near documents together. "
        )
        return (
            f"{agreement}Each score is the mean of {len(rounds)} rounds, "
            f"which cluster about {len(rounds[0][1]):,} documents each."
        )
    if study.data.is_test is None:
        return (
            "Each document is scored by a model that saw neither it nor a near copy, "
            f"in {len(rounds)}-fold cross-validation."
        )
    return (
        f"Trained on {len(rounds[0][0]):,} documents, and scored on the {len(rounds[0][1]):,} marked as test."
    )


def _classifiers(study: Ranking, named: Targets, documents: Documents) -> dict[str, Any]:
    """`named` has the classes' names as the page may show them."""
    results, targets = study.results["classify"], named[study.classified_rows]
    best_of: dict[str, ScoredTrial] = {}
    for result in results:
        if not result.trial.learner.is_baseline:
            best_of.setdefault(str(result.trial.measure), result)
    ranked = list(best_of.values())
    leading = {_name(r): np.concatenate(r.trial.predictions) for r in ranked[:_N_LEADERS] or results}
    found = {
        "rates": _rates(study, targets),
        "disagreements": _disagreements(study, named, leading, documents) if len(leading) > 1 else None,
    }
    if not targets.is_multilabel:
        maps = confusion_maps(targets.classes, targets.codes, list(leading.values()))
        found["confusions"] = dict(zip(leading, maps, strict=True))
    if ranked:
        found["timings"] = timings(study, ranked[:_N_LEADERS])
        if figure := two_classes(study, ranked):
            found["two_classes"] = figure | {"names": list(map(str, named.classes[figure["pair"]]))}
    return found


def _name(result: ScoredTrial) -> str:
    learner = result.trial.learner
    return learner.name if learner.is_baseline else f"{result.trial.measure} · {learner.name}"


def _rates(study: Ranking, targets: Targets) -> dict[str, Any]:
    """With two classes the averaged rates would all be equal, so the rarer class is the positive one."""
    rows = study.table.filter(task="classify").to_dicts()
    if targets.is_multilabel or len(targets.classes) != 2:
        return {"rows": rows, "positive": None}
    positive = int(targets.priors.argmin())
    for row, result in zip(rows, study.results["classify"], strict=True):
        row |= classification_scores(targets.codes, np.concatenate(result.trial.predictions), positive)
    return {"rows": rows, "positive": str(targets.classes[positive])}


def _disagreements(
    study: Ranking, targets: Targets, leading: dict[str, np.ndarray], documents: Documents
) -> dict[str, Any]:
    scored = study.classified_rows
    predicted = np.stack(list(leading.values()), axis=1)
    differing = np.flatnonzero((predicted != predicted[:, :1]).reshape(len(scored), -1).any(axis=1))
    rows = [
        {
            "document": documents.quote(scored[place]),
            "label": label_text(targets, targets.codes[scored[place]]),
            "predicted": [label_text(targets, code) for code in predicted[place]],
        }
        for place in spread(differing[scored[differing].argsort()], _N_DISAGREEMENTS)
    ]
    return {"names": list(leading), "rows": rows, "count": len(differing), "n_scored": len(scored)}


def _python_call(study: Ranking) -> str:
    def spelled(measure: Any, tuning: bool) -> str:
        prefix = "tk.measures." if hasattr(measures, type(measure).__name__) else ""
        return repr(str(measure)) if tuning else f"{prefix}{measure!r}"

    trials, vectorizer = study.trials, study.plan.options.vectorizer
    tried = dict.fromkeys(spelled(t.measure, t.tuning) for t in trials if not t.learner.is_baseline)
    arguments = ["docs, labels" if study.data.targets else "docs"]
    arguments += [f"measures=[{', '.join(tried)}]"] if tried else []
    if len(study.results) == 1:
        arguments.append(f"task={next(iter(study.results))!r}")
    if "search" not in study.results:
        arguments.append(f"learners={list(dict.fromkeys(trial.learner.name for trial in trials))}")
    if study.data.is_test is not None:
        arguments.append("split=split")
    elif "classify" in study.results:
        arguments.append(f"folds={len(study.plan.rounds['classify'])}")
    if "cluster" in study.results:
        arguments.append(f"n_clusters={study.n_clusters}")
    if words := study.plan.options.words:
        arguments += [f"language={words.language!r}"] * bool(words.language) + ["ignore=ignore"] * bool(
            words.ignore
        )
    if vectorizer is not None:
        arguments.append("vectorizer=vectorizer")  # its settings could hold words of the documents
    arguments.append(f"random_state={study.plan.options.seed}")
    return "tk.compare(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"
