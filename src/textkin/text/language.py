"""Stop words and stemming, and the language that they follow."""

import logging
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import Stemmer

from textkin.errors import InputError
from textkin.text.scan import Block, scan
from textkin.text.scripts import CHARACTERS, fold
from textkin.text.spans import Spans, merge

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


def language_sample(n_texts: int) -> list[int]:
    """Which of this many non-empty texts `detect_language` reads."""
    n_picked = min(n_texts, _SAMPLE_DOCUMENTS)
    return [i * n_texts // n_picked for i in range(n_picked)]


def detect_language(texts: list[str]) -> str | None:
    """The language whose function words clearly lead in an even sample of the texts, if one does."""
    texts = list(filter(None, texts))
    picked = language_sample(len(texts))
    sample = []
    for row in picked:
        text, size = texts[row], _SAMPLE_CHARACTERS // len(picked)
        start = max(0, (len(text) - size) // 2)  # the middle, away from headers and signatures
        sample.append(text[start : start + size])
    blocks, words = scan(sample, CHARACTERS, 1)
    totals = term_totals(blocks, len(words.bounds)).tolist()
    counts = {word: total for word, total in zip(words.strings(), totals, strict=True) if not word.isdigit()}

    def uses(some_words: Collection[str]) -> int:
        return sum(counts[word] for word in some_words)

    found = {language: counts.keys() & stops for language, stops in stop_lists().items()}
    best = max(found, key=lambda language: uses(found[language]))
    own = found.pop(best)
    telling = [word for word in own if len(word) > 1]  # single letters turn up in any language
    is_common = len(telling) >= 4 and uses(telling) >= 0.07 * uses(counts)

    def leads(rival: set[str]) -> bool:
        # Only words that tell the two apart count. The rival's commonest may be chance: Finnish "ei"
        # (not) is an article in Norwegian.
        against = sorted(counts[word] for word in rival - own)[:-1]
        return uses(own - rival) >= max(3 * sum(against), uses(rival - own)) + 2

    return best if is_common and all(map(leads, found.values())) else None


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

    @classmethod
    def choose(cls, texts: list[str], stop_words: StopWords, stem: Stem) -> "WordRules":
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
        """Point the blocks at terms instead of words, and return the sorted terms.

        `surface` receives the commonest word of each stem, where the two differ. `totals` says how often
        each word occurs, if the blocks do not.
        """
        if not self.stop_words and not self.stem:
            return words
        strings, stops = words.strings(), self._stop_set
        kept = np.flatnonzero(np.frombuffer(bytes([word not in stops for word in strings]), bool))
        term_of_word = np.full(len(strings), -1, np.int32)
        if self.stem:
            strings = [word for word in strings if word not in stops]
            stems = stem_words(strings, self.stem)
            (term_of_word[kept],), terms = merge([Spans.of(stems)])
            if surface is not None:
                totals = term_totals(blocks, len(term_of_word)) if totals is None else totals
                ranked = np.argsort(-totals[kept], kind="stable")
                commonest = ranked[np.unique(term_of_word[kept[ranked]], return_index=True)[1]].tolist()
                surface.update({stems[i]: strings[i] for i in commonest if stems[i] != strings[i]})
        else:
            term_of_word[kept], terms = np.arange(len(kept)), words.take(kept)
        for block in blocks:
            block.lookup = term_of_word.take(block.lookup)
        return terms


def stem_words(words: list[str], language: str) -> list[str]:
    # A stemmer is not safe to share between threads, and its cache is no use on distinct words.
    stem = Stemmer.Stemmer(language, 0).stemWord
    return [(len(word) <= _LONGEST_STEMMED and stem(word)) or word for word in words]


def _language_name(setting: str, value: Any, known: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in ("auto", *known):
        raise InputError(f"{setting}={value!r:.40} is not known; use 'auto' or one of {', '.join(known)}")
    return value.lower()
