"""A collection's term counts as consecutive segments, so that a change rewrites only a few of them.

A segment holds counts, never weights, and loses a removed document at once. So the statistics of the whole are
always sums over the segments, and equal those of a fresh build.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from textkin.text.counts import count_blocks, stream_terms
from textkin.text.language import WordRules
from textkin.text.matrices import csr
from textkin.text.scan import in_order
from textkin.text.spans import Lexicon, Spans, merge

MOST_DOCUMENTS = 2**14


@dataclass(eq=False)
class Segment:
    numbers: np.ndarray
    """Each document's number, ascending."""
    lengths: np.ndarray
    """Each one's total count, or -1 if its text is empty."""
    terms: Spans
    """Sorted."""
    starts: np.ndarray
    """Where each term's postings start."""
    postings: Callable[[int, int], np.ndarray]
    """Those from one place to another: a row each, of the document's place in `numbers` and its count."""

    @classmethod
    def of_texts(cls, numbers: np.ndarray, texts: list[str], rules: WordRules, n_jobs: int | None) -> Self:
        counts, terms = count_terms(texts, rules, n_jobs)
        return cls._of_counts(numbers, np.fromiter(map(bool, texts), bool), counts, terms)

    @classmethod
    def _of_counts(
        cls, numbers: np.ndarray, has_text: np.ndarray, counts: sp.csr_array, terms: Spans
    ) -> Self:
        counts = counts.astype(np.uint16 if counts.data.max(initial=0) < 2**16 else np.uint32)
        by_term = counts.tocsc()
        postings = np.column_stack([by_term.indices.astype(counts.dtype), by_term.data])
        used = np.flatnonzero(np.diff(by_term.indptr))
        starts = np.append(by_term.indptr[used], by_term.nnz).astype(np.int64)
        lengths = np.where(has_text, counts.sum(axis=1, dtype=np.int64), -1)
        return cls(numbers, lengths, terms.take(used).joined(b"\n"), starts, lambda a, b: postings[a:b])

    @classmethod
    def joined(cls, segments: Sequence[Segment], without: np.ndarray | None = None) -> Self:
        """As one, less the documents with these numbers."""
        counts, terms = all_counts(segments)
        numbers, lengths = (
            np.concatenate([getattr(one, name) for one in segments]) for name in ("numbers", "lengths")
        )
        kept = slice(None) if without is None else np.flatnonzero(~np.isin(numbers, without))
        return cls._of_counts(numbers[kept], lengths[kept] >= 0, counts[kept], terms)

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.terms)

    def counts(self, columns: np.ndarray | None = None) -> sp.csr_array:
        """A row per document, and a column for each of these of its terms, or for all."""
        if columns is None:
            postings, starts = self.postings(0, int(self.starts[-1])), self.starts
        else:
            parts = list(map(self.postings, self.starts[columns].tolist(), self.starts[columns + 1].tolist()))
            postings, starts = np.concatenate([self.postings(0, 0), *parts]), np.cumsum([0, *map(len, parts)])
        parts = [postings[:, 1], postings[:, 0].astype(np.int32), starts.astype(np.int32)]
        return sp.csc_array(tuple(parts), shape=(len(self), len(starts) - 1)).tocsr()


def count_terms(texts: list[str], rules: WordRules, n_jobs: int | None) -> tuple[sp.csr_array, Spans]:
    """The counts, and the sorted terms."""
    blocks, terms = stream_terms(texts, rules, (1, 1), "word", n_jobs)
    terms = in_order(blocks, terms)
    return count_blocks(blocks, len(terms.bounds), n_jobs), terms


def all_counts(segments: Sequence[Segment]) -> tuple[sp.csr_array, Spans]:
    """Every document's counts, and the sorted terms."""
    columns, terms = merge([segment.terms for segment in segments])
    return _stacked([segment.counts() for segment in segments], columns, len(terms.bounds)), terms


def counts_of(segments: Sequence[Segment], terms: Spans) -> sp.csr_array:
    """Every document's counts of these sorted terms."""
    places = [segment.lexicon.find(terms) for segment in segments]
    parts = [segment.counts(own[own >= 0]) for segment, own in zip(segments, places, strict=True)]
    return _stacked(parts, [np.flatnonzero(own >= 0) for own in places], len(terms.bounds))


def tally(segments: Sequence[Segment], terms: Spans) -> tuple[int, np.ndarray, float]:
    """As `tally_counts` of the whole collection, for these terms."""
    frequencies = np.zeros(len(terms.bounds), np.int64)
    for segment in segments:
        places = segment.lexicon.find(terms)
        frequencies += np.where(places >= 0, segment.starts[places + 1] - segment.starts[places], 0)
    return sum(map(len, segments)), frequencies, float(sum(one.lengths.clip(min=0).sum() for one in segments))


def _stacked(parts: list[sp.csr_array], columns: Sequence[np.ndarray], width: int) -> sp.csr_array:
    indices = np.concatenate(
        [own.astype(np.int32).take(part.indices) for part, own in zip(parts, columns, strict=True)]
    )
    indptr = np.concatenate([[0], *(np.diff(part.indptr) for part in parts)]).cumsum()
    return csr(np.concatenate([part.data for part in parts], dtype=np.float64), indices, indptr, width)


def compacted(segments: list[Segment]) -> list[Segment]:
    """Join neighbours of like size. A document is then rewritten a logarithmic number of times."""
    runs: list[list[Segment]] = []
    for segment in filter(len, segments):
        runs.append([segment])
        while len(runs) > 1:
            before, last = (sum(map(len, run)) for run in runs[-2:])
            if before > 2 * last or before + last > MOST_DOCUMENTS:
                break
            runs[-2:] = [runs[-2] + runs[-1]]
    return [run[0] if len(run) == 1 else Segment.joined(run) for run in runs]
