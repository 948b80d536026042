"""Rewrite text in any script so that the ASCII rules for words and sentences hold for it.

Afterwards every byte above 127 belongs to a word, and all punctuation is ASCII.
"""

import unicodedata

import numpy as np

from textkin.runtime.jit import kernel

# What becomes of a run of characters in a script that puts no spaces between words.
WHOLE_RUNS, CHARACTERS, CHARACTERS_AND_PAIRS = range(3)

_UNKNOWN, _LETTER, _MARK, _IGNORED, _UNSPACED, _EMOJI, _SPACE, _LINE, _FULL_STOP, _ASCII = range(10)
_NEXT_DOCUMENT = 0xFF  # never occurs in UTF-8

_UNSPACED_RANGES = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x312F),  # kana, bopomofo
    (0x31F0, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
_FULL_STOPS = "。।॥؟۔։።፧။។៕།᙮᠃‽\u2029"
# Mended before NFKC, which would make ´ an accent and glue "tm" to the name before it.
_RESPELLED = {"’": "'", "‘": "'", "ʼ": "'", "´": "'", "™": " "}

# Filled as characters are met: classifying all of Unicode would take longer than most jobs.
_kinds = np.zeros(0x110000, np.uint8)


def fold(text: str) -> str:
    """One spelling for all cases, Unicode forms and apostrophes."""
    for old, new in _RESPELLED.items():
        text = text.replace(old, new)
    folded = unicodedata.normalize("NFKC", text).casefold()
    # Folding leaves Turkish İ with a second dot, and takes a few accented letters apart.
    return unicodedata.normalize("NFC", folded.replace("i\u0307", "i"))


def simplify(texts: list[str], unspaced: int) -> list[bytes]:
    """Each text folded, with its punctuation made ASCII and its unspaced runs cut as asked."""
    end = bytes([_NEXT_DOCUMENT])
    data = np.frombuffer(
        end.join([*(fold(text).encode(errors="surrogatepass") for text in texts), b""]), np.uint8
    )
    result, unknown = np.empty(4 * len(data), np.uint8), np.empty(len(data), np.uint32)
    while True:
        size, n_unknown = _rewrite(data, _kinds, unspaced, result, unknown)
        if not n_unknown:
            return result[:size].tobytes().split(end)[:-1]
        for point in np.unique(unknown[:n_unknown]).tolist():
            _kinds[point] = _kind(point)


def _kind(point: int) -> int:
    character = chr(point)
    category = unicodedata.category(character)
    if character in _FULL_STOPS:
        return _FULL_STOP
    if character in "\x85\u2028":
        return _LINE
    # Soft hyphens, joiners, direction marks, variation selectors and the tatweel change only the look.
    is_selector = 0xFE00 <= point <= 0xFE0F or 0xE0100 <= point <= 0xE01EF
    if (category == "Cf" and character != "\u200b") or is_selector or character == "\u0640":
        return _IGNORED
    if category in ("Mn", "Mc"):
        return _MARK
    if category[0] in "LN":
        is_unspaced = category != "Nd" and any(low <= point <= high for low, high in _UNSPACED_RANGES)
        return _UNSPACED if is_unspaced else _LETTER
    if category in ("So", "Cn") and (0x2600 <= point <= 0x27BF or 0x1F300 <= point <= 0x1FAFF):
        return _EMOJI
    return _SPACE


@kernel
def _rewrite(
    data: np.ndarray, kinds: np.ndarray, unspaced: int, out: np.ndarray, unknown: np.ndarray
) -> tuple[int, int]:
    """Returns the size written, and how many code points were listed in `unknown` for want of a kind."""
    at = size = n_unknown = 0
    # Where in `out` the open unspaced character (with its marks) and the one before it lie.
    current = previous = previous_end = -1
    in_word = False
    while at < len(data):
        byte = data[np.uint64(at)]
        width, kind = 1, _ASCII
        if 0x80 <= byte < _NEXT_DOCUMENT:
            width = 2 + (byte >= 0xE0) + (byte >= 0xF0)
            point = byte & (0x7F >> width)
            for i in range(at + 1, at + width):
                point = point << 6 | data[i] & 0x3F
            kind = kinds[point]
        at += width
        if kind == _UNKNOWN:
            unknown[n_unknown] = point
            n_unknown += 1
            continue
        if kind == _IGNORED or (kind == _MARK and not in_word):
            continue

        if current >= 0 and kind != _MARK:
            current_end = size
            if unspaced != WHOLE_RUNS or kind != _UNSPACED:
                out[size] = 32
                size += 1
            if unspaced == CHARACTERS_AND_PAIRS and previous >= 0:
                for i in range(previous, previous_end):
                    out[size + i - previous] = out[i]
                size += previous_end - previous
                for i in range(current, current_end + 1):
                    out[size + i - current] = out[i]
                size += current_end + 1 - current
            previous, previous_end = (current if kind == _UNSPACED else -1), current_end
            current = -1

        if kind == _ASCII:
            out[np.uint64(size)] = byte
            size += 1
            in_word = (97 <= byte <= 122) | (48 <= byte <= 57)
            continue
        in_word = kind <= _UNSPACED
        if kind == _EMOJI or (kind == _UNSPACED and previous < 0):
            out[size] = 32
            size += 1
        if kind == _UNSPACED:
            current = size
        if kind <= _EMOJI:
            for i in range(at - width, at):
                out[size] = data[i]
                size += 1
        if kind == _FULL_STOP:
            out[size] = 46
            size += 1
        if kind >= _EMOJI:
            out[size] = 10 if kind == _LINE else 32
            size += 1
    return size, n_unknown
