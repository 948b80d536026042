"""The small sheets that carry a person's knowledge in."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from textkin.corpus.cells import as_text, is_list
from textkin.corpus.names import LABEL_NAMES, conventional, listing, name_key
from textkin.corpus.pieces import Spool
from textkin.corpus.reader import load_table
from textkin.corpus.sources import Data, paths_of
from textkin.corpus.table import Corpus, Request
from textkin.errors import InputError

_NAME_HEADERS = ("name", "names", *LABEL_NAMES)
_WORDS_HEADERS = ("words", "keywords", "description")


class Category(NamedTuple):
    """A row of a sheet of classes or topics."""

    name: str
    words: list[str]
    """Words and phrases."""
    cells: dict[str, str | None]
    """The row's other cells, by `name_key` of their column."""


def read_sheet(sheet: Data, expected: Sequence[str]) -> tuple[str, pl.DataFrame]:
    """What to call it, and its rows. The `expected` columns help to find the header."""
    if isinstance(sheet, Corpus):
        return "the sheet", sheet.columns
    with Spool() as spool:
        name, table = load_table(sheet, Request(expected, spool=spool))
        return name, pl.concat(table.rows)


def as_typed(column: pl.Series) -> pl.Series:
    """As text without outer spaces, and null where blank."""
    return as_text(column).str.strip_chars().replace("", None)


def read_categories(sheet: Data | Mapping[str, str | Sequence[str]]) -> list[Category]:
    """From a table with `name` and perhaps `words`, a list of names, or a dict from name to words.

    A name is blank only where the row has something else.
    """
    if isinstance(sheet, Mapping):
        words = [given if isinstance(given, str) else ", ".join(given) for given in sheet.values()]
        sheet = pl.DataFrame({"name": list(map(str, sheet)), "words": words})
    source, rows = read_sheet(sheet, ("name", "words"))
    name = conventional(rows.columns, _NAME_HEADERS)
    if name is None and rows.width == 1:
        name = rows.columns[0]
        if paths_of(sheet) and name != "text":
            raise InputError(
                f"{source}: {name!r:.40} could be a header or a name; make the first line 'name'"
            )
    if name is None:
        raise InputError(
            f"{source}: it needs a column 'name', and may have 'words'; it has {listing(rows.columns)}"
        )
    words_column = conventional(rows.columns, _WORDS_HEADERS)
    if words_column and is_list(rows[words_column]):
        rows = rows.with_columns(rows[words_column].cast(pl.List(pl.String)).list.join(", "))
    categories = []
    for row in pl.DataFrame(list(map(as_typed, rows))).iter_rows(named=True):
        if any(row.values()):
            called, phrases = (
                row.pop(name) or "",
                re.split(r"[,;\n，、；،]", row.pop(words_column or "", None) or ""),
            )
            cells = {name_key(column): value for column, value in row.items()}
            categories.append(
                Category(called, [phrase.strip() for phrase in phrases if phrase.strip()], cells)
            )
    if categories and name_key(categories[0].name) in _NAME_HEADERS and name == "text":
        return categories[1:]  # one column is read as lines, with its header
    return categories
