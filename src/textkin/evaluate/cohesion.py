"""Intra- and inter-cluster similarity, ICS and ECS (Mimaroglu & Yagci)."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.evaluate.blocks import score_blocks
from textkin.evaluate.distinct import cluster_codes, distinct, rereadable
from textkin.measures.fitting import fit_points
from textkin.measures.space import Points

MAX_CLUSTERS = 5_000


class ClusterSimilarity(NamedTuple):
    """Both sums grow with the number of clusters, so they compare only clusterings with as many."""

    ics: float
    """The sum of the diagonal of `matrix`."""
    ecs: float
    """The sum of `matrix` above the diagonal."""
    matrix: np.ndarray
    """The mean score between the members of each two clusters. A document is also paired with itself."""
    within: np.ndarray
    """Each cluster's mean score over pairs of different documents; 0 for a singleton."""
    clusters: np.ndarray
    """The label of each row."""
    sizes: np.ndarray


def cluster_similarity(
    docs: Any, labels: Any, measure: Any = "cosine", *, vectorizer: Any = None, n_jobs: int | None = None
) -> ClusterSimilarity:
    """ICS and ECS in the measure's own units: under a similarity, high ICS and low ECS are good.

    Empty documents and label -1 are left out. An asymmetric measure is averaged over both directions.
    """
    docs = rereadable(docs)
    unique = distinct(fit_points(docs, measure, vectorizer, n_jobs), docs)
    clusters, members = unique.by_cluster(labels)
    _check_size(clusters)
    sums, own = _sums(unique.points, members)
    return _summary(sums, members @ own, clusters, members.sum(axis=1))


def binary_cluster_similarity(labelings: Any, labels: Any) -> ClusterSimilarity:
    """ICS and ECS by the binary method: a pair's score is the number of `labelings` that put it together.

    Only the overlaps of clusters are counted, never pairs of documents. Label -1 is in no cluster.
    """
    ensemble = indicators(ensemble_codes(labelings))
    clusters, codes = cluster_codes(labels, ensemble.shape[0])
    _check_size(clusters)
    members = indicators(codes[:, None]).T
    overlaps = members @ ensemble
    return _summary((overlaps @ overlaps.T).toarray(), overlaps.sum(axis=1), clusters, members.sum(axis=1))


def ensemble_codes(labelings: Any) -> np.ndarray:
    """A row per document and a column per labelling, holding 0, 1, ..., or -1 for no cluster."""
    labelings = list(labelings)
    if not labelings or np.ndim(labelings[0]) != 1:
        raise InputError("an ensemble is a list of one or more labellings, each with a label per document")
    return np.column_stack([cluster_codes(labels, len(labelings[0]))[1] for labels in labelings])


def indicators(codes: np.ndarray) -> sp.csr_array:
    """From `ensemble_codes`, a 0/1 matrix with a row per document and a column per cluster."""
    offsets = np.append(0, np.cumsum(codes.max(axis=0, initial=-1) + 1))
    rows, columns = np.nonzero(codes >= 0)
    entries = np.ones(len(rows)), (rows, codes[rows, columns] + offsets[columns])
    return sp.csr_array(entries, (len(codes), offsets[-1]))


def _check_size(clusters: np.ndarray) -> None:
    if len(clusters) > MAX_CLUSTERS:
        raise InputError(
            f"there are {len(clusters):,} clusters, and the table of their pairs takes up to {MAX_CLUSTERS:,}; "
            "label the smallest ones -1 to leave them out"
        )


def _sums(points: Points, members: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The total score between each two clusters, and each document's score with itself."""
    if points.measure.is_cosine:  # a sum of dot products is the dot product of the sums
        totals = members @ points.measure.unit_rows(points)
        return (totals @ totals.T).toarray(), np.ones(len(points))
    sums, own, by_document = np.zeros((members.shape[0],) * 2), np.zeros(len(points)), members.T.tocsr()
    for rows, scores in score_blocks(points, points):
        own[rows] = scores.diagonal(rows.start)
        weights = by_document[rows]
        touched = np.unique(weights.indices)
        sums[touched] += (weights[:, touched].T @ scores) @ by_document
    return (sums + sums.T) / 2, own


def _summary(sums: np.ndarray, own: np.ndarray, clusters: np.ndarray, sizes: np.ndarray) -> ClusterSimilarity:
    matrix = sums / np.outer(sizes, sizes)
    within = np.where(sizes > 1, (sums.diagonal() - own) / np.maximum(sizes * (sizes - 1), 1), 0)
    ics, ecs = float(matrix.trace()), float(np.triu(matrix, 1).sum())
    return ClusterSimilarity(ics, ecs, matrix, within, clusters, sizes.astype(np.int64))
