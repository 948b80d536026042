"""Splits of the rows that keep near copies of one document together."""

import numpy as np


def assign_folds(groups: np.ndarray, strata: np.ndarray | None, n_folds: int, seed: int) -> np.ndarray:
    """A fold number per row. A group stays whole, and each stratum's rows are spread evenly over the folds.

    A group belongs to the stratum of its first row. The largest go first, each to the fold that has fewest
    rows of its stratum, and then fewest in all. With fewer groups than folds, the last folds stay empty.
    scikit-learn's StratifiedGroupKFold refuses small classes and takes minutes on 100,000 groups.
    """
    _, first_rows, group_of_row, sizes = np.unique(groups, True, True, True)
    strata = np.zeros(len(sizes), np.int64) if strata is None else strata[first_rows]
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.lexsort((-sizes[order], strata[order]))]
    folds, totals = np.empty(len(sizes), np.int64), np.zeros(n_folds, np.int64)
    for members in np.split(order, np.flatnonzero(strata[order][1:] != strata[order][:-1]) + 1):
        by_total, loads = np.argsort(totals, kind="stable"), [0] * n_folds
        several, singles = np.split(members, [np.count_nonzero(sizes[members] > 1)])
        for group, size in zip(several.tolist(), sizes[several].tolist(), strict=True):
            lightest = loads.index(min(loads))
            folds[group] = by_total[lightest]
            loads[lightest] += size
        # The same rule for single rows, all at once: they fill the folds level by level.
        levels = np.arange(min(loads), min(loads) + len(singles))
        folds[singles] = by_total[np.nonzero(levels[:, None] >= loads)[1][: len(singles)]]
        np.add.at(totals, folds[members], sizes[members])
    return folds[group_of_row]
