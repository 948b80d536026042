"""What must hold of stored objects, above all the sizes and ranges that kernels take on trust.

NumPy checks its own indexing, so what only NumPy reads needs no check here.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.measures.topic_map import MAX_TOPICS
from textkin.measures.vector import VectorMeasure
from textkin.runtime.settings import check_whole
from textkin.store.classes import tag_of
from textkin.store.records import record_fault
from textkin.text.matrices import MAX_COLUMNS, check_structure

# The class of each part whose output reaches a kernel.
_PARTS = {
    "concept-model": {"rules": "word-rules"},
    "kernel-ridge-member": {"points": "points"},
    "medoids": {"members": "points"},
    "neighbours-member": {"points": "points"},
    "node-model": {"words": "sentence-model", "sentences": "sentences"},
    "phrase-model": {"words": "sentence-model"},
    "phrase-rows": {"sentences": "sentences"},
    "points": {"space": "space"},
    "sentence-model": {"rules": "word-rules"},
    "topic-model": {"words": "sentence-model"},
    "vector-centres": {"space": "space"},
}
_FITTED_PARTS = {"points_": "points", "targets_": "targets"}
_LIST_LENGTHS = ("n_neighbors", "n_neighbors_", "min_samples", "min_samples_")


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


@contextmanager
def _as_faults() -> Iterator[None]:
    """The library's own checks blame the user's input; here the file is at fault."""
    try:
        yield
    except InputError as error:
        raise ValueError(error) from None


def check_matrix(matrix: sp.csr_array) -> None:
    require(matrix.ndim == 2 and matrix.shape[1] <= MAX_COLUMNS, "a matrix has an impossible shape")
    with _as_faults():
        check_structure(matrix)
    require(np.isfinite(matrix.data).all(), "a matrix holds NaN or infinity")


def check_object(value: Any) -> None:
    """Raise ValueError for a fault. The object's parts have been checked already."""
    tag = tag_of(value) or ""
    for name, wanted in _PARTS.get(tag, {}).items():
        require(tag_of(getattr(value, name)) == wanted, f"a {tag} lacks its {name}")
    if fault := record_fault(value, tag):
        raise ValueError(fault)
    with _as_faults():
        if isinstance(value, Measure):
            value.__post_init__()
        if tag in _CHECKS:
            _CHECKS[tag](value)
        if "space_" in vars(value):
            _estimator(value)


def _is_vector(value: Any, dtype: type, size: int | None = None) -> bool:
    is_flat = isinstance(value, np.ndarray) and value.ndim == 1
    return is_flat and value.dtype == dtype and size in (None, len(value))


def _are_below(numbers: np.ndarray, limit: int) -> bool:
    return not len(numbers) or (numbers.min() >= 0 and numbers.max() < limit)


def _rows(matrix: Any, width: int, height: int | None = None) -> None:
    require(isinstance(matrix, sp.csr_array) and matrix.dtype == np.float64, "rows are not a float matrix")
    require(matrix.shape[1] == width and height in (None, matrix.shape[0]), "rows have the wrong shape")
    require(matrix.has_canonical_format, "a row's terms are out of order")


def _space(space: Any) -> None:
    measure, representation, width = space.measure, space.representation, space.n_features
    require(isinstance(measure, Measure), "a space has no measure")
    require(isinstance(width, int | np.integer) and 0 <= width <= MAX_COLUMNS, "a space has no width")
    if representation is None or tag_of(representation) in ("term-model", "layer"):
        is_suited = isinstance(measure, VectorMeasure) or measure.takes_rows
    else:
        is_suited = type(representation) is type(measure.representation(None))
    require(is_suited, "a measure has another's representation")
    require(representation is None or len(representation.terms) == width, "a space miscounts its terms")


def _points(points: Any) -> None:
    features, space = points.features, points.space
    if tag_of(space.representation) == "phrase-model":
        require(tag_of(features) == "phrase-rows", "documents lack their sentences")
        _rows(features.words, space.n_features, len(features.sentences))
        require(_are_below(features.sentences.ids, space.n_features), "a sentence has an unknown word")
    elif tag_of(space.representation) == "concept-model":
        require(tag_of(features) == "layer-rows", "documents lack their layers")
        for rows, layer in zip(features.layers, space.representation.layers, strict=True):
            _rows(rows, len(layer.terms), len(points))
    else:
        _rows(features, space.n_features)
    if isinstance(space.measure, VectorMeasure):
        require(points.rows.values.shape == (features.nnz,), "a measure's statistics do not fit its rows")


