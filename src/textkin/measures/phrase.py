"""Hammouda and Kamel's phrase similarity, blended with cosine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.engine.rows import inverse
from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.measures.geometric import Cosine
from textkin.measures.phrase_index import PhraseIndex, own_sums
from textkin.measures.space import Points, Space
from textkin.runtime.jit import kernel
from textkin.runtime.settings import check_choice, check_number
from textkin.text.sentences import SentenceModel, Sentences


class Match(NamedTuple):
    phrase: str
    contribution: float


@dataclass(eq=False)
class PhraseRows:
    sentences: Sentences
    words: sp.csr_array

    stored = ("sentences", "words")

    @property
    def shape(self) -> tuple[int, int]:
        return self.words.shape

    def __getitem__(self, rows: slice | np.ndarray) -> PhraseRows:
        return PhraseRows(self.sentences[rows], self.words[rows])


@dataclass(eq=False)
class PhraseModel:
    words: SentenceModel

    stored = ("words",)

    @property
    def terms(self) -> list[str]:
        return self.words.terms

    def readable(self, term: str) -> str:
        return self.words.readable(term)

    def fit_transform(self, texts: list[str]) -> PhraseRows:
        sentences = self.words.fit_transform(texts)
        return PhraseRows(sentences, self.words.tfidf(sentences))

    def transform(self, texts: list[str], keep_unseen: bool = False) -> PhraseRows:
        sentences = self.words.transform(texts)
        return PhraseRows(sentences, self.words.tfidf(sentences, keep_unseen))


@dataclass
class Phrase(Measure):
    """`blend` (α) is the phrases' share of the score; the rest is cosine on TF-IDF.

    `gamma` (γ) sets how much more a phrase counts when it fills its sentence. As published, a document is
    not fully similar to itself; `normalised` divides by the geometric mean of the two self-similarities.
    """

    blend: float = 0.7
    gamma: float = 1.2
    normalised: bool = False

    name = "phrase"
    definition = "α √Σ(g (f₁w₁ + f₂w₂))² / (Σ|s₁|w₁ + Σ|s₂|w₂) + (1 − α) cosine, over matching phrases"
    source = "Hammouda & Kamel 2004"
    bounds = (0, 1)

    def __post_init__(self) -> None:
        check_number("blend", self.blend, 0, 1)
        check_number("gamma", self.gamma, 0, 10)
        check_choice("normalised", self.normalised, (False, True))

    def representation(self, n_jobs: int | None) -> PhraseModel:
        return PhraseModel(SentenceModel(n_jobs))

    def layers(self, points: Points) -> list[tuple[float, Points]]:
        """The part of the score that is a sum over terms: its weight, and the documents under cosine."""
        space = points.space
        words = Space(Cosine(), space.representation, True, space.n_features, None, space.n_jobs)
        return [(1 - self.blend, Points(words, points.features.words))]

    def is_blank(self, points: Points) -> np.ndarray:
        return self.layers(points)[0][1].blank

    def scorer(self, corpus: Points) -> Callable[[Points], np.ndarray]:
        index, sizes = self._phrase_index(corpus), self._sizes(corpus)
        cosine = self.layers(corpus)[0][1].index

        def score(queries: Points) -> np.ndarray:
            scores = cosine.block(self.layers(queries)[0][1].as_queries)
            sums = index.sums(index.find(queries.features.sentences), len(queries))
            _blend(sums, *self._sizes(queries), *sizes, float(self.blend), scores)
            return scores

        return score

    def matching_phrases(self, first: Points, second: Points) -> list[Match]:
        """The phrases that two documents share, largest first, each with its part of the score.

        Pass a one-row slice of `fit_points(docs, measure)` for each. The parts follow the phrases' squared
        terms, and add up to the score less what `layers` accounts for.
        """
        if len(first) != 1 or len(second) != 1:
            raise InputError(
                f"phrases are listed for one document a side; got {len(first)} and {len(second)}"
            )
        index = self._phrase_index(second)
        found = index.find(first.features.sentences)
        squares = index.sums(found._replace(docs=np.arange(len(found.docs))), len(found.docs))[:, 0]
        total, part = squares.sum(), np.zeros((1, 1))
        _blend(np.full((1, 1), total), *self._sizes(first), *self._sizes(second), float(self.blend), part)
        words, ids = second.space.representation.words, second.features.sentences.ids
        starts = index.automaton.starts[found.states]
        matches = [
            Match(words.spell(ids[starts[i] :][: found.lengths[i]]), float(part[0, 0] * squares[i] / total))
            for i in np.flatnonzero(squares)
        ]
        return sorted(matches, key=lambda match: (-match.contribution, match.phrase))

    def _phrase_index(self, corpus: Points) -> PhraseIndex:
        return PhraseIndex(
            corpus.features.sentences, corpus.space.n_features, self.gamma, corpus.space.n_jobs
        )

    def _sizes(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """Each document's Σ|s|·w, and the factor that normalises it."""
        sentences = points.features.sentences
        sizes = np.bincount(sentences.doc_of_sentence, sentences.lengths * sentences.levels, len(points))
        if not len(sentences) == len(sizes) == len(points):
            raise InputError("the model's sentences are damaged; fit it again")
        sizes = sizes.astype(np.float64)
        if not self.normalised:
            return sizes, np.ones(len(sizes))
        return sizes, np.sqrt(2 * sizes * inverse(np.sqrt(own_sums(sentences, self.gamma))))


@kernel
def _blend(
    sums: Any, query_sizes: Any, query_scales: Any, sizes: Any, scales: Any, blend: float, cosines: Any
) -> None:
    for q in range(len(query_sizes)):
        query_size, query_scale = query_sizes[q], query_scales[q]
        for d in range(len(sizes)):
            phrases = np.sqrt(sums[q, d]) * query_scale * scales[d] / max(query_size + sizes[d], 1e-300)
            cosines[q, d] = blend * min(phrases, 1.0) + (1 - blend) * cosines[q, d]
