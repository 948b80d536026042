"""Prefix filtering: the pairs that could reach a high cosine, found from their rarer terms alone.

Terms are put in levels, rarest first. A unit row's *prefix* is its terms up to the level where the length
of the rest, its *tail*, falls below cosine - margin. Up to the lower of two rows' last levels, every shared
term is in both prefixes, and by Cauchy-Schwarz the others add at most the product of the two tails there.
So the prefixes of a pair that reaches the cosine have a dot product above the margin, and few others do.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.rows import Rows
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks, spans

_MARGIN = 0.05
_LEVELS_PER_DOUBLING = 2
_BLOCK = 2048
# What the scan and the filter cost, in postings that the scan visits in the same time.
_SCAN_PAIR, _SCREEN_PAIR, _FILTER_VISIT, _FILTER_ENTRY = 0.25, 0.08, 6, 10
_SHORT_ROW = 25  # terms; in shorter rows most visits yield a candidate, which costs more than the visit
_LEAST_SAVING = 2**21


class _Prefixes(NamedTuple):
    """Row i's prefix is the first `lengths[i]` entries from `starts[i]`, as absolute values of a unit row."""

    starts: np.ndarray
    lengths: np.ndarray
    terms: np.ndarray
    values: np.ndarray
    last_levels: np.ndarray
    tails: np.ndarray
    """A row's length beyond each level."""


