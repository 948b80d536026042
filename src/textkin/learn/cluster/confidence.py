"""How likely a document is to belong to the cluster that it was given.

That is the chance that another fit of the same method, with the document among its data, would put it in a
cluster that mostly holds this cluster's members. benchmarks/cluster_confidence.py measures it. Both estimates
use only what a model needs for predicting.
"""

from collections.abc import Callable

import numpy as np

from textkin.engine.results import Neighbors
from textkin.measures.base import Measure
from textkin.runtime.threads import spans

N_VOTERS = 10
_BLOCK_SCORES = 2**22


def relative_gaps(similarities: np.ndarray) -> np.ndarray:
    """How far each score lies below its row's best, as a share of that best."""
    best = similarities.max(axis=1, keepdims=True)
    return (best - similarities) / np.abs(best).clip(min=1e-12)


def measure_gaps(measure: Measure, scores: np.ndarray) -> np.ndarray:
    """`relative_gaps` in a measure's own units. A distance without a bound has plain differences."""
    if not measure.is_distance:
        return relative_gaps(scores)
    if np.isfinite(measure.bounds[1]):
        return relative_gaps(measure.bounds[1] - scores)
    costs = np.nan_to_num(np.square(scores) if measure.squared else scores, posinf=0)
    return costs - costs.min(axis=1, keepdims=True)


def by_margins(
    gaps_of: Callable[[slice], np.ndarray], labels: np.ndarray, between: np.ndarray, sharpness: float
) -> np.ndarray:
    """A softmax of minus `sharpness` times a document's margin over each cluster; NaN for label -1.

    `gaps_of` gives some documents' gaps to each cluster, and `between` has those of the centres themselves.
    A margin is the one over the other: 0 on the border between two clusters, and 1 at the document's centre.
    """
    between = np.where(between > 0, between, between.T).clip(min=1e-12)  # a median of texts can be blank
    chances = np.empty(len(labels))
    for span in spans(len(labels), max(1, _BLOCK_SCORES // len(between))):
        own, gaps = labels[slice(*span)], gaps_of(slice(*span))
        margins = (gaps - gaps[np.arange(len(own)), own, None]) / between[own]
        chances[slice(*span)] = 1 / np.exp(-sharpness * margins.clip(min=-10)).sum(axis=1)
    return np.where(labels >= 0, chances, np.nan)


def by_votes(
    measure: Measure, nearest: Neighbors, fitted_labels: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """The share of a document's neighbours that have its label, with one more vote that is split evenly.

    The closest neighbour has a whole vote, and the others less in proportion.
    """
    closeness = nearest.scores
    if measure.is_distance:
        highest = measure.bounds[1]
        closeness = highest - closeness if np.isfinite(highest) else 1 / closeness.clip(min=1e-12)
    votes = np.nan_to_num(closeness).clip(min=0)
    votes /= votes[:, :1].clip(min=1e-300)
    agrees = fitted_labels[nearest.indices] == labels[:, None]
    return np.where(labels >= 0, ((votes * agrees).sum(axis=1) + 0.5) / (votes.sum(axis=1) + 1), np.nan)
