"""An inverted index of non-negative rows with weights rounded up to 8 or 16 bits, and its rough dot products.

A common term costs one byte a document, and 16-bit sums keep a whole tile in the first-level cache.
"""

from typing import Any, NamedTuple

import numpy as np

from textkin.engine.intrinsics import (
    LANES,
    add_lanes,
    high_product,
    load_lanes,
    prefetch,
    same_lanes,
    split_bytes,
    store_lanes,
)
from textkin.engine.rows import Rows
from textkin.engine.tiles import aligned_zeros
from textkin.runtime.jit import inlined, kernel

TILE_SIZE = 22 * 1024
STEP = 16 * LANES
"""A tile's width is a multiple of this."""
MOST_TERMS = 2**13
"""In a longer query the roundings would take up much of the 16 bits."""
_FULL = 2**16 - 1
_COLUMN_SHARE = 24  # a term gets a column if more than one document in this many has it
_COLUMNS_AT_ONCE = 8
_FEW_SHARE = 12  # below one posting per this many documents, reading back only the touched sums is quicker


class CoarseTile(NamedTuple):
    """Documents first to first + size. Weights are 65,535ths of `top`, the greatest of them."""

    first: int
    size: int
    top: float
    longest: float
    """The greatest Euclidean length of a row."""
    slots: np.ndarray
    """For each term, where its postings start and how many there are; or ~column, and the column's top."""
    docs: np.ndarray
    values: np.ndarray
    columns: np.ndarray
    """255ths of the column's top. Of 64 documents, the first 32 have the high bytes and the rest the low."""


class Sums(NamedTuple):
    """One thread's working space. `totals` is zeros between queries."""

    totals: np.ndarray
    docs: np.ndarray
    parts: np.ndarray
    starts: np.ndarray
    """With `counts` and `factors`: the query's postings from the front, and its columns from the back."""
    counts: np.ndarray
    factors: np.ndarray


