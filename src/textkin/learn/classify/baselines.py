"""scikit-learn's usual text classifiers, which use no measure. `compare` runs them as a yardstick."""

import warnings
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from textkin.evaluate.targets import Targets
from textkin.learn.classify.base import Classifier
from textkin.learn.classify.weighting import ClassWeight, class_weights
from textkin.measures.space import Points
from textkin.runtime.settings import check_number
from textkin.text.matrices import csr

_CERTAIN = 20.0


class _Linear(Classifier):
    """Keeps only the coefficients, so that a model file can hold it. `measure` only picks the rows."""

    takes_multilabel = True
    measure: Any

    stored = ("weights_",)

    @property
    def example_rows(self) -> list[int]:
        return []

    def _rows(self, points: Points) -> Any:
        return points.features

    def _solve(self, rows: Any, codes: np.ndarray, by_class: np.ndarray) -> np.ndarray:
        """For two or more classes, each with its weight, a row each: its coefficients, then its intercept."""
        raise NotImplementedError

    def _learn(self, points: Points, targets: Targets) -> None:
        rows = self._rows(points)
        nothing = np.zeros(rows.shape[1])
        by_class = class_weights(self.class_weight, targets)
        by_class = np.ones(len(targets.classes)) if by_class is None else by_class

        def for_label(present: np.ndarray, weight: float) -> np.ndarray:
            if not rows.nnz or present.all() or not present.any():
                return np.append(nothing, _CERTAIN * (2 * present.mean() - 1))
            return np.diff(self._solve(rows, present.astype(int), np.array([1, weight])), axis=0)[0]

        if targets.is_multilabel:
            self.weights_ = np.array(list(map(for_label, targets.codes.T, by_class)))
        elif rows.nnz and len(targets.classes) > 1:
            self.weights_ = self._solve(rows, targets.codes, by_class)
        else:
            self.weights_ = np.array([np.append(nothing, prior) for prior in np.log(targets.priors)])

    def _probabilities(self, points: Points) -> np.ndarray:
        scores = self._rows(points) @ self.weights_[:, :-1].T + self.weights_[:, -1]
        return expit(scores) if self.targets_.is_multilabel else softmax(scores, axis=1)


class NaiveBayes(_Linear):
    """Multinomial Naive Bayes on counts, to each of which `alpha` is added."""

    measure = "jaccard"  # whose rows are counts

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        class_weight: ClassWeight = None,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.class_weight = class_weight
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _solve(self, rows: Any, codes: np.ndarray, by_class: np.ndarray) -> np.ndarray:
        model = MultinomialNB(alpha=check_number("alpha", self.alpha, 1e-12)).fit(
            rows, codes, self.targets_.weights
        )
        return np.c_[model.feature_log_prob_, model.class_log_prior_]


class LinearSVM(_Linear):
    """A linear SVM on TF-IDF rows of unit length. A lower `C` regularises more.

    Its probabilities order the classes, but are not calibrated. So `class_weight` weighs the rows in
    training, as in scikit-learn, and the prediction is always the likeliest class.
    """

    measure = "cosine"

    def __init__(
        self,
        *,
        C: float = 1.0,
        class_weight: ClassWeight = None,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.class_weight = class_weight
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _decision_weights(self) -> None:
        return None

    def _rows(self, points: Points) -> Any:
        return csr(
            points.rows.values, points.features.indices, points.features.indptr, points.features.shape[1]
        )

    def _solve(self, rows: Any, codes: np.ndarray, by_class: np.ndarray) -> np.ndarray:
        weighting = dict(enumerate(by_class.clip(min=1e-12).tolist()))
        model = LinearSVC(C=check_number("C", self.C, 1e-12), class_weight=weighting, random_state=0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model.fit(rows, codes, self.targets_.weights)
        weights = np.c_[model.coef_, model.intercept_]
        return weights if len(weights) > 1 else np.r_[-weights, weights] / 2
