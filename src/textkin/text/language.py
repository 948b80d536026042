"""Stop words and stemming, and the language that they follow."""

import logging
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np
import Stemmer

from textkin.errors import InputError
from textkin.text.scan import Block, in_order, renumber, scan
from textkin.text.scripts import CHARACTERS, fold
from textkin.text.spans import Lexicon, Spans, distinct

StopWords = str | Collection[str] | None
Stem = str | bool | None

_SAMPLE_DOCUMENTS = 200
_SAMPLE_CHARACTERS = 40_000
_LONGEST_STEMMED = 100


@cache
def stop_lists() -> dict[str, frozenset[str]]:
    """The built-in function words of each language."""
    lists = tomllib.loads(Path(__file__).with_name("stop_words.toml").read_text(encoding="utf-8"))
    return {language: frozenset(fold(words).split()) for language, words in lists.items()}


@cache
def _function_words() -> tuple[Lexicon, np.ndarray, np.ndarray]:
    """The words of all stop lists, which languages have each, and whether it is more than one letter."""
    lists = stop_lists().values()
    lexicon = Lexicon(Spans.of([word for words in lists for word in words]))
    belongs = np.zeros((len(lexicon.strings.bounds), len(lists)), bool)
    belongs[lexicon.ids, np.repeat(range(len(lists)), [len(words) for words in lists])] = True
    return lexicon, belongs, np.array([len(word) > 1 for word in lexicon.strings.strings()])


