"""`AutoClusterer` without scikit-learn, whose import would be most of a small command's time."""

from typing import Any, Self

import numpy as np

from textkin.learn.cluster.auto.recipe import find_clusters
from textkin.measures.space import unwrap


class EnsembleClusterer:
    """It leaves the checking of a matrix to `AutoClusterer`, so use it on texts alone."""

    stored = (
        "model_",
        "labels_",
        "scores_",
        "n_clusters_",
        "names_",
        "key_phrases_",
        "typical_",
        "n_features_in_",
        "feature_names_in_",
    )

    def __init__(
        self,
        n_clusters: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        *,
        embed: Any = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.embed = embed

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find and name the clusters. `y` is ignored."""
        docs = self._accepted(X, reset=True)
        self.model_ = model = find_clusters(docs, self.n_clusters, self.random_state, self.n_jobs, self.embed)
        self.labels_, self.scores_, self.n_clusters_ = model.labels, model.scores, model.n_clusters
        self.names_, self.key_phrases_, self.typical_ = model.names, model.key_phrases, model.typical
        return self

    def predict(self, X: Any) -> np.ndarray:
        docs = self._accepted(X, reset=False)
        return self.model_.assign(docs, self.n_jobs)[0]

    def _accepted(self, X: Any, reset: bool) -> Any:
        return unwrap(X)
