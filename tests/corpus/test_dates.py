from datetime import UTC, date, datetime

import polars as pl
import pytest

import textkin as tk
from textkin.corpus.dates import as_dates

MOMENTS = [datetime(2024, 3, 5, 23, 4, 5, tzinfo=UTC), datetime(2024, 11, 25, 0, 0, 9, tzinfo=UTC)]
DAYS = [moment.date() for moment in MOMENTS]
SPELLINGS = [
    *("%F", "%FT%TZ", "%F %T -0800", "%FT%T.%f+02:00", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"),
    *("%Y年%m月%d日", "%Y년 %m월 %d일"),
    *("%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M", "%d-%m-%Y", "%d-%b-%y", "%d/%b/%y %I:%M %p", "%B %d, %Y"),
    *("%a, %d %b %Y %T +0100 (CET)", "%a %b %d %T +0000 %Y", "%A, %d %B %Y", " %d %b %Y "),
]  # fmt: skip


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(spelling):
    assert as_dates(pl.Series([*(moment.strftime(spelling) for moment in MOMENTS), "", None])).to_list() == [
        *DAYS,
        None,
        None,
    ]


@pytest.mark.parametrize(
    "cells",
    [
        MOMENTS,
        DAYS,
        [45356.96, 45621],
        *([int(moment.timestamp() * unit) for moment in MOMENTS] for unit in (1, 1000)),
    ],
)
def test_other_types(cells):
    assert as_dates(pl.Series(cells, strict=False)).to_list() == DAYS


def test_months_years_and_cells_that_are_no_date(caplog):
    cells = ["2024-03", "Mar 2024", "202410", "2024", "01.02.2024", "March", "n/a", "7"]
    months = [date(2024, month, 1) for month in (3, 3, 10, 1, 2)]
    assert as_dates(pl.Series("when", cells)).to_list() == [*months, None, None, None]
    assert "No date in 'when' for 3 rows: 'March'" in caplog.text


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "'01/02/2024' could have its day or its month first"),
        (["25/03/2024", "03/25/2024"], "one order"),
        (["billing", "2024-03-25"], "should hold dates"),
        (["", None], "it is blank"),
    ],
)
def test_refusals(cells, message):
    with pytest.raises(tk.InputError, match=message):
        as_dates(pl.Series("when", cells))
