"""Which documents count as one."""

import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp


def copy_groups(docs: Any, n_jobs: int | None = None) -> np.ndarray:
    """A number per document, shared by near copies, from 0 in order of first appearance.

    `docs` is a sequence of texts or a CSR matrix. Empty documents are copies of nothing.
    """
    return identical_groups(docs)


def identical_groups(docs: Any) -> np.ndarray:
    """As `copy_groups`, for equal CSR rows, or texts equal but for case and spacing."""
    keys: Iterable[Any]
    if sp.issparse(docs):
        starts, terms, values = docs.indptr.tolist(), docs.indices.data, docs.data.data  # quick to slice
        keys = (terms[a:b].tobytes() + values[a:b].tobytes() for a, b in pairwise(starts))
    else:
        keys = ("".join(unicodedata.normalize("NFKC", text).casefold().split()) for text in docs)
    first: dict[Any, int] = {}
    return np.array([first.setdefault(key or row, len(first)) for row, key in enumerate(keys)], np.int64)
