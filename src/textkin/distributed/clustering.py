"""k-means and its clusters' names, for documents that are on the workers."""

from typing import Any

import numpy as np

from textkin.distributed.folder import FolderDocuments
from textkin.distributed.points import fit_spread
from textkin.distributed.workers import Workers
from textkin.engine.groups import group_members
from textkin.learn.cluster.grouping import Grouping, from_clusterer
from textkin.learn.cluster.naming import naming_sample


def fit_clusterer(workers: Workers, model: Any, docs: Any) -> Grouping:

    points = fit_spread(workers, docs, model.measure, model.vectorizer, model.n_jobs)
    labels = model.fit(points).labels_
    if not points.space.from_text:
        model.n_features_in_ = points.space.n_features
    if isinstance(docs, FolderDocuments):  # names come from a sample, so only its texts are fetched
        members = group_members(labels, labels.max() + 1)
        samples = [naming_sample(docs.lengths.__getitem__, rows, len(members))[:2] for rows in members]
        rows = np.unique(np.concatenate([labels[:0], *(rows for sample in samples for rows in sample)]))
        texts = np.full(len(docs), "", object)
        texts[rows] = docs.take(rows)
        docs = texts.tolist()
    return from_clusterer(model, docs, points)
