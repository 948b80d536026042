"""Match two tables: find candidates, compare them column by column, and judge the best."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from textkin.runtime.threads import single_threaded_blas
from textkin.search.match.candidates import N_CANDIDATES, by_best_column, nearest_rows, united, widened
from textkin.search.match.columns import Column, closeness, plain
from textkin.search.match.confidence import best_guesses
from textkin.search.match.scores import Comparison, anchors, is_drowned, weigh

_START = 100  # characters of each cell that stand in the whole row


class Guesses(NamedTuple):
    rows: np.ndarray
    """The likeliest row of the reference, or -1 if none has anything in common."""
    confidence: np.ndarray
    shares: dict[str, float]
    """How much each column counted."""


def match_rows(
    table: pl.DataFrame, n_asked: int, blocks: np.ndarray | None, one_to_one: bool, n_jobs: int | None
) -> Guesses:
    """`table` has the texts of the rows asked about, and under those the reference. Rows match within `blocks`.

    Rows that are the same but for case, accents and punctuation count as one, which the first stands for.
    """
    cells = pl.DataFrame([plain(column) for column in table])
    keys = cells.rename(lambda name: f"_{name}").with_columns(
        side=pl.int_range(pl.len()) < n_asked, block=0 if blocks is None else pl.Series(blocks)
    )
    firsts = keys.with_row_index().select(pl.first("index").over(keys.columns)).to_series().to_numpy()
    kept, groups, copies = np.unique(firsts.astype(np.int64), return_inverse=True, return_counts=True)
    n_distinct, cells = int(kept.searchsorted(n_asked)), cells[kept]
    is_filled = cells.select(pl.all() != "")
    names = [column.name for column in is_filled if column[:n_distinct].any() and column[n_distinct:].any()]
    if not names:
        return Guesses(np.full(n_asked, -1), np.zeros(n_asked), {})

    blocks = None if blocks is None else blocks[kept]
    candidates, compared = _compare(
        cells.select(cells[name] for name in names), table[kept], n_distinct, blocks, n_jobs
    )
    is_equal = ~np.any([one.similarities < 0.995 for one in compared], axis=0)
    with single_threaded_blas():
        scores, shares = weigh(candidates, compared)
        guesses, confidence = best_guesses(
            candidates, scores, is_equal, one_to_one & (copies[candidates] == 1)
        )
    guesses, confidence = guesses[groups[:n_asked]], confidence[groups[:n_asked]]
    rows = np.where(guesses < 0, -1, kept[guesses])
    if one_to_one:
        _share_out(rows, confidence, firsts)
    by_name: dict[str, float] = defaultdict(float)
    for one, share in zip(compared, shares.tolist(), strict=True):
        by_name[one.name] += share
    return Guesses(np.where(rows < 0, -1, rows - n_asked), confidence, by_name)


def _compare(
    cells: pl.DataFrame, raw: pl.DataFrame, n_asked: int, blocks: np.ndarray | None, n_jobs: int | None
) -> tuple[np.ndarray, list[Comparison]]:
    """The candidates, and their similarities: as whole rows, in each column, and as numbers."""
    is_wide, joined, short = cells.width > 1, cells.to_series(), {}
    if is_wide:
        starts = cells.select(pl.all().str.slice(0, _START))
        joined = starts.select(pl.concat_str(pl.all(), separator=" ")).to_series()
        lengths = np.array([column.str.len_chars().mean() for column in starts])
        short = {
            column.name: column
            for column, size in zip(starts, lengths, strict=True)
            if 1.5 * size < lengths.max() > 25
        }
    whole = Column(joined, blocks, n_jobs)
    found = nearest_rows(whole.grams, blocks, n_asked, N_CANDIDATES, n_jobs)
    candidates = found.indices if is_wide else widened(found, joined, whole, blocks)
    if short:
        alone = by_best_column(list(short.values()), blocks, n_asked, n_jobs)
        candidates = united(candidates, alone.indices)
        found = alone if is_drowned(found.scores, alone.scores) else found
    rows, order = anchors(*found)
    likely, is_found = (rows, found.indices[rows, order[:, 0]]), candidates >= 0
    pairs, compared = (np.nonzero(is_found)[0], candidates[is_found]), []

    def compare(name: str, column: Column, information: float, numbers: np.ndarray | None = None) -> None:
        column.discount_dropped_words(*likely)
        for values in [column.similarities(*pairs)] + ([] if numbers is None else [numbers]):
            similarities = np.zeros(candidates.shape, np.float32)
            similarities[is_found] = values
            compared.append(Comparison(name, similarities, information, name in short and numbers is None))

    compare("the whole row" if is_wide else joined.name, whole, whole.information)
    del whole
    for texts in cells if is_wide else ():
        column, filled = Column(texts, blocks, n_jobs), texts[n_asked:].filter(texts[n_asked:] != "")
        variety = (filled.n_unique() / len(filled)) ** 0.5
        compare(texts.name, column, column.information * variety, closeness(raw[texts.name], *pairs))
    return candidates, compared


def _share_out(rows: np.ndarray, confidence: np.ndarray, firsts: np.ndarray) -> None:
    """Give each row of the reference to its surest claimant, and its repeats to the next. Others get 0."""
    repeats = np.argsort(firsts, kind="stable")
    order = np.lexsort((-confidence, rows))
    wanted = rows[order]
    places = firsts[repeats].searchsorted(wanted) + np.arange(len(order)) - wanted.searchsorted(wanted)
    given = repeats[places.clip(max=len(repeats) - 1)]
    is_served = (places < len(repeats)) & (firsts[given] == wanted)
    rows[order[is_served]], confidence[order[~is_served]] = given[is_served], 0
