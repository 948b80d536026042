"""Rows for many measures from one reading of the documents."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from textkin.measures.base import Measure
from textkin.measures.fitting import fit_points, representation_for
from textkin.measures.space import Points, Space
from textkin.text.language import WordSettings
from textkin.text.model import TermModel
from textkin.text.weights import Weights


@dataclass(eq=False)
class FeatureCache:
    """Places one set of training documents, and new ones, under many measures; it counts their terms once.

    The latest measure stays fitted, so that learners which ask for it in turn share the fit.
    """

    training: Any
    others: Any
    vectorizer: Any
    n_jobs: int | None
    labels: np.ndarray | None = None
    """Of the training documents, for a measure that learns from labels."""
    seconds: float = 0.0
    """What the latest measure took to fit."""
    _read: dict[str, tuple[Points, Any]] = field(default_factory=dict)
    _latest: tuple[Space, Any, Any] | None = None

    def __call__(self, measure: Measure) -> tuple[Points, Points]:
        if self._latest is None or self._latest[0].measure != measure:
            labels = self.labels if measure.learns_from_labels else None
            training, others = self._features(measure, labels is not None)
            started = time.perf_counter()
            self._latest = training.under(measure, labels).space, training.features, others
            self.seconds = time.perf_counter() - started
        space, features, others = self._latest
        return Points(space, features), Points(space, others)

    def _features(self, measure: Measure, labelled: bool) -> tuple[Points, Any]:
        is_text = isinstance(self.training, np.ndarray)
        wanted = representation_for(measure, is_text, self.vectorizer, self.n_jobs, labelled)
        if isinstance(wanted, TermModel):
            counting = replace(wanted, weighting="tf", norm=None)
            counts, other_counts = self._place(repr(counting), "cosine", counting)
            weights = Weights.fit(counts.features, wanted.weighting, wanted.norm)
            rows, others = (weights.apply(part, self.n_jobs) for part in (counts.features, other_counts))
            return Points(replace(counts.space, representation=None), rows), others
        if wanted is not None and isinstance(self.vectorizer, WordSettings | None):
            return self._place(repr(measure), measure, self.vectorizer)  # a representation of its own
        training, others = self._place("", "cosine", self.vectorizer)
        for features in (training.features, others) if wanted is not None else ():
            measure.read_matrix(features)  # it may refuse negative values
        return training, others

    def _place(self, key: str, measure: Measure | str, vectorizer: Any) -> tuple[Points, Any]:
        if key not in self._read:
            points = fit_points(self.training, measure, vectorizer, self.n_jobs)
            others = points[:0] if self.others is None else points.space.encode(self.others)
            self._read[key] = points, others.features
        return self._read[key]
