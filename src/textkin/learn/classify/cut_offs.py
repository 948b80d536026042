"""The confidence from which predictions reach a precision, judged by held-out rows."""

import logging
import math
from typing import Any, NamedTuple

import numpy as np

from textkin.corpus.names import listing
from textkin.errors import InputError, option

log = logging.getLogger("textkin")

_OWN_MISTAKES = 10
"""A class gets its own cut-off if the precision allows it this many mistakes among its held-out predictions."""
_LEEWAY = 0.2
"""A class may make this share more mistakes than the precision allows, so long as the whole does not."""


class CutOffs(NamedTuple):
    own: dict[Any, float]
    """For the classes with enough rows. Infinity where no confidence is enough."""
    shared: float


def cut_offs(model: Any, precision: float) -> CutOffs:
    """Of a classifier, from the held-out probabilities of those labelled rows that are a fair sample."""
    probabilities = getattr(model, "validation_proba_", None)
    if probabilities is None:
        raise InputError(
            f"{option('precision')} needs a classifier's held-out predictions, and this model has none; "
            f"make one with `train` from labelled rows, or use {option('min_confidence')}"
        )
    targets, probabilities = model.targets_[model.scored_], probabilities[model.scored_]
    n_rows, fewest = len(targets), math.ceil(round(1 / (1 - precision), 6))
    if n_rows < 2 * fewest:
        raise InputError(
            f"the model has {n_rows:,} held-out rows, and a precision of {precision:g} cannot be told from "
            f"fewer than {2 * fewest:,}; label more rows, or use {option('min_confidence')}"
        )
    codes = model.decide(probabilities)
    confidence = targets.chance_of(codes, probabilities).astype(np.float64).round(6)
    is_right = (codes == targets.codes).reshape(n_rows, -1).all(axis=1)
    sizes = np.zeros(0) if targets.is_multilabel else np.bincount(codes)
    large = np.flatnonzero(sizes >= _OWN_MISTAKES * fewest).tolist()
    rest = ~np.isin(codes, large) if large else np.ones(n_rows, bool)
    judges = rest if np.count_nonzero(rest) >= 2 * fewest else slice(None)
    own, bars = {}, np.empty(n_rows)
    # Easy classes lift the whole past the precision. Some of that is spent on answering more of the hard ones.
    for level in np.linspace(precision - _LEEWAY * (1 - precision), precision, 5).tolist():
        bars[rest] = shared = _lowest(confidence[judges], is_right[judges], level, fewest)
        for code in large:
            rows = codes == code
            bars[rows] = own[targets.classes.tolist()[code]] = _lowest(
                confidence[rows], is_right[rows], level, fewest
            )
        if np.sum((is_right - precision)[confidence >= bars]) >= 0.5:
            break
    answered = np.count_nonzero(confidence >= bars)
    log.info(
        "At a precision of %g, %.0f%% of %s held-out rows were answered.%s",
        precision,
        100 * answered / n_rows,
        f"{n_rows:,}",
        " So few give only a rough cut-off." * bool(n_rows < _OWN_MISTAKES * fewest),
    )
    if never := [str(label) for label, bar in own.items() if bar == math.inf]:
        log.warning("No confidence is enough for %s.", listing(never, 5))
    return CutOffs(own, shared)


def _lowest(confidence: np.ndarray, is_right: np.ndarray, precision: float, fewest: int) -> float:
    """The lowest confidence at which the rows that reach it, at least `fewest`, are right that often."""
    order = np.argsort(-confidence, kind="stable")
    falling, counts = confidence[order], np.arange(1, len(order) + 1)
    # The last point at which a running mean is high enough is a lucky one; half a mistake makes up for that.
    is_enough = (is_right[order].cumsum() - 0.5 >= precision * counts) & (counts >= fewest)
    is_enough[:-1] &= falling[1:] < falling[:-1]
    return float(falling[is_enough][-1]) if is_enough.any() else math.inf
