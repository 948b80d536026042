"""Similarity histograms (Hammouda & Kamel): how the scores of each cluster's pairs are spread."""

from typing import Any, NamedTuple

import numpy as np

from textkin.evaluate.blocks import lowered, require_symmetry, upper_blocks
from textkin.evaluate.distinct import distinct, rereadable
from textkin.measures.fitting import fit_points
from textkin.measures.space import Points
from textkin.runtime.settings import check_number, check_whole

THRESHOLD_SAMPLE = 500


class Histograms(NamedTuple):
    clusters: np.ndarray
    """The label of each row of `counts` and each entry of `ratios`."""
    counts: np.ndarray
    edges: np.ndarray
    ratios: np.ndarray
    threshold: float


def histogram_ratio(close_pairs: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.where(sizes > 1, 2 * close_pairs / np.maximum(sizes * (sizes - 1), 1), 1.0)


def _sample_scores(points: Points) -> np.ndarray:
    rows = np.flatnonzero(~points.blank)
    sample = points[rows[np.linspace(0, len(rows) - 1, min(len(rows), THRESHOLD_SAMPLE)).astype(int)]]
    return sample.block()[np.triu_indices(len(sample), 1)] if len(rows) else np.empty(0)


def default_threshold(points: Points) -> float:
    """The score, in the measure's units, that the closest fifth of the pairs of an even sample reach.

    Where fewer pairs than that are related at all, it is the score of the least related among them.
    """
    measure = points.measure
    values = measure.closeness(_sample_scores(points))
    unrelated = values.min(initial=0) * (1 - 1e-9) if measure.is_distance else 0
    related = values[values > unrelated]
    if not len(related):
        return 0.0 if measure.is_distance else 1e-9
    return float(measure.closeness(max(np.percentile(values, 80), related.min())))


def similarity_histograms(
    docs: Any,
    labels: Any = None,
    measure: Any = "cosine",
    *,
    threshold: float | None = None,
    bins: int = 10,
    vectorizer: Any = None,
    n_jobs: int | None = None,
) -> Histograms:
    """For each cluster, a histogram of its n(n - 1)/2 scores, and the share of them that reach `threshold`.

    Without labels, all documents are one cluster. Empty documents and label -1 are left out, and a
    singleton's ratio is 1. The threshold defaults to that of `SHC`. The bins cover 0 to 1, or for an
    unbounded measure 0 to the highest score of a sample; the end bins also hold what lies beyond.
    """
    docs = rereadable(docs)
    points = fit_points(docs, measure, vectorizer, n_jobs)
    measure = points.measure
    require_symmetry(measure, "A similarity histogram")
    unique = distinct(points, docs)
    clusters, members = unique.by_cluster(np.zeros(len(points), int) if labels is None else labels)
    threshold = default_threshold(unique.points) if threshold is None else threshold
    bar = lowered(measure.closeness(check_number("threshold", threshold, *measure.bounds)))
    top = 1 if measure.bounds[1] <= 1 else _sample_scores(unique.points).max(initial=0) or 1
    edges = np.arange(check_whole("bins", bins) + 1) * top / bins
    tallies = np.zeros((len(clusters), bins + 1), np.int64)
    for cluster, entries in enumerate(map(slice, members.indptr, members.indptr[1:])):
        copies = members.data[entries]
        if copies.sum() > 1:
            tallies[cluster] = _tally(unique.points[members.indices[entries]], copies, edges, bar)
    ratios = histogram_ratio(tallies[:, -1], members.sum(axis=1))
    return Histograms(clusters, tallies[:, :-1], edges, ratios, float(threshold))


def _tally(points: Points, copies: np.ndarray, edges: np.ndarray, bar: float) -> Any:
    """The pairs in each bin, then the pairs that reach the bar."""

    def count(first_row: int, first_column: int, scores: np.ndarray) -> np.ndarray:
        rows, columns = first_row + np.arange(len(scores)), first_column + np.arange(scores.shape[1])
        pairs = np.triu(np.outer(copies[rows], copies[columns]), first_row - first_column + 1)
        if first_row >= first_column:
            pairs[rows - first_row, rows - first_column] = copies[rows] * (copies[rows] - 1) / 2
        places = edges[1:-1].searchsorted(scores.ravel(), side="right")
        close = pairs[points.measure.closeness(scores) >= bar].sum()
        return np.append(np.bincount(places, pairs.ravel(), len(edges) - 1), close)

    return sum(upper_blocks(points, count))
