"""`dedupe`."""

import logging
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl
import scipy.sparse as sp

from textkin import corpus as tables
from textkin.api.data import Reading, read_on, word_settings
from textkin.api.index import Index, Where
from textkin.api.reference import blocks_of, check_sides, or_null, read_reference
from textkin.corpus import Corpus, Data
from textkin.errors import InputError, option
from textkin.measures.base import Measure
from textkin.measures.lookup import resolve_measure
from textkin.runtime.threads import thread_count
from textkin.search.differences import differences
from textkin.search.duplicates import duplicates_by_score
from textkin.search.repeats import find_repeats
from textkin.search.scope import Scope
from textkin.text.language import WordRules, WordSettings

log = logging.getLogger("textkin")


def dedupe(
    data: Data,
    *,
    to: Data | Index | None = None,
    within: str | Sequence[str] = (),
    where: Where = None,
    drop: bool = False,
    threshold: float | None = None,
    measure: str | Measure | None = None,
    exact: bool = False,
    to_text: str | Sequence[str] | None = None,
    to_id: str | None = None,
    to_sheet: str | int | None = None,
    keep_columns: bool = False,
    show_text: bool = False,
    language: str | None = None,
    ignore: str | Sequence[str] = (),
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """A row for each document: `id, duplicate_of, score, near_copy_of, difference`.

    `duplicate_of` names an earlier document that makes this one safe to delete unread. Otherwise
    `near_copy_of` names one that is worth comparing with it, and `difference` has the words that differ.
    A `threshold` or `measure` decides `duplicate_of` by a score instead, as in `duplicates`.

    With `to`, the documents are checked against that reference alone, and the answers are its ids.
    Only rows that agree in the columns `within` are compared. `drop` returns the input's own columns, without
    the duplicates. `show_text` adds `text` to the rows that have an answer.
    """
    check_sides(data, to, to_text, to_id, to_sheet)
    measure, words = None if measure is None else resolve_measure(measure), word_settings(language, ignore)
    if jobs is not None:
        thread_count(jobs)
    corpus = searched = read_on(None, data, where if to is None else None, **reading)
    if to is not None:
        searched = read_reference(None, to, where, to_text, to_id, to_sheet, reading)
    parts = [corpus] if to is None else [searched, corpus]
    docs = _joined(parts)
    scope = Scope.of(sum(map(len, parts)), None if to is None else len(searched), blocks_of(parts, within))

    targets, scores, near = _answers(docs, scope, threshold, measure, exact, words, jobs)
    n_duplicates, n_near = (f"{np.count_nonzero(rows >= 0):,}" for rows in (targets, near))
    log.info("Duplicates: %s of %s documents. Near copies: %s.", n_duplicates, f"{len(corpus):,}", n_near)
    if drop:
        return corpus.columns.filter(pl.Series(targets < 0))

    rows = np.flatnonzero(near >= 0)
    found = differences([(docs[near[row]], docs[scope.first_checked + row]) for row in rows.tolist()], jobs)
    if threshold is None and measure is None:
        scores[rows] = [difference.score for difference in found]
    ids = pl.Series(searched.ids, dtype=pl.String)
    table = pl.DataFrame(
        {
            "id": pl.Series(corpus.ids, dtype=pl.String),
            "duplicate_of": ids.gather(or_null(targets)),
            "score": pl.Series(scores.round(6), nan_to_null=True),
            "near_copy_of": ids.gather(or_null(near)),
            "difference": _filled(len(corpus), rows, [difference.words for difference in found]),
        }
    )
    if show_text and isinstance(docs, list):
        rows = np.flatnonzero((targets >= 0) | (near >= 0))
        texts = [str(docs[scope.first_checked + row]) for row in rows.tolist()]
        table = table.with_columns(text=_filled(len(corpus), rows, texts))
    return tables.keep_columns(table, corpus, range(len(corpus))) if keep_columns else table


def _answers(
    docs: Any, scope: Scope, threshold: float | None, measure: Measure | None, exact: bool,
    words: WordSettings | None, jobs: int | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """For the rows that are checked: what each duplicates, its score, and else what it is a near copy of."""
    is_text, near = isinstance(docs, list), np.full(len(scope.blocks), -1)
    if words and not is_text:
        raise InputError(f"{option('language')} and {option('ignore')} need texts, but this is a matrix")
    is_scored = threshold is not None or measure is not None or not is_text
    if is_scored:
        # Ignoring a word never makes a duplicate, so a measure is told only the language.
        language = word_settings(words.language, ()) if words and measure else None
        targets, scores = duplicates_by_score(docs, scope, threshold, measure, language, exact, jobs)
    if is_text:
        rules = WordRules.choose(docs, None, None, words) if words and words.ignore else None
        strict, near = find_repeats(docs, scope, rules, jobs)
        if not is_scored:
            targets, scores = strict, np.where(strict < 0, np.nan, 1.0)
        near = np.where(strict < 0, near, strict)
    near = np.where(targets >= 0, -1, np.where((near >= 0) & (targets[near] >= 0), targets[near], near))
    return targets[scope.first_checked :], scores[scope.first_checked :], near[scope.first_checked :]


def _joined(parts: list[Corpus]) -> Any:
    """The documents of all parts, as one list of texts or one matrix."""
    if all(part.texts is not None for part in parts):
        return [text for part in parts for text in part.docs]
    if len({None if part.matrix is None else part.matrix.shape[1] for part in parts}) > 1:
        raise InputError(f"both sides of {option('to')} must be texts, or matrices with the same columns")
    return parts[0].docs if len(parts) == 1 else sp.vstack([sp.csr_array(part.docs) for part in parts], "csr")


def _filled(size: int, rows: np.ndarray, values: list[str]) -> pl.Series:
    places = np.full(size, -1)
    places[rows] = np.arange(len(rows))
    return pl.Series(values, dtype=pl.String).gather(or_null(places))
