"""The other table of a command that takes `to`."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from textkin.api.data import Reading, read_on
from textkin.api.index import Where
from textkin.corpus import Corpus
from textkin.corpus.cells import as_text
from textkin.corpus.names import distinct
from textkin.errors import InputError, option
from textkin.search.scope import first_equal

if TYPE_CHECKING:
    from textkin.distributed.workers import Workers

log = logging.getLogger("textkin")


def check_sides(data: Any, to: Any, *to_settings: Any) -> None:
    """Before either side is read. `to_settings` are `to_text`, `to_id` and `to_sheet`."""
    if to is None and any(to_settings):
        described = f"{option('to_text')}, {option('to_id')} and {option('to_sheet')}"
        raise InputError(f"{described} describe the file after {option('to')}, which is missing")
    if all(isinstance(source, str) and source == "-" for source in (data, to)):
        raise InputError("standard input can be read only once; name a file for one side")


def read_reference(
    workers: Workers | None,
    to: Any,
    where: Where,
    text: str | Sequence[str] | None,
    id: str | None,
    sheet: str | int | None,
    reading: Reading,
) -> Any:
    """Its text and id columns, unless named, are those named in the first table's `reading`."""
    text, id = text or reading.get("text"), id or reading.get("id")
    return read_on(workers, to, where, text=text, id=id, sheet=sheet, encoding=reading.get("encoding"))


def as_names(columns: str | Sequence[str] | None) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns or ())


def blocks_of(parts: list[Corpus], within: str | Sequence[str]) -> np.ndarray | None:
    """A number for each row, shared by those that agree in the columns. A blank agrees with nothing."""
    if not (columns := as_names(within)):
        return None
    cells = [pl.concat([as_text(part.column(name)) for part in parts]).str.strip_chars() for name in columns]
    keys = list(zip(*cells, strict=True))
    if n_blank := sum(not all(key) for key in keys):
        log.warning(
            "Compared with nothing, being blank in %s: %s rows.", " or ".join(columns), f"{n_blank:,}"
        )
    return first_equal(key if all(key) else row for row, key in enumerate(keys))


def or_null(rows: np.ndarray) -> pl.Series:
    """Row numbers to gather by, with null for -1."""
    return pl.Series(rows, dtype=pl.Int64).replace(-1, None)


def with_other_columns(table: pl.DataFrame, corpus: Corpus, rows: pl.Series) -> pl.DataFrame:
    """Add the matches' columns as other_NAME, except one that only repeats their ids."""
    kept = [c for c in corpus.columns if c.name.casefold() != "id" or as_text(c).to_list() != corpus.ids]
    names = distinct([*table.columns, *(f"other_{column.name}" for column in kept)], "_")[table.width :]
    return table.hstack([column.gather(rows).alias(name) for column, name in zip(kept, names, strict=True)])
