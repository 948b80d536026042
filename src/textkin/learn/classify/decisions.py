"""What every classifier makes of its probabilities. It needs no scikit-learn, whose import is slow."""

from typing import Any, ClassVar

import numpy as np

from textkin.errors import InputError
from textkin.evaluate.targets import Targets, read_labels
from textkin.learn.answers import Answers, Reasons


class ProbabilisticClassifier:
    """A document that matches nothing gets the class priors, and so the commonest class.

    After `fit`, `labelled_rows_` holds the training rows that had a label, and `targets_` their labels.
    """

    takes_multilabel: ClassVar[bool] = False

    stored: ClassVar[tuple[Any, ...]] = ("targets_", "classes_", "labelled_rows_")

    def _read(self, X: Any) -> Any:
        """New documents, checked and in the form that `_chances` and `_reasons` take."""
        raise NotImplementedError

    def _chances(self, docs: Any) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and which documents are blank."""
        raise NotImplementedError

    def _reasons(self, docs: Any, classes: np.ndarray) -> Reasons:
        """What speaks for each document's class. Examples are places in `labelled_rows_`."""
        raise NotImplementedError

    def _fit_labels(self, X: Any, y: Any, n_docs: int) -> None:
        if not n_docs:
            raise InputError("there are no documents to learn from")
        rows, targets = read_labels(_labels(X, y), n_docs)
        if targets.is_multilabel and not self.takes_multilabel:
            raise InputError(
                f"{type(self).__name__} takes one label per document; use KNNClassifier or MLkNN"
            )
        if not len(targets.classes):
            raise InputError("the documents have no label: every list is empty")
        self.labelled_rows_, self.targets_, self.classes_ = rows, targets, targets.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row per document and a column per class. With multi-label data, rows need not sum to 1."""
        return self._chances(self._read(X))[0]

    def predict(self, X: Any) -> Any:
        probabilities = self.predict_proba(X)
        return self.targets_.decode(self.targets_.decide(probabilities))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label. A multi-label prediction is right only if every label is."""
        probabilities = self.predict_proba(X)
        rows, truth = read_labels(_labels(X, y), len(probabilities), self.targets_.as_lists)
        if len(truth.classes) and _kind(truth) != _kind(self.targets_):
            raise InputError(f"the model learned {_kind(self.targets_)}, but the labels are {_kind(truth)}")
        predicted = self.targets_.names(self.targets_.decide(probabilities[rows]))
        is_right = [a == b for a, b in zip(predicted, truth.names(truth.codes), strict=True)]
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(np.average(is_right, weights=weights))

    def answer(self, X: Any, explain: bool = False) -> Answers:
        """All that `textkin predict` says about each document, from one reading of it."""
        docs = self._read(X)
        probabilities, is_blank = self._chances(docs)
        decided = self.targets_.decide(probabilities)
        answers = Answers(
            self.targets_.names(decided), self.targets_.chance_of(decided, probabilities), is_blank
        )
        if explain:
            reasons = self._reasons(docs, probabilities.argmax(axis=1))
            answers.reasons = [(terms, self._input_rows(places)) for terms, places in reasons]
        return answers

    def _input_rows(self, places: list[int]) -> list[int]:
        return self.labelled_rows_[places].tolist() if hasattr(self, "labelled_rows_") else places

    @property
    def example_rows(self) -> list[int]:
        """The training rows that an explanation can name."""
        return self._input_rows(list(range(len(self.targets_))))


def _labels(X: Any, y: Any) -> Any:
    return getattr(X, "labels", None) if y is None else y


def _kind(targets: Targets) -> str:
    values = "text" if isinstance(targets.classes[0], str) else "numbers"
    return f"lists of {values}" if targets.is_multilabel else values
