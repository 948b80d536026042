"""Which documents repeat an earlier one."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.results import Pairs
from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.measures.fitting import fit_points
from textkin.measures.lookup import get_measure
from textkin.measures.space import Points, unwrap
from textkin.runtime.settings import check_number
from textkin.runtime.threads import spans, thread_count
from textkin.search.edit_search import edit_search
from textkin.search.forest import forest_searches
from textkin.search.recall import Found, widen
from textkin.search.repeats import find_repeats
from textkin.search.scope import Scope, first_equal
from textkin.text.inputs import as_texts, is_text

MEASURE_THRESHOLD = 0.9

MOST_EXACT = 20_000
"""Past this many documents, a vector measure scores each against only its likeliest matches."""

_SMALL_GROUP = 512
_LARGEST_SAMPLE = 4096
_CHECKED_AT_ONCE = 2**14


class _Columns(NamedTuple):
    duplicate_of: np.ndarray
    scores: np.ndarray


class Duplicates(_Columns):
    """An entry per document. A kept one has -1 and NaN."""

    recall = 1.0
    """The share of the duplicates that was found: an estimate from a sample where a size rule applied."""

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
    """Go through the documents in order, and keep each one unless it repeats a kept one.

    By default a text is a duplicate only if it is safe to delete unread: it differs in nothing that could
    matter. Its score is 1. A `threshold` asks instead for the edit score to reach it, and a `measure` for that
    measure to. A matrix or a `vectorizer` implies cosine. A measure's threshold is in its own units; the
    default is 0.9 for a similarity of at most 1, and other measures need one.

    A duplicate points at the closest earlier kept document, the lower row on a tie, so there are no chains.

    With a threshold or measure, and unless `exact`, a document in a large corpus is compared with only its
    likeliest matches. The share of duplicates found is then measured on a sample, held to 0.95 or more,
    logged, and given as `recall`.

    A text without terms, such as ":-)", duplicates only an equal text. Empty texts are all kept.
    """
    docs = unwrap(docs)
    docs = as_texts(docs) if is_text(docs) else docs
    if n_jobs is not None:
        thread_count(n_jobs)
    scope = Scope.of(docs.shape[0] if hasattr(docs, "shape") else len(docs))
    if is_text(docs) and threshold is None and measure is None and vectorizer is None:
        targets = find_repeats(docs, scope, None, n_jobs).duplicate_of
        return Duplicates(targets, np.where(targets < 0, np.nan, 1.0))
    return duplicates_by_score(docs, scope, threshold, measure, vectorizer, exact, n_jobs)


def duplicates_by_score(
    docs: Any, scope: Scope, threshold: float | None, measure: Any, vectorizer: Any, exact: bool, n_jobs: int | None
) -> Duplicates:  # fmt: skip
    """`docs` is a list of strings or a matrix."""
    if is_text(docs) and measure is None and vectorizer is None:
        threshold = check_number("threshold", threshold, 0.01, 1)
        found, recall, blank = edit_search(docs, scope, threshold, exact, n_jobs)
        perfect: float | None = 1.0
    else:
        measure = get_measure("cosine" if measure is None else measure)
        threshold = _threshold_for(measure, threshold)
        points = fit_points(docs, measure, vectorizer, n_jobs)
        found, recall = _in_scope(points, scope, threshold, exact)
        blank, perfect = points.blank, measure.to_distance(0.0) if measure.has_distance else None
    if is_text(docs) and perfect is not None:
        rows = np.array([row for row in np.flatnonzero(blank) if docs[row].strip()], np.int64)
        firsts = rows[first_equal((scope.blocks[row], *docs[row].casefold().split()) for row in rows)]
        later = (firsts < np.minimum(rows, scope.n_targets)) & (rows >= scope.first_checked)
        found.targets[rows[later]], found.scores[rows[later]] = firsts[later], perfect
    result = Duplicates(found.targets, found.scores)
    result.recall = recall
    return result


def _threshold_for(measure: Measure, threshold: float | None) -> float:
    if threshold is not None:
        return check_number(f"the threshold for {measure}", threshold, *measure.bounds)
    if measure.is_distance or not measure.has_distance:
        raise InputError(
            f"{measure} has no default threshold; give one in its own units, or use another measure"
        )
    return MEASURE_THRESHOLD


def _in_scope(points: Points, scope: Scope, threshold: float, exact: bool) -> tuple[Found, float]:
    """Search block by block. The recall is the lowest of any block."""
    found, recall = Found.nothing(len(points)), 1.0
    order = scope.blocks.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(scope.blocks[order])) + 1):
        if scope.n_targets < len(points):
            rows = rows[~points.blank[rows]]
            _point_at_closest(
                points, rows[rows >= scope.n_targets], rows[rows < scope.n_targets], threshold, found
            )
        elif len(rows) > 1:
            own, own_recall = _under_measure(
                points if len(rows) == len(points) else points[rows], threshold, exact
            )
            found.targets[rows] = np.where(own.targets < 0, -1, rows[own.targets])
            found.scores[rows], recall = own.scores, min(recall, own_recall)
    return found, recall


def _under_measure(points: Points, threshold: float, exact: bool) -> tuple[Found, float]:
    def attempts() -> Iterator[Found]:
        if not exact and len(points) > MOST_EXACT and points.measure.sums_terms:
            yield from forest_searches(points, threshold)
        yield _exact_search(points, threshold)

    def count_missed(found: Found, sample: np.ndarray) -> int:
        kept, unmatched = np.flatnonzero(found.unsure), sample
        for start, stop in spans(len(kept), _CHECKED_AT_ONCE):
            if len(later := unmatched[unmatched > kept[start]]):
                unmatched = np.setdiff1d(unmatched, _matches(points, later, kept[start:stop], threshold).left)
        return len(sample) - len(unmatched)

    return widen(attempts(), count_missed, _LARGEST_SAMPLE)


def _matches(points: Points, rows: np.ndarray, kept: np.ndarray, threshold: float) -> Pairs:
    """Each of `rows`, as the query, with the earlier of `kept` that it matches."""
    left, right, scores = points[kept].within(points[rows], threshold=threshold)
    earlier = kept[right] < rows[left]
    return Pairs(rows[left[earlier]], kept[right[earlier]], scores[earlier])


def _exact_search(points: Points, threshold: float) -> Found:
    matches = partial(_matches, points, threshold=threshold)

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
    found = Found.nothing(len(points))
    _point_at_closest(points, np.setdiff1d(usable, kept, assume_unique=True), kept, threshold, found)
    return found


def _point_at_closest(
    points: Points, rows: np.ndarray, kept: np.ndarray, threshold: float, found: Found
) -> None:
    if len(rows) and len(kept):
        left, right, scores = _matches(points, rows, kept, threshold)
        order = np.lexsort((right, -points.measure.closeness(scores), left))
        best = order[np.unique(left[order], return_index=True)[1]]
        found.targets[left[best]], found.scores[left[best]] = right[best], scores[best]
