"""Documents as hashed words, and an inverted index of a sample of their shingles (runs of three words).

Every hash depends on one document alone, so parts of a corpus can be hashed apart and put end to end.
"""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import run_blocks, spans
from textkin.search.messages import without_courtesies
from textkin.text.language import WordRules
from textkin.text.scan import scan
from textkin.text.scripts import CHARACTERS
from textkin.text.spelling import Spelling

SHORT = 8
"""A text of up to this many words may have no rare shingle, so it is also indexed with each word left out."""

_WORDS_PER_WINDOW, _WIDEST_WINDOW = 16, 12
_BATCH_CHARACTERS = 1 << 24  # the tokeniser's ids take twice the memory of the hashes, so few are held
_BLOCK = 4096
_FEWEST_ENTRIES = 8
# Thai, Lao, Myanmar, Khmer and kana, by the first two bytes of a letter.
_UNSPACED_ALPHABETS = [*range(0xE0B8, 0xE0BC), *range(0xE180, 0xE183), 0xE19E, 0xE19F, *range(0xE381, 0xE384)]
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Words(NamedTuple):
    """Document i is `hashes[starts[i] : starts[i + 1]]`."""

    hashes: np.ndarray  # uint16: near copies can bear one pair of words in 65,536 taken for equal
    starts: np.ndarray
    fingerprints: np.ndarray
    """64 bits that documents share if they have the same words in the same order."""
    letters: np.ndarray
    """A bit for each letter that a document uses an odd number of times. A typo flips two at most."""


class ShingleIndex(NamedTuple):
    """Documents are numbered by their place among the rows indexed."""

    postings: np.ndarray
    """Sorted. The high half is a shingle's hash, and the low half a document that has it."""
    lists: np.ndarray
    """From `list_starts[doc]` to `list_ends[doc]`: where the lists start in which an earlier document stands."""
    list_starts: np.ndarray
    list_ends: np.ndarray
    stock: np.ndarray
    """About how many of each document's words lie in common shingles: those of over `limit` documents."""


