"""Scores of predictions and of clusterings, as fractions."""

from typing import Any

import numpy as np

from textkin.errors import InputError
from textkin.evaluate.labels import plain_codes
from textkin.text.inputs import is_missing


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


def _outcomes(truth: Any, predicted: Any, positive: Any) -> tuple[float, np.ndarray, np.ndarray]:
    """Accuracy, then tn, fp, fn and tp for each class, then those of the positive class or again of all."""
    from sklearn import metrics, preprocessing

    # scikit-learn takes no numbers in an array of objects.
    truth, predicted = (
        side.tolist() if getattr(side, "dtype", None) == np.dtype(object) and side.ndim == 1 else side
        for side in (truth, predicted)
    )
    if rows := _label_lists(truth, predicted):
        binarizer = preprocessing.MultiLabelBinarizer().fit([*rows, [] if positive is None else [positive]])
        truth, predicted = np.split(binarizer.transform(rows), 2)
        positive = None if positive is None else binarizer.classes_.tolist().index(positive)

    def tally(labels: Any) -> np.ndarray:
        return metrics.multilabel_confusion_matrix(truth, predicted, labels=labels).reshape(-1, 4).T

    counts = tally(None)
    return metrics.accuracy_score(truth, predicted), counts, counts if positive is None else tally([positive])


def classification_scores(truth: Any, predicted: Any, positive: Any = None) -> dict[str, float]:
    """For a label per document, a list of labels per document, or a 0/1 matrix with a column per label.

    Sensitivity and specificity are those of the `positive` class, or else their means over the classes,
    each against the rest; 0/0 is 0. Efficiency is the mean of the two. `bep` is the mean of micro precision
    and micro recall.
    """
    _check_lengths(truth, predicted)
    accuracy, counts, (tn, fp, fn, tp) = _outcomes(truth, predicted, positive)
    sensitivity, specificity = _ratio(tp, tp + fn).mean(), _ratio(tn, tn + fp).mean()
    _, fp, fn, tp = counts
    precision, recall = (_ratio(tp.sum(), (tp + wrong).sum()) for wrong in (fp, fn))
    scores = {
        "accuracy": accuracy,
        "macro_f1": _ratio(2 * tp, 2 * tp + fp + fn).mean(),
        "micro_f1": _ratio(2 * tp.sum(), (2 * tp + fp + fn).sum()),
        "bep": (precision + recall) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "efficiency": (sensitivity + specificity) / 2,
    }
    return {name: float(score) for name, score in scores.items()}


def _group_numbers(labels: Any) -> np.ndarray:
    if coded := plain_codes(labels):
        return coded[1]
    values = np.asarray(labels, None if hasattr(labels, "dtype") else object)
    if values.ndim != 1:
        raise InputError(f"scoring clusters needs one label for each document; got shape {values.shape}")
    if (missing := is_missing(values)).any():
        raise InputError(f"the label of row {missing.argmax()} is missing (None or NaN); drop that row")
    return np.unique(values.tolist(), return_inverse=True)[1]


def clustering_scores(classes: Any, clusters: Any) -> dict[str, float]:
    """Noise (-1) counts as one more cluster. Purity and entropy favour many small clusters; low entropy is good."""
    from scipy.optimize import linear_sum_assignment
    from scipy.special import entr
    from sklearn.metrics import mutual_info_score

    _check_lengths(classes, clusters)
    rows, columns = _group_numbers(classes), _group_numbers(clusters)
    shape = rows.max() + 1, columns.max() + 1
    table = np.bincount(rows * shape[1] + columns, minlength=np.prod(shape)).reshape(shape)
    n_docs, class_sizes, cluster_sizes = table.sum(), table.sum(axis=1), table.sum(axis=0)
    information = mutual_info_score(None, None, contingency=table)
    entropies = np.array([entr(sizes / n_docs).sum() for sizes in (class_sizes, cluster_sizes)])
    scores = {
        "nmi": min(1, _ratio(information, entropies.mean())) if table.size > 1 else 1,
        "nmi_geometric": min(1, _ratio(information, np.sqrt(entropies.prod()))) if table.size > 1 else 1,
        "purity": table.max(axis=0).sum() / n_docs,
        "matched_accuracy": table[linear_sum_assignment(table, maximize=True)].sum() / n_docs,
        "entropy": _ratio(
            entr(table / cluster_sizes).sum(axis=0) @ cluster_sizes, n_docs * np.log(len(table))
        ),
        "f_measure": (2 * table / np.add.outer(class_sizes, cluster_sizes)).max(axis=1)
        @ class_sizes
        / n_docs,
    }
    return {name: float(score) for name, score in scores.items()}
