"""SMTP on a layer of terms, blended with SMTP on a layer of concepts."""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.measures.centres import Centres
from textkin.measures.overlap import SMTP
from textkin.measures.space import Points, Space
from textkin.runtime.caches import DropsCaches
from textkin.runtime.settings import check_number
from textkin.text.counts import count_blocks
from textkin.text.language import WordRules, WordSettings
from textkin.text.matrices import csr
from textkin.text.scan import in_order
from textkin.text.scripts import CHARACTERS_AND_PAIRS, fold
from textkin.text.sentences import number, owners
from textkin.text.wordnet import load_wordnet

_CONCEPT = "concept: "  # no term has a colon, so a concept is never taken for a word of the same name

Shares = dict[str, float]


@dataclass(eq=False)
class Layer(DropsCaches):
    """Counts of words, shared out among named columns."""

    terms: list[str] = field(default_factory=list, repr=False)
    surface: dict[str, str] = field(default_factory=dict, repr=False)

    stored = ("terms", "surface")

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def readable(self, term: str) -> str:
        return self.surface.get(term, term)

    def rows(self, counts: sp.csr_array, shares: list[Shares], keep_unseen: bool) -> sp.csr_array:
        columns = number([name for word in shares for name in word], self.vocabulary)
        entries = owners(np.cumsum([0, *map(len, shares)])), columns
        shape = len(shares), max(len(self.terms), int(columns.max(initial=-1)) + 1)
        spread = sp.csr_array(([share for word in shares for share in word.values()], entries), shape)
        rows = counts @ (spread if keep_unseen else spread[:, : len(self.terms)])
        rows.sort_indices()
        return csr(rows.data, rows.indices, rows.indptr, rows.shape[1])


@dataclass(eq=False)
class LayerRows:
    layers: list[sp.csr_array]

    stored = ("layers",)

    @property
    def shape(self) -> tuple[int, int]:
        return self.layers[0].shape[0], sum(layer.shape[1] for layer in self.layers)

    def __getitem__(self, rows: slice | np.ndarray) -> LayerRows:
        return LayerRows([layer[rows] for layer in self.layers])


@dataclass(eq=False)
class ConceptModel:
    """Words are looked up before stemming, so one that training never saw can still name a known concept."""

    lexicon: Any
    """Each word's shares, or the folder of WordNet, or None to look for it."""
    n_jobs: int | None
    rules: Any = field(default=None, repr=False)
    layers: list[Layer] = field(default_factory=list, repr=False)
    word_settings: WordSettings | None = None

    stored = ("lexicon", "n_jobs", "rules", "layers", "word_settings")

    @property
    def terms(self) -> list[str]:
        return [term for layer in self.layers for term in layer.terms]

    def readable(self, term: str) -> str:
        return self.layers[0].readable(term)

    def fit_transform(self, texts: list[str]) -> LayerRows:
        self.rules = WordRules.choose(texts, "auto", "auto", self.word_settings)
        if not isinstance(self.lexicon, dict) and self.rules.language not in (None, "english"):
            logging.getLogger("textkin").warning(
                "WordNet is English and these texts are %s; give csmtp a lexicon", self.rules.language
            )
        counts, words, shares = self._read(texts)
        by_use = np.argsort(-counts.sum(axis=0), kind="stable")[::-1].tolist()
        commonest = {stem: words[word] for word in by_use for stem in shares[0][word]}
        surface = {stem: word for stem, word in commonest.items() if stem != word}
        self.layers = [Layer(sorted(set().union(*layer)), surface) for layer in shares]
        return self._rows(counts, shares, False)

    def transform(self, texts: list[str], keep_unseen: bool = False) -> LayerRows:
        counts, _, shares = self._read(texts)
        return self._rows(counts, shares, keep_unseen)

    def _rows(self, counts: sp.csr_array, shares: list[list[Shares]], keep_unseen: bool) -> LayerRows:
        return LayerRows(
            [layer.rows(counts, s, keep_unseen) for layer, s in zip(self.layers, shares, strict=True)]
        )

    def _read(self, texts: list[str]) -> tuple[sp.csr_array, list[str], list[list[Shares]]]:
        """The counts of the unstemmed words, those words, and what each stands for in each layer."""
        blocks, found = self.rules.scan(texts, CHARACTERS_AND_PAIRS, self.n_jobs)
        words = in_order(blocks, self.rules.without_stop_words(blocks, found)).strings()
        counts = count_blocks(blocks, len(words), self.n_jobs)
        terms = [{stem: 1.0} for stem in self.rules.stems_of(words)]
        if isinstance(self.lexicon, dict):
            found = list(map(self.lexicon.get, words))
        else:
            found = [
                name and {_CONCEPT + name: 1.0} for name in map(load_wordnet(self.lexicon).concept, words)
            ]
        return counts, words, [terms, [concepts or term for concepts, term in zip(found, terms, strict=True)]]


