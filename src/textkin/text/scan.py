"""Find the words and sentence ends of documents, a block at a time."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks
from textkin.text.scripts import simplify
from textkin.text.spans import PADDING, Spans, checked_size, distinct, merge

# A block's buffers and hash table should stay in a core's own cache.
_BLOCK_CHARACTERS = 1 << 20
_APOSTROPHE = ord("'")


@dataclass
class Block:
    """Consecutive documents as a stream of tokens. Token i is term `lookup[ids[i]]`; -1 means dropped.

    Changing what a word stands for touches only `lookup`, so it costs once per distinct word.
    """

    ids: np.ndarray  # uint32
    doc_starts: np.ndarray  # offsets into ids
    lookup: np.ndarray  # int32
    sentences: np.ndarray | None = None  # a number per token that grows at each sentence end

    def kept(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The positions of the tokens not dropped, their terms, and the documents' offsets into those."""
        terms = self.lookup.take(self.ids)
        positions = np.flatnonzero(terms >= 0)
        return positions, terms.take(positions), positions.searchsorted(self.doc_starts)


Draft = tuple[np.ndarray, np.ndarray, Spans, np.ndarray | None]
"""A block that has its own vocabulary in place of `lookup`."""


def unite(drafts: list[Draft]) -> tuple[list[Block], Spans]:
    """Give the blocks one sorted vocabulary."""
    lookups, terms = merge([draft[2] for draft in drafts])
    pairs = zip(drafts, lookups, strict=True)
    return [Block(ids, starts, lookup, sentences) for (ids, starts, _, sentences), lookup in pairs], terms


def scan(
    texts: list[str], unspaced: int, n_jobs: int | None, sentences: bool = False
) -> tuple[list[Block], Spans]:
    """At least one block, and the sorted words. `unspaced` is one of the choices in `scripts`."""
    groups, first, size = [], 0, 0
    for row, text in enumerate(texts):
        if size >= _BLOCK_CHARACTERS:
            groups.append(texts[first:row])
            first, size = row, 0
        size += len(text) + 1
    groups.append(texts[first:])
    return unite(run_blocks(lambda group: _scan_block(group, unspaced, sentences), groups, n_jobs))


def _scan_block(texts: list[str], unspaced: int, sentences: bool) -> Draft:
    others = [text for text in texts if not text.isascii()]
    simplified = iter(simplify(others, unspaced) if others else ())
    parts = [b" ", *(text.encode() if text.isascii() else next(simplified) for text in texts), b" " * PADDING]
    raw = np.frombuffer(b" ".join(parts), np.uint8)
    letters, edges = np.empty(checked_size(len(raw)), np.uint8), np.empty(len(raw), np.uint32)
    bounds = edges[: _find_words(raw, letters, edges)].reshape(-1, 2)
    offsets = np.fromiter(accumulate(len(part) + 1 for part in parts[:-1]), np.uint32)
    ids, words = distinct(Spans(letters, bounds))
    numbers = None
    if sentences:
        numbers = np.zeros(len(ids), np.uint32)
        _number_sentences(raw, bounds, numbers)
    return ids, bounds[:, 0].searchsorted(offsets), words.joined(b""), numbers


@kernel
def _find_words(raw: np.ndarray, letters: np.ndarray, edges: np.ndarray) -> np.int64:
    """Write the words in lower case, with zeros between them, and list where each starts and ends."""
    for i in range(len(raw)):
        byte = raw[i]
        lower = np.uint8(byte | 32)
        stays = (byte >= 128) | (np.uint8(byte - 48) < 10) | (byte == 95) | (byte == _APOSTROPHE)
        letters[i] = lower if np.uint8(lower - 97) < 26 else (byte if stays else np.uint8(0))

    for i in range(len(raw)):
        if letters[i] == _APOSTROPHE:
            before, after = letters[i - 1], letters[i + 1]
            letters[i] = 0
            if before > _APOSTROPHE and after > _APOSTROPHE:
                if 97 <= after <= 122 and letters[i + 2] <= _APOSTROPHE:
                    if before == 110 and after == 116:  # n't stays, or "can't" would become "can"
                        letters[i] = _APOSTROPHE
                    else:  # the s of "Ann's" is no word
                        letters[i + 1] = 0
                elif 97 <= before <= 122 and letters[i - 2] == 0:  # nor is the l of "l'eau"
                    letters[i - 1] = 0

    # Word lengths are unpredictable, so this loop has no branch.
    n_edges, was_inside = np.uint64(0), False
    for i in range(len(raw)):
        inside = letters[i] != 0
        edges[n_edges] = i
        n_edges += np.uint64(inside != was_inside)
        was_inside = inside
    return np.int64(n_edges)


@kernel
def _number_sentences(raw: np.ndarray, bounds: np.ndarray, numbers: np.ndarray) -> None:
    """Look between the words for a blank line, or for . ! or ? with white space after it."""
    number = 0
    for word in range(1, len(bounds)):
        stopped = line_is_blank = False
        for i in range(np.int64(bounds[word - 1, 1]), np.int64(bounds[word, 0])):
            byte = raw[i]
            breaks_line = byte == 10 or (byte == 13 and raw[i + 1] != 10)
            if (stopped and byte <= 32) or (breaks_line and line_is_blank):
                number += 1
                break
            closes = byte == 34 or byte == _APOSTROPHE or byte == 41 or byte == 93  # " ' ) ]
            stopped = byte == 46 or byte == 33 or byte == 63 or (stopped and closes)
            line_is_blank = breaks_line or (line_is_blank and byte <= 32)
        numbers[word] = number