def _vector_centres(centres: Any) -> None:
    _rows(centres.matrix, centres.space.n_features)
    shares = centres.shares
    require(shares is None or _is_vector(shares, np.float64, centres.matrix.nnz), "centres lack their shares")


def _estimator(estimator: Any) -> None:
    """New documents are placed in `space_`, and then meet whatever else was fitted."""
    state = vars(estimator)
    require(tag_of(estimator.space_) == "space", "an estimator has no space")
    for part in state.values():
        part = part.members if tag_of(part) == "medoids" else part
        require(getattr(part, "space", estimator.space_) is estimator.space_, "an estimator mixes spaces")
    for name, wanted in _FITTED_PARTS.items():
        require(name not in state or tag_of(state[name]) == wanted, f"an estimator lacks its {name}")
    # A kernel's list of neighbours needs room for one.
    if "points_" in state:
        require(len(estimator.points_) or state.get("is_empty_"), "an estimator has no documents")
    for name in _LIST_LENGTHS:
        if state.get(name) is not None:
            check_whole(name, state[name])


def _term_model(model: Any) -> None:
    if model.weights is not None:
        require(len(model.weights.idf) == len(model.terms), "terms and their weights differ in number")


def _targets(targets: Any) -> None:
    """Votes are tallied in an array as long as the highest code."""
    codes, n_classes = targets.codes, len(targets.classes)
    fits = codes.shape[1] == n_classes if targets.is_multilabel else _are_below(codes, n_classes)
    require(fits, "a document has an unknown label")


def _sentences(sentences: Any) -> None:
    starts = sentences.sentence_starts
    require(_is_vector(sentences.ids, np.int32), "words are not numbered")
    require(
        _is_vector(starts, np.int64) and _is_vector(sentences.doc_starts, np.int64), "sentences lack starts"
    )
    require(_is_vector(sentences.levels, np.float64, len(starts) - 1), "sentences lack their levels")
    sentences.check()
    require(sentences.lengths.all(), "a sentence is empty")


def _node_model(model: Any) -> None:
    require(_are_below(model.sentences.ids, len(model.words.terms)), "a sentence has an unknown word")
    require(_is_vector(model.idf, np.float64, len(model.states)), "phrases lack their weights")


def _histogram_clusters(rule: Any) -> None:
    arrays = rule.sizes, rule.close_pairs, rule.starts, rule.clusters
    require(all(_is_vector(array, np.int64) for array in arrays), "clusters are not numbered")
    starts = rule.starts[: check_whole("n_docs", rule.n_docs, 0) + 1]
    is_ordered = len(starts) > rule.n_docs and starts[0] == 0 and (starts[1:] >= starts[:-1]).all()
    require(is_ordered and starts[-1] <= len(rule.clusters), "memberships lie outside their list")
    require(_are_below(rule.clusters[: starts[-1]], len(rule.sizes)), "a document is in an unknown cluster")


_CHECKS: dict[str, Callable[[Any], None]] = {
    "histogram-clusters": _histogram_clusters,
    "neighbours-member": lambda member: require(len(member.points), "a member has no documents"),
    "node-model": _node_model,
    # It would name a folder of pickles.
    "pipeline": lambda pipeline: require(pipeline.memory is None, "a pipeline's memory must be None"),
    "points": _points,
    "run-counter": lambda counter: require(_is_vector(counter.keys, np.uint64), "runs lack their keys"),
    "sentences": _sentences,
    "space": _space,
    "targets": _targets,
    "term-model": _term_model,
    "topic-model": lambda model: require(model.n_topics <= MAX_TOPICS, "there are too many topics"),
    "vector-centres": _vector_centres,
    "weights": lambda weights: require(_is_vector(weights.idf, np.float64), "term weights are not a vector"),
}