def language_sample(n_texts: int) -> list[int]:
    """Which of this many non-empty texts `detect_language` reads."""
    n_picked = min(n_texts, _SAMPLE_DOCUMENTS)
    return [i * n_texts // n_picked for i in range(n_picked)]


def detect_language(texts: list[str]) -> str | None:
    """The language whose function words clearly lead in an even sample of the texts, if one does."""
    texts = list(filter(None, texts))
    sample = [texts[row] for row in language_sample(len(texts))]
    size = _SAMPLE_CHARACTERS // max(1, len(sample))
    # The middle of a long text, away from headers and signatures.
    sample = [
        text if (spare := len(text) - size) <= 0 else text[spare // 2 : spare // 2 + size] for text in sample
    ]
    blocks, words = scan(sample, CHARACTERS, 1)
    totals = term_totals(blocks, len(words.bounds))
    unsure = ((words.data[words.bounds[:, 0]] - ord("a")) >= 26).nonzero()[0]  # the rest begin with a to z
    n_words = totals.sum() - totals[unsure] @ np.fromiter(
        map(str.isdigit, words.take(unsure).strings()), bool
    )

    lexicon, belongs, is_long = _function_words()
    rows = lexicon.find(words)
    rows, counts = rows[rows >= 0], totals[rows >= 0]
    uses = belongs[rows] * counts[:, None]
    scores = uses.sum(axis=0)
    best = int(scores.argmax())
    own = belongs[rows, best]
    telling = counts[own & is_long[rows]]  # single letters turn up in any language
    is_common = len(telling) >= 4 and telling.sum() >= 0.07 * n_words
    # Only words that tell two languages apart count. The rival's commonest may be chance: Finnish "ei" (not)
    # is an article in Norwegian.
    against, commonest = uses[~own].sum(axis=0), uses[~own].max(axis=0, initial=0)
    leads = scores[best] - (scores - against) >= np.maximum(3 * (against - commonest), against) + 2
    leads[best] = True
    return list(stop_lists())[best] if is_common and leads.all() else None


def term_totals(blocks: list[Block], n_terms: int) -> np.ndarray:
    totals = np.zeros(n_terms, np.int64)
    for block in blocks:
        totals[block.lookup] += np.bincount(block.ids, minlength=len(block.lookup))
    return totals


@dataclass
class WordRules:
    """Stop words and stemmer with "auto" settled, so that later texts are treated like the first."""

    language: str | None
    stop_words: list[str]
    stem: str | None

    stored = ("language", "stop_words", "stem")

    @classmethod
    def choose(cls, texts: list[str], stop_words: StopWords, stem: Stem) -> WordRules:
        """Check the settings, and detect the language of `texts` if either is "auto"."""
        stem = "auto" if stem is True else None if stem is False else stem
        if stem is not None:
            stem = _language_name("stem", stem, Stemmer.algorithms())
        named = (
            _language_name("stop_words", stop_words, stop_lists()) if isinstance(stop_words, str) else None
        )
        language = named or stem
        if "auto" in (named, stem):
            language = detect_language(texts)
            if named == "auto":
                named = language
            if stem == "auto":
                stem = language if language in Stemmer.algorithms() else None
            logging.getLogger("textkin").info(
                "Language: %s (stop words: %s, stemming: %s)",
                language or "not recognised",
                named or ("none" if stop_words is None or isinstance(stop_words, str) else "as given"),
                stem or "none",
            )
        if named:
            return cls(language, sorted(stop_lists()[named]), stem)
        if stop_words is None or stop_words is False or isinstance(stop_words, str):
            return cls(language, [], stem)
        if not isinstance(stop_words, Collection) or not all(isinstance(word, str) for word in stop_words):
            raise InputError(
                f"stop_words must be a language, 'auto' or a list of words; got {stop_words!r:.40}"
            )
        return cls(language, sorted({fold(word).strip() for word in stop_words}), stem)

    @cached_property
    def _stop_set(self) -> frozenset[str]:
        return frozenset(self.stop_words)

    def apply(
        self,
        blocks: list[Block],
        words: Spans,
        surface: dict[str, str] | None = None,
        totals: np.ndarray | None = None,
    ) -> Spans:
        """Point the blocks at terms instead of words, and return the terms, in any order.

        `surface` receives the commonest word of each stem, where the two differ; ties go to the first in
        code point order. If the blocks do not say how often each word occurs, pass sorted words and `totals`.
        """
        if not self.stop_words and not self.stem:
            return words
        if self.stem and surface is not None and totals is None:
            words = in_order(blocks, words)
            totals = term_totals(blocks, len(words.bounds))
        strings, is_stop_word = words.strings(), self._stop_set.__contains__
        kept = (~np.fromiter(map(is_stop_word, strings), bool, len(strings))).nonzero()[0]
        term_of_word = np.full(len(strings), -1, np.int32)
        if self.stem:
            strings = list(filterfalse(is_stop_word, strings))
            stems = stem_words(strings, self.stem)
            term_of_word[kept], terms = distinct(Spans.of(stems))
            if surface is not None and totals is not None:
                commonest = _commonest(term_of_word[kept], totals[kept], len(terms.bounds)).tolist()
                surface.update({stems[i]: strings[i] for i in commonest if stems[i] != strings[i]})
        else:
            term_of_word[kept], terms = np.arange(len(kept)), words.take(kept)
        renumber(blocks, term_of_word)
        return terms


def _commonest(groups: np.ndarray, totals: np.ndarray, n_groups: int) -> np.ndarray:
    """In each group, the first member with the greatest total."""
    greatest, firsts = np.zeros(n_groups, np.int64), np.full(n_groups, len(groups))
    np.maximum.at(greatest, groups, totals)
    leaders = (totals == greatest[groups]).nonzero()[0]
    np.minimum.at(firsts, groups[leaders], leaders)
    return firsts


def stem_words(words: list[str], language: str) -> list[str]:
    # A stemmer is not safe to share between threads, and its cache is no use on distinct words.
    stem = Stemmer.Stemmer(language, 0).stemWord
    return [(len(word) <= _LONGEST_STEMMED and stem(word)) or word for word in words]


def _language_name(setting: str, value: Any, known: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in ("auto", *known):
        raise InputError(f"{setting}={value!r:.40} is not known; use 'auto' or one of {', '.join(known)}")
    return value.lower()
