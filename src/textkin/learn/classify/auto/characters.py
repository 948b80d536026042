"""Runs of characters as typed. Unlike terms, they keep punctuation and changes of script.

Nobody reads them, so a run is known by a 64-bit hash alone and is never made into a string.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from textkin.engine.intrinsics import prefetch
from textkin.runtime.caches import DropsCaches
from textkin.runtime.jit import inlined, kernel
from textkin.text.language import WordRules, WordSettings
from textkin.text.scripts import fold
from textkin.text.weights import select_columns

_SHORTEST, _LONGEST = 2, 5
_SPACE = ord(" ")
_FIRST_WIDE = 0x2E80  # from here on a character is a syllable or a word, and counts double
_MOST_RUNS = 2**22  # later newcomers are ignored, which bounds memory
_BATCH_CHARACTERS = 65_536
_KEY, _COLUMN = range(2)


@dataclass(eq=False)
class RunCounter(DropsCaches):
    """Counts runs of two to five characters in a word and the spaces round it.

    The columns of a row come in no particular order.
    """

    min_df: int
    max_features: int
    word_settings: WordSettings | None = None
    keys: Any = None
    rules: Any = None

    stored = ("min_df", "max_features", "word_settings", "keys", "rules")

    def fit_transform(self, texts: list[str]) -> sparse.csr_array:
        self.rules = WordRules.choose(texts, None, None, self.word_settings)
        texts = self._read(texts)
        room = min(_LONGEST * sum(len(text) + 2 for text in texts), _MOST_RUNS)
        keys = np.zeros(room, np.uint64)
        counts = _count(texts, _new_slots(keys[:0], 0), keys, 0)
        kept = select_columns(counts, self.min_df, max_features=self.max_features)
        self.keys = keys[kept]
        return counts[:, kept]

    def transform(self, texts: list[str]) -> sparse.csr_array:
        return _count(self._read(texts), self._slots, self.keys.astype(np.uint64), len(self.keys))

    def _read(self, texts: list[str]) -> list[str]:
        return self.rules.without_ignored(texts) if self.rules else texts

    @cached_property
    def _slots(self) -> np.ndarray:
        return _new_slots(self.keys.astype(np.uint64), len(self.keys))


def _new_slots(keys: np.ndarray, room: int) -> np.ndarray:
    """An open-addressing table from key to column, which `room` keys fill to two thirds at most.

    Key 0 is a free slot.
    """
    slots = np.zeros((1 << (room * 3 // 2 + 1).bit_length(), 2), np.uint64)
    _enter(keys, slots)
    return slots


def _count(texts: list[str], slots: np.ndarray, keys: np.ndarray, n_known: int) -> sparse.csr_array:
    """New runs get a column while `keys` has room."""
    tally = np.zeros(len(keys), np.uint32)
    parts = []
    batches = np.cumsum([len(text) + 2 for text in texts]) // _BATCH_CHARACTERS
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(batches)) + 1, len(texts)]):
        words = ((text.lower() if text.isascii() else fold(text)).split() for text in texts[start:stop])
        spaced = [f" {' '.join(some)} " for some in words]
        points = np.frombuffer("".join(spaced).encode("utf-32-le", "surrogatepass"), np.uint32)
        ends = np.cumsum([len(text) for text in spaced])
        counts, columns = (
            np.empty(len(points) * _LONGEST, np.float32),
            np.empty(len(points) * _LONGEST, np.int32),
        )
        lengths, runs = np.empty(len(spaced), np.int64), np.empty(max(map(len, spaced)) * _LONGEST, np.uint64)
        # A table that grows with the runs stays near the cache.
        if (room := min(n_known + len(columns), len(keys))) * 3 > len(slots) * 2:
            slots = _new_slots(keys[:n_known], room)
        n_known = _count_runs(points, ends, slots, keys, n_known, tally, runs, counts, columns, lengths)
        parts.append((counts[: lengths.sum()].copy(), columns[: lengths.sum()].copy(), lengths))
    counts, columns, lengths = map(np.concatenate, zip(*parts, strict=True))
    indptr = np.concatenate([[0], lengths]).cumsum(dtype=np.int32 if len(counts) < 2**31 else np.int64)
    return sparse.csr_array((counts, columns, indptr), shape=(len(texts), n_known))


@inlined
def _home(slots: np.ndarray, key: np.uint64) -> np.uint64:
    return (key >> np.uint64(32)) & np.uint64(len(slots) - 1)


@inlined
def _find(slots: np.ndarray, key: np.uint64) -> np.uint64:
    """The slot that holds the key, or the free one where it belongs."""
    slot, mask = _home(slots, key), np.uint64(len(slots) - 1)
    while slots[slot, _KEY] != key and slots[slot, _KEY]:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _enter(keys: np.ndarray, slots: np.ndarray) -> None:
    for column in range(len(keys)):
        slot = _find(slots, keys[column])
        slots[slot, _KEY], slots[slot, _COLUMN] = keys[column], column


@inlined
def _list_runs(points: np.ndarray, slots: np.ndarray, runs: np.ndarray) -> int:
    """Write the keys of a text's runs, and start fetching their slots. Returns how many there are."""
    size = 0
    for first in range(len(points)):
        key, width = np.uint64(0x243F6A8885A308D3), 0
        for last in range(first, len(points)):
            width += 2 if points[last] >= _FIRST_WIDE else 1
            if width > _LONGEST or (last > first + 1 and points[last - 1] == _SPACE):
                break
            key = (key ^ (key >> np.uint64(29)) ^ np.uint64(points[last])) * np.uint64(0x9E3779B97F4A7C15)
            prefetch(slots, _home(slots, key) * 2)
            runs[np.uint64(size)] = key
            size += width >= _SHORTEST
    return size


@kernel
def _count_runs(
    points: np.ndarray,
    ends: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    n_known: int,
    tally: np.ndarray,
    runs: np.ndarray,
    counts: np.ndarray,
    columns: np.ndarray,
    lengths: np.ndarray,
) -> int:
    size = 0
    for row in range(len(ends)):
        row_start, text = size, points[ends[row - 1] if row else 0 : ends[row]]
        for key in runs[: _list_runs(text, slots, runs)]:
            slot = _find(slots, key)
            if not slots[slot, _KEY]:
                if n_known == len(keys):
                    continue
                slots[slot, _KEY], slots[slot, _COLUMN], keys[n_known] = key, n_known, key
                n_known += 1
            column = slots[slot, _COLUMN]
            columns[np.uint64(size)] = column
            size += tally[column] == 0  # a branch here would be guessed wrong half the time
            tally[column] += 1
        for entry in range(row_start, size):
            counts[entry], tally[columns[entry]] = tally[columns[entry]], 0
        lengths[row] = size - row_start
    return n_known
