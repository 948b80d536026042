"""From the candidates' scores to each row's best guess, and the probability that it is right.

No labels are needed, since wrong answers are easy to make. Take a row's match away, and its runner-up is what
it would have been given had the reference lacked it: a *decoy*, as in the target-decoy method of proteomics.
The best guesses are a mixture of true matches and things that look like decoys. Expectation-maximisation
fits the mixture: the share of true matches, and a logistic model of how they differ from decoys.
"""

import numpy as np

from textkin.search.match.logistic import fit_logistic, sigmoid
from textkin.search.match.scores import LEAST_SCORE, SHARPNESS

_PRIOR, _SPREAD = np.array([-0.5, 10, 10, 5, 1]), np.array([1.5, 5, 5, 5, 1])
"""For the log-odds of a match against a decoy, over `evidence` below. They decide in a small table."""
_EQUAL_LEAD = 0.2  # a row that is there as it stands beats any number of near misses
_MOST_MATCHED = 0.95  # a larger share would leave no doubt about the weakest guess
_CAUTION = 0.3  # in log-odds: a wrong best guess is a little better than a decoy, having won its row
_MOST_LEARNED_FROM, _EM_ROUNDS, _PROPAGATION_ROUNDS = 10_000, 30, 8


def best_guesses(
    candidates: np.ndarray, scores: np.ndarray, is_equal: np.ndarray, is_exclusive: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's likeliest candidate, or -1, and the confidence in it.

    All arguments have a row of candidates for each row. `is_equal` marks those that agree in every column,
    and `is_exclusive` those that only one row may have.
    """
    is_found, rows = candidates >= 0, np.arange(len(candidates))
    reuse = np.where(is_exclusive, 0.001, _reuse(candidates, scores))
    odds = np.exp(SHARPNESS * (scores + _EQUAL_LEAD * is_equal - LEAST_SCORE)) * is_found
    odds, claims = _compete(candidates, odds, reuse)
    over_rivals = (scores - LEAST_SCORE - np.log1p(claims) / SHARPNESS).clip(-0.3, 0.1)

    def take_best() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The best of the candidates that are left, its evidence, and its odds against the rest."""
        best = rows, np.where(odds == odds.max(axis=1)[:, None], candidates, 2**62).argmin(axis=1)
        own, odds[best] = odds[best], 0
        rest = odds.sum(axis=1) + np.exp(SHARPNESS * (0.1 - LEAST_SCORE))  # for all that were not compared
        lead = np.log(own.clip(1e-30) / rest) / SHARPNESS
        score, equal = scores[best] * (own > 0), is_equal[best] & (own > 0)
        evidence = [np.ones(len(rows)), score - 0.6, lead.clip(-0.3) - 0.1, over_rivals[best] - 0.05, equal]
        return np.where(own > 0, candidates[best], -1), np.column_stack(evidence), own / rest

    (guesses, targets, against_rest), (_, decoys, _) = take_best(), take_best()
    learned = np.flatnonzero(guesses >= 0)
    learned = learned[:: len(learned) // _MOST_LEARNED_FROM + 1]
    confidence = sigmoid(targets @ _fit_mixture(targets[learned], decoys[learned]) - _CAUTION)
    # Of two candidates that tie, at most one is right, however good both are.
    return guesses, np.minimum(confidence, against_rest**2 / (1 + against_rest**2))


def _reuse(candidates: np.ndarray, scores: np.ndarray) -> float:
    """Of the rows with a clear best guess, the share that have it in common with an earlier one."""
    second, first = np.sort(scores, axis=1)[:, -2:].T
    guesses = candidates[np.arange(len(scores)), scores.argmax(axis=1)][
        (first > 0.4) & (first - second > 0.1)
    ]
    return (len(guesses) - len(np.unique(guesses)) + 1) / (len(guesses) + 4)


def _compete(candidates: np.ndarray, odds: np.ndarray, reuse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The odds once rows have competed for candidates, and the other rows' claims on each.

    This is belief propagation for a matching, except that a candidate that is taken keeps `reuse` of its odds.
    """
    left, others = odds, candidates.clip(0)
    for _ in range(_PROPAGATION_ROUNDS):
        own = odds / (1 + (left.sum(axis=1, keepdims=True) - left))
        claims = (np.bincount(others.ravel(), own.ravel())[others] - own).clip(0)
        left = odds * (1 + reuse * claims) / (1 + claims)
    return left, claims


def _fit_mixture(targets: np.ndarray, decoys: np.ndarray) -> np.ndarray:
    """The weights that turn a best guess's evidence into its log-odds of being right."""
    weights, matched, both = _PRIOR, 0.5, np.r_[targets, decoys]
    intercept = np.arange(len(_PRIOR)) == 0
    for _ in range(_EM_ROUNDS if len(targets) else 0):
        ratios = np.exp(targets @ weights)
        for _ in range(5):
            right = matched * ratios / (matched * ratios + 1 - matched)
            matched = min((right.sum() + 1) / (len(right) + 2), _MOST_MATCHED)
        # A runner-up is a fair decoy only as far as the guess above it is right. Guesses that seem wrong
        # count for less, since they only echo the model.
        positive, negative = np.r_[right, np.zeros(len(right))], np.r_[0.3 * (1 - right), right]
        offset = intercept * np.log(positive.sum() / negative.sum())
        weights = (
            fit_logistic(both, positive, negative, _PRIOR + offset, _SPREAD, weights + offset, 1) - offset
        )
        weights[1:] = weights[1:].clip(0)  # better evidence never lowers the confidence
    return weights + intercept * np.log(matched / (1 - matched))


def accepted(confidence: np.ndarray, precision: float | None) -> np.ndarray:
    """Which guesses to answer with: those likelier right than wrong, or as many as keep to `precision`."""
    if precision is None:
        return confidence > 0.5
    ranked = np.sort(confidence)[::-1]
    keeps_to = ranked.cumsum() >= precision * np.arange(1, len(ranked) + 1)
    # Sure matches must not buy room for hopeless ones: none may run over about three times the allowed risk.
    keeps_to &= ranked >= precision**3
    return confidence > ranked[~keeps_to].max(initial=0)
