"""Fitted measures, the documents placed under them, and centres."""

from typing import Any

import numpy as np

from textkin.measures.base import Measure
from textkin.measures.vector import VectorMeasure
from textkin.store.checks import are_below, check_rows, is_vector, require
from textkin.store.registry import State, from_version_1, register, tag_of
from textkin.text.matrices import MAX_COLUMNS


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
        check_rows(features.words, space.n_features, len(features.sentences))
        require(are_below(features.sentences.ids, space.n_features), "a sentence has an unknown word")
    elif tag_of(space.representation) == "concept-model":
        require(tag_of(features) == "layer-rows", "documents lack their layers")
        for rows, layer in zip(features.layers, space.representation.layers, strict=True):
            check_rows(rows, len(layer.terms), len(points))
    else:
        check_rows(features, space.n_features)
    if isinstance(space.measure, VectorMeasure):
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


register("medoids", "textkin.measures.centres:Medoids", members="points")
register("neighbors-transformer", "textkin.learn.transformer:NeighborsTransformer")
register("pipeline", "sklearn.pipeline:Pipeline", _pipeline)
register("points", "textkin.measures.space:Points", _points, space="space")
register("sentence-vectors", "textkin.measures.embedding:SentenceVectors")
register("space", "textkin.measures.space:Space", _space)
register("vector-centres", "textkin.measures.centres:VectorCentres", _vector_centres, space="space")
