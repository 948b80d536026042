"""How much of each of two cells the other accounts for, word by word.

A word gets a level from 0 to 1. It is 1 if the other cell has the same letters, however they are spaced,
and less if it has them misspelt, cut short or as initials.
"""

from typing import Any, NamedTuple

import numpy as np

from textkin.engine.intrinsics import count_bits
from textkin.runtime.jit import inlined, kernel

MOST_WORDS, _MOST_LETTERS = 32, 32
_INITIALS = 0.85
SMALL_WORD = 3  # letters; initials may pass over one, as over "of"


class CellWords(NamedTuple):
    """Cell c has the words `ids[starts[c] : starts[c + 1]]`, each with a weight. Letters are code points."""

    starts: np.ndarray
    ids: np.ndarray
    weights: np.ndarray
    letter_starts: np.ndarray
    letters: np.ndarray
    has_digit: np.ndarray
    letter_bits: np.ndarray
    """For each word, a bit for each letter modulo 64, which rules most pairs out at once."""


class AlignmentTables(NamedTuple):
    levels: np.ndarray
    letters: np.ndarray
    table: np.ndarray


def new_scratch() -> AlignmentTables:
    table = np.empty((_MOST_LETTERS + 1, _MOST_LETTERS + 1), np.int64)
    return AlignmentTables(np.empty((2, MOST_WORDS)), np.empty((2, _MOST_LETTERS), np.uint32), table)


@kernel
def align(words: Any, left: Any, right: Any, scratch: Any, measures: Any, found: Any) -> None:
    """For each pair of cells: the weighted mean level of each, whether their numbers clash, and the share
    of words that follow one another in both. `found`, unless it is empty, gets each word's level.
    """
    levels, table = scratch.levels, scratch.table
    for pair in range(len(left)):
        a, b = words.starts[left[pair]], words.starts[right[pair]]
        n_a = min(words.starts[left[pair] + 1] - a, MOST_WORDS)
        n_b = min(words.starts[right[pair] + 1] - b, MOST_WORDS)
        for i in range(max(n_a, n_b)):
            levels[0, i] = levels[1, i] = 0.0
        in_order = 0
        for i in range(n_a):
            for j in range(n_b):
                x, y = words.ids[a + i], words.ids[b + j]
                if x == y:
                    levels[0, i] = levels[1, j] = 1.0
                    in_order += i + j == 0 or (i * j > 0 and words.ids[a + i - 1] == words.ids[b + j - 1])
        for i in range(n_a):
            for j in range(n_b):
                x, y = words.ids[a + i], words.ids[b + j]
                if levels[0, i] < 1 and levels[1, j] < 1 and _may_be_alike(words, x, y):
                    _compare(words, a + i, a + n_a, b + j, b + n_b, levels, i, j, table)
        _compare_leftovers(words, a, n_a, b, n_b, levels, scratch)
        clash = 1.0
        for side in range(2):
            first, total, shared, stray = b if side else a, 0.0, 0.0, 0.0
            for i in range(n_b if side else n_a):
                total += words.weights[first + i]
                shared += words.weights[first + i] * levels[side, i]
                if words.has_digit[words.ids[first + i]]:
                    stray = max(stray, 1 - levels[side, i])
                if len(found):
                    found[first + i] = levels[side, i]
            measures[pair, side] = shared / total if total else 0.0
            clash = min(clash, stray)
        measures[pair, 2], measures[pair, 3] = clash, min(in_order / max(min(n_a, n_b), 1), 1.0)


@inlined
def _may_be_alike(words: Any, x: int, y: int) -> bool:
    """Whether they start alike, or have most of their letters in common."""
    same_start = words.letters[words.letter_starts[x]] == words.letters[words.letter_starts[y]]
    return same_start | _share_most(words.letter_bits[x], words.letter_bits[y])


@inlined
def _compare(
    words: Any, a: int, a_stop: int, b: int, b_stop: int, levels: Any, i: int, j: int, table: Any
) -> None:
    """Raise the levels of the words at `a` and `b`, and of those after them that they account for."""
    x, y = words.ids[a], words.ids[b]
    level, n_a, n_b = 0.0, 1, 1
    u, v = words.letter_bits[x], words.letter_bits[y]
    if 3 * count_bits(u & v) >= 2 * min(count_bits(u), count_bits(v)):
        starts = words.letter_starts
        first, second = words.letters[starts[x] : starts[x + 1]], words.letters[starts[y] : starts[y + 1]]
        level = _likeness(first, second, words.has_digit[x] | words.has_digit[y], table)
    if words.letters[words.letter_starts[x]] == words.letters[words.letter_starts[y]]:
        run_a, run_b = _respaced(words, a, a_stop, b, b_stop)
        for_x, for_y = _initials(words, x, b, b_stop), _initials(words, y, a, a_stop)
        if run_a:
            level, n_a, n_b = 1.0, run_a, run_b
        elif level < _INITIALS and for_x + for_y:
            level, n_a, n_b = _INITIALS, max(for_y, 1), max(for_x, 1)
    for place in range(i, i + n_a):
        levels[0, place] = max(levels[0, place], level)
    for place in range(j, j + n_b):
        levels[1, place] = max(levels[1, place], level)


