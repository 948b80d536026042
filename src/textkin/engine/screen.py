"""Search under a plain dot product of non-negative rows: rough 16-bit sums pick the rows to score exactly.

The rough sums' error has a bound, so no row is missed. A query for which they pick too many, as among
thousands of copies, is left *undecided* for the general scan.
"""

from typing import Any, NamedTuple

import numpy as np

from textkin.engine.coarse_tiles import MOST_TERMS, STEP, Sums, add_columns, add_postings, new_sums, weigh
from textkin.engine.intrinsics import (
    LANES,
    MASK_BITS,
    RANK_LANES,
    above,
    count_better,
    count_bits,
    larger,
    load_lanes,
    prefetch,
    same_lanes,
    store_lanes,
)
from textkin.engine.rows import end_of_known
from textkin.engine.scan import on_grid, pop_lowest
from textkin.engine.tiles import aligned_zeros
from textkin.engine.top_k import MOST_CLOSE_CALLS
from textkin.runtime.jit import inlined, kernel

MOST_WANTED = 128
"""Ranking takes time in the square of k."""
_DEPTH = 8
_GROUP = _DEPTH * LANES


class Workspace(NamedTuple):
    """One thread's working space. `places` is zeros between queries."""

    sums: Sums
    maxima: np.ndarray
    """The greatest of each _DEPTH sums that lie LANES apart."""
    buckets: np.ndarray
    masks: np.ndarray
    mask_starts: np.ndarray
    rows: np.ndarray
    keys: np.ndarray
    places: np.ndarray
    """For each term, where `weights` has the query's weight."""
    weights: np.ndarray


