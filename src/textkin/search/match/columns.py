"""One column of both tables, as words and character 3-grams, and how alike two of its cells are."""

from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from textkin.engine.rows import Csr, per_entry, row_sums
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks, spans
from textkin.search.match.alignment import CellWords, align, new_scratch
from textkin.text.model import TermModel
from textkin.text.tokens import tokenize

MOST_CHARACTERS = 600
_PAIRS_PER_BLOCK = 2**13
_MARKS = r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]"  # accents, and the vowel points of Hebrew and Arabic
_PUNCTUATION = [chr(code) for code in range(128) if not (chr(code).isalnum() or chr(code) in " +#")]
_COSINE, _ALIGNMENT = 0.21, np.array([0.54, 0.19, -0.12, 0.06])
"""The parts of a similarity, which is 1 for equal cells: the 3-grams' cosine, and the measures of `align`."""


def plain(cells: pl.Series) -> pl.Series:
    """The start of each cell, without case, accents and punctuation."""
    cells = cells.fill_null("").str.slice(0, MOST_CHARACTERS)
    rows = (cells.str.len_bytes() > cells.str.len_chars()).arg_true()  # those that are not ASCII
    bare = cells.gather(rows).str.normalize("NFKD").str.replace_all(_MARKS, "")
    # A Chinese character is a word, and three in a row are too much to ask of a short name.
    bare = bare.str.replace_all(r"\p{Han}", " $0 ").str.replace_all(r"[^\w+#]+", " ")
    cells = cells.scatter(rows, bare).str.to_lowercase().str.replace_many(_PUNCTUATION, [" "])
    return cells.str.replace_all("  +", " ").str.strip_chars()


def ngrams(texts: list[str], lengths: tuple[int, int], n_jobs: int | None) -> sp.csr_array:
    return TermModel("bm25", analyzer="char", ngram_range=lengths, n_jobs=n_jobs).fit_transform(texts)


def closeness(cells: pl.Series, left: np.ndarray, right: np.ndarray) -> np.ndarray | None:
    """For each pair of rows, the share of pairs whose numbers are relatively as far apart, or further.

    NaN if either has no number, and None unless the column is one of numbers.
    """
    cells = cells.str.strip_chars("$€£¥ ").replace("", None)
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.count() < 0.9 * cells.count():
        return None
    a, b = numbers.to_numpy()[left], numbers.to_numpy()[right]
    with np.errstate(all="ignore"):
        gaps = np.where(a == b, 0, abs(a - b) / (abs(a) + abs(b)))
    ranks = pl.Series(gaps, nan_to_null=True).rank("min")
    return 1 - (ranks.cast(pl.Float64).to_numpy() - 1) / max(ranks.count(), 1)


