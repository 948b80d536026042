"""The catalogue as a table."""

from collections.abc import Sequence

import polars as pl

from textkin.measures.base import Measure
from textkin.measures.lookup import catalogue, resolve_measure


def table(measure: str | Measure | Sequence[str | Measure] = ()) -> pl.DataFrame:
    """`name, kind, range, metric, formula, source` for every built-in measure, or for those given."""
    given = [measure] if isinstance(measure, str | Measure) else measure
    return pl.DataFrame(
        {
            "name": kind.name,
            "kind": "distance" if kind.is_distance else "similarity",
            "range": "{:g} to {:g}".format(*kind.bounds),
            "metric": kind.metric,
            "formula": kind.definition,
            "source": kind.source,
        }
        for kind in [type(resolve_measure(one)) for one in given] or catalogue().values()
    )
