"""Kernels that score a block of queries against one tile and keep what the caller asked for.

Tile scores, usually float32, only screen. Whatever could belong in the answer, allowing for their
rounding error, is scored again in float64 from the two rows.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from textkin.engine.heap import offer, replace_worst, sort_best_first
from textkin.engine.intrinsics import MASK_BITS, above, call
from textkin.runtime.jit import inlined, kernel

_SPARSE_SHARE = 16  # below one visit per this many documents, finishing only the touched ones is quicker
_GRID = 1e12


@inlined
def on_grid(key: float, bounded: bool) -> float:
    """Round to 12 digits, so that scores that are equal on paper tie, and 0.8 passes a threshold of 0.8."""
    if bounded:
        return np.rint(key * _GRID) / _GRID
    split = key * 8193.0  # Veltkamp's splitting drops the low 13 bits
    return split - (split - key) if math.isfinite(split) else key


@inlined
def _settle(code: Any, key: float) -> float:
    """The final form of a float64 key; -inf for a pair that is no match."""
    key = on_grid(key, code.highest - code.lowest < np.inf)
    if key != key or key == -np.inf or (key == 0 and not code.is_distance):
        return -np.inf
    return -np.inf if code.is_distance and key <= code.lowest else min(max(key, code.lowest), code.highest)


@inlined
def _row(rows: Any, i: int) -> tuple[Any, Any]:
    start, stop = rows.indptr[i], rows.indptr[i + 1]
    return rows.terms[start:stop], rows.values[start:stop]


@kernel
def _exact_key(code: Any, queries: Any, q: int, corpus: Any, row: int, sums: Any) -> float:
    left, a = _row(queries, q)
    right, b = _row(corpus, row)
    arguments = left, a, queries.stats[q], right, b, corpus.stats[row], code.setting, sums
    return _settle(code, call(code.exact, arguments))


@inlined
def _slack(code: Any, queries: Any, q: int, key: float) -> float:
    """How far a screening key near `key` can lie from the exact one."""
    roundings = queries.indptr[q + 1] - queries.indptr[q] + 32
    return (code.epsilon * roundings + 2 / _GRID) * (abs(key) + queries.magnitudes[q]) + 1e-37


@kernel
def _score_tile(code: Any, queries: Any, q: int, tile: Any, products: Any, scratch: Any) -> tuple[int, bool]:
    """Fill scratch.keys. Returns their number, and whether they belong to scratch.touched, not to all."""
    sums, parts, stat = scratch.sums, scratch.parts, queries.stats[q]
    terms, values = _row(queries, q)
    if len(products):
        for i in range(tile.size):
            sums[0, i] = products[i]
    else:
        arguments = terms, values, tile.starts, tile.docs, tile.values, tile.size, sums, parts
        if call(code.accumulate, arguments) * _SPARSE_SHARE < tile.size and code.needs_overlap:
            count = 0
            for term in terms:
                if term >= len(tile.starts) - 1:
                    break
                for doc in tile.docs[tile.starts[term] : tile.starts[term + 1]]:
                    is_new = sums[0, doc] != 0
                    scratch.touched[count], scratch.touched_stats[count] = doc, tile.stats[doc]
                    for s in range(len(sums)):
                        parts[s, count], sums[s, doc] = sums[s, doc], 0
                    count += is_new
            call(code.finish, (parts, scratch.touched_stats, count, stat, code.setting, scratch.keys))
            return count, True
    call(code.finish, (sums, tile.stats, tile.size, stat, code.setting, scratch.keys))
    return tile.size, False


@inlined
def _passing(keys: Any, chunk: int, count: int, bar: float) -> Any:
    return above(keys, chunk, bar) & (~np.uint64(0) >> np.uint64(max(0, chunk + MASK_BITS - count)))


@inlined
def _pop_lowest(mask: Any) -> tuple[int, Any]:
    return np.int64(trailing_zeros(mask)), mask & (mask - np.uint64(1))


@kernel
def keep_nearest(
    code: Any, queries: Any, first: int, corpus: Any, tile: Any, products: Any, scratch: Any, own: bool,
    rough_keys: Any, rough_rows: Any, best_keys: Any, best_rows: Any,
) -> None:  # fmt: skip
    """Update two heaps per query: the best by screening key, and close calls by exact key.

    After the corpus's last tile, the second holds the answer, best first.
    """
    for n in range(len(best_keys)):
        q = first + n
        if queries.blank[q]:
            continue
        rough, rough_row, best, best_row = rough_keys[n], rough_rows[n], best_keys[n], best_rows[n]
        # Once k rows have the best possible score, later ones lose the tie. Copies then cost linear time.
        count, packed = (0, False)
        if best[0] < code.highest:
            count, packed = _score_tile(code, queries, q, tile, products[n], scratch)
        bar = rough[0] - 2 * _slack(code, queries, q, rough[0])
        near_zero = -1.0 if code.is_distance else _slack(code, queries, q, 0.0)
        for chunk in range(0, count, MASK_BITS):
            mask = _passing(scratch.keys, chunk, count, bar)
            while mask:
                bit, mask = _pop_lowest(mask)
                key = np.float64(scratch.keys[chunk + bit])
                row = tile.first + (np.int64(scratch.touched[chunk + bit]) if packed else chunk + bit)
                if key <= bar or (own and row == q):
                    continue
                # A key near zero may prove to be no match, so it must not raise the bar.
                if key > rough[0] and abs(key) > near_zero:
                    evicted_key, evicted_row = rough[0], rough_row[0]
                    replace_worst(rough, rough_row, len(rough), key, row)
                    bar = rough[0] - 2 * _slack(code, queries, q, rough[0])
                    key, row = evicted_key, evicted_row
                if key > bar:
                    offer(best, best_row, _exact_key(code, queries, q, corpus, row, scratch.exact_sums), row)
            if best[0] >= code.highest and not packed:
                break
        if tile.first + tile.size == len(corpus.stats):
            for row in rough_row:
                if row >= 0:
                    offer(best, best_row, _exact_key(code, queries, q, corpus, row, scratch.exact_sums), row)
            sort_best_first(best, best_row)


@kernel
def keep_within(
    code: Any, queries: Any, first: int, corpus: Any, tile: Any, products: Any, scratch: Any, own: bool,
    threshold: float, left: Any, right: Any, keys: Any,
) -> tuple[int, int]:  # fmt: skip
    """Write the pairs that reach a key, until room runs short. Returns the queries done and the pairs."""
    found = 0
    threshold = on_grid(threshold, code.highest - code.lowest < np.inf)
    for n in range(len(products)):
        q = first + n
        if found + tile.size > len(keys):
            return n, found
        if queries.blank[q]:
            continue
        count, packed = _score_tile(code, queries, q, tile, products[n], scratch)
        bar = threshold - _slack(code, queries, q, threshold)
        for chunk in range(0, count, MASK_BITS):
            mask = _passing(scratch.keys, chunk, count, bar)
            while mask:
                bit, mask = _pop_lowest(mask)
                row = tile.first + (np.int64(scratch.touched[chunk + bit]) if packed else chunk + bit)
                if own and row <= q:
                    continue
                key = _exact_key(code, queries, q, corpus, row, scratch.exact_sums)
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
        count, packed = _score_tile(code, queries, q, tile, products[n], scratch)
        cancelled = 1e-4 * queries.magnitudes[q] if code.cancels else -1.0
        for i in range(count):
            row = tile.first + (np.int64(scratch.touched[i]) if packed else i)
            key = _settle(code, scratch.keys[i])
            if abs(key) <= cancelled:
                key = _exact_key(code, queries, q, corpus, row, scratch.exact_sums)
            if key > -np.inf:
                keys[n, row] = key


@kernel
def score_listed(code: Any, queries: Any, corpus: Any, left: Any, right: Any, sums: Any, keys: Any) -> None:
    for n in range(len(keys)):
        q, row = left[n], right[n]
        if code.is_distance or not (queries.blank[q] or corpus.blank[row]):
            key = _exact_key(code, queries, q, corpus, row, sums)
            if key > -np.inf:
                keys[n] = key


@kernel
def keep_best_of_block(scores: Any, first: int, own: bool, best_keys: Any, best_rows: Any) -> None:
    """The k best non-zero similarities in each row of a block of finished scores."""
    for n in range(len(scores)):
        best, best_row = best_keys[n], best_rows[n]
        for row in range(scores.shape[1]):
            if scores[n, row] > best[0] and scores[n, row] != 0 and not (own and row == first + n):
                replace_worst(best, best_row, len(best), scores[n, row], row)
        sort_best_first(best, best_row)
