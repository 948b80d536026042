"""A corpus's labels, after the sheets that add to them or correct them by id."""

import json
import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from textkin.corpus.names import ID_NAMES, LABEL_NAMES, conventional, listing, name_key
from textkin.corpus.sheets import as_typed, read_categories, read_sheet
from textkin.corpus.sources import Data, paths_of
from textkin.corpus.table import Corpus
from textkin.errors import InputError, option

log = logging.getLogger("textkin")

AT_RANDOM = "picked at random"
"""The reason, in a sheet of suggestions, of the rows that a score may be taken on."""

IN_ONE_TABLE = 'Give a label for each text in one table, as in train({"text": texts, "label": labels})'

_COMPARED_LENGTH = 30

type Sheets = Data | Sequence[Data] | None
type Classes = Data | Mapping[str, str | Sequence[str]] | None


class Labelled(NamedTuple):
    """The arrays have an entry for each row of the corpus."""

    corpus: Corpus
    classes: dict[str, list[str]]
    """The named classes, with their words."""
    picked: np.ndarray
    """Labelled for being hard, typical or wrong, and so no fair sample of the documents."""
    corrected: np.ndarray
    """Labelled in order to change what a model or an earlier label said."""
    confirmed: np.ndarray
    """Labelled more than once."""
    sources: np.ndarray
    """Which sheet first labelled it, from 1; 0 for the data itself, or no label."""


def with_sheets(corpus: Corpus, sheets: Sheets, classes: Classes) -> Labelled:
    """A later sheet overrides an earlier one, and any sheet the corpus's own labels."""
    labels: list[Any] = list(corpus.labels or [None] * len(corpus))
    has_lists = any(isinstance(label, list) for label in labels)
    spellings = _Spellings(name for label in labels if label for name in (label if has_lists else [label]))
    named = {} if classes is None else _read_classes(classes, spellings)
    picked, corrected, confirmed = np.zeros((3, len(corpus)), bool)
    sources = np.zeros(len(corpus), np.int64)
    listed = [] if sheets is None else sheets if isinstance(sheets, list | tuple) else [sheets]
    if len(getattr(sheets, "shape", "..")) == 1 or (len(listed) == len(corpus) > 1 and not paths_of(listed)):
        raise InputError(f"{option('labels')} takes sheets of `id, label`. {IN_ONE_TABLE}")
    for number, sheet in enumerate(listed, 1):
        source, cells = _read_answers(sheet, corpus)
        has_lists |= (
            not any(labels) and cells.height > 0 and bool(cells["label"].str.contains(r'^\[(".*")?\]$').all())
        )
        before = labels.copy()
        is_suggested = "reason" in cells.columns
        is_first = not any(labels) and "prediction" not in cells.columns
        for row, answer in _by_row(source, cells, corpus):
            label = spellings.of_cell(answer["label"], has_lists)
            if labels[row] is None:
                picked[row] = answer["reason"] != AT_RANDOM if is_suggested else not is_first
                corrected[row], sources[row] = picked[row] and not is_suggested, number
            else:
                corrected[row] |= label != labels[row] or "prediction" in answer
                confirmed[row] = True
            labels[row] = label
        if labels == before and "prediction" in cells.columns:
            log.warning(
                "%s changes no label. If you corrected 'prediction', delete its column of labels.", source
            )
    spellings.remark()
    if listed and any(label is not None for label in labels):
        corpus = replace(corpus, labels=labels)
    return Labelled(corpus, named, picked, corrected, confirmed, sources)


def _loosely(typed: str) -> str:
    """What is left of a cell whatever a spreadsheet or a typist did to it: no case, spacing or leading zeros."""
    plain = " ".join(unicodedata.normalize("NFKC", typed).casefold().split())
    return number[1] if (number := re.fullmatch(r"'?0*(\d+)(?:[.,]0+)?", plain)) else plain


