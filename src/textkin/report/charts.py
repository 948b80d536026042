"""The geometry of charts. Places are percentages, so a chart fits any width while its text keeps its size."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

# The first colours stay apart under the common kinds of colour blindness. All show on white and on near black.
PALETTE = (
    *("#2563c9", "#e8820c", "#0f9d77", "#c8327e", "#6fb7e9", "#7a4fc4", "#c9b200"),
    *("#a3622f", "#56688f", "#f28fb1", "#7cb82f", "#d62f28"),
)
MOST_HEAT_ROWS = 150

_STEPS = (1, 2, 5, 10)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{float(f'{seconds:.3g}'):,g} s"


@dataclass
class Axis:
    """Called with a value, it gives that value's place from 0 to 100."""

    title: str
    low: float
    high: float
    ticks: dict[float, str]
    scale: Callable[[float], float] = float

    @classmethod
    def linear(cls, title: str, values: Iterable[float], spec: str = "") -> Self:
        """Round ticks that enclose the values."""
        values = list(values)
        low, high = min(values), max(values)
        if high - low <= 1e-4 * abs(high):
            margin = abs(high) / 10 or 1
            low, high = (low - margin, high) if high > 0 else (low, high + margin)
        unit = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = next(unit * times for times in _STEPS if (high - low) / (unit * times) <= 5.001)
        counts = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
        spec = spec or f",.{max(0, -math.floor(math.log10(step) + 1e-9))}f"
        ticks = {step * count: format(step * count, spec) for count in counts}
        return cls(title, min(ticks), max(ticks), ticks)

    @classmethod
    def seconds(cls, title: str, values: Iterable[float]) -> Self:
        """A logarithmic axis. Anything under 0.1 ms is drawn there."""

        def scale(value: float) -> float:
            return math.log10(max(value, 1e-4))

        places = [scale(value) for value in values]
        margin = max(0.3, (1 - max(places) + min(places)) / 2)  # room for names, and for three ticks
        low, high = min(places) - margin, max(places) + margin
        multiples = (1, 2, 5) if high - low < 1.7 else (1, 3) if high - low < 2.6 else (1,)
        rounds = [times * 10.0**power for power in range(-4, 7) for times in multiples]
        return cls(title, low, high, {v: duration(v) for v in rounds if low <= scale(v) <= high}, scale)

    def __call__(self, value: float) -> float:
        return round(100 * (self.scale(value) - self.low) / (self.high - self.low), 2)


class Heat(NamedTuple):
    names: list[str]
    cells: list[list[tuple[str, float]]]
    """Each cell's text and its shade, from 0 to 1."""
    n_left_out: int


def heat_map(names: Sequence[Any], values: np.ndarray, shades: np.ndarray, spec: str) -> Heat:
    """A square table. Zeros stay blank."""
    rows = zip(values.tolist(), shades.round(2).tolist(), strict=True)
    cells = [[(format(v, spec) if v else "", shade) for v, shade in zip(*row, strict=True)] for row in rows]
    return Heat([str(name) for name in names], cells, 0)


def alike_together(affinity: np.ndarray) -> np.ndarray:
    """An order of a square table's rows that brings its large entries near the diagonal."""
    if len(affinity) < 3:
        return np.arange(len(affinity))
    both = affinity + affinity.T
    gaps = squareform(both.max() - both, checks=False)
    return hierarchy.leaves_list(hierarchy.linkage(gaps, "average", optimal_ordering=True))


def confusion_maps(classes: np.ndarray, truth: np.ndarray, predictions: list[np.ndarray]) -> list[Heat]:
    """A confusion matrix for each array of predicted class numbers, all with their rows in one order."""
    sizes = np.bincount(truth, minlength=len(classes))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_HEAT_ROWS])
    places = np.full(len(classes), len(shown))
    places[shown] = np.arange(len(shown))
    counts = np.zeros((len(predictions), len(shown) + 1, len(shown) + 1), np.int64)
    for table, predicted in zip(counts, predictions, strict=True):
        np.add.at(table, (places[truth], places[predicted]), 1)
    counts = counts[:, :-1, :-1]
    shades = np.sqrt(counts / np.maximum(sizes[shown], 1)[:, None])
    order = alike_together(shades[0]) if len(shown) > 12 else np.arange(len(shown))
    cells = np.ix_(order, order)
    return [
        heat_map(classes[shown[order]].tolist(), table[cells], shade[cells], ",")._replace(
            n_left_out=len(classes) - len(shown)
        )
        for table, shade in zip(counts, shades, strict=True)
    ]


class Branch(NamedTuple):
    line: float
    """Counted in leaves from the top."""
    height: float
    size: int
    labels: frozenset[int]


def tree_top(linkage: np.ndarray, labels: np.ndarray, n_leaves: int) -> dict[str, list[Any]]:
    """The last merges of a dendrogram: its `leaves`, and its `joins` as (upper, lower, joined) branches.

    Documents labelled -1 must join last. They are left out.
    """
    n, n_merges = len(labels), int((labels >= 0).sum()) - 1
    children = linkage[:, :2].astype(int).tolist()
    leaves: list[Branch] = []
    joins = []

    def documents(node: int) -> list[int]:
        found, waiting = [], [node]
        while waiting:
            if (node := waiting.pop()) < n:
                found.append(node)
            else:
                waiting += children[node - n]
        return found

    def branch(node: int) -> Branch:
        if node - n < max(0, n_merges - n_leaves + 1):
            rows = documents(node)
            leaves.append(Branch(len(leaves) + 0.5, 0.0, len(rows), frozenset(labels[rows].tolist())))
            return leaves[-1]
        upper, lower = map(branch, children[node - n])
        line, size = (upper.line + lower.line) / 2, upper.size + lower.size
        joins.append((upper, lower, Branch(line, linkage[node - n, 2], size, upper.labels | lower.labels)))
        return joins[-1][2]

    branch(n + n_merges - 1)
    return {"leaves": leaves, "joins": joins}
