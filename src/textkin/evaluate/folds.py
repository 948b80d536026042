"""Splits of the rows that keep copies of one document together."""

import unicodedata
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp


def copy_groups(docs: Any) -> np.ndarray:
    """A number per document, shared by copies: equal CSR rows, or texts equal but for case and spacing.

    Empty documents are copies of nothing.
    """
    if sp.issparse(docs):
        starts, terms, values = docs.indptr.tolist(), docs.indices.data, docs.data.data  # quick to slice
        keys: Any = (terms[a:b].tobytes() + values[a:b].tobytes() for a, b in pairwise(starts))
    else:
        keys = ("".join(unicodedata.normalize("NFKC", text).casefold().split()) for text in docs)
    first: dict[Any, int] = {}
    return np.array([first.setdefault(key or row, len(first)) for row, key in enumerate(keys)], np.int64)


def assign_folds(groups: np.ndarray, strata: np.ndarray | None, n_folds: int, seed: int) -> np.ndarray:
    """A fold number per row. A group stays whole, and each stratum is dealt evenly round the folds.

    scikit-learn's StratifiedGroupKFold refuses small classes and takes minutes on 100,000 groups.
    """
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first_rows))
    if strata is not None:
        order = order[np.argsort(strata[first_rows][order], kind="stable")]
    folds = np.empty(len(order), np.int64)
    folds[order] = np.arange(len(order)) % n_folds
    return folds[group_of_row]