def hash_texts(texts: list[str], n_jobs: int | None, rules: WordRules | None = None) -> Words:
    """Courtesies and links are left out, and so is what `rules` ignore."""
    read = replace(rules, links="none").scan if rules else partial(scan, spelling=Spelling(links="none"))
    ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
    cuts = np.flatnonzero(np.diff(ends // _BATCH_CHARACTERS)) + 1
    parts = []
    for first, stop in pairwise([0, *cuts.tolist(), len(texts)]):
        blocks, terms = read(list(map(without_courtesies, texts[first:stop])), CHARACTERS, n_jobs)
        codes = np.zeros((len(terms.bounds) + 1, 3), np.uint64)  # the last is for words that were removed
        _hash_terms(terms.data, terms.bounds, codes)
        first_bytes = (
            terms.data[terms.bounds[:, 0]].astype(np.int64) << 8 | terms.data[terms.bounds[:, 0] + 1]
        )
        codes[:-1, 2] = np.isin(first_bytes, _UNSPACED_ALPHABETS)
        own = [(block.ids, block.doc_starts, codes.take(block.lookup, axis=0)) for block in blocks]
        parts += run_blocks(lambda block: _hash_block(*block), own, n_jobs)
    return _joined(parts)


def hash_rows(matrix: sp.csr_array) -> Words:
    """A row's words are its columns, in order. Where most rows fill a column, its values tell them apart.

    A row of very few entries gets no words: that most of them agree says nothing.
    """
    is_dense = 2 * np.bincount(matrix.indices, minlength=matrix.shape[1]) > matrix.shape[0]
    parts = []
    for first, stop in spans(matrix.shape[0], _BLOCK) or [(0, 0)]:
        block = matrix[first:stop]
        sizes = np.diff(block.indptr)
        used = np.repeat(sizes >= _FEWEST_ENTRIES, sizes)
        columns, values = block.indices[used], block.data[used].astype(np.float64).view(np.uint64)
        code = mix(mix(np.uint64(1), columns.astype(np.uint64)), values * is_dense[columns])
        starts = np.r_[0, (sizes * (sizes >= _FEWEST_ENTRIES)).cumsum()]
        codes = np.column_stack([mix(code, np.uint64(0)), code, np.zeros_like(code)])
        parts.append(_hash_block(np.arange(len(code), dtype=np.uint32), starts, codes))
    return _joined(parts)


def _hash_block(ids: np.ndarray, starts: np.ndarray, codes: np.ndarray) -> Words:
    """`codes` has for each id a hash, its letters' bits, and whether it is a letter of an unspaced alphabet."""
    fingerprints, letters = np.empty((2, len(starts) - 1), np.uint64)
    hashes, starts = np.empty(len(ids), np.uint16), starts.astype(np.int64)
    _hash_documents(ids, codes, hashes, starts, fingerprints, letters)
    return Words(hashes[: starts[-1]], starts, fingerprints, letters)


def _joined(parts: list[Words]) -> Words:
    hashes, starts, fingerprints, letters = zip(*parts, strict=True)
    lengths = np.concatenate([[0], *map(np.diff, starts)])
    return Words(np.concatenate(hashes), lengths.cumsum(), *map(np.concatenate, (fingerprints, letters)))


def index_shingles(
    words: Words, rows: np.ndarray, salts: np.ndarray, limit: int, n_jobs: int | None
) -> ShingleIndex:
    """Index these rows, which must have words. Rows with different salts share no list, but by chance."""
    lengths = np.diff(words.starts)[rows]
    counts = np.empty(len(rows), np.int64)

    def sample(span: tuple[int, int]) -> np.ndarray:
        own = lengths[slice(*span)]
        keys, shingles = np.empty(own.sum() + SHORT * len(own), np.uint64), np.empty(own.max(), np.uint64)
        return keys[: _sample(*span, words.hashes, words.starts, rows, salts, shingles, keys, counts)].copy()

    postings = np.concatenate([np.empty(0, np.uint64), *run_blocks(sample, spans(len(rows), _BLOCK), n_jobs)])
    postings.sort()
    starts = counts.cumsum() - counts
    lists, ends, n_common = np.empty(len(postings), np.uint32), starts.copy(), np.zeros(len(rows), np.int32)
    _invert(postings, limit, lists, ends, n_common)
    return ShingleIndex(postings, lists, starts, ends, lengths * n_common / counts)


@inlined
def mix(code: Any, value: Any) -> Any:
    """Hash a value into a code. The high bits are the well mixed ones."""
    code = (code ^ value) * _MIX
    return (code ^ (code >> np.uint64(32))) * _MIX


@inlined
def _window(length: int) -> int:
    """Of any this many shingles in a row, the index holds one."""
    return min(1 + length // _WORDS_PER_WINDOW, _WIDEST_WINDOW)


@inlined
def spacing(length: int) -> float:
    """The words of a document for each of its shingles in the index, on average."""
    return (_window(length) + 1) / 2


@inlined
def is_common(postings: Any, start: int, limit: int) -> Any:
    """Whether the list that starts here is longer than the limit."""
    return start + limit < len(postings) and not (postings[start] ^ postings[start + limit]) >> np.uint64(32)


@kernel
def _hash_terms(data: Any, bounds: Any, codes: Any) -> None:
    for term in range(len(bounds)):
        code, letters = _MIX, np.uint64(0)
        for at in range(bounds[term, 0], bounds[term, 1]):
            code = mix(code, np.uint64(data[at]))
            is_last_byte = at + 1 == bounds[term, 1] or data[at + 1] >> 6 != 2
            letters ^= np.uint64(is_last_byte) << np.uint64(data[at] & 63)
        codes[term, 0], codes[term, 1] = code, letters


@kernel
def _hash_documents(ids: Any, codes: Any, hashes: Any, starts: Any, fingerprints: Any, letters: Any) -> None:
    """Any two texts share most short runs of letters, so unspaced ones are cut into words of about four.

    A cut depends only on the two letters before it, and so falls alike in every copy of a passage.
    """
    size = at = 0
    for doc in range(len(fingerprints)):
        fingerprint = parity = word = previous = np.uint64(0)
        while at < starts[doc + 1]:
            code, is_letter = codes[ids[at], 0], codes[ids[at], 2]
            fingerprint = (fingerprint ^ (fingerprint >> np.uint64(32))) * _MIX + code
            parity ^= codes[ids[at], 1]
            size += not (is_letter and word)
            word = mix(word, code) if is_letter else code
            hashes[size - 1] = word >> np.uint64(48)
            if not is_letter or mix(previous * _MIX, code) >> np.uint64(62) == 0:
                word = np.uint64(0)
            previous, at = code, at + 1
        starts[doc + 1] = size
        fingerprints[doc], letters[doc] = fingerprint, parity


@kernel
def _sample(
    first: int, stop: int, hashes: Any, starts: Any, rows: Any, salts: Any, shingles: Any, keys: Any, counts: Any
) -> int:  # fmt: skip
    """Winnowing (Schleimer, Wilkerson and Aiken 2003): keep the least hash of each window of shingles.

    A wide window's choice is also a narrow one's, so texts of any two lengths sample a shared passage alike.
    """
    size, high = 0, np.uint64(0xFFFFFFFF00000000)
    for doc in range(first, stop):
        start, salt, before = starts[rows[doc]], np.uint64(salts[doc]) * _MIX, size
        length = starts[rows[doc] + 1] - start
        run = np.uint64(hashes[start])
        for at in range(length):  # a word with its two neighbours; past either end stands 0
            following = np.uint64(hashes[start + at + 1]) if at + 1 < length else np.uint64(0)
            run = (run << np.uint64(16) | following) & np.uint64(2**48 - 1)
            shingles[at] = mix(salt, run)
        width, least = _window(length), -1
        for end in range(width - 1, length):
            chosen = least
            if least <= end - width:
                least = end
                for at in range(end - width + 1, end):
                    least = at if shingles[at] < shingles[least] else least
            elif shingles[end] < shingles[least]:
                least = end
            keys[size] = shingles[least] * _MIX & high | np.uint64(doc)  # mixed again, as the least are alike
            size += least != chosen
        for left_out in range(length if 1 < length <= SHORT else 0):
            code = salt
            for at in range(length):
                code = mix(code, np.uint64(hashes[start + at]) if at != left_out else high)
            keys[size] = code & high | np.uint64(doc)
            size += 1
        counts[doc] = size - before
    return size


@kernel
def _invert(postings: Any, limit: int, lists: Any, list_ends: Any, n_common: Any) -> None:
    start, common = 0, False
    for at in range(len(postings)):
        doc = np.uint32(postings[at])
        if at == 0 or (postings[at] ^ postings[start]) >> np.uint64(32):
            start, common = at, is_common(postings, at, limit)
        elif postings[at] != postings[at - 1]:
            lists[list_ends[doc]] = start
            list_ends[doc] += 1
        if common:
            n_common[doc] += 1
