"""The rows that a comparison uses, and how they are split into rounds. Near copies stay on one side."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from textkin.corpus.names import listing
from textkin.errors import InputError
from textkin.evaluate.folds import assign_folds
from textkin.evaluate.targets import Targets, read_labels
from textkin.search.copies import copy_groups
from textkin.text.inputs import as_texts, is_missing, is_text
from textkin.text.matrices import as_matrix

log = logging.getLogger("textkin")

MAX_CLUSTERED, MAX_QUERIES, MAX_TUNED = 10_000, 5_000, 2_000
CLUSTERING_ROUNDS = 10
_FEWEST_GROUPS = 4
_IS_TEST = dict.fromkeys(["train", "training", "val", "valid", "validation", "dev"], False) | dict.fromkeys(
    ["test", "testing"], True
)

type Round = tuple[np.ndarray, np.ndarray]
"""The rows to learn from, tune on or search, and the rows to score."""


@dataclass(eq=False)
class Dataset:
    docs: Any
    """An object array of texts, or a CSR matrix."""
    rows: np.ndarray
    """Each one's place in the input."""
    targets: Targets | None
    groups: np.ndarray
    """Of near copies, numbered from 0."""
    is_test: np.ndarray | None

    @classmethod
    def of(cls, docs: Any, labels: Any, split: Any, n_jobs: int | None) -> Self:
        """Rows with no label, or with a blank in `split`, are left out."""
        docs = np.array(as_texts(docs), dtype=object) if is_text(docs) else as_matrix(docs)
        n_docs = docs.shape[0]
        rows, targets, is_test = np.arange(n_docs), None, None
        if labels is not None:
            rows, targets = read_labels(labels, n_docs)
            _report_missing(len(rows), n_docs, "label")
        if split is not None:
            sides = _sides(split, n_docs)[rows]
            kept = np.flatnonzero(sides >= 0)
            _report_missing(len(kept), len(rows), "split value")
            rows, is_test = rows[kept], sides[kept] == 1
            if is_test.all() or not is_test.any():
                raise InputError(f"the split has no {'train' if is_test.all() else 'test'} rows")
            if targets and len(kept) < len(targets):  # a class may have gone with them
                targets = read_labels(targets.decode(targets.codes[kept]), len(kept), targets.as_lists)[1]
        docs = docs[rows]
        data = cls(docs, rows, targets, copy_groups(docs, n_jobs), is_test)
        data._check_documents()
        if targets:
            _check_classes(targets, data.groups)
        return data

    @property
    def is_text(self) -> bool:
        return isinstance(self.docs, np.ndarray)

    def rounds(self, task: str, n_folds: int, seed: int) -> list[Round]:
        if task == "classify":
            return [self._given_split] if self.is_test is not None else self._folds(n_folds, seed)
        rng = np.random.default_rng(seed)
        if task == "search":
            everything = np.arange(len(self.rows))
            sides = (everything, everything) if self.is_test is None else self._given_split
            searched, queries = (np.sort(rows[np.unique(self.groups[rows], True)[1]]) for rows in sides)
            return [(searched, sample_rows(queries, MAX_QUERIES, rng))]
        return [self._clustering_round(rng) for _ in range(CLUSTERING_ROUNDS)]

    @property
    def clustered_rows(self) -> np.ndarray:
        """Those that the clustering rounds draw from."""
        return np.arange(len(self.rows)) if self.is_test is None else np.flatnonzero(self.is_test)

    def _folds(self, n_folds: int, seed: int) -> list[Round]:
        assert self.targets is not None
        folds = assign_folds(self.groups, self.targets.strata, n_folds, seed)
        if (n_filled := len(np.unique(folds))) < n_folds:
            log.warning("There are only %d folds: one for each group of near copies.", n_filled)
        return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]

    def _clustering_round(self, rng: np.random.Generator) -> Round:
        """A random two thirds of the groups are clustered. The training rows tune, or else the other third."""
        rows = self.clustered_rows
        numbers, firsts, groups = np.unique(self.groups[rows], True, True)
        strata = self.targets.strata[rows[firsts]] if self.targets else None
        is_left = assign_folds(numbers, strata, 3, int(rng.integers(2**31)))[groups] == 2
        tuning, scored = rows[is_left] if self.is_test is None else self._given_split[0], rows[~is_left]
        if len(scored) > MAX_CLUSTERED:
            log.info("Each clustering round uses a random %s of the documents.", f"{MAX_CLUSTERED:,}")
        return sample_rows(tuning, MAX_TUNED // 2, rng), sample_rows(scored, MAX_CLUSTERED, rng)

    @cached_property
    def _given_split(self) -> Round:
        assert self.is_test is not None
        leaked = ~self.is_test & np.isin(self.groups, self.groups[self.is_test])
        if leaked.any():
            log.warning("Left out %d training rows that are near copies of test rows.", leaked.sum())
        training = np.flatnonzero(~self.is_test & ~leaked)
        if not len(training):
            raise InputError(
                "every training row is a near copy of a test row; drop the split to cross-validate"
            )
        return training, np.flatnonzero(self.is_test)

    def _check_documents(self) -> None:
        lengths = [len(text.strip()) for text in self.docs] if self.is_text else np.diff(self.docs.indptr)
        is_filled = np.array(lengths, bool)
        n_filled, n_groups = is_filled.sum(), len(np.unique(self.groups[is_filled]))
        if n_groups < _FEWEST_GROUPS:
            why = f", since near copies count once among the {n_filled:,}" if n_groups < n_filled else ""
            raise InputError(
                f"comparing needs at least {_FEWEST_GROUPS} distinct documents; got {n_groups}{why}"
            )
        if n_groups < n_filled:
            log.info(
                "Near copies count once: %s of %s documents are distinct.", f"{n_groups:,}", f"{n_filled:,}"
            )
        if n_empty := len(is_filled) - n_filled:
            log.warning(
                "Empty rows can only be guessed, which lowers the scores: %d of %d.", n_empty, len(is_filled)
            )


def sample_rows(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def _report_missing(n_kept: int, n_rows: int, what: str) -> None:
    if n_kept < n_rows:
        log.warning("Left out %d of %d rows, whose %s is missing.", n_rows - n_kept, n_rows, what)


def _check_classes(targets: Targets, groups: np.ndarray) -> None:
    if targets.is_multilabel:
        if not targets.codes.any():
            raise InputError("no document has a label")
        if (targets.codes == targets.codes[0]).all():
            raise InputError("every document has the same labels; comparing needs some that differ")
        return
    n_classes = len(targets.classes)
    if n_classes < 2:
        raise InputError(f"there is only one class, '{targets.classes[0]}'; comparing needs at least two")
    if n_classes == len(targets):
        raise InputError("every document has a different label; name the column that holds the classes")
    is_lone = np.bincount(np.unique(groups * n_classes + targets.codes) % n_classes) == 1
    if is_lone.all():
        raise InputError(
            "each class is one document and its near copies, so nothing can be held out; "
            "comparing needs several distinct documents in a class"
        )
    if is_lone.any():
        log.warning(
            "A class with one distinct document cannot be predicted when that is held out: %s.",
            listing(list(map(str, targets.classes[is_lone])), 5),
        )


def _sides(split: Any, n_docs: int) -> np.ndarray:
    """1 for a test row, 0 for a training row, and -1 for a blank."""
    values = split.to_list() if hasattr(split, "to_list") else list(split)
    if len(values) != n_docs:
        raise InputError(f"there are {n_docs} documents but {len(values)} split values")
    names = [
        "" if missing else str(value).strip().lower()
        for value, missing in zip(values, is_missing(values), strict=True)
    ]
    if unknown := sorted(set(names) - {"", *_IS_TEST}):
        raise InputError(f"the split must say train or test in each row; found {unknown[0][:40]!r}")
    return np.array([_IS_TEST.get(name, -1) for name in names], np.int64)
