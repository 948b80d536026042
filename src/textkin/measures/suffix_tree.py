"""Cosine over the phrases that are the nodes of a corpus's suffix tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.measures.geometric import Cosine
from textkin.runtime.caches import DropsCaches
from textkin.runtime.settings import check_number
from textkin.runtime.threads import run_blocks, spans
from textkin.text.automaton import Automaton
from textkin.text.matrices import csr
from textkin.text.sentences import SentenceModel, Sentences
from textkin.text.weights import document_frequencies

_BLOCK_DOCUMENTS = 512


class Names(Sequence[str]):
    """Names that are spelled only when asked for, as there may be millions."""

    def __init__(self, size: int, spell: Callable[[int], str]) -> None:
        self._size, self._spell = size, spell

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, at: Any) -> Any:
        chosen = range(self._size)[at]
        return list(map(self._spell, chosen)) if isinstance(chosen, range) else self._spell(chosen)


@dataclass(eq=False)
class NodeModel(DropsCaches):
    """A column per internal node of the training sentences' suffix tree."""

    words: SentenceModel
    max_df: float
    sentences: Any = field(default=None, repr=False)
    states: Any = field(default=None, repr=False)
    idf: Any = field(default=None, repr=False)

    stored = ("words", "max_df", "sentences", "states", "idf")

    @cached_property
    def _automaton(self) -> Automaton:
        return Automaton(self.sentences)

    @property
    def terms(self) -> Sequence[str]:
        def spell(column: int) -> str:
            start, length = (
                x[self.states[column]] for x in (self._automaton.starts, self._automaton.lengths)
            )
            return self.words.spell(self.sentences.ids[start : start + length])

        return Names(len(self.states), spell)

    def fit_transform(self, texts: list[str]) -> sp.csr_array:
        self.sentences = self.words.fit_transform(texts)
        vars(self).pop("_automaton", None)
        counts = self._count(self.sentences)
        frequencies = document_frequencies(counts)
        occurrences = np.bincount(counts.indices, counts.data, counts.shape[1])
        is_common = frequencies > round(self.max_df * len(texts), 6)
        self.states = np.flatnonzero((occurrences > 1) & ~is_common)  # what occurs once is a leaf
        self.idf = np.log1p(len(texts) / frequencies[self.states])
        return _weigh(counts[:, self.states], self.idf)

    def transform(self, texts: list[str], keep_unseen: bool = False) -> sp.csr_array:
        """`keep_unseen` adds a column for each word that fitting never saw."""
        sentences, n_words = self.words.transform(texts), len(self.words.terms)
        unseen = sentences.counts(n_words, keep_unseen)[:, n_words:]
        counts = sp.hstack([self._count(sentences)[:, self.states], unseen], format="csr")
        return _weigh(counts, np.append(self.idf, np.full(unseen.shape[1], np.log1p(len(self.sentences)))))

    def _count(self, sentences: Sentences) -> sp.csr_array:
        """How often each document has the longest phrase of each state."""
        automaton = self._automaton

        def count(span: tuple[int, int]) -> sp.csr_array:
            forest = automaton.forest(sentences[slice(*span)], len(self.words.terms), shortest=1)
            counts = forest.totals() * (forest.lengths == automaton.lengths[forest.states])
            shape = len(forest.doc_starts) - 1, len(automaton)
            block = sp.csr_array((counts, forest.states, forest.doc_starts), shape)
            block.eliminate_zeros()
            block.sort_indices()
            return block

        blocks = spans(len(sentences), _BLOCK_DOCUMENTS) or [(0, 0)]
        return sp.vstack(run_blocks(count, blocks, self.words.n_jobs), format="csr")


def _weigh(counts: sp.csr_array, idf: np.ndarray) -> sp.csr_array:
    counts.sort_indices()
    return csr((1 + np.log(counts.data)) * idf[counts.indices], counts.indices, counts.indptr, len(idf))


@dataclass
class SuffixTree(Cosine):
    """A node is a phrase that occurs at least twice, not always before the same word.

    Nodes in more than the share `max_df` of the training documents are dropped.
    """

    max_df: float = 1.0

    name = "suffix-tree"
    definition = "cosine over suffix-tree nodes, weighted (1 + ln tf) ln(1 + N/df)"
    source = "Chim & Deng 2008"
    bounds = (0, 1)
    by_default = takes_rows = signed = False

    def __post_init__(self) -> None:
        check_number("max_df", self.max_df, 0, 1)

    def representation(self, n_jobs: int | None) -> NodeModel:
        return NodeModel(SentenceModel(n_jobs), self.max_df)
