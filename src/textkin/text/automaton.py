"""Every phrase of a corpus, in space and time linear in its words.

Sentences are read backwards into a suffix automaton (Blumer et al. 1985). A state then holds the phrases
that begin at one set of places: its longest, and that phrase's prefixes down to the longest of its link.
So the links are the edges of the word-level suffix tree, and the transitions put a word in front.
"""

from typing import Any, NamedTuple

import numpy as np

from textkin.runtime.jit import inlined, kernel
from textkin.text.sentences import Sentences

# Most states have one transition, which they hold themselves. The rest go in a hash table, chained by state.
_WORD, _TARGET, _NEXT, _LENGTH, _LINK, _START = range(6)
_SOURCE = 3
_NO_WORD = -1


class Forest(NamedTuple):
    """For each document, the part of the corpus's suffix tree that it reaches. Parents come first.

    A node is the first `lengths` words of a state's longest phrase. It has fewer than all only where the
    document leaves the corpus in the middle of an edge.
    """

    doc_starts: np.ndarray
    states: np.ndarray
    lengths: np.ndarray
    parents: np.ndarray
    deepest: np.ndarray
    """For each token, the longest node that begins there, or -1."""

    def totals(self, token_values: np.ndarray | None = None) -> np.ndarray:
        """For each node, the sum of a value over its occurrences in the document; by default, their number."""
        totals = np.bincount(self.deepest + 1, token_values, len(self.states) + 1)[1:].astype(np.float64)
        _add_to_parents(self.parents, totals)
        return totals


