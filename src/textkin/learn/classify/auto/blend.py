"""Members' scores become probabilities through one logistic model, fitted on their held-out scores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textkin.learn.classify.auto.task import Task
from textkin.runtime.threads import run_blocks

_MOST_CELLS = 1_500_000  # rows × classes that a fit looks at
_FEW_CELLS = 20_000
_FEW_ROWS = 20
_UNTESTED_SMOOTHING = 0.3
# A penalty stays the same as rows are added, so it rules small samples and fades on large ones.
_WEIGHT_PENALTY = 1.5
_MIX_PENALTY = 15.0  # for changing shares that are uneven for a reason; a few labels would only add noise
_BIAS_PENALTY = 3.0
_SPREAD_FLOOR = 0.15
_CLOSE_CALL = 3.0
_UNFAMILIAR = (0.001, 0.01)  # the shares of held-out rows that fall back wholly, and at all
_FALLBACK_ROWS = 200  # fewer cannot tell where those shares end
_DOMINANT = (
    0.8  # beside a class this common, the unfamiliar rows are mostly the borderline ones of the others
)


class Role(NamedTuple):
    """What is known of a member before any row is heard."""

    share: float = 1.0
    is_bayes: bool = False
    is_svm: bool = False


@dataclass(eq=False)
class Fallback:
    """Naive Bayes takes over for a document that the SVMs know less about than nearly any held-out one.

    An SVM leans on the few terms that suffice for the training rows, and held-out rows on the same subjects
    reward that. On a new subject those terms are gone and its scores fade, while Naive Bayes, which weighs
    every term, still has something to go on.
    """

    gauge: np.ndarray
    """Each member's part in a document's familiarity, which is the lead of its best score."""
    usual: np.ndarray
    """The mean familiarity of the rows that are given each class, and so the unit. A rare class's is low."""
    band: tuple[float, float]
    """The familiarity up to which this decides alone, and that from which it has no say."""
    weights: np.ndarray

    stored = ("gauge", "usual", "band", "weights")

    def mix(self, logits: np.ndarray, scores: list[np.ndarray], units: np.ndarray) -> None:
        low, high = self.band
        shares = (high - _familiarity(scores, units, self.gauge) / self.usual[logits.argmax(axis=1)]) / (
            high - low
        )
        if len(rows := np.flatnonzero(shares > 0)):
            own = _logits(
                [member[rows] for member in scores], units, self.weights, np.zeros(len(self.usual)), False
            )
            logits[rows] += shares[rows, None].clip(max=1) * (own - logits[rows])


@dataclass(eq=False)
class Blend:
    """Logits are biases + Σ weight·signal, with no negative weight.

    A member gives two signals: its scores, and its scores relative to their spread within the row,
    which puts long and short documents on one scale.
    """

    units: np.ndarray
    """For each member, the usual lead of a row's best score over its mean, and the usual spread."""
    weights: np.ndarray
    """A row per member and a column per signal."""
    biases: np.ndarray
    smoothing: float
    """The share of probability that is spread evenly, for what no member could have learned."""
    multilabel: bool
    calibration: tuple[float, float, float] = (1.0, 1.0, 0.0)
    """For multi-label data, the slope of logits near 0, their slope beyond, and a shift. The many easy
    negatives would otherwise make close calls look too sure."""
    fallback: Fallback | None = None

    stored = (
        "units",
        "weights",
        "biases",
        ("doubt", "smoothing"),
        "multilabel",
        ("bend", "calibration"),
        "fallback",
    )

    def logits(self, scores: list[np.ndarray]) -> np.ndarray:
        return _logits(scores, self.units, self.weights, self.biases, self.multilabel)

    def probabilities(self, scores: list[np.ndarray]) -> np.ndarray:
        logits = self.logits(scores)
        if self.multilabel:
            near, far = _near_and_far(logits)
            return _expit(self.calibration[0] * near + self.calibration[1] * far + self.calibration[2])
        if self.fallback:
            self.fallback.mix(logits, scores, self.units)
        return (1 - self.smoothing) * softmax(logits) + self.smoothing / logits.shape[1]


# Importing scipy.special for these two would add a fifteenth to a small `predict`.
def _expit(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(min=-80)))


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _logits(
    scores: list[np.ndarray], units: np.ndarray, weights: np.ndarray, biases: np.ndarray, multilabel: bool
) -> np.ndarray:
    logits = np.tile(biases, (len(scores[0]), 1))
    for member, own_units, own_weights in zip(scores, units, weights, strict=True):
        if own_weights.any():
            for signal, weight in zip(_signals(member, own_units, multilabel), own_weights, strict=True):
                logits += weight * signal
    return logits


