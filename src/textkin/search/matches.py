"""Lists of neighbours as the rows of a table."""

from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from textkin.engine.results import Neighbors
from textkin.measures.base import Measure
from textkin.measures.space import Points


class Matches(NamedTuple):
    """Each query's matches in turn, best first. A query with none has one entry, whose `others` is -1."""

    queries: np.ndarray
    others: np.ndarray
    ranks: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, found: Neighbors, measure: Measure, threshold: float | None = None) -> Self:
        indices, scores = found
        if threshold is not None:
            passes = measure.closeness(scores) >= measure.closeness(threshold) - 1e-12 * abs(threshold)
            indices, scores = np.where(passes, indices, -1), np.where(passes, scores, np.nan)
        queries, ranks = np.nonzero((indices >= 0) | (np.arange(indices.shape[1]) == 0))
        return cls(queries, indices[queries, ranks], ranks + 1, scores[queries, ranks])

    @classmethod
    def within(cls, corpus: Points, asked: Points | None, threshold: float) -> Self:
        """Every match that reaches the threshold. Without `asked`, each document's among the others."""
        if asked is None and corpus.measure.symmetric:
            left, right, scores = corpus.within(threshold=threshold)
            left, right, scores = np.r_[left, right], np.r_[right, left], np.r_[scores, scores]
        else:
            left, right, scores = corpus.within(corpus if asked is None else asked, threshold=threshold)
            if asked is None:
                left, right, scores = (column[left != right] for column in (left, right, scores))
        alone = np.flatnonzero(np.bincount(left, minlength=len(corpus if asked is None else asked)) == 0)
        left, right = np.r_[left, alone], np.r_[right, np.full(len(alone), -1)]
        scores = np.r_[scores, np.full(len(alone), np.nan)]
        order = np.lexsort((right, -corpus.measure.closeness(scores), left))
        left = left[order]
        return cls(left, right[order], np.arange(len(left)) - left.searchsorted(left) + 1, scores[order])

    @property
    def other_rows(self) -> pl.Series:
        """Null where there is no match."""
        return pl.Series(self.others, dtype=pl.Int64).replace(-1, None)

    def table(self, ids: Any, other_ids: Any) -> pl.DataFrame:
        others = self.other_rows
        return pl.DataFrame(
            {
                "id": pl.Series(ids).gather(self.queries),
                "other_id": pl.Series(other_ids, dtype=pl.String).gather(others),
                "rank": others * 0 + pl.Series(self.ranks),
                "score": pl.Series(self.scores.round(6), nan_to_null=True),
            }
        )
