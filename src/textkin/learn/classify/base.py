"""The scikit-learn shell that the classifiers share."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from textkin.evaluate.targets import Targets
from textkin.learn.answers import Reasons
from textkin.learn.classify.decisions import ProbabilisticClassifier
from textkin.learn.classify.reasons import find_reasons
from textkin.learn.classify.rows import n_rows, take_rows
from textkin.learn.estimator import MeasureEstimator
from textkin.measures.fitting import fit_points
from textkin.measures.lookup import get_measure
from textkin.measures.space import Points
from textkin.text.inputs import as_texts, is_text


class Classifier(ProbabilisticClassifier, ClassifierMixin, MeasureEstimator):
    """A learner under one measure."""

    def _learn(self, points: Points, targets: Targets) -> None:
        raise NotImplementedError

    def _probabilities(self, points: Points) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Labels come from `y`, or from X if it is what `read` returns.

        Unlabelled rows are left out, except that a measure which learns from labels reads them too.
        """
        docs = self._checked(X, reset=True)
        docs = as_texts(docs) if not isinstance(docs, Points) and is_text(docs) else docs
        self._fit_labels(X, y, len(docs) if isinstance(docs, Points) else n_rows(docs), sample_weight)
        rows, labels = self.labelled_rows_, None
        if not isinstance(docs, Points):
            if get_measure(self.measure).learns_from_labels:
                labels = self.targets_.of_every_row(rows, self.n_rows_)
            else:
                docs = take_rows(docs, rows)
        points = fit_points(docs, self.measure, self.vectorizer, self.n_jobs, labels)
        self.space_, self.n_unlabelled_ = points.space, 0 if labels is None else self.n_rows_ - len(rows)
        points = points if len(points) == len(rows) else points[rows]
        self._learn(points, self.targets_)
        return self

    def _read(self, X: Any) -> Points:
        return self._encode(X)

    def _chances(self, docs: Points) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self._probabilities(docs)
        probabilities[docs.blank] = self.targets_.priors
        return probabilities, docs.blank

    def _reasons(self, docs: Points, classes: np.ndarray) -> Reasons:
        return find_reasons(self, docs, classes)

    def is_blank(self, X: Any) -> np.ndarray:
        """Which documents are empty or have no known term, so that their prediction is only the prior."""
        return self._encode(X).blank

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.takes_multilabel
        # scikit-learn's accuracy check is on points in a plane, which only a distance can tell apart.
        tags.classifier_tags.poor_score = not get_measure(self.measure).has_origin
        return tags