class Automaton:
    def __init__(self, sentences: Sentences) -> None:
        sentences.check()
        size = len(sentences.ids)
        states = np.zeros((2 * size + 1, 6), np.int32)
        # Each transition past a state's first opens a path of its own, and there is one path per token.
        self._edges = np.zeros((size + size // 2 + 1, 4), np.int32)
        self._states = states[: _build(sentences.ids, sentences.sentence_starts, states, self._edges)]
        self.lengths, self.starts = self._states[:, _LENGTH], self._states[:, _START]
        """Of each state's longest phrase: its length, and a place where it begins."""

    def __len__(self) -> int:
        return len(self._states)

    def forest(self, sentences: Sentences, n_words: int, shortest: int) -> Forest:
        """The phrases of at least `shortest` words. A word numbered `n_words` or more matches nothing."""
        sentences.check()
        ids = np.where(sentences.ids < n_words, sentences.ids, np.int32(_NO_WORD))
        states, lengths, deepest = np.empty((3, len(ids)), np.int32)
        _walk(self._states, self._edges, ids, sentences.sentence_starts, states, lengths)
        order = np.argsort(sentences.doc_of_token << 32 | lengths)
        token_starts = sentences.sentence_starts[sentences.doc_starts]
        doc_starts, room = np.zeros_like(token_starts), 3 * len(ids)
        while True:
            nodes, latest = np.empty((3, room), np.int32), np.zeros(len(self), np.int32)
            matches = states, lengths, order, token_starts
            size = _grow(self._states, *matches, shortest, latest, nodes, doc_starts, deepest)
            if size >= 0:
                return Forest(doc_starts, nodes[0, :size], nodes[1, :size], nodes[2, :size], deepest)
            room *= 2


@inlined
def _slot(edges: Any, state: Any, word: Any) -> Any:
    mixed = np.uint64(np.int64(state) * 0x1000003D1 + word) * np.uint64(0x9E3779B97F4A7C15)
    at: Any = np.int64((mixed >> np.uint64(32)) * np.uint64(len(edges)) >> np.uint64(32))
    while edges[at, _TARGET] and (edges[at, _SOURCE] != state or edges[at, _WORD] != word):
        at = at + 1 if at + 1 < len(edges) else 0
    return at


@inlined
def _follow(states: Any, edges: Any, state: Any, word: Any) -> Any:
    """0, the root, means that there is no such transition."""
    if states[state, _WORD] == word:
        return states[state, _TARGET]
    return edges[_slot(edges, state, word), _TARGET] if states[state, _NEXT] else np.int32(0)


@inlined
def _connect(states: Any, edges: Any, state: Any, word: Any, target: Any) -> None:
    if not states[state, _TARGET] or states[state, _WORD] == word:
        states[state, _WORD], states[state, _TARGET] = word, target
        return
    at = _slot(edges, state, word)
    if not edges[at, _TARGET]:
        edges[at, _SOURCE], edges[at, _WORD], edges[at, _NEXT] = state, word, states[state, _NEXT]
        states[state, _NEXT] = at + 1
    edges[at, _TARGET] = target


@kernel
def _build(ids: Any, sentence_starts: Any, states: Any, edges: Any) -> int:
    states[0, _LINK], size = -1, 1
    for sentence in range(len(sentence_starts) - 1):
        last: Any = np.int64(0)
        for i in range(sentence_starts[sentence + 1] - 1, sentence_starts[sentence] - 1, -1):
            word, state, new = ids[i], last, 0
            known: Any = np.int64(0)
            while state >= 0:
                known = _follow(states, edges, state, word)
                if known:
                    break
                if not new:
                    new, size = size, size + 1
                    states[new, _LENGTH], states[new, _START] = states[last, _LENGTH] + 1, i
                _connect(states, edges, state, word, new)
                state = states[state, _LINK]
            if known and states[known, _LENGTH] > states[state, _LENGTH] + 1:
                # Only the shorter phrases of `known` begin here too, so they move to a state of their own.
                split, size = size, size + 1
                states[split, _LENGTH], states[split, _START] = states[state, _LENGTH] + 1, i
                states[split, _WORD], states[split, _TARGET] = states[known, _WORD], states[known, _TARGET]
                states[split, _LINK], states[known, _LINK] = states[known, _LINK], split
                at = states[known, _NEXT] - 1
                while at >= 0:
                    _connect(states, edges, split, edges[at, _WORD], edges[at, _TARGET])
                    at = edges[at, _NEXT] - 1
                while state >= 0 and _follow(states, edges, state, word) == known:
                    _connect(states, edges, state, word, split)
                    state = states[state, _LINK]
                known = split
            if new:
                states[new, _LINK] = known
            last = new if new else known
    return size


@kernel
def _walk(states: Any, edges: Any, ids: Any, sentence_starts: Any, found: Any, lengths: Any) -> None:
    """The longest phrase of the corpus that begins at each token."""
    for sentence in range(len(sentence_starts) - 1):
        state = length = 0
        for i in range(sentence_starts[sentence + 1] - 1, sentence_starts[sentence] - 1, -1):
            while True:
                target = _follow(states, edges, state, ids[i])
                if target or not state:
                    break
                state = states[state, _LINK]
                length = states[state, _LENGTH]
            state, length = target, length + 1 if target else 0
            found[i], lengths[i] = state, length


@kernel
def _grow(
    states: Any, found: Any, lengths: Any, order: Any, token_starts: Any, shortest: int,
    latest: Any, nodes: Any, doc_starts: Any, deepest: Any,
) -> int:  # fmt: skip
    """Insert each document's matches, shortest first. Returns the number of nodes, or -1 for want of room.

    `latest` is 1 + the longest node so far in each state; one from an earlier document is out of date.
    """
    size = 0
    for doc in range(len(token_starts) - 1):
        first = size
        for p in range(token_starts[doc], token_starts[doc + 1]):
            i = order[p]
            state, length, n_new, top = found[i], lengths[i], 0, np.int64(-1)
            while length >= shortest:  # climb to the document's tree, counting the nodes that it lacks
                if latest[state] > first:
                    top = latest[state] - 1
                    n_new += nodes[1, top] < length
                    break
                n_new += 1
                state = states[state, _LINK]
                length = states[state, _LENGTH]
            if size + n_new > nodes.shape[1]:
                return -1
            state, length = found[i], lengths[i]
            for node in range(size + n_new - 1, size - 1, -1):
                nodes[0, node], nodes[1, node] = state, length
                nodes[2, node] = node - 1 if node > size else top
                latest[state] = node + 1
                state = states[state, _LINK]
                length = states[state, _LENGTH]
            size += n_new
            deepest[i] = size - 1 if n_new else top
        doc_starts[doc + 1] = size
    return size


@kernel
def _add_to_parents(parents: Any, totals: Any) -> None:
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            totals[parents[node]] += totals[node]
