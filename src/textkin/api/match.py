"""`match`."""

import logging
from collections.abc import Sequence
from typing import Unpack

import numpy as np
import polars as pl

from textkin import corpus as tables
from textkin.api.data import Reading, read_on
from textkin.api.index import Index, Where
from textkin.api.reference import (
    as_names,
    blocks_of,
    check_sides,
    or_null,
    read_reference,
    with_other_columns,
)
from textkin.corpus import Corpus, Data
from textkin.corpus.cells import as_text, is_vectors
from textkin.corpus.names import ORIGINAL, distinct, name_key
from textkin.errors import InputError, option
from textkin.runtime.settings import check_number
from textkin.runtime.threads import thread_count
from textkin.search.match.confidence import accepted
from textkin.search.match.matcher import match_rows

log = logging.getLogger("textkin")

type ColumnPair = tuple[pl.Series, pl.Series]


def match(
    data: Data,
    to: Data | Index,
    *,
    within: str | Sequence[str] = (),
    one_to_one: bool = False,
    precision: float | None = None,
    where: Where = None,
    to_text: str | Sequence[str] | None = None,
    to_id: str | None = None,
    to_sheet: str | int | None = None,
    keep_columns: bool = False,
    show_text: bool = False,
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """For each row of `data`, the row of `to` that is the same thing: `id, other_id, confidence, best_guess`.

    `best_guess` is the likeliest id, and `confidence` the probability that it is right. `other_id` repeats it
    where that is over a half or, with `precision`, on as many rows as leave that share of the answers right.

    The columns that both tables have are compared, unless `text` and `to_text` name others. Only rows that
    agree in the columns `within` can match. With `one_to_one`, no `other_id` is given twice. `keep_columns`
    adds the row's columns and its best guess's; `show_text` adds `text` and `other_text`. `where` filters an index.
    """
    if to is None:
        raise InputError(f"name the table to look in with {option('to')}")
    check_sides(data, to)
    if precision is not None:
        precision = check_number(option("precision"), precision, 0, 1)
    if jobs is not None:
        thread_count(jobs)
    corpus = read_on(None, data, **reading)
    reference = read_reference(None, to, where, to_text, to_id, to_sheet, reading)
    if corpus.texts is None or reference.texts is None:
        raise InputError("match compares texts, not vectors; for the nearest vectors, use similar")
    blocks = blocks_of([corpus, reference], within)
    is_named = bool(reading.get("text") or to_text)
    pairs = (
        _named_columns(corpus, reference)
        if is_named
        else _shared_columns(corpus, reference, within, bool(reading.get("id") or to_id))
    )
    names = distinct(
        (own.name if own.name == other.name else f"{own.name}/{other.name}" for own, other in pairs), "#"
    )
    cells = pl.DataFrame({name: pl.concat(pair) for name, pair in zip(names, pairs, strict=True)})

    guesses, confidence, shares = match_rows(cells, len(corpus), blocks, one_to_one, jobs)
    confidence = confidence.round(6)
    is_matched, rows = accepted(confidence, precision), or_null(guesses)
    ids = pl.Series(reference.ids, dtype=pl.String)
    table = pl.DataFrame(
        {
            "id": pl.Series(corpus.ids, dtype=pl.String),
            "other_id": ids.gather(or_null(np.where(is_matched, guesses, -1))),
            "confidence": confidence,
            "best_guess": ids.gather(rows),
        }
    )
    weightiest = sorted(shares, key=lambda name: -shares[name])
    if len(shares) > 1:
        log.info("Evidence: %s.", ", ".join(f"{name} {shares[name]:.0%}" for name in weightiest))
    counts = is_matched.sum(), len(corpus), round((1 - confidence[is_matched]).sum())
    log.info("Matched %s of %s rows. Expected to be wrong: %s.", *(f"{count:,}" for count in counts))
    if show_text:
        shown = cells.select([name for name in weightiest if name in names] or names)
        texts = shown.select(
            pl.concat_str(pl.all().replace("", None), separator=", ", ignore_nulls=True)
        ).to_series()
        table = table.with_columns(text=texts[: len(corpus)], other_text=texts[len(corpus) :].gather(rows))
    if keep_columns:
        return with_other_columns(tables.keep_columns(table, corpus, range(len(corpus))), reference, rows)
    return table


def _named_columns(corpus: Corpus, reference: Corpus) -> list[ColumnPair]:
    """First with first, and so on. Where one table has fewer, as for a name in two parts, each side is joined."""
    own, other = corpus.text_columns, reference.text_columns
    if len(own) != len(other) or len(own) == 1:
        return [(_texts(corpus), _texts(reference))]
    return [
        (as_text(corpus.columns[a]), as_text(reference.columns[b])) for a, b in zip(own, other, strict=True)
    ]


def _shared_columns(
    corpus: Corpus, reference: Corpus, within: str | Sequence[str], are_ids_named: bool
) -> list[ColumnPair]:
    """Those with the same name, and the two text columns unless both are among them."""
    blocked = set(map(name_key, as_names(within)))
    own, other = (
        {
            name_key(column.name): column
            for column in part.columns
            if column.name != ORIGINAL
            and not is_vectors(column.dtype)
            and (column.name != part.id_column or (not are_ids_named and _is_public(column)))
        }
        for part in (corpus, reference)
    )
    shared = [key for key in own if key in other and key not in blocked]
    pairs = [(as_text(own[key]), as_text(other[key])) for key in shared]
    texts = {name_key(name) for part in (corpus, reference) for name in part.text_columns}
    return pairs if pairs and texts <= {*shared, *blocked} else [(_texts(corpus), _texts(reference)), *pairs]


def _is_public(ids: pl.Series) -> bool:
    """Whether a column that was taken for the ids means the same in any table, as "Phone number" does."""
    return not name_key(ids.name).endswith("id") and not as_text(ids).str.contains(r"^\d{0,6}$").all()


def _texts(corpus: Corpus) -> pl.Series:
    return pl.Series("+".join(corpus.text_columns), corpus.texts, pl.String)
