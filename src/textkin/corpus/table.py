"""What a reader finds in a file, and the corpus that is made of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from scipy.sparse import csr_matrix

from textkin.corpus.names import find_column
from textkin.corpus.pieces import Pieces, Spool

Skipped = list[tuple[str, str]]


@dataclass(frozen=True)
class Request:
    """What the caller said about the input, and where its rows are to be kept."""

    columns: Sequence[str] = ()
    encoding: str | None = None
    sheet: str | int | None = None
    spool: Spool = field(default_factory=Spool)


class Table:
    """A row per document, before the text, id and label columns are chosen."""

    def __init__(
        self,
        rows: pl.DataFrame | Pieces,
        skipped: Iterable[tuple[str, str]] = (),
        matrix: csr_matrix | None = None,
        styled: list[str] | None = None,
        text: list[str] | None = None,
    ) -> None:
        self.rows = Pieces.of(rows)
        self.skipped = list(skipped)
        self.matrix = matrix
        self.styled = styled  # The column "text", with the significance levels that a frame drops.
        self.text = text or []  # The text columns, where the input leaves no doubt.
        self.parts: dict[str, list[str]] = {}  # The columns of each of several files or joined exports.
        self.errors: set[str] = set()  # The error values of a sheet, such as #N/A.


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents in input order, as `read` returns them.

    ids      distinct strings
    texts    a string per row, empty where the input is blank; None for a matrix
    matrix   the rows of an svmlight or CLUTO file or of a column of vectors, else None
    labels   None; or a string per row, None where blank; or a list of strings per row if multi-label
    columns  all of the input's columns, with the same rows
    skipped  (where, reason) for each row or file that could not be used
    text_columns  the names of the columns that the texts or vectors came from
    label_column, id_column  likewise, or None
    """

    ids: list[str]
    texts: list[str] | None
    matrix: csr_matrix | None
    labels: list[Any] | None
    columns: pl.DataFrame
    skipped: Skipped
    text_columns: list[str] = field(default_factory=list)
    label_column: str | None = None
    id_column: str | None = None

    @property
    def docs(self) -> list[str] | csr_matrix:
        """The texts or the matrix, whichever there is."""
        return self.matrix if self.texts is None else self.texts

    def column(self, name: str) -> pl.Series:
        """One of the input's columns, named in any letter case."""
        return self.columns[find_column(self.columns.columns, name)]

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        labelled = "unlabelled" if self.labels is None else "labelled"
        return f"<Corpus of {len(self):,} {labelled} documents, {len(self.skipped):,} skipped>"
