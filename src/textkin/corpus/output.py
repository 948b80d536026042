"""Result tables as CSV, TSV, JSON Lines, Parquet or xlsx."""

import io
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import polars as pl

from textkin.corpus.cells import as_text
from textkin.corpus.destination import PathLike, check_destination, replacing
from textkin.corpus.names import distinct
from textkin.corpus.table import Corpus
from textkin.errors import InputError

_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^ *(?:[+-]?(?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?%?|[+-]+) *$"


def write_table(
    frame: pl.DataFrame, path: PathLike | None, *, inputs: Iterable[PathLike | None] = ()
) -> None:
    """Write a table in the format of the path's extension, or as CSV to standard output for None.

    An existing file is replaced only by a complete one, and never if it is among `inputs`.
    A closed pipe raises BrokenPipeError.
    """
    if path is None:
        sys.stdout.flush()
        text = _for_spreadsheets(frame).write_csv()
        if hasattr(sys.stdout, "buffer"):  # UTF-8 and line feeds, whatever the locale.
            unwritten = memoryview(text.encode())
            while unwritten:  # An unbuffered stream may take only a part.
                unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        else:
            sys.stdout.write(text)
        sys.stdout.flush()
        return
    check_output(path, inputs)
    with replacing(path) as draft:
        _WRITERS[Path(path).suffix.lower()](frame, draft)


def check_output(path: PathLike | None, inputs: Iterable[PathLike | None] = ()) -> None:
    """Raise, before the work starts, the InputError that `write_table` would raise for this path."""
    if path is None:
        return
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"cannot tell the format of {path}; end its name with one of {', '.join(_WRITERS)}")
    check_destination(path, inputs)


def keep_columns(result: pl.DataFrame, corpus: Corpus, rows: Sequence[int] | None = None) -> pl.DataFrame:
    """The result, followed by the input's columns.

    `rows` gives each result row's position in the corpus; by default its "id" column does. An input
    column with a result column's name becomes `input_NAME`, or is left out if it only repeats the ids.
    """
    if rows is None:
        positions = {id: row for row, id in enumerate(corpus.ids)}
        rows = [positions[id] for id in result["id"]]
    taken = {name.casefold() for name in result.columns}
    kept = [
        column.gather(list(rows))
        for column in corpus.columns
        if not (column.name.casefold() == "id" and "id" in taken and as_text(column).to_list() == corpus.ids)
    ]
    # Unchanged names are numbered first, so that they stay unchanged.
    clashing = [column.name for column in kept if column.name.casefold() in taken]
    names = distinct([*result.columns, *corpus.columns.columns, *(f"input_{name}" for name in clashing)], "_")
    renamed = dict(zip(clashing, names[len(names) - len(clashing) :], strict=True))
    return result.hstack([column.alias(renamed.get(column.name, column.name)) for column in kept])


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    """Flat columns, with an apostrophe before any text that a spreadsheet would run as a formula."""
    names = distinct(_defused(pl.Series(frame.columns, dtype=pl.String)), "_")
    columns = [column if _is_scalar(column) else _defused(as_text(column)) for column in frame]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _is_scalar(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time)


def _defused(texts: pl.Series) -> pl.Series:
    is_formula = texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)
    return ("'" + texts).zip_with(is_formula, texts) if is_formula.any() else texts


def _write_jsonl(frame: pl.DataFrame, path: Path) -> None:
    frame.with_columns(as_text(column) for column in frame if column.dtype == pl.Binary).write_ndjson(path)


def _write_xlsx(frame: pl.DataFrame, path: Path) -> None:
    from xlsxwriter.exceptions import FileCreateError

    from textkin.corpus.workbooks import write_workbook

    try:
        write_workbook(frame, path)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps


def _write_parquet(frame: pl.DataFrame, path: Path) -> None:
    packed = io.BytesIO()  # Polars would report a full disk as a damaged file.
    frame.write_parquet(packed)
    path.write_bytes(packed.getbuffer())


_WRITERS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    ".csv": lambda frame, path: _for_spreadsheets(frame).write_csv(path),
    ".tsv": lambda frame, path: _for_spreadsheets(frame).write_csv(path, separator="\t"),
    ".jsonl": _write_jsonl,
    ".ndjson": _write_jsonl,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
