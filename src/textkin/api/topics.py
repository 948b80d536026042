"""What `cluster` tells about its topics: the sheet, the breakdown and the summary."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from textkin.api.results import Result
from textkin.corpus import Corpus, check_output, write_table
from textkin.corpus.destination import PathLike
from textkin.engine.groups import group_sizes
from textkin.errors import InputError
from textkin.learn.cluster.auto.topics import Topics
from textkin.search.copies import copy_groups

if TYPE_CHECKING:
    from textkin.evaluate.breakdown import Period

_LISTED, _FINDINGS = 30, 10
_SHEET = {"cluster": pl.Int64, "name": pl.String, "words": pl.String, "documents": pl.Int64}


@dataclass(eq=False, repr=False)
class ClusterResult(Result):
    """A `Result` with the topics as a sheet, and their breakdown."""

    breakdown: pl.DataFrame | None
    """Each topic's share for each value of `by` and period of `over`; None without either."""
    sheet: Callable[[], pl.DataFrame]

    @cached_property
    def topics(self) -> pl.DataFrame:
        """A row for each topic, to edit and pass back as `topics`."""
        return self.sheet()

    def save_topics(self, path: PathLike) -> None:
        """Write `topics` as a table, to a file that does not exist yet."""
        check_new_sheet(path)
        write_table(self.topics, path)


def check_new_sheet(path: PathLike) -> None:
    if os.path.lexists(path):
        raise InputError(f"will not overwrite {path}: it may hold your edits; choose another name")
    check_output(path)


def topic_sheet(model: Any, topics: Topics | None) -> pl.DataFrame:
    """Only the automatic method has subtopics and signatures."""
    if topics is None:
        sizes = group_sizes(model.labels_, len(model.names_))
        each = zip(model.names_, model.key_phrases_, sizes.tolist(), strict=True)
        listed = [
            (label, name, ", ".join(words), size) for label, (name, words, size) in enumerate(each) if size
        ]
        return pl.DataFrame(listed, _SHEET, orient="row")
    lower, rows = model.subtopics_, []
    for place in topics.order.tolist():
        row = topics.rows[place]
        inside = "; ".join(lower.profiles.names[label] for label in np.flatnonzero(lower.parents == place))
        cells = dict(zip(_SHEET, (row.label, row.name, ", ".join(row.words), row.size), strict=True))
        rows.append(cells | {"subtopics": inside} | topics.signature(place).as_cells())
    schema = dict.fromkeys(max(rows, key=len, default=_SHEET), pl.String) | _SHEET
    return pl.DataFrame(rows, schema).sort("cluster", maintain_order=True)


def read_groups(corpus: Corpus, by: str) -> pl.Series:
    from textkin.corpus.sheets import as_typed
    from textkin.evaluate.breakdown import check_values

    values = as_typed(corpus.column(by))
    if not values.count():
        raise InputError(f"{values.name!r} is blank, so it makes no groups")
    check_values(values.drop_nulls().unique())
    return values


def read_dates(corpus: Corpus, over: str) -> pl.Series:
    from textkin.corpus.dates import as_dates

    column = corpus.column(over)
    return as_dates(column).alias(column.name)


def break_down(
    model: Any,
    docs: Any,
    groups: pl.Series | None,
    dates: pl.Series | None,
    per: Period | None,
    jobs: int | None,
) -> pl.DataFrame:
    """`cluster, name, column, value, documents, share, overall_share, verdict, trend`. Only periods have `per`."""
    from textkin.evaluate.breakdown import by_group, by_period, period_for

    labels, copies, parts = model.labels_, copy_groups(docs, jobs), []
    if groups is not None:
        parts.append(by_group(labels, groups, copies).with_columns(column=pl.lit(groups.name)))
    if dates is not None:
        per = per or period_for(dates)
        periods = by_period(labels, dates, copies, per)
        parts.append(
            periods.with_columns(pl.col("value").cast(pl.String), column=pl.lit(dates.name), per=pl.lit(per))
        )
    blank = pl.DataFrame(schema=dict.fromkeys(["per", "trend"], pl.String))
    table = pl.concat([*parts, blank], how="diagonal").filter(pl.col("overall_share") > 0)
    return table.select(
        "cluster",
        pl.Series("name", model.names_, pl.String).gather(table["cluster"]),
        *("column", "per", "value", "documents", "share", "overall_share", "verdict", "trend"),
    )


def summary(model: Any, breakdown: pl.DataFrame | None) -> str:
    sizes = group_sizes(model.labels_, len(model.names_))
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    lines = [
        f"Cluster {label} ({documents(sizes[label])}): {model.names_[label]}" for label in ranked[:_LISTED]
    ]
    if len(rest := ranked[_LISTED:]):
        lines.append(f"{len(rest)} smaller clusters hold {documents(sizes[rest].sum())}.")
    if (lower := getattr(model, "subtopics_", None)) and len(lower.parents) > len(ranked):
        lines.append(f"They hold {len(lower.parents):,} subtopics.")
    if breakdown is not None:
        for (column, per), part in breakdown.group_by("column", "per", maintain_order=True):
            found = _by_period(part) if per else _by_group(part)
            nothing = "no topic grows or shrinks" if per else "no topic is over-represented"
            title = f"Over {column!r}, by {per}:" if per else f"By {column!r}:"
            lines.append(title if found else f"{title} {nothing} beyond chance.")
            lines += [f"  {line}" for line in found[:_FINDINGS]]
            if len(found) > _FINDINGS:
                lines.append(f"  The breakdown has {len(found) - _FINDINGS:,} more.")
    return "\n".join(lines) or "No cluster was found."


def _by_group(part: pl.DataFrame) -> list[str]:
    return [
        f"{row['value']} has more of cluster {row['cluster']} ({row['name']}): "
        f"{row['share']:.1%}, against {row['overall_share']:.1%} overall"
        for row in _peaks(part)
    ]


def _by_period(part: pl.DataFrame) -> list[str]:
    lines = []
    for _, periods in part.drop_nulls("trend").group_by("cluster", maintain_order=True):
        first = periods.row(0, named=True)
        lines.append(f"Cluster {first['cluster']} ({first['name']}) is {first['trend']}")
    return lines + [
        f"Cluster {row['cluster']} ({row['name']}) peaks in the {row['per']} of {row['value']}: "
        f"{row['share']:.1%}, against {row['overall_share']:.1%} overall"
        for row in _peaks(part.filter(pl.col("trend").is_null()))
    ]


def _peaks(part: pl.DataFrame) -> list[dict[str, Any]]:
    """The cells that are over-represented, those with the most documents beyond their due first."""
    due = pl.col("documents") * (pl.col("overall_share") / pl.col("share") - 1)
    return part.filter(verdict="more").sort(due, maintain_order=True).to_dicts()


def documents(count: int) -> str:
    return f"{count:,} document{'s' * bool(count != 1)}"
