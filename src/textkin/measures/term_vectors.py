"""A vector for each term, learned from a corpus alone. A row's vector is Σ weight · vector, at length 1.

Training is contrastive. Each row of a batch is split at random into two halves, and each half has to pick
out its other half from the batch: a softmax of cosine / temperature, in both directions. That succeeds only
if terms that occur together point the same way. A labelled half also has to pick out its class, among
vectors that are learned alongside.

A few such runs, one for each temperature, are joined end to end. They share nothing, so each has a thread
and the result does not depend on the number of threads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.engine.centres import add_entry_products
from textkin.engine.intrinsics import LANES, add_scaled, load_lanes, same_lanes, store_lanes
from textkin.engine.rows import Csr, inverse, per_entry, row_moments
from textkin.engine.tiles import aligned_zeros
from textkin.runtime.caches import DropsCaches
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks, single_threaded_blas, spans
from textkin.text.weights import document_frequencies

RUN_WIDTH = 2 * LANES
MOST_ROWS = 200_000
"""A larger corpus is sampled."""
MOST_TERMS = 2**17
MOST_STEPS = 4000
TEMPERATURES = (0.3, 0.6)
"""A low one learns fine detail, and a high one broad topics."""

_BATCH = 128
_FEWEST_STEPS = 300
_MOST_PASSES, _MOST_LABELLED_PASSES = 20, 60  # to reach _FEWEST_STEPS; more would learn a few rows by heart
_HALF_TERMS, _LABELLED_HALF_TERMS = 24, 64  # the most in a half, on average
_START_LENGTH = 0.3
_RATE, _CLASS_RATE = 1.5, 0.2
_START_SQUARES = 5.0  # from 0, Adagrad would move a rare term as far as a common one, and overfit
_CLASS_TEMPERATURE = 0.2
_MOST_CLASSES = 512  # with more, a half picks among the classes of its batch
_PAIRS_BESIDE_LABELS = 0.04  # the weight of finding the other half, where every row has a label
_BLOCK_ROWS = 2048


@dataclass(eq=False)
class TermVectors(DropsCaches):
    columns: np.ndarray
    """The terms that have a vector, ascending."""
    vectors: np.ndarray
    """A float16 row for each."""

    stored = ("columns", "vectors")

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1])

    def encode(self, rows: sp.csr_array, n_jobs: int | None = None) -> np.ndarray:
        """A float32 vector of length 1 for each row, or zeros if none of its terms has a vector."""
        encoded, table = aligned_zeros((rows.shape[0], self.width), np.float32), self._table

        def project(span: tuple[int, int]) -> None:
            indptr = rows.indptr[span[0] : span[1] + 1]
            entries = slice(indptr[0], indptr[-1])
            terms, values = self._places(rows.indices[entries]), rows.data[entries]
            # Rows of any scale must fit float32.
            sizes = np.maximum.reduceat(np.append(np.abs(values), 0), indptr[:-1] - indptr[0])
            values = (values / np.repeat(np.where(sizes > 0, sizes, 1), np.diff(indptr))).astype(np.float32)
            block = Csr((indptr - indptr[0]).astype(np.uint64), terms, values, len(table))
            _project(block, table, encoded[slice(*span)], np.empty(len(indptr) - 1, np.float32))

        run_blocks(project, spans(rows.shape[0], _BLOCK_ROWS), n_jobs)
        return encoded

    def of_terms(self, columns: np.ndarray) -> np.ndarray:
        """The float32 vector of each of these terms; zeros if it has none."""
        return self._table[self._places(columns)]

    def _places(self, columns: np.ndarray) -> np.ndarray:
        return self._place_of_column.take(columns, mode="clip")

    @cached_property
    def _place_of_column(self) -> np.ndarray:
        places = np.full(self.columns.max(initial=0) + 2, len(self.columns), np.uint32)
        places[self.columns] = np.arange(len(self.columns))
        return places

    @cached_property
    def _table(self) -> np.ndarray:
        """With a last row of zeros, for every other term."""
        table = aligned_zeros((len(self.columns) + 1, self.width), np.float32)
        table[:-1] = self.vectors
        return table


def fit_term_vectors(
    rows: sp.csr_array,
    labels: np.ndarray | None = None,
    *,
    temperatures: Sequence[float] = TEMPERATURES,
    passes: float = 8,
    most_steps: int = MOST_STEPS,
    seed: int = 0,
    n_jobs: int | None = None,
) -> TermVectors:
    """Learn RUN_WIDTH numbers a term for each temperature, from rows of weights such as sublinear TF-IDF.

    `labels` has a class number for each row, or -1 where there is none; or a boolean row of classes for each.
    A term gets a vector if two rows have it.
    """
    targets = _targets(labels, rows.shape[0])
    if rows.shape[0] > MOST_ROWS:
        sample = _labelled_first(np.diff(targets.indptr) > 0, seed)
        rows, targets = rows[sample], targets[sample]
    columns = _learnable(rows)
    rows = rows[:, columns]
    filled = np.flatnonzero(np.diff(rows.indptr))
    if not len(filled):
        return TermVectors(columns, np.zeros((len(columns), RUN_WIDTH * len(temperatures)), np.float16))
    rows.data = rows.data * per_entry(rows, inverse(np.sqrt(row_moments(rows, len(columns))[1])))
    units = Csr.of(rows)
    in_pass = max(1, len(filled) / _BATCH)
    fewest = min(_FEWEST_STEPS, in_pass * (_MOST_LABELLED_PASSES if targets.nnz else _MOST_PASSES))
    n_steps = int(np.clip(passes * in_pass, fewest, most_steps))

    def train(number: int) -> np.ndarray:
        run = _Run(units, filled, targets, temperatures[number], np.random.default_rng([seed, number]))
        run_blocks(run.step, run.batches(n_steps), 1)  # which stops on Ctrl-C
        return run.result()

    with single_threaded_blas():
        return TermVectors(columns, np.hstack(run_blocks(train, range(len(temperatures)), n_jobs)))


def _labelled_first(is_labelled: np.ndarray, seed: int) -> np.ndarray:
    """A sample of MOST_ROWS rows, ascending."""
    order = np.random.default_rng(seed).permutation(len(is_labelled))
    return np.sort(order[np.argsort(~is_labelled[order], kind="stable")[:MOST_ROWS]])


def _targets(labels: np.ndarray | None, n_rows: int) -> sp.csr_array:
    """Each row's share of each class. One class alone teaches nothing."""
    if labels is None:
        return sp.csr_array((n_rows, 0), dtype=np.float32)
    if labels.ndim == 2:
        owners, classes = labels.nonzero()
    else:
        owners = np.flatnonzero(labels >= 0)
        classes = labels[owners]
    used, classes = np.unique(classes, return_inverse=True)
    if len(used) < 2:
        return _targets(None, n_rows)
    shares = 1 / np.bincount(owners)[owners]
    return sp.csr_array((shares, (owners, classes)), shape=(n_rows, len(used)), dtype=np.float32)


