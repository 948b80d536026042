"""The phrases that could name a cluster, and the documents that hold each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from textkin.learn.cluster.furniture import in_stock_passages, without_fields
from textkin.learn.cluster.words import among, content_words, function_words, is_unspaced, without_clitics
from textkin.text.language import WordRules
from textkin.text.tokens import tokenize

_MOST_WORDS, _MOST_CHARACTERS = 3, 12  # in a phrase, for scripts with and without spaces
_VERB_PARTICLES = ("up", "out", "off", "down")
_DOMAINS = {"com", "edu", "gov", "org"}
_PARTICLES, _NOUN_ENDINGS = "のをにはがでともへやかだ", "いきぎしちびみりえけげせめれ"
_SCRIPTS = (0x3041, 0x309F), (0x30A1, 0x30FF), (0x4E00, 0x9FFF)  # hiragana, katakana, kanji

type Occurrences = Iterator[tuple[int, np.ndarray, np.ndarray]]
"""For each length: the length, where phrases start, and a number that equal phrases share."""


@dataclass
class Phrases:
    holders: sp.csc_array
    """Documents by phrases."""
    weights: np.ndarray
    """How much each phrase says, by its number of words."""
    n_words: np.ndarray
    """Each document's content words, less furniture. Two characters without spaces count as one."""
    stops: set[str]
    _words: list[str]
    _ids: np.ndarray
    _starts: np.ndarray
    _lengths: np.ndarray

    def held(self, phrases: np.ndarray, rows: slice) -> np.ndarray:
        """Phrases by documents."""
        n = self.holders.shape[0]
        lows, highs = (
            self._pairs.searchsorted(phrases.astype(np.int64) * n + row) for row in (rows.start, rows.stop)
        )
        sizes = highs - lows
        places = np.arange(sizes.sum()) + np.repeat(highs - sizes.cumsum(), sizes)
        table = np.zeros((len(phrases), rows.stop - rows.start), bool)
        table[np.repeat(np.arange(len(phrases)), sizes), self.holders.indices[places] - rows.start] = True
        return table

    @cached_property
    def _pairs(self) -> np.ndarray:
        n, n_phrases = self.holders.shape
        return np.repeat(np.arange(n_phrases) * n, np.diff(self.holders.indptr)) + self.holders.indices

    def words(self, phrase: int) -> list[str]:
        start = self._starts[phrase]
        return [self._words[i] for i in self._ids[start : start + self._lengths[phrase]].tolist()]