def _familiarity(scores: list[np.ndarray], units: np.ndarray, gauge: np.ndarray) -> np.ndarray:
    leads = [
        (scores[i].max(axis=1) - scores[i].mean(axis=1)) * (gauge[i] / units[i, 0])
        for i in gauge.nonzero()[0]
    ]
    return np.sum(leads, axis=0)


def _near_and_far(logits: np.ndarray) -> np.ndarray:
    near = logits.clip(-_CLOSE_CALL, _CLOSE_CALL)
    return np.stack([near, logits - near])


def _units(scores: np.ndarray) -> tuple[float, float]:
    lead = (scores.max(axis=1) - scores.mean(axis=1)).mean()
    if (spread := scores.std(axis=1).mean()) < 1e-4 and scores.std() < 1e-4:
        return (
            1.0,
            1.0,
        )  # rows that share no term say nothing about the scale, which is near 1 for every member
    return float(max(lead, scores.std())), float(max(spread, 1e-4))


def _signals(scores: np.ndarray, units: np.ndarray, multilabel: bool) -> tuple[np.ndarray, np.ndarray]:
    lead, spread = units.tolist()
    centred = (scores - scores.mean(axis=1, keepdims=True)) / lead
    relative = centred / ((1 - _SPREAD_FLOOR) / spread * scores.std(axis=1, keepdims=True) + _SPREAD_FLOOR)
    return scores / lead if multilabel else centred, relative