def _learnable(rows: sp.csr_array) -> np.ndarray:
    frequencies = document_frequencies(rows)
    columns = np.flatnonzero(frequencies >= 2)
    return np.sort(columns[np.argsort(-frequencies[columns], kind="stable")[:MOST_TERMS]])


class _Run:
    """One table of vectors in training. A batch's first halves are followed by its second halves."""

    def __init__(
        self,
        rows: Csr,
        filled: np.ndarray,
        targets: sp.csr_array,
        temperature: float,
        rng: np.random.Generator,
    ) -> None:
        self.rows, self.filled, self.targets, self.temperature, self.rng = (
            rows,
            filled,
            targets,
            temperature,
            rng,
        )
        self.size = size = min(_BATCH, len(filled))
        labelled = np.count_nonzero(np.diff(targets.indptr)[filled]) / len(filled)
        self.pair_weight = _PAIRS_BESIDE_LABELS**labelled
        self.half_terms = _HALF_TERMS + (_LABELLED_HALF_TERMS - _HALF_TERMS) * labelled

        self.table = self._random_vectors(rows.n_terms, _START_LENGTH)
        self.squares = np.full(rows.n_terms, _START_SQUARES, np.float32)
        self.classes = _unit(self._random_vectors(targets.shape[1], 1))
        self.class_squares = np.full((targets.shape[1], 1), 1e-9, np.float32)

        room = int(np.sort(np.diff(rows.indptr))[-size:].sum()) + 1
        entries = np.empty(room, np.uint32), np.empty(room, np.float32)
        self.halves = Csr(np.zeros(2 * size + 1, np.uint64), *entries, rows.n_terms)
        self.units, self.slopes = (aligned_zeros((2 * size, RUN_WIDTH), np.float32) for _ in range(2))
        self.scales = np.empty(2 * size, np.float32)
        most_met = min(room, rows.n_terms + 1)
        self.slots, self.met = np.full(rows.n_terms, -1, np.int32), np.empty(most_met, np.uint32)
        self.sums = aligned_zeros((most_met, RUN_WIDTH), np.float32)

    def _random_vectors(self, count: int, length: float) -> np.ndarray:
        vectors = aligned_zeros((count, RUN_WIDTH), np.float32)
        self.rng.random(dtype=np.float32, out=vectors)
        vectors -= 0.5
        vectors *= length * (12 / RUN_WIDTH) ** 0.5
        return vectors

    def batches(self, count: int) -> np.ndarray:
        in_pass = len(self.filled) // self.size
        passes = [
            self.rng.permutation(self.filled)[: in_pass * self.size] for _ in range(-(-count // in_pass))
        ]
        return np.concatenate(passes).reshape(-1, self.size)[:count]

    def step(self, batch: np.ndarray) -> None:
        _split(self.rows, batch, self.rng.integers(2**62), self.half_terms, self.halves)
        _project(self.halves, self.table, self.units, self.scales)
        self._set_pair_slopes()
        if self.targets.nnz:
            self._add_class_slopes(batch)
        n_met = _gather(self.halves, self.units, self.scales, self.slopes, self.slots, self.met, self.sums)
        _descend(self.table, self.squares, self.slots, self.met[:n_met], self.sums)

    def _set_pair_slopes(self) -> None:
        """The slope of the cross-entropy in the cosines is softmax by rows + softmax by columns − 2 I."""
        first, second = self.units[: self.size], self.units[self.size :]
        odds = (first / self.temperature) @ second.T
        np.exp(odds, out=odds)
        odds *= (self.pair_weight / odds.sum(axis=1))[:, None] + self.pair_weight / odds.sum(axis=0)
        odds.ravel()[:: self.size + 1] -= 2 * self.pair_weight
        if not self.scales.all():  # an empty half leaves the other with nothing to find
            lone = (self.scales.reshape(2, -1) == 0).any(axis=0)
            odds[lone] = odds[:, lone] = 0
        np.matmul(odds, second, out=self.slopes[: self.size])
        np.matmul(odds.T, first, out=self.slopes[self.size :])

    def _add_class_slopes(self, batch: np.ndarray) -> None:
        targets = self.targets[batch]
        among = np.unique(targets.indices) if targets.shape[1] > _MOST_CLASSES else slice(None)
        shares = np.tile((targets if isinstance(among, slice) else targets[:, among]).toarray(), (2, 1))
        classes = self.classes[among]
        odds = np.exp(self.units @ (classes.T / _CLASS_TEMPERATURE))
        odds *= shares.sum(axis=1, keepdims=True) / odds.sum(axis=1, keepdims=True).clip(min=1e-30)
        odds -= shares
        self.slopes += odds @ classes
        slopes = odds.T @ self.units
        slopes -= classes * np.vecdot(slopes, classes)[:, None]
        self.class_squares[among] += np.vecdot(slopes, slopes)[:, None]
        self.classes[among] = _unit(classes - _CLASS_RATE * slopes / np.sqrt(self.class_squares[among]))

    def result(self) -> np.ndarray:
        """Scaled so that a typical row has length 1, which gives each run an equal say."""
        some = self.rows._replace(indptr=self.rows.indptr[self.filled[0] :][: _BLOCK_ROWS + 1])
        scales = np.empty(len(some.indptr) - 1, np.float32)
        _project(some, self.table, np.empty((len(scales), RUN_WIDTH), np.float32), scales)
        self.table *= np.median(scales[scales > 0])
        return self.table.astype(np.float16)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@kernel
def _split(rows: Any, batch: Any, salt: int, half_terms: float, halves: Any) -> None:
    """Each entry draws a 32-bit hash. Low ones go to the first half and high ones to the second."""
    count, shift = np.uint64(0), np.uint64(32)
    for half in range(2 * len(batch)):
        row = batch[half % len(batch)]
        start, stop = rows.indptr[row], rows.indptr[row + 1]
        bar = np.uint64(min(0.5, half_terms / (stop - start)) * 2**32)
        mirror = np.uint64(0 if half < len(batch) else 2**32 - 1)
        for p in range(start, stop):
            mixed = (p + np.uint64(salt)) * np.uint64(0x9E3779B97F4A7C15)
            drawn = ((mixed ^ (mixed >> shift)) * np.uint64(0xD6E8FEB86659FD93)) >> shift
            halves.terms[count], halves.values[count] = rows.terms[p], rows.values[p]
            count += np.uint64((drawn ^ mirror) < bar)
        halves.indptr[half + 1] = count


@kernel(reorder=True)
def _project(rows: Any, table: Any, units: Any, scales: Any) -> None:
    """Each row's vector at length 1, and the factor that took it there."""
    for row in range(len(units)):
        unit, square = units[row], np.float32(0)
        for c in range(len(unit)):
            unit[c] = 0
        add_entry_products(rows, rows.indptr[row], rows.indptr[row + 1], table, unit)
        for c in range(len(unit)):
            square += unit[c] * unit[c]
        scales[row] = scale = np.float32(1) / np.sqrt(square) if square > 1e-24 else np.float32(0)
        for c in range(len(unit)):
            unit[c] *= scale


@kernel(reorder=True)
def _gather(halves: Any, units: Any, scales: Any, slopes: Any, slots: Any, met: Any, sums: Any) -> int:
    """Sum the slope of each term met into its slot of `sums`, and return how many were met."""
    count = 0
    for half in range(len(units)):
        along = np.float32(0)
        for c in range(RUN_WIDTH):
            along += units[half, c] * slopes[half, c]
        for c in range(RUN_WIDTH):  # back through the scaling to length 1
            slopes[half, c] = (slopes[half, c] - along * units[half, c]) * scales[half]
        for p in range(halves.indptr[half], halves.indptr[half + 1]):
            term = met[count] = halves.terms[p]
            is_new = slots[term] < 0
            slot = slots[term] = count if is_new else slots[term]
            count += is_new
            for lane in range(0, RUN_WIDTH, LANES):
                at, slope = slot * RUN_WIDTH + lane, load_lanes(slopes, half * RUN_WIDTH + lane)
                store_lanes(sums, at, add_scaled(load_lanes(sums, at), halves.values[p], slope))
    return count


@kernel(reorder=True)
def _descend(table: Any, squares: Any, slots: Any, met: Any, sums: Any) -> None:
    """An Adagrad step, with one sum of squares for each term. It clears `slots` and `sums`."""
    for slot in range(len(met)):
        term, square = met[slot], np.float32(0)
        for c in range(RUN_WIDTH):
            square += sums[slot, c] * sums[slot, c]
        squares[term] += square
        slots[term], rate = -1, np.float32(-_RATE) / np.sqrt(squares[term])
        for lane in range(0, RUN_WIDTH, LANES):
            at, slope = term * RUN_WIDTH + lane, load_lanes(sums, slot * RUN_WIDTH + lane)
            store_lanes(table, at, add_scaled(load_lanes(table, at), rate, slope))
            store_lanes(sums, slot * RUN_WIDTH + lane, same_lanes(np.float32(0)))
