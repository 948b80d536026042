"""Distinct ids for a table of any length. Ids are tables of one column, "id"."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import polars as pl

from textkin.corpus.cells import as_text
from textkin.corpus.names import listing, numbered
from textkin.corpus.pieces import Pieces

log = logging.getLogger("textkin")

_NAMED_IDS = 3


def tells_rows_apart(rows: Pieces, column: str) -> bool:
    return _are_distinct(rows.map(lambda frame: as_text(frame[column]).to_frame("id")))


def row_ids(rows: Pieces, column: str | None) -> Pieces:
    """The column's values, with blanks and repeats numbered. Without a column, row numbers from 1."""
    if column is None:
        return replace(rows, frames=lambda: (_row_numbers(*piece) for piece in rows.with_starts()))
    typed = rows.spool.store(
        as_text(frame[column]).str.strip_chars().replace("", None).to_frame("id") for frame in rows
    )
    if _are_distinct(typed):
        return typed
    filled = pl.col("id").fill_null("#" + pl.col("row").cast(pl.String))
    placed = rows.spool.store(
        frame.with_row_index("row", start + 1).with_columns(new=filled)
        for start, frame in typed.with_starts()
    )
    # An id that is made can only collide with one that has the same stem.
    parts = list(
        map(_number_repeats, placed.partition(pl.col("new").str.replace(r"(?s)(.)(?:#\d+)+$", "$1")))
    )
    ids = rows.spool.store(pl.concat(frames).sort("row") for frames in zip(*parts, strict=True))
    first: list[str] = []
    n_changed = 0
    for frame in ids:
        changed = frame["new"].filter(frame["new"].ne_missing(frame["id"]))
        first, n_changed = [*first, *changed[:_NAMED_IDS]][:_NAMED_IDS], n_changed + len(changed)
    log.warning(
        "Blank or repeated ids in %r were numbered: %s.", column, listing(first, _NAMED_IDS, n_changed)
    )
    return ids.map(lambda frame: frame.select(id="new"))


def _row_numbers(start: int, frame: pl.DataFrame) -> pl.DataFrame:
    return pl.select(id=pl.int_range(start + 1, start + frame.height + 1).cast(pl.String))


def _are_distinct(ids: Pieces) -> bool:
    def differ(frame: pl.DataFrame) -> bool:
        return not frame["id"].has_nulls() and frame["id"].n_unique() == frame.height

    # Many copies of one id would fill a partition, but show in a single frame first.
    if ids.spool.spills and not all(map(differ, ids)):
        return False
    return all(differ(part.whole()) for part in ids.partition(pl.col("id")))


def _number_repeats(part: Pieces) -> Pieces:
    def names() -> Iterator[str]:
        return chain.from_iterable(frame["new"] for frame in part)

    made = numbered(names(), "#", {name for name in names() if "#" in name})
    return part.spool.store(
        frame.with_columns(pl.Series("new", list(islice(made, frame.height)), pl.String)) for frame in part
    )
