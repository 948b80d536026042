"""The scikit-learn shell that the classifiers share."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin

from textkin.errors import InputError
from textkin.evaluate.targets import Targets
from textkin.learn.estimator import MeasureEstimator
from textkin.measures.lookup import get_measure
from textkin.measures.space import Points


class Classifier(ClassifierMixin, MeasureEstimator):
    """A document that matches nothing gets the class priors, and so the commonest class."""

    takes_multilabel: ClassVar[bool] = False

    stored = ("targets_", "classes_")

    def _learn(self, points: Points, targets: Targets) -> None:
        raise NotImplementedError

    def _probabilities(self, points: Points) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Labels come from `y`, or from X if it is what `read` returns."""
        points = self._fit_points(X)
        if not len(points):
            raise InputError("there are no documents to learn from")
        self.targets_ = Targets.of(getattr(X, "labels", None) if y is None else y, len(points))
        if self.targets_.is_multilabel and not self.takes_multilabel:
            raise InputError(
                f"{type(self).__name__} takes one label per document; use KNNClassifier or MLkNN"
            )
        self.classes_ = self.targets_.classes
        self._learn(points, self.targets_)
        return self

    def predict_proba(self, X: Any, *, client: Any = None) -> np.ndarray:
        """A row per document and a column per class. With multi-label data, rows need not sum to 1."""
        if client is not None:
            return self._on_cluster(client, self.predict_proba, X)
        points = self._encode(X)
        probabilities = self._probabilities(points)
        probabilities[points.blank] = self.targets_.priors
        return probabilities

    def predict(self, X: Any, *, client: Any = None) -> Any:
        if client is not None:
            return self._on_cluster(client, self.predict, X)
        probabilities = self.predict_proba(X)
        return self.targets_.decode(self.targets_.decide(probabilities))

    def is_blank(self, X: Any) -> np.ndarray:
        """Which documents are empty or have no known term, so that their prediction is only the prior."""
        return self._encode(X).blank

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. A multi-label prediction is right only if every label is."""
        if not getattr(getattr(self, "targets_", None), "as_lists", False):
            return super().score(X, y, sample_weight)
        predicted = self.predict(X)
        truth = Targets.of_lists(y.to_list() if hasattr(y, "to_list") else y)
        right = [set(a) == set(b) for a, b in zip(predicted, truth.decode(truth.codes), strict=True)]
        return float(np.average(right, weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.takes_multilabel
        # scikit-learn's accuracy check is on points in a plane, which only a distance can tell apart.
        tags.classifier_tags.poor_score = not get_measure(self.measure).has_origin
        return tags
