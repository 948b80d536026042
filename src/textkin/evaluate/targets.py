"""Labels as users give them, and as classifiers need them. Every label is cleaned here."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.evaluate.labels import plain_codes
from textkin.text.inputs import is_missing

_COLLECTIONS = list, tuple, set, frozenset, np.ndarray


@dataclass(eq=False)
class Targets:
    """The labels of documents that have one."""

    classes: np.ndarray
    codes: np.ndarray
    """A class number per document or, for multi-label data, a row of booleans."""
    as_lists: bool = False
    weights: np.ndarray | None = None
    """How much each document counts, above 0; None if all count alike."""

    stored = ("classes", "codes", "as_lists", "weights")

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Self:
        return replace(
            self, codes=self.codes[rows], weights=None if self.weights is None else self.weights[rows]
        )

    @property
    def is_multilabel(self) -> bool:
        return self.codes.ndim == 2

    @property
    def indicator(self) -> np.ndarray:
        """A row of booleans per document, whichever kind of data this is."""
        return self.codes if self.is_multilabel else self.codes[:, None] == np.arange(len(self.classes))

    @cached_property
    def priors(self) -> np.ndarray:
        if self.is_multilabel:
            return np.average(self.codes, axis=0, weights=self.weights)
        totals = np.bincount(self.codes, self.weights, len(self.classes))
        return totals / (totals.sum() or 1)

    @property
    def strata(self) -> np.ndarray:
        """Each row's class; with several labels its rarest, and one more stratum for rows with none."""
        if not self.is_multilabel:
            return self.codes
        by_rarity = np.argsort(self.priors, kind="stable")
        return np.column_stack([self.codes[:, by_rarity], np.ones(len(self), bool)]).argmax(axis=1)

    def of_every_row(self, rows: np.ndarray, n_docs: int) -> np.ndarray:
        """The codes in their `rows` of the input. Any other has -1, or no label."""
        codes = np.full((n_docs, *self.codes.shape[1:]), 0 if self.is_multilabel else -1, self.codes.dtype)
        codes[rows] = self.codes
        return codes

    def decide(self, probabilities: np.ndarray, class_weights: np.ndarray | None = None) -> np.ndarray:
        """The codes of the likeliest class, or of each label with at least an even chance.

        Where missing a class costs its weight, these are the decisions of least expected cost.
        """
        if self.is_multilabel:
            return probabilities >= (0.5 if class_weights is None else 1 / (1 + class_weights))
        return (probabilities if class_weights is None else probabilities * class_weights).argmax(axis=1)

    def chance_of(self, codes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Each row's probability of that class, or of just that set of labels."""
        if self.is_multilabel:
            return np.where(codes, probabilities, 1 - probabilities).prod(axis=1)
        return probabilities[np.arange(len(codes)), codes]

    def names(self, codes: np.ndarray) -> list[Any]:
        """For each row, its label or its list of labels."""
        if self.is_multilabel:
            return [self.classes[row].tolist() for row in codes]
        return self.classes[codes].tolist()

    def decode(self, codes: np.ndarray) -> Any:
        """Back to the form in which the labels came."""
        if self.as_lists:
            return self.names(codes)
        return codes.astype(np.int64) if self.is_multilabel else self.classes[codes]


def read_labels(labels: Any, n_docs: int, as_lists: bool = False) -> tuple[np.ndarray, Targets]:
    """The rows that have a label, and their labels.

    `labels` has a label per document, a collection of labels per document, or is a 0/1 matrix. None, NaN
    and a blank string mark an unlabelled row. An empty collection is a row that has none of the labels.
    Lists of zeros and ones that are all as long are read as a matrix, unless `as_lists`.
    """
    labels = _per_document(labels)
    if len(labels) != n_docs:
        raise InputError(f"there are {n_docs} documents but {len(labels)} labels")
    coded = plain_codes(labels)
    if coded and not any(map(_is_blank, coded[0].tolist())):
        return np.arange(n_docs), Targets(*coded)
    if isinstance(labels, np.ndarray) and labels.ndim == 2:
        is_blank = np.isnan(labels).all(axis=1) if labels.dtype.kind == "f" else np.zeros(n_docs, bool)
    else:
        is_blank = np.fromiter(map(_is_blank, labels), bool, n_docs)
    rows = np.flatnonzero(~is_blank)
    if n_docs and not len(rows):
        raise InputError("every label is blank (None, NaN or no text); check that it is the right column")
    labels = labels[rows] if isinstance(labels, np.ndarray) else [labels[row] for row in rows.tolist()]
    if getattr(labels, "ndim", 1) == 1 and _are_lists(labels):
        if as_lists or not _is_matrix(labels):
            return rows, _of_lists(labels)
        return rows, _of_matrix(np.array([*labels]))
    labels = _as_array(labels)
    return rows, _of_matrix(labels) if labels.ndim == 2 else _of_classes(labels, rows)


def _per_document(labels: Any) -> Any:
    """A list, a tuple, an array of one dimension, or a matrix of several columns."""
    if labels is None:
        raise InputError("this requires y to be passed, but the target y is None; give a label per document")
    if np.isscalar(labels):
        raise InputError(f"labels must come one per document; got the single value {labels!r}")
    if isinstance(labels, list | tuple):
        return labels
    if hasattr(labels, "to_list"):
        return labels.to_list()
    labels = labels.toarray() if sp.issparse(labels) else np.asarray(labels)
    if labels.dtype.kind != "c" and (labels.ndim == 1 or (labels.ndim == 2 and labels.shape[1] > 1)):
        return labels
    from sklearn.utils.validation import column_or_1d  # for its usual warning and refusals

    return column_or_1d(labels, warn=True)


def _is_blank(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    return not isinstance(label, _COLLECTIONS) and (label is None or bool(is_missing([label])[0]))


def _are_lists(labels: Any) -> bool:
    single = [label for label in labels if not isinstance(label, _COLLECTIONS)]
    if 0 < len(single) < len(labels):
        raise InputError(f"the labels mix lists and single values; put {single[0]!r} in a list")
    return len(single) < len(labels)


def _is_matrix(lists: Any) -> bool:
    width = len(lists[0])
    return width > 1 and all(
        len(row) == width and not isinstance(row, set | frozenset) and set(row) <= {0, 1} for row in lists
    )


def _of_lists(lists: Any) -> Targets:
    pairs = [(row, label) for row, labels in enumerate(lists) for label in labels if not _is_blank(label)]
    rows = np.array([row for row, _ in pairs], np.int64)
    flat = _of_classes(_as_array([label for _, label in pairs]), rows)
    codes = np.zeros((len(lists), len(flat.classes)), bool)
    codes[rows, flat.codes] = True
    return Targets(flat.classes, codes, as_lists=True)


def _of_matrix(matrix: np.ndarray) -> Targets:
    if not np.isin(matrix, (0, 1)).all():
        raise InputError("a matrix of labels must hold only 0 and 1, with a column per label")
    return Targets(np.arange(matrix.shape[1]), matrix.astype(bool))


def _of_classes(labels: np.ndarray, rows: np.ndarray) -> Targets:
    if labels.dtype.kind == "f" and (odd := np.isinf(labels) | (labels != labels.round())).any():
        raise InputError(
            f"Unknown label type: row {rows[odd][0]} has the continuous value {labels[odd][0]}; "
            "give classes as text or whole numbers"
        )
    try:
        return Targets(*(plain_codes(labels) or np.unique(labels, return_inverse=True)))
    except TypeError as error:
        raise InputError("the labels mix types, such as text and numbers; convert them to one") from error


def _as_array(labels: Any) -> np.ndarray:
    """NumPy would turn the numbers among strings into strings."""
    if isinstance(labels, np.ndarray) and labels.dtype != object:
        return labels
    array = np.array(labels, dtype=object)
    kinds = {isinstance(label, str) for label in array.flat}
    keep = True in kinds and (False in kinds or isinstance(labels, np.ndarray))
    return array if keep else np.array(array.tolist())
