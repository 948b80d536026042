"""Documents as sentences of numbered words, under a vocabulary learned once."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from textkin.errors import InputError
from textkin.runtime.caches import DropsCaches
from textkin.text.language import WordRules, WordSettings
from textkin.text.levels import sentence_levels
from textkin.text.matrices import csr
from textkin.text.tokens import Tokens, readable, tokenize
from textkin.text.weights import Weights

MAX_TOKENS = 2**30
_LONGEST_SPELLED = 40  # words; the phrases of a text can add up to the square of its length


@dataclass(eq=False)
class Sentences:
    """Laid out like `Tokens`, with a significance level per sentence."""

    ids: np.ndarray
    sentence_starts: np.ndarray
    doc_starts: np.ndarray
    levels: np.ndarray

    stored = ("ids", "sentence_starts", "doc_starts", "levels")

    def __len__(self) -> int:
        return len(self.doc_starts) - 1

    def __getitem__(self, rows: slice | np.ndarray) -> Sentences:
        sentences, doc_starts = _ranges(self.doc_starts[:-1][rows], self.doc_starts[1:][rows])
        starts = self.sentence_starts
        tokens, sentence_starts = _ranges(starts[sentences], starts[sentences + 1])
        return Sentences(self.ids[tokens], sentence_starts, doc_starts, self.levels[sentences])

    def check(self) -> None:
        """Kernels trust the offsets, and those may come from a file."""
        if len(self.ids) >= MAX_TOKENS:
            raise InputError(f"the texts have {len(self.ids):,} words; the limit is {MAX_TOKENS:,}")
        for starts, items in (self.sentence_starts, self.ids), (self.doc_starts, self.sentence_starts[1:]):
            if starts[0] != 0 or starts[-1] != len(items) or (np.diff(starts) < 0).any():
                raise InputError("the model's sentences are damaged; fit it again")

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.sentence_starts)

    @property
    def doc_of_sentence(self) -> np.ndarray:
        return owners(self.doc_starts)

    @property
    def doc_of_token(self) -> np.ndarray:
        return owners(self.sentence_starts[self.doc_starts])

    def counts(self, n_terms: int, keep_unseen: bool = False) -> sparse.csr_array:
        """Each document's count of each word. Those numbered from `n_terms` on are the unseen."""
        width = max(n_terms, int(self.ids.max(initial=-1)) + 1)
        parts = np.ones(len(self.ids)), self.ids.copy(), self.sentence_starts[self.doc_starts]
        counts = sparse.csr_array(parts, shape=(len(self), width))
        counts.sum_duplicates()
        counts = counts if keep_unseen or width == n_terms else counts[:, :n_terms]
        return csr(counts.data, counts.indices, counts.indptr, counts.shape[1])


def owners(starts: np.ndarray) -> np.ndarray:
    """For items cut into groups at `starts`, the group of each."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranges end to end, and where each begins there."""
    offsets = np.append(0, np.cumsum(stops - starts))
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts), offsets


def number(names: list[str], vocabulary: dict[str, int]) -> np.ndarray:
    """The column of each name. Unseen names get columns after the vocabulary's."""
    unseen: dict[str, int] = {}
    size = len(vocabulary)
    columns = [vocabulary[n] if n in vocabulary else unseen.setdefault(n, size + len(unseen)) for n in names]
    return np.array(columns, np.int32)


@dataclass(eq=False)
class SentenceModel(DropsCaches):
    """Stop words and stems follow the language, as for the vector measures. Unseen words keep their place."""

    n_jobs: int | None = None
    terms: list[str] = field(default_factory=list, repr=False)
    surface: dict[str, str] = field(default_factory=dict, repr=False)
    rules: Any = field(default=None, repr=False)
    weights: Any = field(default=None, repr=False)
    word_settings: WordSettings | None = None

    stored = ("n_jobs", "terms", "surface", "rules", "weights", "word_settings")

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def fit_transform(self, texts: list[str]) -> Sentences:
        rules = WordRules.choose(texts, "auto", "auto", self.word_settings)
        tokens = tokenize(texts, n_jobs=self.n_jobs, rules=rules)
        self.terms, self.surface, self.rules = tokens.terms, tokens.surface, tokens.rules
        self.weights = None
        vars(self).pop("vocabulary", None)
        return self._sentences(texts, tokens, tokens.ids)

    def transform(self, texts: list[str]) -> Sentences:
        tokens = tokenize(texts, n_jobs=self.n_jobs, rules=self.rules)
        return self._sentences(texts, tokens, number(tokens.terms, self.vocabulary)[tokens.ids])

    def _sentences(self, texts: list[str], tokens: Tokens, ids: np.ndarray) -> Sentences:
        levels = sentence_levels(texts, tokens, self.n_jobs)
        return Sentences(ids, tokens.sentence_starts, tokens.doc_starts, levels)

    def tfidf(self, sentences: Sentences, keep_unseen: bool = False) -> sparse.csr_array:
        """The first call, which must be on the training sentences, learns the idf."""
        counts = sentences.counts(len(self.terms), keep_unseen)
        self.weights = self.weights or Weights.fit(counts, "tfidf", None)
        return self.weights.apply(counts, self.n_jobs, copy=False)

    def readable(self, term: str) -> str:
        return readable(term, self.surface)

    def spell(self, ids: np.ndarray) -> str:
        """A phrase of known words, as they were commonly written. A very long one is cut short."""
        words = " ".join(self.terms[word] for word in ids[:_LONGEST_SPELLED].tolist())
        return self.readable(words) + (f" … ({len(ids):,} words)" if len(ids) > _LONGEST_SPELLED else "")