def _shares(word: Any, concepts: Any) -> Shares:
    concepts = {concepts: 1} if isinstance(concepts, str) else concepts
    if isinstance(concepts, list | tuple | set):
        concepts = dict.fromkeys(sorted(concepts, key=str), 1)
    if not isinstance(word, str) or not isinstance(concepts, Mapping):
        raise InputError(
            "a lexicon maps a word to a concept, a list of concepts or a dict of their weights; "
            f"got {word!r:.40}: {concepts!r:.40}"
        )
    total = sum(check_number(f"a weight of {word!r:.40}", weight, 0) for weight in concepts.values())
    return {f"{_CONCEPT}{name}": float(weight) / total for name, weight in concepts.items() if weight}


@dataclass
class CSMTP(Measure):
    """`blend` (β) is the terms' share of the score, and `penalty` is SMTP's λ in both layers.

    `lexicon` maps words to a concept, a list of concepts or a dict of their weights; or it is a folder of
    WordNet, which by default is looked for. A word outside the lexicon is its own concept.
    """

    blend: float = 0.5
    penalty: float = 1.0
    lexicon: Any = None

    name = "csmtp"
    definition = "β SMTP(terms) + (1 − β) SMTP(concepts)"
    source = "Sindhiya & Tajunisha 2014, reconstructed"
    bounds = (0, 1)

    def __post_init__(self) -> None:
        check_number("blend", self.blend, 0, 1)
        check_number("penalty", self.penalty, 0)
        if isinstance(self.lexicon, os.PathLike):
            self.lexicon = os.fspath(self.lexicon)
        if not isinstance(self.lexicon, str | Mapping | None):
            raise InputError(f"lexicon must be a dict of words or a WordNet folder; got {self.lexicon!r:.40}")

    def __str__(self) -> str:
        if isinstance(self.lexicon, Mapping):
            return str(replace(self, lexicon=f"{len(self.lexicon):,} words"))
        return super().__str__()

    def representation(self, n_jobs: int | None) -> ConceptModel:
        if not isinstance(self.lexicon, Mapping):
            return ConceptModel(self.lexicon, n_jobs)
        shares = {word: _shares(word, concepts) for word, concepts in self.lexicon.items()}
        return ConceptModel({fold(word).strip(): concepts for word, concepts in shares.items()}, n_jobs)

    def learn(self, features: LayerRows) -> list[Any]:
        return [SMTP().learn(layer) for layer in features.layers]

    def layers(self, points: Points) -> list[tuple[float, Points]]:
        """The weight of each layer, and the documents in it under SMTP."""
        space, weights = points.space, (self.blend, 1 - self.blend)
        parts = zip(weights, space.representation.layers, space.learned, points.features.layers, strict=True)
        return [
            (
                weight,
                Points(Space(SMTP(self.penalty), layer, True, len(layer.terms), learned, space.n_jobs), rows),
            )
            for weight, layer, learned, rows in parts
        ]

    def is_blank(self, points: Points) -> np.ndarray:
        return np.all([layer.blank for weight, layer in self.layers(points) if weight], axis=0)

    def scorer(self, corpus: Points) -> Callable[[Points], np.ndarray]:
        indexes = [layer.index for _, layer in self.layers(corpus)]

        def score(queries: Points) -> np.ndarray:
            parts = zip(indexes, self.layers(queries), strict=True)
            terms, concepts = (weight * index.block(layer.as_queries) for index, (weight, layer) in parts)
            return np.add(terms, concepts, out=terms)

        return score

    def centres(self, points: Points, labels: np.ndarray, k: int) -> Centres:
        return LayerCentres([layer.centres(labels, k) for _, layer in self.layers(points)])

    def reassigner(self, points: Points, k: int) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        layers = self.layers(points)  # prepared once for all the steps
        return lambda labels: _best(sum(w * layer.centres(labels, k).scores(layer) for w, layer in layers))


@dataclass(eq=False)
class LayerCentres:
    """A set summary of each group in each layer."""

    summaries: list[Centres]

    stored = ("summaries",)

    def scores(self, points: Points) -> np.ndarray:
        assert isinstance(points.measure, CSMTP)
        parts = zip(self.summaries, points.measure.layers(points), strict=True)
        return np.sum([weight * summary.scores(layer) for summary, (weight, layer) in parts], axis=0)

    def closest(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        return _best(self.scores(points))


def _best(scores: Any) -> tuple[np.ndarray, np.ndarray]:
    best = scores.max(axis=1)
    return np.where(best > 0, scores.argmax(axis=1), -1), best
