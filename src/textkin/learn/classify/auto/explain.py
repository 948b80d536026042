"""The terms and the training rows behind a prediction."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from textkin.learn.classify.auto.ensemble import Ensemble
from textkin.learn.classify.auto.linear import Linear
from textkin.learn.classify.auto.recipe import CHARACTERS
from textkin.learn.classify.auto.views import Embedded

_LEAST_WEIGHT = 1e-6  # so that the first member speaks if no other with readable terms has a weight


class Evidence(NamedTuple):
    label: Any
    """The predicted class; with several labels, the likeliest."""
    probability: float
    terms: list[tuple[str, float]]
    """Words and phrases that speak for it, each with its share of all that does; largest first."""
    rows: list[tuple[int, float]]
    """The most similar training rows of that class, each with its cosine; closest first."""


def supporting_terms(
    ensemble: Ensemble, docs: Any, classes: np.ndarray, count: int
) -> list[list[tuple[str, float]]]:
    """Sum each term's part in the class's logit, over the linear members whose terms a person can read."""
    support: list[Counter[str]] = [Counter() for _ in classes]
    blend = ensemble.blend
    for name, view in ensemble.views.items():
        if name == CHARACTERS or isinstance(view, Embedded):
            continue
        rows, total = view.transform(docs), None
        for member, weights, units in zip(ensemble.members, blend.weights, blend.units, strict=True):
            if member.view == name and isinstance(member.model, Linear):
                parts = member.model.contributions(rows, classes, centred=not blend.multilabel)
                parts = parts.data * max(weights.sum(), _LEAST_WEIGHT) / units[0]
                total = parts if total is None else total + parts
        if total is None:
            continue
        names = {column: view.term(column) for column in np.unique(rows.indices).tolist()}
        for found, entries in zip(support, map(slice, rows.indptr, rows.indptr[1:]), strict=True):
            terms = map(names.__getitem__, rows.indices[entries].tolist())
            found.update(dict(zip(terms, total[entries].tolist(), strict=True)))
    return [_largest_shares(found, count) for found in support]


def _largest_shares(support: Counter[str], count: int) -> list[tuple[str, float]]:
    del support[""]  # the constant column of `Standardised`
    support = +support
    total = support.total()
    return [(term, part / total) for term, part in support.most_common(count)]


def similar_rows(
    ensemble: Ensemble, docs: Any, classes: np.ndarray, count: int
) -> list[list[tuple[int, float]]]:
    if (examples := ensemble.examples) is None:
        return [[] for _ in classes]
    queries = examples.place(next(iter(ensemble.views.values())).transform(docs))
    found: list[list[tuple[int, float]]] = [[] for _ in classes]
    for label in np.unique(classes):
        members, asking = np.flatnonzero(examples.truth[:, label]), np.flatnonzero(classes == label)
        if k := min(count, len(members)):
            for row, places, scores in zip(
                asking, *examples.points[members].nearest(queries[asking], k), strict=True
            ):
                found[row] = list(
                    zip(members[places[scores > 0]].tolist(), scores[scores > 0].tolist(), strict=True)
                )
    return found
