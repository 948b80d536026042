"""Kernels that keep each query's k best rows as the tiles go by."""

from typing import Any, NamedTuple

import numpy as np

from textkin.engine.heap import offer, replace_worst, sort_best_first
from textkin.engine.intrinsics import (
    LANES,
    MASK_BITS,
    above,
    above_each,
    call,
    count_bits,
    larger,
    load_lanes,
    prefetch,
    store_lanes,
)
from textkin.engine.scan import entries, exact_key, final_key, pop_lowest, row_at, score_tile, settle, slack
from textkin.runtime.jit import inlined, kernel

MOST_CLOSE_CALLS = 300


class Heaps(NamedTuple):
    """Two heaps per query: the best rows by screening key, and the close calls by exact key.

    The first has no room where screening keys are exact already.
    """

    rough_keys: np.ndarray
    rough_rows: np.ndarray
    best_keys: np.ndarray
    best_rows: np.ndarray
    bars: np.ndarray
    """A screening key must be above this to matter."""
    close_calls: np.ndarray
    """Past k + MOST_CLOSE_CALLS a query is dropped, to be asked again in float64, where ties cost less."""


class Mirrored(NamedTuple):
    """Scores that a query found, which may also belong in the list of the row that it found."""

    rows: np.ndarray
    queries: np.ndarray
    keys: np.ndarray


