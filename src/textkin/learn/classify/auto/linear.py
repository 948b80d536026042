"""Linear members: support vector machines and Naive Bayes, with all folds fitted in the same passes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from textkin.engine.intrinsics import LANES
from textkin.engine.rows import with_values
from textkin.learn.classify.auto.lanes import HalfTable, new_table, svm_pass
from textkin.learn.classify.auto.task import Sample
from textkin.runtime.caches import DropsCaches
from textkin.runtime.threads import run_blocks

_BIAS_SQUARE = 0.1
_TOLERANCE = 0.06
_MAX_PASSES = 40

Block = tuple[int, int]


@dataclass(eq=False)
class Linear(DropsCaches):
    """score = x·weights / ‖x∘scales‖ + bias. The tables are float16, which halves a model's size."""

    weights: np.ndarray
    scales: np.ndarray
    """One column for all classes, or one for each."""
    biases: np.ndarray
    binary: bool

    stored = ("weights", "scales", "biases", "binary")

    def scores(self, rows: sparse.csr_array) -> np.ndarray:
        rows = self._as_seen(rows)
        return self._weights.products(rows) * self._inverse_norms(rows) + self.biases

    def contributions(self, rows: sparse.csr_array, classes: np.ndarray, centred: bool) -> sparse.csr_array:
        """Each term's part in the score of its row's class; if `centred`, beyond the average class's."""
        rows = self._as_seen(rows)
        used, places = np.unique(rows.indices, return_inverse=True)
        weights = self.weights[used].astype(np.float32)
        if centred:
            weights -= weights.mean(axis=1, keepdims=True)
        norms = np.broadcast_to(self._inverse_norms(rows), (len(classes), len(self.biases)))
        row = np.repeat(np.arange(len(classes)), np.diff(rows.indptr))
        return with_values(rows, rows.data * weights[places, classes[row]] * norms[row, classes[row]])

    @cached_property
    def _weights(self) -> HalfTable:
        return HalfTable(self.weights)

    @cached_property
    def _scales(self) -> HalfTable:
        return HalfTable(self.scales)

    @cached_property
    def _squared_scales(self) -> np.ndarray:
        return self.scales.astype(np.float32) ** 2

    def _as_seen(self, rows: sparse.csr_array) -> sparse.csr_array:
        return with_values(rows, np.ones_like(rows.data)) if self.binary else rows

    def _inverse_norms(self, rows: sparse.csr_array) -> np.ndarray:
        squares = with_values(rows, rows.data**2)
        if self.scales.shape[1] == 1:
            return _inverse_root(squares @ self._squared_scales)
        return _inverse_root(self._scales.products(squares, squared=True))


def _inverse_root(squares: np.ndarray) -> np.ndarray:
    return np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)


class _Scaled:
    """A sample's rows as the lanes see them: scaled term by term, then brought to unit length."""

    def __init__(self, sample: Sample, scales: np.ndarray, by_class: bool = False) -> None:
        """Scales that differ `by_class` are for the presence of terms; others repeat in each group of lanes."""
        self.sample, self.scales, self.binary = sample, scales, by_class
        self.entries = sample.presence if by_class else sample.entries
        squared = np.square(scales, out=new_table(len(scales)))
        self.squared_scales = squared if by_class else squared[:, : sample.task.group].copy()
        squares = sample.products(sample.presence if by_class else sample.squares, squared)
        self.inverse_norms = _inverse_root(squares)

    def finish(self, block: Block, weights: np.ndarray, biases: np.ndarray) -> tuple[np.ndarray, ...]:
        """The final weights and biases of a block's classes, and their held-out scores."""
        task = self.sample.task
        scores = self.sample.products(self.entries, weights) * self.inverse_norms + biases
        final = task.final_lanes(block)
        return weights[:, final].astype(np.float16), biases[final], task.held_out(scores, block)

    def assemble(self, fit: Callable[[Block], tuple[np.ndarray, ...]]) -> tuple[Linear, np.ndarray]:
        task = self.sample.task
        weights, biases, scores = map(np.hstack, zip(*run_blocks(fit, task.blocks, task.n_jobs), strict=True))
        return Linear(weights, self.scales[:, [task.n_folds]], biases, self.binary), scores


