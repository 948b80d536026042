"""Kernels that score a block of queries against one tile and keep what the caller asked for.

Tile scores, usually float32, only screen. Whatever could belong in the answer, allowing for their
rounding error, is scored again in float64 from the two rows.
"""

from typing import Any

import numpy as np

from textkin.engine.intrinsics import LANES, MASK_BITS, above, call, load_lanes, store_lanes, trailing_zeros
from textkin.runtime.jit import inlined, kernel

_SPARSE_SHARE = 6  # below one visit per this many sums, finishing only the touched documents is quicker
_GRID = 1e12


@inlined
def on_grid(key: Any, bounded: bool) -> Any:
    """Round to 12 digits, so that scores that are equal on paper tie, and 0.8 passes a threshold of 0.8."""
    if bounded:
        return np.rint(key * _GRID) / _GRID
    return short_form(key) if abs(key) < 1e304 else key


@inlined
def short_form(number: Any) -> Any:
    """Without the low 13 bits, by Veltkamp's splitting."""
    split = number * 8193.0
    return split - (split - number)


@inlined
def settle(code: Any, key: float) -> float:
    """The final form of a float64 key; -inf for a pair that is no match."""
    key = on_grid(key, code.highest - code.lowest < np.inf)
    if key != key or key == -np.inf or (key == 0 and not code.is_distance):
        return -np.inf
    return -np.inf if code.is_distance and key <= code.lowest else min(max(key, code.lowest), code.highest)


@inlined
def entries(rows: Any, i: int) -> tuple[Any, Any]:
    start, stop = rows.indptr[i], rows.indptr[i + 1]
    return rows.terms[start:stop], rows.values[start:stop]


@kernel
def exact_key(code: Any, queries: Any, q: int, corpus: Any, row: int, sums: Any) -> float:
    left, a = entries(queries, q)
    right, b = entries(corpus, row)
    arguments = left, a, queries.stats[q], right, b, corpus.stats[row], code.setting, sums
    return settle(code, call(code.exact, arguments))


@inlined
def final_key(code: Any, queries: Any, q: int, corpus: Any, row: int, key: float, sums: Any) -> float:
    """From a float64 tile key, which is exact unless most of its digits cancelled."""
    if code.cancels and abs(key) <= 1e-4 * queries.magnitudes[q]:
        return exact_key(code, queries, q, corpus, row, sums)
    return settle(code, key)


@inlined
def slack(code: Any, queries: Any, q: int, key: float) -> float:
    """How far a screening key near `key` can lie from the exact one."""
    roundings = queries.indptr[q + 1] - queries.indptr[q] + 32
    return (code.epsilon * roundings + 2 / _GRID) * (abs(key) + queries.magnitudes[q]) + 1e-37


@inlined
def score_tile(code: Any, queries: Any, q: int, tile: Any, products: Any, scratch: Any) -> tuple[int, bool]:
    """Fill scratch.keys. Returns their number, and whether they belong to scratch.touched, not to all."""
    sums, stats, count, packed = scratch.sums, tile.stats, tile.size, False
    terms, values = entries(queries, q)
    if len(products):
        for i in range(tile.size):
            sums[0, i] = products[i]
    else:
        postings = tile.starts, tile.stops, tile.docs, tile.values, tile.size, len(tile.stats)
        visits = call(code.accumulate, (terms, values, *postings, sums, scratch.parts))
        if code.needs_overlap or len(tile.reserves):
            packed = (visits + len(tile.reserves)) * _SPARSE_SHARE < tile.size * len(sums)
        if packed:
            sums, stats, count = scratch.parts, scratch.touched_stats, _pack(terms, tile, scratch)
    call(code.finish, (sums, stats, count, queries.stats[q], code.setting, scratch.keys))
    for i in range(count, (count + MASK_BITS - 1) & -MASK_BITS):
        scratch.keys[i] = -np.inf
    return count, packed


