"""Significance levels of sentences, from the prominent runs of a text."""

import re
from itertools import pairwise

import numpy as np

from textkin.corpus.styled import LOW
from textkin.text.scripts import UNSPACED
from textkin.text.tokens import Tokens, tokenize

_PUNCTUATION = r"!-&(-/:-@\[-^`{-~«»\u2010-\u2018\u201a-\u2027\u3001-\u3004\uff01-\uff0f\uff1a-\uff1f"
_REST_OF_WORD = re.compile(rf"[^\s{_PUNCTUATION}{UNSPACED}]*")


def sentence_levels(texts: list[str], tokens: Tokens, n_jobs: int | None) -> np.ndarray:
    """The mean level of each sentence's words, so that a bold word or a link breaks no phrase."""
    styled = {row: _pieces(text) for row, text in enumerate(texts) if getattr(text, "runs", None)}
    starts = tokens.sentence_starts
    if not styled or not len(tokens.ids):
        return np.full(len(starts) - 1, LOW)
    # Tokens keep no character offsets, so count the words of each evenly styled piece.
    pieces = [piece for parts, _ in styled.values() for piece in parts]
    apart = tokenize(pieces, n_jobs=n_jobs, rules=tokens.rules)
    sizes = np.diff(apart.sentence_starts[apart.doc_starts])
    levels, first = np.full(len(tokens.ids), LOW), 0
    for row, (_, piece_levels) in styled.items():
        words = levels[slice(*starts[tokens.doc_starts[row : row + 2]])]
        found = np.repeat(piece_levels, sizes[first : first + len(piece_levels)])[: len(words)]
        words[: len(found)] = found
        first += len(piece_levels)
    return np.add.reduceat(levels, starts[:-1]) / np.diff(starts)


def _pieces(text: str) -> tuple[list[str], list[float]]:
    """The text cut where its level changes. A word takes the level of its first letter."""
    cuts, levels = [0], [LOW]
    for start, stop, level in getattr(text, "runs", ()):
        for cut in start, stop:
            rest = _REST_OF_WORD.match(text, cut - 1) if cut > cuts[-1] else None
            cuts.append(max(cut, rest.end()) if rest else cuts[-1])
        levels += level, LOW
    return [text[start:stop] for start, stop in pairwise([*cuts, len(text)])], levels
