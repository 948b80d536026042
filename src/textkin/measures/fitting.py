"""Fit a measure to training documents."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from textkin.errors import InputError, option
from textkin.measures.base import Measure
from textkin.measures.lookup import get_measure
from textkin.measures.space import Points, Space, TransformerRows, unwrap
from textkin.runtime.threads import thread_count
from textkin.text.inputs import as_texts, is_text
from textkin.text.language import WordSettings
from textkin.text.model import TermModel


def representation_for(
    measure: Measure,
    from_text: bool,
    vectorizer: Any,
    n_jobs: int | None,
    labelled: bool = False,
    texts: Any = None,
) -> Any:
    if vectorizer is None:
        if not from_text:
            return None
        return measure.labelled_representation(n_jobs, texts) if labelled else measure.representation(n_jobs)
    if isinstance(vectorizer, WordSettings):
        model = representation_for(measure, from_text, None, n_jobs, labelled, texts)
        reader: Any = getattr(model, "words", model)  # a model of phrases or topics holds one of words
        if hasattr(reader, "word_settings"):
            reader.word_settings = vectorizer
        elif vectorizer.ignore:
            cause = f"{measure} does not compare words" if from_text else "a matrix has no words"
            raise InputError(f"{cause}, so it takes no {option('ignore')}")
        return model
    if not measure.takes_rows:
        raise InputError(f"{measure} has a representation of its own, so it takes no vectorizer")
    if isinstance(vectorizer, TermModel):
        return replace(vectorizer)
    return (
        vectorizer.term_model() if hasattr(vectorizer, "term_model") else TransformerRows(vectorizer, measure)
    )


def fit_points(
    docs: Any,
    measure: Any,
    vectorizer: Any = None,
    n_jobs: int | None = None,
    labels: np.ndarray | None = None,
) -> Points:
    """Fit a measure to documents. `Points` under it pass through, so that learners can share their index.

    `labels`, for a measure that `learns_from_labels`, has a class number for each document, or -1 where
    there is none; or a boolean row of classes for each.
    """
    if isinstance(docs, Points):
        _check_passing(docs, measure, vectorizer)
        return docs
    if n_jobs is not None:
        thread_count(n_jobs)
    measure, docs = copy.copy(get_measure(measure)), unwrap(docs)
    from_text = is_text(docs)
    features: Any = as_texts(docs) if from_text else measure.read_matrix(docs)
    representation = representation_for(measure, from_text, vectorizer, n_jobs, labels is not None, features)
    if representation is not None:
        features = representation.fit_transform(features)
    if labels is not None and len(labels := np.asarray(labels)) != features.shape[0]:
        raise InputError(f"there are {len(labels):,} labels for {features.shape[0]:,} documents")
    learned = measure.fit(features, labels, n_jobs)
    return Points(Space(measure, representation, from_text, features.shape[1], learned, n_jobs), features)


def _check_passing(points: Points, measure: Any, vectorizer: Any) -> None:
    if (measure := get_measure(measure)) != points.measure:
        raise InputError(
            f"these Points are under {points.measure}, not {measure}; name that measure, or pass the documents"
        )
    if vectorizer is not None and vectorizer != WordSettings():
        raise InputError(
            "these Points have their rows already, so they take no vectorizer; pass the documents"
        )
