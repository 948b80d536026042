"""Result tables as CSV, TSV, JSON Lines, Parquet or xlsx."""

import io
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from textkin.corpus.cells import as_text
from textkin.corpus.destination import PathLike, check_destination, replacing
from textkin.corpus.names import distinct
from textkin.corpus.pieces import HELD_BYTES, Pieces
from textkin.corpus.sources import Data
from textkin.corpus.table import Corpus
from textkin.errors import InputError

_GROUP_ROWS = 65_536
_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^ *(?:[+-]?(?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?%?|[+-]+) *$"


def write_table(
    frame: pl.DataFrame | Pieces, path: PathLike | None, *, inputs: Iterable[Data | None] = ()
) -> None:
    """Write a table in the format of the path's extension, or as CSV to standard output for None.

    An existing file is replaced only by a complete one, and never if it is among `inputs`.
    A closed pipe raises BrokenPipeError.
    """
    if path is None:
        sys.stdout.flush()
        for number, part in enumerate(Pieces.of(frame)):
            _for_spreadsheets(part).write_csv(packed := io.BytesIO(), include_header=not number)
            _print(packed.getvalue())
        sys.stdout.flush()
        return
    check_output(path, inputs)
    with replacing(path) as draft:
        _WRITERS[Path(path).suffix.lower()](Pieces.of(frame), draft)


def _print(data: bytes) -> None:
    if hasattr(sys.stdout, "buffer"):  # UTF-8 and line feeds, whatever the locale.
        unwritten = memoryview(data)
        while unwritten:  # An unbuffered stream may take only a part.
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
    else:
        sys.stdout.write(data.decode())


def check_output(path: PathLike | None, inputs: Iterable[Data | None] = ()) -> None:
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
    inputs, ids = Pieces.of(corpus.columns), Pieces.of(pl.DataFrame({"id": corpus.ids}))
    return _beside(result, corpus.columns[list(rows)], _kept_names(result.columns, inputs, ids))


def keep_all_columns(result: Pieces, inputs: Pieces) -> Pieces:
    """`keep_columns` for a result that has a row for each input row, in order, with its "id"."""
    names = _kept_names(result.columns, inputs, result)
    step = inputs.rows_within(HELD_BYTES, _GROUP_ROWS)
    frames = partial(map, partial(_beside, names=names), result.cut(step), inputs.cut(step))
    return replace(result, frames=frames, n_bytes=result.n_bytes + inputs.n_bytes)


def _kept_names(own: list[str], inputs: Pieces, ids: Pieces) -> dict[str, str]:
    """What each input column that is kept is called beside the result's `own`."""

    def repeats_ids(name: str) -> bool:
        step = inputs.rows_within(HELD_BYTES, _GROUP_ROWS)
        pairs = zip(inputs.cut(step), ids.cut(step), strict=True)
        return all(as_text(frame[name]).equals(keys["id"]) for frame, keys in pairs)

    taken = {name.casefold() for name in own}
    kept = [
        name
        for name in inputs.columns
        if not (name.casefold() == "id" and "id" in taken and repeats_ids(name))
    ]
    # Unchanged names are numbered first, so that they stay unchanged.
    clashing = [name for name in kept if name.casefold() in taken]
    names = distinct([*own, *inputs.columns, *(f"input_{name}" for name in clashing)], "_")
    renamed = dict(zip(clashing, names[len(names) - len(clashing) :], strict=True))
    return {name: renamed.get(name, name) for name in kept}


def _beside(result: pl.DataFrame, inputs: pl.DataFrame, names: dict[str, str]) -> pl.DataFrame:
    return result.hstack([inputs[name].alias(new) for name, new in names.items()])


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


def _write_csv(table: Pieces, path: Path, separator: str = ",") -> None:
    with path.open("wb") as file:
        for number, frame in enumerate(table):
            _for_spreadsheets(frame).write_csv(file, separator=separator, include_header=not number)


def _write_jsonl(table: Pieces, path: Path) -> None:
    with path.open("wb") as file:
        for frame in table:
            frame.with_columns(as_text(column) for column in frame if column.dtype == pl.Binary).write_ndjson(
                file
            )


def _write_xlsx(table: Pieces, path: Path) -> None:
    from xlsxwriter.exceptions import FileCreateError

    from textkin.corpus.workbooks import write_workbook

    try:
        write_workbook(table.whole(), path)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps


class _Watched(io.RawIOBase):
    """Keeps a write's error, since polars would report a full disk as a damaged file."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return self.file.write(data)
        except OSError as error:
            self.error = error
            raise


def _write_parquet(table: Pieces, path: Path) -> None:
    from polars.io.plugins import register_io_source

    spills = table.spool.spills
    frames = (
        register_io_source(lambda *_: iter(table), schema=table.schema) if spills else table.whole().lazy()
    )
    with path.open("wb") as file:
        watched: Any = _Watched(file)
        try:
            frames.sink_parquet(watched, row_group_size=table.rows_within(HELD_BYTES, _GROUP_ROWS))
        finally:
            if watched.error:
                raise watched.error


_WRITERS: dict[str, Callable[[Pieces, Path], None]] = {
    ".csv": _write_csv,
    ".tsv": partial(_write_csv, separator="\t"),
    ".jsonl": _write_jsonl,
    ".ndjson": _write_jsonl,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
