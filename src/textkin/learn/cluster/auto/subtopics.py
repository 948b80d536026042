"""The lower level: each topic cut again, by its own documents alone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from textkin.engine.groups import group_members
from textkin.learn.cluster.auto import assign
from textkin.learn.cluster.auto.ensemble import quick_consensus
from textkin.learn.cluster.auto.representation import Encoded, Representation
from textkin.learn.cluster.profiles import Profiles, describe_clusters
from textkin.runtime.threads import run_blocks
from textkin.text.language import WordRules

_SAMPLE = 1_000  # of each topic
_SIZE_FOR_NONE, _MOST = 8, 8  # a topic has one more subtopic for each factor of e above this size


@dataclass(eq=False)
class Subtopics:
    weights: sp.csr_array
    """A row for each subtopic. Only those of one topic compete for a document."""
    parents: np.ndarray
    """Each one's row in the clusterer's `weights_`."""
    labels: np.ndarray
    profiles: Profiles

    stored = ("weights", "parents", "labels", "profiles")

    @classmethod
    def fit(
        cls,
        docs: Any,
        encoded: Encoded,
        representation: Representation,
        places: np.ndarray,
        order: np.ndarray,
        rules: WordRules | None,
        n_jobs: int | None,
    ) -> Self:
        """`places` has each document's topic, or -1. Subtopics are numbered by topic in `order`, then by size.

        No seed enters, so a topic that a sheet brings back has the same subtopics.
        """
        rows, members = encoded.rows, group_members(places, len(order))
        samples = [some[:: len(some) // _SAMPLE + 1] for some in members]
        picked = np.sort(np.concatenate([places[:0], *samples]))
        kept, objectives = representation.objectives(encoded.take(picked))
        picked = picked[kept]

        def split(topic: int) -> tuple[np.ndarray, sp.csr_array]:
            some, own = np.flatnonzero(places[picked] == topic), rows[members[topic]]
            count = min(round(np.log(own.shape[0] / _SIZE_FOR_NONE)), _MOST, len(some))
            if count < 2:
                totals = assign.sums(own, np.zeros(own.shape[0], np.int64))
            else:
                found = quick_consensus([one._replace(rows=one.rows[some]) for one in objectives], count)
                totals = assign.sums(rows[picked[some]], found)
            weights = representation.weights(totals)
            products = (own @ weights.T).toarray()
            sizes = np.bincount(products.argmax(axis=1))
            by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
            used, found = np.unique(products[:, by_size].argmax(axis=1), return_inverse=True)
            return found, weights[by_size[used]]

        topics = [topic for topic in order.tolist() if len(members[topic])]
        labels, parents, blocks = np.full(len(places), -1), list[int](), [sp.csr_array((0, rows.shape[1]))]
        for topic, (found, weights) in zip(topics, run_blocks(split, topics, n_jobs), strict=True):
            labels[members[topic]] = len(parents) + found
            parents += [topic] * weights.shape[0]
            blocks.append(weights)
        profiles = describe_clusters(docs, labels, rules)
        return cls(sp.vstack(blocks, "csr"), np.array(parents, np.int64), labels, profiles)

    def place(self, rows: sp.csr_array, places: np.ndarray) -> np.ndarray:
        """Each row's subtopic within its topic; -1 where it has no topic, or its topic had no documents."""
        labels = np.full(len(places), -1)
        for topic, members in enumerate(group_members(places, places.max(initial=-1) + 1)):
            if len(members) and len(own := np.flatnonzero(self.parents == topic)):
                labels[members] = own[(rows[members] @ self.weights[own].T).toarray().argmax(axis=1)]
        return labels
