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

from textkin.corpus.names import ORIGINAL as ORIGINAL
from textkin.corpus.names import name_key

ID_COLUMNS = ("id", "other_id", "duplicate_of", "near_copy_of")


@dataclass
class Passage:
    format: str | None = None
    """Where rows go that need the column ORIGINAL: "jsonl" or "xlsx"."""
    integer_ids: list[bool] = field(default_factory=list)
    """For each corpus that was read, whether its ids were integers."""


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


def column_finder(columns: Sequence[str]) -> Callable[[str], int | None]:
    """Where an input's column stands in a result, which may have renamed it to input_NAME."""
    positions = {name_key(name): at for at, name in enumerate(columns)}

    @cache
    def find(name: str) -> int | None:
        # A column that only repeated the ids was left out, and the result's "id" stands for it.
        is_renamed = name_key(f"input_{name}") in positions and name_key(name) in positions
        spelled = f"input_{name}" if is_renamed else name
        return columns.index(spelled) if spelled in columns else positions.get(name_key(spelled))

    return find
