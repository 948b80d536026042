"""A large, regular file handed to the readers a piece at a time, so that its texts are never all in memory."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import polars as pl

from textkin.corpus.cells import as_text
from textkin.corpus.delimited import read_delimited, read_more_rows
from textkin.corpus.formats import TABLE_FORMATS
from textkin.corpus.names import ID_NAMES, name_key
from textkin.corpus.raw import parsing, to_utf8, utf8_text
from textkin.corpus.records import read_json
from textkin.corpus.roles import distinct_ids, find_roles, joined_texts
from textkin.corpus.table import Corpus, Table
from textkin.errors import InputError

LARGE_BYTES = 8_000_000
_PIECE_BYTES = 8_000_000
_PARQUET_ROWS = 16_384
_PIECES_PER_REMARK = 10

log = logging.getLogger("textkin")


class _IrregularError(Exception):
    """Only the whole file can tell how to read it, or what is wrong with it."""


def map_pieces(
    answer: Callable[[Corpus], pl.DataFrame],
    source: str,
    text: Sequence[str],
    label: str | None,
    id: str | None,
) -> pl.DataFrame | None:
    """`answer(read(source, text, label, id))`, where `answer` gives each document a row with an "id".

    None if the file has to be read whole: it is small, in another format, or irregular at any point.
    """
    path = Path(os.path.expanduser(source))
    cut = next((cut for name, cut in _CUTTERS.items() if path.suffix.lower() in TABLE_FORMATS[name]), None)
    if not (cut and os.path.isfile(path) and path.stat().st_size > LARGE_BYTES):
        return None
    answers, ids, layouts, has_text = [], [], set(), False
    try:
        for table in cut(path, [*text, *filter(None, (label, id))]):
            frame = table.frame
            columns, _, key = find_roles(table, text, label, id)
            layouts.add(tuple((name, frame[name].dtype) for name in [*columns, *filter(None, [key])]))
            if table.skipped or len(layouts) > 1 or not frame.height:
                return None
            unnamed = [""] * frame.height
            texts = joined_texts(table, columns, unnamed)
            has_text = has_text or any(map(str.strip, texts))
            answers.append(answer(Corpus(unnamed, texts, None, None, frame, [])))
            ids += [frame[key]] if key else []
            if len(answers) % _PIECES_PER_REMARK == 0:
                log.info("Documents done: %s.", f"{sum(map(len, answers)):,}")
    except (_IrregularError, InputError, OSError, pl.exceptions.PanicException):
        return None
    if not has_text:
        return None
    whole = pl.concat(answers)
    if not ids:
        return whole.with_columns(id=pl.int_range(1, whole.height + 1).cast(pl.String))
    keys = pl.concat(ids)
    trimmed = as_text(keys).str.strip_chars().replace("", None)
    if not trimmed.has_nulls() and trimmed.n_unique() == len(trimmed):
        return whole.with_columns(id=trimmed)
    if id or name_key(keys.name) in ID_NAMES:
        return whole.with_columns(id=pl.Series(distinct_ids(keys)))
    return None  # The column was taken only because its values seemed to differ.


def _parquet(path: Path, wanted: Sequence[str]) -> Iterator[Table]:
    with parsing("Parquet file"):
        file = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        for start in range(0, file.select(pl.len()).collect().item(), _PARQUET_ROWS):
            yield Table(file.slice(start, _PARQUET_ROWS).collect())


def _json_lines(path: Path, wanted: Sequence[str]) -> Iterator[Table]:
    with path.open("rb") as file:
        for piece in _pieces(file, quoted=False):
            if not (piece.startswith(b'{"') and piece.rstrip().endswith(b"}")):
                raise _IrregularError
            yield read_json(utf8_text(piece), wanted, by_line=True)


def _delimited(path: Path, wanted: Sequence[str]) -> Iterator[Table]:
    with path.open("rb") as file:
        header, names = b"", []
        for piece in _pieces(file, quoted=True):
            if not header:
                names = read_delimited(piece, wanted, is_table=True).frame.columns
                header, _, piece = piece.partition(b"\n")
            if (table := read_more_rows(header, names, piece)) is None:
                raise _IrregularError
            yield table


def _pieces(file: BinaryIO, quoted: bool) -> Iterator[bytes]:
    """Whole lines of UTF-8. If `quoted`, a piece does not end inside quotation marks."""
    while lines := file.readlines(_PIECE_BYTES):
        is_open = quoted and sum(line.count(b'"') for line in lines) % 2
        end = file.tell() + _PIECE_BYTES
        while is_open:
            lines.append(file.readline())
            if not lines[-1] or file.tell() > end:
                raise _IrregularError
            is_open ^= lines[-1].count(b'"') % 2
        piece, encoding = to_utf8(b"".join(lines), None)
        if not encoding.startswith("utf-8"):
            raise _IrregularError
        yield piece


_CUTTERS = {"parquet": _parquet, "jsonl": _json_lines, "csv": _delimited, "tsv": _delimited}
