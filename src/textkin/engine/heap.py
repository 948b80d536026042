"""The k best of a stream, as a heap with the worst on top. Of two equal keys the lower row is better.

A short heap is kept fully sorted, which mispredicts fewer branches.
"""

from typing import Any

from textkin.runtime.jit import inlined, kernel

_SHORT = 24


@inlined
def _worse(key: float, row: int, other_key: float, other_row: int) -> bool:
    return (key < other_key) | ((key == other_key) & (row > other_row))


@kernel
def _sift(keys: Any, rows: Any, size: int, key: float, row: int) -> None:
    at, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _worse(keys[child + 1], rows[child + 1], keys[child], rows[child])
        if not _worse(keys[child], rows[child], key, row):
            break
        keys[at], rows[at] = keys[child], rows[child]
        at, child = child, 2 * child + 1
    keys[at], rows[at] = key, row


@inlined
def replace_worst(keys: Any, rows: Any, key: float, row: int) -> None:
    if len(keys) > _SHORT:
        _sift(keys, rows, len(keys), key, row)
        return
    at = 0
    while at + 1 < len(keys) and _worse(keys[at + 1], rows[at + 1], key, row):
        keys[at], rows[at] = keys[at + 1], rows[at + 1]
        at += 1
    keys[at], rows[at] = key, row


@inlined
def offer(keys: Any, rows: Any, key: float, row: int) -> None:
    if _worse(keys[0], rows[0], key, row):
        replace_worst(keys, rows, key, row)


@kernel
def sort_best_first(keys: Any, rows: Any) -> None:
    is_sorted = len(keys) <= _SHORT
    for first in range(len(keys) // 2 if is_sorted else len(keys) - 1):
        last = len(keys) - 1 - first
        key, row = keys[last], rows[last]
        if is_sorted:
            keys[last], rows[last], keys[first], rows[first] = keys[first], rows[first], key, row
        else:
            keys[last], rows[last] = keys[0], rows[0]
            _sift(keys, rows, last, key, row)
