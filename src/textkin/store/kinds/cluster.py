"""The clusterers, and what describes their clusters."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.runtime.settings import check_whole
from textkin.store.checks import are_below, check_object, is_vector, require
from textkin.store.registry import State, class_of, from_version_1, register, tag_of

_PLAIN, _AUTO = "textkin.learn.cluster", "textkin.learn.cluster.auto"


def _histogram_clusters(rule: Any) -> None:
    arrays = rule.sizes, rule.close_pairs, rule.starts, rule.clusters
    require(all(is_vector(array, np.int64) for array in arrays), "clusters are not numbered")
    starts = rule.starts[: check_whole("n_docs", rule.n_docs, 0) + 1]
    is_ordered = len(starts) > rule.n_docs and starts[0] == 0 and (starts[1:] >= starts[:-1]).all()
    require(is_ordered and starts[-1] <= len(rule.clusters), "memberships lie outside their list")
    require(are_below(rule.clusters[: starts[-1]], len(rule.sizes)), "a document is in an unknown cluster")


def _profiles(profiles: Any) -> None:
    is_whole = len(profiles.names) == len(profiles.key_phrases) == len(profiles.typical)
    require(is_whole, "the clusters' descriptions do not fit together")


def _auto_clusterer(model: Any) -> None:
    if hasattr(model, "labels_"):
        is_whole = (tag_of(model.representation_), tag_of(model.profiles_)) == (
            "cluster-features",
            "profiles",
        )
        require(is_whole, "a clusterer has no clusters")
        count, width = len(model.names_), model.centres_.shape[1]
        require(
            is_vector(model.numbers_, np.int64)
            and are_below(model.numbers_, count)
            and sp.issparse(model.weights_)
            and sp.issparse(model.centres_)
            and model.weights_.shape == (len(model.numbers_), width)
            and model.centres_.shape[0] == count,
            "the parts of the clusters do not fit together",
        )
    if (lower := getattr(model, "subtopics_", None)) is not None:
        require(
            tag_of(lower) == "subtopics"
            and is_vector(lower.parents, np.int64)
            and are_below(lower.parents, len(model.numbers_))
            and lower.weights.shape == (len(lower.parents), model.weights_.shape[1])
            and len(lower.profiles.names) == len(lower.parents),
            "the subtopics do not fit their topics",
        )


@from_version_1("clusters")
def _kept_for_its_clusterer(state: State) -> State:
    return state


@from_version_1("auto-clusterer")
def _flattened(state: State) -> State:
    """Format 1 had one record for all that was learned, and repeated parts of it as attributes."""
    if (learned := state.pop("model_", None)) is None:
        return state
    names = "names", "key_phrases", "typical"
    for name in (*names, "n_clusters"):
        state.pop(f"{name}_", None)
    state |= {f"{name}_": learned[name] for name in ("labels", "scores", "weights", "numbers", "centres")}
    profiles = class_of("profiles")(*(learned[name] for name in names))
    check_object(profiles)
    if not learned["features"].terms:
        state["n_features_in_"] = learned["features"].n_inputs
    return state | {"representation_": learned["features"], "profiles_": profiles}


register("agglomerative", f"{_PLAIN}.agglomerative:Agglomerative")
register("consensus", f"{_PLAIN}.consensus:Consensus")
register("dbscan", f"{_PLAIN}.dbscan:DBSCAN")
register("histogram-clusters", f"{_PLAIN}.histogram_rule:HistogramClusters", _histogram_clusters)
register("kmeans", f"{_PLAIN}.kmeans:KMeans")
register("mvsc", f"{_PLAIN}.mvsc:MVSC")
register("profiles", f"{_PLAIN}.profiles:Profiles", _profiles, typed=True)
register("shc", f"{_PLAIN}.shc:SHC")
register("snn", f"{_PLAIN}.snn:SNN")

register("auto-clusterer", f"{_AUTO}.clusterer:EnsembleClusterer", _auto_clusterer)
register("cluster-features", f"{_AUTO}.representation:Representation", typed=True)
register("subtopics", f"{_AUTO}.subtopics:Subtopics", typed=True)
