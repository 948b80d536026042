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
from textkin.measures.space import Points
from textkin.text.matrices import csr

_CERTAIN = 20.0


class _Linear(Classifier):
    """Keeps only the coefficients, so that a model file can hold it. `measure` only picks the rows."""

    takes_multilabel = True
    measure: Any

    stored = ("weights_",)

    def __init__(self, *, vectorizer: Any = None, n_jobs: int | None = None) -> None:
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _rows(self, points: Points) -> Any:
        return points.features

    def _solve(self, rows: Any, codes: np.ndarray) -> np.ndarray:
        """For two or more classes, a row each: its coefficients, then its intercept."""
        raise NotImplementedError

    def _learn(self, points: Points, targets: Targets) -> None:
        rows = self._rows(points)
        nothing = np.zeros(rows.shape[1])

        def for_label(present: np.ndarray) -> np.ndarray:
            if not rows.nnz or present.all() or not present.any():
                return np.append(nothing, _CERTAIN * (2 * present.mean() - 1))
            return np.diff(self._solve(rows, present), axis=0)[0]

        if targets.is_multilabel:
            self.weights_ = np.array([for_label(present) for present in targets.codes.T])
        elif rows.nnz and len(targets.classes) > 1:
            self.weights_ = self._solve(rows, targets.codes)
        else:
            self.weights_ = np.array([np.append(nothing, prior) for prior in np.log(targets.priors)])

    def _probabilities(self, points: Points) -> np.ndarray:
        scores = self._rows(points) @ self.weights_[:, :-1].T + self.weights_[:, -1]
        return expit(scores) if self.targets_.is_multilabel else softmax(scores, axis=1)


class NaiveBayes(_Linear):
    """Multinomial Naive Bayes on counts."""

    measure = "jaccard"  # whose rows are counts

    def _solve(self, rows: Any, codes: np.ndarray) -> np.ndarray:
        model = MultinomialNB().fit(rows, codes)
        return np.c_[model.feature_log_prob_, model.class_log_prior_]


class LinearSVM(_Linear):
    """A linear SVM on TF-IDF rows of unit length. Its probabilities order the classes, but are not calibrated."""

    measure = "cosine"

    def _rows(self, points: Points) -> Any:
        return csr(
            points.rows.values, points.features.indices, points.features.indptr, points.features.shape[1]
        )

    def _solve(self, rows: Any, codes: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model = LinearSVC(random_state=0).fit(rows, codes)
        weights = np.c_[model.coef_, model.intercept_]
        return weights if len(weights) > 1 else np.r_[-weights, weights] / 2
