"""Which documents count as one."""

import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.runtime.jit import kernel
from textkin.search.messages import looks_like_reply, may_quote, read_message
from textkin.search.near_copies import LIGHT_EDIT, OVERLAP, QUOTE, NearCopies, most_copies, near_copies
from textkin.search.scope import Scope, first_rows
from textkin.search.shingles import Words, hash_rows, hash_texts

_LONGEST_THREAD = 200
_SHORT_QUOTES = range(5, 10)  # words


def copy_groups(docs: Any, n_jobs: int | None = None) -> np.ndarray:
    """A number per document, shared by near copies, from 0 in order of first appearance.

    `docs` is a sequence of texts or a CSR matrix. Empty documents are copies of nothing.

    Near copies of near copies are one group, closest first, up to `most_copies` distinct documents. A larger
    family of edits is a template, or a chain of ordinary texts, and is not joined at all.
    """
    if sp.issparse(docs):
        return _groups(hash_rows(docs), first_rows(identical_groups(docs)), None, {}, n_jobs)
    texts = list(docs)
    # What is quoted stands as a document too, so that its replies meet even where it is not in the corpus.
    quotes = {row: read_message(text).quote for row, text in enumerate(texts) if may_quote(text)}
    places = {quote: row for row, quote in enumerate(dict.fromkeys(quotes.values()), len(texts))}
    n_docs, texts = len(texts), texts + list(places)
    words = hash_texts(texts, n_jobs)
    firsts, wordless = first_rows(words.fingerprints), np.flatnonzero(np.diff(words.starts) == 0)
    firsts[wordless] = wordless[first_rows(identical_groups([texts[row] for row in wordless]))]
    quoted = {row: places[quote] for row, quote in quotes.items()}
    return _groups(words, firsts, texts, quoted, n_jobs)[:n_docs]


def _groups(
    words: Words, firsts: np.ndarray, texts: list[str] | None, quoted: dict[int, int], n_jobs: int | None
) -> np.ndarray:
    """`firsts` names the first document that is equal to each, and `quoted` the quote of each reply."""
    lengths = np.diff(words.starts)
    rows = np.flatnonzero((firsts == np.arange(len(firsts))) & (lengths > 0))
    # Shortest first, so that a message leads the lists of its shingles, where all that quote it will look.
    rows = rows[lengths[rows].argsort(kind="stable")]
    pairs = near_copies(words, rows, Scope.of(len(rows)), n_jobs)
    # A short passage that a text holds may be a stock phrase, unless it is marked as a quote.
    marked = firsts[np.array(list(quoted.items()), np.int64).reshape(-1, 2)]
    marked = marked[np.isin(lengths[marked[:, 1]], _SHORT_QUOTES)]
    more = (*marked.T, np.full(len(marked), QUOTE, np.uint8), np.zeros(len(marked)))
    pairs = NearCopies(*map(np.concatenate, zip(pairs, more, strict=True)))

    limit = most_copies(len(rows))
    limits = np.full(len(pairs.rows), limit)
    for kind in (LIGHT_EDIT, OVERLAP):
        edits = (pairs.kinds >= LIGHT_EDIT) & (pairs.kinds <= kind)
        families = _join(len(firsts), pairs.rows[edits], pairs.others[edits], limits[edits] + len(rows))
        limits[(pairs.kinds == kind) & (np.bincount(families)[families[pairs.rows]] > limit)] = 0
    if texts is not None:
        # Many texts may hold a footer as well as a message. Only the marks of a reply tell the two apart.
        quotes = np.flatnonzero(pairs.kinds == QUOTE).tolist()
        replies = [pair for pair in quotes if looks_like_reply(texts[pairs.rows[pair]])]
        limits[replies] = max(limit, min(len(rows) // 2, _LONGEST_THREAD))
    held = np.where(pairs.kinds < LIGHT_EDIT, lengths[pairs.others], 0)
    order = np.lexsort((-pairs.scores, -held, pairs.kinds))
    groups = _join(len(firsts), pairs.rows[order], pairs.others[order], limits[order])
    return np.unique(first_rows(groups[firsts]), return_inverse=True)[1]


def _join(n_docs: int, rows: np.ndarray, others: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Each document's group, after joining each pair in turn unless the group would pass the pair's limit."""
    parents = np.arange(n_docs)
    _union(rows, others, limits, parents, np.ones(n_docs, np.int64))
    while (parents[parents] != parents).any():
        parents = parents[parents]
    return parents


@kernel
def _union(rows: Any, others: Any, limits: Any, parents: Any, sizes: Any) -> None:
    for pair in range(len(rows)):
        small, large = rows[pair], others[pair]
        while parents[small] != small or parents[large] != large:
            small, large = parents[small], parents[large]
        if sizes[small] > sizes[large]:
            small, large = large, small
        if small != large and sizes[small] + sizes[large] <= limits[pair]:
            parents[small] = large
            sizes[large] += sizes[small]


def identical_groups(docs: Any) -> np.ndarray:
    """As `copy_groups`, for equal CSR rows, or texts equal but for case and spacing."""
    keys: Iterable[Any]
    if sp.issparse(docs):
        starts, terms, values = docs.indptr.tolist(), docs.indices.data, docs.data.data  # quick to slice
        keys = (terms[a:b].tobytes() + values[a:b].tobytes() for a, b in pairwise(starts))
    else:
        keys = ("".join(unicodedata.normalize("NFKC", text).casefold().split()) for text in docs)
    first: dict[Any, int] = {}
    return np.array([first.setdefault(key or row, len(first)) for row, key in enumerate(keys)], np.int64)
