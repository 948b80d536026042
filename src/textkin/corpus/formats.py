"""Which format a file is in, by its content and its name."""

import re
from pathlib import PurePosixPath

from textkin.corpus.limits import Allowance
from textkin.corpus.raw import COMPRESSED_SUFFIXES, ZIP_MAGIC, zip_names
from textkin.errors import InputError

TABLE_FORMATS = {
    "csv": (".csv",),
    "tsv": (".tsv", ".tab"),
    "xlsx": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "parquet": (".parquet", ".pq"),
    "lines": (),
    "svmlight": (".svmlight", ".svm", ".libsvm"),
    "cluto": (".mat",),
}
DOCUMENT_FORMATS = {
    "text": (".txt", ".text"),
    "markdown": (".md", ".markdown"),
    "html": (".html", ".htm", ".xhtml", ".shtml"),
    "pdf": (".pdf",),
    "docx": (".docx",),
    "eml": (".eml",),
    "mbox": (".mbox", ".mbx"),
}
FORMATS = (*TABLE_FORMATS, *DOCUMENT_FORMATS)

_BY_SUFFIX = {
    suffix: name for name, suffixes in (TABLE_FORMATS | DOCUMENT_FORMATS).items() for suffix in suffixes
}
_UNREAD = {
    b"{\\rtf": "RTF",
    b"%!PS": "PostScript",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
}
_HEADERS = re.compile(rb"(?:HTTP/[\d.]+ \d{3}.*\n)?(?:[A-Za-z][\w -]{0,40}:.*\n(?:[ \t]+\S.*\n)*+)++")
_HTML = re.compile(rb"(?is)(?:\s|<\?xml.*?>|<!--.*?-->)*+<(?:!doctype html|html|head|title|body|h1|meta)\b")
_SVMLIGHT = re.compile(rb"[^\s:]*+(?:\s++(?:qid|\d++):[-+.\w]++)*+\s*+(?:#.*)?")


def named_format(name: str) -> str | None:
    path = PurePosixPath(name.lower())
    return _BY_SUFFIX.get((PurePosixPath(path.stem) if path.suffix in COMPRESSED_SUFFIXES else path).suffix)


def binary_format(data: bytes, allowance: Allowance) -> str | None:
    """The format that a file's signature proves, whatever its name says. May also be "zip" or "tar"."""
    if data.startswith(ZIP_MAGIC):
        names = set(zip_names(data, allowance))
        if "textkin-model.json" in names:
            raise InputError("it is a textkin model, not documents; give it to `textkin predict` as MODEL")
        is_open_document = names >= {"content.xml", "mimetype"}
        if (
            "ppt/presentation.xml" in names
            or names >= {"META-INF/container.xml", "mimetype"}
            or (is_open_document and re.search(rb"opendocument\.(text|presentation|graphics)", data[:200]))
        ):
            raise InputError("it is a presentation, e-book or OpenDocument text; save it as PDF or .docx")
        if names & {"xl/workbook.xml", "xl/workbook.bin"} or is_open_document:
            return "xlsx"
        return (
            "docx" if "[Content_Types].xml" in names and any(name[:5] == "word/" for name in names) else "zip"
        )
    if data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:257]:
        return "tar"
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return "parquet"
    return "pdf" if data.startswith(b"%PDF-") else None


def unread_kind(data: bytes) -> str | None:
    """A description of a common format that has to be converted first."""
    return next((kind for signature, kind in _UNREAD.items() if data.startswith(signature)), None)


def header_block(data: bytes) -> tuple[set[bytes], int]:
    """The lower-case names of the mail or HTTP headers that start a file, and where they end."""
    block = _HEADERS.match(data, 0, 100_000)
    return (set(re.findall(rb"(?m)^([\w-]+):", block[0].lower())), block.end()) if block else (set(), 0)


def split_response(data: bytes) -> tuple[str | None, bytes]:
    """The format and body of a page that was saved with its HTTP headers; else None and all of the data."""
    names, end = header_block(data)
    is_response = data.startswith(b"HTTP/") or b"content-type" in names or {b"server", b"date"} <= names
    if not (end and is_response) or names & {b"from", b"to", b"subject", b"received"}:
        return None, data
    is_plain = re.search(rb"(?im)^content-type:\s*text/plain", data[:end])
    return "text" if is_plain and not _HTML.match(data, end, end + 5000) else "html", data[end:].lstrip()


def document_format(data: bytes) -> str | None:
    """The format of a page or message, by how it starts."""
    if data.startswith(b"From ") and header_block(data[:100_000].partition(b"\n")[2])[0] & {b"from", b"date"}:
        return "mbox"
    names, _ = header_block(data)
    if b"from" in names and names & {b"subject", b"date", b"message-id"}:
        return "eml"
    if served_as := split_response(data)[0]:
        return served_as
    return "html" if _HTML.match(data[:5000].removeprefix(b"\xef\xbb\xbf")) else None


def text_format(data: bytes) -> str | None:
    """The format of a lone file whose name does not tell. None means a table or a document per line."""
    head = data[:5000].removeprefix(b"\xef\xbb\xbf").replace(b"\0", b"").lstrip(b"\xff\xfe \t\r\n")
    if re.match(rb'\{\s*"', head):
        return "jsonl" if re.match(rb".*\}\s*\n\s*\{", head) else "json"
    if re.match(rb'\[\s*(\{\s*"|"|\[\s*")', head):
        return "json"
    lines = [
        line for line in data[:100_000].split(b"\n")[:-1] or [data] if line.strip() and line[:1] != b"#"
    ][:20]
    if all(map(_SVMLIGHT.fullmatch, lines)) and any(b":" in line for line in lines):
        return "svmlight"
    return document_format(data)