class _Spellings:
    """Gives a class the spelling that it first had."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = Counter(known)
        self.usual = {_loosely(name): name for name, _ in reversed(self.known.most_common())}
        self.changed: dict[str, str] = {}

    def of(self, typed: str) -> str:
        typed = unicodedata.normalize("NFC", typed)
        name = typed if typed in self.known else self.usual.setdefault(_loosely(typed), typed)
        if name != typed:
            self.changed[typed] = name
        return name

    def of_cell(self, cell: str, has_lists: bool) -> Any:
        if not has_lists:
            return self.of(cell)
        try:
            names = json.loads(cell) if cell.startswith("[") else [cell]
        except ValueError:
            raise InputError(f'{cell!r:.60} is no list of labels; write it as ["one", "two"]') from None
        return [self.of(str(name).strip()) for name in names]

    def remark(self) -> None:
        if self.changed:
            log.warning(
                "Took the labels %s for %s, from which they differ only in case, spacing or zeros.",
                listing(list(self.changed), 5),
                listing(list(self.changed.values()), 5),
            )


def _read_classes(sheet: Any, spellings: _Spellings) -> dict[str, list[str]]:
    classes: dict[str, list[str]] = {}
    for name, words, _ in read_categories(sheet):
        if not name:
            raise InputError(f"a row of {option('classes')} has no name; give it one, or delete the row")
        classes.setdefault(spellings.of(name), []).extend(words)
    return classes


def _read_answers(sheet: Data, corpus: Corpus) -> tuple[str, pl.DataFrame]:
    """The filled rows' `id` and `label`, with `prediction`, or `reason` and `text`, if the sheet has those."""
    source, rows = read_sheet(sheet, ())

    def find(*names: str | None) -> str | None:
        return conventional(rows.columns, [name_key(name) for name in names if name])

    columns = {
        "id": find(*ID_NAMES, corpus.id_column),
        "label": find("label", corpus.label_column, *LABEL_NAMES, "prediction"),
    }
    if None in columns.values():
        raise InputError(f"{source}: it needs the columns 'id' and 'label'; it has {listing(rows.columns)}")
    columns |= {"prediction": find("prediction")}
    columns |= {"reason": find("reason"), "text": find("text")} if find("guess") else {}
    cells = pl.DataFrame({name: as_typed(rows[column]) for name, column in columns.items() if column})
    cells = cells.drop_nulls("label")
    log.info("Took %s labels from %r in %s.", f"{cells.height:,}", columns["label"], source)
    return source, cells


def _by_row(source: str, cells: pl.DataFrame, corpus: Corpus) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each answer with the row of its id. Those that have none are named."""
    exact = {id: row for row, id in enumerate(corpus.ids)}
    ids = cells["id"].fill_null("").to_list()
    alike = defaultdict(list)
    if "text" in cells.columns or not all(id in exact for id in ids):
        for row, id in enumerate(corpus.ids):
            alike[_loosely(id)].append(row)
    unknown, moved = [], []
    for id, answer in zip(ids, cells.iter_rows(named=True), strict=True):
        rows = alike.get(_loosely(id), [])
        if answer.get("text") and corpus.texts:  # it tells "007" from "7"
            same = [row for row in rows if _opening(corpus.texts[row]) == _opening(answer["text"])]
            moved += [id] * bool(rows and not same)
            rows = same or rows
        if len(rows) == 1 or id in exact:
            yield rows[0] if len(rows) == 1 else exact[id], answer
        else:
            unknown.append(id)
    if unknown and len(unknown) == len(ids):
        raise InputError(
            f"{source}: the data has none of its ids, such as {listing(unknown, 3)}; give the documents "
            f"that it was made from too, or name their id column with {option('id')}"
        )
    if unknown:
        log.warning(
            "Left out the labels in %s whose id is no one document's: %s.", source, listing(unknown, 5)
        )
    if moved:
        log.warning(
            "These ids have another text in %s than in the data; check that no rows have moved: %s.",
            source,
            listing(moved, 5),
        )


def _opening(text: str) -> str:
    return "".join(filter(str.isalnum, text[: 10 * _COMPARED_LENGTH]))[:_COMPARED_LENGTH]
