"""Reading and writing spreadsheet workbooks."""

import datetime
import io
import logging
import math
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from textkin.corpus.cells import as_text, cell_text
from textkin.corpus.header import grid_frame
from textkin.corpus.names import listing, name_key
from textkin.corpus.raw import parsing
from textkin.corpus.table import Request, Table
from textkin.errors import InputError, option

log = logging.getLogger("textkin")

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
CELL_UNITS = 32_767  # Excel counts UTF-16 code units.


def read_workbook(data: bytes, request: Request) -> Table:
    """The named sheet, or else the visible sheet with the requested columns and the most rows."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if b"\0" not in data[:512]:  # Some programs export a web page or plain text as .xls.
        raise InputError("it holds text or a web page, not a workbook; open it and save it as .xlsx")
    with (
        parsing("workbook"),
        CalamineWorkbook.from_filelike(io.BytesIO(data)) as book,
    ):
        if request.sheet is None:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        else:
            names = [_find_sheet(book.sheet_names, str(request.sheet))]
        grids = {name: rows for name in names if (rows := _rows(book, name))}
    if not grids:
        raise InputError("it is empty" if request.sheet is None else f"the sheet {names[0]!r} is empty")

    def fitness(name: str) -> tuple[int, int]:
        cells = {name_key(str(cell)) for row in grids[name][:30] for cell in row}
        return sum(name_key(column) in cells for column in request.columns), len(grids[name])

    name = max(grids, key=fitness)
    if len(grids) > 1:
        others = listing([other for other in grids if other != name])
        log.warning("Read only the sheet %r; %s chooses another (%s).", name, option("sheet"), others)
    return Table(grid_frame(grids[name], request.columns))


def _find_sheet(names: list[str], wanted: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    by_key = numbered | {name_key(name): name for name in names}
    if name := wanted if wanted in names else by_key.get(name_key(wanted)):
        return name
    raise InputError(f"there is no sheet {wanted!r}; the sheets are {listing(names)}")


def _rows(book: Any, name: str) -> list[list[Any]]:
    """The non-blank rows. A cell merged down several rows, as a label often is, belongs to each."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in .ods
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = sheet.to_python(empty_as_none=True)
    filled = [row for row in rows if any(cell is not None and str(cell).strip() for cell in row)]
    for (top, left), (bottom, _) in merged if rows else ():
        top, bottom, column = top - sheet.start[0], bottom - sheet.start[0], left - sheet.start[1]
        if top >= 0 and 0 <= column < sheet.width:
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    # A workbook stores every number as a float.
    return [
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in filled
    ]


def write_workbook(frame: pl.DataFrame, path: Path) -> None:
    """Write xlsx. Text too long for a cell runs on in further columns, and rows on further sheets."""
    import xlsxwriter

    columns = [part for column in frame for part in _fitted(column)]
    if len(columns) > SHEET_COLUMNS:
        raise InputError(f"xlsx holds {SHEET_COLUMNS:,} columns, not {len(columns):,}; write CSV or Parquet")
    starts = range(0, max(frame.height, 1), SHEET_ROWS - 1)
    if len(starts) > 1:
        log.warning("%s rows are too many for one sheet, so they fill %d.", f"{frame.height:,}", len(starts))
    options = {"constant_memory": True, "use_zip64": True, "remove_timezone": True}
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, options) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # The same table, the same bytes.
        bold = book.add_format({"bold": True})
        formats: dict[type, Any] = {
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        for start in starts:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(columns) - 1, 20)
            sheet.set_row(0, None, bold)
            for at, column in enumerate(columns):
                _write_cell(sheet, 0, at, column.name, formats)
            rows = zip(*(column.slice(start, SHEET_ROWS - 1).to_list() for column in columns), strict=True)
            for row, values in enumerate(rows, 1):
                for at, value in enumerate(values):
                    _write_cell(sheet, row, at, value, formats)
    path.write_bytes(packed.getbuffer())


def _fitted(column: pl.Series) -> Iterator[pl.Series]:
    """The column in a type that cells hold, split in several if its text is too long for them."""
    if column.dtype == pl.Float32:  # By way of text, or 0.1 would show as 0.100000001.
        yield column.cast(pl.String).cast(pl.Float64)
    elif (
        column.dtype.is_numeric()
        or column.dtype in (pl.Boolean, pl.Date)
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


def _write_cell(sheet: Any, row: int, column: int, value: Any, formats: dict[type, Any]) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, datetime.date) and value.year > 1900:
        sheet.write_datetime(row, column, value, formats[type(value)])
    elif math.isfinite(value) if isinstance(value, float) else _keeps_its_digits(value):
        sheet.write_number(row, column, value)
    elif text := cell_text(value):
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)


def _keeps_its_digits(value: Any) -> bool:
    return isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= 15
