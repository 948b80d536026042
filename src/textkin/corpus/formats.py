"""Which format a file is in, by its content and its name."""

import re
from pathlib import PurePosixPath

from textkin.corpus.limits import Allowance
from textkin.corpus.raw import COMPRESSED_SUFFIXES, ZIP_MAGIC, zip_names
from textkin.errors import InputError, option

TABLE_FORMATS = {
    "csv": (".csv",),
    "tsv": (".tsv", ".tab"),
    "xlsx": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".arrows", ".feather", ".ipc"),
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
    "RTF": rb"\{\\rtf",
    "PostScript": rb"%!PS",
    "an old or password-protected Office file, or an Outlook message": rb"\xd0\xcf\x11\xe0",
    "an Outlook mailbox": rb"!BDN",
    "an SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb"(?s).{8}DUCK.\0",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC[\0-\x1f].{0,99}\0",
    "an HDF5 file": rb"\x89HDF",
    "a NumPy file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\2-\5]",
    "an R data file": rb"RDX\d\n|X\n\0\0\0",
    "an SPSS file": rb"\$FL[23]@",
    "a Stata file": rb"<stata_dta>",
    "a SAS file": rb"\0{12}\xc2\xea\x81",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "an LZ4 file": rb"\x04\x22\x4d\x18",
    "an image, not text": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*",
}
_UNREAD_RECORDS = {
    "XML": (".xml", ".rss", ".atom", ".sgm", ".sgml", ".tmx", ".xliff"),
    "YAML": (".yaml", ".yml"),
    "TOML": (".toml",),
    "SQL": (".sql",),
    "ARFF": (".arff",),
    "a bibliography": (".bib", ".ris", ".nbib"),
}
_HEADERS = re.compile(rb"(?:HTTP/[\d.]+ \d{3}.*\n)?(?:[A-Za-z][\w -]{0,40}:.*\n(?:[ \t]+\S.*\n)*+)++")
_HTML = re.compile(rb"(?is)(?:\s|<\?xml.*?>|<!--.*?-->)*+<(?:!doctype html|html|head|title|body|h1|meta)\b")
_XML = re.compile(rb"<\?xml\b|<!DOCTYPE |(?:<[\w:.-]+(?:\s[^<>]*)?>\s*){3}|<\w+>\s*\n\s*<\w")
_CHARSET = re.compile(
    rb"""(?im)(?:^content-type:.*|<meta\b[^<>]*|<\?xml[^<>]*)(?:charset|encoding)\s*=[\s"']*([\w:.-]+)"""
)
_SVMLIGHT = re.compile(rb"[^\s:]*+(?:\s++(?:qid|\d++):[-+.\w]++)*+\s*+(?:#.*)?")


def named_format(name: str) -> str | None:
    return _BY_SUFFIX.get(_suffix(name))


def _suffix(name: str) -> str:
    path = PurePosixPath(name.lower())
    return (PurePosixPath(path.stem) if path.suffix in COMPRESSED_SUFFIXES else path).suffix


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
    if data.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        return "arrow"
    return "pdf" if data.startswith(b"%PDF-") else None


def refuse_unread(data: bytes) -> None:
    """Name a common format that has to be converted first."""
    if kind := next((kind for kind, signature in _UNREAD.items() if re.match(signature, data)), None):
        raise InputError(f"it is {kind}, which is not read; save it as .docx, .xlsx, PDF, CSV or text")


def refuse_unread_records(data: bytes, name: str) -> None:
    """Name a text format for records, whose every line would otherwise become a document."""
    head = _start(data)
    kind = next((kind for kind, suffixes in _UNREAD_RECORDS.items() if _suffix(name) in suffixes), None)
    if kind or (_XML.match(head) and not _HTML.match(head)):
        raise InputError(
            f"it is {kind or 'XML'}, which is not read; save its records as CSV or JSON Lines, "
            f"or read it as one document with {option('format', 'text')}"
        )


def _start(data: bytes) -> bytes:
    """Enough to tell a format by, also in UTF-16."""
    return data[:5000].removeprefix(b"\xef\xbb\xbf").replace(b"\0", b"").lstrip(b"\xff\xfe \t\r\n")


def declared_charset(page: bytes) -> str | None:
    """What a page's HTTP header, XML declaration or meta tag says."""
    head = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b"", page[:8192])
    label = match[1].decode() if (match := _CHARSET.search(head)) else ""
    return "utf-8" if label.lower().startswith(("utf-16", "unicode")) else label  # It was legible as ASCII.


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
    return "html" if _HTML.match(_start(data)) else None


def text_format(data: bytes) -> str | None:
    """The format of a lone file whose name does not tell. None means a table or a document per line."""
    head = _start(data)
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
