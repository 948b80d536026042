"""Stems that stay as they were at fitting, whichever PyStemmer is installed later."""

from collections import defaultdict
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import Stemmer

_LONGEST_STEMMED = 100
_SWAPPED = str.maketrans(" \n", "\n ")  # JSON spends two bytes on a line break, and few words hold a space

type Edit = tuple[str, str]
"""A word's ending, and what its stem has in that place."""


def stem_words(words: list[str], language: str) -> list[str]:
    """By the installed stemmer. Words stay as they are if it lacks the language."""
    try:
        # A stemmer is not safe to share between threads, and its cache is no use on distinct words.
        stem = Stemmer.Stemmer(language, 0).stemWord
    except KeyError:
        return words
    return [(len(word) <= _LONGEST_STEMMED and stem(word)) or word for word in words]


def _shared(word: str, other: str) -> int:
    """The length of the beginning that both have."""
    size = len(other)
    while not word.startswith(other[:size]):
        size -= 1
    return size


def _edit(word: str, stem: str) -> Edit:
    size = _shared(word, stem)
    return word[size:], stem[size:]


def _front_coded(roots: list[str]) -> str:
    """Each as a digit, for how much of the one before it repeats, and its rest."""
    sizes = map(_shared, roots, ["", *(root[:9] for root in roots)])
    coded = "\n".join(f"{size}{root[size:]}" for size, root in zip(sizes, roots, strict=True))
    return coded.translate(_SWAPPED)


def _expanded(coded: str) -> list[str]:
    lines = coded.translate(_SWAPPED).split("\n")
    return list(accumulate(lines, lambda last, line: last[: int(line[0])] + line[1:], initial=""))[1:]


class _Corrections(NamedTuple):
    """From the installed stemmer's answers to those of the one that was fitted with."""

    fitted: dict[str, str]
    stems: set[str]
    renamed: dict[str, str]
    """The installed stem of a fitted word, and its stem at fitting."""
    lost: dict[str, list[str]]
    """The edits that the installed stemmer mostly does not make: each ending's replacements."""

    @classmethod
    def between(cls, words: list[str], fitted: list[str], installed: list[str]) -> _Corrections:
        votes: dict[Edit, int] = defaultdict(int)
        renamed: dict[str, str] = {}
        for word, old, new in sorted(zip(words, fitted, installed, strict=True)):
            votes[_edit(word, old)] += 1 if old != new else -1
            if old == new or new not in renamed:
                renamed[new] = old
        lost: dict[str, list[str]] = {}
        for ending, replacement in sorted(edit for edit, vote in votes.items() if vote > 0):
            lost.setdefault(ending, []).append(replacement)
        return cls(dict(zip(words, fitted, strict=True)), set(fitted), renamed, lost)

    def stem(self, word: str, installed: str) -> str:
        if word in self.fitted:
            return self.fitted[word]
        for cut in range(2, len(word) + 1 if len(word) <= _LONGEST_STEMMED else 0):
            for replacement in self.lost.get(word[cut:], ()):
                if word[:cut] + replacement in self.stems:
                    return word[:cut] + replacement
        kin = self.renamed.get(installed, installed)
        return kin if kin == installed or kin[:-1] in word else word


class Stems:
    """A stemmer that remembers the first list of words that it is given, which is the fitted vocabulary.

    Once loaded, it checks the installed stemmer against them. If the two differ, a fitted word keeps its
    stem, and a new word gets the stem of the fitted words that it is an inflection of.
    """

    stored = ("table",)

    _fitted: tuple[str, str] | None = None
    """The words and their stems, a line each."""

    def __init__(self, language: str) -> None:
        self.language = language

    def __call__(self, words: list[str]) -> list[str]:
        stems = stem_words(words, self.language)
        if self._corrections:
            stems = list(map(self._corrections.stem, words, stems))
        if self._fitted is None:
            self._fitted = "\n".join(words), "\n".join(stems)
        return stems

    def fitted(self) -> tuple[list[str], list[str]]:
        words, stems = self._fitted or ("", "")
        return (words.split("\n"), stems.split("\n")) if words else ([], [])

    @property
    def table(self) -> dict[str, str]:
        """The fitted words, grouped by edit to be small: {"ies\\ni": "0part 2str"} for parties and pastries."""
        roots: dict[Edit, list[str]] = defaultdict(list)
        for word, stem in zip(*self.fitted(), strict=True):
            edit = _edit(word, stem)
            roots[edit].append(word.removesuffix(edit[0]))
        return {"\n".join(edit): _front_coded(sorted(set(roots[edit]))) for edit in sorted(roots)}

    @table.setter
    def table(self, table: dict[str, str]) -> None:
        words, stems = [], []
        for edit, lines in table.items():
            (ending, replacement), roots = edit.split("\n"), _expanded(lines)
            words += [root + ending for root in roots]
            stems += [root + replacement for root in roots]
        self._fitted = "\n".join(words), "\n".join(stems)

    @cached_property
    def _corrections(self) -> _Corrections | None:
        if self._fitted is None:
            return None
        words, fitted = self.fitted()
        installed = stem_words(words, self.language)
        return None if installed == fitted else _Corrections.between(words, fitted, installed)

    def __getstate__(self) -> dict[str, object]:
        """A pickle may be opened beside another stemmer too."""
        return {"language": self.language, "_fitted": self._fitted}

    def __repr__(self) -> str:
        return f"Stems({self.language!r})"
