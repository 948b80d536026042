"""JSON and JSON Lines."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import IO, Any

import polars as pl

from textkin.corpus.cells import as_type, column_of, common_type
from textkin.corpus.layout import grid_table
from textkin.corpus.limits import JSON_DEPTH, check_table
from textkin.corpus.names import CONVENTIONAL, distinct, listing, name_key
from textkin.corpus.originals import ORIGINAL, passage
from textkin.corpus.pieces import Pieces, Spool
from textkin.corpus.raw import line_blocks, utf8_text, without_surrogates
from textkin.corpus.table import Request, Skipped, Table
from textkin.errors import InputError

log = logging.getLogger("textkin")

_TOO_DEEP = f"its JSON is nested more than {JSON_DEPTH} levels deep, which is the limit"
_PART_ROWS = 65_536
# Allows raw tabs and line breaks inside strings. Calling back into Python lets Ctrl-C through.
_DECODER = json.JSONDecoder(strict=False, object_hook=lambda record: record)


def read_json(file: IO[bytes], request: Request, by_line: bool) -> Table:
    """Read one JSON value, or one per line. Either extension is often found on the other format."""
    skipped: Skipped = []
    blocks = map(utf8_text, line_blocks(file))
    text = "".join(islice(blocks, 2))  # Two, as the first line may fill one.
    parts: Iterator[list[Any]]
    if _has_a_value_per_line(text, by_line):
        file.seek(0)
        parts = _line_values(map(utf8_text, line_blocks(file)), skipped)
    else:
        values = _whole_values("".join([text, *blocks]), request.columns, by_line, skipped)
        parts = (values[start : start + _PART_ROWS] for start in range(0, len(values), _PART_ROWS))
    del text
    records = next(filter(None, parts), [])
    if records and all(isinstance(record, list) for record in records):
        records += chain.from_iterable(parts)
        if all(isinstance(record, list) for record in records) and any(records):
            _check_depth(records, 1)
            table, _ = grid_table(list(enumerate(records, 1)), request.columns)
            table.skipped[:0] = skipped
            return table
    return Table(_rows(chain([records], parts), request.spool), skipped)


def record_table(records: list[Any]) -> Table:
    return Table(_rows([records], Spool()))


def _has_a_value_per_line(head: str, by_line: bool) -> bool:
    """Whether the first line shows this, by being neither all there is nor the start of a longer value."""
    first, _, rest = head.lstrip().partition("\n")
    if not rest or rest.isspace():
        return False
    try:
        _parse(first)
    except json.JSONDecodeError as error:
        is_unfinished = error.pos >= len(first.rstrip()) or error.msg.startswith("Unterminated")
        return error.msg.startswith("Extra data") or (by_line and not is_unfinished)
    return True


def _whole_values(text: str, wanted: Sequence[str], by_line: bool, skipped: Skipped) -> list[Any]:
    try:
        whole = _parse(text)
    except json.JSONDecodeError as error:
        if not by_line and not error.msg.startswith("Extra data"):
            raise InputError(
                f"it is not valid JSON: {error.msg}, line {error.lineno} column {error.colno}"
            ) from None
        is_indented = text.partition("\n")[0].strip() == "{"
        return list(_values(text, skipped)) if is_indented else list(_single_values(text, 1, skipped))
    is_one_line_record = by_line and isinstance(whole, dict) and "\n" not in text.strip()
    return [whole] if is_one_line_record else _find_records(whole, wanted)


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise InputError("it holds a number with thousands of digits; put that in quotes") from None


def _line_values(blocks: Iterable[str], skipped: Skipped) -> Iterator[list[Any]]:
    """The values on the lines of each block."""
    first = 1
    for block in blocks:
        n_lines = block.count("\n") + (not block.endswith("\n"))
        values = []
        # One call is twice as fast, if each line is just an object.
        with suppress(ValueError, RecursionError):
            values = json.loads("[" + block.replace("}\n{", "},\n{") + "]")
        yield values if len(values) == n_lines else list(_single_values(block, first, skipped))
        first += n_lines


def _single_values(block: str, first: int, skipped: Skipped) -> Iterator[Any]:
    for number, line in enumerate(block.split("\n"), first):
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


def _rows(parts: Iterable[list[Any]], spool: Spool) -> Pieces:
    """A column per key, of the type that `column_of` would give to all of its values at once."""
    types: dict[str, Any] = {}
    keys: list[list[str]] = []
    too_long_for_floats: set[str] = set()

    def frames() -> Iterator[pl.DataFrame]:
        n_rows = 0
        for records in filter(None, parts):
            records = _flat_records(records)
            keys.append(list(dict.fromkeys(chain.from_iterable(records))))
            check_table(spool.in_memory(n_rows, len(records)), len(types.keys() | keys[-1]))
            n_rows += len(records)
            columns = [pl.repeat(None, len(records), eager=True)]  # Records may have no keys.
            for key in keys[-1]:
                columns.append(column_of(list(map(dict.get, records, repeat(key)))))
                types[key] = common_type([columns[-1].dtype, types.get(key, pl.Null())])
                if columns[-1].dtype == pl.Int64 and (columns[-1].abs() >= 2**53).any():
                    too_long_for_floats.add(key)
            yield pl.DataFrame({str(position): column for position, column in enumerate(columns)})

    stored = spool.store(frames())
    types |= {key: pl.String() for key in too_long_for_floats if types[key].is_float()}
    if not types.keys() - {ORIGINAL}:
        return Pieces.of(pl.DataFrame())
    names = distinct((key if key == ORIGINAL else without_surrogates(key).strip() for key in types), "_")

    def conformed(frame: pl.DataFrame, own_keys: list[str]) -> pl.DataFrame:
        blank, *columns = frame
        own = dict(zip(own_keys, columns, strict=True))
        cast = (as_type(own.get(key, blank), dtype) for key, dtype in types.items())
        return pl.DataFrame(dict(zip(names, cast, strict=True)))

    return replace(stored, frames=lambda: map(conformed, stored, keys))


def _flat_records(records: list[Any]) -> list[dict[str, Any]]:
    """Nested objects give keys such as `user.name`."""
    if set(map(type, records)) != {dict}:
        records = list(map(_as_record, records))
    flat = records
    if not {dict, list}.isdisjoint(map(type, chain.from_iterable(map(dict.values, records)))):
        flat = list(map(flattened, records))
    if (output := passage().format) is None:
        return flat
    if output == "xlsx":
        records = [{key: [v, None] for key, v in row.items() if isinstance(v, int | float)} for row in flat]
    return [
        {ORIGINAL: json.dumps(record, default=str)} | row for record, row in zip(records, flat, strict=True)
    ]


def flattened(record: dict[str, Any]) -> dict[str, Any]:
    return _flatten(record, {}, "", 1)


def _flatten(record: dict[str, Any], flat: dict[str, Any], prefix: str, depth: int) -> dict[str, Any]:
    if depth > JSON_DEPTH:
        raise InputError(_TOO_DEEP)
    for key, value in record.items():
        if isinstance(value, dict):
            _flatten(value, flat, f"{prefix}{key}.", depth + 1)
            continue
        if isinstance(value, list):
            _check_depth(value, depth + 1)
        flat[prefix + key] = value
    return flat


def _check_depth(container: list[Any] | dict[str, Any], depth: int) -> None:
    if depth > JSON_DEPTH:
        raise InputError(_TOO_DEEP)
    for item in container.values() if isinstance(container, dict) else container:
        if isinstance(item, list | dict):
            _check_depth(item, depth + 1)
