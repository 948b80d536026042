"""The rows that a comparison uses, and how they are split into rounds."""

import logging
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from textkin.errors import InputError
from textkin.evaluate.folds import assign_folds
from textkin.evaluate.targets import Targets, read_labels
from textkin.measures.space import unwrap
from textkin.search.copies import copy_groups
from textkin.text.inputs import as_texts, is_missing, is_text
from textkin.text.matrices import as_matrix

log = logging.getLogger("textkin")

MAX_CLUSTERED = 10_000
MAX_TUNED = 2_000
_FEWEST_DOCUMENTS = 4
_IS_TEST = dict.fromkeys(["train", "training", "val", "valid", "validation", "dev"], False) | dict.fromkeys(
    ["test", "testing"], True
)

Round = tuple[np.ndarray, np.ndarray]
"""The rows to learn or tune on, and the rows to score."""


@dataclass(eq=False)
class Dataset:
    docs: Any
    """An object array of texts, or a CSR matrix."""
    ids: np.ndarray
    targets: Targets | None
    groups: np.ndarray
    is_test: np.ndarray | None

    @classmethod
    def of(cls, docs: Any, labels: Any, split: Any) -> Self:
        corpus = docs if unwrap(docs) is not docs else None
        labels = corpus.labels if corpus and labels is None else labels
        if isinstance(split, str) and corpus:
            split = corpus.column(split).to_list()
        docs = unwrap(docs)
        docs = np.array(as_texts(docs), dtype=object) if is_text(docs) else as_matrix(docs)
        n_docs = docs.shape[0]
        ids = np.array(corpus.ids if corpus else [str(row) for row in range(n_docs)], dtype=object)

        used = np.ones(n_docs, bool)
        if labels is not None and len(getattr(labels, "shape", (0,))) == 1:
            labels = _one_per_document(labels, n_docs, "labels")
            used &= _present(labels, "label")
        if split is not None:
            split = _one_per_document(split, n_docs, "split values")
            used &= _present(split, "split value")
        rows = np.flatnonzero(used)
        if n_docs and not len(rows):
            raise InputError("every row's label or split value is missing; check those columns")
        groups = copy_groups(docs[rows])
        is_filled = [bool(text.strip()) for text in docs] if docs.ndim == 1 else np.diff(docs.indptr) > 0
        if (distinct := len(np.unique(groups[np.array(is_filled, bool)[rows]]))) < _FEWEST_DOCUMENTS:
            raise InputError(
                f"comparing needs at least {_FEWEST_DOCUMENTS} distinct documents; got {distinct}"
            )
        if n_empty := len(rows) - np.array(is_filled, bool)[rows].sum():
            log.warning(
                "Empty rows can only be guessed, which lowers the scores: %d of %d.", n_empty, len(rows)
            )
        targets = None
        if isinstance(labels, list):
            targets = read_labels([labels[row] for row in rows], len(rows))[1]
        elif labels is not None:
            targets = read_labels(labels, n_docs)[1][rows]
        if targets:
            _check_classes(targets)
        is_test = None if split is None else _test_mask([split[row] for row in rows])
        return cls(docs[rows], ids[rows], targets, groups, is_test)

    @property
    def strata(self) -> np.ndarray | None:
        """Each row's class; with several labels, its rarest."""
        if self.targets is None or not self.targets.is_multilabel:
            return self.targets.codes if self.targets else None
        return np.where(self.targets.codes, self.targets.priors, 2).argmin(axis=1)

    def classification_rounds(self, n_folds: int, seed: int) -> list[Round]:
        if self.is_test is not None:
            return [self._given_split()]
        folds = assign_folds(self.groups, self.strata, n_folds, seed)
        return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]

    def clustering_rounds(self, n_rounds: int, seed: int) -> list[Round]:
        """The given split, or a random third to tune on and the rest to cluster, anew in each round."""
        rng, rounds = np.random.default_rng(seed), []
        given = None if self.is_test is None else self._given_split()
        for _ in range(n_rounds):
            third = assign_folds(self.groups, self.strata, 3, int(rng.integers(2**31))) == 2
            tuning, scored = given or (np.flatnonzero(third), np.flatnonzero(~third))
            rounds.append((sample_rows(tuning, MAX_TUNED, rng), sample_rows(scored, MAX_CLUSTERED, rng)))
        if len(scored) > MAX_CLUSTERED:
            log.info("Each clustering round uses a random %s of the documents.", f"{MAX_CLUSTERED:,}")
        return rounds

    def _given_split(self) -> Round:
        assert self.is_test is not None
        leaked = ~self.is_test & np.isin(self.groups, self.groups[self.is_test])
        if leaked.any():
            log.warning("Left out %d training rows that are copies of test rows.", leaked.sum())
        training = np.flatnonzero(~self.is_test & ~leaked)
        if not len(training):
            raise InputError("every training row is a copy of a test row; drop the split to cross-validate")
        return training, np.flatnonzero(self.is_test)


def sample_rows(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def _one_per_document(values: Any, n_docs: int, what: str) -> list[Any]:
    if isinstance(values, str):
        raise InputError(f"{what} must come one per document; got the single value {values!r}")
    values = values.to_list() if hasattr(values, "to_list") else list(values)
    if len(values) != n_docs:
        raise InputError(f"there are {n_docs} documents but {len(values)} {what}")
    return values


def _present(values: list[Any], what: str) -> np.ndarray:
    missing = is_missing(values) | np.array([isinstance(v, str) and not v.strip() for v in values], bool)
    if missing.any():
        log.warning("Left out %d of %d rows, whose %s is missing.", missing.sum(), len(values), what)
    return ~missing


def _check_classes(targets: Targets) -> None:
    if targets.is_multilabel:
        if not targets.codes.any():
            raise InputError("no document has a label")
        if len(targets.classes) < 2:
            raise InputError(f"'{targets.classes[0]}' is the only label; give the other rows a class too")
        return
    sizes = np.bincount(targets.codes)
    if len(sizes) < 2:
        raise InputError(f"there is only one class, '{targets.classes[0]}'; comparing needs at least two")
    if sizes.max() < 2:
        raise InputError("every document has a different label; name the column that holds the classes")
    if len(lone := targets.classes[sizes == 1]):
        named = ", ".join(map(str, lone[:5])) + (", ..." if len(lone) > 5 else "")
        log.warning("A class with one member cannot be predicted when that member is held out: %s.", named)


def _test_mask(split: list[Any]) -> np.ndarray:
    names = [str(value).strip().lower() for value in split]
    if unknown := sorted(set(names) - _IS_TEST.keys()):
        raise InputError(f"the split must say train or test in each row; found {unknown[0][:40]!r}")
    is_test = np.array([_IS_TEST[name] for name in names])
    if is_test.all() or not is_test.any():
        raise InputError(f"the split has no {'train' if is_test.all() else 'test'} rows")
    return is_test
