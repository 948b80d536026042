"""JSON, JSON Lines and Parquet."""

import json
import logging
from collections.abc import Iterator
from typing import Any

import polars as pl

from ..errors import InputError
from .cells import column_of
from .limits import JSON_DEPTH, check_table
from .names import CONVENTIONAL, distinct, name_key
from .raw import parsing, to_utf8, unix_lines, without_fence, without_surrogates
from .table import Request, Skipped, Table

log = logging.getLogger("textkin")

_TOO_DEEP = f"its JSON is nested more than {JSON_DEPTH} levels deep, which is the limit"
_DECODER = json.JSONDecoder(strict=False)  # Allows raw tabs and line breaks inside strings.


def read_parquet(data: bytes) -> Table:
    with parsing("Parquet file"):
        try:
            return Table(pl.read_parquet(data))
        except pl.exceptions.PanicException as panic:  # Not an Exception.
            raise ValueError(panic) from None


def read_json(data: bytes, request: Request, by_line: bool) -> Table:
    """Read one JSON value, or one per line. Either extension is often found on the other format."""
    text = unix_lines(without_fence(to_utf8(data, request.encoding)).decode(errors="replace"))
    skipped: Skipped = []
    try:
        whole = _parse(text)
    except json.JSONDecodeError as error:
        lines = text.split("\n")
        if not by_line and not error.msg.startswith("Extra data"):
            raise InputError(
                f"it is not valid JSON: {error.msg}, line {error.lineno} column {error.colno}"
            ) from None
        records = list(_values(text, skipped) if lines[0].strip() == "{" else _line_values(lines, skipped))
    else:
        is_one_line_record = by_line and isinstance(whole, dict) and "\n" not in text.strip()
        records = [whole] if is_one_line_record else _find_records(whole, request)
    return Table(_frame(records), skipped)


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise InputError("it holds a number with thousands of digits; put that in quotes") from None


def _line_values(lines: list[str], skipped: Skipped) -> Iterator[Any]:
    for number, line in enumerate(lines, 1):
        if line := line.strip().removeprefix("\ufeff").removesuffix(","):
            try:
                yield _parse(line)
            except json.JSONDecodeError as error:
                skipped.append((f"line {number}", f"it is not valid JSON: {error.msg}, column {error.colno}"))


def _values(text: str, skipped: Skipped) -> Iterator[Any]:
    """Indented objects one after another, as jq prints them."""
    for number, value in enumerate(text.replace("\n}\n", "\n}\n\0").split("\0"), 1):
        if value.strip():
            try:
                yield _parse(value)
            except json.JSONDecodeError as error:
                skipped.append((f"object {number}", f"it is not valid JSON: {error.msg}"))


def _find_records(value: Any, request: Request, depth: int = 0) -> list[Any]:
    """The rows in a list, in a wrapper such as {"data": [...]}, in columns, or under their ids."""
    if depth > JSON_DEPTH:
        raise InputError(_TOO_DEEP)
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    known = CONVENTIONAL.union(map(name_key, request.columns))
    named = [item for key, item in value.items() if name_key(key) in known]
    members = list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = distinct(map(str, value["columns"]), "_")
        if all(isinstance(row, list) and len(row) == len(names) for row in value["data"]):
            return [dict(zip(names, row, strict=True)) for row in value["data"]]
    tables = {
        key: item
        for key, item in value.items()
        if isinstance(item, list) and item and isinstance(item[0], dict)
    }
    if tables and not any(isinstance(item, str) for key, item in value.items() if name_key(key) == "text"):
        if len(tables) > 1 and len({frozenset(rows[0]) for rows in tables.values()}) == 1:
            return [{"group": key, **_as_record(row)} for key, rows in tables.items() for row in rows]
        key = max(tables, key=lambda key: len(tables[key]))
        log.info("Took the records under %r.", key)
        return tables[key]
    if members and all(isinstance(item, list) for item in members):
        if len(members) > 1 and not named:
            return [{"label": key, **_as_record(row)} for key, rows in value.items() for row in rows]
        if len(set(map(len, members))) > 1:
            raise InputError("its columns have different lengths")
        return [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]
    if members and all(isinstance(item, dict) for item in members):
        if named or all(key.isdigit() for item in members for key in item):  # As pandas writes columns.
            rows = dict.fromkeys(key for item in members for key in item)
            check_table(len(rows), len(members))
            return [{name: item.get(row) for name, item in value.items()} for row in rows]
        if len(members) == 1 and len(inner := _find_records(members[0], request, depth + 1)) > 1:
            return inner
    if named or len(set(map(type, members))) > 1:
        return [value]
    return [{"id": key, **_as_record(item)} for key, item in value.items()]


def _as_record(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {f"column_{number}": item for number, item in enumerate(value, 1)}
    return value if isinstance(value, dict) else {"text": value}


def _frame(records: list[Any]) -> pl.DataFrame:
    """A column per key. Nested objects give names such as `user.name`."""
    columns: dict[str, dict[int, Any]] = {}

    def store(record: dict[str, Any], row: int, prefix: str, depth: int) -> None:
        if depth > JSON_DEPTH:
            raise InputError(_TOO_DEEP)
        for key, value in record.items():
            if isinstance(value, dict):
                store(value, row, f"{prefix}{key}.", depth + 1)
                continue
            if isinstance(value, list):
                _check_depth(value, depth + 1)
            columns.setdefault(prefix + key, {})[row] = value

    for row, record in enumerate(records):
        store(_as_record(record), row, "", 1)
    check_table(len(records), len(columns))
    names = distinct((without_surrogates(name).strip() for name in columns), "_")
    filled = (column_of([cells.get(row) for row in range(len(records))]) for cells in columns.values())
    return pl.DataFrame(dict(zip(names, filled, strict=True)))


def _check_depth(container: list[Any] | dict[str, Any], depth: int) -> None:
    if depth > JSON_DEPTH:
        raise InputError(_TOO_DEEP)
    for item in container.values() if isinstance(container, dict) else container:
        if isinstance(item, list | dict):
            _check_depth(item, depth + 1)
