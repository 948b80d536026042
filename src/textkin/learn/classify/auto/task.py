"""What every member learns from: the labels, the folds, and term statistics for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from textkin.engine.intrinsics import LANES
from textkin.engine.rows import Csr
from textkin.evaluate.folds import assign_folds
from textkin.evaluate.targets import Targets
from textkin.learn.classify.auto.lanes import column_sums, new_table, row_products
from textkin.runtime.threads import spans

_LEAST_PURITY = 1e-3


@dataclass
class Task:
    """Lanes go in groups, one per class: a lane for each held-out fold, then one that sees every row."""

    truth: np.ndarray
    """Whether each row has each class."""
    multilabel: bool
    folds: np.ndarray
    n_folds: int
    seed: int
    n_jobs: int | None
    weights: np.ndarray | None = None
    """How much each row counts, 1 on average."""
    names: Sequence[str] = ()
    """A text for each class, if any has a name to be found by."""

    @classmethod
    def of(cls, targets: Targets, groups: np.ndarray, most_folds: int, seed: int, n_jobs: int | None) -> Task:
        """Rows that share a number in `groups` share a fold."""
        strata, weights = targets.strata, targets.weights
        # With more folds than any class has rows, the smallest class would be the held-out row's.
        largest = np.bincount(strata[np.unique(groups, return_index=True)[1]]).max(initial=0)
        n_folds = int(np.clip(largest, 2, most_folds))
        folds = assign_folds(groups, strata, n_folds, seed) if len(groups) else groups
        if weights is not None:
            weights = (weights / weights.mean()).clip(min=1e-6).astype(np.float32)
        return cls(targets.indicator, targets.is_multilabel, folds, n_folds, seed, n_jobs, weights)

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.truth), np.float32) if self.weights is None else self.weights

    @property
    def n_classes(self) -> int:
        return self.truth.shape[1]

    @property
    def group(self) -> int:
        return self.n_folds + 1

    @property
    def blocks(self) -> list[tuple[int, int]]:
        """The spans of classes that share a pass."""
        return spans(self.n_classes, LANES // self.group)

    @cached_property
    def trains(self) -> np.ndarray:
        """Whether each lane learns from each row."""
        return self.folds[:, None] != np.arange(LANES) % self.group

    def in_lanes(self, by_class: np.ndarray) -> np.ndarray:
        """A block's columns, each repeated over its group, and 0 in the spare lanes."""
        table = new_table(len(by_class))
        table[:, : by_class.shape[1] * self.group] = by_class.repeat(self.group, axis=1)
        return table

    def positives(self, block: tuple[int, int]) -> np.ndarray:
        return self.in_lanes(self.truth[:, slice(*block)]) * self.trains

    def final_lanes(self, block: tuple[int, int]) -> slice:
        return slice(self.n_folds, (block[1] - block[0]) * self.group, self.group)

    def held_out(self, scores: np.ndarray, block: tuple[int, int]) -> np.ndarray:
        """Each row's score for each class of the block, from the lane that did not learn from it."""
        return np.take_along_axis(
            scores, self.folds[:, None] + self.group * np.arange(block[1] - block[0]), 1
        )


class Sample:
    """The training rows in one view. Each table is learned from its lane's training rows alone.

    Nothing here is lazy, since members in several threads share a sample.
    """

    def __init__(self, rows: sparse.csr_array, task: Task, min_df: int = 1) -> None:
        self.rows, self.task, self.entries = rows, task, Csr.of(rows)
        self.presence = self.entries._replace(values=np.ones_like(self.entries.values))
        self.squares = self.entries._replace(values=self.entries.values**2)
        self.frequencies = self.sums(self.presence, task.trains)
        self.known = self.frequencies >= min_df
        self.purity = self._purity()

    def sums(self, entries: Csr, by_row: np.ndarray) -> np.ndarray:
        return column_sums(entries, by_row)

    def products(self, entries: Csr, by_term: np.ndarray) -> np.ndarray:
        return row_products(entries, by_term)

    def scales(self, purity_power: float, idf_power: float) -> np.ndarray:
        """purity^p · idf^q for each term and lane, and 0 for a term that the lane's rows lack."""
        group = self.task.group
        scales = self.known[:, :group].astype(np.float32)
        if idf_power:
            n_rows = self.task.trains[:, :group].sum(axis=0, dtype=np.float32)
            scales *= (1 + np.log((1 + n_rows) / (1 + self.frequencies[:, :group]))) ** idf_power
        if purity_power:
            scales *= self.purity**purity_power
        return scales.take(np.arange(LANES) % group, axis=1, out=new_table(len(scales)), mode="clip")

    def _purity(self) -> np.ndarray:
        """1 − H/ln K for each term and lane of a group, where H is the entropy of its classes.

        Classes are weighted to equal mass, and one more document is spread evenly over them.
        """
        task, truth = self.task, self.task.truth
        if not truth.any(axis=1).all():
            truth = np.column_stack([truth, ~truth.any(axis=1)])
        n_classes, group = truth.shape[1], task.group
        if n_classes == 1:
            return np.ones((self.rows.shape[1], group), np.float32)
        labels = sparse.csr_array(truth, dtype=np.float32)
        balance = 1 / (labels.T @ (task.trains * np.diff(self.rows.indptr)[:, None])).clip(min=1)
        totals = self.sums(self.presence, (labels @ balance) * task.trains)[:, :group]
        frequencies = self.frequencies[:, :group]
        unit = frequencies / (totals.clip(min=1e-30) * (frequencies + 1))
        floor = 1 / (n_classes * (frequencies + 1))
        floor_p_log_p = floor * np.log(floor)
        sum_p_log_p = floor_p_log_p * n_classes
        for block in spans(n_classes, LANES // group):
            counts = self.sums(self.presence, task.in_lanes(truth[:, slice(*block)]) * task.trains)
            for i, is_held in enumerate((counts[:, task.final_lanes(block)] != 0).T):
                held = np.flatnonzero(is_held)
                weighted = counts[held, i * group : (i + 1) * group] * balance[block[0] + i, :group].astype(
                    "f4"
                )
                share = floor.take(held, 0) + unit.take(held, 0) * weighted
                change = share * np.log(share) - floor_p_log_p.take(held, 0)
                sum_p_log_p[held] = sum_p_log_p.take(held, 0) + change
        return (1 + sum_p_log_p / np.float32(np.log(n_classes))).clip(min=_LEAST_PURITY)
