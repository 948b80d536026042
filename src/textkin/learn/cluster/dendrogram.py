"""Hierarchical agglomerative clustering of weighted items, on one triangle of their distances."""

import math
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.intrinsics import prefetch
from textkin.learn.cluster.density import components, in_order_of_appearance
from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import spans

LINKAGES = ("average", "single", "complete", "weighted", "ward")
_AVERAGE, _SINGLE, _COMPLETE, _WEIGHTED, _WARD = range(len(LINKAGES))
_MOST_IN_FLOAT64 = 8_192
_CHUNK, _LOOK_AHEAD = 64, 32


class Merges(NamedTuple):
    """Step i joins two clusters, named by their lowest items, left[i] < right[i]. Heights never fall."""

    left: np.ndarray
    right: np.ndarray
    heights: np.ndarray

    def cut(self, k: int) -> np.ndarray:
        """The labels when k clusters are left."""
        n = len(self.left) + 1
        done = slice(max(0, n - k))
        return in_order_of_appearance(components(n, self.left[done], self.right[done]))

    def linkage_matrix(self) -> np.ndarray:
        """As `scipy.cluster.hierarchy.linkage` returns it."""
        n = len(self.left) + 1
        nodes, sizes, rows = list(range(n)), [1] * n, []
        for step, (a, b, height) in enumerate(zip(*(column.tolist() for column in self), strict=True)):
            sizes[a] += sizes[b]
            rows.append([*sorted([nodes[a], nodes[b]]), height, sizes[a]])
            nodes[a] = n + step
        return np.array(rows, np.float64).reshape(-1, 4)


class Triangle:
    """The distances between n items; that of i < j is at values[offsets[i] + j]. Large ones are float32."""

    def __init__(self, n: int) -> None:
        rows = np.arange(n)
        self.offsets = rows * (2 * n - rows - 3) // 2 - 1
        self.values = np.empty(n * (n - 1) // 2, np.float64 if n <= _MOST_IN_FLOAT64 else np.float32)

    def store(self, first_row: int, first_column: int, distances: np.ndarray) -> None:
        """Take a block of the square matrix. What lies on or below the diagonal is ignored."""
        _store(self.values, self.offsets, first_row, first_column, np.ascontiguousarray(distances))

    def merge(self, sizes: np.ndarray, linkage: str) -> Merges:
        """Join the closest two clusters until one is left. It overwrites the distances.

        For Ward they must be squared, and for items of sizes a and b multiplied by 2ab/(a + b).
        """
        n, dtype = len(sizes), self.values.dtype
        merges = Merges(np.empty(n - 1, np.int64), np.empty(n - 1, np.int64), np.empty(n - 1))
        state = (
            sizes.astype(np.float64), np.arange(n), np.zeros(n, dtype), np.full(n, -1), np.zeros(n, dtype)
        )  # fmt: skip
        for first, stop in spans(n - 1, 512):  # short calls keep Ctrl-C prompt
            _merge(self.values, self.offsets, LINKAGES.index(linkage), first, stop, *state, *merges)
        heights = np.maximum.accumulate(merges.heights)  # rounding can lower one by an ulp
        return merges._replace(heights=np.sqrt(heights) if linkage == "ward" else heights)


@kernel
def _store(values: Any, offsets: Any, first_row: int, first_column: int, distances: Any) -> None:
    for i in range(len(distances)):
        skipped = max(0, first_row + i + 1 - first_column)
        source, target = distances[i, skipped:], values[offsets[first_row + i] + first_column + skipped :]
        for j in range(len(source)):
            target[j] = source[j]


@inlined
def _lowest(values: Any, gone: Any) -> tuple[int, Any]:
    """The first place where values + gone is least, and that sum. Testing a chunk at once vectorises."""
    place, least = 0, values[0] + gone[0]
    for start in range(0, len(values), _CHUNK):
        some, some_gone = values[start : start + _CHUNK], gone[start : start + _CHUNK]
        is_lower = False
        for i in range(len(some)):
            is_lower |= some[i] + some_gone[i] < least
        if is_lower:
            for i in range(len(some)):
                if some[i] + some_gone[i] < least:
                    place, least = start + i, some[i] + some_gone[i]
    return place, least


@inlined
def _place(offsets: Any, i: int, j: int) -> Any:
    return np.uint64(offsets[np.uint64(min(i, j))] + max(i, j))


@inlined
def _remove(ascending: Any, item: int) -> None:
    lower = 0
    for i in range(len(ascending)):
        lower += ascending[i] < item
    rest = ascending[lower:]
    for i in range(len(rest) - 1):
        rest[i] = rest[i + 1]


@inlined
def _combined(linkage: int, x: float, y: float, between: float, a: float, b: float, other: float) -> float:
    """Lance and Williams: a third cluster's distance to the union of two, of sizes a and b, at x and y."""
    if linkage == _AVERAGE:
        return x + (y - x) * (b / (a + b))  # exactly x where y equals it
    if linkage == _SINGLE:
        return min(x, y)
    if linkage == _COMPLETE:
        return max(x, y)
    if linkage == _WEIGHTED:
        return (x + y) / 2
    return max(between, ((a + other) * x + (b + other) * y - other * between) / (a + b + other))


@kernel
def _merge(
    values: Any, offsets: Any, linkage: int, first: int, stop: int,
    sizes: Any, alive: Any, bounds: Any, partners: Any, gone: Any, left: Any, right: Any, heights: Any,
) -> None:  # fmt: skip
    """Müllner's generic algorithm. `gone` is infinite for a cluster that has joined a lower one.

    bounds[i] is at most the distance from i to any higher cluster, and no merge can bring one closer. So a
    row is searched again only when its bound is the least of all and its partner no longer meets it.
    """
    n = len(sizes)
    bounds[n - 1] = math.inf
    for step in range(first, stop):
        while True:
            a, height = _lowest(bounds, gone)
            b = partners[a]
            if b > a and gone[b] == 0 and values[offsets[a] + b] <= height:
                break
            place, bounds[a] = _lowest(values[offsets[a] + a + 1 : offsets[a] + n], gone[a + 1 :])
            partners[a] = a + 1 + place
        left[step], right[step], heights[step] = a, b, height
        _remove(alive[: n - step], b)
        size_a, size_b, others = sizes[a], sizes[b], alive[: n - step - 1]
        for i in range(len(others)):
            # Above a cluster's own row its distances lie in a column, and each is a cache miss.
            ahead = others[min(i + _LOOK_AHEAD, len(others) - 1)]
            if ahead < b:
                prefetch(values, offsets[np.uint64(ahead)] + b)
            if ahead < a:
                prefetch(values, offsets[np.uint64(ahead)] + a)
            other = others[i]
            if other != a:
                to_a, to_b = _place(offsets, a, other), _place(offsets, b, other)
                x, y = np.float64(values[to_a]), np.float64(values[to_b])
                values[to_a] = _combined(linkage, x, y, height, size_a, size_b, sizes[np.uint64(other)])
        sizes[a], gone[b] = size_a + size_b, math.inf
