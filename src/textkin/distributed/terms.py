"""Fit a `TermModel` from each part's tallies."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from textkin.distributed.documents import DocumentParts
from textkin.errors import InputError
from textkin.text.counts import count_blocks, find_terms
from textkin.text.detection import language_sample
from textkin.text.language import WordRules
from textkin.text.model import TermModel
from textkin.text.scan import Block, term_totals
from textkin.text.spans import Spans, merge
from textkin.text.stems import Stems
from textkin.text.weights import Weights, document_frequencies, select_tallied


class _Tally(NamedTuple):
    strings: Spans
    counts: np.ndarray
    """A row per string: its occurrences, and for terms the documents that hold it."""


@dataclass
class _TallyingRules(WordRules):
    """A stem's commonest word can be chosen only when all parts have been counted."""

    words: _Tally | None = None

    def apply(
        self,
        blocks: list[Block],
        words: Spans,
        surface: dict[str, str] | None = None,
        totals: np.ndarray | None = None,
    ) -> Spans:
        if self.stem and surface is not None:
            self.words = _Tally(words.joined(b""), term_totals(blocks, len(words.bounds))[:, None])
        return super().apply(blocks, words)


def fit_terms(docs: DocumentParts, settings: TermModel) -> TermModel:
    """A new model, equal to the one that `settings.fit_transform` would leave."""
    if docs.n_columns is not None:
        raise InputError("on a cluster a vectorizer takes only texts; weight a matrix of counts without one")
    workers, model = docs.workers, replace(settings)
    filled = np.flatnonzero(docs.lengths)
    sample = model.read(docs.take(filled[language_sample(len(filled))]))
    model.rules = model.choose_rules(*sample)
    terms, words = workers.result(workers.combine(_merge_parts, list(docs.map(_tally_part, model))))
    if words is not None:
        model.rules.apply([], words.strings, model.surface, words.counts[:, 0])
    totals, frequencies = terms.counts.T
    kept = select_tallied(
        len(docs), frequencies, lambda: totals, model.min_df, model.max_df, model.max_features
    )
    model.terms = terms.strings.take(kept).strings()
    model.pruned_terms = terms.strings.take(np.delete(np.arange(len(totals)), kept)).strings()
    length = float(totals[kept].sum())
    model.weights = Weights.from_tally(len(docs), frequencies[kept], length, model.weighting, model.norm)
    return model


def _tally_part(texts: list[str], model: TermModel) -> tuple[_Tally, _Tally | None]:
    assert model.rules is not None
    rules = _TallyingRules(**{each.name: getattr(model.rules, each.name) for each in fields(WordRules)})
    rules.stems = rules.stems and Stems(rules.stems.language)  # the model's must meet all the words first
    blocks, terms = find_terms(model.read(texts)[0], rules, model.ngram_range, model.analyzer, 1, {})
    counts = count_blocks(blocks, len(terms), 1)
    tallies = np.column_stack([counts.sum(axis=0).astype(np.int64), document_frequencies(counts)])
    return _Tally(Spans.of(terms), tallies), rules.words


def _merge_parts(*parts: tuple[_Tally, _Tally | None]) -> tuple[_Tally, _Tally | None]:
    terms, words = zip(*parts, strict=True)
    return _merge(terms), words[0] and _merge(words)


def _merge(tallies: tuple[_Tally, ...]) -> _Tally:
    places, strings = merge([tally.strings for tally in tallies])
    counts = np.zeros((len(strings.bounds), tallies[0].counts.shape[1]), np.int64)
    for rows, tally in zip(places, tallies, strict=True):
        counts[rows] += tally.counts
    return _Tally(strings.joined(b""), counts)
