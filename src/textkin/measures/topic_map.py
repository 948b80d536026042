"""Dice over the paths of each document's tree of topics."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.rows import per_entry
from textkin.errors import InputError
from textkin.measures.adaptive import ranks_in_rows
from textkin.measures.geometric import Dice
from textkin.measures.suffix_tree import Names
from textkin.runtime.caches import DropsCaches
from textkin.runtime.settings import check_choice, check_number, check_whole
from textkin.text.matrices import csr
from textkin.text.scripts import fold
from textkin.text.sentences import SentenceModel, Sentences, number, owners

MAX_TOPICS = 1000
MAX_DEPTH = 100


def _binary(docs: np.ndarray, columns: np.ndarray, n_docs: int, n_known: int, keep_unseen: bool) -> Any:
    kept = (columns < n_known) | keep_unseen
    docs, columns = docs[kept], columns[kept]
    width = max(n_known, int(columns.max(initial=-1)) + 1)
    matrix = sp.csr_array((np.ones(len(docs)), (docs, columns)), (n_docs, width))
    return csr(np.ones(matrix.nnz), matrix.indices, matrix.indptr, width)


@dataclass(eq=False)
class TopicModel:
    """A document's topics are its heaviest terms. Under each go the others that share a sentence with it."""

    words: SentenceModel
    n_topics: int
    paths: Any = field(default=None, repr=False)
    """Sorted, each as topic · 2³² + child; a topic by itself is its own child."""

    stored = ("words", "n_topics", "paths")

    @property
    def terms(self) -> Sequence[str]:
        def spell(column: int) -> str:
            steps = dict.fromkeys(divmod(int(self.paths[column]), 2**32))
            return "/".join(self.words.readable(self.words.terms[step]) for step in steps)

        return Names(len(self.paths), spell)

    def fit_transform(self, texts: list[str]) -> sp.csr_array:
        docs, paths = self._paths(self.words.fit_transform(texts), False)
        self.paths, columns = np.unique(paths, return_inverse=True)
        return _binary(docs, columns, len(texts), len(self.paths), False)

    def transform(self, texts: list[str], keep_unseen: bool = False) -> sp.csr_array:
        docs, paths = self._paths(self.words.transform(texts), keep_unseen)
        columns, known = _look_up(paths, self.paths)
        columns[~known] = len(self.paths) + np.unique(paths[~known], return_inverse=True)[1]
        return _binary(docs, columns, len(texts), len(self.paths), keep_unseen)

    def _paths(self, sentences: Sentences, keep_unseen: bool) -> tuple[np.ndarray, np.ndarray]:
        rows = self.words.tfidf(sentences, keep_unseen)
        heaviest = ranks_in_rows(rows) < self.n_topics
        docs = per_entry(rows, np.arange(len(sentences)))[heaviest]
        topics = rows.indices[heaviest].astype(np.int64)
        places, is_topic = _look_up(sentences.doc_of_token << 32 | sentences.ids, docs << 32 | topics)
        entries = owners(sentences.sentence_starts)[is_topic], places[is_topic]
        mentions = sp.csr_array((np.ones(len(entries[0])), entries), (len(sentences.levels), len(topics)))
        parents, children = (mentions.T @ mentions).tocoo().coords
        return docs[parents], topics[parents] << 32 | topics[children]


def _look_up(keys: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places = np.searchsorted(known, keys)
    return places, np.append(known, -1)[places] == keys


@dataclass(eq=False)
class PathModel(DropsCaches):
    """Each text lists its own paths. A path brings those above it."""

    terms: list[str] = field(default_factory=list, repr=False)

    stored = ("terms",)

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def fit_transform(self, texts: list[str]) -> sp.csr_array:
        trees = list(map(_tree, texts))
        self.terms = sorted(set().union(*trees))
        vars(self).pop("vocabulary", None)
        return self._rows(trees, False)

    def transform(self, texts: list[str], keep_unseen: bool = False) -> sp.csr_array:
        return self._rows(list(map(_tree, texts)), keep_unseen)

    def _rows(self, trees: list[set[str]], keep_unseen: bool) -> sp.csr_array:
        columns = number([path for tree in trees for path in sorted(tree)], self.vocabulary)
        docs = owners(np.cumsum([0, *map(len, trees)]))
        return _binary(docs, columns, len(trees), len(self.terms), keep_unseen)


def _tree(text: str) -> set[str]:
    paths: set[str] = set()
    for path in re.split(r"[;\r\n]", fold(text)):
        steps = [step.strip() for step in path.split("/") if step.strip()]
        if len(steps) > MAX_DEPTH:
            raise InputError(f"the path {path!r:.40} has {len(steps):,} steps; the limit is {MAX_DEPTH}")
        paths.update("/".join(steps[: depth + 1]) for depth in range(len(steps)))
    return paths


@dataclass
class TopicMap(Dice):
    """The tree is drawn from the text's `n_topics` heaviest TF-IDF terms.

    With `paths`, each text is instead its tree: paths such as place/paris, on separate lines or between
    semicolons.
    """

    n_topics: int = 10
    paths: bool = False

    name = "topic-map"
    definition = "2 |P ∩ Q| / (|P| + |Q|), on the paths of two topic trees"
    source = "Rafi & Shaikh 2013, reconstructed"
    by_default = takes_rows = False

    def __post_init__(self) -> None:
        check_number("n_topics", check_whole("n_topics", self.n_topics), 1, MAX_TOPICS)
        check_choice("paths", self.paths, (False, True))

    def representation(self, n_jobs: int | None) -> PathModel | TopicModel:
        return PathModel() if self.paths else TopicModel(SentenceModel(n_jobs), self.n_topics)
