"""The clusterers, and what describes their clusters."""

from typing import Any

import numpy as np

from textkin.runtime.settings import check_whole
from textkin.store.checks import are_below, is_vector, require
from textkin.store.registry import register, tag_of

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


def _clusters(clusters: Any) -> None:
    _profiles(clusters)
    count = len(clusters.names)
    require(
        np.array_equal(np.sort(clusters.numbers), np.arange(count))
        and clusters.weights.shape == clusters.centres.shape == (count, clusters.centres.shape[1]),
        "the parts of the clusters do not fit together",
    )


def _auto_clusterer(model: Any) -> None:
    require(not hasattr(model, "model_") or tag_of(model.model_) == "clusters", "a clusterer has no clusters")


register("agglomerative", f"{_PLAIN}.agglomerative:Agglomerative")
register("consensus", f"{_PLAIN}.consensus:Consensus")
register("dbscan", f"{_PLAIN}.dbscan:DBSCAN")
register("histogram-clusters", f"{_PLAIN}.histogram_rule:HistogramClusters", _histogram_clusters)
register("kmeans", f"{_PLAIN}.kmeans:KMeans")
register("mvsc", f"{_PLAIN}.mvsc:MVSC")
register("profiles", f"{_PLAIN}.grouping:Profiles", _profiles, typed=True)
register("shc", f"{_PLAIN}.shc:SHC")
register("snn", f"{_PLAIN}.snn:SNN")

register("auto-clusterer", f"{_AUTO}.clusterer:EnsembleClusterer", _auto_clusterer)
register("cluster-features", f"{_AUTO}.features:Features", typed=True)
register("clusters", f"{_AUTO}.recipe:Clusters", _clusters, typed=True)
