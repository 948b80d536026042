"""A column of dates as people write them. A time and its zone are dropped: the day is the one written."""

import logging
from datetime import date, datetime

import polars as pl
from dateutil import parser

from textkin.corpus.cells import as_text
from textkin.corpus.names import listing
from textkin.errors import InputError

_TIME = (
    r"(?i)(T|\s|^)\d{1,2}:\d\d(:\d\d([.,]\d+)?)?(\s*[ap]\.?m\.?)?"
    r"(\s*(z|utc|gmt|[ecmp][sd]t|ces?t|bst)\b)?(\s*[+-]\d\d:?(\d\d)?)?(\s*\(\w+\))?"
)
_DAY_AND_MONTH = r"^(?:\pL+,?\s+)?(?<first>\d{1,2})(?<mark>[-/. ])\s?(?<second>\d{1,2})[-/. ]\s?\d{2,4}\b"
# What a bare number can be, by its size: a year, a spreadsheet's day, yyyymm(dd), or Unix time.
_YEARS, _SERIALS, _SECONDS = (1000, 2200), (20_000, 80_000), (1e8, 1e10)
_EXCEL_EPOCH = 25_569  # 1 January 1970


def as_dates(column: pl.Series) -> pl.Series:
    """Null where a cell is blank or no date; those are reported. Ambiguous or mostly unreadable is an error."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.date()
    typed = as_text(column).str.normalize("NFKC").str.strip_chars().replace("", None)
    days = typed.str.replace(_TIME, " ").str.replace_all(r"\s*[年月년월]\s*", "-").str.strip_chars("日일-, ")
    distinct = days.drop_nulls().unique(maintain_order=True)
    is_day_first = _is_day_first(distinct, column.name)
    numbers = distinct.cast(pl.Float64, strict=False).fill_nan(None)
    parsed = pl.Series(
        [_parsed(text, number, is_day_first) for text, number in zip(distinct, numbers, strict=True)],
        dtype=pl.Date,
    )
    dates = days.replace_strict(distinct, parsed, default=None, return_dtype=pl.Date)
    unread = typed.filter(dates.is_null()).drop_nulls()
    if len(unread) >= dates.count():
        found = f"{unread[0]!r:.40} is none" if len(unread) else "it is blank"
        raise InputError(f"{column.name!r} should hold dates, such as 2024-03-25, but {found}")
    if len(unread):
        examples = listing(unread.unique(maintain_order=True).to_list(), 3)
        logging.getLogger("textkin").warning(
            "No date in %r for %s rows: %s.", column.name, f"{len(unread):,}", examples
        )
    return dates


def _is_day_first(days: pl.Series, name: str) -> bool:
    parts = days.str.extract_groups(_DAY_AND_MONTH).struct.unnest()
    first, second = (parts[part].cast(pl.Int64) for part in ("first", "second"))
    day_first, month_first = days.filter(first > 12), days.filter(second > 12)
    if len(day_first) and len(month_first):
        raise InputError(
            f"{name!r} has both {day_first[0]!r} and {month_first[0]!r}; write its dates in one order"
        )
    unclear = days.filter((first != second) & (parts["mark"] != "."))
    if len(unclear) and not len(day_first) and not len(month_first):
        raise InputError(
            f"in {name!r}, {unclear[0]!r} could have its day or its month first; write dates as 2024-03-25"
        )
    return not len(month_first)


def _parsed(text: str, number: float | None, is_day_first: bool) -> date | None:
    if number is not None and len(text) in (6, 8) and text.isdigit():
        text = f"{text[:4]}-{text[4:6]}-{text[6:] or 1}"
    elif number is not None:
        return _of_number(number)
    is_day_first &= not text[:4].isdigit()
    try:
        # A part that the text lacks shows as a difference. Only the day may be missing.
        one, other = (
            parser.parse(text, default=datetime(year, month, 1), dayfirst=is_day_first, ignoretz=True)
            for year, month in ((2000, 1), (2004, 3))
        )
    except ValueError, OverflowError:
        return None
    return one.date() if one == other else None


def _of_number(number: float) -> date | None:
    if _YEARS[0] <= number <= _YEARS[1] and number.is_integer():
        return date(int(number), 1, 1)
    days = [number - _EXCEL_EPOCH] if _SERIALS[0] <= number <= _SERIALS[1] else []
    days += [
        number / unit / 86_400 for unit in (1, 1e3, 1e6, 1e9) if _SECONDS[0] <= number / unit < _SECONDS[1]
    ]
    return date.fromordinal(date(1970, 1, 1).toordinal() + int(days[0] // 1)) if days else None