def coarse_tile(rows: Rows, span: tuple[int, int], n_terms: int) -> CoarseTile:
    first, stop = span
    width, entries = width_for(stop - first), slice(rows.indptr[first], rows.indptr[stop])
    top = float(rows.values[entries].max(initial=1e-30))
    slots = np.zeros((n_terms + 1, 2), np.int32)
    common = width // _COLUMN_SHARE
    n_postings, n_columns = _lay_out(rows.terms[entries], rows.values[entries], top, common, slots)
    docs, values = np.zeros((2, n_postings + LANES), np.uint16)
    columns = aligned_zeros((n_columns, width // 2), np.uint16)
    tile = CoarseTile(first, stop - first, top, top, slots, docs, values, columns)
    return tile._replace(longest=max(top, _post(rows, tile)))


def width_for(size: int) -> int:
    return -(-size // STEP) * STEP


def new_sums(width: int) -> Sums:
    totals, docs, parts = aligned_zeros((3, width + STEP), np.uint16)
    starts, counts = np.empty((2, MOST_TERMS), np.uint32)
    return Sums(totals, docs, parts, starts, counts, np.empty(MOST_TERMS, np.uint16))


@inlined
def _in_units(value: float, top: float) -> Any:
    return np.int32(min(np.ceil(value * (_FULL / top)), _FULL))


@kernel
def _lay_out(terms: Any, values: Any, top: float, common: int, slots: Any) -> tuple[int, int]:
    unseen = np.uint32(len(slots) - 1)
    for p in range(len(terms)):
        term = min(terms[p], unseen)
        slots[term, 0] += 1
        slots[term, 1] = max(slots[term, 1], _in_units(values[p], top))
    n_postings = n_columns = 0
    for term in range(len(slots)):
        count = slots[term, 0]
        if count > common:
            slots[term, 0], slots[term, 1] = ~n_columns, max(slots[term, 1], 1)
            n_columns += 1
        else:
            slots[term, 0], slots[term, 1] = n_postings, 0
            n_postings += count
    return n_postings, n_columns


@kernel
def _post(rows: Any, tile: Any) -> float:
    """Returns the greatest length of a row."""
    longest, slots, unseen = 0.0, tile.slots, np.uint32(len(tile.slots) - 1)
    for doc in range(tile.size):
        row, square = tile.first + doc, 0.0
        if rows.blank[row]:
            continue
        word, shift = np.uint64(doc // (2 * LANES) * LANES + doc % LANES), 0 if doc & LANES else 8
        for p in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
            term, units = min(rows.terms[p], unseen), _in_units(rows.values[p], tile.top)
            square += rows.values[p] ** 2
            start, count = slots[term, 0], slots[term, 1]
            if start < 0:
                byte = np.int64(np.ceil(units * 255 / count))
                tile.columns[np.uint64(~start), word] |= byte << shift
            else:
                tile.docs[np.uint64(start + count)], tile.values[np.uint64(start + count)] = doc, units
                slots[term, 1] = count + 1
        longest = max(longest, square)
    return np.sqrt(longest)


@inlined
def weigh(terms: Any, weights: Any, tile: Any, sums: Any) -> tuple[float, float, int, Any]:
    """Put a query on the greatest scale at which its sums fit 16 bits.

    Returns the scale, how far above its true value a sum can lie, and the numbers of posting lists and
    columns. A sum lies at most 1 below its true value for each column.
    """
    total = square = 0.0
    for p in range(len(weights)):
        total += weights[p]
        square += weights[p] * weights[p]
    highest = min(np.sqrt(square) * tile.longest, total * tile.top)
    scale = (_FULL - 3 * len(terms)) / (highest + total * tile.top / 250 + 1e-30)
    unit, n_lists, n_columns, column_total = tile.top * scale / _FULL, 0, np.int64(0), 0
    for p in range(len(terms)):  # without a branch, which would be unpredictable
        start, count = tile.slots[terms[p], 0], tile.slots[terms[p], 1]
        is_column = np.int64(start < 0)
        at = np.uint64(n_lists + is_column * (MOST_TERMS - 1 - n_columns - n_lists))
        factor = np.uint16(weights[p] * unit * (2**16 + is_column * (count * (256 / 255) - 2**16)) + 1)
        sums.starts[at], sums.counts[at], sums.factors[at] = start ^ -is_column, count, factor
        n_lists, n_columns = n_lists + ((count > 0) & (start >= 0)), n_columns + is_column
        column_total += is_column * factor
        prefetch(tile.docs, start & (is_column - 1))
        prefetch(tile.values, start & (is_column - 1))
    # A posting's product rounds up by 1, and its factor by the document's weight as a share of the top.
    excess = 2 * unit * total + n_lists + min(n_lists, np.sqrt(n_lists) * tile.longest / tile.top)
    return scale, excess + column_total / 256 + n_columns, n_lists, n_columns


@inlined
def add_postings(n_lists: int, tile: Any, sums: Any) -> int:
    """Returns how many postings there were, left in `sums.docs`, if they were few; otherwise -1."""
    listed: Any = 0
    are_few = True
    for p in range(np.uint64(n_lists)):
        start, count = np.int64(sums.starts[p]), np.int64(sums.counts[p])
        at = 0
        while True:  # most lists take one round, which the processor can foresee
            part = high_product(load_lanes(tile.values, start + at), sums.factors[p])
            store_lanes(sums.parts, listed + at, add_lanes(part, same_lanes(np.uint16(1))))
            store_lanes(sums.docs, listed + at, load_lanes(tile.docs, start + at))
            at += LANES
            if at >= count:
                break
        listed += count
        if listed * _FEW_SHARE > 2 * tile.columns.shape[1]:
            _scatter(sums, listed)
            listed, are_few = 0, False
    _scatter(sums, listed)
    return listed if are_few else -1


@inlined
def _scatter(sums: Any, count: int) -> None:
    totals, docs, parts = sums.totals, sums.docs, sums.parts
    for i in range(np.uint64(count)):
        totals[docs[i]] += parts[i]


@inlined
def add_columns(n_columns: int, tile: Any, sums: Any) -> None:
    totals = sums.totals
    n_words = tile.columns.shape[1]
    for first in range(MOST_TERMS - n_columns, MOST_TERMS, _COLUMNS_AT_ONCE):
        for word in range(0, n_words, 2 * LANES):
            a, b = _load_two(totals, 2 * word)
            c, d = _load_two(totals, 2 * word + 2 * LANES)
            for n in range(np.uint64(first), np.uint64(min(first + _COLUMNS_AT_ONCE, MOST_TERMS))):
                factor, at = sums.factors[n], np.int64(sums.starts[n]) * n_words + word
                a, b = _add_bytes(a, b, load_lanes(tile.columns, at), factor)
                c, d = _add_bytes(c, d, load_lanes(tile.columns, at + LANES), factor)
            _store_two(totals, 2 * word, a, b)
            _store_two(totals, 2 * word + 2 * LANES, c, d)


@inlined
def _add_bytes(first: Any, second: Any, words: Any, factor: Any) -> tuple[Any, Any]:
    high, low = split_bytes(words)
    return add_lanes(first, high_product(high, factor)), add_lanes(second, high_product(low, factor))


@inlined
def _load_two(array: Any, offset: int) -> tuple[Any, Any]:
    return load_lanes(array, offset), load_lanes(array, offset + LANES)


@inlined
def _store_two(array: Any, offset: int, first: Any, second: Any) -> None:
    store_lanes(array, offset, first)
    store_lanes(array, offset + LANES, second)
