"""How well a clustering follows the graph of nearest neighbours."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from textkin.engine.index import Neighbors
from textkin.measures.space import Points

N_LINKS = 10


def related_neighbors(points: Points, k: int, queries: Points | None = None) -> Neighbors:
    """Like `points.nearest`, but a document at the greatest possible distance is no neighbour."""
    indices, scores = points.nearest(queries, min(k, len(points)))
    if points.measure.is_distance:
        unrelated = scores >= points.measure.bounds[1]
        indices[unrelated], scores[unrelated] = -1, np.nan
    return Neighbors(indices, scores)


def modularity(neighbors: np.ndarray, labels: np.ndarray) -> float:
    """The share of links that stay inside a cluster, less the share that chance would give (Newman).

    A document links to its first ten `neighbors`, or to a third of a small collection. One cluster scores
    0, and so does all noise.
    """
    neighbors = neighbors[:, : min(N_LINKS, max(1, len(labels) // 3))]
    rows, places = np.nonzero(neighbors >= 0)
    sources, targets = labels[rows], labels[neighbors[rows, places]]
    leaving, arriving = (np.bincount(ends + 1, minlength=labels.max() + 2)[1:] for ends in (sources, targets))
    n_links = max(len(rows), 1)
    return float(((sources == targets) & (sources >= 0)).sum() / n_links - leaving @ arriving / n_links**2)


def best_setting(settings: Iterable[Any], cluster: Callable[[Any], np.ndarray], neighbors: np.ndarray) -> Any:
    """The first setting whose clustering has the greatest modularity, among those with several clusters."""

    def merit(setting: Any) -> tuple[bool, float]:
        labels = cluster(setting)
        return labels.max() > 0, modularity(neighbors, labels)

    return max(settings, key=merit)
