"""From documents to named clusters: one recipe for every corpus."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.groups import group_members
from textkin.errors import InputError
from textkin.learn.cluster.auto import assign
from textkin.learn.cluster.auto.ensemble import View, consensus, pick_n_clusters
from textkin.learn.cluster.auto.features import Features, Seen
from textkin.learn.cluster.naming import describe_clusters
from textkin.learn.cluster.sequential import Packed, row_kinds
from textkin.measures.space import unwrap
from textkin.runtime.settings import check_whole
from textkin.runtime.threads import thread_count
from textkin.text.inputs import as_texts, is_text

MOST_CLUSTERS = 1_000
SAMPLE = 20_000
_SAMPLE_FOR_NUMBER = 6_000
_N_TYPICAL = 5
_REPEAT_BUDGET, _MOST_REPEATS = 3e7, 3  # stored values times clusters

_log = logging.getLogger("textkin")


@dataclass
class Clusters:
    """What `find_clusters` learned. `AutoClusterer` describes the fields."""

    labels: np.ndarray
    scores: np.ndarray
    names: list[str]
    key_phrases: list[list[str]]
    typical: list[list[int]]
    features: Features
    weights: sp.csr_array  # a document goes to the row with which it has the largest dot product
    numbers: np.ndarray  # the label of each row of `weights`
    centres: sp.csr_array

    stored = (
        "labels",
        "scores",
        "names",
        "key_phrases",
        "typical",
        "features",
        "weights",
        "numbers",
        "centres",
    )

    @property
    def n_clusters(self) -> int:
        return len(self.names)

    def assign(self, docs: Any, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each document's cluster and its cosine to that cluster's centre; -1 and NaN with no known term."""
        rows = self.features.transform(docs, n_jobs)
        labels = np.full(rows.shape[0], -1)
        if self.n_clusters:
            found = self.numbers[assign.best_clusters(Packed.of(rows), self.weights, n_jobs)]
            labels = np.where(np.diff(rows.indptr) > 0, found, -1)
        return labels, assign.similarities(rows, labels, self.centres)


def find_clusters(
    docs: Any,
    n_clusters: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    embed: Any = False,
) -> Clusters:
    """Cluster and name documents as `AutoClusterer` does, without importing scikit-learn."""
    if n_clusters is not None and check_whole("n_clusters", n_clusters) > MOST_CLUSTERS:
        raise InputError(
            f"n_clusters={n_clusters} is over the limit of {MOST_CLUSTERS:,}; use KMeans for more"
        )
    rng, n_jobs = _generator(random_state), n_jobs if n_jobs is None else thread_count(n_jobs)
    docs = unwrap(docs)
    docs = as_texts(docs) if is_text(docs) else docs
    features, seen = Features.fit(docs, embed, n_jobs)
    n = seen.rows.shape[0]
    if not n:
        raise InputError("there are no documents to cluster; pass at least one")
    labels, filled = np.full(n, -1), np.flatnonzero(np.diff(seen.rows.indptr))
    weights = centres = sp.csr_array((0, seen.rows.shape[1]))
    numbers = np.zeros(0, np.int64)
    if len(filled):
        part = seen.take(filled) if len(filled) < n else seen
        found, weights = _cluster(part, features, n_clusters, rng, n_jobs)
        used, firsts, found, sizes = np.unique(
            found, return_index=True, return_inverse=True, return_counts=True
        )
        weights, numbers = weights[used], np.lexsort((firsts, -sizes)).argsort()
        labels[filled] = numbers[found]
        centres = assign.scaled(assign.sums(part.rows, labels[filled]))
    if n_clusters is None:
        _log.info("Number of clusters picked: %d", len(numbers))
    elif len(numbers) < n_clusters:
        _log.warning("Clusters found: %d, not %d; too few documents differ", len(numbers), n_clusters)

    scores = assign.similarities(seen.rows, labels, centres)
    typical = [_typical(members, scores) for members in group_members(labels, len(numbers))]
    names, phrases = describe_clusters(docs, labels, features.terms.rules if features.terms else None)
    return Clusters(labels, scores, names, phrases, typical, features, weights, numbers, centres)


def _cluster(
    seen: Seen, features: Features, k: int | None, rng: np.random.Generator, n_jobs: int | None
) -> tuple[np.ndarray, sp.csr_array]:
    """Labels for rows that are not empty, and the weights that reproduce them."""
    rows, n = seen.rows, seen.rows.shape[0]
    kinds = row_kinds(rows)
    n_kinds = kinds.max() + 1
    packed = Packed.of(rows)

    def sample(size: int) -> tuple[np.ndarray, list[View]]:
        picked = np.sort(rng.choice(n, size, replace=False)) if n > size else np.arange(n)
        kept, views = features.views(seen.take(picked) if n > size else seen)
        return picked[kept], views

    def place(some: sp.csr_array, labels: np.ndarray) -> tuple[np.ndarray, sp.csr_array]:
        weights = features.weights(assign.sums(some, np.unique(labels, return_inverse=True)[1]))
        return assign.best_clusters(packed, weights, n_jobs), weights

    if k is None:
        picked, views = sample(_SAMPLE_FOR_NUMBER)
        k = min(n_kinds, pick_n_clusters(views, n, rng, n_jobs)) if len(picked) > 2 else 1
    if k == 1 or k >= n_kinds:
        return place(rows, kinds * (k > 1))

    picked, views = sample(SAMPLE)
    if n > SAMPLE:
        _log.info("Clusters are found on a sample of %s documents; the rest then join them", f"{SAMPLE:,}")
    if not len(picked):
        return place(rows, _with_outliers_apart(rows, np.zeros(n, np.int64), kinds, k - 1))
    repeats = int(np.clip(_REPEAT_BUDGET // (views[0].rows.nnz * k), 1, _MOST_REPEATS))
    labels, weights = place(rows[picked], consensus(views, k, repeats, rng, n_jobs))
    if len(picked) < n:
        labels, weights = place(rows, labels)
    if missing := k - len(np.unique(labels)):
        labels, weights = place(rows, _with_outliers_apart(rows, labels, kinds, missing))
    return labels, weights


def _with_outliers_apart(rows: sp.csr_array, labels: np.ndarray, kinds: np.ndarray, count: int) -> np.ndarray:
    """Give the documents that fit worst, each with its copies, clusters of their own."""
    scores = assign.similarities(rows, labels, assign.scaled(assign.sums(rows, labels)))
    originals = np.unique(kinds, return_index=True)[1]
    worst_first = originals[np.argsort(scores[originals], kind="stable")]
    stays = len(worst_first) - 1 - np.unique(labels[worst_first[::-1]], return_index=True)[1]
    leaves = np.isin(kinds, kinds[np.delete(worst_first, stays)[:count]])
    return np.unique(np.where(leaves, labels.max() + 1 + kinds, labels), return_inverse=True)[1]


def _typical(members: np.ndarray, scores: np.ndarray) -> list[int]:
    """The members closest to the centre. Copies have equal scores, so only the first is taken."""
    return members[np.unique(-scores[members], return_index=True)[1][:_N_TYPICAL]].tolist()


def _generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except TypeError, ValueError:
        raise InputError(f"random_state must be a whole number from 0 up; got {random_state!r}") from None
