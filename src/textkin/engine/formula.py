"""A measure's arithmetic, and the three small loops compiled from it.

A score is finish(sums of term(a, b) over shared terms, a statistic of each row). Kernels rank by
*key*: the score of a similarity, or minus the score of a distance, so higher is always closer.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import float64, int64, uint16, uint32

from textkin.engine.intrinsics import prefetch
from textkin.runtime.jit import callback, inlined

PAD = 16
"""Term loops run over a whole number of vectors, so arrays have this much room after their end."""


def product(a: float, b: float) -> float:
    return a * b


def as_summed(shared: float, x: float, y: float) -> float:
    return shared


class Code(NamedTuple):
    """A compiled formula, as kernels take it. The first three are addresses."""

    accumulate: int
    finish: int
    exact: int
    setting: float
    epsilon: float
    lowest: float
    highest: float
    is_distance: bool
    needs_overlap: bool
    cancels: bool


@dataclass(frozen=True)
class Formula:
    term: Callable[..., Any]
    finish: Callable[..., float]
    bounds: tuple[float, float]
    is_distance: bool
    setting: float = 0.0
    gap: Callable[[float, float], float] | None = None
    """For a distance that is a plain sum over all terms: that form, which does not cancel."""
    squared: bool = False
    """`finish` and `gap` give the square of the score."""
    costly: bool = True
    """Whether `term` is worth a vectorised pass of its own."""
    symmetric: bool = False
    """True lets a self-join score each pair once."""
    favours_small_stats: bool = False
    """Among non-negative rows, a shared term brings two closer, and without one a smaller statistic does."""
    least_cosine: Callable[[float], float] | None = None
    """For a similarity: the least cosine of two rows that reach a given score. It allows prefix filtering."""

    @cached_property
    def n_sums(self) -> int:
        return int(np.size(self.term(np.float64(1), np.float64(2))))

    @cached_property
    def unrelated(self) -> float:
        """The score of a pair that kernels leave out."""
        return self.bounds[1] if self.is_distance else 0.0

    @cached_property
    def needs_overlap(self) -> bool:
        """Whether rows without a shared term always get the `unrelated` score, and can be skipped."""
        nothing = np.zeros(self.n_sums) if self.n_sums > 1 else np.float64(0)
        finish = with_setting(self.finish)
        probes = np.array([(1, 2), (3, 0.5), (1000, 7)])
        try:
            with np.errstate(all="ignore"):
                return all(finish(nothing, x, y, self.setting) == self.unrelated for x, y in probes)
        except ArithmeticError, ValueError:  # math.log(0) raises here, though not when compiled
            return False

    @property
    def is_plain_product(self) -> bool:
        """A similarity that is the dot product itself."""
        return self.term is product and self.finish is as_summed and not self.is_distance

    @cached_property
    def is_built_in(self) -> bool:
        """Only these go in the disk cache: a user's function can change without its file changing."""
        parts = self.term, self.finish, self.gap or self.term
        return all(part.__module__.startswith("textkin.") for part in parts)

    def key(self, score: float) -> float:
        score = math.copysign(score * score, score) if self.squared else score
        return -score if self.is_distance else score

    def to_scores(self, keys: np.ndarray) -> np.ndarray:
        """Turn keys into the measure's own units, in place."""
        if self.is_distance:
            np.subtract(0.0, keys, out=keys)
        return np.sqrt(keys, out=keys) if self.squared else keys


@inlined
def _add_one(sums: Any, i: int, part: Any, weight: Any) -> None:
    sums[0, i] += weight * sums.dtype.type(part)


@inlined
def _add_two(sums: Any, i: int, parts: Any, weight: Any) -> None:
    _add_one(sums, i, parts[0], weight)
    sums[1, i] += weight * sums.dtype.type(parts[1])


@inlined
def _add_three(sums: Any, i: int, parts: Any, weight: Any) -> None:
    _add_two(sums, i, parts, weight)
    sums[2, i] += weight * sums.dtype.type(parts[2])