def new_workspace(width: int, n_terms: int) -> Workspace:
    maxima, buckets = aligned_zeros((2, width // _DEPTH), np.uint16)
    masks, mask_starts = np.empty((2, width // STEP + 1), np.uint64)
    rows, keys = (aligned_zeros((1, width + STEP), dtype)[0] for dtype in (np.int64, np.float64))
    places, weights = np.zeros(n_terms + 1, np.uint16), np.zeros(MOST_TERMS + 1)
    return Workspace(new_sums(width), maxima, buckets, masks, mask_starts, rows, keys, places, weights)


@inlined
def _pack(sums: Any, count: int) -> int:
    """Move the touched sums to `sums.parts`, where a document's second visit puts 0. Returns their width."""
    for i in range(0, STEP, LANES):
        store_lanes(sums.parts, count + i, same_lanes(np.uint16(0)))
    totals, docs, parts = sums.totals, sums.docs, sums.parts
    for i in range(np.uint64(count)):
        doc = docs[i]
        parts[i], totals[doc] = totals[doc], 0
    return (count + STEP - 1) & -STEP


@inlined
def _mark_maxima(rough: Any, width: int, work: Any, k: int) -> int:
    """Fill `work.maxima`, and return a number that k of the sums exceed; 0 if k is 0.

    Split the sums into buckets. If k buckets hold a sum above x, so does the whole tile.
    """
    buckets, n_buckets, bucket = work.buckets, min(MASK_BITS * (k // 16 + 1), len(work.buckets)), 0
    for i in range(0, n_buckets, LANES):
        store_lanes(buckets, i, same_lanes(np.uint16(0)))
    for group in range(width // _GROUP):
        maximum = load_lanes(rough, group * _GROUP)
        for step in range(1, _DEPTH):
            maximum = larger(maximum, load_lanes(rough, group * _GROUP + step * LANES))
        store_lanes(work.maxima, group * LANES, maximum)
        store_lanes(buckets, bucket, larger(maximum, load_lanes(buckets, bucket)))
        bucket = bucket + LANES if bucket + LANES < n_buckets else 0
    floor = 0
    for bit in range(15 if k else 0, 5, -1):
        count = 0
        for chunk in range(0, n_buckets, MASK_BITS):
            count += count_bits(above(buckets, chunk, floor + (1 << bit)))
        floor += (count >= k) << bit
    return floor


@inlined
def _list_above(rough: Any, width: int, bar: Any, work: Any) -> Any:
    """List in `work.rows` the places of the sums above the bar. No branch depends on a single sum."""
    masks, mask_starts, found = work.masks, work.mask_starts, work.rows
    n_masks = n_maxima = count = at = np.uint64(0)
    for chunk in range(0, width // _DEPTH, MASK_BITS):
        mask = above(work.maxima, chunk, bar)
        masks[n_masks], mask_starts[n_masks] = mask, chunk
        n_masks += np.uint64(mask != 0)
        n_maxima += np.uint64(count_bits(mask))
    for _ in range(n_maxima):
        bit, rest = pop_lowest(masks[at])
        maximum, masks[at] = np.int64(mask_starts[at]) + bit, rest
        at += np.uint64(rest == 0)
        place = np.uint64((maximum & -LANES) * _DEPTH + (maximum & (LANES - 1)))
        for _ in range(_DEPTH):
            found[count] = place
            count += np.uint64(rough[place] > bar)
            place += np.uint64(LANES)
    return np.int64(count)


@inlined
def _known_entries(queries: Any, q: int, work: Any) -> tuple[Any, Any]:
    start, stop = queries.indptr[q], end_of_known(queries, q, len(work.places) - 1)
    return queries.terms[start:stop], queries.values[start:stop]


@inlined
def _pick(terms: Any, weights: Any, tile: Any, work: Any, own: int, k: int, least: float) -> int:
    """List in `work.rows` each row but `own` that could reach `least` and be among the k best.

    Returns their number, or -1 if the rough sums cannot tell.
    """
    if len(terms) > MOST_TERMS:
        return -1
    sums = work.sums
    scale, excess, n_lists, n_columns = weigh(terms, weights, tile, sums)
    touched = add_postings(n_lists, tile, sums)
    add_columns(n_columns, tile, sums)
    if 0 <= own - tile.first < tile.size:
        sums.totals[own - tile.first] = 0
    is_packed = touched >= 0 and not n_columns
    rough, width = (
        (sums.parts, _pack(sums, touched)) if is_packed else (sums.totals, 2 * tile.columns.shape[1])
    )
    bar = max(_mark_maxima(rough, width, work, k) - excess, least * scale) - n_columns - 1
    count = _list_above(rough, width, np.int64(min(max(bar, 0.0), 2**16 - 1)), work)
    for n in range(np.uint64(count)):
        work.rows[n] = tile.first + (sums.docs[np.uint64(work.rows[n])] if is_packed else work.rows[n])
    for i in range(0 if is_packed else width):
        rough[i] = 0
    for n in range(n_columns if bar < 0 else 0):
        if sums.factors[MOST_TERMS - 1 - n] < 256:  # a match that counts here could have a sum of 0
            return -1
    return count


@inlined
def _score(terms: Any, weights: Any, corpus: Any, count: int, work: Any, highest: float) -> None:
    """Put the listed rows' exact scores in `work.keys`."""
    places, known, unseen = work.places, work.weights, np.uint32(len(work.places) - 1)
    for n in range(np.uint64(count)):
        start = corpus.indptr[np.uint64(work.rows[n])]
        prefetch(corpus.terms, start)
        prefetch(corpus.values, start)
    for p in range(len(terms)):
        places[terms[p]], known[p + 1] = p + 1, weights[p]
    for n in range(np.uint64(count)):
        row, total = np.uint64(work.rows[n]), 0.0
        for p in range(np.uint64(corpus.indptr[row]), np.uint64(corpus.indptr[row + np.uint64(1)])):
            total += known[places[min(corpus.terms[p], unseen)]] * corpus.values[p]
        work.keys[n] = total
    for n in range(np.uint64(count)):
        work.keys[n] = min(on_grid(work.keys[n], highest < np.inf), highest)
    for term in terms:
        places[term] = 0


@inlined
def _merge(count: int, work: Any, best_keys: Any, best_rows: Any) -> None:
    """Rank the listed rows together with the best so far. Counting the better ones takes no branches."""
    keys, rows = work.keys, work.rows
    for n in range(len(best_rows) if best_rows[0] >= 0 else 0):
        keys[count], rows[count] = best_keys[n], best_rows[n]
        count += best_rows[n] >= 0
    store_lanes(keys, count, same_lanes(0.0))
    for n in range(np.uint64(count)):
        rank = 0
        for chunk in range(0, count, RANK_LANES):
            rank += count_better(keys, rows, chunk, keys[n], rows[n])
        if rank < len(best_rows) and keys[n] > 0:
            best_keys[np.uint64(rank)], best_rows[np.uint64(rank)] = keys[n], rows[n]


@kernel
def keep_nearest(
    queries: Any, first: int, stop: int, corpus: Any, tile: Any, work: Any, own: bool, highest: float,
    best_keys: Any, best_rows: Any, undecided: Any,
) -> None:  # fmt: skip
    """Offer a tile's rows to a block of queries, whose lists are best first and padded with -1 and NaN."""
    k = best_keys.shape[1]
    for q in range(first, stop):
        least = best_keys[q, k - 1] if tile.first and best_rows[q, k - 1] >= 0 else 0.0
        if queries.blank[q] or undecided[q] or least >= highest:
            continue
        for p in range(queries.indptr[q + 1], queries.indptr[min(q + 2, stop)]):
            prefetch(tile.slots, 2 * np.int64(queries.terms[np.uint64(p)]))
        terms, weights = _known_entries(queries, q, work)
        count = _pick(terms, weights, tile, work, q if own else -1, k, least)
        if not 0 <= count <= k + MOST_CLOSE_CALLS:
            undecided[q] = True
        elif count:
            _score(terms, weights, corpus, count, work, highest)
            _merge(count, work, best_keys[q], best_rows[q])


@kernel
def keep_within(
    queries: Any, first: int, stop: int, corpus: Any, tile: Any, work: Any, own: bool, highest: float,
    threshold: float, undecided: Any, room: Any,
) -> tuple[int, int]:  # fmt: skip
    """Write the pairs that reach a threshold, until room runs short. Returns the queries done and the pairs."""
    found, (left, right, keys) = 0, room
    threshold = on_grid(threshold, highest < np.inf)
    for q in range(first, stop):
        if found + tile.size > len(keys):
            return q - first, found
        if queries.blank[q] or undecided[q]:
            continue
        terms, weights = _known_entries(queries, q, work)
        picked = _pick(terms, weights, tile, work, q if own else -1, 0, threshold)
        undecided[q], count = picked < 0, 0
        for n in range(picked):
            work.rows[count] = row = work.rows[n]
            count += row > q or not own
        if count:
            _score(terms, weights, corpus, count, work, highest)
        for n in range(count):
            left[found], right[found], keys[found] = q, work.rows[n], work.keys[n]
            found += (work.keys[n] >= threshold) & (work.keys[n] > 0)
    return stop - first, found
