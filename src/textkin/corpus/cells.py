"""Cells of any type as columns, and columns of any type as text."""

import datetime
import json
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from operator import lt
from typing import Any

import polars as pl

from textkin.corpus.raw import without_surrogates

_TYPES: dict[type, Any] = {
    bool: pl.Boolean(),
    int: pl.Int64(),
    float: pl.Float64(),
    datetime.date: pl.Date(),
    datetime.datetime: pl.Datetime(),
    datetime.time: pl.Time(),
    datetime.timedelta: pl.Duration(),
    type(None): pl.Null(),
}


def cell_text(value: Any) -> str | None:
    """A value as a person would type it. Lists and objects become JSON."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return None if value != value else repr(value).removesuffix(".0")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def common_type(dtypes: Iterable[Any]) -> Any:
    """The type that holds values of all these types, which at worst is text."""
    found = set(dtypes) - {pl.Null()}
    if len(found) <= 1:
        return next(iter(found), pl.Null())
    if any(isinstance(dtype, pl.List | pl.Array) for dtype in found):
        return pl.List(common_type(getattr(dtype, "inner", dtype) for dtype in found))
    if all(dtype.is_float() or dtype.is_signed_integer() for dtype in found):
        return pl.Float64() if any(dtype.is_float() for dtype in found) else pl.Int64()
    return pl.Datetime() if found == {pl.Date(), pl.Datetime()} else pl.String()


def column_of(values: Sequence[Any], dtype: Any = None) -> pl.Series:
    """A column of the type given, or else of the values' common type."""
    kinds = set(map(type, values))
    dtype = _type_of(values, kinds) if dtype is None else dtype
    if isinstance(dtype, pl.List):
        values = [v if isinstance(v, list) else None if cell_text(v) is None else [v] for v in values]
        if dtype.inner == pl.String:
            values = [items and list(map(_storable, items)) for items in values]
    if dtype != pl.String:
        column = pl.Series(values, dtype=dtype, strict=False)
        return column.fill_nan(None) if dtype.is_float() else column
    try:
        return pl.Series(values if kinds <= {str, type(None)} else list(map(cell_text, values)), dtype=dtype)
    except UnicodeEncodeError:
        return pl.Series(list(map(_storable, values)), dtype=dtype)


def _type_of(values: Sequence[Any], kinds: set[type]) -> Any:
    if list in kinds:
        items = list(chain.from_iterable(v if isinstance(v, list) else [v] for v in values))
        kinds = set(map(type, items))
        return pl.List(pl.String() if list in kinds else _type_of(items, kinds))
    dtype = common_type(_TYPES.get(kind, pl.String()) for kind in kinds)
    if int in kinds and dtype.is_numeric():
        integers = (
            (value for value in values if type(value) is int) if float in kinds else filter(None, values)
        )
        if not all(map(lt, map(abs, integers), repeat(2**53 if float in kinds else 2**63))):
            return pl.String()
    return dtype


def as_type(column: pl.Series, dtype: Any) -> pl.Series:
    """`dtype` is a `common_type` of the column's own."""
    if column.dtype == dtype or (dtype == pl.String and column.dtype.is_integer()):
        return column.cast(dtype)
    if column.dtype == pl.Null:
        return pl.Series(column.name, dtype=dtype).clear(len(column))
    return column_of(column.to_list(), dtype).alias(column.name)


def _storable(value: Any) -> str | None:
    text = cell_text(value)
    return text and without_surrogates(text)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    return as_type(column, pl.String)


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