@inlined
def _pack(terms: Any, tile: Any, scratch: Any) -> int:
    """Move the sums of the untouched reserves, then of the touched documents, to the front of scratch.parts.

    A document's second visit finds zeros, and must finish as no match.
    """
    count, touched, stats = 0, scratch.touched, scratch.touched_stats
    for doc in tile.reserves:
        touched[count] = doc
        count += scratch.sums[0, doc] == 0
    n_reserves = count
    for term in terms:
        if term >= len(tile.stops):
            break
        start, length = np.int64(tile.starts[term]), np.int64(tile.stops[term]) - tile.starts[term]
        for at in range(0, length, LANES):
            store_lanes(touched, count + at, load_lanes(tile.docs, start + at))
        count += length
    for s in range(len(scratch.sums)):
        sums, parts = scratch.sums[s], scratch.parts[s]
        for i in range(np.uint64(count)):
            doc = touched[i]
            parts[i], sums[doc] = sums[doc], 0
    for i in range(np.uint64(count)):  # apart, so as not to push the sums out of the cache
        stats[i] = tile.stats[touched[i]]
    for i in range(np.uint64(n_reserves), np.uint64(count if len(tile.reserves) else 0)):
        stats[i] = stats[i] if scratch.parts[0, i] else np.nan
    return count


@inlined
def row_at(tile: Any, scratch: Any, packed: bool, i: int) -> Any:
    return tile.first + (np.int64(scratch.touched[i]) if packed else i)


@inlined
def pop_lowest(mask: Any) -> tuple[Any, Any]:
    return np.int64(trailing_zeros(mask)), mask & (mask - np.uint64(1))


@kernel
def keep_within(
    code: Any, queries: Any, first: int, corpus: Any, tile: Any, products: Any, scratch: Any, own: bool,
    threshold: float, room: Any,
) -> tuple[int, int]:  # fmt: skip
    """Write the pairs that reach a key, until room runs short. Returns the queries done and the pairs."""
    found, (left, right, keys) = 0, room
    threshold = on_grid(threshold, code.highest - code.lowest < np.inf)
    for n in range(len(products)):
        q = first + n
        if found + tile.size > len(keys):
            return n, found
        if queries.blank[q]:
            continue
        count, packed = score_tile(code, queries, q, tile, products[n], scratch)
        bar = threshold - slack(code, queries, q, threshold)
        for chunk in range(0, count, MASK_BITS):
            mask = above(scratch.keys, chunk, bar)
            while mask:
                bit, mask = pop_lowest(mask)
                row = row_at(tile, scratch, packed, chunk + bit)
                if own and row <= q:
                    continue
                key = exact_key(code, queries, q, corpus, row, scratch.exact_sums)
                left[found], right[found], keys[found] = q, row, key
                found += key >= threshold and key > -np.inf
    return len(products), found


@kernel
def keep_all(
    code: Any, queries: Any, first: int, corpus: Any, tile: Any, products: Any, scratch: Any, keys: Any
) -> None:
    """Write the float64 key of every matching pair into keys[query, row]; leave the rest as they are."""
    for n in range(len(products)):
        q = first + n
        if queries.blank[q] and not code.is_distance:
            continue
        count, packed = score_tile(code, queries, q, tile, products[n], scratch)
        for i in range(count):
            row = row_at(tile, scratch, packed, i)
            key = final_key(code, queries, q, corpus, row, scratch.keys[i], scratch.exact_sums)
            if key > -np.inf:
                keys[n, row] = key


@kernel
def score_listed(code: Any, queries: Any, corpus: Any, left: Any, right: Any, sums: Any, keys: Any) -> None:
    for n in range(len(keys)):
        q, row = left[n], right[n]
        if code.is_distance or not (queries.blank[q] or corpus.blank[row]):
            key = exact_key(code, queries, q, corpus, row, sums)
            if key > -np.inf:
                keys[n] = key
