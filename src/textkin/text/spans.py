"""Millions of short strings, held as spans of one UTF-8 buffer: number, sort and join them."""

from typing import Any, NamedTuple

import numpy as np

from textkin.errors import InputError
from textkin.runtime.jit import inlined, kernel

# Kernels read and write eight bytes at a time, so each buffer goes on past its last span.
PADDING = 16
_NEWLINE = 10
_MASKS = np.array([2 ** (8 * n) - 1 for n in range(9)], dtype=np.uint64)
_MIXER, _SECOND_MIXER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_OCTET = np.dtype("<u8")
_BATCH = 128


class Spans(NamedTuple):
    """String i is `data[bounds[i, 0]:bounds[i, 1]]`. No string holds a NUL or a line break."""

    data: np.ndarray  # uint8
    bounds: np.ndarray  # uint32, shape (n, 2)

    @classmethod
    def of(cls, strings: list[str]) -> Spans:
        data = np.frombuffer(("\n".join([*strings, ""]) + " " * PADDING).encode(), np.uint8).copy()
        bounds = np.zeros((len(strings), 2), np.uint32)
        ends = (data == _NEWLINE).nonzero()[0]
        bounds[:, 1], bounds[1:, 0] = ends, ends[:-1] + 1
        return cls(data, bounds)

    def strings(self) -> list[str]:
        lines = self.joined(b"\n").data[: -PADDING - 1]
        return str(lines.data, "utf-8").split("\n") if len(self.bounds) else []

    def take(self, rows: np.ndarray) -> Spans:
        return Spans(self.data, self.bounds.take(rows, axis=0))

    def joined(self, separator: bytes) -> Spans:
        """The same strings in a buffer of their own, each followed by `separator` (one byte or none)."""
        size = int(_total_length(self.bounds)) + len(separator) * len(self.bounds)
        result = Spans(np.zeros(checked_size(size + PADDING), np.uint8), np.empty_like(self.bounds))
        _copy(_octets(self.data), self.bounds, ord(separator or b"\0"), _octets(result.data), result.bounds)
        return result


def checked_size(n_bytes: int) -> int:
    if n_bytes >= 2**32:
        raise InputError(
            "one document, or the vocabulary, needs over 4 GB; split the text into smaller parts"
        )
    return n_bytes


def _octets(data: np.ndarray) -> np.ndarray:
    """A view whose item i is the eight bytes from byte i on."""
    return np.ndarray(len(data) - 7, _OCTET, data, 0, (1,))


