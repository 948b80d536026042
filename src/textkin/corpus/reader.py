"""`read`: from a path to a corpus."""

import logging
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from textkin.corpus.delimited import read_delimited, read_lines
from textkin.corpus.folders import File, folder_files, tar_files, zip_files
from textkin.corpus.formats import (
    DOCUMENT_FORMATS,
    FORMATS,
    binary_format,
    named_format,
    text_format,
    unread_kind,
)
from textkin.corpus.limits import Allowance
from textkin.corpus.raw import decompress, to_utf8, utf8_text, without_fence
from textkin.corpus.records import read_json, read_parquet
from textkin.corpus.roles import make_corpus
from textkin.corpus.table import Corpus, Request, Skipped, Table
from textkin.errors import InputError

log = logging.getLogger("textkin")

_NAMED_SKIPS = 20


def read(
    source: str | os.PathLike[str],
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    id: str | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Corpus:
    """Read the documents in a file, a folder, an archive, or standard input ("-").

    `text`, `label` and `id` name columns, in any letter case; several text columns are joined. Those
    not named are looked for, and the choice is logged. Without an id column, ids are row numbers from 1.
    `format` (one of `textkin.corpus.FORMATS`) and `encoding` override detection. `sheet` is a workbook
    sheet's name, or its number from 1.

    Rows and files that cannot be used are logged and listed in `Corpus.skipped`. Input that gives no
    document at all raises InputError.
    """
    if format is not None and format not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    texts = [text] if isinstance(text, str) else list(text or ())
    request = Request([*texts, *filter(None, (label, id))], encoding, sheet)
    name = "standard input" if source == "-" else os.fspath(source)
    try:
        table = _load(source, format, request)
        if not table.frame.height:
            raise InputError(_why_empty(table, Path(name).name))
        corpus = make_corpus(table, texts, label, id)
    except FileNotFoundError:
        raise InputError(f"{_one_line(name)}: there is no such file or folder") from None
    except OSError as error:
        raise InputError(f"{_one_line(name)}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(_one_line(f"{name}: {error}")) from error.__cause__
    for where, reason in corpus.skipped[:_NAMED_SKIPS]:
        log.warning("Skipped %s: %s.", _one_line(where), _one_line(reason))
    for where, reason in corpus.skipped[_NAMED_SKIPS:]:
        log.debug("Skipped %s: %s.", _one_line(where), _one_line(reason))
    if len(corpus.skipped) > _NAMED_SKIPS:
        log.warning("Skipped %d in all, and read %d.", len(corpus.skipped), len(corpus))
    return corpus


def _one_line(message: str) -> str:
    """File names may hold line breaks and terminal codes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], message)


def _why_empty(table: Table, name: str) -> str:
    if len(table.skipped) == 1 and table.skipped[0][0] == name:
        return table.skipped[0][1]
    if table.skipped:
        return "nothing in it could be read; {}: {}".format(*table.skipped[0])
    return "it has a header but no rows" if table.frame.width > 1 else "it holds no documents"


def _load(source: str | os.PathLike[str], format: str | None, request: Request) -> Table:
    if not os.fspath(source):
        raise FileNotFoundError
    path = None if source == "-" else Path(os.path.expanduser(source))
    skipped: Skipped = []
    allowance = None
    if path and path.is_dir():
        files = folder_files(path, skipped)
    else:
        data = path.read_bytes() if path else sys.stdin.buffer.read()
        allowance = Allowance(len(data))
        data = decompress(data, allowance)
        if not data or data.isspace():
            raise InputError("it is empty")
        name = path.name if path else "-"
        signed = binary_format(data, allowance)
        if signed in ("zip", "tar"):
            files = zip_files(data) if signed == "zip" else tar_files(data, allowance)
        else:
            format = format or _lone_format(data, name, signed)
            if format not in DOCUMENT_FORMATS:
                return _read_table(data, path, format, request)
            files, allowance = [File(name, lambda: data)], None

    def read_member(packed: bytes, name: str) -> Table:
        own = allowance or Allowance(len(packed))
        data = decompress(packed, own)
        return _read_table(data, None, format or binary_format(data, own) or named_format(name), request)

    from textkin.corpus.collection import read_collection

    return read_collection(files, skipped, format, request, allowance, read_member)


def _lone_format(data: bytes, name: str, signed: str | None) -> str | None:
    """A .txt file by itself holds many documents, so only its content can tell its format."""
    named = named_format(name)
    if named != "xlsx" and unread_kind(data):
        return "text"  # The document reader names it.
    return signed or (text_format(data) if named in (None, "text") else named)


def _read_table(data: bytes, path: Path | None, format: str | None, request: Request) -> Table:
    """Hand the bytes to their format's reader. Those with heavy imports load only now."""
    if request.sheet is not None and format != "xlsx":
        raise InputError("it is not a workbook and has no sheets; leave out --sheet")
    if format == "xlsx":
        from textkin.corpus.workbooks import read_workbook

        return read_workbook(data, request)
    if format == "parquet":
        return read_parquet(data)

    data, encoding = to_utf8(data, request.encoding)
    if not (request.encoding or encoding.startswith("utf")):
        log.info("Decoded the text as %s; --encoding overrides this.", encoding)
    data = without_fence(data)
    if format in ("svmlight", "cluto"):
        from textkin.corpus.matrices import read_cluto, read_svmlight

        return read_cluto(utf8_text(data), path) if format == "cluto" else read_svmlight(utf8_text(data))
    if format in ("json", "jsonl"):
        return read_json(utf8_text(data), request.columns, format == "jsonl")
    if format == "lines":
        return read_lines(data)
    return read_delimited(data, request.columns, is_table=format is not None)
