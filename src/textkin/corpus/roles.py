"""Which columns are the text, the id and the label."""

import json
import logging
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from textkin.corpus.blame import naming
from textkin.corpus.cells import as_text, cell_text, is_list, is_vectors, wordiness
from textkin.corpus.ids import row_ids, tells_rows_apart
from textkin.corpus.limits import check_document
from textkin.corpus.names import (
    ID_NAMES,
    LABEL_NAMES,
    TEXT_NAMES,
    conventional,
    find_column,
    listing,
    name_key,
)
from textkin.corpus.originals import ORIGINAL
from textkin.corpus.pieces import Pieces
from textkin.corpus.styled import join_blocks
from textkin.corpus.table import Corpus, Table
from textkin.errors import InputError, option

_KEY_NAME = (
    r"(?i:[ _.-]id|(?:^|[ _-])(?:nr|no|n°|nº|number|nummer|num[ée]ro|número|номер|#|key)\.?)$|[a-z]I[dD]$"
)
_ROWS_TRIED = 1000
_SLICE_ROWS = 16_384

log = logging.getLogger("textkin")

_HTML_START = re.compile(r"(?i)<(?:!doctype html|html|body|div|p|span|h[1-6]|table|ul|ol)(?:>|\s[^<>]*>)")


class Batches:
    """A table with its roles chosen, as one corpus or as several in turn."""

    def __init__(
        self,
        source: str | os.PathLike[str],
        table: Table,
        text: Sequence[str],
        label: str | None,
        id: str | None,
    ) -> None:
        if not table.rows.spool.spills:  # Each step then costs one call, not one for each block.
            table.rows = Pieces.of(table.rows.whole())
        self.source, self.table, self.rows = source, table, table.rows
        self.text_columns, self.label, self.id = find_roles(table, text or table.text, label, id)
        for part, columns in table.parts.items():
            if self.text_columns and set(columns).isdisjoint(self.text_columns):
                raise InputError(
                    f"{part} has no column {listing(self.text_columns)}, only {listing(columns)}"
                )
        self.ids = row_ids(self.rows, self.id)
        self.has_vectors = len(self.text_columns) == 1 and is_vectors(self.rows.schema[self.text_columns[0]])
        if self.text_columns and not any(map(self._has_text, self.rows)):
            raise InputError("it holds no text" if table.styled else all_blank(self.text_columns))

    def whole(self) -> Corpus:
        frame = self.rows.whole()
        labels = labels_in(self._without_errors(frame)[self.label]) if self.label else None
        return self._corpus(0, frame, self.ids.whole(), labels)

    def cut(self, n_rows: int) -> Iterator[Corpus]:
        """Corpora of `n_rows` documents, without labels."""
        for (start, frame), ids in zip(
            self.rows.cut(n_rows).with_starts(), self.ids.cut(n_rows), strict=True
        ):
            yield self._corpus(start, frame, ids, None)

    def _corpus(
        self, start: int, frame: pl.DataFrame, keys: pl.DataFrame, labels: list[Any] | None
    ) -> Corpus:
        table, own, ids = self.table, slice(start, start + frame.height), keys["id"].to_list()
        part = Table(self._without_errors(frame), styled=table.styled and table.styled[own])
        texts, matrix = None, table.matrix
        with naming(self.source):
            if self.has_vectors:
                from textkin.corpus.matrices import vector_rows

                matrix = vector_rows(frame[self.text_columns[0]], ids)
            elif matrix is None:
                texts = joined_texts(part, self.text_columns, ids)
            elif frame.height < self.rows.height:
                matrix = matrix[own]
        return Corpus(
            ids, texts, matrix, labels, frame, table.skipped, self.text_columns, self.label, self.id
        )

    def _without_errors(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A sheet's #N/A is neither a text nor a label."""
        if not (errors := dict.fromkeys(self.table.errors)):
            return frame
        return frame.with_columns(cells.replace(errors) for cells in frame if cells.dtype == pl.String)

    def _has_text(self, frame: pl.DataFrame) -> bool:
        if self.has_vectors:
            return bool(frame[self.text_columns[0]].explode().count())
        parts = (part[name] for part in frame.iter_slices(_ROWS_TRIED) for name in self.text_columns)
        return any(text.strip() for part in parts for text in _cell_texts(part))


def all_blank(columns: Sequence[str]) -> str:
    return f"every row is blank under {listing(columns)}; choose another column with {option('text')}"


def find_roles(
    table: Table, text: Sequence[str], label: str | None, id: str | None
) -> tuple[list[str], str | None, str | None]:
    """Take the named columns, find the others, and say which were found."""
    rows = table.rows
    if table.matrix is not None and text:
        raise InputError(f"it is a matrix and has no text column; leave out {option('text')}")
    text = [find_column(rows.columns, name) for name in text]
    label = label and find_column(rows.columns, label)
    id = id and find_column(rows.columns, id)
    if label in text:
        raise InputError(f"{label!r} cannot be both text and label: the text would give the answer away")

    found = []
    free = [name for name in rows.columns if name not in (*text, label, id, ORIGINAL)]
    if not id and (id := conventional(free, ID_NAMES) or _key_column(rows, free)):
        found.append(f"ids from {id!r}")
    if not label and (label := conventional(free, LABEL_NAMES)):
        found.append(f"labels from {label!r}")
    if not text and table.matrix is None:
        text = [_text_column(rows, [name for name in free if name not in (label, id)])]
        found.insert(0, f"text from {text[0]!r}")
    if found and table.matrix is None and table.styled is None:
        log.info("Took %s.", ", ".join(found))
    return text, label, id


def _key_column(rows: Pieces, columns: Sequence[str]) -> str | None:
    """A column such as "Ticket ID", if it tells all rows apart."""
    return next(
        (name for name in columns if re.search(_KEY_NAME, name) and tells_rows_apart(rows, name)), None
    )


def _text_column(rows: Pieces, columns: Sequence[str]) -> str:
    """The column called "text", or else the one with most words; a conventional name counts threefold."""
    if named := conventional(columns, ["text"]):
        return named
    sample = rows.sample()
    scores = {name: wordiness(sample[name]) * (3 if name_key(name) in TEXT_NAMES else 1) for name in columns}
    if not any(scores.values()):
        raise InputError(
            f"no column looks like text; choose among {listing(rows.columns)} with {option('text')}"
        )
    return max(scores, key=scores.__getitem__)


def joined_texts(table: Table, names: Sequence[str], ids: Sequence[str]) -> list[str]:
    frame = table.rows.whole()
    parts = [table.styled if name == "text" and table.styled else _cell_texts(frame[name]) for name in names]
    texts = parts[0] if len(parts) == 1 else list(map(join_blocks, zip(*parts, strict=True)))
    longest = max(texts, key=len)
    check_document(len(longest), f"document {ids[texts.index(longest)]!r}")
    return texts


def _cell_texts(column: pl.Series) -> list[str]:
    if is_list(column):
        return [" ".join(filter(None, map(cell_text, items or ()))) for items in column.to_list()]
    cells = as_text(column).fill_null("")
    texts: list[str] = []
    for start in range(0, len(cells), _SLICE_ROWS):  # One long call would hold up Ctrl-C.
        texts += cells.slice(start, _SLICE_ROWS).to_list()
    for row in cells.str.starts_with("<").arg_true():
        texts[row] = visible_text(texts[row])
    return texts


def visible_text(cell: str) -> str:
    """Without the tags if the whole cell is HTML, as in a help desk's export. Prose about tags is kept."""
    if not (_HTML_START.match(cell) and cell.rstrip().endswith(">")):
        return cell
    from textkin.corpus.markup import html_text

    check_document(len(cell))
    return html_text(cell, marks_quotes=True)


def distinct_ids(column: pl.Series) -> list[str]:
    return row_ids(Pieces.of(column.to_frame()), column.name).whole()["id"].to_list()


def labels_in(column: pl.Series) -> list[Any]:
    if is_list(column):
        return [_label_set(items) for items in column.to_list()]
    typed = as_text(column).to_list()
    cleaned = {label: _clean(label) for label in set(typed)}
    if lists := _written_lists(cleaned):
        return [_label_set(lists.get(label)) for label in typed]
    spellings: dict[str, str] = {}
    for label in sorted(set(filter(None, cleaned.values()))):
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            log.warning(
                "Labels such as %r and %r differ only in letter case, and are kept apart.", other, label
            )
            break
    return [cleaned[label] for label in typed]


def _written_lists(cleaned: dict[str | None, str | None]) -> dict[str | None, list[Any]] | None:
    """The labels as lists if all are JSON arrays of strings, as `write_table` puts them in a cell."""
    labels = {typed: label for typed, label in cleaned.items() if label}
    if not all(re.fullmatch(r'\[("(?:[^"\\]|\\.)*+",? ?)*\]', label) for label in labels.values()):
        return None
    try:
        return {typed: json.loads(label) for typed, label in labels.items()}
    except ValueError:
        return None


def _label_set(items: list[Any] | None) -> list[str]:
    return list(dict.fromkeys(filter(None, (_clean(cell_text(item)) for item in items or ()))))


def _clean(label: str | None) -> str | None:
    # macOS stores accents as separate characters, which would split one class in two. So would NUL padding.
    return unicodedata.normalize("NFC", label or "").replace("\0", "").strip() or None
