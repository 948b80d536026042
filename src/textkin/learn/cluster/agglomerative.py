"""Hierarchical agglomerative clustering as an estimator."""

from typing import Any, Literal

import numpy as np

from textkin.errors import InputError
from textkin.evaluate.blocks import upper_blocks
from textkin.evaluate.distinct import Distinct
from textkin.evaluate.modularity import N_LINKS, best_setting, related_neighbors
from textkin.learn.cluster.base import check_n_clusters
from textkin.learn.cluster.dendrogram import LINKAGES, Merges, Triangle
from textkin.learn.cluster.pair_base import PairClusterer
from textkin.measures.space import Points
from textkin.runtime.settings import check_choice, check_number

MAX_DOCUMENTS = 50_000
_CUTS_TRIED = 60


class Agglomerative(PairClusterer):
    """Join the two closest clusters until one is left, then cut the tree.

    `linkage` is "average", "single", "complete", "weighted" or, under Euclidean distance, "ward". The cut
    leaves `n_clusters` (fewer only when there are fewer distinct documents), or makes just the merges
    below `distance_threshold`. With neither, it is the cut that best follows the nearest-neighbour graph.

    `linkage_matrix_` is the whole tree in SciPy's form, with a leaf per document; empty ones join last.
    Heights are distances (1 - similarity). Memory is 2n² bytes for n distinct documents, up to 50,000.
    A new document gets the label of the closest fitted one.
    """

    stored = ("points_", "linkage_matrix_", "n_clusters_", "point_labels_")

    def __init__(
        self,
        n_clusters: int | None = None,
        measure: Any = "cosine",
        *,
        linkage: Literal["average", "single", "complete", "weighted", "ward"] = "average",
        distance_threshold: float | None = None,
        vectorizer: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.measure = measure
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs

    def _check(self, points: Points) -> None:
        points.measure.require_distance("Agglomerative")
        check_choice("linkage", self.linkage, LINKAGES)
        if self.linkage == "ward" and not points.measure.squared:
            raise InputError(
                f"Ward's linkage minimises variance, which is defined for Euclidean distance and not for "
                f"{points.measure}. Use measure='euclidean', or linkage='average'"
            )
        if self.n_clusters is not None:
            check_n_clusters(self.n_clusters, len(points))
        if self.distance_threshold is not None:
            check_number("distance_threshold", self.distance_threshold, 0)
            if self.n_clusters is not None:
                raise InputError("n_clusters and distance_threshold both say where to cut; give only one")

    def _label(self, docs: Distinct) -> np.ndarray:
        n = len(docs.points)
        if n > MAX_DOCUMENTS:
            raise InputError(
                f"a dendrogram of {n:,} distinct documents needs {2 * n * n / 1e9:.1f} GB, and the limit is "
                f"{MAX_DOCUMENTS:,} documents. Fit a sample and predict the rest, or use KMeans"
            )
        merges = self._merges(docs) if n else Merges(*np.empty((3, 0), np.int64))
        self.linkage_matrix_ = _with_every_document(merges, docs.places).linkage_matrix()
        self.n_clusters_ = min(self._cluster_count(docs.points, merges), n)
        return merges.cut(self.n_clusters_)[:n]

    def _merges(self, docs: Distinct) -> Merges:
        points, counts, measure = docs.points, docs.counts, docs.points.measure
        # An unbounded distance may not fit float32. Scaling by a power of two is exact.
        farthest = points[:1].block(points).max() if measure.bounds[1] > 1 else 1
        unit = 2.0 ** np.frexp(farthest)[1] if not 1e-6 < farthest < 1e6 else 1
        triangle = Triangle(len(points))

        def store(row: int, column: int, scores: np.ndarray) -> None:
            distances = measure.to_distance(scores) if unit == 1 else scores / unit
            if self.linkage == "ward":
                a, b = counts[row : row + len(scores), None], counts[column : column + scores.shape[1]]
                distances = np.square(distances) * (2 * a * b / (a + b))
            triangle.store(row, column, distances)

        list(upper_blocks(points, store))
        merges = triangle.merge(counts, self.linkage)
        return merges._replace(heights=merges.heights * unit)

    def _cluster_count(self, points: Points, merges: Merges) -> int:
        if self.distance_threshold is not None:
            return 1 + int((merges.heights >= self.distance_threshold).sum())
        if self.n_clusters is not None or len(points) < 3:
            return self.n_clusters or 2
        candidates = np.unique(np.geomspace(2, len(points), _CUTS_TRIED).round().astype(int))
        return int(best_setting(candidates, merges.cut, related_neighbors(points, N_LINKS).indices))


def _with_every_document(merges: Merges, places: np.ndarray) -> Merges:
    """Merges of distinct documents as merges of rows: copies join at height 0, and blank rows at the top."""
    kept, blanks = np.flatnonzero(places >= 0), np.flatnonzero(places < 0)
    if len(places) == len(kept) == len(merges.left) + 1:
        return merges
    firsts = kept[np.unique(places[kept], return_index=True)[1]]
    copies = np.setdiff1d(kept, firsts)
    root, blanks = (kept[:1], blanks) if len(kept) else (blanks[:1], blanks[1:])
    return Merges(
        np.concatenate([firsts[places[copies]], firsts[merges.left], root.repeat(len(blanks))]),
        np.concatenate([copies, firsts[merges.right], blanks]),
        np.concatenate(
            [np.zeros(len(copies)), merges.heights, np.full(len(blanks), merges.heights.max(initial=1))]
        ),
    )
