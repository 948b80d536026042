"""Clusters as connected groups of core documents, which DBSCAN and shared neighbours both seek."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components


def components(n: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    graph = sp.csr_array((np.ones(len(left), bool), (left, right)), (n, n))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def in_order_of_appearance(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 by their first members. -1 stays."""
    numbered, kept = np.full(len(labels), -1), labels >= 0
    _, firsts, groups = np.unique(labels[kept], return_index=True, return_inverse=True)
    numbered[kept] = firsts.argsort().argsort()[groups]
    return numbered


def core_groups(links: np.ndarray, counts: np.ndarray, min_samples: int) -> np.ndarray:
    """The connected group of each core document, and -1 for the others.

    Row i of `links` lists the documents within reach of i, and -1s. Document i stands for counts[i] copies.
    """
    is_core = counts + np.append(counts, 0)[links].sum(axis=1) >= min_samples
    rows, places = np.nonzero(is_core[:, None] & np.append(is_core, False)[links])
    return np.where(is_core, components(len(links), rows, links[rows, places]), -1)


def with_borders(groups: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Labels from `core_groups`: another document joins the first cluster that it links to."""
    labels = in_order_of_appearance(groups)
    return np.where(labels >= 0, labels, first_linked(labels, links))


def first_linked(labels: np.ndarray, links: np.ndarray) -> np.ndarray:
    """The lowest label other than -1 among each row's links, or -1."""
    return np.append(labels, -1).astype(np.uint64)[links].min(axis=1).astype(np.int64)  # -1 wraps to the top
