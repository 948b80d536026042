"""k-means under any measure: assign each row to its closest centre, recompute the centres, repeat."""

from typing import NamedTuple

import numpy as np

from textkin.engine.groups import group_sizes
from textkin.measures.base import Measure
from textkin.measures.space import Points


class Run(NamedTuple):
    n_missing: int
    """Clusters that ended empty. Runs are ranked by this, then by cost."""
    cost: float
    members: np.ndarray
    """The labels that the centres were computed from."""
    n_iter: int = 0


def costs(measure: Measure, scores: np.ndarray) -> np.ndarray:
    """Each row's part of the objective: its distance, squared under Euclidean."""
    return np.square(scores) if measure.squared else measure.to_distance(scores)


def spread_seeds(points: Points, k: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++. It returns fewer than k rows when every row already coincides with one."""
    seeds: list[int] = []
    lowest = np.full(len(points), np.inf)
    candidates = rng.integers(len(points), size=1)
    while True:
        tried = np.minimum(lowest, costs(points.measure, points.block(points[candidates])))
        best = tried.sum(axis=1).argmin()
        seeds.append(candidates[best])
        lowest = tried[best]
        lowest[seeds] = 0
        if len(seeds) == k or not lowest.any():
            return np.array(seeds)
        candidates = rng.choice(len(points), size=2 + int(np.log(k)), p=lowest / lowest.sum())


def refine(points: Points, seeds: np.ndarray, max_iter: int) -> Run:
    """Iterate until the labels repeat. Under some measures the cost can rise, so keep the best seen."""
    k = len(seeds)
    reassign = points.reassigner(k)
    members = np.full(len(points), -1)
    members[seeds] = np.arange(k)
    best = Run(k, np.inf, members)
    seen: set[int] = set()
    while len(seen) < max_iter and (state := hash(members.tobytes())) not in seen:
        seen.add(state)
        labels, scores = reassign(members)
        row_costs = costs(points.measure, scores)
        # Many short texts share no term with any seed. They wait a round instead of swamping cluster 0.
        labels = np.maximum(labels, 0) if len(seen) > 1 else labels
        sizes = group_sizes(labels, k)
        run = Run(int((sizes == 0).sum()), float(row_costs.sum()), members)
        # A single row and a summary of many score on different scales, so the seeds' round does not compete.
        best = best_run([best, run]) if len(seen) > 2 else run
        members = _refill(labels, sizes, row_costs)
    return best._replace(n_iter=len(seen))


def best_run(runs: list[Run]) -> Run:
    return min(runs, key=lambda run: (run.n_missing, run.cost))


def _refill(labels: np.ndarray, sizes: np.ndarray, row_costs: np.ndarray) -> np.ndarray:
    """Give each empty cluster the worst-fitting row that its own cluster can spare."""
    for cluster in np.flatnonzero(sizes == 0):
        row = np.where((labels < 0) | (sizes[labels] > 1), row_costs, -np.inf).argmax()
        sizes[labels[row]] -= labels[row] >= 0
        labels[row], sizes[cluster] = cluster, 1
    return labels
