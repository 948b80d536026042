"""Exact search: each part of the queries meets each part of the corpus, and the answers are merged."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from textkin.corpus.destination import PathLike
from textkin.distributed.documents import DocumentParts, part_spans, spread
from textkin.distributed.points import Part, SpreadPoints, encode_queries
from textkin.distributed.results import write_parts
from textkin.distributed.workers import Future
from textkin.engine.results import Neighbors, Pairs
from textkin.measures.base import Measure
from textkin.search.matches import Matches


def nearest_by_part(corpus: SpreadPoints, queries: DocumentParts | None, k: int) -> Iterator[Future]:
    """The `Neighbors` of each part of the queries, or of the corpus itself."""
    workers, merge = corpus.workers, partial(_best, corpus.measure.is_distance)
    for asked in corpus.features if queries is None else encode_queries(corpus, queries):
        found = [
            workers.submit(_nearest, part, start, None if part is asked else asked, k)
            for part, start in _with_starts(corpus)
        ]
        yield workers.combine(merge, found)


def pairs_by_part(corpus: SpreadPoints, threshold: float) -> Iterator[Future]:
    """The `Pairs` whose left row is in each part."""
    workers, parts = corpus.workers, _with_starts(corpus)
    for number, (asked, first) in enumerate(parts):
        found = [
            workers.submit(_within, part, start, None if part is asked else asked, first, threshold)
            for part, start in parts[number:]
        ]
        yield workers.combine(_by_left, found)


def write_matches(
    corpus: SpreadPoints,
    queries: Any,
    ids: Any,
    other_ids: Any,
    k: int,
    threshold: float | None,
    folder: PathLike,
) -> pl.DataFrame:
    """Have the workers write the table of `similar`. Returns its columns, with no rows."""
    workers = corpus.workers
    found = nearest_by_part(corpus, None if queries is None else spread(workers, queries), k)
    shared = workers.share(pl.Series(other_ids))
    tables = (
        workers.submit(_match_table, part, corpus.measure, threshold, ids[start:stop], shared)
        for part, (start, stop) in zip(found, part_spans(len(ids)), strict=True)
    )
    written = pl.scan_parquet(write_parts(workers, tables, folder), glob=False)
    if threshold is None and (alone := written.select(pl.col("other_id").null_count()).collect().item()):
        logging.getLogger("textkin").warning(
            "No match for %s of %s, being empty or sharing no term.", alone, len(ids)
        )
    return written.head(0).collect()


def _match_table(
    found: Neighbors, measure: Measure, threshold: float | None, ids: Any, other_ids: Any
) -> pl.DataFrame:
    return Matches.of(found, measure, threshold).table(ids, other_ids)


def _with_starts(corpus: SpreadPoints) -> list[tuple[Future, int]]:
    starts = np.cumsum([0, *map(len, corpus.places[:-1])]).tolist()
    return list(zip(corpus.features, starts, strict=True))


def _nearest(part: Part, start: int, queries: Part | None, k: int) -> Neighbors:
    indices, scores = part.nearest(queries, k)
    return Neighbors(np.where(indices < 0, -1, indices + start), scores)


def _best(is_distance: bool, *found: Neighbors) -> Neighbors:
    """The lists come in the order of their rows, so a stable sort leaves ties to the lower. NaN goes last."""
    indices, scores = (np.hstack(columns) for columns in zip(*found, strict=True))
    best = np.argsort(scores if is_distance else -scores, kind="stable")[:, : found[0].indices.shape[1]]
    return Neighbors(np.take_along_axis(indices, best, 1), np.take_along_axis(scores, best, 1))


def _within(part: Part, start: int, queries: Part | None, first: int, threshold: float) -> Pairs:
    left, right, scores = part.within(queries, threshold=threshold)
    return Pairs(left + first, right + start, scores)


def _by_left(*found: Pairs) -> Pairs:
    left, right, scores = map(np.concatenate, zip(*found, strict=True))
    order = left.argsort(kind="stable")
    return Pairs(left[order], right[order], scores[order])
