"""Similarity-histogram clustering of documents as they arrive.

Language, term weights and threshold are learned again whenever the members have grown by a quarter.
They depend on the stored members alone, so a resumed stream answers as an unbroken one would.
"""

import hashlib
import logging
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import Stemmer

from textkin.errors import InputError
from textkin.evaluate.histograms import default_threshold
from textkin.learn.cluster.histogram_rule import HistogramClusters
from textkin.learn.cluster.stream_index import GrowingIndex
from textkin.measures.fitting import fit_points
from textkin.store.stream_state import Answer, Arrival, State
from textkin.text.language import WordRules, detect_language, stop_lists
from textkin.text.scripts import fold

# A few documents say little about their pairs, so a usual threshold counts as this many more.
_USUAL_THRESHOLD, _USUAL_WEIGHT = 0.08, 10
_LEAST_MEAN = 0.5  # of the threshold
_FEW_WORDS = 500
# 0, 1, 2, 3, 4, 5, 7, 9, 12, 15, 19, ... members, to far past 2^32.
_REFIT_SIZES = list(accumulate(range(128), lambda size, _: size + max(1, -(-size // 4)), initial=0))

log = logging.getLogger("textkin")


@dataclass(eq=False)
class _Clusters(HistogramClusters):
    """One stranger hardly lowers a large cluster's ratio, so by that alone no new topic could ever start."""

    def _accepting(self, close: np.ndarray, totals: np.ndarray) -> np.ndarray:
        self.close, self.means = close, totals / self.sizes
        accepting = super()._accepting(close, totals)
        return accepting[self.means[accepting] >= _LEAST_MEAN * self.threshold]


class Stream:
    """Copies of a text share its cluster and count once. Clusters are numbered from 0 as they are founded."""

    def __init__(self, state: State, n_jobs: int | None = None) -> None:
        self.state, self._n_jobs = state, n_jobs
        self._index: GrowingIndex | None = None  # a replay needs none

    def assign(self, text: str, id: str | None = None, upcoming: Iterable[str] = ()) -> tuple[str, Answer]:
        """The document's id, which without one is a hash of its text, and its answer.

        Call it inside a transaction of the state. A known id gets its first answer again, or InputError if
        its text differs. Naming the texts that are `upcoming` saves time, and changes no answer.
        """
        digest = hashlib.sha256(text.encode()).digest()[:16]
        id = digest[:8].hex() if id is None else id
        if known := self.state.by_id(id):
            if known[0] != digest:
                raise InputError(
                    f"the id {id!r:.60} came before with a different text; give this one a new id"
                )
            return id, known[1]
        answer, member = self.state.by_digest(digest), None
        if answer is None:
            answer, member = self._insert(text, upcoming)
        self.state.record(id, digest, answer, member)
        return id, answer

    def _insert(self, text: str, upcoming: Iterable[str]) -> tuple[Answer, Arrival | None]:
        index = self._index or self._resume()
        clusters = self._clusters
        if not len((vector := index.vector(text, upcoming)).terms):
            return Answer(-1, None, False), None
        if _last_refit(clusters.n_docs + 1) > clusters.n_docs:
            index = self._learn([*(member.text for member in self.state.members()), text])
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
        members = self.state.members()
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
        settings, basis = self.state.settings, _last_refit(len(texts))
        language = settings.get("language") or _language(texts[:basis])
        stop_words, stem = stop_lists().get(language or "", ()), language in Stemmer.algorithms()
        rules = WordRules(language, sorted(stop_words), language if stem else None)
        if language and not settings.get("language"):
            log.info("Language: %s; --language overrides this in a new stream.", language)
        self._index = None  # frees its memory first
        self._index = index = GrowingIndex(texts, basis, rules, self._n_jobs)
        if settings.get("threshold"):
            self._clusters.threshold = settings["threshold"]
        elif basis > 1:
            drawn = default_threshold(fit_points(index.sample, "cosine", n_jobs=self._n_jobs))
            self._clusters.threshold = float(
                np.average([drawn, _USUAL_THRESHOLD], weights=[basis, _USUAL_WEIGHT])
            )
        return index


def _last_refit(n_members: int) -> int:
    return _REFIT_SIZES[bisect_right(_REFIT_SIZES, n_members) - 1]


def _language(texts: list[str]) -> str | None:
    """While there is too little text to be sure, a guess beats letting "the" and "my" form the clusters."""
    if language := detect_language(texts):
        return language
    words = re.findall(r"\w\w+", fold(" ".join(text[: 10 * _FEW_WORDS] for text in texts[:_FEW_WORDS])))
    if len(words) > _FEW_WORDS:
        return None
    uses = {language: sum(word in stops for word in words) for language, stops in stop_lists().items()}
    best = max(uses, key=lambda language: (uses[language], language == "english"))
    return best if uses[best] else None
