"""The terms or phrases behind the score of two documents."""

import math
import numbers
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.formula import Formula, with_setting
from textkin.engine.rows import Rows
from textkin.errors import InputError
from textkin.measures.adaptive import ProportionalAdaptive
from textkin.measures.embedding import Embedding
from textkin.measures.fitting import fit_points
from textkin.measures.geometric import PairwiseAdaptive
from textkin.measures.lookup import get_measure
from textkin.measures.space import Points, Space
from textkin.measures.vector import VectorMeasure

_STEP = 1e-7
_ROUNDING = 1e-13


class Explanation(NamedTuple):
    """The terms come largest share first. Their shares sum to 1, unless there are none."""

    score: float
    terms: list[str]
    shares: np.ndarray
    found_in: list[str]
    """For each term: "both", or under a distance also "first" or "second"."""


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
    if isinstance(measure, Embedding):
        raise InputError(
            f"{measure} sums over a model's dimensions, which are not terms; try cosine or phrase"
        )
    if not (isinstance(measure, VectorMeasure | ProportionalAdaptive) or hasattr(measure, "layers")):
        raise InputError(f"{measure} is not a sum over terms or phrases, so it has no shares; try cosine")
    first, second = _row_of(docs, first), _row_of(docs, second)
    points = fit_points(docs, measure, vectorizer, n_jobs)
    if max(first, second) >= len(points):
        raise InputError(f"there is no row {max(first, second)}; the rows are 0 to {len(points) - 1}")
    query, other = points[first : first + 1], points[second : second + 1]
    score = float(other.block(query)[0, 0])

    parts: dict[tuple[str, str], float] = defaultdict(float)
    for term, side, part in _parts(query, other) if score else ():
        parts[term, side] += part / score
    ranked = sorted(
        (item for item in parts.items() if item[1]), key=lambda item: (-round(item[1], 12), item[0])
    )
    shares = np.array([share for _, share in ranked])
    return Explanation(
        score, [term for (term, _), _ in ranked], shares / shares.sum(), [side for (_, side), _ in ranked]
    )


def _row_of(docs: Any, which: Any) -> int:
    if isinstance(which, str) and hasattr(type(docs), "docs"):
        if which not in docs.ids:
            raise InputError(f"there is no document with the id {which!r}; ids look like {docs.ids[0]!r}")
        return int(docs.ids.index(which))
    if not isinstance(which, numbers.Integral) or which < 0:
        raise InputError(f"name a document by its row number, from 0; got {which!r:.40}")
    return int(which)


def _parts(query: Points, other: Points) -> Iterator[tuple[str, str, float]]:
    """Each term or phrase, where it is found, and its part of the score."""
    measure: Any = query.measure
    if isinstance(measure, ProportionalAdaptive):  # which for one pair has a fixed number of terms
        shorter = min(query.features.nnz, other.features.nnz)
        measure = PairwiseAdaptive(max(1, math.ceil(round(measure.share * shorter, 9))))
        query, other = query.under(measure), other.under(measure)
    if isinstance(measure, VectorMeasure):
        score, name = other.block(query)[0, 0], _namer(other.space)
        for column, side, share in _shares(measure.formula, query.as_queries, other.rows):
            yield name(column), side, share * score
        return
    for (weight, left), (_, right) in zip(measure.layers(query), measure.layers(other), strict=True):
        yield from ((term, side, weight * part) for term, side, part in _parts(left, right))
    if hasattr(measure, "matching_phrases"):
        yield from ((phrase, "both", part) for phrase, part in measure.matching_phrases(query, other))


def _shares(formula: Formula, query: Rows, other: Rows) -> list[tuple[int, str, float]]:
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


def _namer(space: Space) -> Callable[[int], str]:
    model = space.representation
    if hasattr(model, "terms"):
        terms, readable = model.terms, getattr(model, "readable", str)
        return lambda column: readable(terms[column])
    if hasattr(getattr(model, "transformer", None), "get_feature_names_out"):
        return model.transformer.get_feature_names_out().item
    return "x{}".format
