"""The edit score of two texts: shared / (shared + cost), in words.

It aligns the texts and prices each difference by how likely it is to change the meaning. No sum over
terms can do that: it cannot tell a typo from another word, or an added sentence from a replaced one.
"""

from typing import Any, NamedTuple

import numpy as np

from textkin.runtime.jit import inlined
from textkin.search.wording import BOILERPLATE_WORTH, DECISIVE, FAMILIAR, SYLLABLE

TYPO = 1.0
WORD = 2.0
"""A word that only one text has."""
DECISIVE_WORD = 60.0
"""The same, for a number or a negation."""
SENTENCE_WORD = 0.5
"""A word of a short added sentence, where the other text has nothing of its own."""
REPLACEMENT = 3.0
"""Where both texts have words of their own: this times one more than the product of their longest runs."""
CONTRADICTION = 0.75
"""The highest score of texts that differ in a number or negation, since no length makes that a light edit."""

_SYLLABLE_TYPO, _MOVE, _ADDITION = 6.0, 2.0, 1.0
_SHORT_SENTENCE = 30
_WORDS_PER_TYPO = 25
_LONG_MATCH = 5
_MOST_TRIES = 32  # places tried for one pair of words, so that repetitive texts take linear time


class Alignment(NamedTuple):
    """For each word of two texts, its place in the other or -1; and hash chains of the second's word pairs."""

    left: np.ndarray
    right: np.ndarray
    heads: np.ndarray
    following: np.ndarray

    @classmethod
    def for_length(cls, longest: int) -> Alignment:
        return cls(*np.empty((4, longest + 1), np.int64))


@inlined
def most_typos(length: int) -> int:
    """Further misspelled words count as replaced."""
    return 1 + length // _WORDS_PER_TYPO


@inlined
def edit_score(wording: Any, doc: int, other: int, alignment: Any) -> float:
    first, other_first = wording.starts[doc], wording.starts[other]
    a = wording.words[first : wording.starts[doc + 1] - 1]
    b = wording.words[other_first : wording.starts[other + 1] - 1]
    left, right = alignment.left[: len(a)], alignment.right[: len(b)]
    if not align(a, b, left, right, alignment.heads, alignment.following):
        return 0.0

    cost, typos, last = 0.0, most_typos(min(len(a), len(b))), -1
    shared = boilerplate = 0
    for i in range(len(a)):
        j = last + 1
        if left[i] < 0 and typos and j < len(b) and right[j] < 0 and (i == 0 or left[i - 1] >= 0):
            is_alone = left[i + 1] == j + 1 if i + 1 < len(a) else j + 1 == len(b)
            price = _typo_cost(wording, a[i], b[j], is_alone)
            if price > 0:
                left[i], right[j], typos, cost = j, i, typos - 1, cost + price
        if left[i] >= 0:
            cost += _MOVE * (left[i] < last)
            last, shared, boilerplate = left[i], shared + 1, boilerplate + wording.boilerplate[first + i]

    own, as_added, run, decisive = _leftovers(wording, first, left)
    other_own, other_as_added, other_run, other_decisive = _leftovers(wording, other_first, right)
    if run and other_run:
        cost += own + other_own + REPLACEMENT * (1 + run * other_run)
    else:
        cost += as_added + other_as_added
    shared = min(shared - boilerplate + min(boilerplate, BOILERPLATE_WORTH), wording.worths[other])
    return min(shared / (shared + cost), CONTRADICTION if decisive + other_decisive > 1 else 1.0)


