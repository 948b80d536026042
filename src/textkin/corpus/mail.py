"""Messages from .eml and mbox files."""

import email
import email.policy
import re
from email.message import EmailMessage

from .raw import parsing, to_text, without_surrogates
from .styled import join_blocks


def split_mailbox(data: bytes) -> list[bytes]:
    """An mbox file's messages. `mailbox` needs a path, and also splits at a body line that starts "From "."""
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
    texts = []
    for part in message.walk():
        if part.get_content_type() == f"text/{subtype}" and not part.is_attachment():
            payload = part.get_payload(decode=True)
            assert isinstance(payload, bytes)
            declared = part.get_content_charset()
            # Mailers declare these two for whatever they were given.
            text = to_text(
                payload, encoding or (None if declared in ("us-ascii", "iso-8859-1") else declared)
            )
            if subtype == "html":
                from .markup import html_text

                texts.append(html_text(text))
            else:
                texts.append(text.strip())
    return join_blocks(texts)