class Lexicon:
    """A hash table that numbers the distinct strings in order of first appearance."""

    def __init__(self, spans: Spans) -> None:
        n = len(spans.bounds)
        bits = (n + n // 2 + 1).bit_length()
        slots, keys = np.zeros(1 << bits, np.uint32), np.empty((n + 1, 2), np.uint64)
        firsts = np.empty((n, 2), np.uint32)
        octets = _octets(spans.data)
        self._table = octets, firsts, keys, slots, 64 - bits
        self.ids, found = self._numbers(octets, spans.bounds, True)
        self.strings = Spans(spans.data, firsts[:found])

    def find(self, spans: Spans) -> np.ndarray:
        """Each string's number, or -1."""
        return self._numbers(_octets(spans.data), spans.bounds, False)[0].view(np.int32)

    def _numbers(self, octets: np.ndarray, bounds: np.ndarray, adds: bool) -> tuple[np.ndarray, int]:
        ids, batch = np.empty(len(bounds), np.uint32), np.empty((_BATCH, 4), np.uint64)
        return ids, _number(octets, bounds, *self._table, adds, batch, ids)


def distinct(spans: Spans) -> tuple[np.ndarray, Spans]:
    """Each string's number, and the distinct strings in order of first appearance."""
    lexicon = Lexicon(spans)
    return lexicon.ids, lexicon.strings


def pool(parts: list[Spans]) -> tuple[list[np.ndarray], Spans]:
    """Where each part's strings went, and the distinct strings of all parts in order of first appearance."""
    shifts = np.cumsum([0, *(len(part.data) for part in parts)]).tolist()
    checked_size(shifts.pop())
    bounds = [part.bounds + shift for part, shift in zip(parts, shifts, strict=True)]
    ids, strings = distinct(Spans(np.concatenate([part.data for part in parts]), np.concatenate(bounds)))
    return np.split(ids.view(np.int32), np.cumsum([len(part) for part in bounds[:-1]], dtype=int)), strings


def merge(parts: list[Spans]) -> tuple[list[np.ndarray], Spans]:
    """Like `pool`, in code point order."""
    places, strings = pool(parts)
    ranks, strings = sort(strings)
    return [ranks.take(place) for place in places], strings


def sort(spans: Spans) -> tuple[np.ndarray, Spans]:
    """Each string's rank, and the strings in code point order."""
    n, octets = len(spans.bounds), _octets(spans.data)
    heads, ranks = np.empty(n, np.uint64), np.empty(n, np.int32)
    _read_heads(octets, spans.bounds, heads)
    order = heads.argsort()  # NumPy's vectorised sort orders the first eight bytes
    _sort_ties(octets, spans.bounds, heads.take(order), order)
    ranks[order] = np.arange(n, dtype=np.int32)
    return ranks, spans.take(order)


@inlined
def _chunk(octets: np.ndarray, start: Any, end: Any) -> np.uint64:
    """Eight bytes from `start`, with zeros from `end` on."""
    size: Any = end - start if end - start < 8 else 8
    return octets[np.uint64(start)] & _MASKS[np.uint64(size if size > 0 else 0)]


@inlined
def _sort_key(octets: np.ndarray, bounds: np.ndarray, row: int, skipped: int) -> np.uint64:
    """A chunk with its first byte highest. The loop compiles to one instruction."""
    chunk, key = _chunk(octets, np.int64(bounds[row, 0]) + skipped, np.int64(bounds[row, 1])), np.uint64(0)
    for shift in range(0, 64, 8):
        key = key << np.uint64(8) | chunk >> np.uint64(shift) & np.uint64(255)
    return key


@inlined
def _are_equal(octets: Any, bounds: Any, row: Any, other_octets: Any, others: Any, other: Any) -> Any:
    start, end = np.int64(bounds[row, 0]), np.int64(bounds[row, 1])
    gap = np.int64(others[other, 0]) - start
    if others[other, 1] != end + gap:
        return False
    differences = np.uint64(0)
    for at in range(start, end, 8):
        differences |= _chunk(octets, at, end) ^ _chunk(other_octets, at + gap, end + gap)
    return differences == 0


@kernel
def _number(
    octets: Any, bounds: Any, known_octets: Any, firsts: Any, keys: Any, slots: Any, shift: int,
    adds: bool, batch: Any, ids: Any,
) -> int:  # fmt: skip
    """An open hash table whose slots hold id + 1. Under 16 bytes, a string is all in its two keys."""
    found, one, last_slot = 0, np.uint64(1), np.uint64(len(slots) - 1)
    for first in range(0, len(bounds), len(batch)):
        some = bounds[first : first + len(batch)]
        for i in range(len(some)):
            start, end = np.int64(some[i, 0]), np.int64(some[i, 1])
            batch[i, 0], batch[i, 1] = _chunk(octets, start, end), _chunk(octets, start + 8, end)
            code = (batch[i, 0] ^ batch[i, 1] * _SECOND_MIXER) * _MIXER
            at = start + 16
            while at < end:
                code = (code ^ (code >> np.uint64(29)) ^ _chunk(octets, at, end)) * _MIXER
                at += 8
            batch[i, 2] = code >> np.uint64(shift)
        for i in range(len(some)):  # only warms the cache: with no branch between them, the misses overlap
            batch[i, 3] = keys[slots[batch[i, 2]], 0]
        for i in range(len(some)):
            head, second, slot = batch[i, 0], batch[i, 1], batch[i, 2]
            while slots[slot]:
                known = np.uint64(slots[slot])
                if (keys[known, 0] ^ head) | (keys[known, 1] ^ second) == 0:
                    is_whole = second >> np.uint64(56) == 0
                    if is_whole or _are_equal(octets, some, i, known_octets, firsts, known - one):
                        break
                slot = (slot + one) & last_slot
            if adds and not slots[slot]:
                firsts[found, 0], firsts[found, 1] = some[i, 0], some[i, 1]
                found += 1
                slots[slot], keys[found, 0], keys[found, 1] = found, head, second
            ids[np.uint64(first + i)] = slots[slot] - one
    return found


@kernel
def _total_length(bounds: np.ndarray) -> np.int64:
    total = np.int64(0)
    for i in range(len(bounds)):
        total += np.int64(bounds[i, 1]) - np.int64(bounds[i, 0])
    return total


@kernel
def _copy(
    source: np.ndarray, bounds: np.ndarray, separator: int, target: np.ndarray, new_bounds: np.ndarray
) -> None:
    size = np.int64(0)
    for i in range(len(bounds)):
        at, end = np.int64(bounds[i, 0]), np.int64(bounds[i, 1])
        gap = size - at
        new_bounds[i, 0] = size
        new_bounds[i, 1] = end + gap
        while at < end:
            target[np.uint64(at + gap)] = source[np.uint64(at)]
            at += 8
        target[np.uint64(end + gap)] = separator
        size = end + gap + (separator != 0)


@kernel
def _read_heads(octets: np.ndarray, bounds: np.ndarray, heads: np.ndarray) -> None:
    for row in range(len(bounds)):
        heads[row] = _sort_key(octets, bounds, row, 0)


@kernel
def _sort_ties(octets: np.ndarray, bounds: np.ndarray, keys: np.ndarray, order: np.ndarray) -> None:
    """Shell sort of each run of equal keys, which give way to the next eight bytes. Most runs are short."""
    first = 0
    for stop in range(1, len(order) + 1):
        if stop < len(order) and keys[stop] == keys[first]:
            continue
        step = stop - first
        for i in range(first, stop if step > 1 else first):
            keys[i] = _sort_key(octets, bounds, order[i], 8)
        while step > 1:
            step = step * 5 // 11 if step > 4 else 1
            for i in range(first + step, stop):
                moved, key, place = order[i], keys[i], i
                while place - step >= first:
                    other, own, others, skipped = order[place - step], key, keys[place - step], 16
                    while own == others and own & np.uint64(255):
                        own = _sort_key(octets, bounds, moved, skipped)
                        others = _sort_key(octets, bounds, other, skipped)
                        skipped += 8
                    if own >= others:
                        break
                    order[place], keys[place] = other, keys[place - step]
                    place -= step
                order[place], keys[place] = moved, key
        first = stop
