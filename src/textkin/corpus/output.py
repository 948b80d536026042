"""Result tables as CSV, TSV, JSON Lines, Parquet or xlsx."""

import io
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import IO, Any

import polars as pl

from textkin.corpus.cells import as_text
from textkin.corpus.destination import PathLike, check_destination, replacing
from textkin.corpus.formulas import guarded
from textkin.corpus.names import distinct
from textkin.corpus.originals import ID_COLUMNS, ORIGINAL, column_finder, passage
from textkin.corpus.pieces import HELD_BYTES, Pieces
from textkin.corpus.sources import Data
from textkin.corpus.table import Corpus
from textkin.errors import InputError

log = logging.getLogger("textkin")

_GROUP_ROWS = 65_536


def write_table(
    frame: pl.DataFrame | Pieces, path: PathLike | None, *, inputs: Iterable[Data | None] = ()
) -> None:
    """Write a table in the format of the path's extension, or as CSV to standard output for None.

    An existing file is replaced only by a complete one, and never if it is among `inputs`.
    A closed pipe raises BrokenPipeError.
    """
    table = Pieces.of(frame).map(_with_one_original)
    if path is None:
        sys.stdout.flush()
        _write_delimited(table, _print, ",")
        sys.stdout.flush()
        return
    check_output(path, inputs)
    suffix = Path(path).suffix.lower()
    with replacing(path) as draft:
        if suffix in _SEPARATORS:
            with draft.open("wb") as file:
                _write_delimited(table, file.write, _SEPARATORS[suffix])
        else:
            _TYPED_WRITERS[suffix](_with_integer_ids(table), draft)


def _print(data: memoryview) -> None:
    if hasattr(sys.stdout, "buffer"):  # UTF-8 and line feeds, whatever the locale.
        while data:  # An unbuffered stream may take only a part.
            data = data[sys.stdout.buffer.write(data) :]
    else:
        sys.stdout.write(bytes(data).decode())


def check_output(path: PathLike | None, inputs: Iterable[Data | None] = ()) -> None:
    """Raise, before the work starts, the InputError that `write_table` would raise for this path."""
    if path is None:
        return
    if Path(path).suffix.lower() not in (known := [*_SEPARATORS, *_TYPED_WRITERS]):
        raise InputError(f"cannot tell the format of {path}; end its name with one of {', '.join(known)}")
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


def _with_one_original(frame: pl.DataFrame) -> pl.DataFrame:
    """A second row's columns may have been added under a prefix, as other_NAME, and its original with them."""
    names = [name for name in frame.columns if name.endswith(ORIGINAL)] if passage().format else []
    if names in ([], [ORIGINAL]):
        return frame
    prefixes = [name.removesuffix(ORIGINAL) for name in names]
    merged = [
        json.dumps(
            {
                prefix + key: value
                for prefix, original in zip(prefixes, row, strict=True)
                for key, value in json.loads(original or "{}").items()
            }
        )
        for row in frame.select(names).iter_rows()
    ]
    position = frame.get_column_index(names[0])
    return frame.drop(names).insert_column(position, pl.Series(ORIGINAL, merged, pl.String))


def _with_integer_ids(table: Pieces) -> Pieces:
    """Ids that came in as integers go out as such, unless a repeat among them was numbered."""
    if not (passage().integer_ids and all(passage().integer_ids)):
        return table
    names = [name for name in ID_COLUMNS if table.schema.get(name) == pl.String]
    if "other_id" in names and "best_guess" in table.columns:  # In predictions, it is a label.
        names.append("best_guess")
    if "query" in table.columns:  # A typed query's id is a word.
        names = [name for name in names if name != "id"]
    as_integers = methodcaller("with_columns", pl.col(names).cast(pl.Int64, strict=False))
    if names and all(as_integers(frame).null_count().equals(frame.null_count()) for frame in table):
        return table.map(as_integers)
    return table


def _write_delimited(table: Pieces, write: Callable[[Any], object], separator: str) -> None:
    """Flat columns, with an apostrophe before any text that a spreadsheet would run as a formula."""
    header, n_guarded = guarded(pl.Series(table.columns, dtype=pl.String))
    names = distinct(header, "_")
    for number, frame in enumerate(table):
        columns = [(column, 0) if _is_scalar(column) else guarded(as_text(column)) for column in frame]
        n_guarded += sum(count for _, count in columns)
        flat = pl.DataFrame({name: column for name, (column, _) in zip(names, columns, strict=True)})
        for start in range(0, max(flat.height, 1), _GROUP_ROWS):
            part, packed = flat.slice(start, _GROUP_ROWS).drop(ORIGINAL, strict=False), io.BytesIO()
            part.write_csv(packed, separator=separator, include_header=not (number or start))
            write(packed.getbuffer())
    if n_guarded:
        log.info(
            "Put an apostrophe before %s cell(s) that a spreadsheet would run as formulas; "
            "textkin reads them back without it.",
            f"{n_guarded:,}",
        )


def _is_scalar(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time)


def _write_jsonl(table: Pieces, path: Path) -> None:
    with path.open("wb") as file:
        for frame in table:
            frame = frame.with_columns(as_text(column) for column in frame if column.dtype == pl.Binary)
            if ORIGINAL in frame.columns:
                file.writelines(_restored_lines(frame))
            else:
                frame.write_ndjson(file)


def _restored_lines(frame: pl.DataFrame) -> Iterator[bytes]:
    """Each row with the input's own values, nesting and absent keys."""
    from textkin.corpus.records import flattened

    own, find = frame.columns[: frame.get_column_index(ORIGINAL)], column_finder(frame.columns)
    for part in frame.iter_slices(_GROUP_ROWS):
        for line in part.write_ndjson().split("\n")[:-1]:
            row = json.loads(line)
            original = row.pop(ORIGINAL)
            # An object takes the place of the columns that it was spread over.
            fields: dict[str | None, tuple[str, Any]] = {}
            objects = {}
            for key, value in json.loads(original or "{}").items():
                if isinstance(value, dict):
                    objects[name := f"input_{key}" if key in own else key] = value
                    fields |= {find(flat): (name, value) for flat in flattened({key: value})}
                elif column := find(key):
                    fields[column] = column, value
            restored: dict[str, Any] = dict(
                fields.get(column, (column, value))
                for column, value in row.items()
                if column in fields or value is not None or column in own or not original
            )
            text = json.dumps(restored | objects, ensure_ascii=False, separators=(",", ":"))
            yield text.encode(errors="backslashreplace") + b"\n"


def _write_xlsx(table: Pieces, path: Path) -> None:
    from xlsxwriter.exceptions import FileCreateError

    from textkin.corpus.xlsx import write_workbook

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


_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_TYPED_WRITERS: dict[str, Callable[[Pieces, Path], None]] = {
    ".jsonl": _write_jsonl,
    ".ndjson": _write_jsonl,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
