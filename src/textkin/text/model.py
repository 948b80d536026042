"""From documents to weighted rows, with a vocabulary and weights learned once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from textkin.errors import InputError
from textkin.runtime.caches import DropsCaches
from textkin.text.counts import count_blocks, find_terms, stream_terms
from textkin.text.inputs import as_list, as_texts, as_token_lines, is_text
from textkin.text.language import Stem, StopWords, WordRules, WordSettings
from textkin.text.matrices import as_counts, csr
from textkin.text.scan import renumber
from textkin.text.spans import Lexicon, Spans, sort
from textkin.text.tokens import readable
from textkin.text.weights import Weights, document_frequencies, select_tallied

_PRUNED, _UNSEEN = -1, -2


@dataclass
class TermModel(DropsCaches):
    """The core of `Vectorizer`, which describes the settings.

    `docs` is a sequence of texts or of token lists, or a matrix of counts, to which only pruning, weighting and norm
    apply. Rows come back as a float64 `csr_array` with sorted indices and no stored zeros.
    """

    weighting: str = "tfidf"
    norm: str | None = "l2"
    stop_words: StopWords = None
    stem: Stem = None
    ngram_range: tuple[int, int] = (1, 1)
    min_df: float = 1
    max_df: float = 1.0
    max_features: int | None = None
    analyzer: str = "word"
    n_jobs: int | None = None
    word_settings: WordSettings | None = None
    tokenizer: Callable[[str], Iterable[str]] | None = None
    link_words: bool = False
    """For a learner that weighs terms by labels: a link gives its longer words, such as its site's name."""

    terms: list[str] = field(
        default_factory=list, init=False, repr=False, compare=False
    )  # for a matrix: x0, x1, ...
    weights: Weights | None = field(default=None, init=False, repr=False, compare=False)
    rules: WordRules | None = field(
        default=None, init=False, repr=False, compare=False
    )  # None after fitting on a matrix
    pruned_terms: list[str] = field(default_factory=list, init=False, repr=False, compare=False)
    surface: dict[str, str] = field(default_factory=dict, init=False, repr=False, compare=False)
    # After fitting on a matrix: where each of its columns goes, or _PRUNED or _UNSEEN.
    input_columns: np.ndarray | None = field(default=None, init=False, repr=False, compare=False)

    stored = (
        "weighting",
        "norm",
        "stop_words",
        "stem",
        "ngram_range",
        "min_df",
        "max_df",
        "max_features",
        "analyzer",
        "n_jobs",
        "word_settings",
        "tokenizer",
        "link_words",
        "terms",
        "weights",
        "rules",
        "pruned_terms",
        "surface",
        "input_columns",
    )

    @property
    def language(self) -> str | None:
        """The language detected or named, if any."""
        return self.rules.language if self.rules else None

    def readable(self, term: str) -> str:
        """A term with each stem replaced by its commonest word in the training texts."""
        return readable(term, self.surface)

    def read(self, docs: Any) -> tuple[list[str], bool]:
        """A text per document, and whether those are the user's own tokens, a line each."""
        docs = docs if type(docs) is list else as_list(docs)
        lines = as_token_lines(docs, self.tokenizer)
        return (as_texts(docs), False) if lines is None else (lines, True)

    def choose_rules(self, texts: list[str], is_tokenized: bool) -> WordRules:
        rules = WordRules.choose(texts, self.stop_words, self.stem, self.word_settings, is_tokenized)
        return replace(rules, links="words") if self.link_words else rules

    def fit_transform(self, docs: Any) -> sparse.csr_array:
        """Learn the terms and their weights, and return the rows of `docs`.

        A matrix keeps its unused columns, unless `min_df` or `max_features` rules them out.
        """
        surface: dict[str, str] = {}
        rules = input_columns = None
        if is_text(docs):
            texts, is_tokenized = self.read(docs)
            rules = self.choose_rules(texts, is_tokenized)
            blocks, terms = find_terms(texts, rules, self.ngram_range, self.analyzer, self.n_jobs, surface)
            counts = count_blocks(blocks, len(terms), self.n_jobs)
            del blocks
        else:
            counts = as_counts(docs)
            terms = [f"x{column}" for column in range(counts.shape[1])]
        n_docs, frequencies = counts.shape[0], document_frequencies(counts)
        limits = self.min_df, self.max_df, self.max_features
        kept = select_tallied(n_docs, frequencies, lambda: counts.sum(axis=0), *limits)
        if rules is None:
            unused = np.flatnonzero(frequencies == 0)
            if isinstance(self.min_df, Integral) and self.min_df <= 1 and self.max_features is None:
                kept = np.sort(np.concatenate([kept, unused]))
            input_columns = np.full(len(terms), _PRUNED)
            input_columns[unused] = _UNSEEN
            input_columns[kept] = np.arange(len(kept))
        pruned = []
        if len(kept) < len(terms):
            names = np.array(terms, dtype=object)
            counts, terms, pruned = (
                _columns(counts, kept),
                names[kept].tolist(),
                np.delete(names, kept).tolist(),
            )
        total = float(counts.data.sum())
        self.weights = Weights.from_tally(n_docs, frequencies[kept], total, self.weighting, self.norm)
        self.terms, self.pruned_terms, self.input_columns = terms, pruned, input_columns
        self.rules, self.surface = rules, surface
        for derived in ("vocabulary", "_lexicon", "_pruned_lexicon"):
            self.__dict__.pop(derived, None)
        return self.weights.apply(counts, self.n_jobs, copy=False)

    def transform(self, docs: Any, keep_unseen: bool = False) -> sparse.csr_array:
        """The rows of `docs` under the fitted terms and weights.

        `keep_unseen` adds a column, after the fitted ones, for each term that fitting never saw. It is
        weighted as if one document held it. These columns mean nothing from one call to the next.
        """
        if self.weights is None:
            raise InputError("the term model is not fitted; call fit_transform first")
        counts = self._count(docs, keep_unseen) if is_text(docs) else self._select(docs, keep_unseen)
        return self.weights.apply(counts, self.n_jobs, copy=False)

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        """The column of each term."""
        return {term: column for column, term in enumerate(self.terms)}

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(Spans.of(self.terms))

    @cached_property
    def _pruned_lexicon(self) -> Lexicon:
        return Lexicon(Spans.of(self.pruned_terms))

    def _count(self, docs: Any, keep_unseen: bool) -> sparse.csr_array:
        if self.rules is None:
            raise InputError("got texts, but the model was fitted on a matrix; pass a matrix like that one")
        texts, is_tokenized = self.read(docs)
        if is_tokenized != self.rules.is_tokenized and any(texts):
            fitted, given = ("texts", "token lists") if is_tokenized else ("token lists", "texts")
            raise InputError(f"got {given}, but the model was fitted on {fitted}; pass {fitted}")
        blocks, terms = stream_terms(texts, self.rules, self.ngram_range, self.analyzer, self.n_jobs)
        columns, n_columns = self._lexicon.find(terms), len(self.terms)
        if keep_unseen:
            unseen = ((columns < 0) & (self._pruned_lexicon.find(terms) < 0)).nonzero()[0]
            # Sorted, so that the order in which a row is summed does not depend on the other rows.
            columns[unseen] = n_columns + sort(terms.take(unseen))[0]
            n_columns += len(unseen)
        renumber(blocks, columns)
        return count_blocks(blocks, n_columns, self.n_jobs)

    def _select(self, docs: Any, keep_unseen: bool) -> sparse.csr_array:
        places = self.input_columns
        if places is None:
            raise InputError("got a matrix, but the model was fitted on texts; pass texts")
        counts = as_counts(docs)
        if counts.shape[1] != len(places):
            raise InputError(
                f"the matrix has {counts.shape[1]} columns; the model was fitted on {len(places)}"
            )
        if len(self.terms) == len(places):
            return counts
        unseen = np.flatnonzero((places == _UNSEEN) & keep_unseen)
        return _columns(counts, np.concatenate([np.flatnonzero(places >= 0), unseen]))


def _columns(counts: sparse.csr_array, columns: np.ndarray) -> sparse.csr_array:
    chosen = counts[:, columns]
    chosen.sort_indices()
    return csr(chosen.data, chosen.indices, chosen.indptr, len(columns))
