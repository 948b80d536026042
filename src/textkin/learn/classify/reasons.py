"""The terms and the training rows behind a plain classifier's predictions."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.rows import per_entry
from textkin.learn.answers import N_EXAMPLES, N_TERMS, Reasons
from textkin.measures.space import Points

_N_SEARCHED = 50


def find_reasons(model: Any, docs: Points, classes: np.ndarray) -> Reasons:
    """A learner that keeps its training documents names the closest of the class, and the heaviest terms
    shared with those. Any other names the terms that weigh most in the class's prototype or coefficients.
    """
    examples: list[list[int]] = [[] for _ in classes]
    if hasattr(model, "points_"):
        nearest = model.points_.nearest(docs, min(_N_SEARCHED, len(model.points_))).indices
        agrees = model.targets_.indicator[nearest, classes[:, None]] & (nearest >= 0)
        examples = [rows[kept][:N_EXAMPLES].tolist() for rows, kept in zip(nearest, agrees, strict=True)]
    parts = _term_parts(model, docs, classes, examples)
    if parts is None:
        return [([], rows) for rows in examples]
    representation = docs.space.representation
    terms, readable = getattr(representation, "terms", None), getattr(representation, "readable", str)
    reasons = []
    for entries, rows in zip(map(slice, parts.indptr, parts.indptr[1:]), examples, strict=True):
        weights, columns = parts.data[entries], parts.indices[entries]
        best = columns[np.argsort(-weights, kind="stable")[: min(N_TERMS, np.count_nonzero(weights > 0))]]
        reasons.append(([readable(terms[column]) if terms else f"x{column}" for column in best], rows))
    return reasons


def _term_parts(model: Any, docs: Points, classes: np.ndarray, examples: list[list[int]]) -> Any:
    """Each stored term's weight times its weight on the class's side; None where there are no terms."""
    rows = docs.features
    if not sp.issparse(rows) or not docs.measure.has_terms:
        return None
    if docs.measure.has_term_vectors:
        return _learned_parts(model, docs, classes, examples)
    if hasattr(model, "points_"):
        starts = np.cumsum([0, *map(len, examples)])
        chosen = np.ones(starts[-1]), np.array([row for some in examples for row in some], np.int64), starts
        return rows.multiply(sp.csr_array(chosen, (len(docs), len(model.points_))) @ model.points_.features)
    if hasattr(model, "centres_"):
        centres = model.centres_
        side = centres.members.features if hasattr(centres, "members") else centres.matrix
    else:
        side = model.weights_ - model.weights_.mean(axis=0) * (not model.targets_.is_multilabel)
    parts = rows.copy()
    if parts.nnz:
        parts.data *= side[per_entry(rows, classes), rows.indices]
    return parts


def _learned_parts(model: Any, docs: Any, classes: np.ndarray, examples: list[list[int]]) -> Any:
    """The features are raw counts, stop words included. A term counts by how far it points to the class."""
    weights, vectors = docs.space.learned.weights, docs.space.learned.vectors
    if hasattr(model, "points_"):
        nearest = model.points_.features[[some[0] if some else 0 for some in examples]]
        side = vectors.encode(weights.apply(nearest))
    else:
        side = vectors.encode(model.centres_.matrix)[classes]
    parts = weights.apply(docs.features)
    parts.data *= np.vecdot(vectors.of_terms(parts.indices), side[per_entry(parts, np.arange(len(docs)))])
    return parts
