"""Similarity-histogram clustering of documents as they arrive.

Language, term weights and threshold are learned again whenever the members have grown by a quarter.
They depend on the stored members alone, so a resumed stream answers as an unbroken one would.
"""

import logging
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from textkin.errors import option
from textkin.evaluate.histograms import default_threshold
from textkin.learn.cluster.histogram_rule import HistogramClusters
from textkin.learn.cluster.stream_index import GrowingIndex
from textkin.measures.fitting import fit_points
from textkin.text.language import WordRules, WordSettings, detect_language, stop_lists
from textkin.text.scripts import fold

# A few documents say little about their pairs, so a usual threshold counts as this many more.
_USUAL_THRESHOLD, _USUAL_WEIGHT = 0.08, 10
_LEAST_MEAN = 0.5  # of the threshold
_FEW_WORDS = 500
# 0, 1, 2, 3, 4, 5, 7, 9, 12, 15, 19, ... members, to far past 2^32.
_REFIT_SIZES = list(accumulate(range(128), lambda size, _: size + max(1, -(-size // 4)), initial=0))

log = logging.getLogger("textkin")


class Answer(NamedTuple):
    cluster: int
    """-1 for a document without a word."""
    score: float | None
    """Its mean cosine with the cluster's earlier members; 1 for a founder."""
    new: bool
    """Whether it founded the cluster."""


class Arrival(NamedTuple):
    cluster: int
    close_pairs: int
    """How many of the cluster's earlier members reached the threshold with it."""
    text: str


@dataclass(eq=False)
class _Clusters(HistogramClusters):
    """One stranger hardly lowers a large cluster's ratio, so by that alone no new topic could ever start."""

    def _accepting(self, close: np.ndarray, totals: np.ndarray) -> np.ndarray:
        self.close, self.means = close, totals / self.sizes
        accepting = super()._accepting(close, totals)
        return accepting[self.means[accepting] >= _LEAST_MEAN * self.threshold]


class StreamClusterer:
    """`members` gives all that `insert` has returned so far. The caller stores them, and leaves out copies."""

    def __init__(
        self,
        members: Callable[[], list[Arrival]],
        threshold: float | None,
        words: WordSettings,
        rules_version: int,
        n_jobs: int | None,
    ) -> None:
        self._members, self._threshold, self._n_jobs = members, threshold, n_jobs
        self._words, self._rules_version = words, rules_version
        self._index: GrowingIndex | None = None  # a replay needs none

    def forget(self) -> None:
        """Start again from `members`."""
        self._index = None

    def insert(self, text: str, upcoming: Iterable[str] = ()) -> tuple[Answer, Arrival | None]:
        """Naming the texts that are `upcoming` saves time, and changes no answer."""
        index = self._index or self._resume()
        clusters = self._clusters
        if not len((vector := index.vector(text, upcoming)).terms):
            return Answer(-1, None, False), None
        if _last_refit(clusters.n_docs + 1) > clusters.n_docs:
            index = self._learn([*(member.text for member in self._members()), text])
            vector = index.vector(text)
        else:
            index.add(vector)
        n_clusters = len(clusters.sizes)
        cluster = int(clusters.insert(index.scores(vector)[:-1])[0])
        if cluster == n_clusters:
            return Answer(cluster, 1.0, True), Arrival(cluster, 0, text)
        score = round(float(clusters.means[cluster]), 6)
        return Answer(cluster, score, False), Arrival(cluster, int(clusters.close[cluster]), text)

    def _resume(self) -> GrowingIndex:
        members = self._members()
        labels = np.array([member.cluster for member in members], np.int64)
        self._clusters = _Clusters(
            _USUAL_THRESHOLD,
            n_docs=len(members),
            sizes=np.bincount(labels),
            close_pairs=np.bincount(labels, [member.close_pairs for member in members]).astype(np.int64),
            starts=np.arange(len(members) + 1),
            clusters=labels,
        )
        return self._learn([member.text for member in members])

    def _learn(self, texts: list[str]) -> GrowingIndex:
        basis = _last_refit(len(texts))
        language = self._words.language or _language(texts[:basis], self._rules_version)
        language = None if language == "none" else language
        rules = WordRules.of_language(language, self._words.ignore, self._rules_version)
        if language and not self._words.language:
            log.info("Language: %s; %s overrides this in a new stream.", language, option("language"))
        self._index = None  # frees its memory first
        self._index = index = GrowingIndex(texts, basis, rules, self._n_jobs)
        if self._threshold:
            self._clusters.threshold = self._threshold
        elif basis > 1:
            drawn = default_threshold(fit_points(index.sample, "cosine", n_jobs=self._n_jobs))
            self._clusters.threshold = float(
                np.average([drawn, _USUAL_THRESHOLD], weights=[basis, _USUAL_WEIGHT])
            )
        return index


def _last_refit(n_members: int) -> int:
    return _REFIT_SIZES[bisect_right(_REFIT_SIZES, n_members) - 1]


def _language(texts: list[str], version: int) -> str | None:
    """While there is too little text to be sure, a guess beats letting "the" and "my" form the clusters."""
    if language := detect_language(texts, version):
        return language
    words = re.findall(r"\w\w+", fold(" ".join(text[: 10 * _FEW_WORDS] for text in texts[:_FEW_WORDS])))
    if len(words) > _FEW_WORDS:
        return None
    uses = {language: sum(word in stops for word in words) for language, stops in stop_lists().items()}
    best = max(uses, key=lambda language: (uses[language], language == "english"))
    return best if uses[best] else None
