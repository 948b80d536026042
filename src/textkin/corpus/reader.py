"""`read`: from paths or a table in memory to a corpus."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO

from textkin.corpus.blame import naming, one_line
from textkin.corpus.charsets import in_utf8
from textkin.corpus.collection import read_collection, stack_tables
from textkin.corpus.delimited import read_delimited, read_lines
from textkin.corpus.folders import File, folder_files, named_files, tar_files, zip_files
from textkin.corpus.formats import (
    DOCUMENT_FORMATS,
    FORMATS,
    binary_format,
    named_format,
    refuse_unread,
    refuse_unread_records,
    text_format,
)
from textkin.corpus.frames import read_memory
from textkin.corpus.limits import Allowance
from textkin.corpus.names import listing, name_key
from textkin.corpus.originals import passage
from textkin.corpus.pieces import Spool
from textkin.corpus.raw import (
    ZIP_MAGIC,
    byte_blocks,
    peek,
    size_of,
    unpacked,
    utf8_text,
    without_fence,
    without_surrogates,
)
from textkin.corpus.records import read_json
from textkin.corpus.roles import Batches
from textkin.corpus.sources import Data, PathLike, paths_of
from textkin.corpus.table import Corpus, Request, Skipped, Table
from textkin.errors import InputError, option

log = logging.getLogger("textkin")

_NAMED_SKIPS = 20
_TELLING_BYTES = 200_000


def read(
    source: Data,
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    id: str | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Corpus:
    """Read the documents in files, folders, archives, standard input ("-"), a table, a column or a list.

    A list of strings is paths if half of them exist or look like a file's name, and otherwise texts.
    A `Corpus` comes back as it is, or with the roles that are named chosen again.

    `text`, `label` and `id` name columns, in any letter case; several text columns are joined. Those
    not named are looked for, and the choice is logged. Without an id column, ids are row numbers from 1.
    `format` (one of `textkin.corpus.FORMATS`) and `encoding` override detection. `sheet` is a workbook
    sheet's name, or its number from 1.

    Rows and files that cannot be used are logged and listed in `Corpus.skipped`. Input that gives no
    document at all raises InputError.
    """
    if isinstance(source, Corpus) and not (text or label or id or format or encoding or sheet):
        return source
    with Spool() as spool:
        return read_batches(
            spool, source, text, label, id, format=format, encoding=encoding, sheet=sheet
        ).whole()


def read_batches(
    spool: Spool,
    source: Data,
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    id: str | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Batches:
    """Like `read`, but the rows stay on the spool. With the same spool, even a pipe can be read again."""
    if format is not None and format not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    texts = [text] if isinstance(text, str) else list(text or ())
    request = Request([*texts, *filter(None, (label, id))], encoding, sheet, spool)
    if not paths_of(source) and (format or encoding or sheet is not None):
        raise InputError(f"{option('format')}, {option('encoding')} and {option('sheet')} are only for files")
    if isinstance(source, Corpus):
        return _choose_again(source, texts, label, id)
    name, table = load_table(source, request, format)
    with naming(name):
        batches = Batches(name, table, texts, label, id)
    passage().integer_ids.append(batches.id is not None and table.rows.schema[batches.id].is_integer())
    passage().columns.update(table.rows.columns)
    return batches


def load_table(source: Data, request: Request, format: str | None = None) -> tuple[str, Table]:
    """What to call the source, and its rows, before any column has a role."""
    if paths := paths_of(source):
        name = os.fspath(paths[0]) + (f" and {len(paths) - 1} more" if paths[1:] else "")
        if isinstance(source, list | tuple):
            _check_exist(paths)
        table = _load_all(paths, format, request)
    else:
        with naming(name := "the data"):
            table = read_memory(source)
    if not table.rows.height:
        with naming(name):
            raise InputError(_why_empty(table, Path(name).name))
    for column in table.rows.columns:
        if column.startswith("^") and column.endswith("$"):
            with naming(name):
                raise InputError(f"rename the column {column[:60]!r}, which polars would take for a pattern")
    for where, reason in table.skipped[:_NAMED_SKIPS]:
        log.warning("Skipped %s: %s.", one_line(where), one_line(reason))
    for where, reason in table.skipped[_NAMED_SKIPS:]:
        log.debug("Skipped %s: %s.", one_line(where), one_line(reason))
    if len(table.skipped) > _NAMED_SKIPS:
        log.warning("Skipped %d in all, and read %d.", len(table.skipped), table.rows.height)
    return name, table


def _choose_again(corpus: Corpus, text: list[str], label: str | None, id: str | None) -> Batches:
    """Roles that are not named stay as they were."""
    has_vectors = corpus.texts is None and corpus.text_columns
    styled = corpus.texts if corpus.text_columns == ["text"] else None
    table = Table(corpus.columns, corpus.skipped, None if has_vectors else corpus.matrix, styled)
    if not label and name_key(corpus.label_column or "") not in map(name_key, text):
        label = corpus.label_column
    with naming("the data"):
        return Batches("the data", table, text or corpus.text_columns, label, id or corpus.id_column)


def _check_exist(paths: list[PathLike]) -> None:
    for path in paths:
        if os.fspath(path) != "-" and not os.path.exists(os.path.expanduser(path)):
            hint = " (texts that look like paths go in a column, not a list)" if isinstance(path, str) else ""
            raise InputError(f"{one_line(os.fspath(path))}: there is no such file or folder{hint}")


def _load_all(paths: list[PathLike], format: str | None, request: Request) -> Table:
    """Folders and documents are read as one folder is. Other files are each read as if alone, and stacked."""
    if len(paths) == 1:
        with naming(paths[0]):
            return _load(paths[0], format, request)
    names = [without_surrogates(Path(path).as_posix()) for path in paths]
    kinds = {
        "folder" if os.path.isdir(os.path.expanduser(name)) else format or named_format(name)
        for name in names
    }
    if kinds <= {"folder", *DOCUMENT_FORMATS} and (format or kinds != {"text"}):
        skipped: Skipped = []
        files = [file for path in paths for file in named_files(Path(path), skipped)]
        return _read_files(files, skipped, format, request, None)
    tables = [_load_all([path], format, request) for path in paths]
    matrices = [table.matrix for table in tables if table.matrix is not None]
    if 0 < len(matrices) < len(tables):
        raise InputError(f"{listing(names)} mix matrices and texts; read them apart")
    stacked = stack_tables(list(zip(names, tables, strict=True)), [], request.spool, labelled=False)
    if matrices:
        from textkin.corpus.matrices import stack_matrices

        stacked.matrix = stack_matrices(matrices)
    if all(table.styled for table in tables):
        stacked.styled = [text for table in tables for text in table.styled or ()]
    return stacked


def _why_empty(table: Table, name: str) -> str:
    if len(table.skipped) == 1 and table.skipped[0][0] == name:
        return table.skipped[0][1]
    if table.skipped:
        return "nothing in it could be read; {}: {}".format(*table.skipped[0])
    return "it has a header but no rows" if len(table.rows.columns) > 1 else "it holds no documents"


def _load(source: PathLike, format: str | None, request: Request) -> Table:
    if not os.fspath(source):
        raise FileNotFoundError
    path = None if os.fspath(source) == "-" else Path(os.path.expanduser(source))
    skipped: Skipped = []
    allowance = None
    if path and path.is_dir():
        files = folder_files(path, skipped)
    else:
        packed = _open(path, request.spool)
        allowance = Allowance(size_of(packed))
        with unpacked(packed, allowance, request.spool) as file:
            head, name = _telling_bytes(file), path.name if path else "-"
            if all(map(bytes.isspace, byte_blocks(file))):
                raise InputError("it is empty")
            file.seek(0)
            signed = binary_format(head, allowance)
            if signed in ("zip", "tar"):
                files = zip_files(head) if signed == "zip" else tar_files(file.read(), allowance)
            else:
                format = format or _lone_format(head, name, signed)
                if format not in DOCUMENT_FORMATS:
                    return _read_table(file, path, format, request)
                files, allowance = [File(name, partial(io.BytesIO, file.read()))], None
    return _read_files(files, skipped, format, request, allowance)


def _read_files(
    files: list[File], skipped: Skipped, format: str | None, request: Request, allowance: Allowance | None
) -> Table:
    def read_member(member: File) -> Table:
        with member.open() as packed:
            own = allowance or Allowance(size_of(packed))
            with unpacked(packed, own, request.spool) as file:
                found = format or binary_format(_telling_bytes(file), own) or named_format(member.name)
                return _read_table(file, None, found, request)

    return read_collection(files, skipped, format, request, allowance, read_member)


def _open(path: Path | None, spool: Spool) -> IO[bytes]:
    """A file that can be read more than once, and that closes with the spool."""
    if path and path.is_file() and path.stat().st_size:  # Some file systems give every file a size of 0.
        return spool.enter_context(path.open("rb"))
    if path not in spool.piped:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as pipe:
            spool.piped[path] = spool.enter_context(spool.file(byte_blocks(pipe)))
    spool.piped[path].seek(0)
    return spool.piped[path]


def _telling_bytes(file: IO[bytes]) -> bytes:
    """As much as tells the format: the start, with the end of a Parquet file, or all of a zip file."""
    head = file.read(_TELLING_BYTES)
    if head.startswith(b"PAR1"):
        file.seek(-4, io.SEEK_END)
    head += file.read() if head.startswith((b"PAR1", *ZIP_MAGIC)) else file.readline(_TELLING_BYTES)
    file.seek(0)
    return head


def _lone_format(data: bytes, name: str, signed: str | None) -> str | None:
    """A .txt file by itself holds many documents, so only its content can tell its format."""
    found = signed or named_format(name)
    if found != "xlsx":
        refuse_unread(data)
    if found in (None, "text", "csv", "tsv"):
        refuse_unread_records(data, name)
    return text_format(data) if found in (None, "text") else found


def _read_table(file: IO[bytes], path: Path | None, format: str | None, request: Request) -> Table:
    """Hand the file to its format's reader. Those with heavy imports load only now."""
    if request.sheet is not None and format != "xlsx":
        raise InputError(f"it is not a workbook and has no sheets; leave out {option('sheet')}")
    if format == "xlsx":
        from textkin.corpus.workbooks import read_workbook

        return read_workbook(file.read(), request)
    if format in ("parquet", "arrow"):
        from textkin.corpus.parquet import read_arrow, read_parquet

        return (read_parquet if format == "parquet" else read_arrow)(file, request.spool)

    decoded, encoding = in_utf8(file, request.encoding, request.spool)
    if not (request.encoding or encoding.startswith("utf")):
        log.info("Decoded the text as %s; %s overrides this.", encoding, option("encoding"))
    with decoded as file:
        if peek(file, 3) == b"```":
            file = io.BytesIO(without_fence(file.read()))
        if not size_of(file):
            raise InputError("it is empty")
        if format in ("svmlight", "cluto"):
            from textkin.corpus.matrices import read_cluto, read_svmlight

            text = utf8_text(file.read())
            return read_cluto(text, path) if format == "cluto" else read_svmlight(text)
        if format in ("json", "jsonl"):
            return read_json(file, request, format == "jsonl")
        if format == "lines":
            return read_lines(file, request.spool)
        return read_delimited(file, request, is_table=format is not None)
