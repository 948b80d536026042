"""The matching phrases of the Document Index Graph, summed without visiting each pair of places.

A phrase matches where it has, in the two documents, a different word before it and a different word after
it. Each document keeps at most two such (before, after) contexts per phrase, and loses nothing by it:
two with one word in common act as a single one with _ANY on the other side, and of three that differ on
both sides, a context of the other document can rule out only two.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import run_blocks, spans
from textkin.text.automaton import Automaton
from textkin.text.sentences import Sentences, owners

_ANY, _UNSET = -1, -2  # _ANY, like the end of a sentence, differs from everything and from itself
_EVERY_WORD = 2**31 - 1
_BLOCK_DOCUMENTS = 512
_TABULATED = 2048


class PhraseArrays(NamedTuple):
    """Documents' phrases of two or more words, as the nodes of a `Forest`."""

    docs: np.ndarray
    states: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray
    """f·w: the sum of the sentence's level over the phrase's occurrences."""
    sentence_lengths: np.ndarray
    """The mean over those occurrences."""
    contexts: np.ndarray


def find_phrases(automaton: Automaton, sentences: Sentences, n_words: int) -> PhraseArrays:
    forest, lengths = automaton.forest(sentences, n_words, shortest=2), sentences.lengths
    before = np.roll(sentences.ids, 1)
    before[before >= n_words] = before[sentences.sentence_starts[:-1]] = _ANY
    contexts = np.full((len(forest.states), 4), _UNSET, np.int32)
    _gather_contexts(forest.states, forest.parents, forest.deepest, before, contexts[:, 0].copy(), contexts)
    return PhraseArrays(
        owners(forest.doc_starts),
        forest.states,
        forest.lengths,
        forest.totals(np.repeat(sentences.levels, lengths)),
        forest.totals(np.repeat(lengths, lengths)) / forest.totals(),
        contexts,
    )


def own_sums(sentences: Sentences, gamma: float) -> np.ndarray:
    """Σ (g (f·w + f·w))² of each document with itself, unseen words included."""
    own = find_phrases(Automaton(sentences), sentences, _EVERY_WORD)
    first, second = own.contexts[:, :2], own.contexts[:, 2:]
    matches = ((first != second) | (first == _ANY)).all(axis=1)
    squares = np.square((own.lengths / own.sentence_lengths) ** gamma * 2 * own.weights)
    return np.bincount(own.docs, squares * matches, len(sentences))


class PhraseIndex:
    """For each phrase of a corpus, the documents that have it."""

    def __init__(self, sentences: Sentences, n_words: int, gamma: float, n_jobs: int | None) -> None:
        self.automaton, self.size, self.n_words = Automaton(sentences), len(sentences), n_words
        self._exponent = 2.0 * gamma
        self._powers = np.arange(_TABULATED).clip(1) ** -self._exponent

        def find(span: tuple[int, int]) -> PhraseArrays:
            found = find_phrases(self.automaton, sentences[slice(*span)], _EVERY_WORD)
            return found._replace(docs=(found.docs + span[0]).astype(np.int32))

        blocks = run_blocks(find, spans(self.size, _BLOCK_DOCUMENTS) or [(0, 0)], n_jobs)
        found = PhraseArrays(*map(np.concatenate, zip(*blocks, strict=True)))
        del blocks
        shape = len(self.automaton), self.size
        by_state = sp.csr_array((np.arange(len(found.docs)), (found.states, found.docs)), shape)
        columns = found.docs, found.weights, found.sentence_lengths, found.contexts
        self._postings = by_state.indptr.astype(np.int64), *(c.take(by_state.data, axis=0) for c in columns)

    def find(self, sentences: Sentences) -> PhraseArrays:
        """The phrases of queries. Their unseen words are numbered afresh in each call, so they match nothing."""
        return find_phrases(self.automaton, sentences, self.n_words)

    def sums(self, queries: PhraseArrays, n_queries: int) -> np.ndarray:
        """Σ (g (f₁·w₁ + f₂·w₂))² over the matching phrases, for each query and document."""
        sums = np.zeros((n_queries, self.size))
        _add_matches(queries, *self._postings, self._exponent, self._powers, sums)
        return sums


@inlined
def _add_context(contexts: Any, node: Any, before: Any, after: Any) -> None:
    """No `after` other than _ANY comes twice."""
    for at in range(0, 4, 2):
        if contexts[node, at] == _UNSET:
            contexts[node, at], contexts[node, at + 1] = before, after
            return
        if contexts[node, at] == before and before != _ANY:
            contexts[node, at + 1] = _ANY
            return
    contexts[node, 0] = contexts[node, 1] = _ANY


@kernel
def _gather_contexts(
    states: Any, parents: Any, deepest: Any, before: Any, common: Any, contexts: Any
) -> None:
    """`common` becomes the word before every occurrence of a node, if there is just one."""
    for i in range(len(deepest)):
        node = deepest[i]
        if node >= 0:  # the corpus never goes on as the document does here
            _add_context(contexts, node, before[i], np.int32(_ANY))
            common[node] = before[i] if common[node] == _UNSET or common[node] == before[i] else _ANY
    for node in range(len(states) - 1, -1, -1):
        if contexts[node, 2] == _UNSET:
            contexts[node, 2], contexts[node, 3] = contexts[node, 0], contexts[node, 1]
        parent, word = parents[node], common[node]
        if parent >= 0:
            if states[parent] != states[node]:  # within an edge, the corpus always goes on the same way
                _add_context(contexts, parent, word, states[node])
            common[parent] = word if common[parent] == _UNSET or common[parent] == word else _ANY


@inlined
def _as_query(word: Any) -> Any:
    return _UNSET if word == _ANY else word


@kernel
def _add_matches(
    queries: Any, starts: Any, docs: Any, weights: Any, sentence_lengths: Any, contexts: Any,
    exponent: float, powers: Any, sums: Any,
) -> None:  # fmt: skip
    for node in range(len(queries.states)):
        state, row = queries.states[node], sums[queries.docs[node]]
        weight, sentence_length = queries.weights[node], queries.sentence_lengths[node]
        a, b = _as_query(queries.contexts[node, 0]), _as_query(queries.contexts[node, 1])
        c, d = _as_query(queries.contexts[node, 2]), _as_query(queries.contexts[node, 3])
        scale = (2.0 * queries.lengths[node]) ** exponent  # g² = (2 l)^2γ (|s₁| + |s₂|)^−2γ
        for p in range(np.uint64(starts[state]), np.uint64(starts[state + 1])):
            w, x, y, z = contexts[p, 0], contexts[p, 1], contexts[p, 2], contexts[p, 3]
            if (a != w) & (b != x) | (a != y) & (b != z) | (c != w) & (d != x) | (c != y) & (d != z):
                both = sentence_length + sentence_lengths[p]
                whole = np.int64(both)
                power = powers[np.uint64(whole)] if whole == both and whole < _TABULATED else both**-exponent
                row[np.uint64(docs[p])] += scale * power * (weight + weights[p]) ** 2
