"""Duplicates under a vector measure, scoring each document against only a few of the kept ones.

A document's *sketch* names the winners of many seeded draws among its terms, where heavier terms win more
often (weighted min-hashing). Rows that are close under any measure agree in many draws. A *tree* reads
sketches in an order of its own, and keeps a document at the first free node on its path, so the tree is deep
only where documents crowd. Of the kept documents on its paths, a new one is scored against those whose
sketches agree best with its own.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.formula import compile_formula
from textkin.engine.heap import offer
from textkin.engine.intrinsics import prefetch
from textkin.engine.scan import exact_key, on_grid
from textkin.engine.tiles import aligned_zeros
from textkin.measures.space import Points
from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import run_blocks, spans
from textkin.search.recall import Found

_TREES = (32, 128, 256)
_TREES_PER_SCORE = 4
_DRAWS, _CHECKSUM = 120, 8  # bytes of a sketch; the checksum parts rows that the draws cannot
_DRAWN_DEPTH = 24
_TERM_BITS = 16
_LOG_SCALE = 2**12
_BLOCK = 2**16
_MIX = 0x9E3779B97F4A7C15


class _Forest(NamedTuple):
    orders: np.ndarray
    """For each depth and tree, the byte of a sketch that it reads."""
    nodes: np.ndarray
    """For each tree, a hash table from a path to the document kept there, or -1."""
    paths: np.ndarray
    ends: np.ndarray
    met: np.ndarray
    agreements: np.ndarray
    likeliest: np.ndarray

    @classmethod
    def of(cls, n_trees: int, n_docs: int) -> _Forest:
        drawn = np.random.default_rng(0).random((_DRAWS, n_trees)).argsort(axis=0)[:_DRAWN_DEPTH]
        orders = np.vstack([drawn, _DRAWS + np.indices((_CHECKSUM, n_trees))[0]]).astype(np.uint8)
        n_scored = n_trees // _TREES_PER_SCORE
        return cls(
            orders,
            np.full((n_trees, 2 * n_docs), -1, np.int32),
            np.empty(n_trees, np.uint64),
            np.empty(n_trees, np.uint64),
            np.empty(orders.size + 1, np.int32),
            np.empty(n_scored),
            np.empty(n_scored, np.int64),
        )


def forest_searches(points: Points, threshold: float) -> Iterator[Found]:
    """Ever wider searches."""
    formula, sketches = points.space.vector_measure.formula, _sketches(points)
    scoring = (
        compile_formula(formula, np.float64),
        points.as_queries,
        points.rows,
        np.empty((formula.n_sums, 1)),
    )
    for n_trees in _TREES:
        forest, found = _Forest.of(n_trees, len(points)), Found.nothing(len(points))
        for span in spans(len(points), _BLOCK // n_trees):
            _assign(*span, sketches, forest, *scoring, float(formula.key(threshold)), found)
        del forest
        formula.to_scores(found.scores)
        yield found


def _sketches(points: Points) -> np.ndarray:
    # The term with the greatest log weight plus Gumbel noise wins. The noise's low byte is the term's name.
    rng, size = np.random.default_rng(0), 2**_TERM_BITS + _DRAWS
    noise = (rng.gumbel(size=size) * _LOG_SCALE).astype(np.int32) << 8 | rng.integers(
        256, size=size, dtype=np.int32
    )
    sketches = aligned_zeros((len(points), _DRAWS + _CHECKSUM), np.uint8)
    power = 2 if points.measure.is_dot_product else 1  # a term's part of a dot product is a square

    def draw(span: tuple[int, int]) -> None:
        indptr = points.rows.indptr[span[0] : span[1] + 1]
        terms, weights = (part[indptr[0] : indptr[-1]] for part in (points.rows.terms, points.features.data))
        logs = (np.log(np.abs(weights).clip(1e-100, 1e100)) * (power * _LOG_SCALE)).astype(np.int32) << 8
        best = np.empty(_DRAWS, np.int32)
        _draw(indptr - indptr[0], terms, weights < 0, logs, noise, best, sketches[slice(*span)])

    run_blocks(draw, spans(len(points), 2048), points.space.n_jobs)
    return sketches


@kernel
def _draw(indptr: Any, terms: Any, negative: Any, logs: Any, noise: Any, best: Any, sketches: Any) -> None:
    for row in range(len(sketches)):
        checksum = np.uint64(0)
        for n in range(len(best)):
            best[n] = -(2**31)
        for p in range(indptr[row], indptr[row + 1]):
            name = _mixed(np.uint64(negative[p]) << np.uint64(32), terms[p])
            own, weight = noise[_mixed(name, 0) >> np.uint64(64 - _TERM_BITS) :], logs[p]
            checksum += _mixed(name, np.uint32(weight))
            for n in range(len(best)):
                best[n] = max(best[n], np.int32(own[n] + weight))
        for n in range(len(best)):
            sketches[row, n] = best[n]
        for n in range(_CHECKSUM):
            sketches[row, _DRAWS + n] = checksum >> np.uint64(8 * n)


@inlined
def _mixed(code: Any, value: Any) -> Any:
    return ((code ^ (code >> np.uint64(32))) + np.uint64(value) + np.uint64(1)) * np.uint64(_MIX)


@inlined
def _walk(forest: Any, sketches: Any, doc: int) -> int:
    """List the documents on this one's paths in `met`, and the free nodes in `ends`. Returns the number met.

    All trees go down a level together, so that their cache misses overlap.
    """
    orders, nodes, paths, ends, met = forest[:5]
    n_met, size = 0, np.uint64(nodes.shape[1])
    for tree in range(len(paths)):
        paths[tree] = 1
    for depth in range(len(orders)):
        before = n_met
        for tree in range(len(paths)):
            path = _mixed(paths[tree], sketches[doc, orders[depth, tree]])
            ends[tree] = (path >> np.uint64(32)) * size >> np.uint64(32) if paths[tree] else ends[tree]
            paths[tree] = path
            prefetch(nodes, tree * nodes.shape[1] + np.int64(ends[tree]))
        for tree in range(len(paths)):
            met[n_met] = other = nodes[tree, ends[tree]]
            prefetch(sketches, other * sketches.shape[1])
            prefetch(sketches, other * sketches.shape[1] + 64)
            paths[tree] *= np.uint64(other >= 0)
            n_met += other >= 0
        if n_met == before:
            break
    return n_met


@kernel
def _assign(
    first: int, stop: int, sketches: Any, forest: Any, code: Any, queries: Any, rows: Any, sums: Any,
    threshold: float, found: Any,
) -> None:  # fmt: skip
    """Match each document with the kept ones that it meets. One without a match is kept."""
    threshold = on_grid(threshold, code.highest - code.lowest < np.inf)
    agreements, likeliest = forest.agreements, forest.likeliest
    for doc in range(first, stop):
        if rows.blank[doc]:
            continue
        sketch = sketches[doc]
        for n in range(len(likeliest)):
            agreements[n], likeliest[n] = 0, -1
        for other in forest.met[: _walk(forest, sketches, doc)]:
            agreement = np.uint8(0)
            for n in range(_DRAWS + _CHECKSUM):
                agreement = np.uint8(agreement + (sketch[n] == sketches[other, n]))
            if agreement >= agreements[0]:
                is_new = True
                for listed in likeliest:
                    is_new &= listed != other
                if is_new:
                    offer(agreements, likeliest, np.float64(agreement), other)
        for other in likeliest:
            prefetch(rows.stats, other)
            for p in range(rows.indptr[max(other, 0)], rows.indptr[other + 1], 8):
                prefetch(rows.terms, p)
                prefetch(rows.values, p)
        target, best = -1, threshold
        for other in likeliest:
            key = exact_key(code, queries, doc, rows, other, sums) if other >= 0 else -np.inf
            if key > -np.inf and (key > best or (key == best and (target < 0 or other < target))):
                target, best = other, key
        if target >= 0:
            found.targets[doc], found.scores[doc] = target, best
            continue
        found.unsure[doc] = True
        for tree in range(len(forest.ends)):
            forest.nodes[tree, forest.ends[tree]] = doc