@inlined
def _get_one(sums: Any, i: int) -> Any:
    return sums[0, i]


@inlined
def _get_two(sums: Any, i: int) -> Any:
    return sums[0, i], sums[1, i]


@inlined
def _get_three(sums: Any, i: int) -> Any:
    return sums[0, i], sums[1, i], sums[2, i]


ADD = {1: _add_one, 2: _add_two, 3: _add_three}
_GET = {1: _get_one, 2: _get_two, 3: _get_three}


@cache
def with_setting(finish: Callable[..., float]) -> Callable[..., float]:
    inlined(finish)
    if len(inspect.signature(finish).parameters) == 4:
        return finish

    def ignoring_setting(shared: Any, x: float, y: float, setting: float) -> float:
        return finish(shared, x, y)

    ignoring_setting.__qualname__ = finish.__qualname__
    return inlined(ignoring_setting)


@cache
def compile_formula(formula: Formula, dtype: type) -> Code:
    term, finish, n_sums = inlined(formula.term), with_setting(formula.finish), formula.n_sums
    sign, keep = -1 if formula.is_distance else 1, formula.is_built_in
    lowest, highest = sorted(float(formula.key(bound)) for bound in formula.bounds)
    gap = formula.gap and inlined(formula.gap)
    exact = _exact_over_union(gap, keep) if gap else _exact(term, finish, n_sums, sign, keep)
    return Code(
        accumulate=_accumulate(term, n_sums, formula.costly, dtype, keep).address,
        finish=_finish(finish, n_sums, sign, formula.needs_overlap, dtype, keep).address,
        exact=exact.address,
        setting=float(formula.setting),
        epsilon=float(np.finfo(dtype).eps),
        lowest=lowest,
        highest=highest,
        is_distance=formula.is_distance,
        needs_overlap=formula.needs_overlap,
        cancels=gap is not None,
    )


_ROW = uint32[::1], float64[::1]


@cache
def _accumulate(term: Any, n_sums: int, costly: bool, dtype: Any, keep: bool) -> Any:
    add, get = ADD[n_sums], _GET[n_sums]

    def accumulate(
        terms: Any, weights: Any, starts: Any, stops: Any, docs: Any, values: Any,
        size: int, full_size: int, sums: Any, parts: Any,
    ) -> float:  # fmt: skip
        """Add one query's terms to the sums of a tile's documents. Returns the postings visited."""
        one = dtype(1)
        visits: Any = 0
        for term_id in terms:  # so that the cache misses overlap
            start = starts[min(term_id, np.uint32(len(stops)))]
            prefetch(docs, start)
            prefetch(values, start)
        for p in range(len(terms)):
            if terms[p] >= len(stops):
                break  # unseen terms come last
            a, start = dtype(weights[p]), np.int64(starts[terms[p]])
            is_dense = starts[terms[p] + 1] - start == full_size
            count = size if is_dense else stops[terms[p]] - start
            visits += count
            column, rows = values[start:], docs[start:]
            if is_dense:
                for i in range(count):
                    present = column[i] == column[i]  # NaN marks a document without the term
                    add(sums, i, term(a, column[i] if present else a), one if present else dtype(0))
            elif costly:
                padded = (count + PAD - 1) & -PAD
                for s in range(n_sums):
                    for i in range(padded):
                        parts[s, i] = 0
                for i in range(padded):
                    add(parts, i, term(a, column[i]), one)
                for i in range(count):
                    add(sums, rows[i], get(parts, i), one)
            else:
                for i in range(count):
                    add(sums, rows[i], term(a, column[i]), one)
        return visits

    real = numba.from_dtype(dtype)
    postings = uint32[::1], uint32[::1], uint16[::1], real[::1]
    signature = float64(*_ROW, *postings, int64, int64, real[:, ::1], real[:, ::1])
    return callback(accumulate, signature, exact=dtype is np.float64, keep=keep)


