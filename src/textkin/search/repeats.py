"""The two answers about a text: which one it duplicates, safe to delete unread, or else is a near copy of.

Hashes of the words pick out the few texts worth reading closely, and `harmless` reads those.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from textkin.search.harmless import Statement, repeats
from textkin.search.messages import may_quote, read_message
from textkin.search.near_copies import NearCopies, near_copies
from textkin.search.scope import Scope, first_rows
from textkin.search.shingles import Words, hash_texts, mix
from textkin.text.language import WordRules, term_totals
from textkin.text.scan import scan
from textkin.text.scripts import CHARACTERS, fold

_MOST_COMPARED = 16  # kept texts with the same words, so that a crowd of them takes linear time
_SAMPLE_CHARACTERS = 4_000_000


class Repeats(NamedTuple):
    """A row or -1 for each text. `near_copy_of` may name a duplicate, and be given for one."""

    duplicate_of: np.ndarray
    near_copy_of: np.ndarray


def find_repeats(texts: list[str], scope: Scope, rules: WordRules | None, n_jobs: int | None) -> Repeats:
    """`rules` name the words that do not count for near copies. For duplicates every word does."""
    words = hash_texts(texts, n_jobs, rules)
    blocks, lengths, rows = scope.blocks.astype(np.uint64), np.diff(words.starts), np.arange(len(texts))
    keys = mix(words.fingerprints, blocks)
    firsts = first_rows(keys)
    distinct = np.flatnonzero((firsts == rows) & (lengths > 0))
    pairs = near_copies(words, distinct, scope.among(distinct), n_jobs)

    near = np.full(len(texts), -1)
    order = np.lexsort((pairs.others, -pairs.scores, pairs.rows))
    best = order[np.unique(pairs.rows[order], return_index=True)[1]]
    near[pairs.rows[best]] = pairs.others[best]
    near = np.where((firsts < np.minimum(rows, scope.n_targets)) & (lengths > 0), firsts, near[firsts])

    quoting = [row for row, text in enumerate(texts) if may_quote(text)]
    own_words = hash_texts([read_message(texts[row]).own for row in quoting], n_jobs, rules)
    keys[quoting] = mix(own_words.fingerprints, blocks[quoting])
    same_words = first_rows(keys)
    misspelt = _misspelt(words, pairs)
    suspects = np.union1d(np.flatnonzero(np.bincount(same_words)[same_words] > 1), np.array([*misspelt], int))
    found = Repeats(np.full(len(texts), -1), near)
    _read_closely(texts, suspects.tolist(), misspelt, scope, found)
    near[: scope.first_checked] = -1
    return found


def _misspelt(words: Words, pairs: NearCopies) -> dict[int, int]:
    """For some rows, an earlier one that may differ only in a harmless typo."""
    lengths = np.diff(words.starts)
    flips = np.bitwise_count(words.letters[pairs.rows] ^ words.letters[pairs.others])
    used = (flips <= 1) & (lengths[pairs.rows] == lengths[pairs.others])
    return dict(zip(pairs.rows[used].tolist(), pairs.others[used].tolist(), strict=True))


def _read_closely(
    texts: list[str], rows: list[int], misspelt: dict[int, int], scope: Scope, found: Repeats
) -> None:
    targets, near = found
    uses, statement = _word_counter(texts), lru_cache(4096)(lambda row: Statement.of(texts[row]))
    equal: dict[tuple[int, str], int] = {}
    kept: dict[tuple[int, str], list[int]] = {}
    for row, block in zip(rows, scope.blocks[rows].tolist(), strict=True):
        if not texts[row] or texts[row].isspace():
            continue
        if (first := equal.setdefault((block, texts[row]), row)) < row:
            if row >= scope.first_checked:
                targets[row] = first if targets[first] < 0 and first < scope.n_targets else targets[first]
            continue
        said = statement(row)
        alike = kept.setdefault((block, said.key), [])
        if row >= scope.first_checked:
            others = alike[: _MOST_COMPARED // 2] + alike[_MOST_COMPARED // 2 :][-_MOST_COMPARED // 2 :]
            if (other := misspelt.get(row)) is not None:
                others.append(other if targets[other] < 0 else int(targets[other]))
            targets[row] = next((other for other in others if repeats(said, statement(other), uses)), -1)
            if alike and said.quote and said.is_self_contained:
                near[row] = alike[0]
        if targets[row] < 0 and row < scope.n_targets:
            alike.append(row)


def _word_counter(texts: list[str]) -> Callable[[str], int]:
    """How often an even sample of the texts has a word. They are counted when first asked."""

    @cache
    def counts() -> dict[str, int]:
        sample = texts[:: 1 + sum(map(len, texts)) // _SAMPLE_CHARACTERS]
        blocks, terms = scan(list(dict.fromkeys(sample)), CHARACTERS, 1)
        return dict(zip(terms.strings(), term_totals(blocks, len(terms.bounds)).tolist(), strict=False))

    return lambda word: counts().get(fold(word), 0)
