"""Find the punctuation that belongs to a word: all of a link's, and that of C++, C# and .NET."""

from typing import Any

import numpy as np

from textkin.runtime.bits import trailing_zeros
from textkin.runtime.jit import inlined, kernel

LINK, SIGN = 1, 2
_CLUE, _CLUES = 0x80, np.uint64(0x8080808080808080)

_DOT, _SLASH, _COLON, _PLUS, _SHARP, _HYPHEN = b"./:+#-"
_LETTER, _IN_WORD, _IN_HOST, _IN_LINK, _ENDS_LINK = (1 << bit for bit in range(5))
_LONGEST_HOST = 253
_SHORTEST_SPARED = 4  # which leaves out www, com, t, co and their like


def _byte_classes() -> np.ndarray:
    classes, letters = np.zeros(256, np.uint8), [*range(65, 91), *range(97, 123)]
    alphanumeric = [*letters, *b"0123456789"]
    # A character of three bytes or more ends a link: Chinese and Korean go on after one without a space.
    two_bytes = range(0x80, 0xE0)
    for kind, members in (
        (_LETTER, letters),
        (_IN_WORD, [*alphanumeric, *b"_", *range(0x80, 0xFF)]),
        (_IN_HOST, [*alphanumeric, *b".-"]),
        (_IN_LINK, [*alphanumeric, *two_bytes, *b"!#$%&()*+,-./:;=?@\\^_~"]),
        (_ENDS_LINK, [*alphanumeric, *two_bytes, *b"#%&)+-/=_"]),
    ):
        classes[members] |= kind
    return classes


def _packed(*words: str) -> np.ndarray:
    return np.array([int.from_bytes(word.encode()) for word in words])


_CLASSES = _byte_classes()
_WWW, _NET = _packed("www", "net").tolist()
_BEFORE_PLUSES = _packed("c", "g")
_BEFORE_SHARP = _packed(*"abcdefgjq")  # languages and notes
_BEFORE_NET = _packed("asp", "ado", "vb", "ml")
# Without a scheme or www, only these endings make a link of host/path. "node.js/react" is none.
_DOMAINS = _packed("com", "org", "net", "edu", "gov", "ly", "co", "gl", "be", "me", "gd", "it", "tt", "cn")


def is_link(word: str) -> bool:
    """Whether one of the words that `scan` finds is a link."""
    return "/" in word or word.startswith("www.")


@inlined
def _has(raw: Any, at: Any, kind: int) -> bool:
    return _CLASSES[raw[np.uint64(at)]] & kind != 0


@inlined
def _is_among(word: int, words: Any) -> bool:
    found = False
    for i in range(len(words)):
        found |= words[i] == word
    return found


@inlined
def _short_word(raw: Any, at: Any, step: int) -> int:
    """The word that goes on from `at`, forwards or backwards, packed. 0 unless it is one to three letters."""
    packed: Any = 0
    for size in range(4):
        if not _has(raw, at + size * step, _IN_WORD):
            return packed
        lower = np.int64(raw[at + size * step] | 32)
        packed = packed << 8 | lower if step > 0 else packed | lower << 8 * size
    return 0


@inlined
def _link_start(raw: Any, at: Any) -> int:
    """Where the link begins whose telling dot or slash is at `at`, or 0."""
    start = at
    if raw[at] == _DOT:
        return at - 3 if _short_word(raw, at - 1, -1) == _WWW and _has(raw, at + 1, _IN_WORD) else 0
    if raw[at - 1] == _COLON and raw[at + 1] == _SLASH:
        while _has(raw, start - 2, _LETTER):
            start -= 1
        return start - 1 if start < at else 0
    domain = _short_word(raw, at - 1, -1)
    dot = at - 3 - (domain > 0xFFFF)
    if not _is_among(domain, _DOMAINS) or raw[dot] != _DOT or not _has(raw, dot - 1, _IN_WORD):
        return 0
    if domain == _NET and _is_among(_short_word(raw, dot - 1, -1), _BEFORE_NET):
        return 0
    while _has(raw, start - 1, _IN_HOST) and at - start < _LONGEST_HOST:
        if raw[start - 1] == _DOT and raw[start - 2] == _DOT:
            break
        start -= 1
    while raw[start] == _DOT or raw[start] == _HYPHEN:
        start += 1
    return start


@inlined
def _link_end(raw: Any, at: Any) -> int:
    """The sentence's own punctuation, and a bracket that opened before the link, stay outside it."""
    end, depth = at + 1, 0
    while _has(raw, at, _IN_LINK):
        depth += (raw[at] == 40) - np.int64(raw[at] == 41)
        if depth < 0:
            break
        at += 1
        if _has(raw, at - 1, _ENDS_LINK):
            end = at
    return end


@inlined
def _mark_link(raw: Any, start: int, end: int, spares_words: bool, marks: Any) -> None:
    for at in range(np.uint64(start), np.uint64(end)):
        marks[at] = LINK
    word = start
    for at in range(start, end + 1 if spares_words else start):
        if at == end or not _has(raw, at, _IN_WORD):
            if at - word >= _SHORTEST_SPARED and (word > start or raw[at] != _COLON):
                for i in range(word, at):
                    marks[i] = 0
            word = at + 1


@kernel
def find_marks(raw: Any, marks: Any, octets: Any, spares_words: bool) -> None:
    """Write LINK, SIGN or 0 for each byte of UTF-8. The first byte and the last nine must be outside any text.

    `octets` is `marks`, eight at a time. With `spares_words`, a link's longer words after its scheme get 0.
    """
    # Clues are rare, so a loop without branches flags them.
    marks[0] = marks[len(raw) - 1] = 0
    befores, middles, afters, flags = raw[:-2], raw[1:-1], raw[2:], marks[1:]
    for i in range(len(middles)):
        byte = middles[i]
        is_dot = (byte == _DOT) & ((np.uint8(befores[i] | 32) == 119) | (np.uint8(afters[i] | 32) == 110))
        flags[i] = np.uint8(is_dot | (byte == _SLASH) | (byte == _PLUS) | (byte == _SHARP)) << 7
    done = 0
    for octet in range(len(raw) // 8):
        clues = octets[np.uint64(octet)] & _CLUES
        while clues:
            at = 8 * octet + np.int64(trailing_zeros(clues)) // 8
            clues &= clues - np.uint64(1)
            marks[at] &= _CLUE - 1
            if at < done:
                continue
            byte, before = raw[at], _short_word(raw, at - 1, -1)
            start = _link_start(raw, at) if _DOT <= byte <= _SLASH else 0  # neighbours in ASCII
            if byte == _PLUS:
                if _is_among(before, _BEFORE_PLUSES) and raw[at + 1] == _PLUS and raw[at + 2] != _PLUS:
                    marks[at] = marks[at + 1] = SIGN
            elif byte == _SHARP:
                if _is_among(before, _BEFORE_SHARP) and not _has(raw, at + 1, _IN_WORD):
                    marks[at] = SIGN
            elif start:
                done = _link_end(raw, at)
                _mark_link(raw, start, done, spares_words, marks)
            elif byte == _DOT and _short_word(raw, at + 1, 1) == _NET:
                is_alone = not _has(raw, at - 1, _IN_WORD) and raw[at - 1] != _DOT and not marks[at - 1]
                if is_alone or _is_among(before, _BEFORE_NET):
                    marks[at] = SIGN
