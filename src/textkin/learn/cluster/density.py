"""Clusters as connected groups of core documents, which DBSCAN and shared neighbours both seek."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from textkin.runtime.jit import inlined, kernel

log = logging.getLogger("textkin")

MIN_SAMPLES = 5


def components(n: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The lowest of the n items that links connect with each."""
    roots = np.arange(n)
    _join(np.ascontiguousarray(left, np.int64), np.ascontiguousarray(right, np.int64), roots)
    return roots


@inlined
def _root(parents: Any, item: Any) -> Any:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _join(left: Any, right: Any, parents: Any) -> None:
    """A parent is never higher than its child, so one ascending pass then leads each item to its root."""
    for link in range(len(left)):
        a, b = _root(parents, left[link]), _root(parents, right[link])
        parents[a if a > b else b] = b if a > b else a
    for item in range(len(parents)):
        parents[item] = parents[parents[item]]


def in_order_of_appearance(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 by their first members. -1 stays."""
    numbered, kept = np.full(len(labels), -1), labels >= 0
    _, firsts, groups = np.unique(labels[kept], return_index=True, return_inverse=True)
    numbered[kept] = firsts.argsort().argsort()[groups]
    return numbered


def core_groups(links: np.ndarray, counts: np.ndarray, min_samples: int) -> np.ndarray:
    """The connected group of each core document, and -1 for the others.

    Row i of `links` lists the documents within reach of i, and -1s. Document i stands for counts[i] copies.
    """
    is_core = counts + np.append(counts, 0)[links].sum(axis=1) >= min_samples
    rows, places = np.nonzero(is_core[:, None] & np.append(is_core, False)[links])
    return np.where(is_core, components(len(links), rows, links[rows, places]), -1)


def with_borders(groups: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Labels from `core_groups`: another document joins the first cluster that it links to."""
    labels = in_order_of_appearance(groups)
    return np.where(labels >= 0, labels, first_linked(labels, links))


def first_linked(labels: np.ndarray, links: np.ndarray) -> np.ndarray:
    """The lowest label other than -1 among each row's links, or -1."""
    return np.append(labels, -1).astype(np.uint64)[links].min(axis=1).astype(np.int64)  # -1 wraps to the top


def tuned(min_samples: int | None, tune: Callable[[int], tuple[Any, np.ndarray]]) -> tuple[int, Any]:
    """`min_samples`, and the threshold from `tune(min_samples)`, which also gives the labels.

    By default it is 5, or else 3 or 2 if only that finds several clusters.
    """
    tried = []
    for value in (MIN_SAMPLES, 3, 2) if min_samples is None else (min_samples,):
        threshold, labels = tune(value)
        if labels.max() > 0:
            return value, threshold
        tried.append((value, threshold))
    return tried[0]


def remark_on_noise(labels: np.ndarray, counts: np.ndarray, advice: str) -> None:
    if (share := counts[labels < 0].sum() / counts.sum()) > 0.9:
        log.warning("%.0f%% of the documents are noise; %s, or try another measure.", 100 * share, advice)