class Column:
    """`cells` are `plain`. A word's rarity is judged within each of the `blocks`."""

    def __init__(self, cells: pl.Series, blocks: np.ndarray | None, n_jobs: int | None) -> None:
        texts = cells.to_list()
        self.grams, tokens = ngrams(texts, (3, 3), n_jobs), tokenize(texts, n_jobs=n_jobs)
        starts, ids, terms = tokens.sentence_starts[tokens.doc_starts], tokens.ids, tokens.terms
        counts = sp.csr_array((np.ones(len(ids)), ids, starts), (len(cells), len(terms)))
        self.is_blank, self.n_jobs = np.diff(starts) == 0, n_jobs

        if blocks is not None:
            self.grams.data[:] = _rarities(self.grams, blocks)[0]
            self.grams.data /= per_entry(self.grams, np.sqrt(row_sums(self.grams, self.grams.data**2)))

        rarities, self._terms_in_blocks = _rarities(counts, blocks)
        # 1 where a usual cell says as much as two words that no other row has; less for a year or a state.
        per_cell = rarities.sum() / (~self.is_blank).sum().clip(1)
        self.information = min(per_cell / (2 * np.log1p(len(cells))), 1)
        # A name comes first, and what qualifies it later.
        weights = rarities**1.5 / (1 + 0.15 * (np.arange(len(ids)) - per_entry(counts, starts[:-1])))
        letters = np.frombuffer("".join(terms).encode("utf-32-le"), np.uint32).copy()
        letter_starts = np.cumsum([0, *map(len, terms)])
        has_digit = np.logical_or.reduceat(letters - ord("0") < 10, letter_starts[:-1])
        bits = np.bitwise_or.reduceat(np.uint64(1) << (letters % 64).astype(np.uint64), letter_starts[:-1])
        self.words = CellWords(starts, ids.view(np.uint32), weights, letter_starts, letters, has_digit, bits)

    def initials(self, shortest: int) -> pl.Series:
        """For each cell, of its first word and of the others that have `shortest` letters or more."""
        starts, ids, _, letter_starts, letters, *_ = self.words
        is_kept = np.diff(letter_starts)[ids] >= shortest
        is_kept[starts[:-1][~self.is_blank]] = True
        ends = np.append(0, is_kept.cumsum())[starts[1:]]
        lines = np.insert(letters[letter_starts[ids[is_kept]]], ends, ord("\n"))
        return pl.Series([lines.tobytes().decode("utf-32-le")]).str.split("\n")[0][:-1]

    def discount_dropped_words(self, left: np.ndarray, right: np.ndarray) -> None:
        """Weigh a word less the more often just one cell of these likely matches has it, as with "Inc"."""
        filled = ~(self.is_blank[left] | self.is_blank[right])
        levels = np.full(len(self.words.ids), np.nan)
        align(self.words, left[filled], right[filled], new_scratch(), np.empty((len(left), 4)), levels)
        is_seen = ~np.isnan(levels)
        terms, size = self._terms_in_blocks[is_seen], self._terms_in_blocks.max(initial=0) + 1
        # A word's first absence does not count, or each pair would excuse its own differences.
        absences = (np.bincount(terms, 1 - levels[is_seen], size) - 1).clip(0)
        kept = 1 - absences / (np.bincount(terms, minlength=size) + 2)
        self.words.weights[:] *= kept[self._terms_in_blocks]

    def similarities(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """From 0 to 1 for each pair of rows, or NaN if either cell is blank."""
        grams, similarities = Csr.of(self.grams, np.float64), np.empty(len(left))

        def compare(span: tuple[int, int]) -> None:
            part = slice(*span)
            measures, cosines = np.empty((span[1] - span[0], 4)), similarities[part]
            align(self.words, left[part], right[part], new_scratch(), measures, np.empty(0))
            _dots(grams, left[part], right[part], np.zeros(grams.n_terms), cosines)
            similarities[part] = (_COSINE * cosines + (measures * _ALIGNMENT).sum(axis=1)).clip(0, 1)

        run_blocks(compare, spans(len(left), _PAIRS_PER_BLOCK), self.n_jobs)
        return np.where(self.is_blank[left] | self.is_blank[right], np.nan, similarities)


def _rarities(matrix: sp.csr_array, blocks: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The idf of each entry, and a number for its term that differs from block to block."""
    terms = matrix.indices
    overall = np.log1p(matrix.shape[0] / np.bincount(terms).clip(1))[terms]
    if blocks is None:
        return overall, terms
    own = per_entry(matrix, blocks)
    _, terms, counts = np.unique(own * matrix.shape[1] + terms, return_inverse=True, return_counts=True)
    # A small block says little about what is rare.
    sizes = np.bincount(blocks)[own]
    return (sizes * np.log1p(sizes / counts[terms]) + 100 * overall) / (sizes + 100), terms


@kernel
def _dots(rows: Any, left: Any, right: Any, dense: Any, dots: Any) -> None:
    for pair in range(len(left)):
        start, stop = rows.indptr[left[pair]], rows.indptr[left[pair] + 1]
        if pair == 0 or left[pair] != left[pair - 1]:
            for p in range(start, stop):
                dense[rows.terms[p]] = rows.values[p]
        total = 0.0
        for p in range(rows.indptr[right[pair]], rows.indptr[right[pair] + 1]):
            total += dense[rows.terms[p]] * rows.values[p]
        dots[pair] = total
        if pair + 1 == len(left) or left[pair] != left[pair + 1]:
            for p in range(start, stop):
                dense[rows.terms[p]] = 0
