"""Scores of rows against a few centres, which are stored term by term so one vector serves many."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.formula import ADD, Formula, compile_formula, product
from textkin.engine.intrinsics import (
    LANES,
    add_scaled,
    best_product,
    call,
    load_lanes,
    same_lanes,
    store_lanes,
)
from textkin.engine.rows import Rows, end_of_known
from textkin.engine.tiles import aligned_zeros
from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import run_blocks, spans

_BLOCK_SCORES = 2**16
_BLOCK_PRODUCTS = 2**20  # fewer are not worth a thread


class CentreTable(NamedTuple):
    """Centre c has scales[c] * values[term, c], and each term's part of a sum counts shares[term, c] times.

    A plain dot product needs no shares. Columns past the last centre are padding.
    """

    values: np.ndarray
    shares: np.ndarray
    scales: np.ndarray
    stats: np.ndarray


def precision(formula: Formula, *rows: Rows) -> type:
    """Nothing is scored twice here, so a formula that cancels needs float64 throughout."""
    return np.float32 if formula.gap is None and all(part.fits_float32 for part in rows) else np.float64


def empty_table(n_terms: int, k: int, dtype: type, with_shares: bool) -> CentreTable:
    step = 8 if with_shares else LANES
    width = -(-k // step) * step
    shares = aligned_zeros((n_terms if with_shares else 0, width), dtype)
    return CentreTable(aligned_zeros((n_terms, width), dtype), shares, np.ones(k, dtype), np.zeros(k, dtype))


def build_table(
    centres: Rows, shares: np.ndarray | None, n_terms: int, formula: Formula, dtype: type
) -> CentreTable:
    table = empty_table(n_terms, centres.size, dtype, formula.term is not product)
    cells = centres.terms, np.repeat(np.arange(centres.size), np.diff(centres.indptr))
    table.values[cells] = centres.values if shares is None or len(table.shares) else centres.values * shares
    if len(table.shares):
        table.shares[cells] = 1 if shares is None else shares
    table.stats[:] = np.where(centres.blank, np.nan, centres.stats)
    return table


@inlined
def _add_to_lanes(total: Any, rows: Any, start: int, stop: int, table: Any, lane: int) -> Any:
    for p in range(np.uint64(start), np.uint64(stop)):
        total = add_scaled(total, rows.values[p], load_lanes(table, rows.terms[p] * table.shape[1] + lane))
    return total


@inlined
def add_entry_products(rows: Any, start: int, stop: int, table: Any, products: Any) -> None:
    """Add the dot product of a row's entries, start to stop, with each column of a term-major table."""
    for lane in range(0, table.shape[1], LANES):
        store_lanes(products, lane, _add_to_lanes(load_lanes(products, lane), rows, start, stop, table, lane))


@inlined
def _sum_products(rows: Any, start: int, stop: int, table: Any, sums: Any) -> None:
    add_entry_products(rows, start, stop, table.values, sums)
    for c in range(len(table.scales)):
        sums[0, c] *= table.scales[c]


@cache
def _scorer(term: Any, n_sums: int, keep: bool) -> Any:
    add = ADD[n_sums]

    def sum_terms(rows: Any, start: int, stop: int, table: Any, sums: Any) -> None:
        for p in range(start, stop):
            a = sums.dtype.type(rows.values[p])
            values, shares = table.values[rows.terms[p]], table.shares[rows.terms[p]]
            for c in range(len(values)):
                if shares[c] != 0:
                    add(sums, c, term(a, values[c]), shares[c])

    fill = _sum_products if term is product else inlined(sum_terms)

    def score_rows(code: Any, rows: Any, first: int, table: Any, sums: Any, keys: Any) -> None:
        for n in range(len(keys)):
            row = first + n
            fill(rows, rows.indptr[row], end_of_known(rows, row, len(table.values)), table, sums)
            call(code.finish, (sums, table.stats, len(table.stats), rows.stats[row], code.setting, keys[n]))
            for c in range(keys.shape[1] if rows.blank[row] else 0):
                keys[n, c] = -np.inf

    return kernel(score_rows, keep=keep)


