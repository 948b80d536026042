"""Which documents may be marked as repeating which."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np


class Scope(NamedTuple):
    """A row from `first_checked` on may repeat an earlier one of its block among the first `n_targets`."""

    blocks: np.ndarray
    first_checked: int
    n_targets: int

    @classmethod
    def of(cls, n_docs: int, n_reference: int | None = None, blocks: np.ndarray | None = None) -> Scope:
        """With a reference, which comes first, the other rows are checked against it alone."""
        blocks = np.zeros(n_docs, np.int64) if blocks is None else blocks.astype(np.int64)
        return cls(blocks, 0, n_docs) if n_reference is None else cls(blocks, n_reference, n_reference)

    def among(self, rows: np.ndarray) -> Scope:
        """For these rows alone. They ascend, unless there is no reference."""
        return Scope(
            self.blocks[rows], int(np.sum(rows < self.first_checked)), int(np.sum(rows < self.n_targets))
        )


def first_rows(keys: np.ndarray) -> np.ndarray:
    """For each row, the first with its key."""
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[numbers]


def first_equal(keys: Iterable[Hashable]) -> np.ndarray:
    """As `first_rows`, for any keys."""
    firsts: dict[Hashable, int] = {}
    return np.array([firsts.setdefault(key, row) for row, key in enumerate(keys)], np.int64)
