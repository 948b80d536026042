"""k-means and its clusters' names, for documents that are on the workers."""

from typing import Any

from textkin.distributed.points import fit_spread
from textkin.distributed.workers import Workers
from textkin.learn.cluster.kmeans import KMeans


def fit_clusterer(workers: Workers, model: KMeans, docs: Any) -> None:
    """Fit and describe. Of a folder's texts, only the sample that names come from is fetched."""
    points = fit_spread(workers, docs, model.measure, model.vectorizer, model.n_jobs)
    model.fit(points).describe(docs, points)
    if not points.space.from_text:
        model.n_features_in_ = points.space.n_features