@cache
def _finish(finish: Any, n_sums: int, sign: int, needs_overlap: bool, dtype: Any, keep: bool) -> Any:
    get = _GET[n_sums]

    def finish_all(sums: Any, stats: Any, count: int, stat: float, setting: float, keys: Any) -> float:
        """Turn sums into keys, and zero them for the next query. A NaN statistic marks a blank row."""
        for i in range(count):
            key = dtype(sign) * dtype(finish(get(sums, i), dtype(stat), stats[i], dtype(setting)))
            untouched = needs_overlap & (sums[0, i] == 0)
            for s in range(1, n_sums):
                untouched &= sums[s, i] == 0
            unrelated = untouched | ((sign > 0) & (key == 0))
            keys[i] = dtype(-np.inf) if unrelated | (stats[i] != stats[i]) | (key != key) else key
            for s in range(n_sums):
                sums[s, i] = 0
        return 0.0

    real = numba.from_dtype(dtype)
    signature = float64(real[:, ::1], real[::1], int64, float64, float64, real[::1])
    return callback(finish_all, signature, exact=dtype is np.float64, keep=keep)


_EXACT = float64(*_ROW, float64, *_ROW, float64, float64, float64[:, ::1])


@inlined
def _both_full(left: Any, right: Any) -> bool:
    """Whether two long rows both have every term up to their last, as embeddings do."""
    return 32 <= len(left) == len(right) and left[-1] == right[-1] == len(left) - 1


@cache
def _side_by_side(term: Any) -> Any:
    def sum_terms(a: Any, b: Any) -> float:
        """In four sums, which need not wait for each other."""
        s0 = s1 = s2 = s3 = 0.0
        for i in range(len(a) // 4):
            s0 += term(a[4 * i], b[4 * i])
            s1 += term(a[4 * i + 1], b[4 * i + 1])
            s2 += term(a[4 * i + 2], b[4 * i + 2])
            s3 += term(a[4 * i + 3], b[4 * i + 3])
        for i in range(len(a) & -4, len(a)):
            s0 += term(a[i], b[i])
        return (s0 + s1) + (s2 + s3)

    sum_terms.__qualname__ = f"sum_of_{term.__qualname__}"
    return inlined(sum_terms)


@cache
def _exact(term: Any, finish: Any, n_sums: int, sign: int, keep: bool) -> Any:
    add, get = ADD[n_sums], _GET[n_sums]
    is_product, dot = term is product, _side_by_side(inlined(product))

    def exact(left: Any, a: Any, x: float, right: Any, b: Any, y: float, setting: float, sums: Any) -> float:
        for s in range(n_sums):
            sums[s, 0] = 0
        i = j = 0
        if is_product and _both_full(left, right):
            sums[0, 0], i = dot(a, b), len(left)
        while i < len(left) and j < len(right):
            if left[i] == right[j]:
                add(sums, 0, term(a[i], b[j]), 1.0)
            i, j = i + (left[i] <= right[j]), j + (right[j] <= left[i])
        return sign * finish(get(sums, 0), x, y, setting)

    return callback(exact, _EXACT, exact=True, keep=keep)


@cache
def _exact_over_union(gap: Any, keep: bool) -> Any:
    sum_gaps = _side_by_side(gap)

    def exact(left: Any, a: Any, x: float, right: Any, b: Any, y: float, setting: float, sums: Any) -> float:
        if _both_full(left, right):
            return -sum_gaps(a, b)
        i, j, total = 0, 0, 0.0
        while i < len(left) or j < len(right):
            in_left = j == len(right) or (i < len(left) and left[i] <= right[j])
            in_right = i == len(left) or (j < len(right) and right[j] <= left[i])
            total += gap(a[i] if in_left else 0.0, b[j] if in_right else 0.0)
            i, j = i + in_left, j + in_right
        return -total

    return callback(exact, _EXACT, exact=True, keep=keep)
