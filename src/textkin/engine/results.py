"""What searches return, and how pairs are collected from kernels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from textkin.errors import InputError
from textkin.runtime.jit import kernel

MAX_PAIRS = 100_000_000


class Neighbors(NamedTuple):
    """A row per query, best first. Short rows are padded with index -1 and score NaN."""

    indices: np.ndarray
    scores: np.ndarray


class Pairs(NamedTuple):
    """Sorted by left, then right."""

    left: np.ndarray
    right: np.ndarray
    scores: np.ndarray


def in_order(found: list[Pairs]) -> Pairs:
    if not found:
        return Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
    left, right, scores = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(left << 32 | right, kind="stable")
    return Pairs(left[order], right[order], scores[order])


def within_limit(keep: Callable[..., Pairs]) -> Callable[..., Pairs]:
    """Copies make the number of pairs quadratic, so stop before they fill the memory."""
    sizes: list[int] = []

    def counted(*arguments: Any) -> Pairs:
        pairs = keep(*arguments)
        sizes.append(len(pairs.left))
        check_pair_count(sum(sizes))
        return pairs

    return counted


def check_pair_count(count: int) -> None:
    if count > MAX_PAIRS:
        raise InputError(
            f"over {MAX_PAIRS:,} pairs pass the threshold; tighten it, or remove duplicates first"
        )


def drain(keep: Callable[[int, Any], tuple[int, int]], n_queries: int, kind: Any, size: int) -> list[Any]:
    """Run a kernel that stops when its `size` places for (row, row, key) run short, until its block is done.

    `keep(queries done so far, room)` returns how many more it did, and how many places it filled.
    """
    found, room, done = [], kind(np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)), 0
    while done < n_queries:
        more, count = keep(done, room)
        if count:
            found.append(kind(*(column[:count].copy() for column in room)))
        done += more
    return found


def fill_with_lowest_rows(indices: np.ndarray, rows: np.ndarray, own: bool, wanted: np.ndarray) -> None:
    """Replace the -1 padding of the `wanted` lists with the first of `rows` that each lacks."""
    _fill(
        indices,
        np.asarray(rows[: indices.shape[1] + 1], np.int64),
        own,
        wanted,
        np.zeros(indices.shape[1] + 1, bool),
    )


@kernel
def _fill(indices: Any, spare: Any, own: bool, wanted: Any, is_listed: Any) -> None:
    for q in range(len(indices)):
        found = indices[q]
        if not wanted[q] or found[-1] >= 0:
            continue
        count = 0
        while found[count] >= 0:
            place = np.searchsorted(spare, found[count])
            if place < len(spare):
                is_listed[place] |= spare[place] == found[count]
            count += 1
        for place in range(len(spare)):
            if count < len(found) and not is_listed[place] and not (own and spare[place] == q):
                found[count] = spare[place]
                count += 1
            is_listed[place] = False
