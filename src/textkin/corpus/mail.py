"""Messages from .eml and mbox files."""

import email
import email.policy
import re
from collections.abc import Iterator
from typing import Any

from textkin.corpus.charsets import codec_name, to_text
from textkin.corpus.raw import parsing, without_surrogates
from textkin.corpus.styled import join_blocks


def split_mailbox(data: bytes) -> list[bytes]:
    """An mbox file's messages. `mailbox` needs a path, and also splits at a body line that starts "From "."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    messages = re.split(rb"(?m)^From \S.*\n(?=[!-9;-~]+:)", data)
    return [re.sub(rb"(?m)^>(>*From )", rb"\1", message) for message in messages if message.strip()]


def read_message(data: bytes, encoding: str | None) -> dict[str, str]:
    """A message's main headers, and as "text" its subject and body. Quoted lines start with ">"."""
    with parsing("mail message"):
        message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default)
        fields = {name: _header(message, name, encoding) for name in ("from", "to", "date", "subject")}
        body = join_blocks(_bodies(message, encoding)) or _forwarded(message, encoding)
    return {"text": join_blocks([fields["subject"], body]), **fields}


def _header(message: Any, name: str, encoding: str | None) -> str:
    raw = next((value for key, value in message.raw_items() if key.lower() == name), "")
    if not raw.isascii():
        raw = to_text(raw.encode(errors="surrogateescape"), encoding, message.get_content_charset())
    raw = re.sub(r"(?<==\?)[\w-]+(?=\?[BbQq]\?)", lambda label: codec_name(label[0]) or label[0], raw)
    # Parsed as free text: the address parser is slow, and fails on some real headers.
    return " ".join(without_surrogates(str(email.policy.default.header_fetch_parse("subject", raw))).split())


def _bodies(message: Any, encoding: str | None) -> Iterator[str]:
    """`email`'s choice of body, for each inline part: a mailer may split the body around a picture."""
    if message.get_content_maintype() == "multipart" and not message.is_multipart():
        yield _text(message, encoding)  # Its boundary never comes.
    elif message.get_content_type() == "multipart/mixed":
        for number, part in enumerate(message.iter_parts()):
            if not (part.is_attachment() or (number and part.get_filename())):
                yield from _bodies(part, encoding)
    elif message.get_content_maintype() != "message":
        yield _text(message.get_body(["html"]), encoding) or _text(message.get_body(["plain"]), encoding)


def _forwarded(message: Any, encoding: str | None) -> str:
    """A message that says nothing itself is the ones attached to it, as a quotation."""
    attached = (part for part in message.iter_attachments() if part.get_content_type() == "message/rfc822")
    text = join_blocks(body for part in attached for body in _bodies(part.get_content(), encoding))
    return re.sub(r"(?m)^(?=.)", "> ", text)


def _text(part: Any, encoding: str | None) -> str:
    if part is None:
        return ""
    text = to_text(part.get_payload(decode=True), encoding, part.get_content_charset())
    if part.get_content_subtype() == "html":
        from textkin.corpus.markup import html_text

        return html_text(text, marks_quotes=True)
    return text.strip()
