"""Documents that are in memory already: a data frame, a column, a list or a matrix."""

import sys
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any

import polars as pl

from textkin.corpus.cells import column_of
from textkin.corpus.names import distinct
from textkin.corpus.styled import StyledText
from textkin.corpus.table import Table
from textkin.errors import InputError


def read_memory(data: Any) -> Table:
    if isinstance(data, Mapping):
        return _table([_column(cells).alias(str(name)) for name, cells in data.items()])
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        return Table(pl.select(id=pl.int_range(1, data.shape[0] + 1)), matrix=sparse.csr_matrix(data))
    if isinstance(data, list | tuple):
        if data and all(isinstance(row, dict) for row in data):
            from textkin.corpus.records import record_table

            return record_table(list(data))
        # A frame drops the significance levels of texts that `read` gave.
        is_styled = (kinds := set(map(type, data))) <= {str, StyledText} and StyledText in kinds
        return Table(_column(data).to_frame("text"), styled=list(data) if is_styled else None, text=["text"])

    import narwhals as nw

    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame | pandas.Series):
        return _from_pandas(data)
    found = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(found, nw.DataFrame | nw.LazyFrame):
        return Table((found.collect() if isinstance(found, nw.LazyFrame) else found).to_polars())
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        return Table(pl.DataFrame(data))
    column = _column(data)
    return Table(column.to_frame(name := column.name or "text"), text=[name])


def _table(columns: list[pl.Series], text: list[str] | None = None) -> Table:
    if len(set(map(len, columns))) > 1:
        raise InputError("its columns have different lengths")
    names = distinct((column.name for column in columns), "_")
    return Table(pl.DataFrame(dict(zip(names, columns, strict=True))), text=text)


def _from_pandas(data: Any) -> Table:
    """An index with a name is a column like any other. One without is left out."""
    text = None
    if data.ndim == 1:
        data = data.to_frame("text" if data.name is None else data.name)
        text = [str(data.columns[0])]
    levels = [name for name in data.index.names if name is not None and name not in data.columns]
    named = [*((name, data.index.get_level_values(name).to_series()) for name in levels), *data.items()]
    return _table([_column(cells).alias(str(name)) for name, cells in named], text)


def _column(cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    if not isinstance(cells, Iterable) or isinstance(cells, str | bytes | Set):
        raise InputError(
            f"expected a path, a table, a column or a list of texts, not {type(cells).__name__} {cells!r:.40}"
        )
    if getattr(cells, "dtype", getattr(cells, "type", "O")) != "O":
        with suppress(TypeError, ValueError, pl.exceptions.PolarsError):  # as for pandas's Interval
            return pl.Series(cells)
    values = list(cells)
    if not set(map(type, values)) <= {str, StyledText, type(None)}:
        values = list(map(_plain, values))
    return column_of(values)


def _plain(value: Any) -> Any:
    """Python's own types in place of NumPy's and pandas's."""
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value):
        return None
    return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, tuple) else value
