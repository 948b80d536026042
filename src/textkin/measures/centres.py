"""What stands for a group of documents: a row of weights, or one of its members."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
import scipy.sparse as sp

from textkin.engine import centres as engine
from textkin.engine.groups import group_members
from textkin.engine.rows import Rows, row_sums
from textkin.runtime.caches import DropsCaches
from textkin.runtime.threads import spans

if TYPE_CHECKING:
    from textkin.measures.space import Points, Space

_BLOCK_SCORES = 2**22


class Centres(Protocol):
    def scores(self, points: Points) -> np.ndarray:
        """A row per document and a column per centre, in the measure's own units."""

    def closest(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """Each document's closest centre, or -1 if it matches none, and that score."""


@dataclass(eq=False)
class VectorCentres(DropsCaches):
    """A row of weights per centre. A set summary adds the share of its members that have each term."""

    space: Space
    matrix: sp.csr_array
    shares: np.ndarray | None = None

    stored = ("space", "matrix", "shares")

    @cached_property
    def _rows(self) -> Rows:
        rows = self.space.vector_measure.rows(self.matrix, self.space)
        if self.space.measure.has_origin:  # a median of texts can be the origin
            rows = rows._replace(blank=np.zeros(rows.size, bool))
        return rows if self.shares is None else rows._replace(stats=row_sums(self.matrix, self.shares))

    @cached_property
    def _tables(self) -> dict[type, engine.CentreTable]:
        return {}

    def _arguments(self, points: Points) -> tuple:
        formula, queries = self.space.vector_measure.formula, points.as_queries
        dtype = engine.precision(formula, self._rows, queries)
        if dtype not in self._tables:
            self._tables[dtype] = engine.build_table(
                self._rows, self.shares, self.matrix.shape[1], formula, dtype
            )
        return formula, queries, self._tables[dtype], self.space.n_jobs

    def scores(self, points: Points) -> np.ndarray:
        return engine.centre_scores(*self._arguments(points))

    def closest(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        return engine.closest_centres(*self._arguments(points))


@dataclass(eq=False)
class Medoids:
    """For each group, the member with the greatest total similarity to the others."""

    members: Points

    stored = ("members",)

    @classmethod
    def of(cls, points: Points, labels: np.ndarray, k: int) -> Self:
        return cls(points[np.array([rows[_most_central(points[rows])] for rows in group_members(labels, k)])])

    def scores(self, points: Points) -> np.ndarray:
        return self.members.block(points)

    def closest(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        indices, scores = self.members.nearest(points, k=1)
        return indices[:, 0], np.nan_to_num(scores[:, 0])


def _most_central(group: Points) -> int:
    totals = []
    for start, stop in spans(len(group), max(1, _BLOCK_SCORES // len(group))):
        block = group.block(group[start:stop])
        totals.append(block.sum(axis=1) - block.diagonal(start))
    return int(np.argmax(np.concatenate(totals)))
