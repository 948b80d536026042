"""Millions of short strings, held as spans of one UTF-8 buffer: number, sort and join them."""

from typing import NamedTuple

import numpy as np

from textkin.errors import InputError
from textkin.runtime.jit import inlined, kernel

# Kernels read and write eight bytes at a time, so each buffer goes on past its last span.
PADDING = 16
_NEWLINE = 10
_MASKS = np.array([2 ** (8 * n) - 1 for n in range(9)], dtype=np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Spans(NamedTuple):
    """String i is `data[bounds[i, 0]:bounds[i, 1]]`. No string holds a NUL or a line break."""

    data: np.ndarray  # uint8
    bounds: np.ndarray  # uint32, shape (n, 2)

    @classmethod
    def of(cls, strings: list[str]) -> "Spans":
        data = np.frombuffer(("\n".join([*strings, ""]) + " " * PADDING).encode(), np.uint8).copy()
        bounds = np.zeros((len(strings), 2), np.uint32)
        bounds[:, 1] = np.flatnonzero(data == _NEWLINE)
        bounds[1:, 0] = bounds[:-1, 1] + 1
        return cls(data, bounds)

    def strings(self) -> list[str]:
        return str(self.joined(b"\n").data[:-PADDING].data, "utf-8").split("\n")[:-1]

    def take(self, rows: np.ndarray) -> "Spans":
        return Spans(self.data, self.bounds.take(rows, axis=0))

    def joined(self, separator: bytes) -> "Spans":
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
    return np.ndarray((len(data) - 7,), "<u8", data, strides=(1,))


def distinct(spans: Spans) -> tuple[np.ndarray, Spans]:
    """Each string's number, and the distinct strings in order of first appearance."""
    n = len(spans.bounds)
    bits = (n + n // 2 + 1).bit_length()
    ids, heads, firsts = np.empty(n, np.uint32), np.empty(n, np.uint64), np.empty((n, 2), np.uint32)
    slots = np.zeros(1 << bits, np.uint32)
    found = _number(_octets(spans.data), spans.bounds, slots, 64 - bits, ids, heads, firsts)
    return ids, Spans(spans.data, firsts[:found])


def merge(parts: list[Spans]) -> tuple[list[np.ndarray], Spans]:
    """The distinct strings of all parts in code point order, and where each part's strings went."""
    whole = parts[0]
    if len(parts) > 1:
        shifts = np.cumsum([0, *(len(part.data) for part in parts)]).tolist()
        checked_size(shifts.pop())
        bounds = [part.bounds + shift for part, shift in zip(parts, shifts, strict=True)]
        whole = Spans(np.concatenate([part.data for part in parts]), np.concatenate(bounds))
    ids, strings = distinct(whole)
    order = _sorted_order(strings)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    places, start = [], 0
    for part in parts:
        places.append(ranks.take(ids[start : start + len(part.bounds)]))
        start += len(part.bounds)
    return places, strings.take(order)


def _sorted_order(spans: Spans) -> np.ndarray:
    """NumPy's vectorised sort orders the first eight bytes; a kernel settles the ties."""
    starts, ends = spans.bounds.T
    heads = (_octets(spans.data)[starts] & _MASKS.take(ends - starts, mode="clip")).byteswap()
    order = heads.argsort()
    _sort_ties(spans.data, spans.bounds, heads.take(order), order)
    return order


@inlined
def _chunk(octets: np.ndarray, start: np.int64, end: np.int64) -> np.uint64:
    return octets[np.uint64(start)] & _MASKS[np.uint64(end - start if end - start < 8 else 8)]


@kernel
def _number(
    octets: np.ndarray,
    bounds: np.ndarray,
    slots: np.ndarray,
    shift: int,
    ids: np.ndarray,
    heads: np.ndarray,
    firsts: np.ndarray,
) -> int:
    """An open hash table whose slots hold id + 1. Under eight bytes, a string is all in its head."""
    found = 0
    last_slot = np.uint64(len(slots) - 1)
    for i in range(len(bounds)):
        start, end = np.int64(bounds[i, 0]), np.int64(bounds[i, 1])
        head = _chunk(octets, start, end)
        code = head * _MIXER
        at = start + 8
        while at < end:
            code = (code ^ (code >> np.uint64(29)) ^ _chunk(octets, at, end)) * _MIXER
            at += 8
        slot = code >> np.uint64(shift)
        while True:
            if slots[slot] == 0:
                heads[found] = head
                firsts[found, 0] = start
                firsts[found, 1] = end
                found += 1
                slots[slot] = found
            known = np.uint64(slots[slot] - 1)
            if heads[known] == head:
                if end - start < 8:
                    break
                gap = np.int64(firsts[known, 0]) - start
                if firsts[known, 1] == end + gap:
                    at = start + 8
                    while at < end and _chunk(octets, at, end) == _chunk(octets, at + gap, end + gap):
                        at += 8
                    if at >= end:
                        break
            slot = (slot + np.uint64(1)) & last_slot
        ids[i] = known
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
def _sort_ties(data: np.ndarray, bounds: np.ndarray, heads: np.ndarray, order: np.ndarray) -> None:
    """Shell sort of each run of equal heads: most runs are short, and it needs no scratch space."""
    first = 0
    for stop in range(1, len(order) + 1):
        if stop < len(order) and heads[stop] == heads[first]:
            continue
        step = stop - first
        while step > 1:
            step = step * 5 // 11 if step > 4 else 1
            for i in range(first + step, stop):
                moved, place = order[i], i
                while place - step >= first:
                    other = order[place - step]
                    a, b = bounds[moved, 0] + 8, bounds[other, 0] + 8
                    while a < bounds[moved, 1] and b < bounds[other, 1] and data[a] == data[b]:
                        a += 1
                        b += 1
                    if b == bounds[other, 1] or (a < bounds[moved, 1] and data[a] > data[b]):
                        break
                    order[place] = other
                    place -= step
                order[place] = moved
        first = stop
