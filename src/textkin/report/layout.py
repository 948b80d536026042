"""Where documents and cluster names go on the map, and in which colours."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from textkin.engine.groups import group_members
from textkin.report.charts import PALETTE, alike_together

_CLUSTER_LINKS, _CLUSTER_PULL = 4, 0.25
_FEWEST_FOR_FFT = 3_000
_MOST_ORDERED = 300
_WIDEST_GAP = 0.18  # of the interquartile range of the places


def place_documents(neighbors: np.ndarray, labels: np.ndarray, seed: int = 0) -> np.ndarray:
    """An (x, y) from 0 to 1 for each document, by t-SNE. `neighbors` lists the closest first, padded with -1.

    Only ranks are used, so any measure will do. A few links to random members of a document's own
    cluster keep a place there for one that has no neighbours.
    """
    from openTSNE import TSNEEmbedding
    from openTSNE.affinity import PrecomputedAffinities

    n, rng = len(labels), np.random.default_rng(seed)
    groups = np.unique(labels, return_inverse=True)[1]
    if n == 1:
        return np.full((1, 2), 0.5)
    fellows = np.empty((n, _CLUSTER_LINKS), np.int64)
    for rows in group_members(groups, int(groups.max()) + 1):
        fellows[rows] = rng.choice(rows, (len(rows), _CLUSTER_LINKS))
    by_rank = 1 / np.arange(2, neighbors.shape[1] + 2)
    weights = np.r_[by_rank / by_rank.sum(), [_CLUSTER_PULL / _CLUSTER_LINKS] * _CLUSTER_LINKS]
    targets = np.c_[neighbors, fellows]
    rows, ranks = np.nonzero((targets >= 0) & (targets != np.arange(n)[:, None]))
    links = sp.csr_matrix((weights[ranks], (rows, targets[rows, ranks])), (n, n))
    links += links.T

    places = _on_a_ring(links, groups) + rng.normal(0, 0.1, (n, 2))
    if links.nnz:
        # One thread: sums then come in one order, and the same input gives the same map.
        method = "fft" if n >= _FEWEST_FOR_FFT else "bh"
        embedding = TSNEEmbedding(
            places * 1e-4, PrecomputedAffinities(links), negative_gradient_method=method, n_jobs=1
        )
        crowding = np.clip(
            np.log10(n) / 2.5, 1, 1.6
        )  # pulls large maps into islands, and keeps their grid small
        for steps, exaggeration in ((100, 6), (250, crowding)):
            embedding.optimize(steps, inplace=True, exaggeration=exaggeration, momentum=0.8)
        places = np.array(embedding)
    places = _close_gaps(places)
    places -= places.mean(axis=0)
    places = places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]  # the long way across the screen
    places = _close_gaps(places)
    return places / (places.max() or 1)


def _close_gaps(places: np.ndarray) -> np.ndarray:
    """Narrow every empty strip across the map, and start both axes at 0.

    t-SNE pushes a document without links, such as an empty one, so far out that the rest would fill a corner.
    """
    widest = _WIDEST_GAP * np.ptp(np.quantile(places, [0.25, 0.75], axis=0), axis=0).max() or np.inf
    order = places.argsort(axis=0, kind="stable")
    rising = np.take_along_axis(places, order, axis=0)
    closed = np.empty_like(places)
    np.put_along_axis(
        closed, order, np.diff(rising, axis=0, prepend=rising[:1]).clip(0, widest).cumsum(axis=0), 0
    )
    return closed


def _on_a_ring(links: sp.csr_matrix, groups: np.ndarray) -> np.ndarray:
    """A start that has linked clusters side by side."""
    sizes = np.bincount(groups)
    order = np.arange(len(sizes))
    if len(sizes) <= _MOST_ORDERED:
        members = sp.csr_matrix((1 / np.sqrt(sizes[groups]), (groups, np.arange(len(groups)))))
        order = alike_together((members @ links @ members.T).toarray())
    angles = 2 * np.pi * order.argsort()[groups] / len(sizes)
    return np.c_[np.cos(angles), np.sin(angles)]


def find_cores(places: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """The x, y and radius of each cluster's densest half. The mean of a split cluster could lie outside it."""
    cores = np.zeros((k, 3))
    for label, rows in enumerate(group_members(labels, k)):
        if len(rows):
            some = places[rows[:: len(rows) // 300 + 1]]
            distances, near = KDTree(some).query(some, list(range(1, len(some) // 2 + 2)))
            densest = distances[:, -1].argmin()
            cores[label] = *some[near[densest]].mean(axis=0), distances[densest, -1]
    return cores


def pick_colours(middles: np.ndarray) -> list[str]:
    """Past the end of the palette, each cluster takes the colour whose nearest use is farthest away."""
    clearance, colours = np.full((len(middles), len(PALETTE)), np.inf), []
    for room, middle in zip(clearance, middles, strict=True):
        colours.append(choice := int(room.argmax()))
        clearance[:, choice] = np.minimum(clearance[:, choice], np.hypot(*(middles - middle).T))
    return [PALETTE[choice] for choice in colours]
