"""Turn a block of terms into a block of word or character n-grams."""

import numpy as np

from textkin.runtime.jit import kernel
from textkin.text.scan import Block, Draft
from textkin.text.spans import PADDING, Spans, checked_size, distinct

_SPACE = np.array([ord(" ")], np.uint8)
_FIRST_WIDE = int.from_bytes("\u2e80".encode()[:2])  # from here on a character is a syllable or a word


def word_ngrams(block: Block, terms: Spans, shortest: int, longest: int) -> Draft:
    """Runs of terms within a document, joined by spaces."""
    _, ids, doc_starts = block.kept()
    units, widths = terms.take(ids).joined(b" "), np.ones(len(ids), np.uint8)
    grams, doc_starts = _ngrams(units, widths, doc_starts, shortest, longest, False)
    ids, grams = distinct(grams)
    return ids, doc_starts, grams.joined(b""), None


def character_runs(
    words: Spans, shortest: int, longest: int, wide_counts_double: bool
) -> tuple[Spans, np.ndarray]:
    """The runs of characters within each word and a space on each side, and the words' offsets into those."""
    words = words.joined(b" ")
    words.bounds[:, 1] += 1
    words = words.joined(b" ")  # each has two spaces after it, and the second will start the next
    data = np.concatenate([_SPACE, words.data])
    edges = (data[:-PADDING] & 0xC0 != 0x80).nonzero()[0]
    bounds, widths = np.empty((len(edges) - 1, 2), np.uint32), np.ones(len(edges), np.uint8)
    bounds[:, 0], bounds[:, 1] = edges[:-1], edges[1:]
    if wide_counts_double and len(edges) < len(data) - PADDING:
        widths += np.ndarray(len(data) - 1, ">u2", data, 0, (1,))[edges] >= _FIRST_WIDE
    word_starts = np.zeros(len(words.bounds) + 1, np.int64)
    word_starts[1:] = edges.searchsorted(words.bounds[:, 1] + 1)
    return _ngrams(Spans(data, bounds), widths, word_starts, shortest, longest, True)


def character_ngrams(block: Block, terms: Spans, shortest: int, longest: int) -> Draft:
    """The runs of each token's term. Each distinct term is cut once."""
    is_kept = block.lookup >= 0
    grams, starts = character_runs(terms.take(block.lookup[is_kept]), shortest, longest, False)
    ids, grams = distinct(grams)
    gram_starts = starts[np.append(0, is_kept.cumsum())]

    # Each token becomes its word's stretch of `ids`, copied as bytes.
    checked_size(ids.nbytes)
    stretches = (ids.itemsize * np.stack([gram_starts[:-1], gram_starts[1:]], axis=1)).astype(np.uint32)
    id_bytes = np.concatenate([ids.view(np.uint8), np.zeros(PADDING, np.uint8)])
    stream = Spans(id_bytes, stretches).take(block.ids).joined(b"")
    token_starts = np.concatenate([[0], stream.bounds[:, 1] // ids.itemsize])
    return stream.data[:-PADDING].view(np.uint32), token_starts[block.doc_starts], grams.joined(b""), None


def _ngrams(
    units: Spans, widths: np.ndarray, group_starts: np.ndarray, shortest: int, longest: int, keep_short: bool
) -> tuple[Spans, np.ndarray]:
    """The n-grams inside each group of units, and the groups' offsets into those."""
    bounds = np.empty((len(units.bounds) * (longest - shortest + 1), 2), np.uint32)
    gram_starts = np.zeros(len(group_starts), np.int64)
    _list_ngrams(units.bounds, widths, group_starts, shortest, longest, keep_short, bounds, gram_starts)
    return Spans(units.data, bounds[: gram_starts[-1]]), gram_starts


@kernel
def _list_ngrams(
    units: np.ndarray,
    widths: np.ndarray,
    group_starts: np.ndarray,
    shortest: int,
    longest: int,
    keep_short: bool,
    grams: np.ndarray,
    gram_starts: np.ndarray,
) -> None:
    """An n-gram's n is the sum of its units' widths. With `keep_short`, a shorter group is one n-gram."""
    found = 0
    for group in range(len(group_starts) - 1):
        start, stop = np.uint64(group_starts[group]), np.uint64(group_starts[group + 1])
        least = min(shortest, np.int64(stop - start)) if keep_short else shortest
        for first in range(start, stop):
            width = 0
            for last in range(first, stop):
                width += widths[last]
                if width > longest:
                    break
                if width >= least:
                    grams[np.uint64(found), 0] = units[first, 0]
                    grams[np.uint64(found), 1] = units[last, 1]
                    found += 1
        gram_starts[group + 1] = found
