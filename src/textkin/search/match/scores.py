"""One score for each candidate, from its columns' similarities, each weighted by what it is worth."""

from typing import NamedTuple

import numpy as np

from textkin.search.match.logistic import fit_logistic

SHARPNESS = 16
"""A score that is higher by d makes a candidate about exp(SHARPNESS * d) times likelier."""
LEAST_SCORE = 0.3
"""Below this a pair is seldom a match."""

_LEAST_LEAD = 0.05
_MOST_ANCHORS, _N_RUNNERS_UP, _ROUNDS = 5000, 4, 3


class Comparison(NamedTuple):
    name: str
    similarities: np.ndarray
    """In the shape of the candidates, with NaN for a blank."""
    information: float
    """How far it could identify a row by itself, from 0 to 1."""
    is_short: bool
    """Whether it is a text beside a much longer one, which may be noise that drowns it in the whole row."""


def mean_lead(scores: np.ndarray) -> float:
    """How far a row's best candidate stands above its fourth. A lead among poor ones counts for little."""
    fourth, first = np.sort(scores, axis=1)[:, [-4, -1]].T
    return float(((first - fourth) * first**2).mean())


def is_drowned(whole: np.ndarray, alone: np.ndarray) -> bool:
    """Whether one column's scores single out a candidate far better than those of whole rows, and often."""
    return mean_lead(alone) > max(3 * mean_lead(whole), 0.15)


def anchors(candidates: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Likely matches to learn from: rows whose best candidate stands out, and is no other row's with a
    higher score. Also, for each of them, the places of its candidates, best first.
    """
    order = np.argsort(-scores, axis=1, kind="stable")
    first, second = np.take_along_axis(scores, order[:, :2], axis=1).T
    rows = np.flatnonzero((first > LEAST_SCORE) & (first - second > _LEAST_LEAD))
    rows = rows[np.argsort(-first[rows], kind="stable")]
    rows = np.sort(rows[np.unique(candidates[rows, order[rows, 0]], return_index=True)[1]])
    return rows, order[rows]


def weigh(candidates: np.ndarray, compared: list[Comparison]) -> tuple[np.ndarray, np.ndarray]:
    """The scores, and each comparison's share in them: the shares that best tell anchors from runners-up.

    The first comparison is of whole rows, and picks the first anchors unless a column is drowned in them.
    """
    similarities, information = (
        [one.similarities for one in compared],
        np.array([one.information for one in compared]),
    )
    is_found, shares, scores = candidates >= 0, np.ones(len(compared)), similarities[0].astype(np.float64)
    alone = (np.nan_to_num(one.similarities) for one in compared if one.is_short and one.information > 0.55)
    if is_drowned(scores, best := max(alone, key=mean_lead, default=scores)):
        scores = 0.7 * best + 0.3 * sum(map(np.nan_to_num, similarities)) / len(similarities)
    # Anchors must pass as first judged, or a column that agreed by chance would go on to confirm itself.
    is_plausible = scores > 0.35
    for _ in range(_ROUNDS if len(similarities) > 1 else 0):
        rows, order = anchors(candidates, scores)
        is_kept = is_plausible[rows, order[:, 0]]
        rows, order = rows[is_kept], order[is_kept]
        step = len(rows) // _MOST_ANCHORS + 1
        chosen = rows[::step, None], order[::step, : 1 + _N_RUNNERS_UP]
        is_match = np.nonzero(is_found[chosen])[1] == 0
        examples = np.column_stack([column[chosen][is_found[chosen]] for column in similarities])
        # A blank speaks neither for nor against: it counts as halfway between a match and a runner-up.
        blanks = (_mean(examples[is_match], 0.8) + _mean(examples[~is_match], 0.2)) / 2
        examples = np.where(np.isnan(examples), blanks, examples)
        shares = _shares(examples, is_match, information)
        # A score is 1 less the weighted disagreements. The weights sum to more where columns say little, so
        # that another year can rule a pair out but the same year cannot make it a match.
        weights = shares / (shares @ information + 1e-9)
        # Descriptions and prices agree little even in a match. Keep to the scale of the weightiest column.
        gaps = 1 - _mean(examples[is_match], 0.8)
        scores = np.full(
            candidates.shape, 1.0 + max(gaps @ shares - gaps[(shares * information).argmax()], 0)
        )
        for column, blank, weight in zip(similarities, blanks, weights, strict=True):
            scores -= weight * (1 - np.where(np.isnan(column), blank, column))
        scores = scores.clip(0) * is_found
    return scores, shares


def _shares(examples: np.ndarray, is_match: np.ndarray, information: np.ndarray) -> np.ndarray:
    """By logistic regression. Its prior, which decides in a small table, is each column's Fisher ratio."""
    matches, others = examples[is_match], examples[~is_match]
    gaps = (_mean(matches, 0.8) - _mean(others, 0.2)).clip(0.01)
    ratios = gaps**2 / sum(0.01 + _mean((part - _mean(part, 0.5)) ** 2, 0.02) for part in (matches, others))
    ratios *= information + 1e-6
    prior = SHARPNESS * np.append(-0.55, ratios / ratios.sum())
    spread = np.append(10, np.full(len(gaps), 1.5))
    features = np.c_[np.ones(len(examples)), examples]
    weights = fit_logistic(features, 1.0 * is_match, 1.0 * ~is_match, prior, spread, prior, 20)[1:].clip(1e-9)
    return weights / weights.sum()


def _mean(examples: np.ndarray, expected: float) -> np.ndarray:
    """Of each column, without blanks, and with one more row that is as `expected`."""
    return (np.nansum(examples, axis=0) + expected) / ((~np.isnan(examples)).sum(axis=0) + 1)
