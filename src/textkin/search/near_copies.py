"""The one definition of a near copy, and the search for each document's.

A word of the shorter text is *shared* if the longer has it with the same neighbour on either side.
Shared words are *distinctive* unless many documents have them, as with a footer or a stock phrase.
`_kind` says how many of each make a near copy.

A document is compared with the few earlier ones that share most of its sampled shingles, so time is linear.
"""

from typing import Any, NamedTuple

import numpy as np

from textkin.engine.intrinsics import count_bits, prefetch
from textkin.runtime.jit import inlined, kernel
from textkin.runtime.threads import run_blocks, spans
from textkin.search.scope import Scope
from textkin.search.shingles import Words, index_shingles, is_common, mix, spacing

QUOTE, EXTENSION, LIGHT_EDIT, OVERLAP, UNRELATED = range(5)
"""Kinds of pair, closest first. One text holds all of the other: a long one in a quote, else a short one."""

_SHORTEST_QUOTE = 10
_LONGEST_FIELD = 4  # words in a row that a template's blank may take
_CANDIDATES, _WITH_RARE_VOTES = 8, 5  # ranked apart, or the texts under one footer would crowd out a copy
# A common shingle votes this often, over the square of the text's length: a long text has rare ones too.
_REACH, _FEWEST_VOTES, _MOST_VOTES = 20_000, 2, 48
_WIDESPREAD = 16
_LEAST_VOTES = 0.18  # as a share of those that a text held whole would get
_BLOCK, _MOST_BLOCKS = 4096, 256


class NearCopies(NamedTuple):
    """Pairs of rows. `others` come before `rows` in the order searched."""

    rows: np.ndarray
    others: np.ndarray
    kinds: np.ndarray
    scores: np.ndarray
    """The share of the two texts' words that are shared."""


