"""Any clusterer's result in one form: labels, scores, names and typical documents."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.groups import group_members
from textkin.learn.cluster.auto.recipe import Clusters
from textkin.learn.cluster.naming import describe_clusters
from textkin.measures.space import Points
from textkin.runtime.threads import spans

_N_TYPICAL = 5
_CENTRES_AT_ONCE = 64  # their table is dense, and some methods find thousands of clusters


@dataclass(eq=False)
class Profiles:
    """Entry c of the first three lists is for cluster c."""

    names: list[str]
    key_phrases: list[list[str]]
    typical: list[list[int]]
    """Row numbers, the most typical first."""
    centres: list[Any]
    """`Centres` for consecutive runs of clusters. Empty for `AutoClusterer`, which has its own."""

    stored = ("names", "key_phrases", "typical", "centres")

    def scores(self, points: Points, labels: np.ndarray) -> np.ndarray:
        """Each document's closeness to its cluster's centre: the similarity, or 1 / (1 + distance)."""
        scores = np.full(len(labels), np.nan)
        for number, centres in enumerate(self.centres):
            rows = np.flatnonzero(labels // _CENTRES_AT_ONCE == number)
            if len(rows):
                table = centres.scores(points[rows])
                scores[rows] = table[np.arange(len(rows)), labels[rows] % _CENTRES_AT_ONCE]
        return 1 / (1 + scores) if points.measure.is_distance else scores


class Grouping(NamedTuple):
    labels: np.ndarray
    """-1 for a document that is empty or noise; its score is NaN."""
    scores: np.ndarray
    profiles: Profiles

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels[self.labels >= 0], minlength=len(self.profiles.names))


def from_clusters(clusters: Clusters) -> Grouping:
    profiles = Profiles(clusters.names, clusters.key_phrases, clusters.typical, [])
    return Grouping(clusters.labels, clusters.scores, profiles)


def from_clusterer(model: Any, docs: Any, points: Points | None = None) -> Grouping:
    """`model` is a clusterer other than `AutoClusterer`, fitted to `docs`. `points` saves placing them."""
    labels, points = model.labels_, points or model.space_.encode(docs)
    members = group_members(labels, labels.max() + 1)
    centres = []
    for first, stop in spans(len(members), _CENTRES_AT_ONCE):
        # A label that no document has borrows row 0, since a centre needs a member.
        parts = [rows if len(rows) else np.zeros(1, np.int64) for rows in members[first:stop]]
        own = np.repeat(np.arange(len(parts)), [len(rows) for rows in parts])
        centres.append(points[np.concatenate(parts)].centres(own, len(parts)))
    names, phrases = describe_clusters(docs, labels, getattr(model.space_.representation, "rules", None))
    profiles = Profiles(names, phrases, [], centres)
    scores = points.rowwise(profiles.scores, labels)
    profiles.typical = [
        rows[np.argsort(-scores[rows], kind="stable")[:_N_TYPICAL]].tolist() for rows in members
    ]
    return Grouping(labels, scores, profiles)
