from datetime import date

import numpy as np
import polars as pl
from scipy.stats import fisher_exact

from textkin.evaluate.breakdown import by_group, by_period, period_for


def days(numbers):
    return pl.Series(np.datetime64("2024-01-01") + np.asarray(numbers))


def test_shares_and_verdicts():
    labels = np.repeat([0, 1, 0, 1, -1, 0], [30, 10, 10, 30, 5, 5])
    values = pl.Series(["a"] * 40 + ["b"] * 45 + [None] * 5)
    assert fisher_exact([[30, 10], [10, 30]]).pvalue < 0.05 / 4
    assert by_group(labels, values, np.arange(90)).rows() == [
        (0, "a", 30, 0.75, 0.5, "more"),
        (0, "b", 10, 0.25, 0.5, "less"),
        (1, "a", 10, 0.25, 0.5, "less"),
        (1, "b", 30, 0.75, 0.5, "more"),
    ]
    copies = np.arange(90)
    copies[:20], copies[50:70] = 0, 50
    assert by_group(labels, values, copies)["verdict"].is_null().all()


def test_chance_is_seldom_a_finding():
    rng, wrong = np.random.default_rng(0), np.zeros(2)
    for _ in range(200):
        n_docs = rng.choice([60, 400])
        table = by_period(
            rng.geometric(0.4, n_docs) - 1,
            days(rng.integers(rng.choice([3, 90]), size=n_docs)),
            np.arange(n_docs),
        )
        wrong += table["verdict"].count() > 0, table["trend"].count() > 0
    assert (wrong <= 10).all()


def test_growth_is_a_trend_and_a_burst_is_not():
    rng = np.random.default_rng(0)
    when = rng.integers(84, size=4000)
    labels = np.where(
        rng.random(4000) < when / 500,
        0,
        np.where(rng.random(4000) < np.where(when // 7 == 9, 0.5, 0.05), 1, 2),
    )
    table = by_period(labels, days(when), np.arange(4000))
    assert table.filter(pl.col("cluster") < 2)["trend"].unique(maintain_order=True).to_list() == [
        "growing",
        None,
    ]
    assert table.filter(cluster=1, verdict="more")["value"].to_list() == [date(2024, 3, 4)]


def test_the_period_suits_the_span():
    assert [period_for(days(range(span))) for span in (1, 20, 100, 900, 9000)] == [
        "day",
        "day",
        "week",
        "month",
        "year",
    ]
    assert period_for(days([*range(20)] * 10 + [-9000])) == "day"
