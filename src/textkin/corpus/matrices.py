"""Term matrices in the svmlight and CLUTO formats, and columns of vectors."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix, vstack

from textkin.corpus.charsets import to_text
from textkin.corpus.limits import MATRIX_COLUMNS
from textkin.corpus.raw import COMPRESSED_SUFFIXES
from textkin.corpus.table import Table
from textkin.errors import InputError

_SVMLIGHT_LINE = re.compile(
    r"\s*+((?:[^\s:,]++(?:, ?)?)*+(?!:))?\s*+(?:qid:\S++\s*+)?((?:\d++:[^\s:]++\s*+)*+)"
)


def read_svmlight(text: str) -> Table:
    """Lines of `label term:value ...`. Term numbers are column numbers, so that files agree."""
    labels: list[str] = []
    rows: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.partition("#")[0]
        if not line.strip():
            continue
        match = _SVMLIGHT_LINE.fullmatch(line)
        if not match:
            raise InputError(f"line {number} is not 'label term:value ...': {line[:60]!r}")
        labels.append(match[1] or "")
        rows.append((number, match[2].replace(":", " ")))
    column = pl.Series("label", labels, pl.String)
    if any("," in label for label in labels):
        column = column.str.split(",")
    return Table(column.to_frame(), matrix=_sparse_rows(rows, first_term=0))


def read_cluto(text: str, path: Path | None) -> Table:
    """A sparse or dense `.mat` file, with labels from `.rclass` and ids from `.rlabel` files beside it."""
    lines = enumerate(text.split("\n"), 1)
    rows = [(number, line) for number, line in lines if not line.startswith("%")]
    first = rows.pop(0)[1] if rows else ""
    if not re.fullmatch(r"\s*\d{1,12}(\s+\d{1,12}){1,2}\s*", first):
        raise InputError(f"a CLUTO matrix starts with 'rows columns non-zeros', not {first[:60]!r}")
    n_rows, n_columns, *n_values = map(int, first.split())
    while len(rows) > n_rows and not rows[-1][1].strip():
        rows.pop()
    if len(rows) != n_rows:
        raise InputError(f"its first line promises {n_rows:,} rows, but there are {len(rows):,}")
    if not n_values:
        for position, (number, line) in enumerate(rows):
            if len(values := line.split()) != n_columns:
                raise InputError(f"line {number} has {len(values):,} values instead of {n_columns:,}")
            rows[position] = number, " ".join(f"{term} {value}" for term, value in enumerate(values, 1))
    matrix = _sparse_rows(rows, first_term=1, n_columns=n_columns)
    if n_values and (found := sum(len(line.split()) for _, line in rows) // 2) != n_values[0]:
        raise InputError(f"its first line promises {n_values[0]:,} values, but there are {found:,}")

    columns = {"id": [str(row + 1) for row in range(n_rows)]}
    for name, suffix in (("id", ".rlabel"), ("label", ".rclass")):
        if beside := path and _file_beside(path, suffix):
            columns[name] = to_text(beside.read_bytes(), None).rstrip().split("\n")
            if len(columns[name]) != n_rows:
                raise InputError(f"it has {n_rows:,} rows, but {beside.name} has {len(columns[name]):,}")
    return Table(pl.DataFrame(columns), matrix=matrix)


def vector_rows(column: pl.Series, ids: Sequence[str]) -> csr_matrix:
    """A matrix from a column of lists of numbers. A blank cell is an empty document."""
    lists = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    lengths = lists.list.len().fill_null(0).to_numpy()
    filled, width = np.flatnonzero(lengths), lengths.max()
    values = lists.filter(lengths > 0).explode().to_numpy()
    if len(uneven := filled[lengths[filled] != width]):
        raise InputError(f"the vector of {ids[uneven[0]]!r} has {lengths[uneven[0]]} numbers, not {width}")
    rows = np.zeros((len(lists), width), np.float32 if values.dtype == np.float32 else np.float64)
    rows[filled] = values.reshape(len(filled), width)
    if not (is_finite := np.isfinite(rows).all(axis=1)).all():
        raise InputError(f"the vector of {ids[int(is_finite.argmin())]!r} has a missing or infinite number")
    return csr_matrix(rows)


def stack_matrices(matrices: Sequence[csr_matrix]) -> csr_matrix:
    for matrix in matrices:
        matrix.resize(matrix.shape[0], max(other.shape[1] for other in matrices))
    return vstack(matrices, "csr")


def _file_beside(path: Path, suffix: str) -> Path | None:
    matrix = path.with_suffix("") if path.suffix in COMPRESSED_SUFFIXES else path
    return next(filter(Path.is_file, (Path(f"{matrix}{suffix}"), matrix.with_suffix(suffix))), None)


def _sparse_rows(
    rows: Sequence[tuple[int, str]], first_term: int, n_columns: int | None = None
) -> csr_matrix:
    """A matrix from numbered lines of alternating terms and values. A repeated term adds up."""
    if n_columns and n_columns > MATRIX_COLUMNS:
        raise InputError(f"{n_columns:,} columns is over the limit of {MATRIX_COLUMNS:,}")
    parts = [np.empty((0, 2))]
    for number, line in rows:
        try:
            parts.append(np.array(line.split(), np.float64).reshape(-1, 2))
        except ValueError as error:
            raise InputError(
                f"line {number} is not pairs of a term and a number ({str(error)[:80]})"
            ) from None
    indptr = np.cumsum([len(part) for part in parts])
    terms, values = np.concatenate(parts).T
    last_term = first_term + (MATRIX_COLUMNS if n_columns is None else n_columns) - 1
    is_term = (terms >= first_term) & (terms <= last_term) & (terms == np.floor(terms))
    for valid, numbers, problem in (
        (is_term, terms, f"terms must be whole numbers from {first_term} to {last_term:,}"),
        (np.isfinite(values), values, "values must be finite numbers"),
    ):
        if not valid.all():
            at = valid.argmin()
            number = rows[int(indptr.searchsorted(at, "right")) - 1][0]
            raise InputError(f"line {number} has {numbers[at]:.15g}; {problem}")
    indices = terms.astype(np.int32) - first_term
    shape = len(rows), n_columns or int(indices.max(initial=0)) + 1
    matrix = csr_matrix((values.copy(), indices, indptr), shape)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
