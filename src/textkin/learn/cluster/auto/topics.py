"""The upper level: the topics of a sheet, those that are found beside them, and the sheet that holds them all.

A sheet's row carries its topic's weights, and they never change. So an edit moves a document only into a
topic that was added, or out of one that was deleted.
"""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from textkin.engine.groups import group_sizes
from textkin.errors import InputError
from textkin.learn.cluster.auto import assign, steering
from textkin.learn.cluster.auto.recipe import find_clusters
from textkin.learn.cluster.auto.representation import Encoded, Representation
from textkin.learn.cluster.auto.signature import Signature, checksum, hashes, pack_terms
from textkin.learn.cluster.profiles import Profiles
from textkin.text.weights import document_frequencies

if TYPE_CHECKING:
    from textkin.corpus.sheets import Category

type Sheet = Sequence[Category]

MOST_CLUSTERS = 1_000
_HIGHEST_NUMBER = 9_999
_SPARE_CLUSTERS = 2  # at least, beyond the known topics, so that a new one can show

log = logging.getLogger("textkin")


@dataclass(eq=False)
class Topic:
    """A row of the sheet. Rows with one name make one cluster."""

    name: str = ""
    words: list[str] = field(default_factory=list)
    label: int = -1
    """The cluster's number; at first, the one that the sheet asks for."""
    signature: Signature | None = None
    number: int = -1
    size: int = 0
    found_name: int = 0
    """As in a `Signature`."""


