"""Which documents repeat an earlier one."""

from typing import Any, NamedTuple

import numpy as np

from textkin.engine.index import Pairs
from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.measures.lookup import get_measure
from textkin.measures.space import Points, fit_points, unwrap
from textkin.runtime.settings import check_number
from textkin.runtime.threads import thread_count
from textkin.search.near_copies import near_copies
from textkin.text.inputs import as_texts, is_text

EDIT_THRESHOLD = 0.8
MEASURE_THRESHOLD = 0.9

_SMALL_GROUP = 512


class Duplicates(NamedTuple):
    """An entry per document. A kept one has -1 and NaN."""

    duplicate_of: np.ndarray
    scores: np.ndarray

    @property
    def kept(self) -> np.ndarray:
        """The rows that repeat no earlier one."""
        return np.flatnonzero(self.duplicate_of < 0)


def duplicates(
    docs: Any,
    threshold: float | None = None,
    measure: Any = None,
    *,
    vectorizer: Any = None,
    exact: bool = False,
    n_jobs: int | None = None,
) -> Duplicates:
    """Go through the documents in order, and keep each one unless a kept one is within the threshold.

    A duplicate points at the closest earlier kept document, the lower row on a tie, so there are no chains.
    Texts are compared by the edit score, at 0.8 by default, unless a measure is named. A matrix or a
    `vectorizer` implies cosine. A measure's threshold is in its own units; the default is 0.9 for a
    similarity of at most 1, and other measures need one.

    Unless `exact`, the edit score compares a text in a large corpus with only some of very many lookalikes.
    The share of duplicates found is then measured on a sample, held to 0.95 or more, and logged.

    A text without terms, such as ":-)", duplicates only an equal text. Empty texts are all kept.
    """
    docs = unwrap(docs)
    texts = as_texts(docs) if is_text(docs) else None
    if texts is not None and measure is None and vectorizer is None:
        if n_jobs is not None:
            thread_count(n_jobs)
        threshold = check_number("threshold", EDIT_THRESHOLD if threshold is None else threshold, 0.01, 1)
        *columns, blank = near_copies(texts, threshold, exact, n_jobs)
        found, perfect = Duplicates(*columns), 1.0
    else:
        measure = get_measure("cosine" if measure is None else measure)
        threshold = _threshold_for(measure, threshold)
        points = fit_points(docs if texts is None else texts, measure, vectorizer, n_jobs)
        found, blank, perfect = _under_measure(points, threshold), points.blank, measure.to_distance(0.0)
        if not measure.has_distance:  # there is no perfect score to give
            return found
    if texts is not None:
        first_rows: dict[str, int] = {}
        for row in np.flatnonzero(blank).tolist():
            text = " ".join(texts[row].casefold().split())
            if text and first_rows.setdefault(text, row) < row:
                found.duplicate_of[row], found.scores[row] = first_rows[text], perfect
    return found


def _threshold_for(measure: Measure, threshold: float | None) -> float:
    if threshold is not None:
        return check_number(f"the threshold for {measure}", threshold, *measure.bounds)
    if measure.is_distance or not measure.has_distance:
        raise InputError(
            f"{measure} has no default threshold; give one in its own units, or use another measure"
        )
    return MEASURE_THRESHOLD


def _under_measure(points: Points, threshold: float) -> Duplicates:
    def matches(rows: np.ndarray, kept: np.ndarray) -> Pairs:
        """Each of `rows`, as the query, with the earlier of `kept` that it matches."""
        left, right, scores = points[kept].within(points[rows], threshold=threshold)
        earlier = kept[right] < rows[left]
        return Pairs(rows[left[earlier]], kept[right[earlier]], scores[earlier])

    def keep(rows: np.ndarray) -> np.ndarray:
        """Only small groups are compared with themselves, so copies never make many pairs."""
        if len(rows) > _SMALL_GROUP:
            kept, rest = keep(rows[: len(rows) // 2]), rows[len(rows) // 2 :]
            return np.concatenate([kept, keep(rest[~np.isin(rest, matches(rest, kept).left)])])
        if len(rows) < 2:
            return rows
        left, right, _ = matches(rows, rows)
        later, starts = np.unique(left, return_index=True)
        for row, earlier in zip(later, np.split(right, starts)[1:], strict=True):
            is_kept[row] = not is_kept[earlier].any()
        return rows[is_kept[rows]]

    is_kept, usable = np.ones(len(points), bool), np.flatnonzero(~points.blank)
    kept = keep(usable)
    found = Duplicates(np.full(len(points), -1), np.full(len(points), np.nan))
    if len(kept) < len(usable):
        left, right, scores = matches(np.setdiff1d(usable, kept, assume_unique=True), kept)
        order = np.lexsort((right, -points.measure.closeness(scores), left))
        best = order[np.unique(left[order], return_index=True)[1]]
        found.duplicate_of[left[best]], found.scores[left[best]] = right[best], scores[best]
    return found
