"""The cluster page's table of groups and its trends."""

import re
from typing import Any

import numpy as np
import polars as pl

MOST_GROUPS, MOST_TOPICS = 12, 60

_FEWEST_TO_NAME, _SHARE_TO_NAME, _FEWEST_IN_PERIOD = 10, 0.02, 3
_LIKE_AN_ID = re.compile(r"@|\d.*\d")


def groups_of(breakdown: pl.DataFrame, by_size: np.ndarray, with_text: bool) -> dict[str, Any] | None:
    """The largest groups. A page without text numbers those that are small, or that look like ids."""
    cells = breakdown.filter(pl.col("per").is_null())
    if cells.is_empty():
        return None
    sizes = cells.group_by("value").agg(pl.col("documents").sum()).sort(-pl.col("documents"), "value")
    fewest, shown = (
        max(_FEWEST_TO_NAME, _SHARE_TO_NAME * int(sizes["documents"].sum())),
        sizes.head(MOST_GROUPS),
    )
    headings = [
        (value if with_text or (size >= fewest and not _LIKE_AN_ID.search(value)) else f"group {place}", size)
        for place, (value, size) in enumerate(shown.iter_rows(), 1)
    ]
    return {
        "column": cells["column"][0],
        "headings": headings,
        "n_values": sizes.height,
        "rows": _by_topic(shown.select("value").join(cells, "value", maintain_order="left"), by_size),
    }


def trends_of(breakdown: pl.DataFrame, by_size: np.ndarray, with_text: bool) -> dict[str, Any] | None:
    """Each topic's share in each period, with `x` from 0 to 100. Those with a trend come first."""
    cells = breakdown.drop_nulls("per")
    cells = cells.filter(pl.col("documents").sum().over("value") >= (1 if with_text else _FEWEST_IN_PERIOD))
    if cells.is_empty():
        return None
    day = pl.col("value").str.to_date("%Y-%m-%d").to_physical()
    cells = cells.with_columns(x=(100 * (day - day.min()) / (day.max() - day.min())).fill_nan(50).round(2))
    rows = _by_topic(cells, by_size)
    return {
        "column": cells["column"][0],
        "per": cells["per"][0],
        "ends": (cells["value"].min(), cells["value"].max()),
        "rows": dict(sorted(rows.items(), key=lambda item: item[1][0]["trend"] or "~")),
    }


def _by_topic(cells: pl.DataFrame, by_size: np.ndarray) -> dict[int, list[dict[str, Any]]]:
    parts = cells.partition_by("cluster", as_dict=True)
    return {
        label: parts[(label,)].to_dicts() for label in by_size[:MOST_TOPICS].tolist() if (label,) in parts
    }
