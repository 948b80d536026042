"""Runs the 16-bit screen over a corpus's tiles, on every thread."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from textkin.engine import coarse_tiles, screen
from textkin.engine.formula import Formula
from textkin.engine.results import Neighbors, Pairs, drain, in_order, within_limit
from textkin.engine.rows import Rows
from textkin.engine.tiles import tile_spans
from textkin.runtime.threads import run_blocks, spans

_LEAST_ENTRIES, _MOST_ENTRIES, _MOST_QUERIES = 2**12, 2**17, 2**10
_SHORT_ROW = 12  # terms


def _is_unsigned(rows: Rows) -> bool:
    return rows.fits_float32 and len(rows.terms) < 2**31 and rows.values.min(initial=0) >= 0


class ScreenIndex:
    """Each search also returns a mask of the queries that it left undecided."""

    def __init__(self, rows: Rows, n_terms: int, formula: Formula, n_jobs: int | None) -> None:
        self.rows, self.n_terms, self.formula, self.n_jobs = rows, n_terms, formula, n_jobs
        self._highest = float(formula.bounds[1])
        self._idle_workspaces: list[screen.Workspace] = []

    def suits(self, queries: Rows, k: int) -> bool:
        return (
            self._suits_corpus and k <= screen.MOST_WANTED and (queries is self.rows or _is_unsigned(queries))
        )

    def nearest(self, queries: Rows, k: int, own: bool) -> tuple[Neighbors, np.ndarray]:
        indices, scores = np.empty((queries.size, k), np.int64), np.empty((queries.size, k))
        tiles, undecided = self._tiles, np.zeros(queries.size, bool)

        def keep(first: int, stop: int, workspace: screen.Workspace) -> None:
            indices[first:stop], scores[first:stop] = -1, np.nan
            for tile in tiles:
                arguments = queries, first, stop, self.rows, tile, workspace, own, self._highest
                screen.keep_nearest(*arguments, scores, indices, undecided)

        self._each_block(queries, keep)
        return Neighbors(indices, scores), undecided

    def within(self, queries: Rows, threshold: float, own: bool) -> tuple[Pairs, np.ndarray]:
        tiles, undecided = self._tiles, np.zeros(queries.size, bool)

        def keep(first: int, stop: int, workspace: screen.Workspace) -> Pairs:
            def resume(tile: coarse_tiles.CoarseTile, done: int, room: Pairs) -> Any:
                arguments = queries, first + done, stop, self.rows, tile, workspace, own, self._highest
                return screen.keep_within(*arguments, float(threshold), undecided, room)

            found = []
            for tile in tiles:
                if not own or tile.first + tile.size > first:
                    found += drain(partial(resume, tile), stop - first, Pairs, tile.size + 2**13)
            pairs = in_order(found)
            return Pairs(*(column[~undecided[pairs.left]] for column in pairs))

        return in_order(self._each_block(queries, within_limit(keep))), undecided

    def _each_block(self, queries: Rows, keep: Callable[[int, int, screen.Workspace], Any]) -> list[Any]:
        def work(span: tuple[int, int]) -> Any:
            try:  # a workspace has a place for every term, too much to make for each query
                workspace = self._idle_workspaces.pop()
            except IndexError:
                workspace = screen.new_workspace(coarse_tiles.width_for(self._tiles[0].size), self.n_terms)
            result = keep(*span, workspace)
            self._idle_workspaces.append(workspace)
            return result

        # Enough blocks to share out evenly; each worth handing to a thread, and short enough for Ctrl-C.
        entries = min(max(len(queries.terms) // 16, _LEAST_ENTRIES), _MOST_ENTRIES)
        height = queries.size * entries // (len(queries.terms) + 1) + 1
        return run_blocks(work, spans(queries.size, min(height, _MOST_QUERIES)), self.n_jobs)

    @cached_property
    def _suits_corpus(self) -> bool:
        return self.formula.is_plain_product and self.rows.size > 0 and _is_unsigned(self.rows)

    @cached_property
    def _tiles(self) -> list[coarse_tiles.CoarseTile]:
        # Short texts touch few sums, so what they pay for is the number of tiles.
        is_short = len(self.rows.terms) < _SHORT_ROW * self.rows.size
        layout = tile_spans(self.rows, self.n_terms, coarse_tiles.TILE_SIZE * (3 if is_short else 1))
        return run_blocks(
            partial(coarse_tiles.coarse_tile, self.rows, n_terms=self.n_terms), layout, self.n_jobs
        )
