"""Labels as users give them, and as classifiers need them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.evaluate.labels import plain_codes
from textkin.text.inputs import is_missing

_COLLECTIONS = list, tuple, set, frozenset, np.ndarray
_MIXED = "the labels mix types, such as text and numbers; convert them to one"


@dataclass(eq=False)
class Targets:
    classes: np.ndarray
    codes: np.ndarray
    """A class number per document or, for multi-label data, a row of booleans."""
    as_lists: bool = False

    stored = ("classes", "codes", "as_lists")

    @classmethod
    def of(cls, labels: Any, n_docs: int) -> Self:
        """From a label per document, a collection of labels per document, or a 0/1 matrix."""
        if labels is None:
            raise InputError(
                "this requires y to be passed, but the target y is None; give a label per document"
            )
        if np.isscalar(labels):
            raise InputError(f"labels must come one per document; got the single value {labels!r}")
        if sp.issparse(labels):
            labels = labels.toarray()
        elif hasattr(labels, "to_list"):
            labels = labels.to_list()
        if coded := plain_codes(labels):
            targets = cls(*coded)
        elif isinstance(labels, list | tuple) or getattr(labels, "dtype", None) == np.dtype(object):
            targets = cls.of_lists(labels) if _are_label_lists(labels) else cls._of_array(_as_array(labels))
        else:
            targets = cls._of_array(np.asarray(labels))
        if len(targets.codes) != n_docs:
            raise InputError(f"there are {n_docs} documents but {len(targets.codes)} labels")
        return targets

    @classmethod
    def of_lists(cls, labels: Any) -> Self:
        rows = [row if isinstance(row, _COLLECTIONS) else () for row in labels]
        if (missing := is_missing(chain.from_iterable(rows))).any():
            number = np.repeat(range(len(rows)), list(map(len, rows)))[missing.argmax()]
            raise InputError(f"a label of row {number} is missing (None or NaN); drop it from the list")
        from sklearn.preprocessing import MultiLabelBinarizer

        binarizer = MultiLabelBinarizer()
        try:
            codes = binarizer.fit_transform(rows).astype(bool)
        except TypeError as error:
            raise InputError(_MIXED) from error
        return cls(np.array(binarizer.classes_.tolist()), codes, as_lists=True)

    @classmethod
    def _of_array(cls, labels: np.ndarray) -> Self:
        if labels.ndim == 2 and labels.shape[1] > 1:
            if not np.isin(labels, (0, 1)).all():
                raise InputError("a matrix of labels must hold only 0 and 1, with a column per label")
            return cls(np.arange(labels.shape[1]), labels.astype(bool))
        if labels.ndim != 1 or labels.dtype.kind == "c":
            from sklearn.utils.validation import column_or_1d  # for its usual warning and refusals

            labels = column_or_1d(labels, warn=True)
        if (missing := is_missing(labels)).any():
            raise InputError(
                f"the label of row {missing.argmax()} is missing (None or NaN); drop or label that row"
            )
        if labels.dtype.kind == "f" and (odd := np.isinf(labels) | (labels != labels.round())).any():
            raise InputError(
                f"Unknown label type: row {odd.argmax()} has the continuous value {labels[odd][0]}; "
                "give classes as text or whole numbers"
            )
        try:
            return cls(*np.unique(labels, return_inverse=True))
        except TypeError as error:
            raise InputError(_MIXED) from error

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, codes=self.codes[rows])

    @property
    def is_multilabel(self) -> bool:
        return self.codes.ndim == 2

    @property
    def indicator(self) -> np.ndarray:
        """A row of booleans per document, whichever kind of data this is."""
        return self.codes if self.is_multilabel else self.codes[:, None] == np.arange(len(self.classes))

    @cached_property
    def priors(self) -> np.ndarray:
        counts = (
            self.codes.sum(axis=0)
            if self.is_multilabel
            else np.bincount(self.codes, minlength=len(self.classes))
        )
        return counts / len(self.codes)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The codes of the likeliest class, or of each label with at least an even chance."""
        return probabilities >= 0.5 if self.is_multilabel else probabilities.argmax(axis=1)

    def decode(self, codes: np.ndarray) -> Any:
        """Back to the form in which the labels came."""
        if self.as_lists:
            return [self.classes[row].tolist() for row in codes]
        return codes.astype(np.int64) if self.is_multilabel else self.classes[codes]


def _are_label_lists(labels: Any) -> bool:
    rows = [row for row in labels if isinstance(row, _COLLECTIONS)]
    if getattr(labels, "ndim", 1) > 1 or not rows:
        return False
    single = [row for row in labels if not isinstance(row, _COLLECTIONS)]
    if not (missing := is_missing(single)).all():
        raise InputError(
            f"the labels mix lists and single values; put {single[missing.argmin()]!r} in a list"
        )
    same_length = len({len(row) for row in rows}) == 1 and len(rows[0]) > 1
    return not (
        same_length
        and not single
        and all(not isinstance(row, set | frozenset) and set(row) <= {0, 1} for row in rows)
    )


def _as_array(labels: Any) -> np.ndarray:
    """NumPy would turn the numbers and NaNs among strings into strings."""
    array = np.array(labels, dtype=object)
    kinds = {isinstance(label, str) for label in array.flat}
    keep = True in kinds and (False in kinds or isinstance(labels, np.ndarray))
    return array if keep else np.array(array.tolist())
