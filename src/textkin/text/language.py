"""The rules that turn a text's words into terms, and the language that they follow."""

import logging
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, compress, filterfalse, islice
from typing import Any

import numpy as np
import Stemmer

from textkin.errors import InputError, option
from textkin.text.detection import detect_language, stop_list, stop_lists
from textkin.text.ignored import (
    Phrase,
    PhraseMatcher,
    is_unspaced,
    remove_phrases,
    split_phrases,
    unspaced_pattern,
)
from textkin.text.korean import read_words
from textkin.text.scan import Block, in_groups, in_order, renumber, split_block, term_totals, unite
from textkin.text.scripts import CHARACTERS
from textkin.text.spans import Spans, distinct
from textkin.text.spelling import VERSION, Spelling
from textkin.text.stems import Stems

StopWords = str | Collection[str] | None
Stem = str | bool | None

_UNLISTED = ("chinese", "japanese", "korean", "thai")  # have neither stop list nor stemmer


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
            if not isinstance(phrase, str) or not split_phrases([phrase], Spelling())[0]:
                raise InputError(f"{option('ignore')} takes words and phrases; got {phrase!r:.40}")
        object.__setattr__(self, "language", None if language == "auto" else language)
        object.__setattr__(self, "ignore", tuple(map(str, ignore)))

    def language_of(self, texts: list[str]) -> str | None:
        """The language named, or else the one detected."""
        return None if self.language == "none" else self.language or detect_language(texts)


@dataclass
class WordRules:
    """All that turns a text into terms, with "auto" settled, so that later texts are treated like the first."""

    language: str | None
    stop_words: list[str]
    stem: str | None
    stop_phrases: list[str] = field(default_factory=list)
    """The stop words that have several parts."""
    ignore: list[str] = field(default_factory=list)
    links: str = "whole"
    is_tokenized: bool = False
    """Whether each text is a user's own tokens, a line each."""
    version: int = VERSION
    stems: Stems | None = field(default=None, compare=False)
    """For the terms if they are stemmed, and in any case for what is ignored."""

    stored = (
        "language", "stop_words", "stem", "stop_phrases", "ignore", "links", "is_tokenized", "version", "stems"
    )  # fmt: skip

    def __post_init__(self) -> None:
        language = self.stem or (self.ignore and self.language in Stemmer.algorithms() and self.language)
        if language and self.stems is None:
            self.stems = Stems(language)

    @classmethod
    def of_language(
        cls, language: str | None, ignore: Iterable[str] = (), version: int = VERSION
    ) -> WordRules:
        """What "auto" settles on for this language."""
        stem = language if language in Stemmer.algorithms() else None
        stop_words = stop_list(language, Spelling(version, language).alphabet)
        return cls(language, stop_words, stem, [], list(ignore), "none", version=version)

    @classmethod
    def choose(
        cls,
        texts: list[str],
        stop_words: StopWords,
        stem: Stem,
        settings: WordSettings | None = None,
        is_tokenized: bool = False,
    ) -> WordRules:
        """Check the settings, and find the language of `texts` if either is "auto" or there are `settings`.

        Links go wherever stop words do.
        """
        stem = "auto" if stem is True else None if stem is False else stem
        if stem is not None:
            stem = _language_name("stem", stem, Stemmer.algorithms())
        named, given = None, None if stop_words is False else stop_words
        links = "whole" if given is None else "none"
        if isinstance(given, str):
            named, given = _language_name("stop_words", given, stop_lists()), None
        elif given is not None and not (
            isinstance(given, Collection) and all(isinstance(w, str) for w in given)
        ):
            raise InputError(f"stop_words must be a language, 'auto' or a list of words; got {given!r:.40}")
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
                named or ("none" if given is None else "as given"),
                stem or "none",
            )
        spelling, phrases = Spelling(language=language), []
        if given is None:
            words = stop_list(named, None if is_tokenized else spelling.alphabet)
        elif is_tokenized:
            words = sorted(set(map(str, given)))
        else:
            split = dict(zip(given, split_phrases(list(given), spelling), strict=True))
            words = sorted({parts[0] for parts in split.values() if len(parts) == 1})
            phrases = sorted(str(word).strip() for word, parts in split.items() if len(parts) > 1)
        return cls(language, words, stem, phrases, list(settings.ignore), links, is_tokenized)

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.version, self.language, self.links)

    def scan(
        self, texts: list[str], unspaced: int, n_jobs: int | None, sentences: bool = False
    ) -> tuple[list[Block], Spans]:
        """The words of the texts, less the stop phrases and what is ignored."""
        if self.is_tokenized:
            return unite([split_block(group, bytes(range(256))) for group in in_groups(texts)])
        if not self.stop_phrases and not self.ignore:
            return read_words(texts, unspaced, n_jobs, sentences, self.spelling)
        blocks, words = read_words(self._without_unspaced(texts), unspaced, n_jobs, sentences, self.spelling)
        return blocks, remove_phrases(blocks, words, self._matchers(words))

    def without_ignored(self, texts: list[str]) -> list[str]:
        """The texts less each stretch between spaces that holds an ignored word, or a part of a phrase."""
        if not self.ignore:
            return texts
        split = [text.split() for text in self._without_unspaced(texts)]
        blocks, words = read_words(list(chain.from_iterable(split)), CHARACTERS, 1, False, self.spelling)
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
        """What is cut from the text, the stop phrases and the ignored phrases."""
        exact, inflected = (
            list(filter(None, split_phrases(list(filterfalse(is_unspaced, phrases)), self.spelling)))
            for phrases in (self.stop_phrases, self.ignore)
        )
        return unspaced_pattern([*self.stop_phrases, *self.ignore]), exact, inflected

    def _matchers(self, words: Spans) -> list[PhraseMatcher]:
        (_, exact, inflected), names = self._phrases, words.strings()
        if not self.stems or not inflected:
            return [PhraseMatcher([*exact, *inflected], names)]
        stems = iter(self.stems([*chain.from_iterable(inflected), *names]))
        stemmed = [tuple(islice(stems, len(phrase))) for phrase in inflected]
        return [PhraseMatcher(exact, names), PhraseMatcher(stemmed, list(stems))]

    def stems_of(self, words: list[str]) -> list[str]:
        return self.stems(words) if self.stem and self.stems else words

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
        is_content = self._is_content(strings)
        kept, strings = is_content.nonzero()[0], list(compress(strings, is_content.tobytes()))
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
        kept = self._is_content(words.strings()).nonzero()[0]
        numbers = np.full(len(words.bounds), -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        renumber(blocks, numbers)
        return words.take(kept)

    def _is_content(self, words: list[str]) -> np.ndarray:
        return ~np.frombuffer(bytes(map(self._stop_set.__contains__, words)), bool)


def _commonest(groups: np.ndarray, totals: np.ndarray, n_groups: int) -> np.ndarray:
    """In each group, the first member with the greatest total."""
    greatest, firsts = np.zeros(n_groups, np.int64), np.full(n_groups, len(groups))
    np.maximum.at(greatest, groups, totals)
    leaders = (totals == greatest[groups]).nonzero()[0]
    np.minimum.at(firsts, groups[leaders], leaders)
    return firsts


def _language_name(setting: str, value: Any, known: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in ("auto", *known):
        raise InputError(f"{setting}={value!r:.40} is not known; use 'auto' or one of {', '.join(known)}")
    return value.lower()
