"""Find the words and sentence ends of documents, a block at a time."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from textkin.runtime.bits import trailing_zeros
from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import run_blocks
from textkin.text.marks import LINK, find_marks
from textkin.text.scripts import NEXT_DOCUMENT, simplify
from textkin.text.spans import PADDING, Spans, checked_size, distinct, pool, sort
from textkin.text.spelling import Spelling

# A block's buffers and hash table should stay in a core's own cache.
_BLOCK_CHARACTERS = 1 << 20
# With several blocks, one thread's Python overlaps the others' kernels.
_FEWEST_BLOCKS, _WORTH_A_THREAD = 4, 1 << 17
_DROPPED = np.array([-1], np.int32)
_APOSTROPHE = ord("'")
_EACH_BYTE = 0x0101010101010101
_LOW_BITS, _APOSTROPHES = np.uint64(127 * _EACH_BYTE), np.uint64(_APOSTROPHE * _EACH_BYTE)
_GATHER = np.uint64(0x0002040810204081)  # multiplies the top bit of each byte into the top byte
_NUL = b"\xc0\x80"  # as modified UTF-8 writes it, since spans end at a zero
_TODAY = Spelling()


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
    """Give the blocks one vocabulary, in order of first appearance."""
    terms = drafts[0][2]
    lookups = [np.arange(len(terms.bounds), dtype=np.int32)]
    if len(drafts) > 1:
        lookups, terms = pool([draft[2] for draft in drafts])
    pairs = zip(drafts, lookups, strict=True)
    return [Block(ids, starts, lookup, sentences) for (ids, starts, _, sentences), lookup in pairs], terms


def renumber(blocks: list[Block], numbers: np.ndarray) -> None:
    """Term t becomes numbers[t]; -1 drops it."""
    numbers = np.concatenate([numbers, _DROPPED], dtype=np.int32)
    for block in blocks:
        block.lookup = numbers.take(block.lookup)


def term_totals(blocks: list[Block], n_terms: int) -> np.ndarray:
    totals = np.zeros(n_terms + 1, np.int64)  # the last is for words that were removed
    for block in blocks:
        np.add.at(totals, block.lookup, np.bincount(block.ids, minlength=len(block.lookup)))
    return totals[:-1]


def in_order(blocks: list[Block], terms: Spans) -> Spans:
    """Sort the terms, and renumber the blocks to match."""
    ranks, terms = sort(terms)
    renumber(blocks, ranks)
    return terms


def scan(
    texts: list[str], unspaced: int, n_jobs: int | None, sentences: bool = False, spelling: Spelling = _TODAY
) -> tuple[list[Block], Spans]:
    """At least one block, and the distinct words. `unspaced` is one of the choices in `scripts`."""
    groups = in_groups(texts)
    if len(groups) == 1:
        return unite([_scan_block(texts, unspaced, sentences, spelling)])

    def draft(group: list[str]) -> Draft:
        ids, starts, words, numbers = _scan_block(group, unspaced, sentences, spelling)
        return ids, starts, words.joined(b""), numbers  # which lets go of the block's letters

    return unite(run_blocks(draft, groups, n_jobs))


def in_groups(texts: list[str], fewest: int = _FEWEST_BLOCKS) -> list[list[str]]:
    """Runs of texts, of about equal length."""
    if len(texts) < 2:
        return [texts]
    ends = (np.fromiter(map(len, texts), np.int64, len(texts)) + 1).cumsum()
    total = int(ends[-1])
    n_groups = max(-(-total // _BLOCK_CHARACTERS), min(fewest, total // _WORTH_A_THREAD))
    if n_groups == 1:
        return [texts]
    cuts = ends.searchsorted([total * i // n_groups for i in range(n_groups + 1)], "right").tolist()
    return [texts[first:stop] for first, stop in pairwise(cuts) if first < stop]


def split_block(
    texts: list[str], table: bytes, drops_links: bool = False, marks_empty: bool = False
) -> Draft:
    """Words as they stand, punctuation and all, between the bytes that `table` translates to line feeds.

    With `marks_empty`, a text that has no word gets an empty one.
    """
    texts = [
        text if text.isascii() else text.encode("utf-8", "surrogatepass").decode("latin-1") for text in texts
    ]
    raw = np.frombuffer(_joined(texts).translate(table).replace(b"\0", _NUL), np.uint8)
    starts = (raw[: checked_size(len(raw))] == NEXT_DOCUMENT).nonzero()[0]
    is_word = raw[: starts[-1] + 1] != ord("\n")
    is_word[starts] = False
    if drops_links:
        octets = np.empty(len(raw) // 8 + 1, np.uint64)
        find_marks(raw, octets.view(np.uint8), octets, False)
        is_word &= octets.view(np.uint8)[: len(is_word)] != LINK
    bounds = ((is_word[1:] != is_word[:-1]).nonzero()[0] + 1).reshape(-1, 2)
    starts = bounds[:, 0].searchsorted(starts)
    if marks_empty:
        is_empty = np.diff(starts) == 0
        bounds = np.insert(bounds, starts[:-1][is_empty], 0, axis=0)
        starts[1:] += is_empty.cumsum()
    ids, words = distinct(Spans(raw.copy(), bounds.astype(np.uint32)))
    return ids, starts, words, None


def _joined(texts: list[str]) -> bytes:
    """Of texts that hold a character for each byte of UTF-8."""
    return chr(NEXT_DOCUMENT).join(["", *texts, " " * PADDING]).encode("latin-1")


def _scan_block(texts: list[str], unspaced: int, sentences: bool, spelling: Spelling) -> Draft:
    texts = spelling.prepare(texts)
    if 0 in (is_ascii := bytes(map(str.isascii, texts))):
        rows = (np.frombuffer(is_ascii, np.uint8) == 0).nonzero()[0].tolist()
        simplified = simplify([texts[row] for row in rows], unspaced, spelling.alphabet)
        for row, text in zip(rows, simplified, strict=True):
            texts[row] = text
    raw = np.frombuffer(_joined(texts), np.uint8)
    octets, edges = (
        np.empty((checked_size(len(raw)) + 63) // 64 * 8, np.uint64),
        np.empty(len(raw), np.uint32),
    )
    letters, starts = octets.view(np.uint8), (raw == NEXT_DOCUMENT).nonzero()[0]
    if spelling.version > 1:
        find_marks(raw, letters, octets, spelling.links == "words")
    else:
        octets.fill(0)
    dropped = 255 if spelling.links == "whole" else LINK
    bounds = edges[: _find_words(raw, dropped, letters, octets, edges, starts)].reshape(-1, 2)
    ids, words = distinct(Spans(letters, bounds))
    numbers = None
    if sentences:
        numbers = np.zeros(len(ids), np.uint32)
        _number_sentences(raw, bounds, numbers)
    return ids, starts, words, numbers


@inlined
def _filled_bytes(octet: np.uint64) -> np.uint64:
    """A bit for each of eight bytes, set unless the byte is zero."""
    return ((((octet & _LOW_BITS) + _LOW_BITS) | octet) & ~_LOW_BITS) * _GATHER >> np.uint64(56)


@kernel
def _find_words(raw: Any, dropped: int, letters: Any, octets: Any, edges: Any, starts: Any) -> np.int64:
    """Write the words in lower case, with zeros between them, and list where each starts and ends.

    `letters` comes with the marks. A byte that has one is part of a word, unless the mark is `dropped`.
    `octets` is `letters`, eight at a time. `starts` goes from offsets in bytes to offsets in words.
    """
    one = np.uint64(1)
    for i in range(len(raw)):
        byte, mark = raw[i], letters[i]
        lower = np.uint8(byte | 32)
        is_wide = (byte >= 128) & (byte != NEXT_DOCUMENT)
        stays = is_wide | (np.uint8(byte - 48) < 10) | (byte == 95) | (byte == _APOSTROPHE)
        letter = lower if np.uint8(lower - 97) < 26 else (byte if stays | (mark != 0) else np.uint8(0))
        letters[i] = letter if mark != np.uint8(dropped) else np.uint8(0)
    for i in range(len(raw), len(letters)):
        letters[i] = 0

    for octet in range(len(octets)):
        apostrophes = _filled_bytes(octets[octet] ^ _APOSTROPHES) ^ np.uint64(255)
        while apostrophes:
            at = 8 * octet + np.int64(trailing_zeros(apostrophes))
            apostrophes &= apostrophes - one
            before, after = letters[at - 1], letters[at + 1]
            letters[at] = 0
            if before > _APOSTROPHE and after > _APOSTROPHE:
                if 97 <= after <= 122 and letters[at + 2] <= _APOSTROPHE:
                    if before == 110 and after == 116:  # n't stays, or "can't" would become "can"
                        letters[at] = _APOSTROPHE
                    else:  # the s of "Ann's" is no word
                        letters[at + 1] = 0
                elif 97 <= before <= 122 and letters[at - 2] == 0:  # nor is the l of "l'eau"
                    letters[at - 1] = 0

    # Word lengths are unpredictable, so a mask of 64 letters stands in for a branch on each.
    n_edges, was_inside = np.uint64(0), np.uint64(0)
    for first in range(0, len(octets), 8):
        inside = np.uint64(0)
        for octet in range(8):
            inside |= _filled_bytes(octets[np.uint64(first + octet)]) << np.uint64(8 * octet)
        changes, was_inside = inside ^ (inside << one | was_inside), inside >> np.uint64(63)
        while changes:
            edges[n_edges] = np.uint64(8 * first) + trailing_zeros(changes)
            changes &= changes - one
            n_edges += one

    edge = np.uint64(0)
    for doc in range(len(starts)):
        while edge < n_edges and edges[edge] < starts[doc]:
            edge += np.uint64(2)
        starts[doc] = edge >> one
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
