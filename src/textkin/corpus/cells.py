"""Cells of any type as columns, and columns of any type as text."""

import datetime
import json
from collections.abc import Sequence
from itertools import chain, repeat
from operator import lt
from typing import Any

import polars as pl

from textkin.corpus.raw import without_surrogates

_TYPES: dict[type, Any] = {bool: pl.Boolean, datetime.date: pl.Date, datetime.datetime: pl.Datetime}


def cell_text(value: Any) -> str | None:
    """A value as a person would type it. Lists and objects become JSON."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return None if value != value else repr(value).removesuffix(".0")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def column_of(values: Sequence[Any]) -> pl.Series:
    """A column of the values' own type if they share one, and otherwise of text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float} and all(map(lt, map(abs, filter(None, values)), repeat(2**53))):
        return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.Int64, strict=False)
    if len(kinds) == 1 and (dtype := _TYPES.get(next(iter(kinds)))):
        return pl.Series(values, dtype=dtype)
    if list in kinds:
        lists = [
            value if isinstance(value, list) else None if cell_text(value) is None else [value]
            for value in values
        ]
        if set(map(type, chain.from_iterable(filter(None, lists)))) in ({float}, {int, float}):
            return pl.Series(lists, dtype=pl.List(pl.Float64), strict=False)
        cleaned = [items and [_storable(item) for item in items] for items in lists]
        return pl.Series(cleaned, dtype=pl.List(pl.String))
    try:
        return pl.Series(values if kinds <= {str} else list(map(cell_text, values)), dtype=pl.String)
    except UnicodeEncodeError:
        return pl.Series(list(map(_storable, values)), dtype=pl.String)


def _storable(value: Any) -> str | None:
    text = cell_text(value)
    return text and without_surrogates(text)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.String, pl.Categorical, pl.Enum) or column.dtype.is_integer():
        return column.cast(pl.String)
    return pl.Series(column.name, list(map(cell_text, column.to_list())), dtype=pl.String)


def is_list(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.List | pl.Array)


def is_vectors(dtype: Any) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()


def wordiness(sample: pl.Series) -> float:
    """Mean letters per cell, not counting addresses, codes and dates."""
    if sample.dtype == pl.List(pl.String):
        sample = sample.list.join(" ")
    if sample.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Binary):
        return 0.0
    words = as_text(sample).str.slice(0, 2000).str.replace_all(r"[!-~]*[0-9/@_][!-~]*", "")
    return float(words.str.count_matches(r"\p{L}").sum()) / max(len(sample), 1)
