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
    if not (marked := texts.str.starts_with("'")).any():
        return texts
    return texts.str.slice(1).zip_with(marked & _are_formulas(texts), texts)
