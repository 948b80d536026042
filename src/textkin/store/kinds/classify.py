"""The classifiers, and the parts of the blend."""

from typing import Any

import numpy as np

from textkin.store.checks import are_below, require
from textkin.store.registry import State, from_version_1, register, tag_of

_PLAIN, _AUTO = "textkin.learn.classify", "textkin.learn.classify.auto"


def _targets(targets: Any) -> None:
    """Votes are tallied in an array as long as the highest code."""
    codes, n_classes = targets.codes, len(targets.classes)
    fits = codes.shape[1] == n_classes if targets.is_multilabel else are_below(codes, n_classes)
    require(fits, "a document has an unknown label")
    require(targets.weights is None or targets.weights.shape == (len(codes),), "a document has no weight")


def _classifier(model: Any) -> None:
    if hasattr(model, "targets_"):
        require(model.labelled_rows_.shape == (len(model.targets_),), "a label has no row")
        held_out, shape = (
            getattr(model, "validation_proba_", None),
            (len(model.targets_), len(model.targets_.classes)),
        )
        require(held_out is None or held_out.shape == shape, "a label has no held-out prediction")
        scored = vars(model).get("scored_")
        require(
            scored is None or (scored.dtype, scored.shape) == (bool, shape[:1]), "a scored row has no label"
        )


def _all_rows_labelled(state: State) -> State:
    if "targets_" not in state:
        return state
    return state | {"n_rows_": len(state["targets_"]), "labelled_rows_": np.arange(len(state["targets_"]))}


def _neighbours(member: Any) -> None:
    require(len(member.points), "a member has no documents")


def _member_fits(model: Any, view: Any, n_classes: int) -> bool:
    match tag_of(model):
        case "linear-member":
            n_terms = len(model.weights)
            is_whole = model.scales.shape in ((n_terms, 1), (n_terms, n_classes))
            is_whole &= model.weights.shape == (n_terms, n_classes) and model.biases.shape == (n_classes,)
            return is_whole and _n_terms(view) in (None, n_terms)
        case "neighbours-member":
            is_whole = model.scales is None or model.scales.shape == (model.points.space.n_features,)
            is_whole &= model.weights is None or model.weights.shape == (len(model.points),)
            return is_whole and model.truth.shape == (len(model.points), n_classes)
        case "kernel-ridge-member":
            return model.coefficients.shape == (len(model.points), n_classes)
    return False


def _n_terms(view: Any) -> int | None:
    if tag_of(view) != "terms-view":
        return None
    return len(view.model.keys if tag_of(view.model) == "run-counter" else view.model.terms)


def _fallback_fits(fallback: Any, n_members: int, n_classes: int) -> bool:
    shapes = fallback.gauge.shape, fallback.weights.shape, fallback.usual.shape
    low, high = fallback.band
    return shapes == ((n_members,), (n_members, 2), (n_classes,)) and fallback.gauge.any() and low < high


def _familiarity(part: Any) -> None:
    require(part.idf.shape == (len(part.model.terms) + 1,), "a term has no weight")


def _ensemble(ensemble: Any) -> None:
    views, blend, n_classes = ensemble.views, ensemble.blend, len(ensemble.priors)
    used = [member for member in ensemble.members if member.model is not None]
    require(
        blend.units.shape == blend.weights.shape == (len(ensemble.members), 2)
        and blend.biases.shape == ensemble.priors.shape == (n_classes,)
        and (blend.fallback is None or _fallback_fits(blend.fallback, len(ensemble.members), n_classes))
        and len(blend.calibration) == 3
        and {ensemble.blank_view, ensemble.pool_view} <= {None, *views}
        and bool(used)
        and all(one.view in views and _member_fits(one.model, views[one.view], n_classes) for one in used)
        and (ensemble.examples is None or _member_fits(ensemble.examples, None, n_classes)),
        "the parts of an ensemble do not fit together",
    )


def _auto_classifier(model: Any) -> None:
    if hasattr(model, "ensemble_"):
        require(
            (tag_of(model.ensemble_), tag_of(model.targets_)) == ("ensemble", "targets")
            and isinstance(model.from_text_, bool)
            and isinstance(model.classes_, np.ndarray)
            and model.classes_.shape == model.targets_.classes.shape == model.ensemble_.priors.shape,
            "the parts of a classifier do not fit together",
        )
    _classifier(model)


register("knn", f"{_PLAIN}.knn:KNNClassifier", _classifier)
register("linear-svm", f"{_PLAIN}.baselines:LinearSVM", _classifier)
register("mlknn", f"{_PLAIN}.mlknn:MLkNN", _classifier)
register("naive-bayes", f"{_PLAIN}.baselines:NaiveBayes", _classifier)
register("rocchio", f"{_PLAIN}.rocchio:Rocchio", _classifier)
register("similarity-nb", f"{_PLAIN}.similarity_nb:SimilarityNB", _classifier)
register("targets", "textkin.evaluate.targets:Targets", _targets)

register("auto-classifier", f"{_AUTO}.classifier:BlendClassifier", _auto_classifier)
register("blend", f"{_AUTO}.blend:Blend", typed=True)
register("counts-view", f"{_AUTO}.views:Counts")
register("embedded-view", f"{_AUTO}.views:Embedded")
register("ensemble", f"{_AUTO}.ensemble:Ensemble", _ensemble, typed=True)
register("fallback", f"{_AUTO}.blend:Fallback", typed=True)
register("familiarity", f"{_AUTO}.familiarity:Familiarity", _familiarity, typed=True)
register("features-view", f"{_AUTO}.views:Standardised")
register("kernel-ridge-member", f"{_AUTO}.similarity:KernelRidge", typed=True, points="points")
register("linear-member", f"{_AUTO}.linear:Linear", typed=True)
register("member", f"{_AUTO}.ensemble:Member", typed=True)
register("neighbours-member", f"{_AUTO}.similarity:Neighbours", _neighbours, typed=True, points="points")
register("terms-view", f"{_AUTO}.views:Terms", typed=True)

for tag in ("auto-classifier", "knn", "linear-svm", "mlknn", "naive-bayes", "rocchio", "similarity-nb"):
    from_version_1(tag)(_all_rows_labelled)
