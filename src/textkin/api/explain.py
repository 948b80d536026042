"""`explain`."""

import logging
from collections.abc import Sequence
from typing import Any, Unpack

import polars as pl

from textkin.api.data import Reading, read_if_table, word_settings
from textkin.corpus import read
from textkin.measures.base import Measure
from textkin.measures.lookup import resolve_measure
from textkin.search import explanation


class ExplainedPair(explanation.Explanation):
    texts: tuple[str, ...] = ()
    """The two documents, where they were named by their ids."""

    @property
    def table(self) -> pl.DataFrame:
        """`term, share, found_in`."""
        return pl.DataFrame(
            {"term": self.terms, "share": self.shares, "found_in": self.found_in},
            {"term": pl.String, "share": pl.Float64, "found_in": pl.String},
        )


def explain(
    docs: Any,
    first: int | str,
    second: int | str,
    measure: str | Measure = "cosine",
    *,
    vectorizer: Any = None,
    language: str | None = None,
    ignore: str | Sequence[str] = (),
    n_jobs: int | None = None,
    **reading: Unpack[Reading],
) -> ExplainedPair:
    """What two documents have in common under a similarity, or what sets them apart under a distance.

    `docs` is texts, a matrix, or anything that `read` takes or returns. `first` and `second` are row numbers
    from 0, or ids as strings, such as `similar` gives. The score is that of `pairwise(docs)[first, second]`,
    and a share is a term's part of the sum that the score is made from.
    """
    measure, words = resolve_measure(measure), word_settings(language, ignore, vectorizer)
    is_by_id = isinstance(first, str) and isinstance(second, str)
    docs = read(docs, **reading) if is_by_id else read_if_table(docs, **reading)
    found = ExplainedPair(*explanation.explain(docs, first, second, measure, vectorizer=words, n_jobs=n_jobs))
    if is_by_id and docs.texts:
        found.texts = tuple(docs.texts[docs.ids.index(id)] for id in (first, second))
    kind, verb = ("Distance", "sets them apart") if measure.is_distance else ("Similarity", "is shared")
    nothing = "" if found.terms else f"; no term {verb}"
    logging.getLogger("textkin").info("%s under %s: %.3f%s.", kind, measure, found.score, nothing)
    return found
