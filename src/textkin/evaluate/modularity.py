"""How well a clustering follows the graph of nearest neighbours."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from textkin.engine.results import Neighbors
from textkin.measures.space import Points

N_LINKS = 10
_CLEAN_SHARE, _CLEAR_MODULARITY = 0.99, 0.3


def related_neighbors(points: Points, k: int, queries: Points | None = None) -> Neighbors:
    """Like `points.nearest`, but a document at the greatest possible distance is no neighbour."""
    indices, scores = points.nearest(queries, min(k, len(points)))
    if points.measure.is_distance:
        unrelated = scores >= points.measure.bounds[1]
        indices[unrelated], scores[unrelated] = -1, np.nan
    return Neighbors(indices, scores)


def links_inside(neighbors: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The share of links inside clusters, and that share less what chance gives: Newman's modularity.

    A document links to its first ten `neighbors`, or to a third of a small collection. One cluster has
    modularity 0, and so has all noise.
    """
    neighbors = neighbors[:, : min(N_LINKS, max(1, len(labels) // 3))]
    rows, places = np.nonzero(neighbors >= 0)
    sources, targets = labels[rows], labels[neighbors[rows, places]]
    leaving, arriving = (np.bincount(ends + 1, minlength=labels.max() + 2)[1:] for ends in (sources, targets))
    n_links = max(len(rows), 1)
    inside = ((sources == targets) & (sources >= 0)).sum() / n_links
    return inside, inside - leaving @ arriving / n_links**2


def best_setting(settings: Iterable[Any], cluster: Callable[[Any], np.ndarray], neighbors: np.ndarray) -> Any:
    """The first setting whose clustering has the greatest modularity, among those with several clusters.

    Modularity alone would cut up a long or large cluster, so a split that cuts almost no link comes first.
    """

    def merit(setting: Any) -> tuple[bool, bool, float]:
        labels = cluster(setting)
        inside, modularity = links_inside(neighbors, labels)
        return labels.max() > 0, inside >= _CLEAN_SHARE and modularity >= _CLEAR_MODULARITY, modularity

    return max(settings, key=merit)
