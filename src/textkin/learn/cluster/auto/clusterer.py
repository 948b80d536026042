"""`AutoClusterer` without scikit-learn, whose import would be most of a small command's time."""

import logging
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.learn.answers import Answers
from textkin.learn.cluster.auto import assign
from textkin.learn.cluster.auto.markers import group_markers
from textkin.learn.cluster.auto.representation import Representation
from textkin.learn.cluster.auto.subtopics import Subtopics
from textkin.learn.cluster.auto.topics import MOST_CLUSTERS, Sheet, Topics
from textkin.learn.cluster.profiles import Described, describe_clusters
from textkin.measures.space import unwrap
from textkin.runtime.settings import check_seed, check_whole
from textkin.runtime.threads import thread_count
from textkin.text.inputs import as_texts, is_text
from textkin.text.language import WordSettings

log = logging.getLogger("textkin")


class EnsembleClusterer(Described):
    """`AutoClusterer` describes the settings and the public attributes."""

    representation_: Representation
    weights_: sp.csr_array
    """A document goes to the row with which it has the largest dot product; the first on ties."""
    numbers_: np.ndarray
    """The label of each row of `weights_`. Merged topics share one."""
    centres_: sp.csr_array
    subtopics_: Subtopics
    """A model of format 1 has none."""

    stored: ClassVar[tuple[Any, ...]] = (
        "representation_",
        "weights_",
        "numbers_",
        "centres_",
        "subtopics_",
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
        self.fit_topics(X)
        return self

    def fit_topics(self, X: Any, sheet: Sheet = (), groups: np.ndarray | None = None) -> Topics:
        """`fit`, starting from a sheet's topics and cutting across `groups`. The result can make a new sheet."""
        k, n_jobs = self.n_clusters, self.n_jobs if self.n_jobs is None else thread_count(self.n_jobs)
        if k is not None and check_whole("n_clusters", k) > MOST_CLUSTERS:
            raise InputError(f"{k:,} clusters is over the limit of {MOST_CLUSTERS:,}; use k-means for more")
        rng, docs = np.random.default_rng(check_seed(self.random_state)), self._read(X, reset=True)
        representation, encoded = Representation.fit(
            docs, self.embed, WordSettings(self.language, self.ignore), n_jobs
        )
        if not encoded.rows.shape[0]:
            raise InputError("there are no documents to cluster; pass at least one")
        topics = Topics(sheet, representation, encoded, n_jobs)
        if groups is not None:
            markers = group_markers(encoded.rows[:, : encoded.counts.shape[1]], groups)
            encoded = representation.leave_out(markers[~topics.uses(markers)], encoded, n_jobs)
        places = topics.fit(encoded, k, rng)

        self.representation_, self.weights_, self.numbers_ = representation, topics.weights, topics.labels
        self.labels_, rules = self._labels(places), representation.naming_rules()
        self.centres_ = assign.scaled(assign.sums(encoded.rows, self.labels_, topics.n_labels))
        self.scores_ = assign.similarities(encoded.rows, self.labels_, self.centres_)
        self.profiles_ = topics.name(describe_clusters(docs, self.labels_, rules, self.scores_))
        self.subtopics_ = Subtopics.fit(docs, encoded, representation, places, topics.order, rules, n_jobs)
        if not representation.terms:
            self.n_features_in_ = representation.n_inputs
        if not sheet and k is None:
            log.info("Number of clusters picked: %d", self.n_clusters_)
        elif not sheet and k and self.n_clusters_ < k:
            log.warning("Clusters found: %d, not %d; too few documents differ", self.n_clusters_, k)
        return topics

    @property
    def n_clusters_(self) -> int:
        return len(np.unique(self.numbers_))

    def predict(self, X: Any) -> np.ndarray:
        """Each document's cluster, or -1 if it has no known term. Training documents get `labels_`."""
        return self._labels(assign.places(self._rows(X), self.weights_, self.n_jobs))

    def answer(self, X: Any, explain: bool = False) -> Answers:
        """`predict`, with each cluster's name and probability, the cosine to its centre, and the subtopic."""
        rows = self._rows(X)
        places = assign.places(rows, self.weights_, self.n_jobs)
        labels = self._labels(places)
        confidence = assign.confidence(rows, labels, self.weights_, self.numbers_, self.centres_, self.n_jobs)
        answers = self._answers(labels, confidence, assign.similarities(rows, labels, self.centres_), explain)
        if lower := getattr(self, "subtopics_", None):
            found, names = lower.place(rows, places), [*lower.profiles.names, None]
            answers.columns |= {"subcluster": found, "subname": [names[label] for label in found.tolist()]}
        return answers

    def _read(self, X: Any, reset: bool) -> Any:
        """A list of texts, or a matrix that `Representation` will check."""
        for name in ("n_features_in_", "text_columns_", "ids_") if reset else ():
            vars(self).pop(name, None)  # left by an earlier fit
        docs = unwrap(X)
        return as_texts(docs) if is_text(docs) else docs

    def _rows(self, X: Any) -> sp.csr_array:
        docs = self._read(X, reset=False)
        return self.representation_.transform(docs, self.n_jobs)

    def _labels(self, places: np.ndarray) -> np.ndarray:
        return np.append(self.numbers_, -1)[places]