def _reduce_keys(formula: Formula, rows: Rows, table: CentreTable, n_jobs: int | None, reduce: Any) -> None:
    dtype: Any = table.values.dtype.type
    k = len(table.stats)
    code = compile_formula(formula, dtype)
    score_rows = _scorer(inlined(formula.term), formula.n_sums, formula.is_built_in)

    def work(span: tuple[int, int]) -> None:
        keys = np.empty((span[1] - span[0], k), dtype)
        score_rows(
            code, rows, span[0], table, aligned_zeros((formula.n_sums, table.values.shape[1]), dtype), keys
        )
        reduce(slice(*span), keys)

    run_blocks(work, spans(rows.size, max(64, _BLOCK_SCORES // table.values.shape[1])), n_jobs)


def _to_scores(formula: Formula, keys: np.ndarray) -> np.ndarray:
    lowest, highest = sorted(map(formula.key, formula.bounds))
    keys[keys == -np.inf] = formula.key(formula.unrelated)
    return formula.to_scores(np.clip(keys, lowest, highest, out=keys))


def centre_scores(formula: Formula, rows: Rows, table: CentreTable, n_jobs: int | None) -> np.ndarray:
    keys = np.empty((rows.size, len(table.stats)))
    _reduce_keys(formula, rows, table, n_jobs, keys.__setitem__)
    return _to_scores(formula, keys)


def closest_centres(
    formula: Formula, rows: Rows, table: CentreTable, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's closest centre and its score; -1 for a row that matches none."""
    labels, best = np.empty(rows.size, np.int64), np.empty(rows.size)
    if formula.is_plain_product:
        scales = np.zeros(table.values.shape[1], table.values.dtype)
        scales[: len(table.scales)] = np.where(np.isnan(table.stats), 0, table.scales)
        n_blocks = max(1, min(len(rows.terms) * len(scales) // _BLOCK_PRODUCTS, 16 + rows.size // 2**12))
        blocks = spans(rows.size, rows.size // n_blocks + 1)
        run_blocks(
            lambda span: _pick_by_products(rows, *span, table.values, scales, labels, best), blocks, n_jobs
        )
    else:
        _reduce_keys(
            formula, rows, table, n_jobs, lambda block, keys: _pick_best(keys, labels[block], best[block])
        )
    return labels, _to_scores(formula, best)


@kernel
def _pick_by_products(
    rows: Any, first: int, stop: int, table: Any, scales: Any, labels: Any, best: Any
) -> None:
    """The scores never leave the registers, which on short texts halves the time."""
    zero = table.dtype.type(0)
    for row in range(first, stop):
        label, key, end = -1, zero - np.inf, end_of_known(rows, row, len(table))
        for lane in range(0, 0 if rows.blank[row] else len(scales), LANES):
            products = _add_to_lanes(same_lanes(zero), rows, rows.indptr[row], end, table, lane)
            found, place = best_product(products, load_lanes(scales, lane))
            label, key = (lane + place, found) if found > key else (label, key)
        labels[row], best[row] = label, key


@kernel
def _pick_best(keys: Any, labels: Any, best: Any) -> None:
    for n in range(len(keys)):
        label, key = -1, keys.dtype.type(-np.inf)
        for c in range(keys.shape[1]):
            label, key = (c, keys[n, c]) if keys[n, c] > key else (label, key)
        labels[n], best[n] = label, key


class RunningSums:
    """Each cluster's sum of rows. Few rows change cluster in an iteration, so only they cost anything.

    The sums drift by a few roundings, so compute final centres afresh.
    """

    def __init__(self, rows: Rows, n_terms: int, k: int, dtype: type) -> None:
        self._rows = rows
        self.table = empty_table(n_terms, k, dtype, with_shares=False)
        self._labels = np.full(rows.size, -1, np.int64)
        self.totals, self.squares = np.zeros(k), np.zeros(k)

    def move_to(self, labels: np.ndarray) -> None:
        self.move(self._rows, self._labels, labels)

    def move(self, rows: Rows, old: np.ndarray, new: np.ndarray) -> None:
        """Take rows out of their `old` clusters and add them to the `new`. `old` is updated."""
        _move(rows.indptr, rows.terms, rows.values, old, new, self.table.values, self.totals, self.squares)


@kernel(reorder=True)
def _move(
    indptr: Any, terms: Any, values: Any, old: Any, new: Any, table: Any, totals: Any, squares: Any
) -> None:
    for row in range(len(old)):
        if old[row] == new[row]:
            continue
        for cluster, sign in ((old[row], -1.0), (new[row], 1.0)):
            if cluster >= 0:
                total = square = 0.0
                for p in range(indptr[row], indptr[row + 1]):
                    before = np.float64(table[terms[p], cluster])
                    table[terms[p], cluster] = before + sign * values[p]
                    after = np.float64(table[terms[p], cluster])
                    total += after - before
                    square += (after - before) * (after + before)
                totals[cluster] += total
                squares[cluster] += square
        old[row] = new[row]
