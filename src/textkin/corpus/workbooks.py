"""Reading spreadsheet workbooks."""

import datetime
import io
import json
import logging
import warnings
from typing import Any

import polars as pl

from textkin.corpus.layout import NumberedRow, grid_table
from textkin.corpus.names import listing, name_key
from textkin.corpus.originals import ORIGINAL, passage
from textkin.corpus.pieces import Pieces
from textkin.corpus.raw import parsing
from textkin.corpus.table import Request, Table
from textkin.errors import InputError, option

log = logging.getLogger("textkin")

type Place = tuple[int, int]  # A row's number, and a cell's position in that row.

TIME_FORMATS: dict[type, str] = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_FIRST_CUSTOM = 164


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
        grids = {name: grid for name in names if (grid := _grid(book, name))[0]}
    if not grids:
        raise InputError("it is empty" if request.sheet is None else f"the sheet {names[0]!r} is empty")

    def fitness(name: str) -> tuple[int, int]:
        cells = {name_key(str(cell)) for _, row in grids[name][0][:30] for cell in row}
        return sum(name_key(column) in cells for column in request.columns), len(grids[name][0])

    name = max(grids, key=fitness)
    if len(grids) > 1:
        others = listing([other for other in grids if other != name])
        log.warning("Read only the sheet %r; %s chooses another (%s).", name, option("sheet"), others)
    rows, errors, first_column = grids[name]
    table, origins = grid_table(rows, request.columns)
    table.errors = set(errors.values())
    if output := passage().format:
        formats = _number_formats(data, name, first_column) if output == "xlsx" else {}
        cells, originals = dict(rows), []
        for number, own in origins:
            row = {name: (cells[number][at], (number, at)) for at, name in own.items()}
            originals.append(json.dumps(_original(row, output, formats, errors)))
        table.rows = Pieces.of(table.rows.whole().insert_column(0, pl.Series(ORIGINAL, originals, pl.String)))
    return table


def _original(
    row: dict[str, tuple[Any, Place]], output: str, formats: dict[Place, int | str], errors: dict[Place, str]
) -> dict[str, Any]:
    if output == "jsonl":
        return {name: value for name, (value, _) in row.items() if isinstance(value, int | float | None)}
    from openpyxl.utils.datetime import to_excel

    kept = {}
    for name, (value, place) in row.items():
        usual = TIME_FORMATS.get(type(value))
        if place in errors or not isinstance(value, str | None):
            kept[name] = [to_excel(value) if usual else value, formats.get(place, usual)]
    return kept


def _number_formats(data: bytes, sheet: str, first_column: int) -> dict[Place, int | str]:
    """calamine has none to give. Those built in stay numbers, since they follow the reader's locale."""
    import openpyxl

    if b"xl/workbook.xml" not in data:  # The other kinds of workbook.
        return {}
    with parsing("workbook"), warnings.catch_warnings(action="ignore"):
        cells = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()  # Some programs state them wrongly.
        return {
            (cell.row, cell.column - 1 - first_column): number
            if number < _FIRST_CUSTOM
            else cell.number_format
            for row in cells.iter_rows()
            for cell in row
            if cell.value is not None and (number := cell.style_array.numFmtId)
        }


def _find_sheet(names: list[str], wanted: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    by_key = numbered | {name_key(name): name for name in names}
    if name := wanted if wanted in names else by_key.get(name_key(wanted)):
        return name
    raise InputError(f"there is no sheet {wanted!r}; the sheets are {listing(names)}")


def _grid(book: Any, name: str) -> tuple[list[NumberedRow], dict[Place, str], int]:
    """The non-blank rows, their error values, and the first column's number.

    A cell merged down several rows, as a label often is, belongs to each.
    """
    from python_calamine import CellError, MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in .ods
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows, (first_row, first_column) = (
        sheet.to_python(empty_as_none=True, preserve_errors=True),
        sheet.start or (0, 0),
    )
    filled = [
        (number, row)
        for number, row in enumerate(rows, first_row + 1)
        if type(row[0]) is float or any(cell is not None and str(cell).strip() for cell in row)
    ]
    for (top, left), (bottom, _) in merged if rows else ():
        top, bottom, column = top - first_row, bottom - first_row, left - first_column
        if top >= 0 and 0 <= column < sheet.width:
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    errors = {}
    for number, row in filled:
        for at, cell in enumerate(row):
            if type(cell) is float and cell.is_integer():  # A workbook stores every number as a float.
                row[at] = int(cell)
            elif type(cell) is CellError:
                row[at] = errors[number, at] = cell.value
    return filled, errors, first_column
