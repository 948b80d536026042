"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula.

Text that starts with such apostrophes gets one more, so that taking one off always restores the text.
"""

import polars as pl

_FORMULA = r"^'*(?:\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^'* *(?:[+-]?(?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?%?|[+-]+) *$"


def _are_formulas(texts: pl.Series) -> pl.Series:
    return texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)


def guarded(texts: pl.Series) -> tuple[pl.Series, int]:
    """The texts, and how many got an apostrophe."""
    n_formulas = int((are_formulas := _are_formulas(texts)).sum())
    return ("'" + texts).zip_with(are_formulas, texts) if n_formulas else texts, n_formulas


def unguarded(texts: pl.Series) -> pl.Series:
    rows = texts.str.starts_with("'").arg_true()
    if len(rows) and len(rows := rows.filter(_are_formulas(texts[rows]))):
        return texts.clone().scatter(rows, texts[rows].str.slice(1))
    return texts
