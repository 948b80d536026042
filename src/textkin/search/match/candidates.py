"""The few rows of the reference that are worth comparing closely with each row.

The first `n_asked` rows are asked about, and the others are the reference. -1 is no candidate.
"""

import numpy as np
import polars as pl
import scipy.sparse as sp

from textkin.engine.results import Neighbors
from textkin.engine.rows import per_entry, row_sums
from textkin.measures.fitting import fit_points
from textkin.measures.space import Points
from textkin.search.match.alignment import SMALL_WORD
from textkin.search.match.columns import Column, ngrams
from textkin.search.match.scores import mean_lead
from textkin.text.matrices import csr
from textkin.text.weights import document_frequencies

N_CANDIDATES, _N_SURELY_KEPT, _N_FURTHER = 20, 5, 3
_MOST_BEHIND = 0.35  # the best, in cosine
_N_TRIED = 500  # rows, to choose a column by
_SHORT = 10  # characters
_COMMON_SHARES, _FEWEST_COMMON = (0.04, 0.02, 0.01), 1000  # of the reference's rows
_LEAST_KEPT = 0.75  # of a row's squared length
_CROWDED = 0.6  # the last candidate's cosine


def nearest_rows(
    grams: sp.csr_array, blocks: np.ndarray | None, n_asked: int, k: int, n_jobs: int | None
) -> Neighbors:
    """By cosine, within each block. Past the first few, one that is far behind the best is left out."""
    if blocks is not None:  # with terms of its own, a block is similar to no other
        keys = per_entry(grams, blocks) * grams.shape[1] + grams.indices
        used, terms = np.unique(keys, return_inverse=True)
        grams = csr(grams.data, terms, grams.indptr, len(used))
    first, space = grams.indptr[n_asked], fit_points(grams[:1], "cosine", None, n_jobs).space
    reference = csr(grams.data[first:], grams.indices[first:], grams.indptr[n_asked:] - first, grams.shape[1])
    points, asked = Points(space, reference), Points(space, grams[:n_asked])
    rows, scores = points.nearest(Points(space, _without_common(grams[:n_asked], reference)), k)
    # Among many alike, as in one street, it is the common terms that decide.
    if len(crowded := np.flatnonzero(scores[:, -1] > _CROWDED)):
        rows[crowded], scores[crowded] = points.nearest(asked[crowded], k)
    is_kept = (rows >= 0) & ((scores > scores[:, :1] - _MOST_BEHIND) | (np.arange(k) < _N_SURELY_KEPT))
    return Neighbors(np.where(is_kept, rows + n_asked, -1), np.nan_to_num(scores))


def _without_common(asked: sp.csr_array, reference: sp.csr_array) -> sp.csr_array:
    """Common terms take most of a search's time. A row does without those that are little of its length."""
    found_in, least = document_frequencies(reference)[asked.indices], np.full(asked.shape[0], np.inf)
    for share in _COMMON_SHARES:
        common = max(share * reference.shape[0], _FEWEST_COMMON)
        least[row_sums(asked, asked.data**2 * (found_in < common)) > _LEAST_KEPT] = common
    asked.data[found_in >= per_entry(asked, least)] = 0
    asked.eliminate_zeros()
    return asked


def by_best_column(
    columns: list[pl.Series], blocks: np.ndarray | None, n_asked: int, n_jobs: int | None
) -> Neighbors:
    """By the column that best singles out a candidate alone. Columns of noise can drown it in a whole row."""
    tried = np.r_[0 : n_asked : n_asked // _N_TRIED + 1, n_asked : len(columns[0])]
    n_tried = int(tried.searchsorted(n_asked))

    def search(column: pl.Series, rows: np.ndarray, n_asked: int, k: int) -> Neighbors:
        grams = ngrams(column.gather(rows).to_list(), (3, 3), n_jobs)
        return nearest_rows(grams, None if blocks is None else blocks[rows], n_asked, k, n_jobs)

    best = max(columns, key=lambda column: mean_lead(search(column, tried, n_tried, 4).scores))
    return search(best, np.arange(len(best)), n_asked, N_CANDIDATES // 2)


def united(candidates: np.ndarray, *others: np.ndarray) -> np.ndarray:
    for more in others:
        is_known = (more[:, :, None] == candidates[:, None, :]).any(axis=2)
        candidates = np.hstack([candidates, np.where(is_known, -1, more)])
    return candidates


def widened(found: Neighbors, cells: pl.Series, column: Column, blocks: np.ndarray | None) -> np.ndarray:
    """The rows found, and those that may share no 3-gram: initials, and short words with a typo."""
    by_initials = _by_initials(cells, column, blocks, len(found.indices))
    return united(found.indices, by_initials, _by_letters(cells, blocks, found, column.n_jobs))


def _by_letters(
    cells: pl.Series, blocks: np.ndarray | None, found: Neighbors, n_jobs: int | None
) -> np.ndarray:
    """Among the short cells, for a short one without a good candidate and for any other without one."""
    n_asked, is_short = len(found.scores), (cells.str.len_chars() <= _SHORT).to_numpy()
    asked = np.flatnonzero(found.scores[:, 0] < np.where(is_short[:n_asked], 0.5, 1e-9))
    rows = np.r_[asked, n_asked + np.flatnonzero(is_short[n_asked:])]
    more = np.full((n_asked, _N_FURTHER), -1)
    if 0 < len(asked) < len(rows) and cells.gather(rows).str.contains(r"\w").any():
        grams = ngrams(cells.gather(rows).to_list(), (1, 2), n_jobs)
        near = nearest_rows(grams, None if blocks is None else blocks[rows], len(asked), _N_FURTHER, n_jobs)
        more[asked] = np.where(near.indices < 0, -1, rows[near.indices])
    return more


def _by_initials(cells: pl.Series, column: Column, blocks: np.ndarray | None, n_asked: int) -> np.ndarray:
    """Where one cell is the other's initials, with or without those of its small words and its last word."""
    rows = pl.DataFrame({"key": cells}).with_row_index("row")
    rows = rows.with_columns(
        block=0 if blocks is None else pl.Series(blocks), is_asked=pl.col("row") < n_asked
    )
    key, more = pl.col("key"), np.full((n_asked, _N_FURTHER), -1)
    short = rows.filter(key.str.len_chars() < 12).filter(key.str.contains(r"^(\p{L}{2,6}|\p{L}( \p{L})+)$"))
    if short.is_empty():
        return more
    short = short.with_columns(key.str.replace_all(" ", ""))
    forms = [column.initials(shortest) for shortest in (1, SMALL_WORD + 1)]
    forms += [form.str.head(-1) for form in forms]
    long = pl.concat(rows.with_columns(key=form).filter(key.is_in(short["key"].implode())) for form in forms)
    both = pl.concat([short.with_columns(is_short=True), long.with_columns(is_short=False)])
    answers = both.filter(~pl.col("is_asked")).with_columns(~pl.col("is_short"))
    on = ["key", "block", "is_short"]
    answers = answers.filter(pl.int_range(pl.len()).over(on) < _N_FURTHER)
    pairs = both.filter("is_asked").join(answers, on).select("row", "row_right")
    left, right = pairs.unique().sort(pairs.columns).to_numpy().T
    places = np.arange(len(left)) - left.searchsorted(left)
    more[left[places < _N_FURTHER], places[places < _N_FURTHER]] = right[places < _N_FURTHER]
    return more
