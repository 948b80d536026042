"""Each topic's share by group and by period, and which differences are more than chance.

Tests count near copies once within a group or period. Holm's rule holds the chance of any false finding in a
table of verdicts to 5%, and likewise for the trends.
"""

from typing import Literal

import numpy as np
import polars as pl
from scipy import special, stats

from textkin.errors import InputError
from textkin.evaluate.significance import ALPHA

type Period = Literal["day", "week", "month", "year"]

MOST_VALUES = 2_000
_LEAST_RATIO = 1.2  # in a large corpus, differences too small to matter pass any test
_STEPS: dict[Period, tuple[str, int]] = {
    "day": ("1d", 31),
    "week": ("1w", 26 * 7),
    "month": ("1mo", 3653),
    "year": ("1y", 10**7),
}
"""Each period, and the longest span in days for which it is the default."""
_FEWEST_FOR_TREND = 10
_FEWEST_PERIODS_FOR_SPREAD = 5


def by_group(labels: np.ndarray, values: pl.Series, copies: np.ndarray) -> pl.DataFrame:
    """`cluster, value, documents, share, overall_share, verdict` for each topic and value.

    `share` is the topic's part of the documents with that value, and `verdict` is "more", "less" or null
    against all other values. Label -1 and a null value are left out. `copies` numbers the groups of near copies.
    """
    return _table(*_counts(labels, values, copies))


def by_period(
    labels: np.ndarray, dates: pl.Series, copies: np.ndarray, per: Period | None = None
) -> pl.DataFrame:
    """As `by_group`, where a value is a period's first day, with each topic's `trend`.

    That is "growing", "shrinking" or null.
    """
    distinct, counts, once = _counts(labels, dates.dt.truncate(_STEPS[per or period_for(dates)][0]), copies)
    trends = pl.Series("trend", _trends(once, distinct.to_physical().to_numpy()).tolist(), pl.String)
    return _table(distinct, counts, once).with_columns(
        trends.gather(np.arange(len(counts)).repeat(len(distinct)))
    )


def period_for(dates: pl.Series) -> Period:
    days = dates.drop_nulls().to_physical().to_numpy()
    span = np.ptp(np.quantile(days, [0.01, 0.99]))  # a mistyped year must not decide
    return next(period for period, (_, longest) in _STEPS.items() if span <= longest)


def check_values(distinct: pl.Series) -> None:
    if len(distinct) > MOST_VALUES:
        raise InputError(
            f"{distinct.name!r} has {len(distinct):,} different values, and a breakdown takes up to {MOST_VALUES:,}"
        )


def _counts(
    labels: np.ndarray, values: pl.Series, copies: np.ndarray
) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The sorted values, and by topic and value the documents, then the same with near copies counted once."""
    rows = (
        pl.DataFrame({"topic": labels, "value": values, "copies": copies})
        .filter(pl.col("topic") >= 0)
        .drop_nulls()
    )
    distinct = rows["value"].unique().sort()
    check_values(distinct.alias(values.name))
    rows, shape = (
        rows.with_columns(pl.col("value").rank("dense").cast(pl.Int64) - 1),
        (labels.max() + 1, len(distinct)),
    )

    def tally(some: pl.DataFrame) -> np.ndarray:
        cells = some["topic"].to_numpy() * shape[1] + some["value"].to_numpy()
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    return distinct, tally(rows), tally(rows.unique(["value", "copies"], keep="first"))


def _table(values: pl.Series, counts: np.ndarray, once: np.ndarray) -> pl.DataFrame:
    topics, places = np.indices(counts.shape).reshape(2, -1)
    return pl.DataFrame(
        {
            "cluster": topics,
            "value": values.gather(places),
            "documents": counts.ravel(),
            "share": (counts / counts.sum(axis=0)).ravel().round(6),
            "overall_share": (counts.sum(axis=1) / max(counts.sum(), 1))[topics].round(6),
            "verdict": pl.Series(_verdicts(once).ravel().tolist(), dtype=pl.String),
        }
    )


def _verdicts(counts: np.ndarray) -> np.ndarray:
    """Fisher's exact test of each cell against the rest of its table, as twice the smaller tail."""
    total, in_topic, in_value = counts.sum(), counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    chance = stats.hypergeom(total, in_topic, in_value)
    is_real = _passes(2 * np.minimum(chance.cdf(counts), chance.sf(counts - 1)))
    inside, outside = counts * (total - in_value), (in_topic - counts) * in_value
    return _named(is_real, inside, outside, "more", "less")


def _trends(counts: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Cochran and Armitage's test. Given enough periods, the slope must also stand out from their scatter
    about the line, so that one burst is no trend."""
    sizes, totals, n_periods = counts.sum(axis=0), counts.sum(axis=1), counts.shape[1]
    if n_periods < 2:
        return np.full(len(counts), None)
    times, means = times - np.average(times, weights=sizes), totals / sizes.sum()
    spread = sizes @ times**2
    slopes = counts @ times / spread
    p_values = 2 * special.ndtr(-np.abs(slopes) * np.sqrt(spread / (means * (1 - means)).clip(1e-12)))
    if n_periods >= _FEWEST_PERIODS_FOR_SPREAD:
        scatter = (counts / sizes - means[:, None] - np.outer(slopes, times)) ** 2 @ sizes / (n_periods - 2)
        p_values = np.maximum(
            p_values,
            2 * special.stdtr(n_periods - 2, -np.abs(slopes) * np.sqrt(spread / scatter.clip(1e-12))),
        )
    is_real = _passes(np.where(totals >= _FEWEST_FOR_TREND, p_values, 1))
    return _named(is_real, means + slopes * times[-1], means + slopes * times[0], "growing", "shrinking")


def _passes(p_values: np.ndarray) -> np.ndarray:
    order, passes = p_values.argsort(axis=None), np.empty(p_values.size, bool)
    passes[order] = np.logical_and.accumulate(p_values.ravel()[order] * np.arange(len(order), 0, -1) < ALPHA)
    return passes.reshape(p_values.shape)


def _named(is_real: np.ndarray, one: np.ndarray, other: np.ndarray, above: str, below: str) -> np.ndarray:
    names = np.full(is_real.shape, None)
    names[is_real & (one >= _LEAST_RATIO * other)] = above
    names[is_real & (other >= _LEAST_RATIO * one)] = below
    return names
