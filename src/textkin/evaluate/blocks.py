"""Every score between the documents of a collection, a block at a time, in linear memory."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.measures.space import Points
from textkin.runtime.threads import run_blocks, spans, thread_count

_PANEL, _HEIGHT, _STAGES = 2048, 256, 6
_BLOCK_SCORES = 2**21


def require_symmetry(measure: Measure, method: str) -> None:
    if not measure.symmetric:
        raise InputError(
            f"{method} needs one score for each pair, and {measure} is asymmetric: its score depends on "
            "which document is the query. Use another measure, such as cosine"
        )


def lowered(closeness: float) -> float:
    """A bar that every score equal to this one on paper will reach."""
    return closeness - 1e-12 * abs(closeness)


def _part(points: Points, first: int, stop: int) -> Points:
    """The whole stays itself, and so keeps its prepared rows and its index."""
    return points if stop - first == len(points) else points[first:stop]


def upper_blocks[Result](points: Points, work: Callable[[int, int, np.ndarray], Result]) -> Iterator[Result]:
    """`work(first row, first column, scores)` on blocks that cover the diagonal and all above it, once.

    Blocks on the diagonal also hold scores from below it. Their shapes and order depend on nothing but
    the number of documents.
    """

    def score(panel: Points, first_column: int, rows: tuple[int, int]) -> Result:
        return work(rows[0], first_column, panel.block(_part(points, *rows)))

    for first, stop in spans(len(points), _PANEL):
        panel = _part(points, first, stop)
        if stop > _HEIGHT:
            panel.block(panel[:1])  # builds the index before the threads share it
        yield from run_blocks(partial(score, panel, first), spans(stop, _HEIGHT), points.space.n_jobs)


def score_blocks(corpus: Points, queries: Points) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of queries, in order, and their scores against all of `corpus`."""
    height, n_jobs = max(1, _BLOCK_SCORES // max(1, len(corpus))), corpus.space.n_jobs
    runs = [slice(*span) for span in spans(len(queries), height)]
    for first, stop in spans(len(runs), 2 * thread_count(n_jobs)):
        blocks = run_blocks(
            lambda rows: corpus.block(_part(queries, rows.start, rows.stop)), runs[first:stop], n_jobs
        )
        yield from zip(runs[first:stop], blocks, strict=True)


def score_rows(corpus: Points, queries: Points) -> Iterator[np.ndarray]:
    """Each query's closeness to all of `corpus`, in order."""
    for _, block in score_blocks(corpus, queries):
        yield from corpus.measure.closeness(block)


def scores_with_earlier(points: Points, first: int) -> Iterator[np.ndarray]:
    """For each document from `first` on, its closeness to those before it.

    The corpus grows in a few stages, which spares most of the scores with later documents.
    """
    height = max(_PANEL, -(-len(points) // _STAGES))
    for start in range(first, len(points), height):
        stop = min(start + height, len(points))
        for doc, scores in enumerate(score_rows(_part(points, 0, stop), _part(points, start, stop)), start):
            yield scores[:doc]
