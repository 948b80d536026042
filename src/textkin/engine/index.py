"""The engine's questions about a corpus: the k nearest, the pairs within a threshold, a dense block."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from textkin.engine import scan, top_k
from textkin.engine.formula import Code, Formula, compile_formula, product
from textkin.engine.prefix import PrefixFilter, prefix_filter
from textkin.engine.results import (
    Neighbors,
    Pairs,
    check_pair_count,
    drain,
    fill_with_lowest_rows,
    in_order,
    within_limit,
)
from textkin.engine.rows import Rows, to_dense
from textkin.engine.screen_index import ScreenIndex
from textkin.engine.tiles import (
    Scratch,
    Tile,
    build_tile,
    growing,
    new_scratch,
    tile_size,
    tile_spans,
    with_reserves,
)
from textkin.runtime.threads import run_blocks, single_threaded_blas, spans

_QUERY_BLOCK = 512
_BLAS_TILE = 1024
_DENSE_SHARE = 0.25
_FEW_TOUCHED = 0.1
_SMALLEST_BATCH = 1024
_WORTH_MIRRORING = 2**17  # entries; in a smaller join the bookkeeping costs more than it saves
_LOOKUP_SHARE = 64  # a table over all terms pays for itself from one query term per this many


class TileArguments(NamedTuple):
    """What every scanning kernel takes first."""

    code: Code
    queries: Rows
    first: int
    corpus: Rows
    tile: Tile
    products: np.ndarray
    scratch: Scratch


class SearchIndex(Protocol):
    """`own` says that the queries are the corpus: a row is not its own neighbour, and left < right."""

    def nearest(self, queries: Any, k: int, own: bool) -> Neighbors: ...
    def within(self, queries: Any, threshold: float, own: bool) -> Pairs: ...
    def block(self, queries: Any) -> np.ndarray: ...


def _drain(keep: Any, arguments: TileArguments, settings: tuple[Any, ...], kind: Any, size: int) -> list[Any]:
    code, queries, first, corpus, tile, products, scratch = arguments

    def resume(done: int, room: Any) -> Any:
        return keep(code, queries, first + done, corpus, tile, products[done:], scratch, *settings, room)

    return drain(resume, len(products), kind, size)


def _offer_tiles(
    own: bool, heaps: top_k.Heaps, mirror_below: int, block: slice, tiles: Iterator[TileArguments]
) -> list[top_k.Mirrored]:
    found = []
    for one in tiles:
        size = one.tile.size + 2**13 if mirror_below else 0
        found += _drain(top_k.keep_nearest, one, (own, heaps, mirror_below), top_k.Mirrored, size)
    return found


class VectorIndex:
    """An inverted index. Dense rows under a dot product go through BLAS instead."""

    def __init__(self, rows: Rows, n_terms: int, formula: Formula, n_jobs: int | None) -> None:
        self.rows, self.n_terms, self.formula, self.n_jobs = rows, n_terms, formula, n_jobs
        self._blas = formula.term is product and len(rows.terms) > _DENSE_SHARE * rows.size * n_terms
        self._tiles: dict[type, list[Tile]] = {}
        self._screen = ScreenIndex(rows, n_terms, formula, n_jobs)

    def nearest(self, queries: Rows, k: int, own: bool) -> Neighbors:
        if self._blas or not self._screen.suits(queries, k):
            return self._scan_nearest(queries, k, own)
        found, undecided = self._screen.nearest(queries, k, own)
        if undecided.any():
            again = self._scan_nearest(queries._replace(blank=~undecided), k, own)
            found.indices[undecided], found.scores[undecided] = (part[undecided] for part in again)
        return found

    def _scan_nearest(self, queries: Rows, k: int, own: bool) -> Neighbors:
        # Short texts touch few documents, so float64 from the start is cheaper than scoring twice.
        heaps = self._fill_heaps(queries, k, own, np.float64 if self._is_short else self._precision(queries))
        keys, indices = heaps.best_keys, heaps.best_rows
        if (tied := heaps.close_calls > top_k.MOST_CLOSE_CALLS + k).any():
            again = self._fill_heaps(queries._replace(blank=~tied), k, own, np.float64)
            keys[tied], indices[tied] = again.best_keys[tied], again.best_rows[tied]
        if self.formula.is_distance and self.formula.unrelated < np.inf:
            keys[(indices < 0) & ~queries.blank[:, None]] = self.formula.key(self.formula.unrelated)
            fill_with_lowest_rows(indices, np.flatnonzero(~self.rows.blank), own, ~queries.blank)
        keys[indices < 0] = np.nan
        return Neighbors(indices, self.formula.to_scores(keys))

    def _fill_heaps(self, queries: Rows, k: int, own: bool, dtype: type) -> top_k.Heaps:
        code, screens = compile_formula(self.formula, dtype), dtype is np.float32
        heaps = top_k.new_heaps(queries.size, k, dtype, screens)
        is_long = len(queries.terms) > _WORTH_MIRRORING and not self._is_short
        if own and queries is self.rows and is_long and self.formula.symmetric:
            self._join_with_itself(heaps, dtype)
        else:
            tiles = self._tiles_in(dtype)
            if self._is_short and self.formula.favours_small_stats and queries.values.min(initial=1) > 0:
                tiles = [with_reserves(tile, k + own) for tile in tiles]
            self._scan(queries, dtype, partial(_offer_tiles, own, heaps, 0), tiles=tiles)

        def decide(span: tuple[int, int]) -> None:
            lengths = np.diff(queries.indptr[span[0] : span[1] + 1])
            by_lookup = screens and not code.cancels and lengths.sum() * _LOOKUP_SHARE > self.n_terms
            places, room = np.zeros(self.n_terms * by_lookup, np.uint32), lengths.max() + 1
            shared = np.empty(room, np.uint32), np.empty(room), np.empty(room)
            top_k.decide(
                code, queries, *span, self.rows, heaps, np.empty((self.formula.n_sums, 1)), places, shared
            )

        run_blocks(decide, spans(queries.size, _QUERY_BLOCK), self.n_jobs)
        return heaps

    def _join_with_itself(self, heaps: top_k.Heaps, dtype: type) -> None:
        """Score each pair once: a batch of rows meets itself and the earlier rows, which then hear of it."""
        code, tiles = compile_formula(self.formula, dtype), self._tiles_in(dtype)
        batch = max(_SMALLEST_BATCH, self.rows.size // 32)
        height = min(_QUERY_BLOCK, -(-batch // 8))
        for number, whole in enumerate(tiles):
            for first, part in growing(whole, self.rows, batch):
                blocks = [(first + a, first + b) for a, b in spans(part.first + part.size - first, height)]
                keep = partial(_offer_tiles, True, heaps, first)
                for found in self._scan(self.rows, dtype, keep, blocks=blocks, tiles=[*tiles[:number], part]):
                    for mirrored in found:
                        top_k.admit_mirrored(
                            code, self.rows, mirrored, heaps, np.empty((self.formula.n_sums, 1))
                        )

    def within(self, queries: Rows, threshold: float, own: bool) -> Pairs:
        if self.formula.is_distance and threshold >= self.formula.unrelated:
            return self._every_pair(queries, own)
        bound, screens = self.formula.least_cosine, not self._blas and self._screen.suits(queries, 0)
        if bound and threshold > 0 and not self._blas and self._precision(queries) is np.float32:
            prefixes = prefix_filter(
                queries, self.rows, self.n_terms, bound(threshold), own, screens, self.n_jobs
            )
            if prefixes:
                return self._filtered(queries, threshold, prefixes)
        if not screens:
            return self._scan_within(queries, threshold, own)
        found, undecided = self._screen.within(queries, threshold, own)
        if not undecided.any():
            return found
        return in_order([found, self._scan_within(queries._replace(blank=~undecided), threshold, own)])

    def _scan_within(self, queries: Rows, threshold: float, own: bool) -> Pairs:
        bar = float(self.formula.key(threshold))

        def keep(block: slice, tiles: Iterator[TileArguments]) -> Pairs:
            found = []
            for one in tiles:
                found += _drain(scan.keep_within, one, (own, bar), Pairs, one.tile.size + 2**16)
            return in_order(found)

        pairs = in_order(self._scan(queries, self._precision(queries), within_limit(keep), upper=own))
        self.formula.to_scores(pairs.scores)
        return pairs

    def _filtered(self, queries: Rows, threshold: float, prefixes: PrefixFilter) -> Pairs:
        def keep(span: tuple[int, int]) -> Pairs:
            found = []
            for left, right in prefixes.candidates(*span):
                scores = self.listed(queries, left, right)
                wanted = scores >= scan.on_grid(threshold, True)
                found.append(Pairs(left[wanted], right[wanted], scores[wanted]))
            return in_order(found)

        return in_order(run_blocks(within_limit(keep), spans(queries.size, 2 * _QUERY_BLOCK), self.n_jobs))

    def _every_pair(self, queries: Rows, own: bool) -> Pairs:
        check_pair_count(queries.size * self.rows.size // (1 + own))
        wanted = np.outer(~queries.blank, ~self.rows.blank)
        left, right = np.nonzero(np.triu(wanted, 1) if own else wanted)
        return Pairs(left, right, self.block(queries)[left, right])

    def block(self, queries: Rows) -> np.ndarray:
        keys = np.empty((queries.size, self.rows.size))

        def keep(block: slice, tiles: Iterator[TileArguments]) -> None:
            keys[block] = self.formula.key(self.formula.unrelated)
            for code, _, first, corpus, tile, products, scratch in tiles:
                if self.formula.is_distance:  # a blank row is no neighbour, but it has a distance
                    tile = tile._replace(stats=corpus.stats[tile.first : tile.first + tile.size])
                scan.keep_all(code, queries, first, corpus, tile, products, scratch, keys[block])
            self.formula.to_scores(keys[block])

        self._scan(queries, np.float64, keep)
        return keys

    def listed(self, queries: Rows, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The score of query left[i] against row right[i], for each i."""
        left, right = np.array(left, np.int64), np.array(right, np.int64)
        if len(left) or len(right):
            np.ravel_multi_index((left, right), (queries.size, self.rows.size))  # checks the ranges
        code = compile_formula(self.formula, self._precision(queries))
        keys = np.full(len(left), self.formula.key(self.formula.unrelated), np.float64)

        def score(span: tuple[int, int]) -> None:
            part, sums = slice(*span), np.empty((self.formula.n_sums, 1))
            scan.score_listed(code, queries, self.rows, left[part], right[part], sums, keys[part])

        run_blocks(score, spans(len(left), 2**14), self.n_jobs)
        return self.formula.to_scores(keys)

    @cached_property
    def _is_short(self) -> bool:
        """Whether a typical row shares a term with few others, judging by the first, and the rest can be skipped."""
        n_rows = min(self.rows.size, 2048)
        if self._blas or n_rows < _QUERY_BLOCK:
            return False
        if not (
            self.formula.needs_overlap
            or (self.formula.favours_small_stats and self.rows.values.min(initial=1) > 0)
        ):
            return False
        frequencies = np.bincount(self.rows.terms[: self.rows.indptr[n_rows]].view(np.int32))
        return bool(frequencies @ (frequencies - 1) < _FEW_TOUCHED * self.formula.n_sums * n_rows**2)

    def _precision(self, queries: Rows) -> type:
        return np.float32 if queries.fits_float32 and self.rows.fits_float32 else np.float64

    def _scan(
        self,
        queries: Rows,
        dtype: type,
        keep: Callable[..., Any],
        upper: bool = False,
        blocks: list[tuple[int, int]] | None = None,
        tiles: list[Tile] | None = None,
    ) -> list[Any]:
        """Call keep(block of queries, kernel arguments for each tile) on every thread."""
        code, tiles = compile_formula(self.formula, dtype), tiles or self._tiles_in(dtype)

        def arguments(first: int, stop: int) -> Iterator[TileArguments]:
            scratch = new_scratch(tiles[0].size if tiles else 0, self.formula.n_sums, dtype)
            products: np.ndarray = np.empty((stop - first, 0), dtype)
            dense = to_dense(queries, first, stop, self.n_terms, dtype) if self._blas else None
            for tile in tiles:
                if upper and tile.first + tile.size <= first:
                    continue
                if dense is not None:
                    products = dense @ tile.values.reshape(len(tile.stats), -1)[: tile.size].T
                yield TileArguments(code, queries, first, self.rows, tile, products, scratch)

        blocks = blocks or spans(queries.size, _QUERY_BLOCK)
        limit: AbstractContextManager[None] = single_threaded_blas() if self._blas else nullcontext()
        with limit:
            return run_blocks(lambda span: keep(slice(*span), arguments(*span)), blocks, self.n_jobs)

    def _tiles_in(self, dtype: type) -> list[Tile]:
        def build(span: tuple[int, int]) -> Tile:
            if not self._blas:
                return build_tile(self.rows, span, self.n_terms, self.formula, dtype, self._is_short)
            stats = np.where(self.rows.blank[slice(*span)], np.nan, self.rows.stats[slice(*span)])
            values = to_dense(self.rows, *span, self.n_terms, dtype).ravel()
            no_postings = np.zeros(1, np.uint32), np.empty(0, np.uint32), np.empty(0, np.uint16)
            return Tile(span[0], len(stats), *no_postings, values, stats.astype(dtype))

        if dtype not in self._tiles:
            size = _BLAS_TILE if self._blas else tile_size(self.formula, dtype, self._is_short)
            layout = tile_spans(self.rows, self.n_terms, size)
            self._tiles[dtype] = run_blocks(build, layout, self.n_jobs)
        return self._tiles[dtype]
