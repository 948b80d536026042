"""Take words and phrases out of scanned documents."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from textkin.text.korean import read_words
from textkin.text.scan import Block, renumber
from textkin.text.scripts import CHARACTERS, UNSPACED
from textkin.text.spans import Spans
from textkin.text.spelling import Spelling

type Phrase = tuple[str, ...]


def split_phrases(phrases: list[str], spelling: Spelling) -> list[Phrase]:
    """The words of each phrase."""
    blocks, words = read_words(phrases, CHARACTERS, 1, False, spelling)
    names = np.array(words.strings(), object)
    return [
        tuple(names[block.lookup[block.ids[start:stop]]])
        for block in blocks
        for start, stop in pairwise(block.doc_starts)
    ]


class PhraseMatcher:
    """Finds phrases in streams of word numbers. Word w counts as `names[w]`, which may be its stem."""

    def __init__(self, phrases: Iterable[Phrase], names: list[str]) -> None:
        parts: dict[str, int] = {}
        self._phrases = [[parts.setdefault(part, len(parts)) for part in phrase] for phrase in phrases]
        self._part_of_word = np.array([parts.get(name, -1) for name in names], np.int32)

    def covered(self, words: np.ndarray, doc_starts: np.ndarray) -> np.ndarray:
        """Which tokens lie in a phrase. None runs from one document into the next."""
        parts = self._part_of_word.take(words)
        candidates = np.flatnonzero(parts >= 0)
        room = doc_starts[doc_starts.searchsorted(candidates, "right")] - candidates
        firsts, covered = parts[candidates], np.zeros(len(words), bool)
        for phrase in self._phrases:
            starts = candidates[(firsts == phrase[0]) & (room >= len(phrase))]
            for step, part in enumerate(phrase[1:], 1):
                starts = starts[parts[starts + step] == part]
            covered[starts[:, None] + np.arange(len(phrase))] = True
        return covered


def remove_phrases(blocks: list[Block], words: Spans, matchers: list[PhraseMatcher]) -> Spans:
    """Delete the tokens that are matched, and return the words that still occur."""
    occurs = np.zeros(len(words.bounds), bool)
    for block in blocks:
        stream = block.lookup.take(block.ids)
        kept = np.flatnonzero(~np.any([each.covered(stream, block.doc_starts) for each in matchers], axis=0))
        occurs[stream[kept]] = True
        block.ids, block.doc_starts = block.ids[kept], kept.searchsorted(block.doc_starts)
        if block.sentences is not None:
            block.sentences = block.sentences[kept]
    renumber(blocks, np.where(occurs, occurs.cumsum() - 1, -1))
    return words.take(np.flatnonzero(occurs))


def is_unspaced(phrase: str) -> bool:
    return bool(re.search(f"[{UNSPACED}]", phrase))


def unspaced_pattern(phrases: Iterable[str]) -> re.Pattern[str] | None:
    """Those of the phrases that are in a script without spaces, where a word can start at any character."""
    chosen = sorted(filter(is_unspaced, phrases), key=lambda phrase: (-len(phrase), phrase))
    return re.compile("|".join(map(re.escape, chosen)), re.IGNORECASE) if chosen else None
