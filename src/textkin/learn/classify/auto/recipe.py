"""Which views and learners are tried. Only the size of the data and the effort decide, never a clock."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import Stemmer
from scipy import sparse

from textkin import measures
from textkin.errors import InputError
from textkin.learn.classify.auto.characters import RunCounter
from textkin.learn.classify.auto.linear import fit_bayes, fit_ratio_svm, fit_svm
from textkin.learn.classify.auto.self_training import BAYES, SVM, PoolPlan
from textkin.learn.classify.auto.similarity import fit_kernel_ridge, fit_neighbours
from textkin.learn.classify.auto.task import Sample
from textkin.learn.classify.auto.views import Counts, Embedded, Standardised, Terms, View
from textkin.measures.term_vectors import MOST_TERMS
from textkin.text.language import WordSettings
from textkin.text.model import TermModel

CHARACTERS, EMBEDDING = "characters", "embedding"

_OPENINGS = (100, 300)
_MOST_CHARACTER_TEXT = 40_000_000  # each character costs about 60 bytes, however short the openings are cut
_FEW_TERMS = 30_000
_FEWEST_UNLABELLED, _MOST_POOL_CELLS = 20, 10_000_000
_SMALL_CORPUS = 1_000_000  # characters; below this, a phrase seen once is kept


class Effort(NamedTuple):
    n_folds: int
    phrase_text: int
    """Characters of the corpus that phrases are read from; past it, long documents give their start."""
    character_text: int
    weights: int
    """Terms × classes in one member."""
    neighbour_rows: int
    kernel_rows: int
    pool_rows: int
    """Rows for self-training, with a label or without."""


type EffortName = Literal["fast", "normal", "thorough"]

EFFORTS = {
    "fast": Effort(3, 5_000_000, 1_000_000, 4_000_000, 2_000, 0, 10_000),
    "normal": Effort(5, 40_000_000, 10_000_000, 10_000_000, 20_000, 2_000, 30_000),
    "thorough": Effort(7, 150_000_000, 40_000_000, 30_000_000, 200_000, 6_000, 100_000),
}

Learner = Callable[[Sample], tuple[Any, np.ndarray]]


@dataclass
class Plan:
    name: str
    view: View
    learners: dict[str, Learner]
    min_df: int = 1


def text_plans(
    texts: list[str], n_classes: int, effort: Effort, words: WordSettings, n_jobs: int | None
) -> list[Plan]:
    """The first view is the words."""
    lengths = np.array([len(text) for text in texts])
    min_df = 1 if lengths.sum() < _SMALL_CORPUS else 2
    model = partial(
        TermModel,
        "tf",
        None,
        max_features=_most_terms(n_classes, effort),
        n_jobs=n_jobs,
        word_settings=words,
        link_words=True,
    )
    svm = partial(fit_svm, cost=1.0, purity=0.5, idf=0.5)
    plans = [Plan("words", Terms(model()), _term_learners(len(texts), effort))]
    for length in _OPENINGS:
        if np.mean(lengths > length) > 0.2:
            plans.append(Plan(f"opening ({length} characters)", Terms(model(), length), {"SVM": svm}))
    phrases = Terms(model(ngram_range=(1, 2), min_df=min_df), _length_within(lengths, effort.phrase_text))
    if phrases.length:  # otherwise the SVM on phrases sees every word already
        plans[0].learners["SVM"] = svm
    learners: dict[str, Learner] = {
        "SVM": partial(fit_svm, cost=3.0, purity=0.5),
        "Naive Bayes": partial(fit_bayes, smoothing=0.01, purity=0.5, idf=0.5),
    }
    plans.append(Plan("words and pairs", phrases, learners, min_df))
    if lengths.clip(max=_OPENINGS[0]).sum() > _MOST_CHARACTER_TEXT:
        return plans
    runs = RunCounter(min_df, _most_terms(n_classes, effort), words)
    learners = {"SVM": svm, "Naive Bayes": partial(fit_bayes, smoothing=0.005, purity=1, idf=0.5)}
    view = Terms(runs, _length_within(lengths, effort.character_text))
    plans.append(Plan(CHARACTERS, view, learners, min_df))
    return plans


def matrix_plans(matrix: sparse.csr_array, n_classes: int, effort: Effort) -> list[Plan]:
    """Counts and weights are treated as terms, signed columns as features, and well-filled ones as both."""
    n_rows, is_signed = matrix.shape[0], (matrix.data < 0).any()
    plans = []
    if not matrix.nnz:
        raise InputError("the matrix holds only zeros, so there is nothing to learn from")
    if not is_signed:
        learners = _term_learners(n_rows, effort) | {
            "SVM": partial(fit_svm, cost=1.0, purity=0.5, idf=0.5),
            "SVM without term weights": partial(fit_svm, cost=3.0),
        }
        plans.append(Plan("terms", Counts(_most_terms(n_classes, effort)), learners))
    if is_signed or matrix.nnz > 0.1 * np.prod(matrix.shape):
        plans.append(Plan("features", Standardised(), _feature_learners(n_rows, effort)))
    return plans


def embedding_plan(model: Any, texts: list[str], effort: Effort, n_jobs: int | None) -> Plan:
    """`model` is True for the default sentence model, or a name or folder."""
    measure = measures.Embedding() if model is True else measures.Embedding(model)
    measure.download(texts)  # so that a wrong name fails before any work is done
    return Plan(EMBEDDING, Embedded(measure.representation(n_jobs)), _feature_learners(len(texts), effort))


def unlabelled_to_use(
    docs: Any, labelled: np.ndarray, n_classes: int, effort: Effort, seed: int, however_few: bool = False
) -> np.ndarray:
    """The unlabelled rows that join in self-training. None do where they would add little to the labelled."""
    is_text = isinstance(docs, list)
    usable = np.array([bool(text.strip()) for text in docs]) if is_text else np.diff(docs.indptr) > 0
    usable[labelled] = False
    room = min(effort.pool_rows, _MOST_POOL_CELLS // n_classes) - len(labelled)
    rows = np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(usable))[: max(room, 0)])
    has_terms = is_text or not (docs.data < 0).any()
    is_enough = however_few or len(rows) >= max(_FEWEST_UNLABELLED, len(labelled) / 4)
    return rows if has_terms and is_enough else rows[:0]


def pool_plans(
    docs: Any, n_classes: int, effort: Effort, words: WordSettings, n_jobs: int | None
) -> list[PoolPlan]:
    """The first view gives the neighbours their shared words. The last with learners has every kind of word."""
    most = min(_most_terms(n_classes, effort), MOST_TERMS)
    if not isinstance(docs, list):
        return [PoolPlan("terms of all rows", Counts(most), 1, (BAYES, SVM), passes=24)]
    lengths = np.array([len(text) for text in docs])
    model = partial(TermModel, "tf", None, min_df=2, max_features=most, n_jobs=n_jobs, word_settings=words)
    language = words.language_of(docs)
    stem = language if language in Stemmer.algorithms() else None  # "auto" would report the language again
    pairs = Terms(model(stem=stem, ngram_range=(1, 2)), _length_within(lengths, effort.character_text))
    runs = Terms(RunCounter(3, most // 2, words), _length_within(lengths, effort.character_text // 2))
    return [
        PoolPlan("words of all rows", Terms(model(stop_words="auto", stem="auto")), 0.4, (BAYES,), passes=24),
        PoolPlan("words and pairs of all rows", pairs, 0.33, (BAYES, SVM)),
        PoolPlan("characters of all rows", runs, 0.27),
    ]


def pool_embedding_plan(plan: Plan) -> PoolPlan:
    """It has as much say as the learned vectors together."""
    assert isinstance(plan.view, Embedded)
    return PoolPlan(f"{EMBEDDING} of all rows", Embedded(plan.view.vectors), 1, (SVM,))


def _term_learners(n_rows: int, effort: Effort) -> dict[str, Learner]:
    learners: dict[str, Learner] = {
        "Naive Bayes": partial(fit_bayes, smoothing=0.02, purity=1, idf=0.5),
        "NB-SVM": fit_ratio_svm,
    }
    if n_rows <= effort.neighbour_rows:
        learners["neighbours (cosine)"] = partial(fit_neighbours, weigh_terms=True)
    if n_rows <= effort.kernel_rows:
        learners["kernel ridge (smtp)"] = partial(fit_kernel_ridge, measure="smtp", sharpness=1.0)
    return learners


def _feature_learners(n_rows: int, effort: Effort) -> dict[str, Learner]:
    """Dense rows have no phrases to lend them curved boundaries, so the size limits are higher."""
    learners: dict[str, Learner] = {"SVM": partial(fit_svm, cost=4.0, tolerance=0.02)}
    if n_rows <= 3 * effort.neighbour_rows:
        learners["neighbours (cosine)"] = partial(fit_neighbours, weigh_terms=False)
    if n_rows <= 2 * effort.kernel_rows:
        learners["kernel ridge (cosine)"] = partial(fit_kernel_ridge, measure="cosine", sharpness=4.0)
    return learners


def _most_terms(n_classes: int, effort: Effort) -> int:
    return max(_FEW_TERMS, effort.weights // max(n_classes, 20))


def _length_within(lengths: np.ndarray, total: int) -> int | None:
    """The length to cut texts at so that they hold `total` characters, or None if they already fit."""
    if lengths.sum() <= total:
        return None
    ordered = np.sort(lengths)
    shorter = ordered.cumsum() - ordered
    return max(_OPENINGS[0], int(((total - shorter) / np.arange(len(ordered), 0, -1)).max()))
