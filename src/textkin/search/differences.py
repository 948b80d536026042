"""The words in which two texts differ, as they were written."""

import re
from typing import Any, NamedTuple

import numpy as np

from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import run_blocks, spans
from textkin.search.edits import align
from textkin.search.messages import without_courtesies
from textkin.text.scripts import UNSPACED

_PASSAGES, _PASSAGE_CHARACTERS = 4, 80  # shown for each text
_SPACE, _MARK, _ALONE, _OTHER = range(4)
_MARKS = '.,;:!?")。，、！？；：،؟।'
_UNSPACED = re.compile(f"[{UNSPACED}]")
_BLOCK = 256


class Difference(NamedTuple):
    words: str
    """As in "removed: Iran; added: Iraq"."""
    score: float
    """The share of the two texts' words that are paired."""


def differences(pairs: list[tuple[str, str]], n_jobs: int | None) -> list[Difference]:
    """From the first text of each pair to the second. Case and punctuation show only if nothing else differs."""

    def describe(span: tuple[int, int]) -> list[Difference]:
        own = [(without_courtesies(one), without_courtesies(other)) for one, other in pairs[slice(*span)]]
        found = _differences(own, is_literal=False)
        alike = [n for n, difference in enumerate(found) if not difference.words]
        for n, (words, score) in zip(alike, _differences([own[n] for n in alike], True), strict=True):
            is_moved = own[n][0].split() != own[n][1].split()
            found[n] = Difference(words or ("the order of the words" if is_moved else "no word"), score)
        return found

    return [each for block in run_blocks(describe, spans(len(pairs), _BLOCK), n_jobs) for each in block]


def _differences(pairs: list[tuple[str, str]], is_literal: bool) -> list[Difference]:
    if not pairs:
        return []
    texts = [text for pair in pairs for text in pair]
    joined, starts = "".join(texts), np.cumsum([0, *map(len, texts)])
    points = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    table = np.zeros((int(points.max(initial=127)) + 1, 2), np.uint32)
    for point in [*range(128), *np.unique(points[points > 127]).tolist()]:
        table[point] = _describe(chr(point), is_literal)
    scratch = np.empty((2, 5, np.diff(starts).max() + 1), np.int64)
    passages, scores = np.zeros((len(texts), _PASSAGES + 1, 2), np.int64), np.empty(len(pairs))
    _compare(points, starts, table, is_literal, scratch, passages, scores)

    def shown(label: str, bounds: list[list[int]]) -> str:
        parts = [_shortened(joined, start, stop) for start, stop in bounds[:_PASSAGES] if stop]
        return f"{label}: {' | '.join(parts)}{' | …' * (bounds[-1][1] > 0)}" if parts else ""

    sides = list(map(shown, ["removed", "added"] * len(pairs), passages.tolist()))
    words = ["; ".join(filter(None, both)) for both in zip(sides[::2], sides[1::2], strict=True)]
    return list(map(Difference, words, scores.tolist()))


def _describe(character: str, is_literal: bool) -> tuple[int, int]:
    """A character's kind, and the code point that it counts as."""
    if character.isspace():
        return _SPACE, 0
    kind = (
        _MARK if character in _MARKS and not is_literal else _ALONE if _UNSPACED.match(character) else _OTHER
    )
    return kind, ord(character if is_literal else character.lower()[0].replace("’", "'"))


def _shortened(text: str, start: int, stop: int) -> str:
    return " ".join(text[start : min(stop, start + _PASSAGE_CHARACTERS)].split()) + "…" * (
        stop - start > _PASSAGE_CHARACTERS
    )


@inlined
def _split(points: Any, start: int, stop: int, table: Any, is_literal: bool, words: Any) -> int:
    """Fill the first three rows of `words` with each word's hash, start and end, less its closing marks."""
    n_words, first, code, opens_line = 0, -1, 0, True
    for at in range(start, stop):
        kind = np.int64(table[points[at], 0])
        opens_line = points[at] == 10 or (opens_line and (kind == _SPACE or points[at] == 62))
        if kind == _SPACE or (opens_line and not is_literal):  # the > of a quote is no word
            first = -1
            continue
        if first < 0 or kind == _ALONE:
            first, code = at, 0
        code = (code * 1_000_003 + table[points[at], 1]) & 0xFFFFFFFFFF
        if kind != _MARK:
            n_words += n_words == 0 or words[1, n_words - 1] != first
            words[0, n_words - 1], words[1, n_words - 1], words[2, n_words - 1] = code, first, at + 1
        if kind == _ALONE or (kind == _MARK and points[at] > 127):
            first = -1
    return n_words


@kernel
def _compare(
    points: Any, starts: Any, table: Any, is_literal: bool, scratch: Any, passages: Any, scores: Any
) -> None:
    """For each text, where its first passages without a partner lie. Row 3 of `scratch` holds the partners."""
    for pair in range(len(scores)):
        for side in range(2):
            text = 2 * pair + side
            scratch[side, 4, 0] = _split(
                points, starts[text], starts[text + 1], table, is_literal, scratch[side]
            )
        sizes = scratch[0, 4, 0], scratch[1, 4, 0]
        one, other = scratch[0], scratch[1]
        align(one[0][: sizes[0]], other[0][: sizes[1]], one[3], other[3], one[4], other[4])
        n_paired = 0
        for side in range(2):
            words, found, n_found = scratch[side], passages[2 * pair + side], 0
            for at in range(sizes[side]):
                if words[3, at] >= 0:
                    n_paired += 1
                    continue
                if at == 0 or words[3, at - 1] >= 0:
                    n_found = min(n_found + 1, len(found))
                    found[n_found - 1, 0] = words[1, at]
                found[n_found - 1, 1] = words[2, at]
        scores[pair] = n_paired / max(sizes[0] + sizes[1], 1)
