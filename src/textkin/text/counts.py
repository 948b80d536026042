"""Count each term in each document."""

from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from textkin.errors import InputError
from textkin.runtime.bits import trailing_zeros
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks
from textkin.text.inputs import as_texts
from textkin.text.language import Stem, StopWords, WordRules
from textkin.text.matrices import csr
from textkin.text.ngrams import character_ngrams, word_ngrams
from textkin.text.scan import Block, in_order, unite
from textkin.text.scripts import CHARACTERS, CHARACTERS_AND_PAIRS, WHOLE_RUNS
from textkin.text.spans import Spans

LONGEST_NGRAM = 32


def count_terms(
    texts: Any,
    stop_words: StopWords = None,
    stem: Stem = None,
    ngram_range: tuple[int, int] = (1, 1),
    analyzer: str = "word",
    n_jobs: int | None = None,
) -> tuple[sparse.csr_array, list[str]]:
    """A float64 matrix with a row per text, and the sorted terms that its columns stand for."""
    texts = as_texts(texts)
    blocks, terms = find_terms(
        texts, WordRules.choose(texts, stop_words, stem), ngram_range, analyzer, n_jobs
    )
    return count_blocks(blocks, len(terms), n_jobs), terms


def find_terms(
    texts: list[str],
    rules: WordRules,
    ngram_range: tuple[int, int],
    analyzer: str,
    n_jobs: int | None,
    surface: dict[str, str] | None = None,
) -> tuple[list[Block], list[str]]:
    """The texts as streams of terms, and the sorted terms. `surface` is filled as in `WordRules.apply`."""
    blocks, terms = stream_terms(texts, rules, ngram_range, analyzer, n_jobs, surface)
    return blocks, in_order(blocks, terms).strings()


def stream_terms(
    texts: list[str],
    rules: WordRules,
    ngram_range: tuple[int, int],
    analyzer: str,
    n_jobs: int | None,
    surface: dict[str, str] | None = None,
) -> tuple[list[Block], Spans]:
    """`find_terms` with the terms in any order, and not yet Python strings."""
    shortest, longest = _checked_range(ngram_range)
    if analyzer not in ("word", "char"):
        raise InputError(f"analyzer must be 'word' or 'char'; got {analyzer!r:.40}")
    # Word n-grams of single characters already hold the pairs.
    unspaced = WHOLE_RUNS if analyzer == "char" else CHARACTERS if longest > 1 else CHARACTERS_AND_PAIRS
    blocks, words = rules.scan(texts, unspaced, n_jobs)
    terms = rules.apply(blocks, words, surface if analyzer == "word" else None)
    if analyzer == "char" or longest > 1:
        cut = character_ngrams if analyzer == "char" else word_ngrams
        blocks, terms = unite(run_blocks(lambda block: cut(block, terms, shortest, longest), blocks, n_jobs))
    return blocks, terms


def _checked_range(ngram_range: Any) -> tuple[int, int]:
    match ngram_range:  # naming int first spares the slow test of an abstract class
        case (int() | Integral() as low, int() | Integral() as high) if (
            1 <= int(low) <= int(high) <= LONGEST_NGRAM
        ):
            return int(low), int(high)
    raise InputError(
        f"ngram_range must be (shortest, longest), from 1 to {LONGEST_NGRAM}, such as (1, 2); "
        f"got {ngram_range!r:.40}"
    )


def count_blocks(blocks: list[Block], n_columns: int, n_jobs: int | None) -> sparse.csr_array:
    """The matrix of counts, with a column for each term number."""

    def count(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lookup = block.lookup
        order = lookup.argsort()
        n_ranks, n_tokens = len(order), len(block.ids)
        ranks, columns = np.empty(n_ranks, np.uint32), np.empty(n_ranks, np.int32)
        _rank(lookup, order, ranks, columns)
        tally, marks = np.zeros(n_ranks, np.uint32), np.zeros((2, n_ranks // 64 + 1), np.uint64)
        counts, indices = np.empty(n_tokens, np.uint32), np.empty(n_tokens, np.int32)
        indptr = np.zeros(len(block.doc_starts), np.int64)
        size = _count(block.ids, block.doc_starts, ranks, columns, tally, marks, counts, indices, indptr)
        return counts[:size], indices[:size], indptr

    counts, indices, starts = zip(*run_blocks(count, blocks, n_jobs), strict=True)
    for before, after in pairwise(starts):
        after += before[-1]
    indptr = np.concatenate([starts[0], *[part[1:] for part in starts[1:]]])
    return csr(np.concatenate(counts, dtype=np.float64), np.concatenate(indices), indptr, n_columns)


@kernel
def _rank(lookup: np.ndarray, order: np.ndarray, ranks: np.ndarray, columns: np.ndarray) -> None:
    """Number the columns that a block uses, so that its scratch space need not span the vocabulary."""
    rank = -1
    for i in range(len(order)):
        if i == 0 or lookup[order[i]] != columns[rank]:
            rank += 1
            columns[rank] = lookup[order[i]]
        ranks[order[i]] = rank


@kernel
def _count(
    ids: np.ndarray,
    doc_starts: np.ndarray,
    ranks: np.ndarray,
    columns: np.ndarray,
    tally: np.ndarray,
    marks: np.ndarray,
    counts: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
) -> int:
    """Rows come out sorted without a sort: a bit marks each term met, and another each used word of bits."""
    one, size = np.uint64(1), 0
    for doc in range(len(indptr) - 1):
        for i in range(doc_starts[doc], doc_starts[doc + 1]):
            rank = ranks[ids[np.uint64(i)]]
            tally[rank] += 1
            marks[0, rank >> 6] |= one << np.uint64(rank & 63)
            marks[1, rank >> 12] |= one << np.uint64(rank >> 6 & 63)
        for page in range((len(tally) + 4095) >> 12):
            words, marks[1, page] = marks[1, page], 0
            while words:
                word = np.uint64(page * 64) + trailing_zeros(words)
                words &= words - one
                bits, marks[0, word] = marks[0, word], 0
                while bits:
                    found = word * np.uint64(64) + trailing_zeros(bits)
                    bits &= bits - one
                    indices[np.uint64(size)] = columns[found]
                    counts[np.uint64(size)] = tally[found]
                    tally[found] = 0
                    size += columns[found] >= 0
        indptr[doc + 1] = size
    return size