def find_phrases(texts: list[str], labels: np.ndarray, rules: WordRules) -> Phrases:
    """A phrase lies in one line and sentence, begins and ends with a content word, and if long occurs twice."""
    texts = without_fields(rules.spelling.prepare(texts))  # the semicolon of an entity is no punctuation
    tokens = tokenize(texts, n_jobs=1, rules=replace(rules, stop_words=[], stem=None, is_tokenized=False))
    stops = function_words(tokens.terms, rules)
    words, ids, n = without_clitics(tokens.terms, stops), tokens.ids.astype(np.int64), len(texts)
    # Whether each token can follow the one before it in a phrase.
    joins = np.array(
        [word[0] > "9" and word == bare for word, bare in zip(tokens.terms, words, strict=True)], bool
    )[ids]
    if words != tokens.terms:
        number = {word: i for i, word in enumerate(words)}
        ids = np.array([number[word] for word in words])[ids]
    is_content = content_words(words, stops)
    is_stock = in_stock_passages(replace(tokens, ids=ids), is_content, labels)
    doc_of = np.repeat(np.arange(n), np.diff(tokens.sentence_starts[tokens.doc_starts]))
    unspaced = np.array([word >= "\u0e00" and is_unspaced(word) is not None for word in words], bool)[ids]
    # A word that is mostly in furniture is so too where that was not found, as at the end of a sentence.
    is_stock |= (np.bincount(ids, is_stock) > 0.7 * np.bincount(ids))[ids] & ~unspaced
    content = is_content[ids] & ~is_stock
    # What is left of a host's name where punctuation was stripped.
    hosts = np.flatnonzero(among(words, _DOMAINS - stops)[ids])
    content[(hosts[:, None] - np.arange(3)).clip(0)] = False
    joins = np.append(joins & (unspaced == np.roll(unspaced, 1)), False)
    joins[tokens.sentence_starts] = False
    found = [*_spaced(words, ids, content & ~unspaced, joins)]
    if len(at := np.flatnonzero(unspaced)):
        used, own_ids = np.unique(ids[at], return_inverse=True)
        runs = _unspaced([words[i] for i in used], own_ids, content[at], np.append(joins[at], False))
        found += ((length, at[starts], codes) for length, starts, codes in runs)

    tables, places, lengths = [], [], []
    for length, starts, codes in found:
        # Sorting one packed number is many times faster than an argsort.
        packed = np.sort(codes << 32 | starts)
        code, start = packed >> 32, packed & 0xFFFFFFFF
        is_first = np.diff(code, prepend=-1) > 0
        is_new = is_first | (np.diff(doc_of[start], prepend=-1) != 0)
        bounds = np.append(np.flatnonzero(is_first[is_new]), is_new.sum())
        tables.append(
            sp.csc_array((np.ones(bounds[-1]), doc_of[start[is_new]], bounds), (n, len(bounds) - 1))
        )
        places.append(start[is_first])
        lengths.append(np.full(len(bounds) - 1, length))
    first, size = np.concatenate(places), np.concatenate(lengths)
    weights = np.where(unspaced[first], np.minimum(size, 4) / 2, np.minimum(size, 2.5)) ** 0.5
    n_words = np.bincount(doc_of, content / (1 + unspaced), n)
    return Phrases(sp.hstack(tables, "csc"), weights, n_words, stops, words, ids, first, size)


def _repeated(ids: np.ndarray, starts: np.ndarray, joins: np.ndarray, longest: int) -> Occurrences:
    """Every token at `starts`, and the longer runs from there that occur twice."""
    codes = ids[starts]
    joins = joins & np.append(np.bincount(ids)[ids] > 1, False)
    for length in range(1, longest):
        yield length, starts, codes
        grows = joins[starts + length] & (np.bincount(codes)[codes] > 1)
        starts, codes = starts[grows], codes[grows]
        codes = np.unique(codes << 32 | ids[starts + length], return_inverse=True)[1]
        repeated = np.bincount(codes)[codes] > 1
        starts, codes = starts[repeated], codes[repeated]
    yield longest, starts, codes


