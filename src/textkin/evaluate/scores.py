"""Scores of predictions and of clusterings, as fractions."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import entropy
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from textkin.errors import InputError


def score_name(column: str) -> str:
    """As it is written in a sentence: "micro_f1" is "micro F1"."""
    return " ".join(
        word.upper() if word in ("ami", "bep", "f", "f1", "nmi") else word for word in column.split("_")
    )


def _ratio(top: Any, bottom: Any) -> Any:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom != 0)


def _check_lengths(truth: Any, found: Any) -> None:
    sizes = {side.shape[0] if hasattr(side, "shape") else len(side) for side in (truth, found)}
    if len(sizes) > 1 or 0 in sizes:
        raise InputError("scoring needs one true label for each result, and at least one of each")


def _label_lists(truth: Any, predicted: Any) -> list[Any] | None:
    """The rows of both, if they are collections of labels and not the rows of a 0/1 matrix."""
    if any(len(getattr(side, "shape", ())) > 1 for side in (truth, predicted)):
        return None
    rows = [*truth, *predicted]
    if any(isinstance(row, str | bytes) or not hasattr(row, "__len__") for row in rows):
        return None
    is_matrix = len({len(row) for row in rows}) == 1 and all(set(row) <= {0, 1} for row in rows)
    return None if is_matrix else rows


def classification_scores(truth: Any, predicted: Any, positive: Any = None) -> dict[str, float]:
    """For a label per document, a list of labels per document, or a 0/1 matrix with a column per label.

    Sensitivity and specificity are those of the `positive` class, or else their means over the classes,
    each against the rest; 0/0 is 0. Efficiency is the mean of the two. `bep` is the mean of micro precision
    and micro recall.
    """
    _check_lengths(truth, predicted)
    if rows := _label_lists(truth, predicted):
        binarizer = MultiLabelBinarizer().fit([*rows, [] if positive is None else [positive]])
        truth, predicted = np.split(binarizer.transform(rows), 2)
        positive = None if positive is None else binarizer.classes_.tolist().index(positive)
    chosen = None if positive is None else [positive]
    tn, fp, fn, tp = metrics.multilabel_confusion_matrix(truth, predicted, labels=chosen).reshape(-1, 4).T
    sensitivity, specificity = _ratio(tp, tp + fn).mean(), _ratio(tn, tn + fp).mean()
    precision, recall, micro_f1, _ = metrics.precision_recall_fscore_support(
        truth, predicted, average="micro", zero_division=0
    )
    scores = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "macro_f1": metrics.f1_score(truth, predicted, average="macro", zero_division=0),
        "micro_f1": micro_f1,
        "bep": (precision + recall) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "efficiency": (sensitivity + specificity) / 2,
    }
    return {name: float(score) for name, score in scores.items()}


def clustering_scores(classes: Any, clusters: Any) -> dict[str, float]:
    """Noise (-1) counts as one more cluster. Purity and entropy favour many small clusters; low entropy is good."""
    _check_lengths(classes, clusters)
    table = metrics.cluster.contingency_matrix(classes, clusters)
    n_docs, class_sizes, cluster_sizes = table.sum(), table.sum(axis=1), table.sum(axis=0)
    scores = {
        "nmi": metrics.normalized_mutual_info_score(classes, clusters),
        "nmi_geometric": metrics.normalized_mutual_info_score(classes, clusters, average_method="geometric"),
        "purity": table.max(axis=0).sum() / n_docs,
        "matched_accuracy": table[linear_sum_assignment(table, maximize=True)].sum() / n_docs,
        "entropy": _ratio(entropy(table) @ cluster_sizes, n_docs * np.log(len(table))),
        "f_measure": (2 * table / np.add.outer(class_sizes, cluster_sizes)).max(axis=1)
        @ class_sizes
        / n_docs,
    }
    return {name: float(score) for name, score in scores.items()}
