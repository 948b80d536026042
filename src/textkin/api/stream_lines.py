"""JSON Lines in and out of a stream, one line at a time."""

import json
import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from io import BufferedIOBase
from itertools import count
from typing import Any, NamedTuple

from textkin.api.stream import Stream
from textkin.corpus.cells import cell_text
from textkin.corpus.limits import DOCUMENT_CHARACTERS, check_document
from textkin.corpus.names import ID_NAMES, TEXT_NAMES, conventional, find_column, listing, name_key
from textkin.corpus.raw import without_surrogates
from textkin.corpus.roles import visible_text
from textkin.errors import InputError

LINE_BYTES = 6 * DOCUMENT_CHARACTERS  # an escaped character takes six
_CHUNK_BYTES = 2**18
_LINES_PER_COMMIT = 100  # of those that have arrived already

log = logging.getLogger("textkin")


@dataclass
class Fields:
    """Which fields of a record are its text and its id. Those not named are looked for."""

    text: Sequence[str] = ()
    id: str | None = None

    def id_of(self, record: dict[str, Any]) -> Any:
        name = _id_field(tuple(record), self.id)
        value = None if name is None else record[name]
        if isinstance(value, list | dict):
            raise InputError(f"its id, {name!r}, is neither a string nor a number")
        return value

    def text_of(self, record: dict[str, Any]) -> str:
        strings = tuple(name for name, value in record.items() if isinstance(value, str))
        names, was_chosen = _text_fields(tuple(record), strings, tuple(self.text), self.id)
        if was_chosen:
            log.info("Took text from %r.", names[0])
        if any(isinstance(record[name], list | dict) for name in names):
            raise InputError(f"the text under {listing(names)} is not a string")
        cells = (without_surrogates(cell_text(record[name]) or "") for name in names)
        text = "\n\n".join(filter(None, map(visible_text, cells)))
        check_document(len(text))
        return str(text)


# Lines mostly repeat the fields of the one before.
@lru_cache(maxsize=4)
def _id_field(names: tuple[str, ...], wanted: str | None) -> str | None:
    return find_column(names, wanted) if wanted else conventional(names, ID_NAMES)


@lru_cache(maxsize=4)
def _text_fields(
    names: tuple[str, ...], strings: tuple[str, ...], wanted: tuple[str, ...], id: str | None
) -> tuple[list[str], bool]:
    """The fields, and whether there was a choice. `strings` are the names whose values are strings."""
    if wanted:
        present = [name for name in wanted if name_key(name) in map(name_key, names)]
        return [find_column(names, name) for name in present or wanted[:1]], False
    candidates = [name for name in strings if name_key(name) not in {*ID_NAMES, name_key(id or "")}]
    name = conventional(names, TEXT_NAMES) or (candidates[0] if len(candidates) == 1 else None)
    if name is None:
        raise InputError(f"no field is clearly the text; choose among {listing(names)} with --text")
    return [name], len(candidates) > 1


class _Line(NamedTuple):
    number: int
    record: dict[str, Any]
    typed_id: Any
    text: str
    fault: InputError | None


def answer_lines(
    stream: Stream, source: BufferedIOBase, fields: Fields, keep_fields: bool = False
) -> Iterator[dict[str, Any]]:
    """A result for each line that is not blank, once it is safely stored.

    A line that cannot be used gets "error" and "line".
    """
    numbers = count(1)
    for arrived in _arrivals(source):
        numbered = zip(arrived, numbers, strict=False)
        lines = deque(_parse(number, raw, fields) for raw, number in numbered if raw is None or raw.strip())
        while lines:
            with stream.state.transaction():
                size = min(len(lines), _LINES_PER_COMMIT)
                results = [_answer_next(stream, lines, keep_fields) for _ in range(size)]
            yield from results


def _answer_next(stream: Stream, lines: deque[_Line], keep_fields: bool) -> dict[str, Any]:
    line = lines.popleft()
    try:
        return _answer(stream, line, (later.text for later in lines), keep_fields)
    except InputError as error:
        log.warning("Skipped line %d: %s.", line.number, error)
        return {"id": line.typed_id, "cluster": None, "line": line.number, "error": str(error)}


def _parse(number: int, raw: bytes | None, fields: Fields) -> _Line:
    typed_id = None
    try:
        record = _record(raw)
        typed_id = fields.id_of(record)
        return _Line(number, record, typed_id, fields.text_of(record), None)
    except InputError as error:
        return _Line(number, {}, typed_id, "", error)


def _answer(stream: Stream, line: _Line, upcoming: Iterable[str], keep_fields: bool) -> dict[str, Any]:
    if line.fault:
        raise line.fault
    id = without_surrogates(cell_text(line.typed_id) or "").strip() or None
    stored_id, answer = stream.assign(line.text, id, upcoming)
    result = {"id": line.typed_id if id else stored_id, **answer._asdict()}
    for name, value in line.record.items() if keep_fields else ():
        if not (name == "id" and value == result["id"]):
            while name in result:
                name = f"input_{name}"
            result[name] = value
    return result


def _arrivals(source: BufferedIOBase) -> Iterator[list[bytes | None]]:
    """The lines that have arrived, without waiting for more. None is one over the limit, never held whole."""
    begun = bytearray()
    while chunk := source.read1(_CHUNK_BYTES):
        first, *others = chunk.split(b"\n")
        begun += first[: LINE_BYTES - len(begun)]
        if others:
            yield [*map(_whole, [bytes(begun), *others[:-1]])]
            begun = bytearray(others[-1][:LINE_BYTES])
    yield [_whole(bytes(begun))]


def _whole(line: bytes) -> bytes | None:
    return line.removeprefix(b"\xef\xbb\xbf") if len(line) < LINE_BYTES else None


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
    except RecursionError, ValueError:
        raise InputError("it is nested too deeply, or holds a number with thousands of digits") from None
    if not isinstance(value, dict | str):
        raise InputError('it is neither a string nor an object such as {"text": "..."}')
    return {"text": value} if isinstance(value, str) else value
