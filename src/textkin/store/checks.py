"""What must hold of stored objects, above all the sizes and ranges that kernels take on trust.

NumPy checks its own indexing, so what only NumPy reads needs no check here.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.rows import MAX_COLUMNS, check_structure
from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.measures.vector import VectorMeasure
from textkin.store.classes import tag_of


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_matrix(matrix: sp.csr_array) -> None:
    require(matrix.ndim == 2 and matrix.shape[1] <= MAX_COLUMNS, "a matrix has an impossible shape")
    try:
        check_structure(matrix)
    except InputError as error:
        raise ValueError(error) from None
    require(np.isfinite(matrix.data).all(), "a matrix holds NaN or infinity")


def check_object(value: Any) -> None:
    """The object's parts have been checked already."""
    if isinstance(value, Measure):
        value.__post_init__()
    elif check := _CHECKS.get(tag_of(value) or ""):
        check(value)
    if hasattr(value, "space_"):
        _estimator(value)


def _is_vector(value: Any, dtype: type, size: int | None = None) -> bool:
    is_flat = isinstance(value, np.ndarray) and value.ndim == 1
    return is_flat and value.dtype == dtype and size in (None, len(value))


def _are_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _rows_of(matrix: Any, space: Any) -> None:
    require(tag_of(space) == "space", "rows have no space")
    require(isinstance(matrix, sp.csr_array) and matrix.dtype == np.float64, "rows are not a float matrix")
    require(matrix.shape[1] == space.n_features, "rows and their space differ in width")
    require(matrix.has_canonical_format, "a row's terms are out of order")


def _space(space: Any) -> None:
    width = space.n_features
    require(isinstance(space.measure, Measure), "a space has no measure")
    require(isinstance(width, int | np.integer) and 0 <= width <= MAX_COLUMNS, "a space has no width")
    if tag_of(space.representation) == "term-model":
        require(len(space.representation.terms) == width, "a space and its terms differ in number")
    learned = space.learned
    if type(space.measure).__module__.startswith("textkin."):
        for part in learned.values() if isinstance(learned, dict) else [learned]:
            if isinstance(part, np.ndarray):
                require(part.ndim == 1 and len(part) >= width, "a measure's statistics do not fit its terms")


def _points(points: Any) -> None:
    require(tag_of(points.space) == "space", "documents have no space")
    if isinstance(points.measure, VectorMeasure):
        _rows_of(points.features, points.space)


def _vector_centres(centres: Any) -> None:
    _rows_of(centres.matrix, centres.space)
    shares = centres.shares
    require(shares is None or _is_vector(shares, np.float64, centres.matrix.nnz), "centres lack their shares")


def _medoids(medoids: Any) -> None:
    require(tag_of(medoids.members) == "points", "medoids are not documents")


def _estimator(estimator: Any) -> None:
    """New documents are placed in `space_`, and then meet whatever else was fitted."""
    require(tag_of(estimator.space_) == "space", "an estimator has no space")
    for part in vars(estimator).values():
        part = part.members if tag_of(part) == "medoids" else part
        require(getattr(part, "space", estimator.space_) is estimator.space_, "an estimator mixes spaces")


def _weights(weights: Any) -> None:
    require(_is_vector(weights.idf, np.float64), "term weights are not a vector")


def _term_model(model: Any) -> None:
    require(_are_strings(model.terms), "terms are not strings")
    if model.weights is not None:
        require(tag_of(model.weights) == "weights", "terms have no weights")
        require(len(model.weights.idf) == len(model.terms), "terms and their weights differ in number")
    require(model.rules is None or tag_of(model.rules) == "word-rules", "terms have no word rules")


def _pipeline(pipeline: Any) -> None:
    if pipeline.memory is not None:  # it names a folder of pickles
        raise InputError("a pipeline's `memory` cannot be stored; set it to None")
    # Pipelines that share pipelines could make a few bytes stand for endless work.
    if any(tag_of(step) == "pipeline" for _, step in pipeline.steps):
        raise InputError("a pipeline within a pipeline cannot be stored; list all the steps in one")


_CHECKS: dict[str, Callable[[Any], None]] = {
    "medoids": _medoids,
    "pipeline": _pipeline,
    "points": _points,
    "space": _space,
    "term-model": _term_model,
    "vector-centres": _vector_centres,
    "weights": _weights,
}
