"""The insertion rule of similarity-histogram clustering (Hammouda & Kamel), free of scikit-learn."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from textkin.evaluate.blocks import lowered
from textkin.evaluate.histograms import histogram_ratio
from textkin.runtime.jit import kernel

MAX_MEMBERSHIPS = 32  # unbounded, a document joins a fixed share of all clusters, and time is cubic
_SLACK = 1e-12  # values that are equal on paper must compare as equal


def _no_numbers() -> np.ndarray:
    return np.empty(0, np.int64)


@dataclass(eq=False)
class HistogramClusters:
    """Clusters that grow a document at a time. Documents and clusters are numbered from 0 as they come.

    A cluster's histogram ratio is the share of its pairs that reach `threshold`, and 1 for a singleton.
    A cluster accepts a document if its ratio would not fall, or would stay above `min_ratio` and fall by
    less than `max_drop`. Higher scores mean closer: pass scores and threshold through `measure.closeness`.
    `textkin.evaluate.histograms.default_threshold` draws a threshold from data.
    """

    threshold: float
    min_ratio: float = 0.5
    max_drop: float = 0.2
    overlap: bool = False
    """Whether a document joins the clusters that accept it, up to MAX_MEMBERSHIPS, or only the closest."""
    n_docs: int = 0
    sizes: np.ndarray = field(default_factory=_no_numbers)
    close_pairs: np.ndarray = field(default_factory=_no_numbers)
    starts: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    clusters: np.ndarray = field(default_factory=_no_numbers)
    """Document d belongs to clusters[starts[d] : starts[d + 1]]. Both arrays end in spare room."""

    stored = (
        "threshold",
        "min_ratio",
        "max_drop",
        "overlap",
        "n_docs",
        "sizes",
        "close_pairs",
        "starts",
        "clusters",
    )

    @property
    def ratios(self) -> np.ndarray:
        return histogram_ratio(self.close_pairs, self.sizes)

    def insert(self, scores: np.ndarray) -> np.ndarray:
        """Add a document, given its score with each earlier one. Returns its clusters, the closest first."""
        close, totals = self._tally(scores)
        joined = self._accepting(close, totals)[: MAX_MEMBERSHIPS if self.overlap else 1]
        if len(joined):
            self.sizes[joined] += 1
            self.close_pairs[joined] += close[joined]
        else:
            joined = np.array([len(self.sizes)])
            self.sizes, self.close_pairs = np.append(self.sizes, 1), np.append(self.close_pairs, 0)
        end = self.starts[self.n_docs]
        self.n_docs += 1
        self.clusters = _written(self.clusters, end, joined)
        self.starts = _written(self.starts, self.n_docs, [end + len(joined)])
        return joined

    def accepting(self, scores: np.ndarray) -> np.ndarray:
        """The clusters that would accept a document, the closest first. Nothing changes."""
        return self._accepting(*self._tally(scores))

    def clusters_of(self, doc: int) -> np.ndarray:
        """A view of the document's clusters."""
        return self.clusters[self.starts[doc] : self.starts[doc + 1]]

    def closest_own(self, doc: int, scores: np.ndarray) -> int:
        """Of a member's clusters, the one whose other members it is closest to on average."""
        own = np.sort(self.clusters_of(doc))
        totals, others = self._tally(scores, doc)[1][own], self.sizes[own] - 1
        return int(own[np.where(others > 0, totals / np.maximum(others, 1), -np.inf).argmax()])

    def reassign(self, doc: int, scores: np.ndarray) -> bool:
        """Move a member out of each cluster whose ratio it lowers, to the closest whose ratio it would not."""
        close, totals = self._tally(scores, doc)
        own, ratios = self.clusters_of(doc), self.ratios
        lowers = (
            histogram_ratio(self.close_pairs[own] - close[own], self.sizes[own] - 1) > ratios[own] + _SLACK
        )
        welcome = histogram_ratio(self.close_pairs + close, self.sizes + 1) >= ratios - _SLACK
        welcome[own] = False
        places = np.flatnonzero(lowers)[np.argsort(own[lowers])]
        targets = self._closest_first(welcome, totals)[: len(places)]
        places = places[: len(targets)]
        for changed, sign in ((own[places], -1), (targets, 1)):
            self.sizes[changed] += sign
            self.close_pairs[changed] += sign * close[changed]
        own[places] = targets
        return len(targets) > 0

    def _accepting(self, close: np.ndarray, totals: np.ndarray) -> np.ndarray:
        new = histogram_ratio(self.close_pairs + close, self.sizes + 1)
        drop = self.ratios - new
        tolerated = (new > self.min_ratio + _SLACK) & (drop < self.max_drop - _SLACK)
        return self._closest_first((drop <= _SLACK) | tolerated, totals)

    def _closest_first(self, wanted: np.ndarray, totals: np.ndarray) -> np.ndarray:
        chosen = np.flatnonzero(wanted)
        return chosen[np.argsort(-totals[chosen] / self.sizes[chosen], kind="stable")]

    def _tally(self, scores: np.ndarray, skip: int = -1) -> tuple[np.ndarray, np.ndarray]:
        """For each cluster: how many members reach the threshold, and their total score."""
        scores = np.ascontiguousarray(scores, np.float64)
        if scores.shape != (self.n_docs,):
            raise ValueError(f"expected a score for each of {self.n_docs} documents; got {scores.shape}")
        close, totals = np.zeros(len(self.sizes), np.int64), np.zeros(len(self.sizes))
        bar = lowered(self.threshold)
        _add_members(self.starts, self.clusters, scores, bar, skip, close, totals)
        return close, totals


def _written(array: np.ndarray, at: int, values: Any) -> np.ndarray:
    if at + len(values) > len(array):
        array = np.pad(array, (0, at + len(values)))
    array[at : at + len(values)] = values
    return array


@kernel
def _add_members(
    starts: Any, clusters: Any, scores: Any, bar: float, skip: int, close: Any, totals: Any
) -> None:
    for doc in range(len(scores)):
        if doc != skip:
            score = scores[doc]
            for p in range(np.uint64(starts[doc]), np.uint64(starts[doc + 1])):
                cluster = np.uint64(clusters[p])
                close[cluster] += score >= bar
                totals[cluster] += score
