"""Writing a table as an xlsx workbook."""

import datetime
import io
import json
import logging
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter

from textkin.corpus.cells import as_text, cell_text
from textkin.corpus.originals import ORIGINAL, column_finder
from textkin.corpus.workbooks import TIME_FORMATS
from textkin.errors import InputError
from textkin.runtime.interrupts import drafts

log = logging.getLogger("textkin")

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
CELL_UNITS = 32_767  # Excel counts UTF-16 code units.


def write_workbook(frame: pl.DataFrame, path: Path) -> None:
    """Write xlsx. Text too long for a cell runs on in further columns, and rows on further sheets."""
    originals = frame.get_column(ORIGINAL, default=pl.repeat(None, frame.height, eager=True))
    columns = [part for column in frame if column.name != ORIGINAL for part in _fitted(column)]
    names, find = [column.name for column in columns], column_finder(frame.columns)
    if len(columns) > SHEET_COLUMNS:
        raise InputError(f"xlsx holds {SHEET_COLUMNS:,} columns, not {len(columns):,}; write CSV or Parquet")
    starts = range(0, max(frame.height, 1), SHEET_ROWS - 1)
    if len(starts) > 1:
        log.warning("%s rows are too many for one sheet, so they fill %d.", f"{frame.height:,}", len(starts))
    options = {"constant_memory": True, "use_zip64": True, "remove_timezone": True}
    is_to_label = (
        {"text", "label"} <= set(names) and frame.schema.get("guess") == pl.Enum and len(starts) == 1
    )
    packed = io.BytesIO()
    with _scratch_folder() as scratch, xlsxwriter.Workbook(packed, options | {"tmpdir": scratch}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # The same table, the same bytes.
        style = cache(lambda format: None if format is None else book.add_format({"num_format": format}))
        for start in starts:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(columns) - 1, 20)
            if is_to_label:
                _prepare_for_labelling(book, sheet, names, frame)
            sheet.set_row(0, None, book.add_format({"bold": True}))
            for at, name in enumerate(names):
                _write_cell(sheet, 0, at, name, None)
            slices = (column.slice(start, SHEET_ROWS - 1).to_list() for column in (originals, *columns))
            for row, (original, *values) in enumerate(zip(*slices, strict=True), 1):
                kept = {find(name): cell for name, cell in json.loads(original).items()} if original else {}
                for at, (name, value) in enumerate(zip(names, values, strict=True)):
                    value, format = kept.get(name) or (value, TIME_FORMATS.get(type(value)))
                    is_error = name in kept and isinstance(value, str)
                    if not is_error or sheet.write_error(
                        row, at, value
                    ):  # It fails for one it does not know.
                        _write_cell(sheet, row, at, value, style(format))
    path.write_bytes(packed.getbuffer())


def _prepare_for_labelling(book: Any, sheet: Any, names: list[str], frame: pl.DataFrame) -> None:
    """For what `suggest` gives: room to read the text, and a drop-down of the classes that takes a new name too."""
    text, label, classes = names.index("text"), names.index("label"), frame["guess"].dtype.categories  # type: ignore[attr-defined]
    sheet.set_column(text, text, 90, book.add_format({"text_wrap": True}))
    sheet.set_column(len(names) - 1, len(names) - 1, 45)
    if len(classes) and frame.height:
        choices = book.add_worksheet("classes")  # a list in the rule itself may have only 255 characters
        choices.hide()
        for row, name in enumerate(classes):
            _write_cell(choices, row, 0, name, None)
        rule = {"validate": "list", "source": f"=classes!$A$1:$A${len(classes)}", "show_error": False}
        sheet.data_validation(1, label, frame.height, label, rule)


@contextmanager
def _scratch_folder() -> Iterator[str]:
    """XlsxWriter keeps the rows in named files, which must not outlive the process."""
    with tempfile.TemporaryDirectory(prefix="textkin-") as folder:
        drafts.add(Path(folder))
        try:
            yield folder
        finally:
            drafts.discard(Path(folder))


def _fitted(column: pl.Series) -> Iterator[pl.Series]:
    """The column in a type that cells hold, split in several if its text is too long for them."""
    if column.dtype == pl.Float32:  # By way of text, or 0.1 would show as 0.100000001.
        yield column.cast(pl.String).cast(pl.Float64)
    elif (
        column.dtype.is_numeric()
        or column.dtype in (pl.Boolean, pl.Date, pl.Time, pl.Duration)
        or (isinstance(column.dtype, pl.Datetime) and not column.dtype.time_zone)
    ):
        yield column
    else:
        texts = as_text(column)
        astral = texts.str.count_matches(r"[\x{10000}-\x{10FFFF}]")
        if not (too_long := texts.str.len_chars() + astral > CELL_UNITS).any():
            yield texts
            return
        log.warning("Text in %r is too long for a cell, so it runs on in further columns.", column.name)
        step = CELL_UNITS // 2 if astral.filter(too_long).sum() else CELL_UNITS
        yield texts.str.slice(0, step).zip_with(too_long, texts)
        for part, start in enumerate(range(step, max(map(len, texts.filter(too_long))), step), 2):
            rest = texts.str.slice(start, step).zip_with(too_long, texts.clear(len(texts)))
            yield rest.alias(f"{column.name} ({part})")


def _write_cell(sheet: Any, row: int, column: int, value: Any, style: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif type(value) in TIME_FORMATS and getattr(value, "year", 2000) > 1900:
        sheet.write_datetime(row, column, value, style)
    elif math.isfinite(value) if isinstance(value, float) else _keeps_its_digits(value):
        sheet.write_number(row, column, value, style)
    elif text := cell_text(value):
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)


def _keeps_its_digits(value: Any) -> bool:
    """Excel shows 15, and zeros after them."""
    return isinstance(value, int | Decimal) and Decimal(f"{Decimal(value):.14e}") == value
