"""Stop words and stemming, and the language that they follow."""

import logging
import re
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain, compress, filterfalse, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import Stemmer

from textkin.errors import InputError, option
from textkin.text.ignored import Phrase, PhraseMatcher, is_unspaced, remove_phrases, unspaced_pattern
from textkin.text.scan import Block, in_order, renumber, scan
from textkin.text.scripts import CHARACTERS, fold
from textkin.text.spans import Lexicon, Spans, distinct

StopWords = str | Collection[str] | None
Stem = str | bool | None

_SAMPLE_DOCUMENTS = 200
_SAMPLE_CHARACTERS = 40_000
_LONGEST_STEMMED = 100
_UNLISTED = ("chinese", "japanese", "korean", "thai")  # have neither stop list nor stemmer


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
    totals = np.zeros(n_terms + 1, np.int64)  # the last is for words that were removed
    for block in blocks:
        totals[block.lookup] += np.bincount(block.ids, minlength=len(block.lookup))
    return totals[:-1]


def languages() -> list[str]:
    """The names that `WordSettings` takes."""
    return sorted({*stop_lists(), *Stemmer.algorithms(), *_UNLISTED} - {"porter", "dutch_porter"})


@dataclass(frozen=True)
class WordSettings:
    """What a user knows about the words. As a `vectorizer`, it applies to the measure's own representation.

    `language` is a name, or "none", and takes the place of detection. `ignore` holds words and phrases
    that do not count, in any inflection where the language has a stemmer.
    """

    language: str | None = None
    ignore: Iterable[str] = ()

    stored = ("language", "ignore")

    def __post_init__(self) -> None:
        language = self.language.lower() if isinstance(self.language, str) else self.language
        if language not in (None, "auto", "none") and language not in languages():
            raise InputError(
                f"{option('language', self.language):.60} is not known; "
                f"use one of {', '.join(languages())}, or none"
            )
        given = () if self.ignore is None else self.ignore
        ignore = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
        for phrase in ignore:
            if not isinstance(phrase, str) or not _split([phrase])[0]:
                raise InputError(f"{option('ignore')} takes words and phrases; got {phrase!r:.40}")
        object.__setattr__(self, "language", None if language == "auto" else language)
        object.__setattr__(self, "ignore", tuple(map(str, ignore)))

    def language_of(self, texts: list[str]) -> str | None:
        """The language named, or else the one detected."""
        return None if self.language == "none" else self.language or detect_language(texts)


def _split(phrases: list[str]) -> list[Phrase]:
    """The words of each phrase."""
    blocks, words = scan(phrases, CHARACTERS, 1)
    names = np.array(words.strings(), object)
    return [
        tuple(names[block.lookup[block.ids[start:stop]]])
        for block in blocks
        for start, stop in pairwise(block.doc_starts)
    ]


