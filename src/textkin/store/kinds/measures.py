"""Fitted measures, the documents placed under them, and centres."""

from typing import Any

import numpy as np

from textkin.engine.intrinsics import LANES
from textkin.measures.base import Measure
from textkin.store.checks import are_below, check_rows, is_vector, require
from textkin.store.registry import State, from_version_1, register, tag_of
from textkin.text.matrices import MAX_COLUMNS


def _space(space: Any) -> None:
    measure, representation, width = space.measure, space.representation, space.n_features
    require(isinstance(measure, Measure), "a space has no measure")
    require(isinstance(width, int | np.integer) and 0 <= width <= MAX_COLUMNS, "a space has no width")
    if representation is None or tag_of(representation) in ("term-model", "layer"):
        is_suited = measure.sums_terms or measure.takes_rows
    else:
        is_suited = type(representation) is type(measure.representation(None))
    require(is_suited, "a measure has another's representation")
    require(representation is None or len(representation.terms) == width, "a space miscounts its terms")
    require(
        measure.has_term_vectors == (tag_of(space.learned) == "term-statistics"),
        "a measure lacks its vectors",
    )
    if measure.has_term_vectors:
        learned = space.learned
        require(learned.vectors.columns.max(initial=-1) < width, "a term vector has no term")
        for weights in (learned.weights,) if measure.symmetric else (learned.weights, learned.bm25):
            require(tag_of(weights) == "weights" and len(weights.idf) == width, "a measure lacks its weights")


def _term_vectors(learned: Any) -> None:
    columns, vectors = learned.columns, learned.vectors
    require(is_vector(columns, np.int64) and are_below(columns, MAX_COLUMNS), "term vectors lack their terms")
    is_table = isinstance(vectors, np.ndarray) and vectors.dtype == np.float16 and vectors.ndim == 2
    require(is_table and len(vectors) == len(columns), "terms lack their vectors")
    require(0 < learned.width <= 2**10 and learned.width % LANES == 0, "term vectors have an unknown width")
    require(np.isfinite(vectors).all(), "a term vector is not finite")


def _learned_centres(centres: Any) -> None:
    _vector_centres(centres)
    require(centres.space.measure.has_term_vectors, "centres have another measure's space")


def _points(points: Any) -> None:
    features, space = points.features, points.space
    if tag_of(space.representation) == "phrase-model":
        require(tag_of(features) == "phrase-rows", "documents lack their sentences")
        check_rows(features.words, space.n_features, len(features.sentences))
        require(are_below(features.sentences.ids, space.n_features), "a sentence has an unknown word")
    elif tag_of(space.representation) == "concept-model":
        require(tag_of(features) == "layer-rows", "documents lack their layers")
        for rows, layer in zip(features.layers, space.representation.layers, strict=True):
            check_rows(rows, len(layer.terms), len(points))
    else:
        check_rows(features, space.n_features)
    if space.measure.sums_terms:
        require(points.rows.values.shape == (features.nnz,), "a measure's statistics do not fit its rows")


def _vector_centres(centres: Any) -> None:
    check_rows(centres.matrix, centres.space.n_features)
    shares = centres.shares
    require(shares is None or is_vector(shares, np.float64, centres.matrix.nnz), "centres lack their shares")


@from_version_1("sentence-vectors")
def _sentence_vectors(state: State) -> State:
    return state | {"revision": None, "full_config": False}


def _pipeline(pipeline: Any) -> None:
    require(pipeline.memory is None, "a pipeline's memory must be None")  # it would name a folder of pickles


register("learned-centres", "textkin.measures.learned:LearnedCentres", _learned_centres, space="space")
register("medoids", "textkin.measures.centres:Medoids", members="points")
register("neighbors-transformer", "textkin.learn.transformer:NeighborsTransformer")
register("pipeline", "sklearn.pipeline:Pipeline", _pipeline)
register("points", "textkin.measures.space:Points", _points, space="space")
register("sentence-vectors", "textkin.measures.embedding:SentenceVectors")
register("space", "textkin.measures.space:Space", _space)
register("term-statistics", "textkin.measures.learned:TermStatistics", vectors="term-vectors")
register("term-vectors", "textkin.measures.term_vectors:TermVectors", _term_vectors)
register("vector-centres", "textkin.measures.centres:VectorCentres", _vector_centres, space="space")
