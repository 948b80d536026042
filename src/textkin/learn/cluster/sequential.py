"""Improve partitions by moving one document at a time, many partitions in one pass over the rows.

The clusters' sums lie side by side in a table with a row per term, so one vector instruction scores
a term against many clusters, whichever partition they belong to.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.centres import add_entry_products
from textkin.engine.intrinsics import LANES
from textkin.engine.rows import Csr
from textkin.engine.tiles import aligned_zeros
from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import run_blocks, spans

_LEAST_GAIN = 1e-6  # the table is float32, so a smaller gain may be rounding error
_BLOCK_ROWS = 8192
_SQUARE, _OVERLAP, _SIZE, _VALUE = range(4)

Criterion = Callable[[Any, Any, Any, Any, Any], Any]
"""A cluster's part of the total to maximise, from Q = ‖its sum‖², T = its sum · the sum of all rows,
its size, the number of rows, and size^(α-1)."""


@inlined
def cosine(square: Any, overlap: Any, size: Any, n: Any, power: Any) -> Any:
    """The total cosine of the members to their centre."""
    return np.sqrt(np.abs(square))


def random_partitions(n: int, sizes: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """A column of n labels for each number of clusters in `sizes`, with clusters of equal size."""
    return np.stack([rng.permutation(n) % k for k in sizes], axis=1)


def row_kinds(rows: sp.csr_array) -> np.ndarray:
    """A number for each unit row, from 0 up, that only its copies share."""
    shadows = rows @ np.random.default_rng(0).standard_normal(rows.shape[1])
    return np.unique(shadows.round(12), return_inverse=True)[1]


def _cluster_sums(rows: Csr, columns: np.ndarray, width: int) -> np.ndarray:
    """A table with a row per term, where each row is added to its `columns`, one per partition."""
    table = aligned_zeros((rows.n_terms, -(-width // LANES) * LANES), np.float32)
    _add_rows(rows, np.ascontiguousarray(columns, np.uint32), table)
    return table


def improve(
    rows: sp.csr_array,
    labels: np.ndarray,
    rng: np.random.Generator,
    criterion: Criterion | None = cosine,
    max_iter: int = 100,
    tol: float = 0.0,
    alpha: float = 1.0,
) -> tuple[np.ndarray, int]:
    """Improve each column of `labels`, and return the new labels and the number of passes made.

    A column uses every label from 0 to its largest, and no cluster is emptied. Passes stop once at
    most the share `tol` of the labels change. A `criterion` needs rows of unit length. None stands for
    the sequential information bottleneck (Slonim, Friedman & Tishby 2002), whose rows sum to 1.
    """
    n, packed = rows.shape[0], Csr.of(rows)
    edges = np.concatenate([[0], np.cumsum(labels.max(axis=0) + 1)]).astype(np.uint32)
    columns = np.ascontiguousarray(labels + edges[:-1], np.uint32)
    table = _cluster_sums(packed, columns, int(edges[-1]))
    width = table.shape[1]
    stats = np.zeros((4, width))
    stats[_SIZE] = np.bincount(columns.ravel(), minlength=width)
    scratch = aligned_zeros((2, width), np.float32)
    visit: Any = _information_pass
    extra: tuple[np.ndarray, ...] = ()
    if criterion is not None:
        overlaps = rows @ rows.sum(axis=0, dtype=np.float64)
        powers = np.arange(n + 2.0).clip(min=1) ** (alpha - 1)
        stats[_SQUARE] = np.einsum("tc,tc->c", table, table, dtype=np.float64)
        stats[_OVERLAP] = np.bincount(columns.ravel(), np.repeat(overlaps, labels.shape[1]), width)
        square, overlap, size = stats[:_VALUE]
        with np.errstate(all="ignore"):  # the padding holds no clusters
            stats[_VALUE] = criterion(square, overlap, size, n, powers[size.astype(int)])
        visit, extra = _criterion_pass(criterion), (overlaps, powers, np.empty(width))

    def work(order: np.ndarray) -> int:
        return visit(packed, order, columns, edges, table, stats, scratch, *extra)

    passes = 0
    while passes < max_iter:
        passes += 1
        order = rng.permutation(n)
        moves = sum(run_blocks(work, [order[start:stop] for start, stop in spans(n, _BLOCK_ROWS)], 1))
        if moves <= tol * columns.size:
            break
    return (columns - edges[:-1]).astype(np.int64), passes


@kernel
def _add_rows(rows: Any, columns: Any, table: Any) -> None:
    for row in range(len(columns)):
        for p in range(rows.indptr[row], rows.indptr[row + 1]):
            for partition in range(columns.shape[1]):
                table[rows.terms[p], columns[row, partition]] += rows.values[p]


@inlined
def add_products(rows: Any, row: int, table: Any, products: Any) -> None:
    """Add the row's dot product with each column of the table."""
    add_entry_products(rows, rows.indptr[row], rows.indptr[row + 1], table, products)


