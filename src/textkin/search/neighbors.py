"""Documents and a measure in, scores out.

`docs` is a sequence of strings, what `read` returns, or a matrix. Texts get the representation that suits
the measure unless `vectorizer` says otherwise; a matrix's rows are used as they are.
"""

from typing import Any

import numpy as np

from textkin.engine.results import Neighbors, Pairs
from textkin.errors import InputError
from textkin.measures.fitting import fit_points
from textkin.measures.space import Points
from textkin.runtime.settings import check_number, check_whole

MAX_SCORES = 2**32


def _place(
    corpus: Any, queries: Any, measure: Any, vectorizer: Any, n_jobs: int | None
) -> tuple[Points, Any]:
    points = fit_points(corpus, measure, vectorizer, n_jobs)
    return points, None if queries is None else points.space.encode(queries, keep_unseen=True)


def check_size(n_rows: int, n_columns: int, advice: str) -> None:
    if n_rows * n_columns > MAX_SCORES:
        raise InputError(f"{n_rows:,} x {n_columns:,} scores is past the limit of {MAX_SCORES:,}; {advice}")


def pairwise(
    docs: Any,
    others: Any = None,
    measure: Any = "cosine",
    *,
    vectorizer: Any = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Every score, in the measure's own units: a row per document and a column per other.

    The rows are the queries: vocabulary, idf and σ come from `others` when it is given.
    """
    collection, asked = (docs, None) if others is None else (others, docs)
    corpus, queries = _place(collection, asked, measure, vectorizer, n_jobs)
    check_size(len(corpus if queries is None else queries), len(corpus), "use nearest or pairs")
    return corpus.block(queries)


def nearest(
    docs: Any,
    queries: Any = None,
    k: int = 10,
    measure: Any = "cosine",
    *,
    vectorizer: Any = None,
    n_jobs: int | None = None,
) -> Neighbors:
    """The k closest of `docs` to each query, best first; ties go to the lower row.

    Without queries, each document is one, and is left out of its own list. An empty document matches
    nothing, and a similarity of 0 is no match: short lists end in index -1 and score NaN.
    """
    k = check_whole("k", k)
    corpus, asked = _place(docs, queries, measure, vectorizer, n_jobs)
    check_size(len(corpus if asked is None else asked), k, "lower k")
    return corpus.nearest(asked, k)


def pairs(
    docs: Any,
    threshold: float = 0.8,
    measure: Any = "cosine",
    *,
    vectorizer: Any = None,
    n_jobs: int | None = None,
) -> Pairs:
    """Each pair left < right whose similarity is at least `threshold`, or whose distance is at most that.

    What is no match in `nearest` is no pair. Under an asymmetric measure, left is the query.
    """
    threshold = check_number("threshold", threshold)
    return fit_points(docs, measure, vectorizer, n_jobs).within(threshold=threshold)
