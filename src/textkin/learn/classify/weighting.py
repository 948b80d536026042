"""`sample_weight` and `class_weight`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from textkin.errors import InputError
from textkin.evaluate.targets import Targets
from textkin.runtime.settings import check_number

type ClassWeight = Literal["balanced"] | Mapping[Any, float] | None

_NEARLY_ONE = 1 - 1e-6  # so that the priors alone, as for a blank document, still give the commonest class


def check_sample_weight(sample_weight: Any, n_docs: int) -> np.ndarray:
    try:
        weights = np.array(np.asarray(sample_weight), np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from error
    if weights.shape not in ((), (n_docs,)):
        raise InputError(
            f"sample_weight needs one number for each of {n_docs} documents; got {weights.shape}"
        )
    weights = np.full(n_docs, weights)
    if (odd := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"sample_weight must be finite and not negative; row {odd.argmax()} has {weights[odd][0]}"
        )
    return weights


def with_weights(rows: np.ndarray, targets: Targets, weights: np.ndarray) -> tuple[np.ndarray, Targets]:
    """`weights` has one for each row of the input. A row of weight 0 counts as unlabelled."""
    kept = weights[rows] > 0
    if not kept.any():
        raise InputError("the weight of every labelled row is zero; sample_weight needs one above it")
    targets = replace(targets, weights=weights[rows])[kept]
    if not targets.is_multilabel:
        used, codes = np.unique(targets.codes, return_inverse=True)
        targets = replace(targets, classes=targets.classes[used], codes=codes)
    return rows[kept], targets


def class_weights(class_weight: ClassWeight, targets: Targets) -> np.ndarray | None:
    """A weight for each class. With several labels a document, that of having the label against lacking it."""
    if class_weight is None:
        return None
    if isinstance(class_weight, Mapping):
        classes = targets.classes.tolist()
        # A fold may lack a class, so a strange key is a fault only beside a class without a weight.
        if (strange := [key for key in class_weight if key not in classes]) and set(classes) - set(
            class_weight
        ):
            raise InputError(
                f"class_weight names {strange[0]!r}, which is not among the classes {classes!r:.200}"
            )
        return np.array([check_number("class_weight", class_weight.get(name, 1), 0) for name in classes])
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise InputError(
            f"class_weight must be 'balanced' or a dict from class to weight; got {class_weight!r}"
        )
    priors = targets.priors
    if not targets.is_multilabel:  # a class that has only a name is not known to be rare
        priors = np.where(priors > 0, priors, 1 / len(priors))
    priors = priors.clip(1e-12, 1 - 1e-12)
    return ((1 - priors if targets.is_multilabel else 1 / len(priors)) / priors) ** _NEARLY_ONE