@inlined
def _best(gains: Any, start: Any, stop: Any, own: Any) -> Any:
    best, bar = own, gains[own] + _LEAST_GAIN
    for c in range(start, stop):
        if gains[c] > bar:
            best, bar = c, gains[c]
    return best


@inlined
def _move(rows: Any, row: int, table: Any, source: Any, target: Any) -> None:
    for p in range(rows.indptr[row], rows.indptr[row + 1]):
        table[rows.terms[p], source] -= rows.values[p]
        table[rows.terms[p], target] += rows.values[p]


@cache
def _criterion_pass(criterion: Criterion) -> Any:
    def criterion_pass(
        rows: Any,
        order: Any,
        columns: Any,
        edges: Any,
        table: Any,
        stats: Any,
        scratch: Any,
        overlaps: Any,
        powers: Any,
        gains: Any,
    ) -> int:
        n, moves, dots = len(columns), 0, scratch[0]
        square, overlap, size, value = stats[_SQUARE], stats[_OVERLAP], stats[_SIZE], stats[_VALUE]
        for row in order:
            for c in range(len(dots)):
                dots[c] = 0
            add_products(rows, row, table, dots)
            t = overlaps[row]
            for c in range(len(dots)):
                power = powers[np.uint32(size[c] + 1)]
                gains[c] = criterion(square[c] + 2 * dots[c] + 1, overlap[c] + t, size[c] + 1, n, power)
                gains[c] -= value[c]
            for partition in range(columns.shape[1]):
                own = columns[row, partition]
                if size[own] == 1:
                    continue
                rest, power = square[own] - 2 * dots[own] + 1, powers[np.uint32(size[own] - 1)]
                gains[own] = value[own] - criterion(rest, overlap[own] - t, size[own] - 1, n, power)
                best = _best(gains, edges[partition], edges[partition + 1], own)
                if best != own:
                    for sign in (-1.0, 1.0):
                        c = own if sign < 0 else best
                        square[c] += sign * 2 * dots[c] + 1
                        overlap[c] += sign * t
                        size[c] += sign
                        value[c] = criterion(square[c], overlap[c], size[c], n, powers[np.uint32(size[c])])
                    _move(rows, row, table, own, best)
                    columns[row, partition] = best
                    moves += 1
        return moves

    return kernel(criterion_pass)


@inlined
def _rough_log2(x: Any) -> Any:
    """Within 0.001, from the exponent bits and a cubic in the rest: a third of a full logarithm's work."""
    bits = np.float32(x).view(np.int32)
    rest = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    linear = np.float32(np.int32(bits - (127 << 23))) * np.float32(2.0**-23)
    return linear + (rest - rest * rest) * (np.float32(0.4228) - np.float32(0.1592) * rest)


@kernel(reorder=True)
def _information_pass(
    rows: Any, order: Any, columns: Any, edges: Any, table: Any, stats: Any, scratch: Any
) -> int:
    """With f(s) = s·log s, a row x adds Σ [f(s + x) - f(s)] - [f(size + 1) - f(size)] to a cluster.

    f(s + x) - f(s) is x·log(s + θx) plus a constant, with θ between 1/e and 1/2. Taking 0.4 needs one
    logarithm, not two. In the row's own cluster θ - 1 leaves it out without touching the table.
    """
    moves, gains, shifts, size = 0, scratch[0], scratch[1], stats[_SIZE]
    for row in order:
        for c in range(len(shifts)):
            shifts[c] = 0.4
        for partition in range(columns.shape[1]):
            shifts[columns[row, partition]] = -0.6
        for c in range(len(gains)):
            gains[c] = -_rough_log2(size[c] + shifts[c] + 0.1)
        for p in range(rows.indptr[row], rows.indptr[row + 1]):
            x, sums = rows.values[p], table[rows.terms[p]]
            for c in range(len(gains)):
                gains[c] += x * _rough_log2(sums[c] + shifts[c] * x)
        for partition in range(columns.shape[1]):
            own = columns[row, partition]
            best = _best(gains, edges[partition], edges[partition + 1], own)
            if best != own and size[own] > 1:
                size[own] -= 1
                size[best] += 1
                _move(rows, row, table, own, best)
                columns[row, partition] = best
                moves += 1
    return moves
