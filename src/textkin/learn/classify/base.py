"""The scikit-learn shell that the classifiers share."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from textkin.evaluate.targets import Targets
from textkin.learn.answers import Reasons
from textkin.learn.classify.decisions import ProbabilisticClassifier
from textkin.learn.classify.reasons import find_reasons
from textkin.learn.estimator import MeasureEstimator
from textkin.measures.lookup import get_measure
from textkin.measures.space import Points


class Classifier(ProbabilisticClassifier, ClassifierMixin, MeasureEstimator):
    """A learner under one measure."""

    def _learn(self, points: Points, targets: Targets) -> None:
        raise NotImplementedError

    def _probabilities(self, points: Points) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Labels come from `y`, or from X if it is what `read` returns."""
        points = self._fit_points(X)
        self._fit_labels(X, y, len(points))
        self._learn(
            points if len(points) == len(self.targets_) else points[self.labelled_rows_], self.targets_
        )
        return self

    def _read(self, X: Any) -> Points:
        return self._encode(X)

    def _chances(self, docs: Points) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self._probabilities(docs)
        probabilities[docs.blank] = self.targets_.priors
        return probabilities, docs.blank

    def _reasons(self, docs: Points, classes: np.ndarray) -> Reasons:
        return find_reasons(self, docs, classes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row per document and a column per class. With multi-label data, rows need not sum to 1."""
        return super().predict_proba(X)

    def predict(self, X: Any) -> Any:
        return super().predict(X)

    def is_blank(self, X: Any) -> np.ndarray:
        """Which documents are empty or have no known term, so that their prediction is only the prior."""
        return self._encode(X).blank

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.takes_multilabel
        # scikit-learn's accuracy check is on points in a plane, which only a distance can tell apart.
        tags.classifier_tags.poor_score = not get_measure(self.measure).has_origin
        return tags
