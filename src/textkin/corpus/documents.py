"""The documents in one file of text, Markdown, HTML, PDF, Word or mail."""

from collections.abc import Iterator

from textkin.corpus.charsets import to_text
from textkin.corpus.formats import (
    DOCUMENT_FORMATS,
    TABLE_FORMATS,
    binary_format,
    declared_charset,
    document_format,
    named_format,
    refuse_unread,
    split_response,
)
from textkin.corpus.limits import Allowance, check_document
from textkin.corpus.raw import decompress
from textkin.corpus.table import Skipped
from textkin.errors import InputError


def read_documents(
    data: bytes, name: str, format: str | None, encoding: str | None, allowance: Allowance, skipped: Skipped
) -> Iterator[dict[str, str]]:
    """Each document's "id", "text" and other fields. Only a mailbox has more than one."""
    data = decompress(data, allowance)
    whole = data
    served_as, data = (None, data) if (format or named_format(name)) == "eml" else split_response(data)
    if format not in DOCUMENT_FORMATS:
        format = binary_format(data, allowance) or served_as or named_format(name) or document_format(data)
    if served_as and format == served_as and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.replace(b"\0", b"")  # Padding, which browsers ignore.
    if format == "mbox":
        from textkin.corpus.mail import read_message, split_mailbox

        for number, message in enumerate(split_mailbox(data), 1):
            try:
                yield _checked({"id": f"{name}#{number}", **read_message(message, encoding)})
            except InputError as error:
                skipped.append((f"{name}#{number}", str(error)))
    elif format == "eml":
        from textkin.corpus.mail import read_message

        yield _checked({"id": name, **read_message(data, encoding)})
    else:
        declared = declared_charset(whole) if served_as or format == "html" else None
        yield _checked({"id": name, "text": _text(data, name, format, encoding, declared)})


def _checked(document: dict[str, str]) -> dict[str, str]:
    check_document(len(document["text"]))
    return document


def _text(data: bytes, name: str, format: str | None, encoding: str | None, declared: str | None) -> str:
    refuse_unread(data)
    if format in TABLE_FORMATS:
        raise InputError("it is a table among documents; read it on its own")
    if format in ("zip", "tar"):
        raise InputError("it is an archive, or a document of a kind that is not read; unpack or convert it")
    if format in ("pdf", "docx"):
        from textkin.corpus.office import pdf_text, word_text

        return pdf_text(data, name) if format == "pdf" else word_text(data)
    text = to_text(data, encoding, declared)
    if format in ("html", "markdown"):
        from textkin.corpus.markup import html_text, markdown_text

        return html_text(text) if format == "html" else markdown_text(text)
    return text.strip()
