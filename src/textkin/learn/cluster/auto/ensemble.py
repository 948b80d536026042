"""Cluster the same documents many times, and find the partition on which the runs agree."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.engine.rows import inverse
from textkin.learn.cluster.sequential import Criterion, cosine, improve, random_partitions
from textkin.runtime.threads import run_blocks

# Coarser runs keep a large topic whole, and finer ones give a small topic a cluster of its own.
_SCALES = (0.6, 1, 1.5, 2.5)
_LADDER = (2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90)
_GROUPS_PER_CLUSTER = 3
_LEAST_SHARE = 0.05  # of the mean cluster size
_NEAR_TIE = 0.95
_PASSES, _TOLERANCE = 8, 0.01  # a run need not converge to cast a useful vote
_TABLE_COLUMNS = 256  # runs share a table up to about this many clusters


class View(NamedTuple):
    """One way to see the documents: rows and the criterion to cluster them by."""

    rows: sp.csr_array
    criterion: Criterion | None


def consensus(
    views: list[View], k: int, repeats: int, rng: np.random.Generator, n_jobs: int | None
) -> np.ndarray:
    """At most k clusters, by average link on how often the runs put two documents together."""
    n = views[0].rows.shape[0]
    sizes = [min(n, max(2, round(k * scale))) for scale in _SCALES] * repeats
    votes = _votes(views, sizes, rng, n_jobs)
    groups, tallies = _groups(votes, _GROUPS_PER_CLUSTER * k, rng)
    cuts = {left: owners.copy() for left, owners in _average_link(tallies, np.bincount(groups))}
    # A few stray documents are merged last. They must not use up one of the k clusters.
    left = min(k, len(tallies))
    while True:
        merged = _membership(np.unique(cuts[left], return_inverse=True)[1]).T @ tallies
        shares = (merged * inverse(merged.sum(axis=0))).T  # each run's cluster votes as its members went
        won = np.bincount((votes @ shares).argmax(axis=1), minlength=left)
        missing = k - int(np.count_nonzero(won > _LEAST_SHARE * n / k))
        if missing <= 0 or left == len(tallies):
            return (votes @ shares[:, np.argsort(-won, kind="stable")[:k]]).argmax(axis=1)
        left = min(left + missing, len(tallies))


def pick_n_clusters(views: list[View], n_docs: int, rng: np.random.Generator, n_jobs: int | None) -> int:
    """The cut of the runs' dendrogram where documents most clearly prefer their own cluster.

    A document's margin is its mean agreement with the rest of its cluster, less that with the next best.
    Fresh runs measure it, or chance would favour many clusters. The views may hold a sample of `n_docs`.
    """
    n = views[0].rows.shape[0]
    # Very coarse runs agree on a split in two even where there are many topics.
    coarsest = 2 if n < 128 else min(max(4, n_docs ** (1 / 3) / 4.5), 11)
    sizes = [k for k in _LADDER if coarsest <= k <= max(math.sqrt(2 * n), min(8, n // 3))]
    votes, fresh = (_votes(views, sizes, rng, n_jobs) for _ in range(2))
    groups, tallies = _groups(votes, min(2 * sizes[-1], 150), rng)
    counts = np.bincount(groups).astype(float)
    agreement = (_membership(groups).T @ fresh).toarray() @ fresh.T  # of each group with each document
    agreement = np.ascontiguousarray(agreement)
    everyone, margins = np.arange(n), {1: 0.0}
    before = np.arange(len(counts))
    for left, owners in _average_link(tallies, counts):
        for merged in np.flatnonzero((owners != before) & (before == np.arange(len(before)))):
            agreement[owners[merged]] += agreement[merged]
            counts[owners[merged]] += counts[merged]
        before = owners.copy()
        if 2 <= left <= sizes[-1]:
            live, own = np.unique(owners), owners[groups]
            within = (agreement[own, everyone] - 1) / (counts[own] - 1).clip(min=1)
            means = agreement[live] / counts[live, None]
            means[live.searchsorted(own), everyone] = 0
            sizeable = int(np.count_nonzero(counts[live] > 2 * _LEAST_SHARE * n / left))
            margins[sizeable] = max(margins.get(sizeable, 0), float(np.mean(within - means.max(axis=0))))
    # Near-ties are noise, so take the middle one, on a log scale.
    ties = np.array(sorted(k for k, margin in margins.items() if margin >= _NEAR_TIE * max(margins.values())))
    weights = np.cumsum(1 / ties)
    return int(ties[weights.searchsorted(weights[-1] / 2)])


def _membership(labels: np.ndarray) -> sp.csr_array:
    """A row per document with 1 in the column of each of its labels."""
    n, each = len(labels), labels.size // len(labels)
    parts = np.ones(labels.size), labels.ravel(), np.arange(n + 1) * each
    return sp.csr_array(parts, shape=(n, labels.max() + 1))


def _votes(
    views: list[View], sizes: Sequence[int], rng: np.random.Generator, n_jobs: int | None
) -> sp.csr_array:
    """Unit rows whose dot product is the share of runs that put two documents together."""
    tables = np.cumsum(sizes) // _TABLE_COLUMNS
    jobs = [(view, np.compress(tables == table, sizes)) for view in views for table in np.unique(tables)]

    def run(job: tuple[tuple[View, np.ndarray], np.random.Generator]) -> np.ndarray:
        (view, ks), rng = job
        start = random_partitions(view.rows.shape[0], ks.tolist(), rng)
        return improve(view.rows, start, rng, view.criterion, _PASSES, _TOLERANCE)[0]

    labels = np.hstack(run_blocks(run, zip(jobs, rng.spawn(len(jobs)), strict=True), n_jobs))
    widths = labels.max(axis=0) + 1
    return _membership(labels + np.cumsum(widths) - widths) / np.sqrt(len(widths))


def _groups(votes: sp.csr_array, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Small, tight groups that stand in for the documents, and the sum of each group's votes."""
    start = random_partitions(votes.shape[0], [count], rng)
    groups = improve(votes, start, rng, cosine, _PASSES, _TOLERANCE)[0][:, 0]
    return groups, (_membership(groups).T @ votes).toarray()


def _average_link(tallies: np.ndarray, counts: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Before each merge and after the last: how many clusters are left, and each group's cluster.

    SciPy's linkage cannot start from groups of unequal size.
    """
    counts, owners = counts.astype(float), np.arange(len(counts))
    means = sp.csr_array(tallies / counts[:, None])
    similarity = (means @ means.T).toarray()
    np.fill_diagonal(similarity, -np.inf)
    nearest = similarity.argmax(axis=1)
    for left in range(len(counts), 1, -1):
        yield left, owners
        kept = int(similarity[np.arange(len(nearest)), nearest].argmax())
        gone = nearest[kept]
        total = counts[kept] + counts[gone]
        joined = (counts[kept] * similarity[kept] + counts[gone] * similarity[gone]) / total
        similarity[kept] = similarity[:, kept] = joined
        similarity[gone] = similarity[:, gone] = -np.inf
        counts[kept] = total
        owners[owners == gone] = kept
        # An average is no closer than its closer part, so every other row keeps its nearest.
        stale = np.flatnonzero((nearest == kept) | (nearest == gone))
        nearest[stale] = similarity[stale].argmax(axis=1)
    yield 1, owners