def _spaced(words: list[str], ids: np.ndarray, content: np.ndarray, joins: np.ndarray) -> Occurrences:
    """A function word stays only in a set phrase, as in "bank of england" and "top up"."""
    totals, is_particle = np.bincount(ids), among(words, _VERB_PARTICLES)
    for length, starts, codes in _repeated(ids, np.flatnonzero(content), joins, _MOST_WORDS):
        ends, counts = starts + length - 1, np.bincount(codes)[codes]
        is_set = 2 * counts > totals[ids[starts]]
        whole = content[ends] | (is_set & is_particle[ids[ends]] & (length == 2))
        whole &= content[starts + (length - 1) // 2] | is_set
        yield length, starts[whole], codes[whole]


def _unspaced(words: list[str], ids: np.ndarray, content: np.ndarray, joins: np.ndarray) -> Occurrences:
    """Runs of characters that are whole words, with no dictionary.

    A run is a piece if one character usually comes before or after it, or if the characters at its ends
    usually belong more with their outer neighbours than with their inner ones.
    """
    joins = joins & np.append(content & np.roll(content, 1), False)
    joins, can_start, can_end, is_word = _japanese(words, ids, joins)
    can_start &= ~among(words, "ะาๆ")[ids]  # Thai vowels are written beside their consonant
    can_end &= ~among(words, "เแโใไ")[ids]
    bond, is_inside = _bonds(ids, joins)

    for length, starts, codes in _repeated(ids, np.flatnonzero(content & can_start), joins, _MOST_CHARACTERS):
        ends, counts = starts + length, np.bincount(codes)
        whole = can_end[ends - 1]
        starts, codes, ends = starts[whole], codes[whole], ends[whole]
        if length == 1:
            whole = is_word[starts]
        else:
            is_apart = (bond[starts] < bond[starts + 1]) & (bond[ends] < bond[ends - 1])
            is_apart &= ~is_inside[starts] & ~is_inside[ends]
            is_apart |= ~joins[starts] & ~joins[ends]
            is_whole = np.bincount(codes, is_apart, len(counts)) > 0.5 * counts
            for edge, neighbours in ((starts, starts - 1), (ends, ends)):
                has = joins[edge]
                longer, uses = np.unique(codes[has] << 32 | ids[neighbours[has]], return_counts=True)
                is_whole[longer[uses > 0.65 * counts[longer >> 32]] >> 32] = False
            whole = is_whole[codes]
        yield length, starts[whole], codes[whole]


def _bonds(ids: np.ndarray, joins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Before each character: how strongly it goes with the last, and whether one side all but implies the other."""
    ones, twos, threes = counts = np.zeros((3, len(joins) + 2))
    for length, starts, codes in _repeated(ids, np.flatnonzero(joins[1:] | joins[:-1]), joins, 3):
        counts[length - 1, starts + 2] = np.bincount(codes)[codes]
    pair = twos[1:-1]
    bond = np.maximum(pair - 1, 0) / np.sqrt(np.maximum(ones[1:-1] * ones[2:], 1))
    is_inside = np.zeros(len(joins), bool)
    for whole, part in (
        (pair, ones[1:-1]),
        (pair, ones[2:]),
        (threes[:-2], twos[:-2]),
        (threes[1:-1], twos[2:]),
    ):
        is_inside |= whole > np.maximum(0.85 * part, 2)
    return bond, is_inside


def _japanese(words: list[str], ids: np.ndarray, joins: np.ndarray) -> tuple[np.ndarray, ...]:
    """`joins` as the changes of script allow, and whether each token can start, end or be a word.

    Katakana runs are whole words. Hiragana are grammar, but for the ending of a noun, as in 支払い.
    """

    initials = np.array([ord(word[0]) for word in words])[ids]
    hiragana, katakana, kanji = ((low <= initials) & (initials <= high) for low, high in _SCRIPTS)

    def one_of(letters: str) -> np.ndarray:
        return among(words, letters)[ids]

    follows, goes_on = joins[:-1], joins[1:]
    after_kanji, after_katakana = follows & np.roll(kanji, 1), follows & np.roll(katakana, 1)
    before_particle = goes_on & np.roll(one_of(_PARTICLES), -1)
    is_inflected = goes_on & np.roll(hiragana, -1) & ~before_particle
    is_last = one_of(_NOUN_ENDINGS) & follows & ~is_inflected
    is_middle = after_kanji & one_of("わとら") & np.roll(is_last & one_of("しせ"), -1)  # 合わせ, 落とし
    is_ending = is_middle | (is_last & (after_kanji | np.roll(is_middle, 1)))
    is_inflected |= np.roll(is_middle, -1) | is_middle
    before_verb = after_kanji & np.roll(one_of("さしすな"), -1)
    can_start = ~hiragana & ~(katakana & after_katakana) & ~(follows & np.roll(is_ending, 1))
    can_end = np.where(katakana, ~(goes_on & np.roll(katakana, -1)), ~is_inflected | before_verb)
    is_word = kanji & before_particle & (~follows | np.roll(one_of(_PARTICLES), 1))
    joins = np.append(follows & (~hiragana | is_ending) & ~np.roll(hiragana & ~is_ending, 1), False)
    return joins, can_start, can_end & (~hiragana | is_ending), is_word
