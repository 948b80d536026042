"""From a labelled corpus to a classifier that is ready to save, with a held-out score."""

import logging
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from textkin.corpus.names import listing
from textkin.corpus.table import Corpus
from textkin.errors import InputError
from textkin.evaluate.folds import assign_folds
from textkin.evaluate.significance import Ratio
from textkin.evaluate.targets import Targets, read_labels
from textkin.learn.classify.auto.ensemble import take_rows
from textkin.runtime.progress import progress
from textkin.search.copies import copy_groups

_N_FOLDS = 5

log = logging.getLogger("textkin")


@dataclass(eq=False)
class Training:
    model: Any
    rows: np.ndarray
    """The corpus's rows that have a label. The rest of the fields cover these alone."""
    labels: list[Any]
    chances: np.ndarray
    """Each row's class probabilities from a model that saw neither it nor a copy of it."""

    @property
    def is_multilabel(self) -> bool:
        return isinstance(self.labels[0], list)

    @property
    def score(self) -> float:
        """Accuracy or, with several labels a document, micro F1."""
        targets = self.model.targets_
        return Ratio.of(targets.codes, targets.decide(self.chances), np.arange(len(self.chances))).score

    def summary(self) -> str:
        size = f"{len(self.labels):,} documents"
        if self.is_multilabel:
            return f"Held-out micro F1: {self.score:.1%} on {size} with {len(self.model.classes_):,} labels."
        commonest = max(Counter(self.labels).values()) / len(self.labels)
        return (
            f"Held-out accuracy: {self.score:.1%} on {size} in {len(self.model.classes_):,} classes "
            f"(the commonest class alone: {commonest:.1%})."
        )


def train_classifier(corpus: Corpus, model: Any, seed: int = 0) -> Training:
    """Fit `model` to the labelled rows. It is cross-validated, unless it does that itself."""
    rows, labels = _labelled(corpus)
    docs = take_rows(corpus.docs, rows)
    if isinstance(docs, list) and (n_empty := sum(not text.strip() for text in docs)):
        log.warning(
            "Rows with no text can only be guessed, which lowers the score: %d of %d.", n_empty, len(docs)
        )
    model.fit(docs, labels)
    targets = model.targets_
    if hasattr(model, "validation_proba_"):
        return Training(model, rows, labels, model.validation_proba_)
    return Training(model, rows, labels, _cross_validate(model, docs, labels, targets, seed))


def _labelled(corpus: Corpus) -> tuple[np.ndarray, list[Any]]:
    if corpus.labels is None:
        raise InputError(
            f"no column holds labels; choose among {listing(corpus.columns.columns)} with --label, "
            "or for a folder put each class in a subfolder"
        )
    rows, _ = read_labels(corpus.labels, len(corpus))
    labels = take_rows(corpus.labels, rows)
    if blank := take_rows(corpus.ids, np.setdiff1d(np.arange(len(corpus)), rows)):
        log.warning(
            "Left out %d of %d rows, whose label is blank: %s.", len(blank), len(corpus), listing(blank, 5)
        )
    if not isinstance(labels[0], list):
        sizes = Counter(labels)
        if len(sizes) == 1:
            raise InputError(
                f"every document has the label {labels[0]!r:.60}; training needs two or more classes"
            )
        if len(sizes) == len(labels) > 20:
            raise InputError("every document has a different label; name the column of classes with --label")
        if lone := [label for label, size in sizes.items() if size == 1]:
            log.warning(
                "Classes with one document are hard to learn, and count as misses: %s.", listing(lone, 5)
            )
    return rows, labels


def _cross_validate(model: Any, docs: Any, labels: list[Any], targets: Targets, seed: int) -> np.ndarray:
    from sklearn.base import clone

    strata = None if targets.is_multilabel else targets.codes
    folds = assign_folds(copy_groups(docs), strata, _N_FOLDS, seed)
    if not folds.any():
        raise InputError("every document has the same text; choose another column with --text")
    chances = np.zeros((len(labels), len(targets.classes)))
    with progress("Cross-validating", folds.max() + 1) as advance:
        for fold in np.unique(folds):
            held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            fitted = clone(model).fit(take_rows(docs, rest), take_rows(labels, rest))
            learned = np.isin(targets.classes, fitted.classes_)
            chances[np.ix_(held, learned)] = fitted.predict_proba(take_rows(docs, held))
            advance()
    return chances