def most_copies(n_docs: int) -> int:
    """Wording that more documents share is a template or a footer, rather than one text and its copies."""
    return min(max(n_docs // 12, 10), 25)


def near_copies(words: Words, rows: np.ndarray, scope: Scope, n_jobs: int | None) -> NearCopies:
    """For each of `rows`, its closest near copies among those before it.

    The rows must have words, and no two of one block the same. `scope` is for these rows alone.
    """
    blocks, first_checked, n_targets = scope
    starts, lengths = words.starts[rows], np.diff(words.starts)[rows]
    letters, limit = words.letters[rows], most_copies(len(rows))
    index = index_shingles(words, rows, blocks, limit, n_jobs)
    table_size = 4 << int(lengths.max(initial=0) + 1).bit_length()

    def search(span: tuple[int, int]) -> tuple[np.ndarray, ...]:
        first, stop = (first_checked + end for end in span)
        candidates = np.full((stop - first, _CANDIDATES), -1)
        rare_votes, ranks = np.zeros((2, *candidates.shape), np.float32)
        votes, met = np.zeros((stop, 3), np.int32), np.empty(stop + 1, np.int32)
        _vote(first, n_targets, limit, *index[:4], lengths, votes, met, candidates, rare_votes, ranks)
        docs, places = np.nonzero(candidates >= 0)
        docs, others, rare_votes = docs + first, candidates[docs, places], rare_votes[docs, places]
        kinds, scores = np.empty(len(docs), np.uint8), np.empty(len(docs))
        table = np.zeros(table_size, np.uint64)
        texts = words.hashes, starts, lengths, letters, index.stock
        _compare(docs, others, rare_votes, *texts, table, kinds, scores)
        near = (kinds != UNRELATED) & (blocks[docs] == blocks[others])
        return rows[docs[near]], rows[others[near]], kinds[near], scores[near]

    size = max(_BLOCK, len(rows) // _MOST_BLOCKS)
    found = run_blocks(search, spans(len(rows) - first_checked, size) or [(0, 0)], n_jobs)
    return NearCopies(*map(np.concatenate, zip(*found, strict=True)))


@inlined
def _kind(
    shorter: int, longer: int, shared: int, distinctive: float, stock: float, gap: int, is_whole: bool, flips: int
) -> int:  # fmt: skip
    """All in words. `stock` is about how many of the longer text's own are common, as a signature's are.

    `gap` is the shorter text's longest run of unshared words, and `flips` compares the texts' `letters`.
    """
    missing, added = shorter - shared, longer - shared
    if is_whole and shorter >= _SHORTEST_QUOTE:
        return QUOTE
    is_framed = stock >= 0.75 * added - 3 and shorter >= 3
    if is_whole and shorter >= 2 and (added <= shorter + 2 or is_framed or distinctive >= 7):
        return EXTENSION
    is_typo = added <= 1 and flips <= 2 and shorter >= 2
    is_respaced = added <= 2 and flips == 0 and shorter >= 3  # or two words changed places
    if is_typo or is_respaced or distinctive >= 6 * added:
        return LIGHT_EDIT
    # A short text needs less: one word changed in five, or added to three.
    is_mostly_shared = distinctive >= (added + 4 if added > 1 else 3 + missing)
    is_mostly_held = distinctive >= 3 * missing + _SHORTEST_QUOTE
    is_one_template = (
        gap <= _LONGEST_FIELD and shared >= 3 * added + _SHORTEST_QUOTE and added <= 2 * missing + 2
    )
    return OVERLAP if is_mostly_shared or is_mostly_held or is_one_template else UNRELATED


@kernel
def _vote(
    first: int, n_targets: int, limit: int, postings: Any, lists: Any, list_starts: Any, list_ends: Any,
    lengths: Any, votes: Any, met: Any, candidates: Any, rare_votes: Any, ranks: Any,
) -> None:  # fmt: skip
    """Each shingle votes for the earlier documents that have it, and a common one for its first few.

    Votes are counted by how widespread the shingle is: rare, common, or in nearly everything of a kind.
    """
    for row in range(len(candidates)):
        doc, n_met = first + row, 0
        for entry in range(list_starts[doc], list_ends[doc]):
            ahead = np.int64(lists[min(entry + 8, list_ends[doc] - 1)])
            for offset in (0, limit, _WIDESPREAD * limit):
                prefetch(postings, ahead + offset)
            start: Any = np.int64(lists[entry])
            spread, most = 0, limit
            if is_common(postings, start, limit):
                spread = 1 + is_common(postings, start, _WIDESPREAD * limit)
                most = min(max(_REACH // lengths[doc] ** 2, _FEWEST_VOTES), _MOST_VOTES)
            for at in range(start, start + most):
                other = np.int64(np.uint32(postings[at]))
                if other >= min(doc, n_targets):  # every list reaches the document itself
                    break
                if at == start or postings[at] != postings[at - 1]:
                    met[n_met] = other
                    n_met += votes[other, 0] + votes[other, 1] + votes[other, 2] == 0
                    votes[other, spread] += 1
        for n in range(n_met):
            other = met[n]
            rare, common, widespread = votes[other, 0], votes[other, 1], votes[other, 2]
            votes[other, 0] = votes[other, 1] = votes[other, 2] = 0
            shorter, step = min(lengths[doc], lengths[other]), spacing(max(lengths[doc], lengths[other]))
            if (rare + common + widespread) * step < _LEAST_VOTES * shorter:
                continue
            rank = (rare + common / 2 + widespread / _WIDESPREAD) * step / (shorter + 4)
            worst, stop = (0, _WITH_RARE_VOTES) if rare else (_WITH_RARE_VOTES, _CANDIDATES)
            for place in range(worst, stop):
                worst = place if ranks[row, place] < ranks[row, worst] else worst
            if rank > ranks[row, worst]:
                candidates[row, worst], rare_votes[row, worst], ranks[row, worst] = other, rare * step, rank


@inlined
def _slot(
    table: Any, hashes: Any, start: int, length: int, at: int, stamp: Any, mask: Any
) -> tuple[Any, Any]:
    """The key of the words before and at `at`, and where it is or belongs. Other stamps' slots are free."""
    before = np.uint64(hashes[start + at - 1]) if at else np.uint64(0)
    key = stamp | before << np.uint64(16) | (np.uint64(hashes[start + at]) if at < length else np.uint64(0))
    slot = mix(stamp, key) >> np.uint64(32) & mask
    while table[slot] != key and table[slot] >= stamp:
        slot = (slot + np.uint64(1)) & mask
    return key, slot


@kernel
def _compare(
    docs: Any, others: Any, rare_votes: Any, hashes: Any, starts: Any, lengths: Any, letters: Any, stocks: Any,
    table: Any, kinds: Any, scores: Any,
) -> None:  # fmt: skip
    tabled, stamp, mask = -1, np.uint64(0), np.uint64(0)
    for pair in range(len(docs)):
        long, short = docs[pair], others[pair]
        if lengths[short] > lengths[long]:
            long, short = short, long
        shorter, longer = lengths[short], lengths[long]
        if long != tabled:
            tabled, stamp, mask = long, stamp + np.uint64(2**32), np.uint64(3)
            while mask < 4 * longer:
                mask += mask + np.uint64(1)
            for at in range(longer + 1):
                key, slot = _slot(table, hashes, starts[long], longer, at, stamp, mask)
                table[slot] = key
        shared = run = gap = 0
        is_whole, follows = True, False
        for at in range(shorter + 1):
            key, slot = _slot(table, hashes, starts[short], shorter, at, stamp, mask)
            leads = table[slot] == key
            if at:
                shared, run = shared + (follows | leads), 0 if follows | leads else run + 1
                gap = max(gap, run)
                is_whole &= leads | (at == shorter)
            follows = leads
        # An edit spoils three shingles, so each that is left stands for more than its own words.
        distinctive = min(np.float64(shared), 1.5 * rare_votes[pair])
        stock = stocks[long] - stocks[short]
        flips = count_bits(letters[long] ^ letters[short])
        kinds[pair] = _kind(shorter, longer, shared, distinctive, stock, gap, is_whole, flips)
        scores[pair] = 2 * shared / (shorter + longer)
