"""A collection's distinct documents, so that work on pairs does not grow with the number of copies."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.evaluate.labels import plain_codes
from textkin.measures.space import Points, unwrap
from textkin.search.copies import identical_groups
from textkin.text.inputs import as_texts, is_missing


class Distinct(NamedTuple):
    points: Points
    """The first of each set of copies, in order, without the blank ones."""
    counts: np.ndarray
    places: np.ndarray
    """Each document's row in `points`, or -1 if it is blank."""

    def spread(self, labels: np.ndarray) -> np.ndarray:
        """From a label for each distinct document to one for every document."""
        return np.append(labels, -1).astype(np.int64)[self.places]

    def by_cluster(self, labels: Any) -> tuple[np.ndarray, sp.csr_array]:
        """The clusters' labels, and how often each cluster (row) holds each distinct document (column)."""
        clusters, codes = cluster_codes(labels, len(self.places))
        kept = (codes >= 0) & (self.places >= 0)
        used, codes = np.unique(codes[kept], return_inverse=True)
        entries = np.ones(len(codes)), (codes, self.places[kept])
        return clusters[used], sp.csr_array(entries, (len(used), len(self.points)))


def cluster_codes(labels: Any, n_docs: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, and each document's place among them. -1, None and NaN mean no cluster: -1."""
    coded = plain_codes(labels)
    values = coded[0] if coded else np.asarray(labels, None if hasattr(labels, "dtype") else object)
    if (shape := (coded[1] if coded else values).shape) != (n_docs,):
        raise InputError(f"expected a label for each of {n_docs} documents; got shape {shape}")
    kept = ~is_missing(values)
    kept[kept] = values[kept] != -1
    codes = np.full(len(values), -1)
    clusters, codes[kept] = np.unique(np.array(values[kept].tolist()), return_inverse=True)
    return clusters, codes[coded[1]] if coded else codes


def rereadable(docs: Any) -> Any:
    return list(docs) if isinstance(docs, Iterator) else unwrap(docs)


def distinct(points: Points, docs: Any) -> Distinct:
    """Copies have equal rows or, where the features are no matrix, equal texts in `docs`."""
    if sp.issparse(points.features):
        groups = identical_groups(points.features)
    elif points.space.from_text and not isinstance(docs, Points):
        seen: dict[str, int] = {}
        groups = np.array([seen.setdefault(text, len(seen)) for text in as_texts(docs)], np.int64)
    else:
        groups = np.arange(len(points))
    kept, places = np.flatnonzero(~points.blank), np.full(len(points), -1)
    _, firsts, places[kept], counts = np.unique(groups[kept], True, True, True)
    return Distinct(points if len(firsts) == len(points) else points[kept[firsts]], counts, places)
