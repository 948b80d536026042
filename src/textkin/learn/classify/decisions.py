"""What every classifier makes of labels and probabilities. It needs no scikit-learn, whose import is slow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from textkin.errors import InputError, option
from textkin.evaluate.targets import Targets, read_labels
from textkin.learn.answers import Answers, Reasons
from textkin.learn.classify.weighting import ClassWeight, check_sample_weight, class_weights, with_weights


class ProbabilisticClassifier:
    """A document that matches nothing gets the class priors, and so the commonest class.

    After `fit`, `labelled_rows_` holds those of the `n_rows_` training rows that had a label, and
    `targets_` their labels. `n_unlabelled_` counts the other rows that it learned from.
    """

    takes_multilabel: ClassVar[bool] = False
    class_weight: ClassWeight = None
    n_unlabelled_ = 0
    scored_: Any = slice(None)
    """Those of the labelled rows that are a fair sample, and so count in a held-out score."""

    stored: ClassVar[tuple[Any, ...]] = (
        "targets_",
        "classes_",
        "labelled_rows_",
        "n_rows_",
        "n_unlabelled_",
        "validation_proba_",
        "scored_",
        "label_column_",
    )

    def _read(self, X: Any) -> Any:
        """New documents, checked and in the form that `_chances` and `_reasons` take."""
        raise NotImplementedError

    def _chances(self, docs: Any) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and which documents are blank."""
        raise NotImplementedError

    def _reasons(self, docs: Any, classes: np.ndarray) -> Reasons:
        """What speaks for each document's class. Examples are places in `labelled_rows_`."""
        raise NotImplementedError

    def _trust(self, docs: Any) -> Any:
        """A factor on each confidence, below 1 for a document unlike any in training."""
        return 1

    def _fit_labels(self, X: Any, y: Any, n_docs: int, sample_weight: Any, named: Sequence[str] = ()) -> None:
        """The `named` classes need no row."""
        for name in ("validation_proba_", "scored_", "label_column_"):
            vars(self).pop(name, None)  # left by an earlier fit
        if not n_docs:
            raise InputError("there are no documents to learn from")
        labels = _labels(X, y)
        if named and (labels is None or all(label is None for label in labels)):
            rows, targets = np.empty(0, np.int64), Targets(np.array(named), np.empty(0, np.int64))
        else:
            rows, targets = read_labels(labels, n_docs)
        if targets.is_multilabel and not self.takes_multilabel:
            raise InputError(
                f"{type(self).__name__} takes one label per document; use KNNClassifier or MLkNN"
            )
        if not len(targets.classes):
            raise InputError("the documents have no label: every list is empty")
        if sample_weight is not None:
            rows, targets = with_weights(rows, targets, check_sample_weight(sample_weight, n_docs))
        if named:
            targets = _with_classes(targets, named)
        class_weights(self.class_weight, targets)  # refuses a bad one before the work
        self.n_rows_, self.labelled_rows_, self.targets_, self.classes_ = (
            n_docs,
            rows,
            targets,
            targets.classes,
        )

    def _decision_weights(self) -> np.ndarray | None:
        return class_weights(self.class_weight, self.targets_)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The codes of the predictions. `class_weight` moves these, and leaves the probabilities true."""
        return self.targets_.decide(probabilities, self._decision_weights())

    def _leading_classes(self, probabilities: np.ndarray) -> np.ndarray:
        """The predicted class; with several labels, the likeliest."""
        return probabilities.argmax(axis=1) if self.targets_.is_multilabel else self.decide(probabilities)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row per document and a column per class. With multi-label data, rows need not sum to 1."""
        return self._chances(self._read(X))[0]

    def predict(self, X: Any) -> Any:
        """Each document's label, or labels, in the form in which `fit` took them."""
        codes = self.decide(self.predict_proba(X))
        return self.targets_.decode(codes)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label. A multi-label prediction is right only if every label is."""
        codes = self.decide(self.predict_proba(X))
        rows, truth = read_labels(_labels(X, y), len(codes), self.targets_.as_lists)
        if len(truth.classes) and _kind(truth) != _kind(self.targets_):
            raise InputError(f"the model learned {_kind(self.targets_)}, but the labels are {_kind(truth)}")
        pairs = zip(self.targets_.names(codes[rows]), truth.names(truth.codes), strict=True)
        weights = None if sample_weight is None else check_sample_weight(sample_weight, len(codes))[rows]
        return float(np.average([predicted == true for predicted, true in pairs], weights=weights))

    def answer(self, X: Any, explain: bool = False) -> Answers:
        """All that `textkin predict` says about each document, from one reading of it."""
        docs = self._read(X)
        probabilities, is_blank = self._chances(docs)
        codes = self.decide(probabilities)
        confidence = self.targets_.chance_of(codes, probabilities) * self._trust(docs)
        answers = Answers(self.targets_.names(codes), confidence, is_blank)
        if explain:
            reasons = self._reasons(docs, self._leading_classes(probabilities))
            answers.reasons = [(terms, self.labelled_rows_[places].tolist()) for terms, places in reasons]
        return answers

    @property
    def example_rows(self) -> list[int]:
        """The training rows that an explanation can name."""
        return self.labelled_rows_.tolist()


def _labels(X: Any, y: Any) -> Any:
    return getattr(X, "labels", None) if y is None else y


def _with_classes(targets: Targets, named: Sequence[str]) -> Targets:
    if _kind(targets) != "text":
        raise InputError(
            f"{option('classes')} needs one label of text a document, but the labels are {_kind(targets)}"
        )
    classes = np.array(sorted({*targets.classes.tolist(), *named}))
    return replace(
        targets, classes=classes, codes=np.searchsorted(classes, targets.classes.astype(str))[targets.codes]
    )


def _kind(targets: Targets) -> str:
    values = "text" if isinstance(targets.classes[0], str) else "numbers"
    return f"lists of {values}" if targets.is_multilabel else values
