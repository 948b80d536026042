"""Turn a block of terms into a block of word or character n-grams."""

import numpy as np

from textkin.runtime.jit import kernel
from textkin.text.scan import Block, Draft
from textkin.text.spans import PADDING, Spans, checked_size, distinct


def word_ngrams(block: Block, terms: Spans, shortest: int, longest: int) -> Draft:
    """Runs of terms within a document, joined by spaces."""
    _, ids, doc_starts = block.kept()
    ids, doc_starts, grams = _ngrams(terms.take(ids).joined(b" "), doc_starts, shortest, longest, False)
    return ids, doc_starts, grams, None


def character_ngrams(block: Block, terms: Spans, shortest: int, longest: int) -> Draft:
    """Runs of characters within a term that has a space on each side. Each distinct term is cut once."""
    is_kept = block.lookup >= 0
    words = terms.take(block.lookup[is_kept]).strings()
    data = np.frombuffer(("".join([f" {word} " for word in words]) + " " * PADDING).encode(), np.uint8).copy()
    edges = np.flatnonzero(data[: 1 - PADDING] & 0xC0 != 0x80).astype(np.uint32)
    characters = Spans(data, np.stack([edges[:-1], edges[1:]], axis=1))
    word_starts = np.zeros(len(is_kept) + 1, np.int64)
    word_starts[1:][is_kept] = [len(word) + 2 for word in words]
    ids, gram_starts, grams = _ngrams(characters, word_starts.cumsum(), shortest, longest, True)

    # Each token becomes its word's stretch of `ids`, copied as bytes.
    checked_size(ids.nbytes)
    stretches = (ids.itemsize * np.stack([gram_starts[:-1], gram_starts[1:]], axis=1)).astype(np.uint32)
    id_bytes = np.concatenate([ids.view(np.uint8), np.zeros(PADDING, np.uint8)])
    stream = Spans(id_bytes, stretches).take(block.ids).joined(b"")
    token_starts = np.concatenate([[0], stream.bounds[:, 1] // ids.itemsize])
    return stream.data[:-PADDING].view(np.uint32), token_starts[block.doc_starts], grams, None


def _ngrams(
    units: Spans, group_starts: np.ndarray, shortest: int, longest: int, keep_short: bool
) -> tuple[np.ndarray, np.ndarray, Spans]:
    """The n-grams inside each group of units: their ids, the groups' offsets and the distinct n-grams."""
    bounds = np.empty((len(units.bounds) * (longest - shortest + 1), 2), np.uint32)
    gram_starts = np.zeros(len(group_starts), np.int64)
    _list_ngrams(units.bounds, group_starts, shortest, longest, keep_short, bounds, gram_starts)
    ids, grams = distinct(Spans(units.data, bounds[: gram_starts[-1]]))
    return ids, gram_starts, grams.joined(b"")


@kernel
def _list_ngrams(
    units: np.ndarray,
    group_starts: np.ndarray,
    shortest: int,
    longest: int,
    keep_short: bool,
    grams: np.ndarray,
    gram_starts: np.ndarray,
) -> None:
    """With `keep_short`, a group shorter than `shortest` is one n-gram."""
    found = 0
    for group in range(len(group_starts) - 1):
        start, stop = group_starts[group], group_starts[group + 1]
        least = min(shortest, stop - start) if keep_short else shortest
        for first in range(start, stop):
            for last in range(first + least - 1, min(first + longest, stop)):
                grams[found, 0] = units[first, 0]
                grams[found, 1] = units[last, 1]
                found += 1
        gram_starts[group + 1] = found
