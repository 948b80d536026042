"""Arrow files, and Parquet, whose claimed size is checked before any of it is unpacked.

pyarrow reads them, because polars loads a whole row group for any part, and pandas puts a million rows in one.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from textkin.corpus import pieces
from textkin.corpus.limits import check_parquet
from textkin.corpus.pieces import Spool
from textkin.corpus.raw import parsing, peek, size_of
from textkin.corpus.table import Table

# Roughly what each takes once it is read, even if the file stores a million of them as one run.
_ROW_BYTES, _VALUE_BYTES = 64, 8
_REPETITIVE_RATIO = 200
_STRINGS = pa.string(), pa.large_string(), pa.string_view()
_STDERR = threading.Lock()


def read_parquet(file: IO[bytes], spool: Spool) -> Table:
    return Table(spool.store(_within_limit(_parquet_frames(file), size_of(file), "Parquet file")))


def read_arrow(file: IO[bytes], spool: Spool) -> Table:
    return Table(spool.store(_within_limit(_arrow_frames(file), size_of(file), "Arrow file")))


@contextmanager
def parsing_parquet(kind: str = "Parquet file") -> Iterator[None]:
    """Like `parsing`. Some damage makes polars panic, which is not an Exception."""
    with parsing(kind):
        try:
            yield
        except pl.exceptions.PanicException:
            raise ValueError("it is damaged, or has a column of an unknown type") from None


def _quietly(convert: Callable[[Any], pl.DataFrame], source: Any) -> pl.DataFrame:
    """polars prints its panic at a damaged schema straight to standard error, and has no setting against it."""
    with _STDERR, open(os.devnull, "wb") as nowhere:
        stderr = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            return convert(source)
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def _empty(schema: Any) -> pl.DataFrame:
    """A frame without rows, which shows whether polars can take the schema. `empty_table` would import pandas."""
    return _quietly(
        pl.DataFrame, pa.record_batch([pa.nulls(0, field.type) for field in schema], schema=schema)
    )


def check_file(path: str) -> None:
    """For a file that polars is to read."""
    with suppress(pa.ArrowNotImplementedError), open(path, "rb") as file:
        _check_claims(metadata := pq.read_metadata(file), size_of(file))
        _empty(metadata.schema.to_arrow_schema())


def _within_limit(frames: Iterator[pl.DataFrame], size: int, kind: str) -> Iterator[pl.DataFrame]:
    unpacked = 0.0
    with parsing_parquet(kind):
        for frame in frames:
            # The footer counts a text once, however many rows share it.
            unpacked += sum(map(_unshared_bytes, frame))
            check_parquet(unpacked, size)
            yield frame


def _arrow_frames(file: IO[bytes]) -> Iterator[pl.DataFrame]:
    if peek(file, 6) == b"ARROW1":
        opened = pa.ipc.open_file(file)
        batches = map(opened.get_batch, range(opened.num_record_batches))
    else:
        opened = batches = pa.ipc.open_stream(file)
    yield _empty(opened.schema)
    for batch in batches:
        batch.validate(full=True)
        yield pl.DataFrame(batch)


def _parquet_frames(file: IO[bytes]) -> Iterator[pl.DataFrame]:
    try:
        metadata = pq.read_metadata(file)
    except pa.ArrowNotImplementedError:  # A type of polars' own, such as Int128.
        file.seek(0)
        yield _quietly(pl.read_parquet, file.read())
        return
    claimed, n_left = _check_claims(metadata, size_of(file)), metadata.num_rows
    texts = {field.name for field in metadata.schema.to_arrow_schema() if field.type in _STRINGS}
    shared = [name for name in _repetitive_columns(metadata) if name in texts]
    opened = pq.ParquetFile(
        file,
        read_dictionary=shared,
        buffer_size=1 << 20,
        pre_buffer=False,
        arrow_extensions_enabled=False,
        coerce_int96_timestamp_unit="us",
    )
    empty = _empty(opened.schema_arrow)
    if not n_left:
        yield empty
    for batch in opened.iter_batches(
        max(1, pieces.HELD_BYTES // 2 * n_left // (claimed + 1)), use_threads=False
    ):
        batch.validate(full=True)
        n_left -= batch.num_rows
        # Column by column, as polars would take a name such as * for a pattern.
        yield pl.DataFrame(
            [column.cast(pl.String) if column.name in shared else column for column in pl.DataFrame(batch)]
        )
    if n_left:
        raise ValueError("it holds other rows than its footer claims")


def _check_claims(metadata: Any, size: int) -> int:
    """The bytes that a file of this size says it unpacks to, which must be within the limit."""
    claims = [_ROW_BYTES * metadata.num_rows]
    for chunks in _columns(metadata):
        claims += [_VALUE_BYTES * chunk.num_values + chunk.total_uncompressed_size for chunk in chunks]
    if min(claims) < 0:
        raise ValueError("its footer is damaged")
    check_parquet(sum(claims), size)
    return sum(claims)


def _columns(metadata: Any) -> Iterator[list[Any]]:
    """Each column's chunks."""
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    for position in range(metadata.num_columns if groups else 0):
        yield [group.column(position) for group in groups]


def _repetitive_columns(metadata: Any) -> Iterator[str]:
    """Those whose distinct values fit in memory. Copied into each row, they might not."""
    for chunks in _columns(metadata):
        packed = sum(chunk.total_compressed_size for chunk in chunks)
        unpacked = sum(chunk.total_uncompressed_size for chunk in chunks)
        if unpacked <= pieces.HELD_BYTES or unpacked > _REPETITIVE_RATIO * packed:
            yield chunks[0].path_in_schema


def _unshared_bytes(column: pl.Series) -> float:
    return (column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column).estimated_size()
