"""Widen a search for duplicates until a sample shows that it finds nearly all of them."""

import logging
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from textkin.errors import option

LEAST_RECALL = 0.95

_MISSES_TO_SEE = 8  # a sample is large enough if it would hold this many misses at the least recall
_SMALLEST_SAMPLE = 400

log = logging.getLogger("textkin")


class Found(NamedTuple):
    targets: np.ndarray
    scores: np.ndarray
    unsure: np.ndarray
    """Which documents were kept without trying every candidate."""

    @classmethod
    def nothing(cls, n_docs: int) -> Found:
        return cls(np.full(n_docs, -1), np.full(n_docs, np.nan), np.zeros(n_docs, bool))


def widen(
    attempts: Iterable[Found], count_missed: Callable[[Found, np.ndarray], int], largest_sample: int
) -> tuple[Found, float]:
    """The first attempt with enough recall, and that recall. The last attempt must be unsure of nothing.

    `count_missed` says how many of some rows, ascending, an exact search matches with an earlier kept one.
    """
    for found in attempts:
        if not len(unsure := np.flatnonzero(found.unsure)):
            break
        n_found = int(np.count_nonzero(found.targets >= 0))
        size = int(_MISSES_TO_SEE * len(unsure) / ((1 - LEAST_RECALL) * max(n_found, 1)))
        size = min(max(size, _SMALLEST_SAMPLE), largest_sample)
        sample = np.sort(np.random.default_rng(0).permutation(unsure)[:size])
        misses, scale = count_missed(found, sample), len(unsure) / len(sample)
        # Two standard errors more, taken at the bound: a few misses understate their own spread.
        unsampled = 1 - 1 / scale
        most_misses = misses and (math.sqrt(misses + unsampled) + math.sqrt(unsampled)) ** 2
        recall, lowest = (1 - n * scale / max(n * scale + n_found, 1) for n in (misses, most_misses))
        if lowest >= LEAST_RECALL:
            log.info(
                "To save time, not every pair was compared. A full check of %s documents suggests that this "
                "found about %s of the duplicates. Use %s to compare every pair.",
                f"{len(sample):,}",
                f"{math.floor(1000 * recall) / 10:g}%",
                option("exact", True),
            )
            return found, float(recall)
        log.info(
            "A spot check shows that the quick search may have missed duplicates; searching more widely."
        )
    return found, 1.0
