"""The page of a trained classifier. Every figure comes from held-out probabilities."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import precision_recall_fscore_support

from textkin.evaluate.targets import Targets
from textkin.learn.classify.held_out import held_out_score, why_no_score
from textkin.report.charts import confusion_maps
from textkin.report.documents import Documents
from textkin.report.page import render
from textkin.report.pages.anonymous import common_labels
from textkin.report.pages.shared import fit_call, label_text, spread

_N_PAIRS, _N_EXAMPLES, _N_SUSPECTS = 8, 3, 50
_THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_CURVE_POINTS = 200


def train_page(
    model: Any,
    chances: np.ndarray | None,
    docs: Any,
    text: bool,
    command: str | None = None,
    source: str = "",
) -> str:
    """`docs` are all that `model` was fitted on, or None. `chances` has a row of held-out class probabilities
    for each labelled one, or is None where too few differ."""
    rows, documents = model.labelled_rows_, Documents.of(docs, model.n_rows_, text)
    targets = replace(model.targets_, weights=None)
    targets = targets if text or not len(targets) else common_labels(targets)
    page = partial(
        render,
        "train",
        source=source,
        command=command or fit_call(model, "docs, labels"),
        documents=documents,
        ids_note=_ids_note(docs, documents),
        n_labelled=len(rows),
        n_classes=len(targets.classes),
        n_learned_from=model.n_unlabelled_,
        is_multilabel=targets.is_multilabel,
        score=(score := held_out_score(model, chances)),
        n_scored=len(model.targets_[model.scored_]),
    )
    if chances is None or score is None:
        return page(no_score=why_no_score(model))

    def quote(place: int) -> dict[str, str]:
        return documents.quote(rows[place])

    truth, predicted = targets.codes, model.decide(chances)
    is_right = (truth == predicted).all(axis=1) if targets.is_multilabel else truth == predicted
    confidence, label_chance = targets.chance_of(predicted, chances), targets.chance_of(truth, chances)
    mistakes = np.flatnonzero(~is_right)
    mistakes = mistakes[np.argsort((label_chance - confidence)[mistakes], kind="stable")]
    suspects = [
        {
            "document": quote(row),
            "label": label_text(targets, truth[row]),
            "label_chance": label_chance[row],
            "predicted": label_text(targets, predicted[row]),
            "confidence": confidence[row],
        }
        for row in mistakes[:_N_SUSPECTS]
    ]
    return page(
        commonest=targets.priors.max(),
        classes=_class_scores(targets, predicted),
        pairs=_confused_pairs(targets, predicted, mistakes, quote),
        confusion=None if targets.is_multilabel else confusion_maps(targets.classes, truth, [predicted])[0],
        coverage=_coverage(confidence, is_right),
        suspects=suspects,
        n_mistakes=len(mistakes),
        members=[member for member in getattr(model, "members_", []) if member["weight"] > 0.005],
    )


def _ids_note(docs: Any, documents: Documents) -> str:
    if documents.hides_ids:
        return "#1 is the input’s first document."
    if not hasattr(docs, "ids"):
        return "Ids are row numbers, from 0."
    if docs.ids == [str(row + 1) for row in range(len(docs.ids))]:
        return "Ids count the input’s documents from 1."
    return "Ids are the input’s own."


def _class_scores(targets: Targets, predicted: np.ndarray) -> list[dict[str, Any]]:
    """The weakest first."""
    truth, k = targets.codes, len(targets.classes)
    if truth.shape[1:] == (1,):  # scikit-learn would read one column of labels as two classes
        scores = precision_recall_fscore_support(
            truth[:, 0], predicted[:, 0], labels=[1], average=None, zero_division=0
        )
    else:
        scores = precision_recall_fscore_support(
            truth, predicted, labels=range(k), average=None, zero_division=0
        )
    columns = zip(map(str, targets.classes), *scores, strict=True)
    rows = [dict(zip(("name", "precision", "recall", "f1", "size"), row, strict=True)) for row in columns]
    return sorted(rows, key=lambda row: row["f1"])


def _confused_pairs(
    targets: Targets, predicted: np.ndarray, mistakes: np.ndarray, quote: Callable[[int], dict[str, str]]
) -> list[dict[str, Any]]:
    """Where one label is missed and another is given in its place. Examples come in the order of `mistakes`."""
    truth, found = targets[mistakes].indicator, Targets(targets.classes, predicted[mistakes]).indicator
    missed, given = truth & ~found, found & ~truth
    counts = sp.coo_array(sp.csr_array(missed, dtype=np.int64).T @ sp.csr_array(given, dtype=np.int64))
    sizes = targets.priors * len(predicted)
    return [
        {
            "label": str(targets.classes[a]),
            "predicted": str(targets.classes[b]),
            "count": count,
            "share": count / sizes[a],
            "examples": [quote(row) for row in mistakes[missed[:, a] & given[:, b]][:_N_EXAMPLES]],
        }
        for count, a, b in (
            (counts.data[i], counts.row[i], counts.col[i])
            for i in np.lexsort((counts.col, counts.row, -counts.data))[:_N_PAIRS]
        )
    ]


def _coverage(confidence: np.ndarray, is_right: np.ndarray) -> dict[str, Any]:
    """The accuracy and the share of rows answered, when only predictions this confident are taken."""
    order = np.argsort(-confidence, kind="stable")
    falling, hits = confidence[order], is_right[order].cumsum()

    def at(threshold: float) -> dict[str, float]:
        count = int(np.searchsorted(-falling, -threshold, side="right"))
        accuracy = hits[count - 1] / count if count else np.nan
        return {"threshold": threshold, "count": count, "share": count / len(hits), "accuracy": accuracy}

    # The very first rows are too few for their accuracy to mean anything.
    curve = [at(threshold) for threshold in spread(falling[len(falling) // 50 :], _CURVE_POINTS)]
    return {"curve": curve, "rows": [row for row in map(at, _THRESHOLDS) if row["count"]]}
