"""Cluster the same documents many times, and find the partition on which the runs agree."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.engine.rows import inverse
from textkin.evaluate.cohesion import indicators
from textkin.learn.cluster.dendrogram import Merges, Triangle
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


class Objective(NamedTuple):
    """What a run maximises: a criterion, over one weighting of the documents."""

    rows: sp.csr_array
    criterion: Criterion | None


def consensus(
    objectives: list[Objective], k: int, repeats: int, rng: np.random.Generator, n_jobs: int | None
) -> np.ndarray:
    """At most k clusters, by average link on how often the runs put two documents together."""
    n = objectives[0].rows.shape[0]
    sizes = [min(n, max(2, round(k * scale))) for scale in _SCALES] * repeats
    votes = _votes(objectives, sizes, rng, n_jobs)
    groups, tallies = _groups(votes, _GROUPS_PER_CLUSTER * k, rng)
    merges = _average_link(tallies, np.bincount(groups))
    # A few stray documents are merged last. They must not use up one of the k clusters.
    left = min(k, len(tallies))
    while True:
        merged = indicators(merges.cut(left)[:, None]).T @ tallies
        shares = (merged * inverse(merged.sum(axis=0))).T  # each run's cluster votes as its members went
        won = np.bincount((votes @ shares).argmax(axis=1), minlength=left)
        missing = k - int(np.count_nonzero(won > _LEAST_SHARE * n / k))
        if missing <= 0 or left == len(tallies):
            return (votes @ shares[:, np.argsort(-won, kind="stable")[:k]]).argmax(axis=1)
        left = min(left + missing, len(tallies))


def pick_n_clusters(
    objectives: list[Objective], n_docs: int, rng: np.random.Generator, n_jobs: int | None
) -> int:
    """The cut of the runs' dendrogram where documents most clearly prefer their own cluster.

    A document's margin is its mean agreement with the rest of its cluster, less that with the next best.
    Fresh runs measure it, or chance would favour many clusters. The objectives may hold a sample of `n_docs`.
    """
    n = objectives[0].rows.shape[0]
    # Very coarse runs agree on a split in two even where there are many topics.
    coarsest = 2 if n < 128 else min(max(4, n_docs ** (1 / 3) / 4.5), 11)
    sizes = [k for k in _LADDER if coarsest <= k <= max(math.sqrt(2 * n), min(8, n // 3))]
    votes, fresh = (_votes(objectives, sizes, rng, n_jobs) for _ in range(2))
    groups, tallies = _groups(votes, min(2 * sizes[-1], 150), rng)
    counts = np.bincount(groups).astype(float)
    agreement = (
        indicators(groups[:, None]).T @ fresh
    ).toarray() @ fresh.T  # of each group with each document
    agreement = np.ascontiguousarray(agreement)
    everyone, margins = np.arange(n), {1: 0.0}
    owners, merges = np.arange(len(counts)), _average_link(tallies, counts)
    for left in range(len(counts), 1, -1):
        if left <= sizes[-1]:
            live, own = np.unique(owners), owners[groups]
            within = (agreement[own, everyone] - 1) / (counts[own] - 1).clip(min=1)
            means = agreement[live] / counts[live, None]
            means[live.searchsorted(own), everyone] = 0
            sizeable = int(np.count_nonzero(counts[live] > 2 * _LEAST_SHARE * n / left))
            margins[sizeable] = max(margins.get(sizeable, 0), float(np.mean(within - means.max(axis=0))))
        kept, gone = merges.left[1 - left], merges.right[1 - left]
        agreement[kept] += agreement[gone]
        counts[kept] += counts[gone]
        owners[owners == gone] = kept
    # Near-ties are noise, so take the middle one, on a log scale.
    ties = np.array(sorted(k for k, margin in margins.items() if margin >= _NEAR_TIE * max(margins.values())))
    weights = np.cumsum(1 / ties)
    return int(ties[weights.searchsorted(weights[-1] / 2)])


def _votes(
    objectives: list[Objective], sizes: Sequence[int], rng: np.random.Generator, n_jobs: int | None
) -> sp.csr_array:
    """Unit rows whose dot product is the share of runs that put two documents together."""
    tables = np.cumsum(sizes) // _TABLE_COLUMNS
    jobs = [
        (objective, np.compress(tables == table, sizes))
        for objective in objectives
        for table in np.unique(tables)
    ]

    def run(job: tuple[tuple[Objective, np.ndarray], np.random.Generator]) -> np.ndarray:
        (objective, ks), rng = job
        start = random_partitions(objective.rows.shape[0], ks.tolist(), rng)
        return improve(objective.rows, start, rng, objective.criterion, _PASSES, _TOLERANCE)[0]

    labels = np.hstack(run_blocks(run, zip(jobs, rng.spawn(len(jobs)), strict=True), n_jobs))
    return indicators(labels) / np.sqrt(labels.shape[1])


def _groups(votes: sp.csr_array, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Small, tight groups that stand in for the documents, and the sum of each group's votes."""
    start = random_partitions(votes.shape[0], [count], rng)
    groups = improve(votes, start, rng, cosine, _PASSES, _TOLERANCE)[0][:, 0]
    return groups, (indicators(groups[:, None]).T @ votes).toarray()


def _average_link(tallies: np.ndarray, counts: np.ndarray) -> Merges:
    """Two groups' mean votes multiply to the mean agreement of their members."""
    means, triangle = sp.csr_array(tallies / counts[:, None]), Triangle(len(counts))
    triangle.store(0, 0, 1 - (means @ means.T).toarray())
    return triangle.merge(counts, "average")
