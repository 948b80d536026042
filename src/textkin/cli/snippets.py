"""The start of each document, beside its id on a terminal."""

import shutil
from typing import TYPE_CHECKING, Any

from textkin.cli.console import SCREEN_ROWS

if TYPE_CHECKING:
    import polars as pl

    from textkin.corpus import Corpus

_NARROWEST = 20


def with_snippets(table: pl.DataFrame, **columns: tuple[Corpus, Any]) -> pl.DataFrame:
    """Add a column for each (corpus, its row for each row of the table), to fill the terminal's width."""
    import polars as pl

    shown = table.head(SCREEN_ROWS)
    used = sum(2 + max(len(c.name), *(len(v) for v in c if isinstance(v, str)), 5) for c in shown)
    width = max(_NARROWEST, (shutil.get_terminal_size().columns - used) // len(columns) - 2)
    for name, (corpus, rows) in columns.items():
        if corpus.texts is not None:
            texts = ["" if row is None else snippet(corpus.texts[row], width) for row in rows[:SCREEN_ROWS]]
            column = pl.Series(name, texts, pl.String)
            table = table.with_columns(column.extend_constant(None, table.height - len(texts)))
    return table


def snippet(text: str, width: int) -> str:
    line = " ".join(text[: 20 * width].split())
    room = width if line.isascii() or max(line[:width]) < "\u2e80" else width // 2  # wide characters
    return line if len(line) <= room else line[: room - 1] + "…"
