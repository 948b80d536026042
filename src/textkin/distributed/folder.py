"""A folder of Parquet files whose texts only the workers read. Its rows and ids are those of `read`."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import polars as pl

from textkin.corpus.cells import as_text
from textkin.corpus.collection import NOTE, stack_frames
from textkin.corpus.folders import folder_files
from textkin.corpus.formats import named_format
from textkin.corpus.names import ID_NAMES, name_key
from textkin.corpus.parquet import check_file, parsing_parquet
from textkin.corpus.roles import all_blank, distinct_ids, find_roles, joined_texts
from textkin.corpus.table import Skipped, Table
from textkin.distributed.documents import DocumentParts, part_spans
from textkin.distributed.workers import Workers
from textkin.errors import InputError

log = logging.getLogger("textkin")

_ROWS_FOR_ROLES = 10_000


class _Piece(NamedTuple):
    path: str
    start: int
    stop: int


@dataclass(eq=False)
class FolderDocuments(DocumentParts):
    """In the commands it stands in for a `Corpus`, without texts and with no rows in `columns`."""

    files: list[_Piece]
    columns: pl.DataFrame
    text_columns: list[str]
    id_column: str | None
    may_repeat_ids: bool
    """False where the column was taken only because its first values differ."""

    texts = None

    @property
    def docs(self) -> FolderDocuments:
        return self

    @cached_property
    def lengths(self) -> np.ndarray:
        if not (lengths := super().lengths).any():
            raise InputError(all_blank(self.text_columns))
        return lengths

    @cached_property
    def ids(self) -> pl.Series:
        if self.id_column:
            reads = (self.workers.submit(_read_ids, file, self.id_column) for file in self.files)
            typed = pl.concat(self.workers.results(reads))
            ids = typed.str.strip_chars().replace("", None)
            if not ids.has_nulls() and ids.n_unique() == len(ids):
                return ids
            if self.may_repeat_ids:
                return pl.Series(distinct_ids(typed))
            log.warning("The ids are row numbers, as %r has blank or repeated values.", self.id_column)
        return pl.int_range(1, len(self) + 1, eager=True).cast(pl.String)


@dataclass(frozen=True)
class ParquetFolder:
    """Documents for a call with `client=`, in a folder that the caller and all workers see at one path.

    The other fields are as in `read`. Columns not named are looked for in the first 10,000 rows.
    """

    path: str | os.PathLike[str]
    text: str | Sequence[str] | None = None
    label: str | None = None
    id: str | None = None

    def __iter__(self) -> NoReturn:
        raise InputError(
            "a ParquetFolder is only for Vectorizer, nearest, pairs, KMeans.fit and predict, with client=; "
            "for anything else, load the folder with textkin.read"
        )

    def open_on(self, workers: Workers) -> FolderDocuments:
        skipped: Skipped = []
        if not (paths := parquet_files(self.path, skipped)):
            raise InputError(f"{self.path} is not a folder of Parquet files and nothing else")
        files: list[_Piece] = []
        layouts: list[list[str]] = []
        for path, found in zip(
            paths, workers.results(workers.submit(_survey, p) for p in paths), strict=True
        ):
            if isinstance(found, str):
                skipped.append((path, found))
            elif found[0]:
                files.append(_Piece(path, 0, found[0]))
                layouts.append(found[1])
        for where, reason in skipped:
            log.warning("Skipped %s: %s.", where, reason)
        if not files:
            raise InputError(f"{self.path}: it holds no documents")
        if len({frozenset(map(name_key, layout)) for layout in layouts}) > 1:
            log.warning("The files have different columns; cells are blank where a file lacks one.")
        n_docs = sum(file.stop for file in files)
        head = _head(next(_cut(files, [(0, min(n_docs, _ROWS_FOR_ROLES))])), layouts)
        named = [self.text] if isinstance(self.text, str) else list(self.text or ())
        try:
            text, _, id = find_roles(Table(head), named, self.label, self.id)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        cuts = part_spans(n_docs)
        parts = [partial(_read_texts, pieces, text) for pieces in _cut(files, cuts)]
        may_repeat = bool(self.id) or name_key(id or "") in ID_NAMES
        return FolderDocuments(workers, cuts, parts, None, files, head.clear(), text, id, may_repeat)


def parquet_files(folder: str | os.PathLike[str], skipped: Skipped) -> list[str]:
    """The full paths in reading order, or none if this is not a folder of Parquet files."""
    top = Path(folder).expanduser().absolute()
    if not (os.fspath(folder) and top.is_dir()):
        return []
    names = [file.name for file in folder_files(top, skipped) if not NOTE.search(file.name)]
    return [str(top / name) for name in names] if set(map(named_format, names)) == {"parquet"} else []


def _cut(files: list[_Piece], cuts: list[tuple[int, int]]) -> Iterator[list[_Piece]]:
    """The pieces of files that make up each part, so that the files' own sizes do not matter."""
    starts = np.cumsum([0, *(file.stop for file in files)])
    for start, stop in cuts:
        yield [
            _Piece(files[i].path, int(max(start - starts[i], 0)), int(min(stop - starts[i], files[i].stop)))
            for i in range(starts.searchsorted(start, "right") - 1, starts.searchsorted(stop))
        ]


@contextmanager
def _scanning(path: str) -> Iterator[pl.LazyFrame]:
    with parsing_parquet():
        yield pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _survey(path: str) -> tuple[int, list[str]] | str:
    """A file's number of rows and its columns, or why it cannot be read."""
    if not os.path.lexists(path):
        raise InputError(f"a worker cannot see {path}; put the folder where all machines have the same path")
    try:
        if not os.path.isfile(path):  # reading a named pipe could wait for ever
            return "it is a broken link, or not a regular file"
        with _scanning(path) as file:
            check_file(path)
            return file.select(pl.len()).collect().item(), file.collect_schema().names()
    except InputError as error:
        return str(error)


def _read(piece: _Piece, columns: list[str]) -> pl.DataFrame:
    """These columns, however this file spells them. One that it lacks is blank."""
    try:
        with _scanning(piece.path) as file:
            own = file.collect_schema().names()
            spelled = {name_key(name): name for name in own}
            found = {name: name if name in own else spelled.get(name_key(name)) for name in columns}
            cells: dict[str, Any] = {
                name: pl.nth(own.index(source)) if source else pl.repeat(None, pl.len(), dtype=pl.String)
                for name, source in found.items()
            }
            return file.slice(piece.start, piece.stop - piece.start).select(**cells).collect()
    except InputError as error:
        raise InputError(f"{piece.path}: {error}") from None


def _head(pieces: list[_Piece], layouts: list[list[str]]) -> pl.DataFrame:
    """These rows, with every column that any file has."""
    first = set(map(name_key, layouts[0]))
    later = {name_key(name): name for layout in layouts for name in layout if name_key(name) not in first}
    return stack_frames([_read(piece, [*layouts[0], *later.values()]) for piece in pieces])


def _read_ids(file: _Piece, column: str) -> pl.Series:
    return as_text(_read(file, [column])[column])


def _read_texts(pieces: list[_Piece], columns: list[str]) -> list[str]:
    texts: list[str] = []
    for piece in pieces:
        frame = _read(piece, columns)
        if frame.height != piece.stop - piece.start:
            raise InputError(f"{piece.path} changed while it was being read; run the job again")
        texts += joined_texts(Table(frame), columns, [f"in {piece.path}"] * frame.height)
    return texts
