"""Duplicates under the edit score, comparing each text with only a few of the kept ones.

A text's *signature* is its rarest words, enough of them that losing all would cost over half of what the
threshold allows. A word is paired only along with a neighbour, so of two texts within the threshold, one
holds a pair of words from the other's signature.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.intrinsics import count_bits, prefetch
from textkin.engine.tiles import aligned_zeros
from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import run_blocks, spans
from textkin.search.edits import (
    DECISIVE_WORD,
    REPLACEMENT,
    SENTENCE_WORD,
    TYPO,
    WORD,
    Alignment,
    edit_score,
    most_typos,
)
from textkin.search.recall import Found, widen
from textkin.search.scope import Scope, first_equal
from textkin.search.wording import DECISIVE, Runs, Wording, read_wording, tally

MOST_EXACT = 2_000
MOST_CANDIDATES = 64
"""Past `MOST_EXACT` texts, about how many that resemble a text are aligned with it. This keeps the time linear."""

_SAMPLE = 400
_NO_LIMIT = 2**40
_SKIPS_PER_CANDIDATE = 128  # texts ruled out without aligning that count as one candidate
_RARE_USES = 32
_BITSET_WORDS, _FOLDED_WORDS = 16, 4
_AHEAD = 16
_BLOCK = 1024
_ROUNDING = 1e-9


class _Lists(NamedTuple):
    """An entry is a text's use of a word pair that is in some signature.

    Each such pair has two lists of kept texts: 0, all that hold it; 1, those that sign with it.
    """

    entry_starts: np.ndarray
    pairs: np.ndarray
    signs: np.ndarray
    common: np.ndarray
    bounds: np.ndarray
    """For each pair and list, where it starts in `members`, and where it ends so far."""
    members: np.ndarray
    bitsets: np.ndarray
    """For each text, a bit per hashed word."""
    folded: np.ndarray
    """The bitsets folded, so that the cache holds many more. They rule out most candidates."""
    tried_by: np.ndarray


def edit_search(
    texts: list[str], scope: Scope, threshold: float, exact: bool, n_jobs: int | None
) -> tuple[Found, float, np.ndarray]:
    """Each text's best earlier kept text within the threshold; the recall; and which texts are blank."""
    wording = read_wording(texts, n_jobs)
    budgets = (wording.worths + _ROUNDING) * ((1 - threshold) / threshold + _ROUNDING)
    lists = _make_lists(wording, budgets, n_jobs)
    alignment = Alignment.for_length(int(np.diff(wording.starts).max(initial=0)))
    firsts = first_equal(zip(scope.blocks.tolist(), texts, strict=True))

    def settle(rows: np.ndarray, limit: int, keeps: bool) -> Found:
        found = Found.nothing(len(texts))
        lists.tried_by.fill(-1)
        for start, stop in spans(len(rows), max(16, _BLOCK * MOST_CANDIDATES // limit)):
            docs = rows[start:stop]
            _assign(docs, scope, limit, keeps, wording, lists, alignment, firsts, budgets, threshold, found)
        return found

    def attempts() -> Iterator[Found]:
        limit = _NO_LIMIT if exact or len(texts) <= MOST_EXACT else MOST_CANDIDATES
        while True:
            lists.bounds[:, :, 1] = lists.bounds[:, :, 0]
            yield settle(np.arange(len(texts)), limit, keeps=True)
            limit *= 8

    def count_missed(_: Found, sample: np.ndarray) -> int:
        return int(np.count_nonzero(settle(sample, _NO_LIMIT, keeps=False).targets >= 0))

    return *widen(attempts(), count_missed, _SAMPLE), wording.worths == 0


def _make_lists(wording: Wording, budgets: np.ndarray, n_jobs: int | None) -> _Lists:
    n_docs = len(budgets)
    bitsets, folded = (aligned_zeros((n_docs, n), np.uint64) for n in (_BITSET_WORDS, _FOLDED_WORDS))
    runs = Runs(wording.words, wording.starts, 2, np.int32)
    signs, common = np.zeros((2, len(wording.words)), bool)
    wanted = np.zeros(len(runs.table), bool)

    def sign(docs: slice) -> None:
        places, starts, slots = runs.of(docs)
        uses, words = runs.table.take(slots), wording.words[places]
        _sign(starts, words, wording.kinds, uses, budgets[docs], signs[places], bitsets[docs], folded[docs])
        common[places] = uses > _RARE_USES
        wanted[slots[signs[places] & (uses > 1)]] = True

    def enter(docs: slice) -> tuple[np.ndarray, ...]:
        places, starts, slots = runs.of(docs)
        used = np.flatnonzero(wanted.take(slots))
        columns = runs.table.take(slots.take(used)), signs[places].take(used), common[places].take(used)
        return np.diff(used.searchsorted(starts)), *columns

    for docs in runs.blocks:
        np.add.at(runs.table, runs.of(docs)[2], np.int32(1))
    run_blocks(sign, runs.blocks, n_jobs)
    n_pairs = int(np.count_nonzero(wanted))
    runs.table[wanted] = np.arange(n_pairs)
    entries = run_blocks(enter, runs.blocks, n_jobs)
    del runs.table
    n_entries, pairs, signs, common = map(np.concatenate, zip(*entries, strict=True))
    sizes = np.column_stack([tally(some, n_pairs) for some in (pairs, pairs[signs])])
    bounds = (sizes.cumsum() - sizes.ravel()).repeat(2).reshape(-1, 2, 2)
    members, tried_by = np.empty(sizes.sum(), np.int32), np.empty(n_docs, np.int32)
    return _Lists(
        np.r_[0, n_entries.cumsum()], pairs, signs, common, bounds, members, bitsets, folded, tried_by
    )


@kernel
def _sign(
    starts: Any, words: Any, kinds: Any, uses: Any, budgets: Any, signs: Any, bitsets: Any, folded: Any
) -> None:
    """Fill each text's bitset, and mark the pairs on both sides of each word of its signature."""
    for doc in range(len(budgets)):
        start, end = starts[doc], starts[doc + 1] - 1
        for word in words[start:end]:
            bit = (word * 2654435761 >> 16) % (64 * _BITSET_WORDS)
            bitsets[doc, bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)
        for n in range(_BITSET_WORDS):
            folded[doc, n % _FOLDED_WORDS] |= bitsets[doc, n]
        missing, typos = budgets[doc] / 2, _typos_within(budgets[doc], end - start)
        taken, low, high = 0, 0, 2
        while missing >= 0 and taken < end - start:
            for place in range(start, end):
                if missing >= 0 and low < np.int64(uses[place]) + uses[place + 1] <= high:
                    signs[place] = signs[place + 1] = True
                    taken += 1
                    if kinds[words[place]] & DECISIVE:
                        missing -= DECISIVE_WORD
                    elif typos:
                        typos -= 1
                    else:
                        missing -= WORD
            low, high = high, 2 * high


@inlined
def _typos_within(budget: float, length: int) -> int:
    return min(most_typos(length), int(budget / TYPO))


@inlined
def _least_cost(bitsets: Any, width: int, doc: int, other: int, typos: int) -> float:
    """A bit that only one text sets is a word that the other lacks."""
    own = other_own = -typos
    for n in range(width):
        own += count_bits(bitsets[doc, n] & ~bitsets[other, n])
        other_own += count_bits(bitsets[other, n] & ~bitsets[doc, n])
    if own > 0 and other_own > 0:
        return WORD * (own + other_own) + 2 * REPLACEMENT
    return SENTENCE_WORD * max(own, other_own)


@inlined
def _could_match(starts: Any, bitsets: Any, doc: int, other: int, budget: float) -> bool:
    length, other_length = starts[doc + 1] - starts[doc] - 1, starts[other + 1] - starts[other] - 1
    if SENTENCE_WORD * abs(length - other_length) > budget:
        return False
    typos = _typos_within(budget, min(length, other_length))
    return _least_cost(bitsets, _BITSET_WORDS, doc, other, typos) <= budget


@inlined
def _fetch_ahead(lists: Any, first: int, stop: int) -> None:
    """A large corpus's lists miss the cache. Each load below was asked for `_AHEAD` entries earlier."""
    last = len(lists.pairs) - 1
    for entry in range(first, stop):
        prefetch(lists.bounds, 4 * lists.pairs[min(entry + 2 * _AHEAD, last)])
        for kind in range(2):
            prefetch(lists.members, lists.bounds[lists.pairs[min(entry + _AHEAD, last)], kind, 1])
        pair, kind = lists.pairs[entry], 1 - lists.signs[entry]
        end = lists.bounds[pair, kind, 1]
        for at in range(max(lists.bounds[pair, kind, 0], end - _AHEAD), end):
            prefetch(lists.folded, _FOLDED_WORDS * lists.members[at])


@kernel
def _assign(
    docs: Any, scope: Any, limit: int, keeps: bool, wording: Any, lists: Any, alignment: Any, firsts: Any,
    budgets: Any, threshold: float, found: Any,
) -> None:  # fmt: skip
    """Match each text with the earlier ones in the lists. If `keeps`, one without a match joins the lists."""
    targets, scores = found.targets, found.scores
    for doc in docs:
        if not wording.worths[doc]:
            continue
        target, best, crowded, equal = -1, threshold - _ROUNDING, False, firsts[doc]
        is_checked = doc >= scope.first_checked
        if equal < doc and not is_checked:
            continue
        if equal < min(doc, scope.n_targets):  # so that no limit can part exact copies
            target, best = (equal, 1.0) if targets[equal] < 0 else (targets[equal], scores[equal])
        entries = range(lists.entry_starts[doc], lists.entry_starts[doc + 1])
        _fetch_ahead(lists, entries.start, entries.stop)
        typos = _typos_within(budgets[doc], wording.starts[doc + 1] - wording.starts[doc] - 1)
        for common in (False, True):  # rare pairs first, as a duplicate most likely shares one
            effort = _SKIPS_PER_CANDIDATE * limit + 16 * len(entries)
            for entry in entries:
                if lists.common[entry] != common or not is_checked:
                    continue
                pair, kind = lists.pairs[entry], 1 - lists.signs[entry]
                first, at = lists.bounds[pair, kind, 0], lists.bounds[pair, kind, 1]
                while at > first and best < 1 and effort > 0:
                    at, effort = at - 1, effort - 1
                    other = lists.members[at]
                    prefetch(lists.folded, _FOLDED_WORDS * lists.members[max(first, at - _AHEAD)])
                    if _least_cost(lists.folded, _FOLDED_WORDS, doc, other, typos) > budgets[doc]:
                        continue
                    if (
                        other >= doc
                        or lists.tried_by[other] == doc
                        or scope.blocks[other] != scope.blocks[doc]
                    ):
                        continue
                    lists.tried_by[other] = doc
                    budget = min(budgets[doc], budgets[other])
                    if _could_match(wording.starts, lists.bitsets, doc, other, budget):
                        effort -= _SKIPS_PER_CANDIDATE
                        score = edit_score(wording, doc, other, alignment)
                        if score > best or (score == best and other < target):
                            target, best = other, score
                crowded |= at > first
        if target >= 0:
            targets[doc], scores[doc] = target, best
        if target >= 0 or not keeps:
            continue
        found.unsure[doc] = crowded
        if doc >= scope.n_targets:
            continue
        for entry in entries:
            for kind in range(1 + lists.signs[entry]):
                bounds = lists.bounds[lists.pairs[entry], kind]
                if bounds[1] == bounds[0] or lists.members[bounds[1] - 1] != doc:
                    lists.members[bounds[1]] = doc
                    bounds[1] += 1
