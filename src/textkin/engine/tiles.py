"""The inverted index, cut into tiles of documents whose running sums stay in cache."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.formula import PAD, Formula
from textkin.engine.intrinsics import LANES, MASK_BITS
from textkin.engine.rows import Rows
from textkin.engine.scan import short_form
from textkin.runtime.jit import kernel
from textkin.runtime.threads import spans

_CACHE_BYTES = 100_000
_MAX_TILE = 2**16  # document numbers within a tile take 16 bits


class Tile(NamedTuple):
    """Postings of documents first to first + size.

    A common term has a dense column instead: a value per document, NaN for those that lack it.
    A smaller `size` with earlier `stops` makes a tile of the first documents only.
    """

    first: int
    size: int
    starts: np.ndarray
    stops: np.ndarray
    docs: np.ndarray
    values: np.ndarray
    stats: np.ndarray
    reserves: np.ndarray = np.empty(0, np.uint16)
    """If any: a search needs no document but these and those that share a term with the query."""


class Scratch(NamedTuple):
    """One thread's working space for scoring queries against a tile."""

    sums: np.ndarray
    parts: np.ndarray
    keys: np.ndarray
    touched: np.ndarray
    touched_stats: np.ndarray
    peaks: np.ndarray
    exact_sums: np.ndarray


def tile_size(formula: Formula, dtype: Any, is_short: bool) -> int:
    # Short texts touch few sums, so what they pay for is the number of tiles.
    return _CACHE_BYTES * (4 if is_short else 1) // (formula.n_sums * np.dtype(dtype).itemsize)


def tile_spans(rows: Rows, n_terms: int, size: int) -> list[tuple[int, int]]:
    """Equal tiles of about this size. Each has an offset per term, and these must not outgrow the postings."""
    size = max(size, rows.size * n_terms // (2 * len(rows.terms) + 2**20))
    n_tiles = -(-rows.size // min(size, _MAX_TILE))
    return spans(rows.size, -(-rows.size // n_tiles)) if n_tiles else []


def build_tile(
    rows: Rows, span: tuple[int, int], n_terms: int, formula: Formula, dtype: Any, is_short: bool
) -> Tile:
    first, stop = span
    size = stop - first
    # A dense column computes the term for every document, but saves scattering each of its sums.
    share = 3 if formula.costly and (formula.n_sums == 1 or is_short) else 6
    starts = np.zeros(n_terms + 1, np.uint32)
    _lay_out(rows.terms[rows.indptr[first] : rows.indptr[stop]], size, size // share, starts)
    room = int(starts[-1]) + max(PAD, LANES)
    postings = np.empty(room, np.uint16), np.full(room, np.nan, dtype)
    tile = Tile(first, size, starts, starts[1:], *postings, np.empty(size, dtype))
    _post(rows, tile, starts.copy())
    return tile


@kernel
def _lay_out(terms: Any, size: int, common: int, starts: Any) -> None:
    for term in terms:
        if term < len(starts) - 1:
            starts[term + 1] += 1
    for term in range(1, len(starts)):
        starts[term] = starts[term - 1] + (size if starts[term] > common else starts[term])


@kernel
def _post(rows: Any, tile: Any, ends: Any) -> None:
    for doc in range(tile.size):
        row = tile.first + doc
        tile.stats[doc] = np.nan if rows.blank[row] else rows.stats[row]
        for p in range(rows.indptr[row], rows.indptr[row + 1]):
            term = rows.terms[p]
            if term >= len(tile.starts) - 1:
                break
            if tile.starts[term + 1] - tile.starts[term] == tile.size:
                tile.values[tile.starts[term] + doc] = rows.values[p]
            else:
                tile.docs[ends[term]], tile.values[ends[term]] = doc, rows.values[p]
                ends[term] += 1


def with_reserves(tile: Tile, count: int) -> Tile:
    """The documents with the smallest statistics, the lower first among those that are equal on paper."""
    stats = short_form(tile.stats)
    last = np.partition(stats, min(count, tile.size) - 1)[min(count, tile.size) - 1]
    docs = np.flatnonzero(~(stats > last))
    return tile._replace(reserves=docs[np.argsort(stats[docs], kind="stable")[:count]].astype(np.uint16))


def growing(tile: Tile, rows: Rows, step: int) -> Iterator[tuple[int, Tile]]:
    """The tile's first `step` documents, then its first 2 * `step`, and so on; each with its first new row."""
    stops = tile.starts[:-1].copy()
    for start, stop in spans(tile.size, step):
        _advance(rows.terms[rows.indptr[tile.first + start] : rows.indptr[tile.first + stop]], stops)
        yield tile.first + start, tile._replace(size=stop, stops=stops)


@kernel
def _advance(terms: Any, stops: Any) -> None:
    for term in terms:
        if term < len(stops):
            stops[term] += 1


def aligned_zeros(shape: tuple[int, int], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    count, itemsize = shape[0] * shape[1], np.dtype(dtype).itemsize
    room = np.zeros(count + 64 // itemsize, dtype)
    skip = -room.ctypes.data % 64 // itemsize
    return room[skip : skip + count].reshape(shape)


def new_scratch(size: int, n_sums: int, dtype: Any) -> Scratch:
    width = (size // MASK_BITS + 1) * MASK_BITS
    room = aligned_zeros((2 * n_sums + 2, width), dtype)
    sums, parts = room[:n_sums], room[n_sums:-2]
    touched, peaks = np.empty(width + LANES, np.uint16), np.empty(MASK_BITS, dtype)
    return Scratch(sums, parts, room[-2], touched, room[-1], peaks, np.empty((n_sums, 1)))
