"""What must hold of the records inside a model, so that a fault shows on loading and not later."""

from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import Stemmer

from textkin.store.classes import tag_of
from textkin.text.weights import NORMS, WEIGHTINGS

_declared: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def record_fault(value: Any, tag: str) -> str | None:
    """What is wrong with the types or sizes of an object's parts, which have been checked themselves."""
    if tag in _TYPED:
        for name, wanted in _declared(type(value)).items():
            if not _is_a(getattr(value, name), wanted):
                return f"a {tag} has the wrong kind of {name}"
    return f"the parts of a {tag} do not fit together" if tag in _FITS and not _FITS[tag](value) else None


def _is_a(value: Any, wanted: Any) -> bool:
    kind, parts = get_origin(wanted) or wanted, get_args(wanted)
    value = value.item() if isinstance(value, np.generic) else value
    if kind is UnionType:
        return any(_is_a(value, part) for part in parts)
    if kind is not Any and not isinstance(value, int | float if kind is float else kind):
        return False
    if kind not in (list, dict, tuple):
        return True
    items = value.values() if kind is dict else value
    return all(_is_a(item, parts[-1]) for item in {type(item): item for item in items}.values())


def _member_fits(model: Any, view: Any, n_classes: int) -> bool:
    match tag_of(model):
        case "linear-member":
            n_terms = len(model.weights)
            is_whole = model.scales.shape in ((n_terms, 1), (n_terms, n_classes))
            is_whole &= model.weights.shape == (n_terms, n_classes) and model.biases.shape == (n_classes,)
            return is_whole and _n_terms(view) in (None, n_terms)
        case "neighbours-member":
            is_whole = model.scales is None or model.scales.shape == (model.points.space.n_features,)
            return is_whole and model.truth.shape == (len(model.points), n_classes)
        case "kernel-ridge-member":
            return model.coefficients.shape == (len(model.points), n_classes)
    return False


def _n_terms(view: Any) -> int | None:
    if tag_of(view) != "terms-view":
        return None
    return len(view.model.keys if tag_of(view.model) == "run-counter" else view.model.terms)


def _ensemble_fits(ensemble: Any) -> bool:
    views, blend, n_classes = ensemble.views, ensemble.blend, len(ensemble.priors)
    used = [member for member in ensemble.members if member.model is not None]
    return (
        blend.units.shape == blend.weights.shape == (len(ensemble.members), 2)
        and blend.biases.shape == ensemble.priors.shape == (n_classes,)
        and len(blend.bend) == 3
        and ensemble.recogniser in (None, *views)
        and bool(used)
        and all(one.view in views and _member_fits(one.model, views[one.view], n_classes) for one in used)
        and _member_fits(ensemble.examples, None, n_classes)
    )


def _classifier_fits(model: Any) -> bool:
    return not hasattr(model, "ensemble_") or (
        (tag_of(model.ensemble_), tag_of(model.targets_)) == ("ensemble", "targets")
        and isinstance(model.from_text_, bool)
        and isinstance(model.classes_, np.ndarray)
        and model.classes_.shape == model.targets_.classes.shape == model.ensemble_.priors.shape
    )


def _clusters_fit(clusters: Any) -> bool:
    count = len(clusters.names)
    return (
        _profiles_fit(clusters)
        and np.array_equal(np.sort(clusters.numbers), np.arange(count))
        and clusters.weights.shape == clusters.centres.shape == (count, clusters.centres.shape[1])
    )


def _profiles_fit(profiles: Any) -> bool:
    return len(profiles.names) == len(profiles.key_phrases) == len(profiles.typical)


_FITS: dict[str, Callable[[Any], bool]] = {
    "auto-classifier": _classifier_fits,
    "auto-clusterer": lambda model: not hasattr(model, "model_") or tag_of(model.model_) == "clusters",
    "clusters": _clusters_fit,
    "ensemble": _ensemble_fits,
    "profiles": _profiles_fit,
    "saved": lambda saved: saved.clusters is None or tag_of(saved.clusters) == "profiles",
    "term-model": lambda model: tag_of(model.rules) == "word-rules" or model.rules is None,
    "weights": lambda weights: weights.weighting in WEIGHTINGS and weights.norm in NORMS,
    "word-rules": lambda rules: rules.stem in (None, *Stemmer.algorithms()),
}
# No user sets their fields, so they hold just what they declare.
_TYPED = {
    *("blend", "cluster-features", "clusters", "ensemble", "kernel-ridge-member", "linear-member", "member"),
    *("neighbours-member", "profiles", "saved", "terms-view", "weights", "word-rules"),
}
