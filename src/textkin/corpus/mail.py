"""Messages from .eml and mbox files."""

import email
import email.policy
import encodings
import re
from email.message import EmailMessage, Message

from textkin.corpus.raw import parsing, to_text, unix_lines, without_surrogates
from textkin.corpus.styled import join_blocks


def split_mailbox(data: bytes) -> list[bytes]:
    """An mbox file's messages. `mailbox` needs a path, and also splits at a body line that starts "From "."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    messages = re.split(rb"(?m)^From \S.*\n(?=[!-9;-~]+:)", data)
    return [re.sub(rb"(?m)^>(>*From )", rb"\1", message) for message in messages if message.strip()]


def read_message(data: bytes, encoding: str | None) -> dict[str, str]:
    """A message's main headers, and as "text" its subject and body. Attachments are left out."""
    with parsing("mail message"):
        message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default)
        fields = {name: _header(message, name) for name in ("from", "to", "date", "subject")}
        body = _body(message, "plain", encoding) or _body(message, "html", encoding)
    return {"text": join_blocks([fields["subject"], body]), **fields}


def _header(message: EmailMessage, name: str) -> str:
    # Parsed as free text: the address parser is slow, and fails on some real headers.
    raw = next((value for key, value in message.raw_items() if key.lower() == name), "")
    return " ".join(without_surrogates(str(email.policy.default.header_fetch_parse("subject", raw))).split())


def _body(message: EmailMessage, subtype: str, encoding: str | None) -> str:
    """All inline parts of one kind: a mailer may split the body around a picture."""
    texts: list[str] = []
    for part in message.walk():
        if part.get_content_type() == f"text/{subtype}" and not part.is_attachment():
            text = _decoded(part, encoding)
            if subtype == "html":
                from textkin.corpus.markup import html_text

                texts.append(html_text(text))
            else:
                texts.append(text.strip())
    return join_blocks(texts)


def _decoded(part: Message, encoding: str | None) -> str:
    payload = part.get_payload(decode=True)
    assert isinstance(payload, bytes)
    declared = part.get_content_charset("").replace("-", "_")
    # Mailers declare ASCII and Latin-1 for whatever they were given, and some invent names.
    if encoding or declared in ("us_ascii", "iso_8859_1") or not encodings.search_function(declared):
        return to_text(payload, encoding)
    return unix_lines(payload.decode(declared, errors="replace"))
