"""Cluster the same documents many times, and find the partition on which the runs agree."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.engine.rows import inverse
from textkin.evaluate.cohesion import indicators
from textkin.learn.cluster.auto.themes import Themes
from textkin.learn.cluster.dendrogram import Merges, Triangle
from textkin.learn.cluster.sequential import Criterion, cosine, improve, random_partitions
from textkin.runtime.threads import run_blocks

# Coarser runs keep a large topic whole, and finer ones give a small topic a cluster of its own.
_SCALES = (0.6, 1, 1.5, 2.5)
_LADDER = (2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90)
_AMPLE_GROUPS = 200
_THEME_WEIGHT = 0.7  # against 1 for the votes
_LEAST_SHARE = 0.05  # of the mean cluster size
_NEAR_TIE = 0.95
_DOUBT_OF_TWO = 0.06  # of margin. Runs that find little still agree on some split in two
_PASSES, _TOLERANCE = 8, 0.01  # a run need not converge to cast a useful vote
_QUICK_COLUMNS = 16
_TABLE_COLUMNS = 256  # runs share a table up to about this many clusters


class Objective(NamedTuple):
    """What a run maximises: a criterion, over one weighting of the documents."""

    rows: sp.csr_array
    criterion: Criterion | None


def consensus(
    objectives: list[Objective],
    words: sp.csr_array | None,
    k: int,
    repeats: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> np.ndarray:
    """At most k clusters, by average link on how often the runs put two documents together.

    Given the documents' `words`, as TF-IDF, the link also counts how alike their `Themes` are.
    """
    n = objectives[0].rows.shape[0]
    jobs: list[Any] = _runs(
        objectives, [min(n, max(2, round(k * scale))) for scale in _SCALES] * repeats, rng
    )
    if words is not None:  # beside the runs, which seldom fill every thread
        jobs.append(partial(Themes.learn, words, rng.spawn(1)[0]))
    found = run_blocks(call, jobs, n_jobs)
    themes = None if words is None else found.pop()
    votes = _votes(found)
    n_groups = 3 * k if themes is None else max(3 * k, min(6 * k, _AMPLE_GROUPS))
    groups, tallies = _groups(votes, n_groups, rng)
    merges = _average_link(groups, tallies, themes)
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


def quick_consensus(objectives: list[Objective], k: int) -> np.ndarray:
    """k clusters from a few runs of each objective, which share one vector's lanes."""
    rng = np.random.default_rng(0)
    return _groups(_votes([run() for run in _runs(objectives, [k] * (_QUICK_COLUMNS // k), rng)]), k, rng)[0]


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
    votes, fresh = (_votes(run_blocks(call, _runs(objectives, sizes, rng), n_jobs)) for _ in range(2))
    groups, tallies = _groups(votes, min(2 * sizes[-1], 150), rng)
    counts = np.bincount(groups).astype(float)
    agreement = (
        indicators(groups[:, None]).T @ fresh
    ).toarray() @ fresh.T  # of each group with each document
    agreement = np.ascontiguousarray(agreement)
    everyone, margins = np.arange(n), {1: 0.0}
    owners, merges = np.arange(len(counts)), _average_link(groups, tallies)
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
    if 2 in margins:
        margins[2] -= min(_DOUBT_OF_TWO, margins[2] / 2)
    # Near-ties are noise, so take the middle one, on a log scale.
    ties = np.array(sorted(k for k, margin in margins.items() if margin >= _NEAR_TIE * max(margins.values())))
    weights = np.cumsum(1 / ties)
    return int(ties[weights.searchsorted(weights[-1] / 2)])


def _runs(
    objectives: list[Objective], sizes: Sequence[int], rng: np.random.Generator
) -> list[Callable[[], np.ndarray]]:
    """Jobs that between them cluster by each objective at each size. Each gives a column of labels a run."""
    tables = np.cumsum(sizes) // _TABLE_COLUMNS
    shares = [(one, np.compress(tables == table, sizes)) for one in objectives for table in np.unique(tables)]

    def run(objective: Objective, ks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        start = random_partitions(objective.rows.shape[0], ks.tolist(), rng)
        return improve(objective.rows, start, rng, objective.criterion, _PASSES, _TOLERANCE)[0]

    return [partial(run, *share, own) for share, own in zip(shares, rng.spawn(len(shares)), strict=True)]


def _votes(labelings: list[np.ndarray]) -> sp.csr_array:
    """Unit rows whose dot product is the share of runs that put two documents together."""
    labels = np.hstack(labelings)
    return indicators(labels) / np.sqrt(labels.shape[1])


def _groups(votes: sp.csr_array, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Small, tight groups that stand in for the documents, and the sum of each group's votes."""
    start = random_partitions(votes.shape[0], [count], rng)
    groups = improve(votes, start, rng, cosine, _PASSES, _TOLERANCE)[0][:, 0]
    return groups, (indicators(groups[:, None]).T @ votes).toarray()


def _average_link(groups: np.ndarray, tallies: np.ndarray, themes: Themes | None = None) -> Merges:
    """The product of two groups' mean vectors is the mean product of their members' vectors."""
    counts = np.bincount(groups)
    means, triangle = sp.csr_array(tallies / counts[:, None]), Triangle(len(counts))
    similarity = (means @ means.T).toarray()
    if themes is not None:
        means = sp.csr_array(themes.means(groups, similarity))
        similarity = (similarity + _THEME_WEIGHT * (means @ means.T).toarray()) / (1 + _THEME_WEIGHT)
    triangle.store(0, 0, 1 - similarity)
    return triangle.merge(counts, "average")
