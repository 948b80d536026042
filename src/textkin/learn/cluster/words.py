"""Which words can name a cluster, and how the documents write them."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from textkin.text.detection import stop_list, stop_lists
from textkin.text.language import WordRules
from textkin.text.marks import is_link
from textkin.text.scripts import UNSPACED, fold
from textkin.text.spelling import letter_forms

LONGEST_WORD = 30

is_unspaced = re.compile(f"[{UNSPACED}]").match

_SPELLINGS = 30
_ARTICLE = "ال"
_BEFORE_ARTICLE = re.compile("(?:[وف]?[بك]ال|[وف]ال|[وف]?لل)(...+)")
_CONTRACTION = re.compile(r"n't$|'(?:s|m|d|re|ve|ll)$")
# What a letter may have been before it was folded.
_WRITTEN = {
    " ": r"[-\s/.'’]+", "'": "['’]", "i": "[iı]\u0307?", "s": "(?:s|ß|(?<=ß))", "σ": "[σς]",
    "\u0e4d": "\u0e4d?", "\u0e32": "[\u0e32\u0e33]",
    **{letter: f"[{forms}]" for forms in ("اأإآٱ", "يىی", "كک") for letter in forms},
}  # fmt: skip


@cache
def _function_words(language: str, alphabet: str | None) -> frozenset[str]:
    return frozenset(
        [
            *stop_list(language, alphabet),
            *fold(_lists().get(language, "")).translate(letter_forms(alphabet)).split(),
        ]
    )


@cache
def _lists() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("function_words.toml").read_text(encoding="utf-8"))


def function_words(words: list[str], rules: WordRules) -> set[str]:
    """Those of the corpus's language, and of any other that some of its documents are plainly in."""
    known, alphabet = set(words), rules.spelling.alphabet
    # These have scripts of their own. Japanese makes words of characters that are grammar in Chinese.
    languages = {"korean", "thai", "persian" if alphabet == "persian" else "arabic"}
    languages |= {
        "japanese" if known & {"の", "を"} and not known & {"们", "們"} else "chinese",
        rules.language or "english",
    }
    for language in stop_lists():
        telling = [
            word in known for word in stop_list(language, alphabet) if len(word) > 2 or not word.isascii()
        ]
        if 3 * sum(telling) > len(telling):
            languages.add(language)
    return set(rules.stop_words).union(*(_function_words(language, alphabet) for language in languages))


def content_words(words: list[str], stops: set[str]) -> np.ndarray:
    def is_unusual_word(word: str) -> bool:
        if word >= "\u0e00" and (is_unspaced(word) or "가" <= word[0] <= "힣"):
            return True
        if "'" in word and (word.endswith("n't") or _CONTRACTION.sub("", word) in stops):
            return False
        return len(word) > 1 and (word[0].isalpha() or word == ".net") and not is_link(word)

    lengths = np.fromiter(map(len, words), int, len(words))
    is_content = np.fromiter(map(str.isalpha, words), bool, len(words)) & (lengths > 1)
    others = np.flatnonzero(~is_content)
    is_content[others] = [is_unusual_word(words[i]) for i in others.tolist()]
    return is_content & (lengths <= LONGEST_WORD) & ~among(words, stops)


def among(words: list[str], wanted: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(frozenset(wanted).__contains__, words), bool, len(words))


def without_clitics(words: list[str], stops: set[str]) -> list[str]:
    """Arabic joins "and", "to" and "with" to the next word.

    Many words begin with those letters too, so they go only if the corpus has the rest as a word, and never
    has the whole with the article.
    """
    if max(words, default="") < _ARTICLE:
        return words
    known = set(words)

    def bare(word: str) -> str:
        if word in stops or _ARTICLE + word in known:
            return word
        if (found := _BEFORE_ARTICLE.fullmatch(word)) and (word[0] in "ول" or _ARTICLE + found[1] in known):
            return _ARTICLE + found[1]
        if word[0] == "ك":  # rare as a clitic
            return word
        rest = word[1:]
        if rest in stops and (word[0] == "و" or len(rest) > 2):
            return rest
        return (
            rest if len(rest) > 2 and rest in known and (len(rest) > 3 or _ARTICLE + rest in known) else word
        )

    return [bare(word) if word[0] in "وفبلك" else word for word in words]


def stems_of(words: Iterable[str], rules: WordRules) -> dict[str, str]:
    """For each word, what its forms have in common."""
    words = list(words)
    stems = rules.stems_of([word.removesuffix("'s").removeprefix(_ARTICLE) for word in words])
    return dict(zip(words, stems, strict=True))


def as_written(phrase: str, texts: list[str], holds: np.ndarray) -> str:
    """The commonest spelling in lower-case texts, with the hyphens and letters that words are read without."""
    rows = holds.nonzero()[0].tolist()
    some = [texts[row] for row in rows[:: len(rows) // _SPELLINGS + 1]]
    if 2 * sum([phrase in text for text in some]) >= len(some):
        return phrase
    pattern = "".join(_WRITTEN.get(letter) or re.escape(letter) for letter in phrase)
    found = Counter(re.findall(pattern, "\0".join(some)))
    return " ".join(max(found, key=found.__getitem__, default=phrase).split())
