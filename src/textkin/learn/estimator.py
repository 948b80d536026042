"""What every scikit-learn estimator here does with its input."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from textkin.measures.fitting import fit_points
from textkin.measures.lookup import get_measure
from textkin.measures.space import Points, Space, unwrap
from textkin.runtime.caches import DropsCaches
from textkin.text.inputs import is_text, is_vector_column
from textkin.text.matrices import as_matrix, check_structure


class MeasureEstimator(DropsCaches, BaseEstimator):
    """Takes texts, what `read` returns, a matrix, or `Points` that are already under a measure."""

    measure: Any
    vectorizer: Any
    n_jobs: int | None
    space_: Space

    stored: ClassVar[tuple[Any, ...]] = (
        "space_",
        "n_features_in_",
        "feature_names_in_",
        "text_columns_",
        "ids_",
    )

    def _fit_points(self, docs: Any, labels: np.ndarray | None = None) -> Points:
        docs = self._checked(docs, reset=True)
        points = fit_points(docs, self.measure, self.vectorizer, self.n_jobs, labels)
        self.space_ = points.space
        return points

    def _encode(self, docs: Any) -> Points:
        if not hasattr(self, "space_"):  # scikit-learn's own test is too slow for every call
            check_is_fitted(self, "space_")
        return self.space_.encode(self._checked(docs, reset=False))

    def _checked(self, docs: Any, reset: bool) -> Any:
        docs = unwrap(docs)
        for name in ("n_features_in_", "feature_names_in_", "text_columns_", "ids_") if reset else ():
            self.__dict__.pop(name, None)  # left by an earlier fit
        if hasattr(docs, "__array__") and not hasattr(docs, "shape"):
            docs = np.asarray(docs)
        is_numeric = isinstance(docs, np.ndarray) and docs.dtype.kind in "fiu" and docs.size > 0
        is_blank = is_numeric and docs.ndim == 1 and np.isnan(docs).all()  # as pandas reads empty texts
        if isinstance(docs, Points) or is_blank or (is_text(docs) and not is_numeric):
            return docs
        if is_vector_column(docs):
            docs = as_matrix(docs)
        if sp.issparse(docs):
            check_structure(docs)
        # Finiteness is left to the engine, whose message names the row.
        return validate_data(
            self, docs, reset=reset, accept_sparse=True, dtype=np.float64, ensure_all_finite=False
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = not get_measure(self.measure).signed
        return tags
