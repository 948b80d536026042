"""Documents as sentences of terms in reading order, for measures that care about word order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from textkin.text.inputs import as_texts
from textkin.text.language import Stem, StopWords, WordRules
from textkin.text.scan import in_order
from textkin.text.scripts import CHARACTERS


@dataclass
class Tokens:
    """Sentence s is `ids[sentence_starts[s]:sentence_starts[s + 1]]`, and is never empty.

    Document d has sentences `doc_starts[d]` up to `doc_starts[d + 1]`. To treat later texts alike
    after "auto", pass `rules` to `tokenize`.
    """

    terms: list[str]  # sorted
    ids: np.ndarray  # int32
    sentence_starts: np.ndarray  # int64
    doc_starts: np.ndarray  # int64
    rules: WordRules
    surface: dict[str, str]  # the commonest word of each stem, where the two differ

    def readable(self, term: str) -> str:
        return readable(term, self.surface)


def readable(term: str, surface: dict[str, str]) -> str:
    """A term or phrase with each stem replaced by its commonest word."""
    return " ".join(surface.get(stem, stem) for stem in term.split(" "))


def tokenize(
    texts: Any,
    stop_words: StopWords = None,
    stem: Stem = None,
    n_jobs: int | None = None,
    *,
    rules: WordRules | None = None,
) -> Tokens:
    """Cut texts into sentences and terms. In scripts without spaces, each character is a term."""
    texts = as_texts(texts)
    rules = rules or WordRules.choose(texts, stop_words, stem)
    blocks, words = rules.scan(texts, CHARACTERS, n_jobs, sentences=True)
    surface: dict[str, str] = {}
    terms = in_order(blocks, rules.apply(blocks, words, surface))
    ids, sentence_starts, doc_starts = [], [], []
    n_tokens = n_sentences = 0
    for block in blocks:
        assert block.sentences is not None
        positions, block_ids, offsets = block.kept()
        opens = np.ones(len(positions) + 1, bool)
        opens[1:-1] = np.diff(block.sentences.take(positions))
        opens[offsets] = True
        starts = np.flatnonzero(opens[:-1])
        ids.append(block_ids)
        sentence_starts.append(starts + n_tokens)
        doc_starts.append(starts.searchsorted(offsets[:-1]) + n_sentences)
        n_tokens += len(block_ids)
        n_sentences += len(starts)
    return Tokens(
        terms.strings(),
        np.concatenate(ids),
        np.concatenate([*sentence_starts, [n_tokens]]),
        np.concatenate([*doc_starts, [n_sentences]]),
        rules,
        surface,
    )
