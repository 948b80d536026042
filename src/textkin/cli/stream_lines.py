"""JSON Lines, read as they arrive."""

import json
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import count
from typing import Any

from textkin.corpus.limits import DOCUMENT_CHARACTERS
from textkin.errors import InputError

LINE_BYTES = 6 * DOCUMENT_CHARACTERS  # an escaped character takes six
_CHUNK_BYTES = 2**18
_LINES_TO_JUDGE = 3
_WANTED = 'stream wants JSON Lines: one object a line, such as {"id": "7", "text": "..."}'


def arriving_records(source: BufferedIOBase) -> Iterator[list[tuple[int, dict[str, Any] | InputError]]]:
    """The lines that have arrived and are not blank, with their numbers. A bad one is its error.

    Input that opens with nothing but bad lines is some other format, and is refused once.
    """
    numbers, is_json_lines = count(1), False
    for arrived in _arrivals(source):
        lines = [
            (number, raw) for raw, number in zip(arrived, numbers, strict=False) if raw is None or raw.strip()
        ]
        records = [(number, _parsed(raw)) for number, raw in lines]
        is_json_lines |= any(isinstance(record, dict) for _, record in records)
        if not is_json_lines and len(records) >= _LINES_TO_JUDGE:
            raise InputError(f"{_WANTED}. Line {records[0][0]} is none: {records[0][1]}")
        yield records


def _parsed(line: bytes | None) -> dict[str, Any] | InputError:
    try:
        return _record(line)
    except InputError as error:
        return error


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
