"""The start of each document, beside its id on a terminal."""

import shutil
from typing import TYPE_CHECKING

from textkin.cli.console import SCREEN_ROWS

if TYPE_CHECKING:
    import polars as pl


_NARROWEST = 20


def fitted_to_screen(table: pl.DataFrame, *names: str) -> pl.DataFrame:
    """Cut the texts in those of these columns that the table has, so that together they fill a line."""
    import polars as pl

    shown = table.head(SCREEN_ROWS)
    texts = [column for column in shown if column.name in names]
    others = shown.drop(names, strict=False)
    used = sum(2 + max(len(c.name), *(len(v) for v in c if isinstance(v, str)), 5) for c in others)
    width = max(_NARROWEST, (shutil.get_terminal_size().columns - used) // max(len(texts), 1) - 2)
    cut = (pl.Series(c.name, [snippet(text or "", width) for text in c], pl.String) for c in texts)
    return table.with_columns(column.extend_constant(None, table.height - shown.height) for column in cut)


def snippet(text: str, width: int) -> str:
    line = " ".join(text[: 20 * width].split())
    room = width if line.isascii() or max(line[:width]) < "\u2e80" else width // 2  # wide characters
    return line if len(line) <= room else line[: room - 1] + "…"
