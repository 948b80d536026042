"""Runs of characters as typed. Unlike terms, they keep punctuation and changes of script.

Nobody reads them, so a model knows a run by a 64-bit key alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from textkin.runtime.caches import DropsCaches
from textkin.runtime.jit import kernel
from textkin.text.language import WordRules, WordSettings
from textkin.text.ngrams import character_runs
from textkin.text.scan import in_groups, split_block
from textkin.text.scripts import fold
from textkin.text.spans import PADDING, Lexicon, Spans, distinct, pool
from textkin.text.spelling import in_one_form
from textkin.text.weights import select_columns

_SHORTEST, _LONGEST = 2, 5
_FOLD_ASCII = bytes(10 if byte < 128 and chr(byte).isspace() else byte for byte in range(256)).lower()

type _Rows = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Counts, their columns, and how many each row has."""


@dataclass(eq=False)
class RunCounter(DropsCaches):
    """Counts runs of two to five characters in a word and the spaces round it. A link has none.

    A Chinese, Japanese or Korean character counts as two. The columns of a row come in no particular order.
    """

    min_df: int
    max_features: int
    word_settings: WordSettings | None = None
    keys: Any = None
    rules: Any = None

    stored = ("min_df", "max_features", "word_settings", "keys", "rules")

    def fit_transform(self, texts: list[str]) -> sparse.csr_array:
        self.rules = WordRules.choose(texts, None, None, self.word_settings)
        parts, vocabularies = [], []
        for ids, doc_starts, runs, run_starts in map(self._runs, in_groups(texts, 1)):
            columns, runs = distinct(runs)
            parts.append(_count(ids, doc_starts, run_starts, columns.view(np.int32), len(runs.bounds)))
            vocabularies.append(runs.joined(b""))
        runs = vocabularies[0]
        if len(parts) > 1:
            places, runs = pool(vocabularies)
            for (_, columns, _), place in zip(parts, places, strict=True):
                columns[:] = place.take(columns)
        counts = _stacked(parts, len(runs.bounds))
        kept = select_columns(counts, self.min_df, max_features=self.max_features)
        self.keys = _keys(runs.take(kept))
        vars(self).pop("_columns", None)
        return counts[:, kept]

    def transform(self, texts: list[str]) -> sparse.csr_array:
        parts = [
            _count(ids, doc_starts, run_starts, self._columns.find(_as_spans(_keys(runs))), len(self.keys))
            for ids, doc_starts, runs, run_starts in map(self._runs, in_groups(texts, 1))
        ]
        return _stacked(parts, len(self.keys))

    @cached_property
    def _columns(self) -> Lexicon:
        return Lexicon(_as_spans(self.keys))

    def _runs(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray, Spans, np.ndarray]:
        """The texts as word numbers with their offsets, and the words as runs with theirs."""
        spelling = self.rules.spelling
        alphabet, is_first_version = spelling.alphabet, spelling.version == 1
        texts = [
            text if text.isascii() else " ".join(in_one_form(fold(text), alphabet).split())
            for text in spelling.prepare(self.rules.without_ignored(texts))
        ]
        ids, doc_starts, words, _ = split_block(texts, _FOLD_ASCII, not is_first_version, is_first_version)
        return ids, doc_starts, *character_runs(words, _SHORTEST, _LONGEST, wide_counts_double=True)


def _count(
    ids: np.ndarray, doc_starts: np.ndarray, run_starts: np.ndarray, columns: np.ndarray, n_columns: int
) -> _Rows:
    room = int((run_starts[1:] - run_starts[:-1]).take(ids).sum())
    counts, indices = np.empty(room, np.float32), np.empty(room, np.int32)
    lengths, tally = np.empty(len(doc_starts) - 1, np.int64), np.zeros(n_columns + 1, np.uint32)
    size = _tally(ids, doc_starts, run_starts, columns, tally, counts, indices, lengths)
    return counts[:size], indices[:size], lengths


def _stacked(parts: list[_Rows], n_columns: int) -> sparse.csr_array:
    counts, columns, lengths = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    parts.clear()  # frees their memory
    indptr = np.concatenate([[0], lengths]).cumsum(dtype=np.int32 if len(counts) < 2**31 else np.int64)
    return sparse.csr_array((counts, columns, indptr), shape=(len(lengths), n_columns))


def _as_spans(keys: np.ndarray) -> Spans:
    data = np.concatenate([keys.view(np.uint8), np.zeros(PADDING, np.uint8)])
    edges = np.arange(0, 8 * len(keys) + 1, 8, dtype=np.uint32)
    return Spans(data, edges.repeat(2)[1:-1].reshape(-1, 2))


def _keys(runs: Spans) -> np.ndarray:
    keys = np.empty(len(runs.bounds), np.uint64)
    _hash(runs.data, runs.bounds, keys)
    return keys


@kernel
def _hash(data: np.ndarray, bounds: np.ndarray, keys: np.ndarray) -> None:
    """Of each run's code points. Saved models hold these keys, so it can never change."""
    for run in range(len(bounds)):
        key, at = np.uint64(0x243F6A8885A308D3), np.int64(bounds[run, 0])
        while at < bounds[run, 1]:
            point: Any = np.int64(data[at])
            width = 1
            if point >= 0x80:
                width = 2 + (point >= 0xE0) + (point >= 0xF0)
                point &= 0x7F >> width
                for i in range(at + 1, at + width):
                    point = point << 6 | data[i] & 0x3F
            at += width
            key = (key ^ (key >> np.uint64(29)) ^ np.uint64(point)) * np.uint64(0x9E3779B97F4A7C15)
        keys[run] = key


@kernel
def _tally(
    ids: Any,
    doc_starts: Any,
    run_starts: Any,
    columns: Any,
    tally: Any,
    counts: Any,
    indices: Any,
    lengths: Any,
) -> int:
    """Count the columns of each document's words' runs. Column c has `tally[c + 1]`, and -1 is left out."""
    size = 0
    for doc in range(len(lengths)):
        first, tally[0] = size, 1
        for word in ids[doc_starts[doc] : doc_starts[doc + 1]]:
            for run in range(np.uint64(run_starts[word]), np.uint64(run_starts[word + 1])):
                slot = np.uint64(columns[run] + 1)
                indices[np.uint64(size)] = columns[run]
                size += tally[slot] == 0  # a branch here would be guessed wrong half the time
                tally[slot] += 1
        for entry in range(np.uint64(first), np.uint64(size)):
            slot = np.uint64(indices[entry] + 1)
            counts[entry], tally[slot] = tally[slot], 0
        lengths[doc] = size - first
    return size
