"""The score that ranks clusterings when there are no true labels."""

from typing import Any

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from textkin.errors import InputError
from textkin.evaluate.cohesion import ensemble_codes
from textkin.evaluate.distinct import distinct, rereadable
from textkin.measures.fitting import fit_points
from textkin.text.inputs import is_text
from textkin.text.matrices import as_matrix
from textkin.text.model import TermModel

N_NEIGHBORS = 30


def neighbor_agreement(docs: Any, labelings: Any, *, n_jobs: int | None = None) -> np.ndarray:
    """For each labelling, the NMI between the documents' clusters and those of their neighbours, 0 to 1.

    It is a proxy for NMI against true labels. To rank measures, cluster the same documents into the same
    number of clusters under each, then make one call with the raw texts or matrix and all the labellings:

        scores = neighbor_agreement(docs, [KMeans(k, measure).fit_predict(docs) for measure in measures])

    Higher is better. Scores are comparable only on the same documents and for about as many clusters.

    One graph judges all: each distinct document's 30 nearest (a tenth of a small collection) by cosine, on
    sublinear TF-IDF for texts or counts, and on any other matrix as it is. Noise is one more cluster.
    """
    docs, codes = rereadable(docs), ensemble_codes(labelings)
    links, n_docs = neighbor_links(docs, n_jobs)
    if len(codes) != n_docs:
        raise InputError(f"there are {n_docs} documents, but each labelling has {len(codes)} labels")
    return np.array([agreement(links, labels) for labels in codes.T])


def neighbor_links(docs: Any, n_jobs: int | None) -> tuple[np.ndarray, int]:
    """That graph, as a row of sources and a row of targets; and the number of documents."""
    weighting: TermModel | None = TermModel("sublinear", "l2", "auto", "auto", n_jobs=n_jobs)
    if not is_text(docs):
        docs = as_matrix(docs)
        weighting = None if ((docs.data < 0) | (docs.data % 1 != 0)).any() else TermModel("sublinear", "l2")
    points, _, places = distinct(fit_points(docs, "cosine", weighting, n_jobs), docs)
    groups, firsts = np.unique(places, return_index=True)
    neighbors = points.nearest(k=int(np.clip(len(points) // 10, 1, N_NEIGHBORS))).indices
    return firsts[groups >= 0][as_links(neighbors)], len(places)


def as_links(neighbors: np.ndarray) -> np.ndarray:
    return np.array([np.nonzero(neighbors >= 0)[0], neighbors[neighbors >= 0]])


def agreement(links: np.ndarray, labels: np.ndarray) -> float:
    """The NMI between the labels at the two ends of the links. One cluster says nothing, and scores 0."""
    sources, targets = labels[links]
    return float(normalized_mutual_info_score(sources, targets)) if len(np.unique(sources)) > 1 else 0.0
