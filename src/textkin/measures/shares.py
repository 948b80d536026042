"""Each term's share of the sum that a formula makes a score from."""

import numpy as np

from textkin.engine.formula import Formula, with_setting
from textkin.engine.rows import Rows

_STEP = 1e-7
_ROUNDING = 1e-13


def term_shares(formula: Formula, query: Rows, other: Rows) -> list[tuple[int, str, float]]:
    """For one row a side: each column, which side has it, and its share."""
    a, b = (dict(zip(rows.terms.tolist(), rows.values, strict=True)) for rows in (query, other))
    columns = sorted(a.keys() | b.keys() if formula.is_distance else a.keys() & b.keys())
    if not columns:
        return []

    def term(left: dict[int, float], right: dict[int, float]) -> np.ndarray:
        nothing = np.zeros(formula.n_sums)
        return np.array(
            [nothing + (formula.term(left[c], right[c]) if c in left and c in right else 0) for c in columns]
        )

    if formula.gap:
        parts = np.array([formula.gap(a.get(column, 0.0), b.get(column, 0.0)) for column in columns])
    else:
        sums = term(a, b)
        weights = _weights(formula, np.abs(sums).sum(axis=0), query.stats[0], other.stats[0])
        if formula.is_distance:
            # A document is at no distance from itself, so a term's part is what it falls short of that.
            alike = (term(a, a) + term(b, b)) / 2
            sums = np.where(np.abs(sums - alike) > _ROUNDING * np.abs(alike), sums - alike, 0)
        parts = sums @ weights
    sides = ["second" if column not in a else "first" if column not in b else "both" for column in columns]
    return list(zip(columns, sides, (parts / parts.sum()).tolist(), strict=True)) if parts.sum() else []


def _weights(formula: Formula, sizes: np.ndarray, x: float, y: float) -> np.ndarray:
    """How much each of several sums counts: the slope of `finish` where they are all 0.

    There, a sum that only enlarges a denominator has no effect. Without a slope, the first sum stands for all.
    """
    first = np.eye(formula.n_sums)[0]
    if formula.n_sums == 1:
        return first
    finish, steps = with_setting(formula.finish), np.diag(_STEP * np.where(sizes > 0, sizes, 1))
    with np.errstate(all="ignore"):
        start, *moved = (finish(tuple(sums), x, y, formula.setting) for sums in (0 * first, *steps))
        slopes = (np.array(moved) - start) / steps.diagonal()
    return slopes if np.isfinite(slopes).all() and slopes.any() else first
