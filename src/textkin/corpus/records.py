"""JSON, JSON Lines and Parquet."""

import json
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from textkin.corpus.cells import column_of
from textkin.corpus.header import grid_frame
from textkin.corpus.limits import JSON_DEPTH, check_table
from textkin.corpus.names import CONVENTIONAL, distinct, listing, name_key
from textkin.corpus.raw import parsing, without_surrogates
from textkin.corpus.table import Skipped, Table
from textkin.errors import InputError

log = logging.getLogger("textkin")

_TOO_DEEP = f"its JSON is nested more than {JSON_DEPTH} levels deep, which is the limit"
_DECODER = json.JSONDecoder(strict=False)  # Allows raw tabs and line breaks inside strings.


def read_parquet(data: bytes) -> Table:
    with parsing("Parquet file"):
        try:
            return Table(pl.read_parquet(data))
        except pl.exceptions.PanicException as panic:  # Not an Exception.
            raise ValueError(panic) from None


def read_json(text: str, wanted: Sequence[str], by_line: bool) -> Table:
    """Read one JSON value, or one per line. Either extension is often found on the other format."""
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
        records = [whole] if is_one_line_record else _find_records(whole, wanted)
    if records and all(isinstance(record, list) for record in records) and any(records):
        _check_depth(records, 1)
        return Table(grid_frame(records, wanted), skipped)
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


def _find_records(value: Any, wanted: Sequence[str]) -> list[Any]:
    """The rows in a list, in a wrapper such as {"data": [...]}, in columns, or under their ids."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    keys, asked = {name_key(key): item for key, item in value.items()}, set(map(name_key, wanted))
    if any(isinstance(keys.get(key), str) for key in ("text", "body", "content", *asked)):
        return [value]
    if all(isinstance(value.get(key), list) for key in ("columns", "data")):
        return [value["columns"], *value["data"]]
    has_names = not keys.keys().isdisjoint(CONVENTIONAL | asked)
    kinds = set(map(type, value.values()))
    if kinds == {dict} and (has_names or all(key.isdigit() for cells in value.values() for key in cells)):
        rows = dict.fromkeys(row for cells in value.values() for row in cells)  # As pandas writes columns.
        check_table(len(rows), len(value))
        return [{name: cells.get(row) for name, cells in value.items()} for row in rows]
    if len(value) > 1 and len(kinds) == 1 and not has_names:
        if kinds == {list} and all(isinstance(row, str) for rows in value.values() for row in rows):
            return [{"label": key, "text": row} for key, rows in value.items() for row in rows]
        if kinds == {str} or (kinds == {dict} and set.intersection(*map(set, value.values()))):
            return [{"id": key, **_as_record(item)} for key, item in value.items()]
    if tables := dict(_tables(value, "", 1)):
        path = max(tables, key=lambda path: len(tables[path]))
        log.info("Took the records under %r.", path)
        if others := [other for other in tables if other != path]:
            log.warning("Left out the records under %s.", listing(others))
        return tables[path]
    if kinds == {list}:
        if len(set(map(len, value.values()))) > 1:
            raise InputError("its columns have different lengths")
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return [value]


def _tables(value: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    """Each list of objects, with the keys that lead to it."""
    for key, item in value.items():
        if isinstance(item, list) and item and isinstance(item[0], dict):
            yield prefix + key, item
        elif isinstance(item, dict) and depth < JSON_DEPTH:
            yield from _tables(item, f"{prefix}{key}.", depth + 1)


def _as_record(value: Any) -> dict[str, Any]:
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
    filled = [column_of([cells.get(row) for row in range(len(records))]) for cells in columns.values()]
    columns.clear()  # `store` refers to itself, and would hold every value until the next collection
    return pl.DataFrame(dict(zip(names, filled, strict=True)))


def _check_depth(container: list[Any] | dict[str, Any], depth: int) -> None:
    if depth > JSON_DEPTH:
        raise InputError(_TOO_DEEP)
    for item in container.values() if isinstance(container, dict) else container:
        if isinstance(item, list | dict):
            _check_depth(item, depth + 1)
