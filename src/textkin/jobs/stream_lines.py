"""JSON Lines in and out of a stream, one line at a time."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from textkin.corpus.cells import cell_text
from textkin.corpus.limits import DOCUMENT_CHARACTERS, check_document
from textkin.corpus.names import ID_NAMES, TEXT_NAMES, conventional, find_column, listing, name_key
from textkin.corpus.raw import without_surrogates
from textkin.corpus.roles import visible_text
from textkin.errors import InputError
from textkin.jobs.stream import Stream

LINE_BYTES = 6 * DOCUMENT_CHARACTERS  # an escaped character takes six

log = logging.getLogger("textkin")


@dataclass
class Fields:
    """Which fields of a record are its text and its id. Those not named are looked for."""

    text: Sequence[str] = ()
    id: str | None = None

    def id_of(self, record: dict[str, Any]) -> Any:
        name = find_column(list(record), self.id) if self.id else conventional(record, ID_NAMES)
        value = None if name is None else record[name]
        if isinstance(value, list | dict):
            raise InputError(f"its id, {name!r}, is neither a string nor a number")
        return value

    def text_of(self, record: dict[str, Any]) -> str:
        wanted = set(map(name_key, self.text))
        names = [
            find_column(list(record), name) for name in self.text if name_key(name) in map(name_key, record)
        ]
        if not names:
            names = [find_column(list(record), self.text[0]) if wanted else self._find_text(record)]
        if any(isinstance(record[name], list | dict) for name in names):
            raise InputError(f"the text under {listing(names)} is not a string")
        cells = (without_surrogates(cell_text(record[name]) or "") for name in names)
        text = "\n\n".join(filter(None, map(visible_text, cells)))
        check_document(len(text))
        return str(text)

    def _find_text(self, record: dict[str, Any]) -> str:
        not_text = {*ID_NAMES, name_key(self.id or "")}
        strings = [n for n, value in record.items() if isinstance(value, str) and name_key(n) not in not_text]
        name = conventional(record, TEXT_NAMES) or (strings[0] if len(strings) == 1 else None)
        if name is None:
            raise InputError(
                f"no field is clearly the text; choose among {listing(list(record))} with --text"
            )
        if len(strings) > 1:
            log.info("Took text from %r.", name)
        return name


def answer_lines(
    stream: Stream, source: IO[bytes], fields: Fields, keep_fields: bool = False
) -> Iterator[dict[str, Any]]:
    """A result for each line that is not blank. One that cannot be used gets "error" and "line"."""
    for number, line in enumerate(_lines(source), 1):
        if line is not None and not line.strip():
            continue
        typed_id = None
        try:
            record = _record(line)
            typed_id = fields.id_of(record)
            id = without_surrogates(cell_text(typed_id) or "").strip() or None
            stored_id, answer = stream.assign(fields.text_of(record), id)
        except InputError as error:
            log.warning("Skipped line %d: %s.", number, error)
            yield {"id": typed_id, "cluster": None, "line": number, "error": str(error)}
            continue
        result = {"id": typed_id if id else stored_id, **answer._asdict()}
        for name, value in record.items() if keep_fields else ():
            if not (name == "id" and value == result["id"]):
                while name in result:
                    name = f"input_{name}"
                result[name] = value
        yield result


def _lines(source: IO[bytes]) -> Iterator[bytes | None]:
    """None stands for a line over the limit, which is never held whole."""
    while line := source.readline(LINE_BYTES):
        is_whole = True
        while len(line) == LINE_BYTES and not line.endswith(b"\n"):
            line, is_whole = source.readline(LINE_BYTES), False
        yield line.removeprefix(b"\xef\xbb\xbf") if is_whole else None


def _record(line: bytes | None) -> dict[str, Any]:
    if line is None:
        raise InputError(f"it is longer than the limit of {LINE_BYTES:,} bytes")
    if b"\0" in line:
        raise InputError("it holds NUL bytes, as UTF-16 does; save the input as UTF-8")
    try:
        # NaN is how pandas and Python write a missing value.
        value = json.loads(line.decode(), strict=False, parse_constant=lambda name: None)
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8; save the input as UTF-8") from None
    except json.JSONDecodeError as error:
        raise InputError(f"it is not valid JSON: {error.msg}, column {error.colno}") from None
    except (RecursionError, ValueError):
        raise InputError("it is nested too deeply, or holds a number with thousands of digits") from None
    if not isinstance(value, dict | str):
        raise InputError('it is neither a string nor an object such as {"text": "..."}')
    return {"text": value} if isinstance(value, str) else value
