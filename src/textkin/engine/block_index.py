"""Search by whole blocks of scores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from textkin.engine import scan, top_k
from textkin.engine.results import Neighbors, Pairs, in_order, within_limit
from textkin.runtime.threads import run_blocks, spans

_QUERY_BLOCK = 512
_BLOCK_SCORES = 2**21


class BlockIndex:
    """For a similarity that is no sum over terms: `score(queries[a:b])` gives their float64 block."""

    def __init__(self, size: int, score: Callable[[Any], np.ndarray], n_jobs: int | None) -> None:
        self.size, self.score, self.n_jobs = size, score, n_jobs

    def nearest(self, queries: Any, k: int, own: bool) -> Neighbors:
        scores, indices = top_k.empty_heaps(len(queries), k)
        self._scan(
            queries,
            lambda rows, block: top_k.keep_best_of_block(block, rows.start, own, scores[rows], indices[rows]),
        )
        scores[indices < 0] = np.nan
        return Neighbors(indices, scores)

    def within(self, queries: Any, threshold: float, own: bool) -> Pairs:
        def keep(rows: slice, block: np.ndarray) -> Pairs:
            wanted = (block >= scan.on_grid(threshold, True)) & (block != 0)
            left, right = np.nonzero(np.triu(wanted, rows.start + 1) if own else wanted)
            return Pairs(left + rows.start, right, block[left, right])

        return in_order(self._scan(queries, within_limit(keep)))

    def block(self, queries: Any) -> np.ndarray:
        scores = np.empty((len(queries), self.size))
        self._scan(queries, scores.__setitem__)
        return scores

    def _scan(self, queries: Any, keep: Callable[[slice, np.ndarray], Any]) -> list[Any]:
        def work(rows: slice) -> Any:
            return keep(rows, scan.on_grid(np.ascontiguousarray(self.score(queries[rows])), True))

        height = min(max(1, _BLOCK_SCORES // max(1, self.size)), _QUERY_BLOCK)
        return run_blocks(work, [slice(*span) for span in spans(len(queries), height)], self.n_jobs)
