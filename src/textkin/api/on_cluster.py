"""`client=` for the estimators: a Dask client, or a scheduler's address, on whose cluster the work is done."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from textkin import distributed


class PredictsOnCluster:
    """Goes before an estimator in the bases of its shell. Each worker gets a copy of the model."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = cls.__doc__ or cls.__bases__[-1].__doc__

    def predict(self, X: Any, *, client: Any = None) -> Any:
        """Each document's class, list of labels or cluster. `client` does the work on a Dask cluster."""
        return super().predict(X) if client is None else self._on_cluster(client, self.predict, X)  # type: ignore[misc]

    def _on_cluster(self: Any, client: Any, method: Any, docs: Any) -> Any:
        check_is_fitted(self)
        return distributed.by_parts(client, method, self._checked(docs, reset=False))


class ClassifiesOnCluster(PredictsOnCluster):
    """Adds the probabilities."""

    def predict_proba(self, X: Any, *, client: Any = None) -> np.ndarray:
        """A row per document and a column per class. With multi-label data, rows need not sum to 1."""
        if client is None:
            return super().predict_proba(X)  # type: ignore[misc]
        return self._on_cluster(client, self.predict_proba, X)