def _solve_svm(scaled: _Scaled, cost: float, tolerance: float, block: Block) -> tuple[np.ndarray, ...]:
    task = scaled.sample.task
    signs = task.in_lanes(np.where(task.truth[:, slice(*block)], 1, -1)) * task.trains
    weights, duals, biases = new_table(len(scaled.scales)), new_table(len(signs)), np.zeros(LANES, np.float32)
    is_close, scratch = np.ones(len(signs), bool), np.empty(LANES, np.float32)
    problem = (
        signs,
        scaled.squared_scales,
        scaled.inverse_norms,
        np.float32(0.5 / cost) / task.row_weights,
        np.float32(_BIAS_SQUARE),
    )
    random, one_pass = np.random.default_rng(task.seed), svm_pass(scaled.squared_scales.shape[1])
    for turn in range(_MAX_PASSES):
        # Rows far outside every margin rarely come back, so most passes leave them out.
        rows = random.permutation(len(signs) if turn % 4 == 1 else np.flatnonzero(is_close))
        moved = one_pass(scaled.entries, rows, *problem, duals, weights, biases, is_close, scratch)
        if moved <= tolerance**2 * np.square(duals).sum():
            break
    return scaled.finish(block, weights, biases)


def fit_svm(
    sample: Sample, cost: float, purity: float = 0, idf: float = 0, tolerance: float = _TOLERANCE
) -> tuple[Linear, np.ndarray]:
    """One class against the rest, under the squared hinge loss. Returns the model and held-out scores."""
    scaled = _Scaled(sample, sample.scales(purity, idf))
    return scaled.assemble(partial(_solve_svm, scaled, cost, tolerance))


def fit_ratio_svm(sample: Sample) -> tuple[Linear, np.ndarray]:
    """An SVM on term presence, scaled for each class by its log-count ratio (Wang & Manning 2012)."""
    task, frequencies, known = sample.task, sample.frequencies, sample.known

    def fit(block: Block) -> tuple[np.ndarray, ...]:
        inside = sample.sums(sample.presence, task.positives(block))
        odds = (inside + 1) / (frequencies - inside + 1)
        inside_total = ((inside + 1) * known).sum(axis=0, dtype=np.float64)
        outside_total = ((frequencies + 2) * known).sum(axis=0, dtype=np.float64) - inside_total
        odds *= (outside_total.clip(min=1) / inside_total.clip(min=1)).astype(np.float32)
        scales = np.abs(np.log(odds)) * known
        solved = _solve_svm(_Scaled(sample, scales, by_class=True), 1.0, _TOLERANCE, block)
        return *solved, scales[:, task.final_lanes(block)].astype(np.float16)

    fitted = run_blocks(fit, task.blocks, task.n_jobs)
    weights, biases, scores, scales = map(np.hstack, zip(*fitted, strict=True))
    return Linear(weights, scales, biases, binary=True), scores


def fit_bayes(sample: Sample, smoothing: float, purity: float, idf: float) -> tuple[Linear, np.ndarray]:
    """Multinomial Naive Bayes on unit rows, as a log ratio to the average class, without priors."""
    task = sample.task
    scaled = _Scaled(sample, sample.scales(purity, idf))
    factors = scaled.inverse_norms if task.weights is None else scaled.inverse_norms * task.weights[:, None]
    n_known = sample.known.sum(axis=0).clip(min=1)

    def log_shares(in_class: np.ndarray, share: float = 1) -> np.ndarray:
        mass = sample.sums(scaled.entries, in_class * factors * np.float32(share))
        mass *= scaled.scales
        totals = np.einsum("ij->j", mass, dtype=np.float64) + smoothing * n_known
        mass += smoothing
        mass /= totals.astype(np.float32)
        return np.log(mass, out=mass)

    background = log_shares(task.trains, 1 / task.n_classes)

    def fit(block: Block) -> tuple[np.ndarray, ...]:
        weights = log_shares(task.positives(block))
        weights -= background
        weights *= scaled.scales
        return scaled.finish(block, weights, np.zeros(LANES, np.float32))

    return scaled.assemble(fit)
