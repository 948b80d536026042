"""Texts as the edit score reads them: words in order, with what is known about each."""

import re
from operator import call
from typing import Any, NamedTuple

import numpy as np

from textkin.engine.intrinsics import prefetch
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks, spans
from textkin.text.scan import scan
from textkin.text.scripts import CHARACTERS, fold
from textkin.text.spelling import Spelling

DECISIVE, FAMILIAR, SYLLABLE = 1, 2, 4
"""A word's kinds: a number, date or negation; too common to be a misspelling; a character of an unspaced script."""

BOILERPLATE_WORTH = 4
"""However long a text's boilerplate, it counts for this many words: enough to forgive a typo."""

_NEGATIONS = """no not never none nor neither nothing nobody nowhere without cannot non cant dont wont
    nicht kein keine keinen keinem keiner nie ohne pas ne jamais sans aucun aucune nunca sin ningún ninguna
    não nem sem mai senza niet geen nooit zonder inte ikke ej ei değil не нет ні без δεν μην لا لم لن ليس לא
    नहीं 안 못 不 没 沒 未 无 無 非 别 別 勿 否"""
NEGATIONS = frozenset(_NEGATIONS.split())
_NUMBER_WORDS = """zero two three four five six seven eight nine ten eleven twelve hundred thousand million
    billion january february march april june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday"""
_DECISIVE_WORDS = frozenset(fold(f"{_NEGATIONS} {_NUMBER_WORDS}").replace("ı", "i").split())
_DECISIVE_PART = re.compile(r"\d|n't")

_GREETING = re.compile(
    r"\s*(?:(?:(?:hi|hello|hey|greetings|good (?:morning|afternoon|evening|day)|hallo|hola|bonjour|ciao|olá)"
    r"(?: +\w+)?(?: +(?:team|support))?|(?:dear|lieber?|sehr geehrter?|estimad[oa]s?)(?: +[\w/]+\.?){1,3})"
    r" *[,:!\r\n](?=.{20})"
    r"|(?:hi|hello|hey)\b|[你您]好|大家好)",
    re.IGNORECASE | re.DOTALL,
)
_THANKS = (
    "many thanks|thanks|thank you|best regards|kind regards|warm regards|regards|best wishes|cheers|sincerely"
)
_EMPHASES = " in advance| a lot| very much| so much"
# Matched against the reversed text, which is much quicker than searching for where a farewell starts.
_FAREWELL = re.compile(
    r"[\s.,!。！]*+(?:(?:{})?(?:{})\b|谢谢)".format(
        *("|".join(phrase[::-1] for phrase in phrases.split("|")) for phrases in (_EMPHASES, _THANKS))
    ),
    re.IGNORECASE,
)
# Words ignore punctuation, but -5 is not 5, nor $5 €5, nor C++ C#.
_SIGN = re.compile(r"[-−<>$€£¥₹+#](?:(?<=[$€£¥₹])|(?<=[-−<>])(?<!\w-)(?=\d)|(?<=[^\W\d][+#]))")

_SPELLING = Spelling(version=1)  # a threshold that a user has chosen depends on what the words are
_NEW_RUN, _NEW_OPENING = 7, 4  # unseen triples of words in a row: five new words, or two at the start
_BOILERPLATE_TEXTS, _BOILERPLATE_RUN = 4, 10
_SETTLED = 16  # this many edited copies cancel one original, until there are this many originals
_LARGEST_TABLE_BITS = 28
_BLOCK, _AHEAD = 1024, 64


class Wording(NamedTuple):
    """Text i is `words[starts[i] : starts[i + 1] - 1]`. A separator stands before and after each text."""

    words: np.ndarray
    starts: np.ndarray
    opens: np.ndarray
    """Which places begin a sentence or end a text."""
    boilerplate: np.ndarray
    """Which places lie in a long passage that several different texts share."""
    worths: np.ndarray
    """Each text's length, with its boilerplate discounted."""
    kinds: np.ndarray
    letters: np.ndarray
    letter_starts: np.ndarray


