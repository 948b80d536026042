"""`nearest` and `pairs` with `client=`: a Dask client, or a scheduler's address, that does the work."""

from typing import Any

import numpy as np

from textkin import distributed
from textkin.engine.results import Neighbors, Pairs
from textkin.measures.base import Measure
from textkin.runtime.settings import check_number, check_whole
from textkin.search import neighbors


def nearest(
    docs: Any,
    queries: Any = None,
    k: int = 10,
    measure: str | Measure = "cosine",
    *,
    vectorizer: Any = None,
    n_jobs: int | None = None,
    client: Any = None,
) -> Neighbors:
    if client is None:
        return neighbors.nearest(docs, queries, k, measure, vectorizer=vectorizer, n_jobs=n_jobs)
    k = check_whole("k", k)
    with distributed.connect(client) as workers:
        spread = distributed.fit_spread(workers, docs, measure, vectorizer, n_jobs)
        if queries is not None:
            queries = distributed.spread(workers, queries, spread.measure.read_matrix)
        neighbors.check_size(len(spread if queries is None else queries), k, "lower k")
        lists = workers.results(distributed.nearest_by_part(spread, queries, k))
        return Neighbors(*map(np.concatenate, zip(*lists, strict=True)))


def pairs(
    docs: Any,
    threshold: float = 0.8,
    measure: str | Measure = "cosine",
    *,
    vectorizer: Any = None,
    n_jobs: int | None = None,
    client: Any = None,
) -> Pairs:
    if client is None:
        return neighbors.pairs(docs, threshold, measure, vectorizer=vectorizer, n_jobs=n_jobs)
    threshold = check_number("threshold", threshold)
    with distributed.connect(client) as workers:
        spread = distributed.fit_spread(workers, docs, measure, vectorizer, n_jobs)
        found = workers.results(distributed.pairs_by_part(spread, threshold))
        return Pairs(*map(np.concatenate, zip(*found, strict=True)))


nearest.__doc__, pairs.__doc__ = neighbors.nearest.__doc__, neighbors.pairs.__doc__
