"""Documents as either a list of texts or a matrix."""

from typing import Any

import numpy as np
import scipy.sparse as sp


def n_rows(docs: Any) -> int:
    return len(docs) if isinstance(docs, list) else docs.shape[0]


def take_rows(docs: Any, rows: np.ndarray) -> Any:
    if np.array_equal(rows, np.arange(n_rows(docs))):
        return docs
    if isinstance(docs, list):
        return [docs[row] for row in rows.tolist()]
    return (docs.tocsr() if sp.issparse(docs) else docs)[rows]
