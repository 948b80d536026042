"""Tables go to standard output or a file; remarks go to standard error."""

import logging
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from textkin.corpus.pieces import Pieces

log = logging.getLogger("textkin")

SCREEN_ROWS = 200


def printable(text: str) -> str:
    """One line, without the control characters by which a document could drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


class _Remarks(logging.Handler):
    """Prints each remark once, however many folds repeat it."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (remark := printable(record.getMessage())) not in self.said:
            self.said.add(remark)
            print(remark, file=sys.stderr)


@contextmanager
def show_remarks() -> Iterator[None]:
    handler, level = _Remarks(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def is_for_screen(output: str | None) -> bool:
    return output is None and sys.stdout.isatty()


def write_result(
    frame: pl.DataFrame | Pieces,
    output: str | None,
    inputs: Sequence[Any] = (),
    screen: pl.DataFrame | None = None,
) -> None:
    """To the file, if one is named; else CSV for a pipe, and `screen` or the frame itself for a terminal."""
    from textkin.corpus import write_table

    if is_for_screen(output):
        _show(frame if screen is None else screen)
    else:
        write_table(frame, output, inputs=inputs)
    if output is not None:
        log.info("Wrote %s rows to %s.", f"{frame.height:,}", output)


def _show(frame: pl.DataFrame | Pieces) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name, dtype in frame.schema.items():
        table.add_column(
            Text(printable(name)), justify="right" if dtype.is_numeric() else "left", overflow="fold"
        )
    for row in frame.head(SCREEN_ROWS).iter_rows():
        table.add_row(*(Text(_cell(value)) for value in row))
    Console().print(table)
    if frame.height > SCREEN_ROWS:
        log.info("Showing %d of %s rows; use -o FILE or a pipe for all.", SCREEN_ROWS, f"{frame.height:,}")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    text = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return printable(text if len(text) <= 160 else text[:159] + "…")