class Topics:
    """Entry i of `rows` and of `labels` is for row i of `weights`."""

    def __init__(
        self, sheet: Sheet, representation: Representation, encoded: Encoded, n_jobs: int | None
    ) -> None:
        self.representation, self.n_jobs, self.has_sheet = representation, n_jobs, bool(sheet)
        self.rows, self.asked = _read(sheet)
        frequencies = np.sort(document_frequencies(encoded.counts))
        self.data = zlib.crc32(frequencies.astype("<i8").tobytes())
        self.weights, self.shares = self._known(encoded.rows.shape[1])
        if self.asked and not representation.terms:
            raise InputError(
                f"the topic {self.asked[0].name!r} is given by words, but the documents are a matrix"
            )

    def uses(self, columns: np.ndarray) -> np.ndarray:
        """Whether a known topic has a weight for each."""
        return np.isin(columns, self.weights.indices)

    def fit(self, encoded: Encoded, k: int | None, rng: np.random.Generator) -> np.ndarray:
        """Add the topics that the sheet lacks or only describes. Gives each document's row, or -1."""
        places, filled = np.full(encoded.rows.shape[0], -1), np.flatnonzero(np.diff(encoded.rows.indptr))
        if len(filled):
            some, n_known, found = encoded.take(filled), len(self.rows), None
            if not any(row.signature and row.signature.data == self.data for row in self.rows):
                found = self._find(some, k, rng)
            if self.asked:
                self._add_asked(some.rows, n_known)
            places[filled] = self._best(some.rows) if found is None or self.asked else found
        totals = assign.sums(encoded.rows, places, len(self.rows))
        self.shares = assign.scaled(abs(totals), 1)
        for row, size in zip(self.rows, group_sizes(places, len(self.rows)).tolist(), strict=True):
            row.size = size
        self._number(places)
        self.labels = np.array([row.label for row in self.rows], np.int64)
        self.n_labels = int(self.labels.max(initial=-1)) + 1
        self.order = np.argsort([row.number for row in self.rows])
        return places

    def name(self, profiles: Profiles) -> Profiles:
        """The sheet's names replace those that were found."""
        for _ in range(self.n_labels - len(profiles.names)):  # the last topics have no documents
            profiles.names.append("")
            profiles.key_phrases.append([])
            profiles.typical.append([])
        taken = {row.name.casefold() for row in self.rows}
        for row in self.rows:
            if not row.name:
                name = profiles.names[row.label] or f"cluster {row.label}"
                row.name = f"{name} ({row.label})" if name.casefold() in taken else name
                row.found_name, row.words = checksum(row.name), row.words or profiles.key_phrases[row.label]
                if self.has_sheet:
                    log.info("Not in the sheet: cluster %d (%s).", row.label, row.name)
            profiles.names[row.label] = row.name
        return profiles

    @property
    def given_names(self) -> dict[int, str]:
        """Those that a person chose, by label."""
        found = {row.found_name for row in self.rows}
        return {row.label: row.name for row in self.rows if checksum(row.name) not in found}

    def signature(self, place: int) -> Signature:
        row, weights = self.rows[place], self.weights[[place]]
        if row.signature:  # with the terms that this corpus lacks
            terms = row.signature.terms
        else:
            shares = self.shares[[place]].toarray()[0, weights.indices]
            terms = pack_terms(self.representation.column_names(weights.indices), weights.data, shares)
        words = list(map(checksum, row.words))
        return Signature(row.number, place, self.data, row.found_name, words, terms)

    def _known(self, width: int) -> tuple[sp.csr_array, sp.csr_array]:
        """The signatures' weights and shares, in this corpus's columns."""
        weights, shares = [sp.csr_array((0, width))], [sp.csr_array((0, width))]
        names = hashes(self.representation.column_names(np.arange(width if self.rows else 0)))
        columns = dict(zip(names.tolist(), count()))
        for signature in (row.signature for row in self.rows if row.signature):
            found = np.array([columns.get(name, -1) for name in signature.terms["hash"].tolist()], np.int32)
            kept = np.flatnonzero(found >= 0)
            kept = kept[found[kept].argsort()]
            for matrix, values in ((weights, signature.terms["weight"]), (shares, signature.shares)):
                matrix.append(
                    sp.csr_array((values[kept].astype(float), found[kept], [0, len(kept)]), (1, width))
                )
        return sp.vstack(weights, "csr"), sp.vstack(shares, "csr")

    def _best(self, rows: sp.csr_array) -> np.ndarray:
        return assign.best_clusters(rows, self.weights, self.n_jobs)

    def _add(self, rows: list[Topic], weights: sp.csr_array) -> None:
        self.rows, self.weights = self.rows + rows, sp.vstack([self.weights, weights], "csr")

    def _find(self, encoded: Encoded, k: int | None, rng: np.random.Generator) -> np.ndarray:
        rows, n_known = encoded.rows, len(self.rows)
        fewest = n_known + max(_SPARE_CLUSTERS, n_known // 2) if n_known else k or max(len(self.asked), 1)
        found, weights = find_clusters(encoded, self.representation, k, rng, self.n_jobs, fewest)
        used, found = np.unique(found, return_inverse=True)
        if not n_known:
            self._add([Topic() for _ in used], weights[used])
            return found
        places = self._best(rows)
        new = np.flatnonzero(steering.are_new(rows, found, places, self.shares))
        self._add([Topic() for _ in new], weights[used[new]])
        return self._best(rows) if len(new) else places

    def _add_asked(self, rows: sp.csr_array, n_known: int) -> None:
        """Words name the found clusters that they describe. Those that describe none get a topic of their own."""
        phrases = [self._phrases(row, rows) for row in self.asked]
        wanted = [steering.mentions(rows, some) for some in phrases]
        claims = steering.claims(wanted, self._best(rows), len(self.rows))[n_known:]
        for found, claim in zip(self.rows[n_known:], claims.tolist(), strict=True):
            if claim >= 0:
                row = self.asked[claim]
                found.name, found.words, found.label = row.name, row.words, row.label
        left = [i for i, weights in enumerate(wanted) if i not in claims and weights.any()]
        if left:
            added = steering.carve(
                rows, self.weights, [wanted[i] for i in left], [phrases[i] for i in left],
                self.representation, self.n_jobs,
            )  # fmt: skip
            self._add([self.asked[i] for i in left], added)
        for row, weights in zip(self.asked, wanted, strict=True):
            if not weights.any():
                words = ", ".join(row.words) or row.name
                log.warning("No document holds %r; give the topic %r other words.", words, row.name)

    def _phrases(self, row: Topic, rows: sp.csr_array) -> sp.csr_array:
        """The name stands in where there are no words. A phrase that no text holds whole counts by its words."""
        phrases = self.representation.count(row.words or row.name.split(","))
        if steering.mentions(rows, phrases).any():
            return phrases
        return sp.eye_array(phrases.shape[1], format="csr")[np.unique(phrases.indices)]

    def _number(self, places: np.ndarray) -> None:
        """Rows keep their numbers, new ones count on by falling size, and a name takes the lowest of its rows'."""
        taken = {-1}
        for row in sorted(self.rows, key=lambda row: (not row.signature, _is_renumbered(row))):
            if row.label not in taken:
                row.number = row.label
            elif row.signature and row.signature.number not in taken:
                row.number = row.signature.number
            taken.add(row.number)
        firsts = dict(zip(*(part.tolist() for part in np.unique(places, return_index=True)), strict=True))
        unused = count(max(taken) + 1)
        for _, _, place in sorted((-row.size, firsts.get(i, 0), i) for i, row in enumerate(self.rows)):
            if self.rows[place].number < 0:
                self.rows[place].number = next(unused)
        leaders: dict[object, Topic] = {}
        for row in sorted(self.rows, key=lambda row: row.number):
            leader = leaders.setdefault(row.name.casefold() or row, row)
            row.label, row.name = leader.number, leader.name


def _read(sheet: Sheet) -> tuple[list[Topic], list[Topic]]:
    """The topics that have a signature, in their order for ties, and those that words ask for."""
    if len(sheet) > MOST_CLUSTERS:
        raise InputError(f"{len(sheet):,} topics is over the limit of {MOST_CLUSTERS:,}")
    known: dict[bytes, Topic] = {}
    asked = []
    for row in sorted(map(_topic, sheet), key=lambda row: len(_added_words(row))):
        if row.signature and known.setdefault(row.signature.terms.tobytes(), row) is row:
            if added := _added_words(row):
                asked.append(Topic(row.name, added))
        elif row.name or row.words:  # a copied row is a new one
            asked.append(Topic(row.name, _added_words(row), -1 if row.signature else row.label))
    return sorted(known.values(), key=lambda row: row.signature.rank if row.signature else 0), asked


def _is_renumbered(row: Topic) -> bool:
    return row.signature is not None and row.signature.number != row.label


def _added_words(row: Topic) -> list[str]:
    return [word for word in row.words if not row.signature or checksum(word) not in row.signature.words]


def _topic(category: Category) -> Topic:
    row, number = Topic(category.name, category.words), category.cells.get("cluster")
    if number is not None:
        if not (digits := number.removesuffix(".0")).isdecimal() or int(digits[:9]) > _HIGHEST_NUMBER:
            raise InputError(
                f"the topic {row.name!r} has cluster {number!r:.40}; "
                f"give a number from 0 to {_HIGHEST_NUMBER:,}, or leave it blank"
            )
        row.label = int(digits)
    if category.cells.get("signature"):
        try:
            row.signature = Signature.from_cells(category.cells)
        except ValueError:
            raise InputError(
                f"the signature of the topic {row.name!r} was changed or cut short; "
                "restore it, or clear that cell to find the topic by its words"
            ) from None
        row.found_name = row.signature.found_name
    return row
