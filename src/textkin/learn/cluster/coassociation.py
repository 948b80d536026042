"""One clustering from many: average link on how often each two documents were put together."""

import logging
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.groups import group_sums
from textkin.errors import InputError
from textkin.evaluate.cohesion import ensemble_codes, indicators
from textkin.learn.cluster.dendrogram import Merges, Triangle
from textkin.learn.cluster.density import in_order_of_appearance
from textkin.runtime.jit import kernel
from textkin.runtime.settings import check_whole
from textkin.runtime.threads import run_blocks, spans

log = logging.getLogger("textkin")

MAX_PATTERNS = 20_000
_BLOCK_SCORES = 2**20


def consensus_labels(
    labelings: Any, n_clusters: int | None = None, *, n_jobs: int | None = None
) -> np.ndarray:
    """The consensus of several labellings of the same documents, by the binary method (Mimaroglu & Yagci).

    Without `n_clusters`, the DICLENS rule picks the cut. Documents that every labelling treats alike stay
    together, and one that is -1 in all stays -1. Past 20,000 distinct patterns of labels, the commonest
    are clustered, and each of the rest joins the cluster that it agrees with most.
    """
    codes = ensemble_codes(labelings)
    if n_clusters is not None and check_whole("n_clusters", n_clusters) > len(codes):
        raise InputError(f"n_clusters={n_clusters} is more than the number of documents, {len(codes)}")
    return combine(codes, n_clusters, n_jobs)


def combine(
    codes: np.ndarray, n_clusters: int | None, n_jobs: int | None, largest_share: float = 1
) -> np.ndarray:
    """From `ensemble_codes`. The DICLENS rule avoids cuts where one cluster exceeds `largest_share`."""
    labels, kept = np.full(len(codes), -1), np.flatnonzero((codes >= 0).any(axis=1))
    if not len(kept):
        return labels
    _, firsts, places, counts = np.unique(codes[kept], True, True, True, axis=0)
    patterns = codes[kept[firsts]]
    chosen = np.lexsort([np.random.default_rng(0).permutation(len(counts)), -counts])[:MAX_PATTERNS]
    chosen = chosen[np.argsort(firsts[chosen])]
    merges, ensemble = _average_link(patterns[chosen], counts[chosen], n_jobs), indicators(patterns)
    weighted = sp.csr_array(ensemble[chosen] * counts[chosen, None])
    found = merges.cut(n_clusters or _diclens_count(merges, weighted, counts[chosen], largest_share))
    by_pattern = np.empty(len(patterns), np.int64)
    if len(chosen) < len(patterns):
        log.info("The consensus is that of the %s commonest patterns of labels.", f"{MAX_PATTERNS:,}")
        shares = sp.csc_array(
            group_sums(weighted, found, found.max() + 1)[0].T / np.bincount(found, counts[chosen])
        )
        for first, stop in spans(len(patterns), max(1, _BLOCK_SCORES // shares.shape[1])):
            votes = (ensemble[first:stop] @ shares).toarray()
            by_pattern[first:stop] = np.where(votes.any(axis=1), votes.argmax(axis=1), -1)
    by_pattern[chosen] = found
    labels[kept] = by_pattern[places]
    return in_order_of_appearance(labels)


def _average_link(patterns: np.ndarray, counts: np.ndarray, n_jobs: int | None) -> Merges:
    n, columns, triangle = len(patterns), np.ascontiguousarray(patterns.T, np.int32), Triangle(len(patterns))

    def store(span: tuple[int, int]) -> None:
        together = np.zeros((span[1] - span[0], n - span[0]), np.int32)
        _count_together(columns, span[0], together)
        triangle.store(span[0], span[0], 1 - together / len(columns))

    run_blocks(store, spans(n, max(1, _BLOCK_SCORES // n)), n_jobs)
    return triangle.merge(counts, "average")


@kernel
def _count_together(columns: Any, first: int, together: Any) -> None:
    for i in range(len(together)):
        for labels in columns:
            own, others = labels[first + i], labels[first:]
            if own >= 0:
                for j in range(len(others)):
                    together[i, j] += others[j] == own


def _diclens_count(merges: Merges, overlaps: sp.csr_array, counts: np.ndarray, largest_share: float) -> int:
    """The cut where mean ICS less mean ECS, each scaled to 0..1 over the cuts, is greatest.

    Row c of `overlaps` counts cluster c's members in each cluster of the ensemble. With p_c that row over
    the cluster's size, the ECS term of two clusters is p_c·p_d, so c adds p_c·(the sum of the other rows).
    """
    n = len(counts)
    if n < 3:
        return n
    rows = [(overlaps.indices[e], overlaps.data[e]) for e in map(slice, overlaps.indptr, overlaps.indptr[1:])]
    sizes, total = counts.astype(np.float64), np.zeros(overlaps.shape[1])
    sums = np.zeros(2)

    def count(cluster: int, sign: int) -> None:
        (terms, overlap), size = rows[cluster], sizes[cluster]
        shares = overlap / size
        total[terms] -= shares * (sign < 0)
        sums[0] += sign * (overlap @ (overlap - 1)) / max(size * (size - 1), 1)
        sums[1] += sign * (shares @ total[terms])
        total[terms] += shares * (sign > 0)

    for cluster in range(n):
        count(cluster, 1)
    history, fewest, most = [sums.copy()], n, max(largest_share * counts.sum(), counts.max())
    for a, b in zip(merges.left[:-1], merges.right[:-1], strict=True):
        count(a, -1)
        count(b, -1)
        terms, places = np.unique(np.append(rows[a][0], rows[b][0]), return_inverse=True)
        rows[a], sizes[a] = (
            (terms, np.bincount(places, np.append(rows[a][1], rows[b][1]))),
            sizes[a] + sizes[b],
        )
        count(a, 1)
        history.append(sums.copy())
        fewest -= sizes.max() <= most
    k = np.arange(2, n + 1)
    means = np.round(np.array(history[::-1]) / np.column_stack([k, k * (k - 1) / 2]), 9)
    ics, ecs = ((means - means.min(axis=0)) / np.maximum(np.ptp(means, axis=0), 1e-9)).T
    return int(fewest + np.argmax((ics - ecs)[k >= fewest]))
