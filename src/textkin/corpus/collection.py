"""One table from many files, labelled by their subfolders."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import polars as pl

from textkin.corpus.cells import as_type, column_of, common_type
from textkin.corpus.documents import read_documents
from textkin.corpus.folders import File
from textkin.corpus.formats import DOCUMENT_FORMATS, TABLE_FORMATS, named_format
from textkin.corpus.limits import Allowance, ExpansionError, check_table
from textkin.corpus.names import LABEL_NAMES, name_key
from textkin.corpus.originals import ORIGINAL
from textkin.corpus.pieces import Pieces, Spool
from textkin.corpus.table import Request, Skipped, Table
from textkin.errors import InputError

log = logging.getLogger("textkin")

NOTE = re.compile(r"(?i)(?:^|/)(?:readme|licen[cs]e)(?:\.\w+)?$")
_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}


def read_collection(
    files: Sequence[File],
    skipped: Skipped,
    format: str | None,
    request: Request,
    allowance: Allowance | None,
    read_table: Callable[[File], Table],
) -> Table:
    """Stack the files' rows if all are tables; otherwise each file is a document.

    `allowance` is the enclosing archive's. In a folder, each file has its own.
    """
    notes = [file for file in files if NOTE.search(file.name)]
    others = [file for file in files if not NOTE.search(file.name)]
    if (
        others
        and format not in DOCUMENT_FORMATS
        and all((format or named_format(file.name)) in TABLE_FORMATS for file in others)
    ):
        skipped += [(file.name, "it is a note beside tables") for file in notes]
        return _read_tables(others, skipped, read_table, request.spool)

    documents: list[dict[str, str]] = []
    names = []
    for file in files:
        try:
            data = file.load()
            own = allowance or Allowance(len(data))
            found = list(read_documents(data, file.name, format, request.encoding, own, skipped))
        except InputError as error:
            if allowance and isinstance(error, ExpansionError):
                raise
            skipped.append((file.name, str(error)))
        else:
            documents += found
            names += [file.name] * len(found)
    fields = dict.fromkeys(field for document in documents for field in document)
    columns = {field: column_of([document.get(field) for document in documents]) for field in fields}
    frame = pl.DataFrame(columns).hstack(_folder_columns(names))
    return Table(frame, skipped, styled=[document["text"] for document in documents])


def _folder_columns(names: Sequence[str]) -> list[pl.Series]:
    """As "label", the first folder in which paths differ. Folders such as train and test become "split"."""
    folders = [name.split("/")[:-1] for name in names]
    columns = []
    for column in ("split", "label"):
        # A README beside the one top folder does not make that folder a class.
        level = len(os.path.commonprefix([parts for parts in folders if parts]))  # noqa: RUF071 (lists)
        if level and not any(parts[level:] for parts in folders) and not all(folders):
            level -= 1
        values = [parts[level] if len(parts) > level else None for parts in folders]
        found = set(filter(None, values))
        is_split = {re.split(r"[-_]", value.lower())[-1] for value in found} <= _SPLITS
        if found and (column == "label" or is_split):
            columns.append(pl.Series(column, values, pl.String))
            folders = [parts[level + 1 :] for parts in folders]
            if column == "label":
                log.info("Took %d labels from the subfolders.", len(found))
    return columns


def _read_tables(
    files: Sequence[File], skipped: Skipped, read_table: Callable[[File], Table], spool: Spool
) -> Table:
    tables = []
    for file in files:
        try:
            table = read_table(file)
            if len(files) == 1:
                table.skipped += skipped
                return table
            if table.matrix is not None:
                raise InputError("it is a matrix among other files; read it on its own")
        except ExpansionError:
            raise
        except InputError as error:
            skipped.append((file.name, str(error)))
        else:
            tables.append((file.name, table))
    return stack_tables(tables, skipped, spool, labelled=True)


def stack_tables(named: Sequence[tuple[str, Table]], skipped: Skipped, spool: Spool, labelled: bool) -> Table:
    """The rows of each file in turn, with a column "file", and if `labelled` with labels from its folder."""
    tables, names = [], []
    spellings: dict[str, str] = {}
    for file, table in named:
        skipped += [(f"{file}, {where}", reason) for where, reason in table.skipped]
        rows = table.rows
        if len(set(map(name_key, rows.columns))) == len(rows.columns):
            respelled = {name: spellings.setdefault(name_key(name), name) for name in rows.columns}
            rows = rows.map(methodcaller("rename", respelled))
        if rows.height:
            tables.append(rows)
            names.append(file)
    if not tables:
        return Table(pl.DataFrame(), skipped)

    types = _shared_types(tables, spool)
    taken = set(map(name_key, types))
    added = [pl.Series("file", names)]
    if labelled and taken.isdisjoint(LABEL_NAMES):
        added += _folder_columns(names)

    def complete(position: int, frame: pl.DataFrame) -> pl.DataFrame:
        own = [column.new_from_index(position, frame.height) for column in added if column.name not in taken]
        return _conformed(frame, types).hstack(own)

    stacked = Table(spool.join([rows.map(partial(complete, at)) for at, rows in enumerate(tables)]), skipped)
    stacked.errors = {error for _, table in named for error in table.errors}
    if not labelled:
        stacked.parts = {name: rows.columns for name, rows in zip(names, tables, strict=True)}
    return stacked


def stack_frames(frames: list[pl.DataFrame]) -> pl.DataFrame:
    types = _shared_types(list(map(Pieces.of, frames)), Spool())
    return pl.concat(_conformed(frame, types) for frame in frames)


def _shared_types(tables: Sequence[Pieces], spool: Spool) -> dict[str, Any]:
    """All the columns. Each has the type that holds its cells from every table."""
    types: dict[str, Any] = {}
    for name, dtype in (column for table in tables for column in table.schema.items()):
        both = [dtype, types.get(name, dtype)]
        # A float cannot hold every integer id.
        types[name] = pl.String() if pl.Int64 in both and pl.Float64 in both else common_type(both)
    check_table(spool.in_memory(sum(table.height for table in tables), 0), len(types))
    if any(types.keys() - {ORIGINAL, *table.columns} for table in tables):
        log.warning("The files have different columns; cells are blank where a file lacks one.")
    return types


def _conformed(frame: pl.DataFrame, types: dict[str, Any]) -> pl.DataFrame:
    own = {column.name: as_type(column, types[column.name]) for column in frame}
    return pl.DataFrame(
        {
            name: own[name] if name in own else pl.Series(dtype=types[name]).clear(frame.height)
            for name in types
        }
    )