class Runs:
    """A table of zeros, with a hashed slot for each run of `length` words.

    Slots are worked out afresh for each block of texts, which is quicker than keeping them all.
    """

    def __init__(self, words: np.ndarray, starts: np.ndarray, length: int, dtype: type) -> None:
        bits = min(max(20, (3 * len(words) // np.dtype(dtype).itemsize).bit_length()), _LARGEST_TABLE_BITS)
        self.table: np.ndarray = np.zeros(1 << bits, dtype)
        self.blocks = [slice(*span) for span in spans(len(starts) - 1, _BLOCK) or [(0, 0)]]
        self._words, self._starts, self._settings = words, starts, (length, 64 - bits)

    def of(self, docs: slice) -> tuple[slice, np.ndarray, np.ndarray]:
        """These texts' places, the texts' starts among those, and the slot of the run that ends at each."""
        starts = self._starts[docs.start : docs.stop + 1]
        words = self._words[starts[0] - 1 : starts[-1]]
        slots = np.empty(len(words), np.uint32)
        _hash_runs(words, *self._settings, slots)
        return slice(starts[0], starts[-1]), starts - starts[0], slots[1:]


def read_wording(texts: list[str], n_jobs: int | None) -> Wording:
    words, starts, opens, terms = _read_words(texts, n_jobs)
    boilerplate, worths = np.zeros(len(words), bool), np.empty(len(texts), np.int64)
    triples, kinds = Runs(words, starts, 3, np.uint8), np.empty(len(terms), np.uint8)

    def count_triples() -> None:
        n_edited = 0
        for docs in triples.blocks:
            n_edited = _count_in_originals(*triples.of(docs)[1:], triples.table, n_edited)

    def find_kinds() -> None:
        kinds[:] = list(map(_kind, terms))
        kinds[tally(words, len(terms) + 1)[:-1] > 2] |= FAMILIAR

    def mark(docs: slice) -> None:
        places, own_starts, slots = triples.of(docs)
        _mark_boilerplate(own_starts, triples.table.take(slots), boilerplate[places], worths[docs])

    run_blocks(call, [count_triples, find_kinds], n_jobs)
    run_blocks(mark, triples.blocks, n_jobs)
    letters = np.frombuffer(" ".join([*terms, ""]).encode("utf-32-le"), np.uint32).copy()
    letter_starts = np.concatenate([[0], np.flatnonzero(letters == ord(" ")) + 1])
    return Wording(words, starts, opens, boilerplate, worths, kinds, letters, letter_starts)


def _read_words(texts: list[str], n_jobs: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    blocks, terms = scan(list(map(_message, texts)), CHARACTERS, n_jobs, sentences=True, spelling=_SPELLING)
    starts = np.concatenate([[1], *(np.diff(block.doc_starts) + 1 for block in blocks)]).cumsum()
    firsts = np.cumsum([0, *(len(block.doc_starts) - 1 for block in blocks)])
    words, opens = np.empty(starts[-1], np.uint32), np.empty(starts[-1], bool)
    words[starts - 1], opens[starts - 1] = len(terms.bounds), True

    def lay_out(number: int) -> None:
        block = blocks[number]
        _lay_out(
            block.ids,
            block.lookup,
            block.sentences,
            starts[firsts[number] : firsts[number + 1] + 1],
            words,
            opens,
        )

    run_blocks(lay_out, range(len(blocks)), n_jobs)
    return words, starts, opens, terms.strings()


@kernel
def _lay_out(ids: Any, lookup: Any, sentences: Any, starts: Any, words: Any, opens: Any) -> None:
    token = 0
    for doc in range(len(starts) - 1):
        for place in range(starts[doc], starts[doc + 1] - 1):
            words[place] = lookup[ids[token]]
            opens[place] = place == starts[doc] or sentences[token] != sentences[token - 1]
            token += 1


def _message(text: str) -> str:
    """The text without its greeting and farewell, and with each sign that matters spelled as a number."""
    greeting, farewell = _GREETING.match(text), _FAREWELL.match(text[:-49:-1])
    if farewell:
        text = text[: -farewell.end()]
    if greeting and not re.search(r"\d", greeting[0]):
        text = text[greeting.end() :]
    return _SIGN.sub(_spell, text).replace("ı", "i")  # Turkish I is the capital of ı, but folds to i


def _spell(sign: re.Match[str]) -> str:
    return f"_{ord(sign[0])}_"


def tally(numbers: np.ndarray, size: int) -> np.ndarray:
    """As `np.bincount`, which would first copy the numbers to 64 bits."""
    counts = np.zeros(size, np.int64)
    np.add.at(counts, numbers, 1)
    return counts


def _kind(word: str) -> int:
    if word in _DECISIVE_WORDS or word.isnumeric() or (not word.isalpha() and _DECISIVE_PART.search(word)):
        return DECISIVE
    return SYLLABLE if len(word) == 1 and word.isalpha() and word >= "\u0e00" else 0


@kernel
def _hash_runs(words: Any, length: int, shift: int, slots: Any) -> None:
    separator = words[0]
    for place in range(len(words)):
        code = np.uint64(0)
        for at in range(place, max(place - length, -1), -1):
            code = (code ^ (code >> np.uint64(32)) ^ np.uint64(words[at] + 1)) * np.uint64(0x9E3779B97F4A7C15)
            if words[at] == separator and at < place:
                break
        slots[place] = code >> np.uint64(shift)


@kernel
def _count_in_originals(starts: Any, triples: Any, table: Any, n_edited: int) -> int:
    """Count the *originals* that hold each triple: texts with a passage that no earlier original has.

    Edited copies are not originals. Among thousands, a few look like one by chance, so the others wear
    the count down, and their text does not become boilerplate. Returns the edited copies seen so far.
    """
    for doc in range(len(starts) - 1):
        own, run, is_edited, step = triples[starts[doc] : starts[doc + 1]], 0, False, 0
        for at in range(len(own)):
            prefetch(table, triples[min(starts[doc] + at + _AHEAD, len(triples) - 1)])
            run = (run + 1) * (table[own[at]] == 0)
            is_edited |= run > 0
            step |= run >= (_NEW_OPENING if at <= _NEW_OPENING else _NEW_RUN)
        if is_edited and not step:
            n_edited += 1
            step = -1 if n_edited % _SETTLED == 0 else 0
        if step:
            for slot in own:  # the top bit keeps a text from counting twice
                if table[slot] < _SETTLED and (step > 0 or table[slot] > 1):
                    table[slot] = (table[slot] + step) | 128
            for slot in own:
                table[slot] &= 127
    return n_edited


@kernel
def _mark_boilerplate(starts: Any, counts: Any, boilerplate: Any, worths: Any) -> None:
    for doc in range(len(worths)):
        first, stop = starts[doc], starts[doc + 1] - 1
        run = count = 0
        for place in range(first, stop):
            run = (run + 1) * (counts[place] >= _BOILERPLATE_TEXTS)
            if run >= _BOILERPLATE_RUN:
                for at in range(max(first, place - run - 1) if run == _BOILERPLATE_RUN else place, place + 1):
                    count += not boilerplate[at]
                    boilerplate[at] = True
        worths[doc] = stop - first - count + min(count, BOILERPLATE_WORTH)
