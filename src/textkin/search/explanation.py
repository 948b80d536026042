"""The terms or phrases behind the score of two documents."""

import numbers
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from textkin.errors import InputError
from textkin.measures.fitting import fit_points
from textkin.measures.lookup import get_measure


class Explanation(NamedTuple):
    """The terms come largest share first. Their shares sum to 1, unless there are none."""

    score: float
    terms: list[str]
    shares: np.ndarray
    found_in: list[str]
    """For each term: "both", or under a distance or a learned measure also "first" or "second"."""


def explain(
    docs: Any,
    first: int | str,
    second: int | str,
    measure: Any = "cosine",
    *,
    vectorizer: Any = None,
    n_jobs: int | None = None,
) -> Explanation:
    """What two of `docs` have in common under a similarity, or what sets them apart under a distance.

    `first` and `second` are row numbers, or ids if `docs` is what `read` returns. The score is that of
    `pairwise(docs)[first, second]`, and a share is a term's part of the sum that the score is made from.
    """
    measure = get_measure(measure)
    if not measure.explains:
        raise InputError(f"{measure} is not a sum over terms or phrases, so it has no shares; try cosine")
    first, second = _row_of(docs, first), _row_of(docs, second)
    points = fit_points(docs, measure, vectorizer, n_jobs)
    if max(first, second) >= len(points):
        raise InputError(f"there is no row {max(first, second)}; the rows are 0 to {len(points) - 1}")
    query, other = points[first : first + 1], points[second : second + 1]
    score = float(other.block(query)[0, 0])

    parts: dict[tuple[str, str], float] = defaultdict(float)
    for term, side, part in measure.score_parts(query, other) if score else ():
        parts[term, side] += part / score
    ranked = sorted(
        (item for item in parts.items() if item[1]), key=lambda item: (-round(item[1], 12), item[0])
    )
    shares = np.array([share for _, share in ranked])
    return Explanation(score, [term for (term, _), _ in ranked], shares, [side for (_, side), _ in ranked])


def _row_of(docs: Any, which: Any) -> int:
    if isinstance(which, str) and hasattr(type(docs), "docs"):
        if which not in docs.ids:
            raise InputError(f"there is no document with the id {which!r}; ids look like {docs.ids[0]!r}")
        return int(docs.ids.index(which))
    if not isinstance(which, numbers.Integral) or which < 0:
        raise InputError(f"name a document by its row number, from 0; got {which!r:.40}")
    return int(which)