class PrefixFilter(NamedTuple):
    queries: _Prefixes
    corpus: _Prefixes
    starts: np.ndarray
    docs: np.ndarray
    values: np.ndarray
    cosine: float
    own: bool

    def candidates(self, first: int, stop: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batches of (queries, rows) that hold each pair of these queries that reaches the cosine."""
        sums = np.zeros(len(self.corpus.lengths), np.float32)
        left, right = np.empty((2, len(sums) + 2**16), np.int64)
        while first < stop:
            first, count = _probe(self, first, stop, sums, left, right)
            yield left[:count], right[:count]


def prefix_filter(
    queries: Rows, corpus: Rows, n_terms: int, cosine: float, own: bool, screens: bool, n_jobs: int | None
) -> PrefixFilter | None:
    """The filter, or None where visiting every posting, with the screen or the scan, would be quicker."""
    set_up = _LEAST_SAVING + _FILTER_ENTRY * (len(corpus.terms) + len(queries.terms) * (not own))
    if cosine <= 2 * _MARGIN or queries.size * len(corpus.terms) < set_up:
        return None
    held = _frequencies(corpus.indptr, np.diff(corpus.indptr), corpus.terms, n_terms)
    asked = held if own else _frequencies(queries.indptr, np.diff(queries.indptr), queries.terms, n_terms)
    # Common terms vectorise. The scan scores each of a corpus's own pairs once; the screen is twice as quick.
    visits = (asked * np.minimum(held, corpus.size / 8)).sum()
    visits += (_SCREEN_PAIR if screens else _SCAN_PAIR) * queries.size * corpus.size
    saving = visits / (1 + (own or screens)) - set_up
    if saving < 0:
        return None

    # Level 0 holds the terms that no pair shares. A query's unseen terms all count as term n_terms.
    levels = np.where(held * asked > own, 1 + _LEVELS_PER_DOUBLING * np.log2(held.clip(1)), 0).astype(
        np.uint8
    )
    indexed = _prefixes(corpus, levels, cosine - _MARGIN, n_jobs)
    probing = indexed if own else _prefixes(queries, levels, cosine - _MARGIN, n_jobs)
    held = _frequencies(*indexed[:3], n_terms)
    asked = held if own else _frequencies(*probing[:3], n_terms)
    per_visit = _FILTER_VISIT * (1 + _SHORT_ROW * corpus.size / len(corpus.terms))
    if per_visit * (asked * held.astype(float)).sum() / (1 + own) > saving + set_up:
        return None
    starts = np.concatenate([[0], held.cumsum()])
    docs, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    _post(indexed, starts.copy(), docs, values)
    return PrefixFilter(probing, indexed, starts, docs, values, float(cosine), own)


def _frequencies(starts: np.ndarray, lengths: np.ndarray, terms: np.ndarray, n_terms: int) -> np.ndarray:
    counts = np.zeros(n_terms + 1, np.int64)
    _tally(starts, lengths, terms, counts)
    return counts


def _prefixes(rows: Rows, levels: np.ndarray, longest_tail: float, n_jobs: int | None) -> _Prefixes:
    n_levels = int(levels.max()) + 1
    found = _Prefixes(
        np.empty(rows.size, np.int64),
        np.zeros(rows.size, np.int64),
        np.empty(len(rows.terms), np.uint32),
        np.empty(len(rows.terms), np.float32),
        np.zeros(rows.size, np.uint8),
        np.empty((rows.size, n_levels), np.float32),
    )
    arrays = rows.indptr, rows.terms, rows.values, rows.blank
    run_blocks(
        lambda span: _cut(*arrays, *span, levels, longest_tail, np.zeros(n_levels), found),
        spans(rows.size, _BLOCK),
        n_jobs,
    )
    return found


@kernel
def _tally(starts: Any, lengths: Any, terms: Any, counts: Any) -> None:
    unseen = np.uint32(len(counts) - 1)
    for row in range(len(lengths)):
        for term in terms[starts[row] : starts[row] + lengths[row]]:
            counts[min(term, unseen)] += 1


@kernel
def _cut(
    indptr: Any, terms: Any, values: Any, blank: Any, first: int, stop: int, levels: Any, longest_tail: float,
    squares: Any, found: Any,
) -> None:  # fmt: skip
    unseen, end = np.uint32(len(levels) - 1), np.uint64(indptr[first])
    for row in range(first, stop):
        found.starts[row] = end
        if blank[row]:
            continue
        entries, total = range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])), 0.0
        for p in entries:
            squares[levels[min(terms[p], unseen)]] += values[p] * values[p]
            total += values[p] * values[p]
        scale, rest, last = 1 / np.sqrt(total), 0.0, 0
        for level in range(len(squares) - 1, -1, -1):
            found.tails[row, level] = tail = np.sqrt(rest) * scale
            last = level if tail < longest_tail else last
            rest += squares[level]
            squares[level] = 0
        for p in entries:  # without a branch, which would be unpredictable
            level = levels[min(terms[p], unseen)]
            found.terms[end], found.values[end] = terms[p], abs(values[p]) * scale
            end += np.uint64((level > 0) & (level <= last))
        found.lengths[row], found.last_levels[row] = np.int64(end) - found.starts[row], last


@kernel
def _post(rows: Any, ends: Any, docs: Any, values: Any) -> None:
    for row in range(len(rows.lengths)):
        for p in range(rows.starts[row], rows.starts[row] + rows.lengths[row]):
            term = rows.terms[p]
            docs[ends[term]], values[ends[term]] = row, rows.values[p]
            ends[term] += 1


@kernel
def _probe(index: Any, first: int, stop: int, sums: Any, left: Any, right: Any) -> tuple[int, int]:
    """List candidates until room runs short. Returns the next query and their number."""
    queries, corpus, starts, docs, values, cosine, own = index
    found = 0
    for q in range(first, stop):
        if found + len(sums) >= len(left):
            return q, found
        entries = range(queries.starts[q], queries.starts[q] + queries.lengths[q])
        slack = 2e-7 * (queries.lengths[q] + 32)  # for float32
        bar, lowest = np.float32(max(_MARGIN - slack, 1e-30)), q + 1 if own else 0
        end = found
        for p in entries:
            a, term = queries.values[p], queries.terms[p]
            at = starts[term + 1] - 1
            while at >= starts[term] and docs[np.uint64(at)] >= lowest:
                doc = docs[np.uint64(at)]
                before = sums[doc]
                sums[doc] = after = before + a * values[np.uint64(at)]
                if after >= bar and before < bar:
                    right[end] = doc
                    end += 1
                at -= 1
        for n in range(found, end):
            row = right[n]
            level = min(queries.last_levels[q], corpus.last_levels[row])
            left[found], right[found] = q, row
            found += sums[row] + queries.tails[q, level] * corpus.tails[row, level] >= cosine - slack
        for p in entries:
            term = queries.terms[p]
            at = starts[term + 1] - 1
            while at >= starts[term] and docs[np.uint64(at)] >= lowest:
                sums[docs[np.uint64(at)]] = 0
                at -= 1
    return stop, found