@dataclass
class WordRules:
    """Stop words and stemmer with "auto" settled, so that later texts are treated like the first."""

    language: str | None
    stop_words: list[str]
    stem: str | None
    stop_phrases: list[str] = field(default_factory=list)
    """The stop words that have several parts."""
    ignore: list[str] = field(default_factory=list)

    stored = ("language", "stop_words", "stem", "stop_phrases", "ignore")

    @classmethod
    def choose(
        cls, texts: list[str], stop_words: StopWords, stem: Stem, settings: WordSettings | None = None
    ) -> WordRules:
        """Check the settings, and find the language of `texts` if either is "auto" or there are `settings`."""
        stem = "auto" if stem is True else None if stem is False else stem
        if stem is not None:
            stem = _language_name("stem", stem, Stemmer.algorithms())
        named = (
            _language_name("stop_words", stop_words, stop_lists()) if isinstance(stop_words, str) else None
        )
        is_auto, language = "auto" in (named, stem), named or stem
        if is_auto or (settings and (settings.language or not language)):
            language = (settings or WordSettings()).language_of(texts)
        settings = settings or WordSettings()
        if is_auto:
            if named == "auto":
                named = language if language in stop_lists() else None
            if stem == "auto":
                stem = language if language in Stemmer.algorithms() else None
            logging.getLogger("textkin").info(
                "Language: %s (stop words: %s, stemming: %s)",
                language or settings.language or "not recognised",
                named or ("none" if stop_words is None or isinstance(stop_words, str) else "as given"),
                stem or "none",
            )
        rules = cls(language, sorted(stop_lists()[named]) if named else [], stem, [], list(settings.ignore))
        if stop_words is None or stop_words is False or isinstance(stop_words, str):
            return rules
        if not isinstance(stop_words, Collection) or not all(isinstance(word, str) for word in stop_words):
            raise InputError(
                f"stop_words must be a language, 'auto' or a list of words; got {stop_words!r:.40}"
            )
        given = dict(zip(stop_words, _split(list(stop_words)), strict=True))
        rules.stop_words = sorted({parts[0] for parts in given.values() if len(parts) == 1})
        rules.stop_phrases = sorted(str(word).strip() for word, parts in given.items() if len(parts) > 1)
        return rules

    def scan(
        self, texts: list[str], unspaced: int, n_jobs: int | None, sentences: bool = False
    ) -> tuple[list[Block], Spans]:
        """The words of the texts, less the stop phrases and what is ignored."""
        if not self.stop_phrases and not self.ignore:
            return scan(texts, unspaced, n_jobs, sentences)
        blocks, words = scan(self._without_unspaced(texts), unspaced, n_jobs, sentences)
        return blocks, remove_phrases(blocks, words, self._matchers(words))

    def without_ignored(self, texts: list[str]) -> list[str]:
        """The texts less each stretch between spaces that holds an ignored word, or a part of a phrase."""
        if not self.ignore:
            return texts
        split = [text.split() for text in self._without_unspaced(texts)]
        blocks, words = scan(list(chain.from_iterable(split)), CHARACTERS, 1)
        stream = np.concatenate([block.lookup.take(block.ids) for block in blocks])
        ends = np.concatenate([np.diff(block.doc_starts) for block in blocks]).cumsum()
        text_starts = np.append(0, ends)[np.cumsum([0, *map(len, split)])]
        is_kept = np.ones(len(ends), bool)
        for matcher in self._matchers(words):
            is_kept[ends.searchsorted(np.flatnonzero(matcher.covered(stream, text_starts)), "right")] = False
        flags = iter(is_kept.tolist())
        return [" ".join(compress(pieces, flags)) for pieces in split]

    def _without_unspaced(self, texts: list[str]) -> list[str]:
        pattern = self._phrases[0]
        return [text if text.isascii() else pattern.sub(" ", text) for text in texts] if pattern else texts

    @cached_property
    def _phrases(self) -> tuple[re.Pattern[str] | None, list[Phrase], list[Phrase]]:
        """What is cut from the text, the phrases of words, and the phrases of stems."""
        exact, inflected = (
            list(filter(None, _split(list(filterfalse(is_unspaced, phrases)))))
            for phrases in (self.stop_phrases, self.ignore)
        )
        stemmed = [tuple(self._uninflected(list(phrase))) for phrase in inflected]
        return unspaced_pattern([*self.stop_phrases, *self.ignore]), exact, stemmed

    def _matchers(self, words: Spans) -> list[PhraseMatcher]:
        (_, exact, stemmed), names = self._phrases, words.strings()
        return [
            PhraseMatcher(exact, names),
            PhraseMatcher(stemmed, self._uninflected(names) if stemmed else names),
        ]

    def stems_of(self, words: list[str]) -> list[str]:
        return stem_words(words, self.stem) if self.stem else words

    def _uninflected(self, words: list[str]) -> list[str]:
        """What is ignored goes by its stem, even where terms are not stemmed."""
        language = self.stem or self.language or ""
        return stem_words(words, language) if language in Stemmer.algorithms() else words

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
        if not self.stem:
            return self.without_stop_words(blocks, words)
        if surface is not None and totals is None:
            words = in_order(blocks, words)
            totals = term_totals(blocks, len(words.bounds))
        strings = words.strings()
        kept = self._content(strings)
        strings = list(filterfalse(self._stop_set.__contains__, strings))
        stems = self.stems_of(strings)
        term_of_word = np.full(len(words.bounds), -1, np.int32)
        term_of_word[kept], terms = distinct(Spans.of(stems))
        if surface is not None and totals is not None:
            commonest = _commonest(term_of_word[kept], totals[kept], len(terms.bounds)).tolist()
            surface.update({stems[i]: strings[i] for i in commonest if stems[i] != strings[i]})
        renumber(blocks, term_of_word)
        return terms

    def without_stop_words(self, blocks: list[Block], words: Spans) -> Spans:
        if not self.stop_words:
            return words
        kept, numbers = self._content(words.strings()), np.full(len(words.bounds), -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        renumber(blocks, numbers)
        return words.take(kept)

    def _content(self, words: list[str]) -> np.ndarray:
        """Where the words that are no stop words stand."""
        return (~np.fromiter(map(self._stop_set.__contains__, words), bool, len(words))).nonzero()[0]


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