@inlined
def align(a: Any, b: Any, left: Any, right: Any, heads: Any, following: Any) -> bool:
    """Pair the common start and end, then long runs, then runs of two words or more. False if none."""
    for i in range(len(a)):
        left[i] = -1
    for j in range(len(b)):
        right[j] = -1
    start, a_end, b_end = 0, len(a), len(b)
    while start < min(a_end, b_end) and a[start] == b[start]:
        left[start] = right[start] = start
        start += 1
    while start < min(a_end, b_end) and a[a_end - 1] == b[b_end - 1]:
        a_end, b_end = a_end - 1, b_end - 1
        left[a_end], right[b_end] = b_end, a_end
    found = start > 0 or a_end < len(a)

    n_chains = b_end - start
    for chain in range(n_chains):
        heads[chain] = -1
    for j in range(b_end - 2, start - 1, -1):
        chain = _chain(b, j, n_chains)
        following[j], heads[chain] = heads[chain], j
    for shortest in (_LONG_MATCH, 2):
        for i in range(start, a_end - 1 if n_chains else 0):
            if left[i] >= 0:
                continue
            chain, best, longest, tries = _chain(a, i, n_chains), 0, 0, 0
            while heads[chain] >= 0 and right[heads[chain]] >= 0:
                heads[chain] = following[heads[chain]]
            j = heads[chain]
            while j >= 0 and tries < _MOST_TRIES:
                n, room = 0, min(a_end - i, b_end - j)
                while n < room and a[i + n] == b[j + n] and left[i + n] < 0 and right[j + n] < 0:
                    n += 1
                if n > longest:
                    best, longest = j, n
                j, tries = following[j], tries + 1
            if longest >= shortest:
                found = True
                for n in range(longest):
                    left[i + n], right[best + n] = best + n, i + n
    return found


@inlined
def _chain(words: Any, at: int, n_chains: int) -> Any:
    return np.int64(
        np.uint32(np.uint64(words[at]) * np.uint64(2654435761) + words[at + 1]) % np.uint32(n_chains)
    )


@inlined
def _typo_cost(wording: Any, word: int, other: int, is_alone: bool) -> float:
    """0 unless the two could be one word: a letter apart, and not both in common use like charge and change."""
    either, both = wording.kinds[word] | wording.kinds[other], wording.kinds[word] & wording.kinds[other]
    if either & (DECISIVE | SYLLABLE):
        return _SYLLABLE_TYPO if both & SYLLABLE and is_alone else 0.0
    x = wording.letters[wording.letter_starts[word] : wording.letter_starts[word + 1] - 1]
    y = wording.letters[wording.letter_starts[other] : wording.letter_starts[other + 1] - 1]
    shorter, longer, start, end = min(len(x), len(y)), max(len(x), len(y)), 0, 0
    while start < shorter and x[start] == y[start]:
        start += 1
    while start + end < shorter and x[len(x) - 1 - end] == y[len(y) - 1 - end]:
        end += 1
    differing = longer - start - end
    swapped = differing == 2 and shorter == longer and x[start] == y[start + 1] and x[start + 1] == y[start]
    is_close = (differing == 1 and longer >= 4) or (swapped and longer >= 3)
    return TYPO if word == other or (is_close and not both & FAMILIAR) else 0.0


@inlined
def _leftovers(wording: Any, first: int, partners: Any) -> tuple[float, float, int, int]:
    """The cost of a text's unpaired words, their cost if the other text has none, and their longest run.

    Last, 1 if they hold a number or negation, but only in whole added sentences; 2 if elsewhere.
    """
    total = as_added = cost = 0.0
    longest = run = edges = decisive = 0
    for i in range(len(partners) + 1):
        opens = wording.opens[first + i]
        if i < len(partners) and partners[i] < 0:
            cost += DECISIVE_WORD if wording.kinds[wording.words[first + i]] & DECISIVE else WORD
            # An added sentence that begins like the next one is found shifted, with an edge inside it.
            edges += opens * (2 if run else 1)
            run += 1
        elif run:
            is_sentence = edges + opens >= 2 or i == len(partners)
            if is_sentence and (run >= 3 or (edges + opens >= 2 and cost == WORD * run)):
                as_added += _ADDITION + SENTENCE_WORD * run + WORD * max(0, run - _SHORT_SENTENCE)
                decisive = max(decisive, int(cost > WORD * run))
            else:
                decisive = max(decisive, 2 * (cost > WORD * run))
                as_added += _ADDITION + cost
            total, longest = total + cost, max(longest, run)
            cost, run, edges = 0.0, 0, 0
    return total, as_added, longest, decisive
