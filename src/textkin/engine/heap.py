"""The k best of a stream, as a heap with the worst on top. Of two equal keys the lower row is better."""

from typing import Any

from textkin.runtime.jit import inlined, kernel


@inlined
def _worse(key: float, row: int, other_key: float, other_row: int) -> bool:
    return (key < other_key) | ((key == other_key) & (row > other_row))


@kernel
def replace_worst(keys: Any, rows: Any, size: int, key: float, row: int) -> None:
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
def offer(keys: Any, rows: Any, key: float, row: int) -> None:
    if _worse(keys[0], rows[0], key, row):
        replace_worst(keys, rows, len(keys), key, row)


@kernel
def sort_best_first(keys: Any, rows: Any) -> None:
    for last in range(len(keys) - 1, 0, -1):
        key, row = keys[last], rows[last]
        keys[last], rows[last] = keys[0], rows[0]
        replace_worst(keys, rows, last, key, row)
