"""From the names of the classes to a likely class for every row.

Each name is a document. A row's first scores are its cosines with those, by learned vectors and by shared
terms. Then each class moves towards the centre of its rows, and keeps a part of its name.
"""

import logging
import re
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from textkin.corpus.names import listing
from textkin.engine.rows import inverse
from textkin.errors import InputError
from textkin.learn.classify.auto.blend import softmax
from textkin.learn.classify.auto.pseudo_labels import standardised, with_sizes
from textkin.learn.classify.auto.task import Task

_LEXICAL_SHARE, _NAME_SHARE = 0.6, 0.4
_N_ROUNDS = 3
_NEIGHBOURS_SHARE, _SPREADING_STEPS = 0.8, 4
_LEAD = 8.0
_EVENNESS = 0.6  # a common word would draw most rows, so sizes go this far towards equal, in logarithms

_WORD_BREAK = re.compile(r"[_./|:\\-]+|(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def as_documents(classes: Sequence[str], words: Mapping[str, Sequence[str]]) -> list[str]:
    """A text for each class. A name such as sci.space, card_arrival or AskHistorians comes apart."""
    return [
        ", ".join([_WORD_BREAK.sub(" ", name), *words[name]]) if name in words else "" for name in classes
    ]


def chances_by_name(
    task: Task, vectors: np.ndarray, terms: list[sparse.csr_array], graph: sparse.csr_array
) -> np.ndarray:
    """Each row's chance of each class. The rows end with `task.names`, twice; the first terms are words."""
    k = task.n_classes
    shared = [(rows @ rows[-k:].T).toarray() for rows in terms]
    is_named = np.array(list(map(bool, task.names)))
    _check_found(task, is_named, shared[0][: -2 * k].any(axis=0))
    by_vectors, by_terms = (
        standardised(s - s.mean(axis=0)) for s in (vectors @ vectors[-k:].T, np.sum(shared, axis=0))
    )
    scores = by_name = standardised((1 - _LEXICAL_SHARE) * by_vectors + _LEXICAL_SHARE * by_terms)
    centred = vectors - vectors.mean(axis=0)
    for _ in range(_N_ROUNDS):
        centres = _chances(scores, graph).T @ centred
        centres *= inverse(np.linalg.norm(centres, axis=1, keepdims=True)).astype(np.float32)
        scores = _NAME_SHARE * by_name + (1 - _NAME_SHARE) * standardised(centred @ centres.T)
    return _chances(scores, graph)


def _chances(scores: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
    spread = scores
    for _ in range(_SPREADING_STEPS):
        spread = _NEIGHBOURS_SHARE * (graph @ spread) + (1 - _NEIGHBOURS_SHARE) * scores
    chances = softmax(_LEAD * standardised(spread)).astype(np.float32)
    sizes = chances.mean(axis=0) ** (1 - _EVENNESS)
    return with_sizes(chances, sizes / sizes.sum())


def _check_found(task: Task, is_named: np.ndarray, is_found: np.ndarray) -> None:
    lost = [
        task.names[code].partition(", ")[0]
        for code in np.flatnonzero(is_named & ~is_found & ~task.truth.any(axis=0)).tolist()
    ]
    advice = "add words that the documents use in a column 'words', or label a few rows"
    if len(lost) == task.n_classes:
        raise InputError(f"no document has a word of any class's name; {advice}")
    if lost:
        logging.getLogger("textkin").warning("No document has a word of %s; %s.", listing(lost, 5), advice)
