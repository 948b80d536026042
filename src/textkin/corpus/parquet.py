"""Parquet, whose claimed size is checked before any of it is unpacked."""

import io
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

import polars as pl

from textkin.corpus import pieces
from textkin.corpus.limits import check_parquet
from textkin.corpus.pieces import Shelf
from textkin.corpus.raw import parsing, size_of
from textkin.corpus.table import Table

# Roughly what each takes once it is read, even if the file stores a million of them as one run.
_ROW_BYTES, _VALUE_BYTES = 64, 8
_REPETITIVE_RATIO = 200
_MAGIC = b"PAR1"


def read_parquet(file: IO[bytes], shelf: Shelf) -> Table:
    return Table(shelf.store(_frames(file, shelf.spills)))


def _frames(file: IO[bytes], in_batches: bool) -> Iterator[pl.DataFrame]:
    size, unpacked = size_of(file), 0.0
    n_rows, claimed, footer = check_footer(file)
    if in_batches and claimed > pieces.HELD_BYTES:
        frames = _batches(file, footer, max(1, pieces.HELD_BYTES // 2 * n_rows // claimed))
    else:
        frames = map(_whole, [file])
    while True:
        with parsing_parquet():
            if (frame := next(frames, None)) is None:
                if n_rows:
                    raise ValueError("it holds other rows than its footer claims")
                return
            # The footer counts a text once, however many rows share it.
            unpacked += sum(map(_unshared_bytes, frame))
        check_parquet(unpacked, size)
        n_rows -= frame.height
        yield frame


def _whole(file: IO[bytes]) -> pl.DataFrame:
    file.seek(0)
    return pl.read_parquet(file.read())


def _batches(file: IO[bytes], footer: bytes, n_rows: int) -> Iterator[pl.DataFrame]:
    """polars loads a whole row group for any part of it, and pandas puts a million rows in one."""
    import pyarrow.parquet

    schema = pl.Schema(pl.read_parquet_schema(_MAGIC + footer))
    try:
        metadata = pyarrow.parquet.read_metadata(io.BytesIO(_MAGIC + footer))
    except pyarrow.ArrowNotImplementedError:  # A type of polars' own, such as Int128.
        yield _whole(file)
        return
    shared = [name for name in _repetitive_columns(metadata) if schema.get(name) == pl.String]
    opened = pyarrow.parquet.ParquetFile(
        file, read_dictionary=shared, buffer_size=1 << 20, pre_buffer=False, arrow_extensions_enabled=False
    )
    for batch in opened.iter_batches(n_rows, use_threads=False):
        batch.validate(full=True)
        yield pl.DataFrame(batch).cast(schema)


def _repetitive_columns(metadata: Any) -> Iterator[str]:
    """Those whose distinct values fit in memory. Copied into each row, they might not."""
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    for position in range(metadata.num_columns):
        chunks = [group.column(position) for group in groups]
        packed = sum(chunk.total_compressed_size for chunk in chunks)
        unpacked = sum(chunk.total_uncompressed_size for chunk in chunks)
        if unpacked <= pieces.HELD_BYTES or unpacked > _REPETITIVE_RATIO * packed:
            yield chunks[0].path_in_schema


def _unshared_bytes(column: pl.Series) -> float:
    return (column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column).estimated_size()


@contextmanager
def parsing_parquet() -> Iterator[None]:
    """Like `parsing`. Some damage makes polars panic, and Rust then prints a report of its own."""
    with parsing("Parquet file"), _stderr_unless_failing():
        try:
            yield
        except pl.exceptions.PanicException as panic:  # Not an Exception.
            raise ValueError(panic) from None


@contextmanager
def _stderr_unless_failing() -> Iterator[None]:
    """Hold back what is written to standard error until the block succeeds. Only one thread can do so."""
    with ExitStack() as stack:
        real = None
        if threading.current_thread() is threading.main_thread() and sys.__stderr__:
            with suppress(OSError):
                held = stack.enter_context(tempfile.TemporaryFile())
                real = stack.enter_context(open(os.dup(2), "wb"))
        if real is None:
            yield
            return
        try:
            os.dup2(held.fileno(), 2)
            yield
        finally:
            os.dup2(real.fileno(), 2)
        held.seek(0)
        real.write(held.read())


def check_footer(file: IO[bytes]) -> tuple[int, int, bytes]:
    """The rows and the unpacked bytes that a file claims, which must be within the limit, and its footer.

    polars does not show the footer. The field numbers are those of FileMetaData in parquet.thrift.
    """
    size = size_of(file)
    with parsing("Parquet file"):
        file.seek(max(size - 8, 0))
        length = int.from_bytes(file.read(4), "little")
        if file.read(4) != _MAGIC or length > size - 12:
            raise ValueError("it has no footer, and may be cut short or encrypted")
        file.seek(size - 8 - length)
        footer = file.read()
        try:
            groups = _value(io.BytesIO(footer), _STRUCT)[4]
            chunks = [column[3] for group in groups for column in group[1]]
            sizes = [_ROW_BYTES * group[3] for group in groups]
            sizes += [size for chunk in chunks for size in (_VALUE_BYTES * chunk[5], chunk[6])]
            if min(sizes, default=0) < 0:
                raise ValueError
            n_rows, claimed = sum(group[3] for group in groups), sum(sizes)
        except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
            raise ValueError("its footer is damaged") from None
    check_parquet(claimed, size)
    return n_rows, claimed, footer


# The types of Thrift's compact protocol that Parquet uses.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


def _value(data: IO[bytes], kind: int) -> Any:
    """An integer, a list, or a struct as a dict by field number. Other values are skipped."""
    if _I16 <= kind <= _I64:
        zigzag = _varint(data)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == _STRUCT:
        fields, number = {}, 0
        while header := data.read(1)[0]:
            number = number + (header >> 4) if header >> 4 else _value(data, _I16)
            if header & 15 > _FALSE:  # A truth value is all in its header.
                fields[number] = _value(data, header & 15)
        return fields
    if kind in (_LIST, _SET):
        header = data.read(1)[0]
        return [_value(data, header & 15) for _ in range(header >> 4 if header < 0xF0 else _varint(data))]
    length = _varint(data) if kind == _BINARY else {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind]
    if len(data.read(length)) < length:
        raise ValueError
    return None


def _varint(data: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = data.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise ValueError
