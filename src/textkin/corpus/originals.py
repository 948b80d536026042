"""Cells on their way back to a file as they came in, which a frame's one type per column cannot ensure.

While rows pass through to JSON Lines or xlsx, readers add the column ORIGINAL, and the writer takes
it off again. It holds each row as a JSON object: the record itself for JSON Lines, and for xlsx each
cell that is not plain text as [value, number format], with an error value such as #N/A as text.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile

from textkin.corpus.names import ORIGINAL as ORIGINAL
from textkin.corpus.names import distinct, name_key

ID_COLUMNS = ("id", "other_id", "duplicate_of", "near_copy_of")


@dataclass
class Passage:
    format: str | None = None
    """Where rows go that need the column ORIGINAL: "jsonl" or "xlsx"."""
    integer_ids: list[bool] = field(default_factory=list)
    """For each corpus that was read, whether its ids were integers."""
    columns: set[str] = field(default_factory=set)
    """The names of all the columns that were read."""


_passage: ContextVar[Passage | None] = ContextVar("passage", default=None)


def passage() -> Passage:
    return _passage.get() or Passage()


@contextmanager
def passing_through(output: str | os.PathLike[str] | None, cells: bool = True) -> Iterator[None]:
    """Have what is read in this block be written to `output` as it came in.

    That holds for integer ids and, with `cells`, for JSON values and the types and formats of xlsx cells.
    """
    suffix = os.path.splitext(output or "")[1].lower() if cells else None
    token = _passage.set(Passage({".jsonl": "jsonl", ".ndjson": "jsonl", ".xlsx": "xlsx"}.get(suffix or "")))
    try:
        yield
    finally:
        _passage.reset(token)


def column_finder(columns: Sequence[str]) -> Callable[[str], str | None]:
    """What an input's column is called in a table whose own columns are those before ORIGINAL."""
    own = {name.casefold() for name in takewhile(ORIGINAL.__ne__, columns)}
    by_key, read = {name_key(name): name for name in columns if name != ORIGINAL}, passage().columns

    @cache
    def find(name: str) -> str | None:
        # As `keep_columns` renames it. If it only repeated the ids, it was left out and "id" stands for it.
        renamed = distinct([*read, f"input_{name}"], "_")[-1]
        if name.casefold() in own and renamed in columns:
            return renamed
        return name if name in columns else by_key.get(name_key(name))

    return find
