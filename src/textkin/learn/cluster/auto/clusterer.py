"""`AutoClusterer` without scikit-learn, whose import would be most of a small command's time."""

import logging
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.learn.answers import Answers
from textkin.learn.cluster.auto import assign
from textkin.learn.cluster.auto.recipe import find_clusters
from textkin.learn.cluster.auto.representation import Representation
from textkin.learn.cluster.profiles import Described, describe_clusters
from textkin.measures.space import unwrap
from textkin.runtime.settings import check_seed, check_whole
from textkin.runtime.threads import thread_count
from textkin.text.inputs import as_texts, is_text
from textkin.text.language import WordSettings

MOST_CLUSTERS = 1_000

log = logging.getLogger("textkin")


class EnsembleClusterer(Described):
    """`AutoClusterer` describes the settings and the public attributes."""

    representation_: Representation
    weights_: sp.csr_array
    """A document goes to the row with which it has the largest dot product; the first on ties."""
    numbers_: np.ndarray
    """The label of each row of `weights_`."""
    centres_: sp.csr_array

    stored = (
        "representation_",
        "weights_",
        "numbers_",
        "centres_",
        "n_features_in_",
        "feature_names_in_",
        "text_columns_",
        "ids_",
    )

    def __init__(
        self,
        n_clusters: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        *,
        embed: str | bool = False,
        language: str | None = None,
        ignore: str | Sequence[str] = (),
    ) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.embed = embed
        self.language = language
        self.ignore = ignore

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find and name the clusters. `y` is ignored."""
        k, n_jobs = self.n_clusters, self.n_jobs if self.n_jobs is None else thread_count(self.n_jobs)
        if k is not None and check_whole("n_clusters", k) > MOST_CLUSTERS:
            raise InputError(f"{k:,} clusters is over the limit of {MOST_CLUSTERS:,}; use k-means for more")
        rng, docs = np.random.default_rng(check_seed(self.random_state)), self._read(X, reset=True)
        representation, encoded = Representation.fit(
            docs, self.embed, WordSettings(self.language, self.ignore), n_jobs
        )
        n = encoded.rows.shape[0]
        if not n:
            raise InputError("there are no documents to cluster; pass at least one")
        labels, filled = np.full(n, -1), np.flatnonzero(np.diff(encoded.rows.indptr))
        weights = centres = sp.csr_array((0, encoded.rows.shape[1]))
        numbers = np.zeros(0, np.int64)
        if len(filled):
            found, weights = find_clusters(encoded.take(filled), representation, k, rng, n_jobs)
            used, firsts, found, sizes = np.unique(found, True, True, True)
            weights, numbers = weights[used], np.lexsort((firsts, -sizes)).argsort()
            labels[filled] = numbers[found]
            centres = assign.scaled(assign.sums(encoded.rows, labels))
        if k is None:
            log.info("Number of clusters picked: %d", len(numbers))
        elif len(numbers) < k:
            log.warning("Clusters found: %d, not %d; too few documents differ", len(numbers), k)

        self.representation_, self.weights_, self.numbers_, self.centres_ = (
            representation,
            weights,
            numbers,
            centres,
        )
        self.labels_, self.scores_ = labels, assign.similarities(encoded.rows, labels, centres)
        self.profiles_ = describe_clusters(
            docs, labels, getattr(representation.terms, "rules", None), self.scores_
        )
        if not representation.terms:
            self.n_features_in_ = representation.n_inputs
        return self

    @property
    def n_clusters_(self) -> int:
        return len(self.numbers_)

    def predict(self, X: Any) -> np.ndarray:
        """Each document's cluster, or -1 if it has no known term. Training documents get `labels_`."""
        return self._labels(self._rows(X))

    def answer(self, X: Any, explain: bool = False) -> Answers:
        """`predict`, with each cluster's name and probability, and the cosine to its centre as `score`."""
        rows = self._rows(X)
        labels = self._labels(rows)
        confidence = assign.confidence(
            rows, labels, self.weights_[self.numbers_.argsort()], self.centres_, self.n_jobs
        )
        return self._answers(labels, confidence, assign.similarities(rows, labels, self.centres_), explain)

    def _read(self, X: Any, reset: bool) -> Any:
        """A list of texts, or a matrix that `Representation` will check."""
        for name in ("n_features_in_", "text_columns_", "ids_") if reset else ():
            vars(self).pop(name, None)  # left by an earlier fit
        docs = unwrap(X)
        return as_texts(docs) if is_text(docs) else docs

    def _rows(self, X: Any) -> sp.csr_array:
        docs = self._read(X, reset=False)
        return self.representation_.transform(docs, self.n_jobs)

    def _labels(self, rows: sp.csr_array) -> np.ndarray:
        if not self.n_clusters_:
            return np.full(rows.shape[0], -1)
        found = self.numbers_[assign.best_clusters(rows, self.weights_, self.n_jobs)]
        return np.where(np.diff(rows.indptr) > 0, found, -1)
