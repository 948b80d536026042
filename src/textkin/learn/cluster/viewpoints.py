"""Multi-viewpoint similarity, and the clustering criteria built on it (Nguyen, Chen & Chan 2012)."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.groups import group_sums
from textkin.errors import InputError
from textkin.learn.cluster.sequential import Criterion, cosine
from textkin.measures.fitting import fit_points
from textkin.measures.space import Points
from textkin.runtime.jit import inlined


@inlined
def i_r(square: Any, overlap: Any, size: Any, n: Any, power: Any) -> Any:
    """The similarity of a cluster's pairs, weighted by size^(α-1)."""
    return power * ((n + size) * square - 2 * size * overlap) / (n - size)


@inlined
def i_v(square: Any, overlap: Any, size: Any, n: Any, power: Any) -> Any:
    """The similarity of a cluster's members to its centre."""
    length = np.sqrt(np.abs(square) + 1e-24)  # signed rows can sum to nothing
    return ((n + length) * length - (size + length) * overlap / length) / (n - size)


CRITERIA: dict[str, Criterion] = {"IR": i_r, "IV": i_v, "cosine": cosine}


def unit_rows(points: Points) -> sp.csr_array:
    """The rows whose dot product is the measure."""
    if not points.measure.is_cosine:
        raise InputError(
            f"multi-viewpoint similarity is built on dot products of unit rows, which {points.measure} "
            "does not give. Use cosine, or a measure that is a cosine, such as embedding"
        )
    return points.measure.unit_rows(points)


def cluster_statistics(sums: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Q and T of each cluster, from the sums of their rows."""
    return sums.multiply(sums).sum(axis=1), sums @ sums.sum(axis=0)


def criterion_parts(
    criterion: Criterion, square: np.ndarray, overlap: np.ndarray, sizes: np.ndarray, n: int, alpha: float
) -> np.ndarray:
    return criterion(square, overlap, sizes, n, sizes.astype(float) ** (alpha - 1))


def multi_viewpoint_similarity(
    docs: Any, labels: Any, measure: Any = "cosine", vectorizer: Any = None, n_jobs: int | None = None
) -> np.ndarray:
    """Entry (i, j) is the mean of (d_i - d_h)·(d_j - d_h) over the documents h outside i's cluster.

    Rows have unit length. Across clusters j itself is no viewpoint, so the matrix is not symmetric
    there. Empty documents and those labelled -1 are no viewpoints either, and score 0, as does a pair
    with no viewpoint left. It takes at least two clusters.
    """
    points, labels = fit_points(docs, measure, vectorizer, n_jobs), np.asarray(labels)
    if labels.shape != (len(points),):
        raise InputError(
            f"labels must hold one value for each of {len(points)} documents; got {labels.shape}"
        )
    rows, kept = unit_rows(points), np.flatnonzero(~points.blank & (labels != -1))
    _, groups, sizes = np.unique(labels[kept], return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError(f"viewpoints lie in other clusters, so it takes at least two; got {len(sizes)}")
    rows = rows[kept]
    inside = (group_sums(rows, groups, len(sizes))[0] @ rows.T).toarray()
    outside = inside.sum(axis=0) - inside  # each document against the sum of a cluster's viewpoints
    result = np.zeros((len(points), len(points)))
    for place, (row, dots) in enumerate(zip(kept, points[kept].block(), strict=True)):
        own = groups[place]
        # As a viewpoint j would add (d_i - d_j)·0, so leaving it out changes only the count.
        n_outside = len(kept) - sizes[own]
        total = n_outside * (dots + 1) - outside[own, place] - outside[own]
        count = n_outside - (groups != own)
        result[row, kept] = np.divide(total, count, out=np.zeros(len(kept)), where=count > 0)
    return result