def fit_blend(
    scores: list[np.ndarray], task: Task, usable: np.ndarray, roles: list[Role]
) -> tuple[Blend, np.ndarray]:
    """The blend of held-out `scores` on the `usable` rows, and probabilities from blends that held out
    each row as well."""
    shares = np.repeat([role.share for role in roles], 2)
    units = np.array([_units(member) for member in scores])
    # A row whose class has no other fold's row stands for the classes that training never met.
    per_fold = np.array(
        [task.truth[usable & (task.folds == fold)].sum(axis=0) for fold in range(task.n_folds)]
    )
    is_learnable = ((per_fold < per_fold.sum(axis=0))[task.folds] & task.truth).any(axis=1)
    is_learnable |= task.multilabel or bool(task.names)
    # Rows say nothing for a class that none of them could show, so they must not speak against it.
    is_shown = task.truth[usable & is_learnable].any(axis=0) | task.multilabel
    smoothing = min(0.9, (1 + np.count_nonzero(usable & ~is_learnable)) / (2 + np.count_nonzero(usable)))
    rows = np.random.default_rng(task.seed).permutation(np.flatnonzero(usable & is_learnable))
    if np.count_nonzero(is_shown) == 1 < task.n_classes:  # always answering that class would look perfect
        rows, smoothing = rows[:0], max(smoothing, _UNTESTED_SMOOTHING)
    rows = rows[: max(_MOST_CELLS // task.n_classes, 1000)]
    parts = task.folds if len(rows) * task.n_classes < _FEW_CELLS else task.folds % 2

    def fit(held_part: int) -> Blend:
        chosen = rows[parts[rows] != held_part]
        truth, counts = task.truth[chosen], task.row_weights[chosen]
        pairs = [
            _signals(member[chosen], u, task.multilabel) for member, u in zip(scores, units, strict=True)
        ]
        weights, biases = _fit_logistic(np.concatenate(pairs), shares, truth, counts, task.multilabel)
        biases[~is_shown] = biases[is_shown].mean() if is_shown.any() else 0
        blend = Blend(units, weights.reshape(-1, 2), biases, smoothing, task.multilabel)
        if task.multilabel:
            parted = _near_and_far(blend.logits([member[chosen] for member in scores]).astype(np.float32))
            slopes, shift = _fit_logistic(
                parted, np.ones(2), truth.reshape(-1, 1), counts.repeat(task.n_classes), True
            )
            blend.calibration = float(slopes[0]), float(slopes[1]), float(shift[0])
        elif len(chosen) >= _FALLBACK_ROWS and truth.mean(axis=0).max() < _DOMINANT:
            blend.fallback = _fit_fallback(blend, [member[chosen] for member in scores], roles)
        return blend

    final, *others = run_blocks(fit, range(-1, parts.max() + 1), task.n_jobs)
    probabilities = np.empty(task.truth.shape, np.float32)
    for part, blend in enumerate(others):
        probabilities[parts == part] = blend.probabilities([member[parts == part] for member in scores])
    # A class without rows scores best where the others all score badly, which is no knowledge of it.
    rest = np.where(task.truth[~is_learnable], 0, probabilities[~is_learnable] + 1e-9)
    probabilities[~is_learnable] = rest / rest.sum(axis=1, keepdims=True)
    return final, probabilities


def even_blend(scores: list[np.ndarray], roles: list[Role]) -> Blend:
    """For want of held-out rows. Any documents' `scores` give the units."""
    shares, n_classes = np.repeat([role.share for role in roles], 2), scores[0].shape[1]
    weights = (_usual_lead(n_classes) * shares / shares.sum()).reshape(-1, 2)
    return Blend(np.array([_units(member) for member in scores]), weights, np.zeros(n_classes), 0.1, False)


def _fit_fallback(blend: Blend, scores: list[np.ndarray], roles: list[Role]) -> Fallback | None:
    """No held-out row is like the documents that it serves, so its weights are not fitted. It uses only the
    members that the model keeps anyway: the first, and those with a weight."""
    shares, is_bayes, is_svm = map(np.array, zip(*roles, strict=True))
    shares[1:] *= blend.weights[1:].any(axis=1)
    gauge, weights = shares * is_svm, shares * is_bayes
    if not gauge.any() or not weights.any():
        return None
    gauge /= gauge.sum()
    n_classes = len(blend.biases)
    familiarity, classes = _familiarity(scores, blend.units, gauge), blend.logits(scores).argmax(axis=1)
    totals, sizes = np.bincount(classes, familiarity, n_classes), np.bincount(classes, minlength=n_classes)
    usual = ((totals + familiarity.mean()) / (sizes + 1)).clip(min=1e-6)
    low, high = np.quantile(familiarity / usual[classes], _UNFAMILIAR).tolist()
    weights *= _usual_lead(n_classes) / (2 * weights.sum())
    return Fallback(gauge, usual, (min(low, 0.9 * high - 1e-6), high), np.column_stack([weights, weights]))


def _usual_lead(n_classes: int) -> float:
    """Of the best class's logit over the mean, before any row is heard."""
    return 2 + 2 * float(np.log(n_classes))


def _fit_logistic(
    signals: np.ndarray, shares: np.ndarray, truth: np.ndarray, counts: np.ndarray, multilabel: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A row stands for `counts` rows. Weights are drawn towards `shares`, and biases towards their mean."""
    from scipy import optimize  # slow to import, and predicting does without

    n_signals, n_classes, n_true = len(signals), truth.shape[1], max(np.count_nonzero(truth), 1)
    signals, targets = signals.reshape(n_signals, truth.size), truth.astype(np.float32)
    true_counts = counts[truth.nonzero()[0]].astype(np.float64)
    prior = _usual_lead(n_classes) * shares / shares.sum()
    across = np.eye(n_signals) - np.outer(prior, prior) / (prior @ prior)  # all but the overall scale
    penalties = _WEIGHT_PENALTY * np.eye(n_signals) + _MIX_PENALTY * bool(np.ptp(shares)) * across
    # L-BFGS needs fewer steps when all its variables have like curvature.
    stretch = np.sqrt(n_classes) / 2

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, biases = point[:n_signals], point[n_signals:] * stretch
        logits = (weights.astype(np.float32) @ signals).reshape(truth.shape) + biases.astype(np.float32)
        if multilabel:
            errors, totals = _expit(logits), np.logaddexp(0, logits)
        else:
            logits -= logits.max(axis=1, keepdims=True)
            errors = np.exp(logits.clip(min=-40))  # subnormal numbers are slow
            totals = errors.sum(axis=1, keepdims=True)
            errors /= totals
            totals = np.log(totals)
        errors -= targets
        errors *= counts[:, None]
        departure, offsets = weights - prior, biases - biases.mean()
        value = (totals * counts[:, None]).sum(dtype=np.float64) - logits[truth] @ true_counts
        value += (departure @ penalties @ departure + _BIAS_PENALTY * offsets @ offsets) / 2
        by_weight = signals @ errors.ravel() + penalties @ departure
        by_bias = (errors.sum(axis=0) + _BIAS_PENALTY * offsets) * stretch
        return value / n_true, np.concatenate([by_weight, by_bias]) / n_true

    start = np.concatenate([prior, np.zeros(n_classes)])
    # A few unlucky rows are no reason to stop listening to every member.
    least = prior / 2 * max(0, 1 - len(truth) / _FEW_ROWS)
    bounds = [(bound, None) for bound in least] + [(None, None)] * n_classes
    found = optimize.minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 2e-6, "maxiter": 200}).x
    return found[:n_signals], found[n_signals:] * stretch