def empty_heaps(n_queries: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    return np.full((n_queries, k), -np.inf), np.full((n_queries, k), -1, np.int64)


def new_heaps(n_queries: int, k: int, dtype: type, screens: bool) -> Heaps:
    bars: np.ndarray = np.full(n_queries + MASK_BITS, -np.inf, dtype)
    return Heaps(
        *empty_heaps(n_queries, k * screens), *empty_heaps(n_queries, k), bars, np.zeros(n_queries, np.int64)
    )


@inlined
def _raise_bar(code: Any, queries: Any, q: int, heaps: Any, kth_best: float) -> None:
    heaps.bars[q] = max(heaps.bars[q], kth_best - 2 * slack(code, queries, q, kth_best))


@inlined
def _is_surely_a_match(code: Any, queries: Any, q: int, key: float) -> bool:
    """A similarity near zero may prove to be none, so it must not raise the bar."""
    return code.is_distance or abs(key) > slack(code, queries, q, 0.0)


@inlined
def _admit(code: Any, queries: Any, q: int, corpus: Any, row: int, key: float, heaps: Any, sums: Any) -> None:
    rough, rough_rows = heaps.rough_keys[q], heaps.rough_rows[q]
    if not len(rough):
        key = final_key(code, queries, q, corpus, row, key, sums)
        offer(heaps.best_keys[q], heaps.best_rows[q], key, row)
        _raise_bar(code, queries, q, heaps, heaps.best_keys[q, 0])
        return
    if key > heaps.bars[q] and key > rough[0] and _is_surely_a_match(code, queries, q, key):
        evicted = rough[0], rough_rows[0]
        replace_worst(rough, rough_rows, key, row)
        _raise_bar(code, queries, q, heaps, rough[0])
        key, row = evicted
    if key > heaps.bars[q]:
        offer(heaps.best_keys[q], heaps.best_rows[q], exact_key(code, queries, q, corpus, row, sums), row)
        heaps.close_calls[q] += 1
        if heaps.close_calls[q] > MOST_CLOSE_CALLS + len(rough):
            heaps.bars[q] = np.inf


@inlined
def _close_if_perfect(code: Any, q: int, heaps: Any) -> None:
    """Once k rows have the best possible score, later ones lose the tie."""
    if heaps.best_keys[q, 0] >= code.highest:
        heaps.bars[q] = np.inf


@inlined
def _look_ahead(code: Any, queries: Any, q: int, heaps: Any, scratch: Any, count: int, wanted: int) -> bool:
    """Whether any key passes the bar, after raising it so that few rows enter the heap only to leave.

    Deal the keys into 64 piles. If `wanted` piles hold a key of at least x, so does the whole tile.
    """
    keys, peaks = scratch.keys, scratch.peaks
    for half in range(0, MASK_BITS, LANES):
        peak = load_lanes(keys, half)
        for chunk in range(MASK_BITS, count, MASK_BITS):
            peak = larger(peak, load_lanes(keys, chunk + half))
        store_lanes(peaks, half, peak)
    undecided = above(peaks, 0, heaps.bars[q])
    passing = count_bits(undecided)
    if passing > wanted:
        floor = peaks[0]
        while undecided:  # quickselect on bit masks
            bit, others = pop_lowest(undecided)
            higher = above(peaks, 0, peaks[bit])
            is_high = count_bits(higher) < wanted
            floor, undecided = (peaks[bit], others & ~higher) if is_high else (floor, others & higher)
        if code.is_distance or (floor > 0 and _is_surely_a_match(code, queries, q, floor)):
            _raise_bar(code, queries, q, heaps, floor)
    return passing > 0


@kernel
def keep_nearest(
    code: Any, queries: Any, first: int, corpus: Any, tile: Any, products: Any, scratch: Any, own: bool,
    heaps: Any, mirror_below: int, mirrored: Any,
) -> tuple[int, int]:  # fmt: skip
    """Offer a tile's rows to a block of queries, and note which rows below `mirror_below` want the query.

    Stops when room for those runs short. Returns the queries done and the scores mirrored.
    """
    found, keys, bars = 0, scratch.keys, heaps.bars
    for n in range(len(products)):
        q = first + n
        if mirror_below and found + tile.size > len(mirrored.keys):
            return n, found
        if queries.blank[q] or (bars[q] == np.inf and not mirror_below):
            continue
        count, packed = score_tile(code, queries, q, tile, products[n], scratch)
        if count and _look_ahead(code, queries, q, heaps, scratch, count, heaps.best_keys.shape[1] + own):
            for chunk in range(0, count, MASK_BITS):
                mask = above(keys, chunk, bars[q])
                while mask:
                    bit, mask = pop_lowest(mask)
                    row = row_at(tile, scratch, packed, chunk + bit)
                    if not (own and row == q):
                        _admit(code, queries, q, corpus, row, keys[chunk + bit], heaps, scratch.exact_sums)
                    if not packed:  # only then do rows come in order
                        _close_if_perfect(code, q, heaps)
            _close_if_perfect(code, q, heaps)
        if packed and mirror_below:
            for i in range(count):
                row = row_at(tile, scratch, True, i)
                mirrored.rows[found], mirrored.queries[found], mirrored.keys[found] = row, q, keys[i]
                found += (row < mirror_below) & (keys[i] > bars[row])
            continue
        for chunk in range(0, min(count, mirror_below - tile.first), MASK_BITS):
            mask = above_each(keys, chunk, bars, tile.first + chunk)
            while mask:
                bit, mask = pop_lowest(mask)
                row = tile.first + chunk + bit
                mirrored.rows[found], mirrored.queries[found], mirrored.keys[found] = (
                    row,
                    q,
                    keys[chunk + bit],
                )
                found += row < mirror_below
    return len(products), found


@kernel
def admit_mirrored(code: Any, rows: Any, mirrored: Any, heaps: Any, sums: Any) -> None:
    """Each row's scores must come in the order of their queries."""
    for n in range(len(mirrored.keys)):
        _admit(code, rows, mirrored.rows[n], rows, mirrored.queries[n], mirrored.keys[n], heaps, sums)
        _close_if_perfect(code, mirrored.rows[n], heaps)


@kernel
def decide(
    code: Any,
    queries: Any,
    first: int,
    stop: int,
    corpus: Any,
    heaps: Any,
    sums: Any,
    places: Any,
    shared: Any,
) -> None:
    """Score the heaps exactly, and leave the answer in `best_keys` and `best_rows`, best first.

    `places` is zeros, one per term, for finding shared terms without a merge; or empty, to merge.
    """
    for q in range(first, stop):
        best, best_rows = heaps.best_keys[q], heaps.best_rows[q]
        for row in heaps.rough_rows[min(q + 1, stop - 1)]:
            prefetch(corpus.terms, corpus.indptr[max(row, 0)])
            prefetch(corpus.values, corpus.indptr[max(row, 0)])
        terms = entries(queries, q)[0]
        for place, term in enumerate(terms):
            if term < len(places):
                places[term] = place + 1
        for row in heaps.rough_rows[q]:
            if row >= 0 and len(terms) < len(places):
                offer(
                    best, best_rows, _key_by_lookup(code, queries, q, corpus, row, sums, places, shared), row
                )
            elif row >= 0:
                offer(best, best_rows, exact_key(code, queries, q, corpus, row, sums), row)
        for term in terms:
            if term < len(places):
                places[term] = 0
        sort_best_first(best, best_rows)


@inlined
def _key_by_lookup(
    code: Any, queries: Any, q: int, corpus: Any, row: int, sums: Any, places: Any, shared: Any
) -> float:
    (terms, values), (positions, a, b) = entries(corpus, row), shared
    count = np.uint64(0)
    for p in range(len(terms)):
        positions[count] = p
        count += np.uint64(terms[p] < len(places) and places[terms[p]] > 0)
    for n in range(count):
        b[n], positions[n] = values[positions[n]], terms[positions[n]]
        a[n] = queries.values[queries.indptr[q] + places[positions[n]] - 1]
    left = positions[:count], a[:count], queries.stats[q]
    right = positions[:count], b[:count], corpus.stats[row]
    return settle(code, call(code.exact, (*left, *right, code.setting, sums)))


@kernel
def keep_best_of_block(scores: Any, first: int, own: bool, best_keys: Any, best_rows: Any) -> None:
    """The k best non-zero similarities in each row of a block of finished scores."""
    for n in range(len(scores)):
        best, best_row = best_keys[n], best_rows[n]
        for row in range(scores.shape[1]):
            if scores[n, row] > best[0] and scores[n, row] != 0 and not (own and row == first + n):
                replace_worst(best, best_row, scores[n, row], row)
        sort_best_first(best, best_row)
