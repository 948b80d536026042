"""Splits of the rows that keep copies of one document together."""

import numpy as np


def assign_folds(groups: np.ndarray, strata: np.ndarray | None, n_folds: int, seed: int) -> np.ndarray:
    """A fold number per row. A group stays whole, and each stratum is dealt evenly round the folds.

    scikit-learn's StratifiedGroupKFold refuses small classes and takes minutes on 100,000 groups.
    """
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first_rows))
    if strata is not None:
        order = order[np.argsort(strata[first_rows][order], kind="stable")]
    folds = np.empty(len(order), np.int64)
    folds[order] = np.arange(len(order)) % n_folds
    return folds[group_of_row]