@inlined
def _respaced(words: Any, a: int, a_stop: int, b: int, b_stop: int) -> tuple[int, int]:
    """How many words from each place spell the same letters, as "jp morgan" and "jpmorgan" do; or zeros."""
    i, j, starts = a, b, words.letter_starts
    p, q = starts[words.ids[i]], starts[words.ids[j]]
    while words.letters[p] == words.letters[q]:
        p, q = p + 1, q + 1
        a_ends, b_ends = p == starts[words.ids[i] + 1], q == starts[words.ids[j] + 1]
        i, j = i + a_ends, j + b_ends
        if a_ends and b_ends:
            return i - a, j - b
        if i == a_stop or j == b_stop:
            break
        p, q = starts[words.ids[i]] if a_ends else p, starts[words.ids[j]] if b_ends else q
    return 0, 0


@inlined
def _initials(words: Any, word: int, first: int, stop: int) -> int:
    """How many words from `first` on the letters of `word` stand for, or 0."""
    starts = words.letter_starts
    at, end = starts[word], starts[word + 1]
    if end - at < 2 or words.has_digit[word]:
        return 0
    for place in range(first, stop):
        other = words.ids[place]
        if words.letters[starts[other]] == words.letters[at]:
            at += 1
            if at == end:
                return place + 1 - first
        elif starts[other + 1] - starts[other] > SMALL_WORD:
            break
    return 0


@inlined
def _compare_leftovers(words: Any, a: int, n_a: int, b: int, n_b: int, levels: Any, scratch: Any) -> None:
    """Run each side's unpaired words together, for a typo and a change of spacing in one place."""
    m, u, words_a = _leftovers(words, a, n_a, levels[0], scratch.letters[0])
    n, v, words_b = _leftovers(words, b, n_b, levels[1], scratch.letters[1])
    if words_a != words_b and 4 * min(m, n) >= 3 * max(m, n) > 0 and _share_most(u, v):
        level = _likeness(scratch.letters[0, :m], scratch.letters[1, :n], False, scratch.table)
        for i in range(max(n_a, n_b)):
            levels[0, i], levels[1, i] = max(levels[0, i], level), max(levels[1, i], level)


@inlined
def _leftovers(words: Any, first: int, size: int, levels: Any, letters: Any) -> tuple[int, Any, int]:
    """Write their letters, and return how many, their bits and the number of words. None with a digit."""
    n_letters, bits, n_words = 0, np.uint64(0), 0
    for i in range(size):
        if levels[i] < _INITIALS:
            word = words.ids[first + i]
            own = words.letters[words.letter_starts[word] : words.letter_starts[word + 1]]
            if words.has_digit[word] or n_letters + len(own) > _MOST_LETTERS:
                return 0, bits, 0
            for at in range(len(own)):
                letters[n_letters + at] = own[at]
            n_letters, bits, n_words = n_letters + len(own), bits | words.letter_bits[word], n_words + 1
    return n_letters, bits, n_words


@inlined
def _share_most(bits: Any, others: Any) -> bool:
    return 5 * count_bits(bits & others) >= 3 * count_bits(bits | others)


@inlined
def _likeness(x: Any, y: Any, has_digit: bool, table: Any) -> float:
    """Of two different words, by their edit distance, in which a swap of neighbours is one edit."""
    if len(x) > len(y):
        x, y = y, x
    m, n = min(len(x), _MOST_LETTERS), min(len(y), _MOST_LETTERS)
    for j in range(n + 1):
        table[0, j] = j
    for i in range(1, m + 1):
        table[i, 0] = i
        for j in range(1, n + 1):
            edits = min(
                table[i - 1, j - 1] + (x[i - 1] != y[j - 1]), table[i - 1, j] + 1, table[i, j - 1] + 1
            )
            if i > 1 and j > 1 and x[i - 1] == y[j - 2] and x[i - 2] == y[j - 1]:
                edits = min(edits, table[i - 2, j - 2] + 1)
            table[i, j] = edits
    edits = table[m, n]
    if len(y) > n:  # they may differ further on
        edits = max(edits, 2)
    if has_digit:
        # One digit makes another model or year, but a model's number often gains or loses a few letters.
        return m / n if m > 3 and edits == n - m else max(0.5 - edits / n, 0.0)
    if edits == n - m and n > 3 and x[0] == y[0] and (table[m, m] == 0 or x[m - 1] == y[n - 1]):
        return 0.65 + 0.3 * m / n  # cut short, as "gen" or "intl"
    return max(1 - 4 * (edits / n) ** 2, 0.0) * (1 - 0.5 / m)
