"""Rewrite text in any script so that the ASCII rules for words and sentences hold for it.

Afterwards every byte above 127 belongs to a word, and all punctuation is ASCII.
"""

import re
import unicodedata
from functools import cache

import numpy as np

from textkin.runtime.jit import kernel
from textkin.text.spelling import letter_forms

# What becomes of a run of characters in a script that puts no spaces between words.
WHOLE_RUNS, CHARACTERS, CHARACTERS_AND_PAIRS = range(3)

_LETTER, _MARK, _UNSPACED, _IGNORED, _EMOJI, _HALF_FLAG, _TAG, _ASCII = range(1, 9)
NEXT_DOCUMENT = 0xFF  # never occurs in UTF-8

UNSPACED_RANGES = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x312F),  # kana, bopomofo
    (0x31F0, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
UNSPACED = "".join(f"{chr(low)}-{chr(high)}" for low, high in UNSPACED_RANGES)  # for a pattern's [...]
_FULL_STOPS = "。।॥؟۔։።፧။។៕།᙮᠃‽\u2029"
# Mended before NFKC, which would make ´ an accent and glue "tm" to the name before it.
_RESPELLED = {"’": "'", "‘": "'", "ʼ": "'", "´": "'", "™": " "}

_KIND, _TANGLED, _LENGTH, _BYTES = range(4)


@cache
def _table(alphabet: str | None) -> np.ndarray:
    """For each code point: its kind, whether it is tangled, the length of its replacement, and those bytes.

    Filled as characters are met, since all of Unicode would take longer than most jobs.
    """
    return np.zeros((0x110000, 8), np.uint8)


def fold(text: str) -> str:
    """One spelling for all cases, Unicode forms and apostrophes."""
    for old, new in _RESPELLED.items():
        text = text.replace(old, new)
    if len(text) > 5000:  # normalising is quadratic in a pile of marks; a soft hyphen ends the pile
        text = re.sub(r"[^\w\s]{200}", "\\g<0>\u00ad", text)
    folded = unicodedata.normalize("NFKC", text).casefold()
    # Folding leaves Turkish İ with a second dot, and takes a few accented letters apart.
    return unicodedata.normalize("NFC", folded.replace("i\u0307", "i"))


def simplify(texts: list[str], unspaced: int, alphabet: str | None) -> list[str]:
    """Each text folded, with its punctuation made ASCII and its unspaced runs cut as asked.

    Most characters fold one by one, from a table. A text with a tangled one, such as an accent that may
    merge with its neighbour, is folded whole and done again. Results hold a character for each byte of
    UTF-8, so that they can be joined with ASCII texts and encoded all at once.
    """
    results, tangled = _by_table(texts, unspaced, alphabet)
    if tangled:
        redone, _ = _by_table([fold(texts[row]) for row in tangled], unspaced, alphabet)
        for row, result in zip(tangled, redone, strict=True):
            results[row] = result
    return results


def _by_table(texts: list[str], unspaced: int, alphabet: str | None) -> tuple[list[str], list[int]]:
    end = bytes([NEXT_DOCUMENT])
    data = np.frombuffer(
        end.join([*(text.encode("utf-8", "surrogatepass") for text in texts), b""]), np.uint8
    )
    # At worst a character of three bytes folds to four, and is written alone and in two pairs.
    result, unknown = np.empty(6 * len(data), np.uint8), np.empty(len(data), np.uint32)
    tangled, table = np.zeros(len(texts), np.uint8), _table(alphabet)
    while True:
        size, n_unknown = _rewrite(data, table, unspaced, result, tangled, unknown)
        if not n_unknown:
            simplified = str(result[:size].data, "latin-1").split(chr(NEXT_DOCUMENT))
            return simplified[:-1], tangled.nonzero()[0].tolist()
        for point in np.unique(unknown[:n_unknown]).tolist():
            kind, is_tangled, spelling = _describe(chr(point), alphabet)
            table[point, _TANGLED : _BYTES + len(spelling)] = is_tangled, len(spelling), *spelling
            table[point, _KIND] = kind  # last, as other threads take it to mean that the row is ready


def _describe(character: str, alphabet: str | None) -> tuple[int, bool, bytes]:
    """A character's kind, whether it is tangled, and what is written for it."""
    point, forms = ord(character), letter_forms(alphabet)
    if alphabet and 0x1F1E6 <= point <= 0x1F1FF:  # two of these letters are a country's flag
        return _HALF_FLAG, False, character.encode()
    if alphabet and 0xE0061 <= point <= 0xE007A:  # and these, after a black flag, name a region
        return _TAG, False, bytes([point & 0x7F])
    folded = fold(character)
    if folded.isascii() and len(folded) <= 4:
        return _ASCII, False, folded.encode()
    kind, spelling = _classify(folded if len(folded) == 1 else character)
    spelling = spelling.translate(forms)
    first = unicodedata.normalize("NFKD", character)[0]
    is_jamo = "\u1160" <= first <= "\u11ff"
    merges = kind != _IGNORED and (unicodedata.category(first)[0] == "M" or is_jamo)
    return kind, merges or len(folded) > 1, spelling.encode()


def _classify(character: str) -> tuple[int, str]:
    point, category = ord(character), unicodedata.category(character)
    if character in _FULL_STOPS:
        return _ASCII, ". "
    if character in "\x85\u2028":
        return _ASCII, "\n"
    # Soft hyphens, joiners, direction marks, variation selectors and the tatweel change only the look.
    is_selector = 0xFE00 <= point <= 0xFE0F or 0xE0100 <= point <= 0xE01EF
    if (category == "Cf" and character != "\u200b") or is_selector or character == "\u0640":
        return _IGNORED, ""
    # Arabic and Hebrew words are the same with or without their vowel and chant marks.
    if category == "Mn" and (0x0591 <= point <= 0x05C7 or 0x064B <= point <= 0x0652 or point == 0x0670):
        return _IGNORED, ""
    if category in ("Mn", "Mc"):
        return _MARK, character
    if category[0] in "LN":
        is_unspaced = category != "Nd" and any(low <= point <= high for low, high in UNSPACED_RANGES)
        return _UNSPACED if is_unspaced else _LETTER, character
    if category in ("So", "Cn") and (0x2600 <= point <= 0x27BF or 0x1F300 <= point <= 0x1FAFF):
        return _EMOJI, character
    return _ASCII, " "


@kernel
def _rewrite(
    data: np.ndarray,
    table: np.ndarray,
    unspaced: int,
    out: np.ndarray,
    tangled: np.ndarray,
    unknown: np.ndarray,
) -> tuple[int, int]:
    """Returns the size written, and how many code points were listed in `unknown` for want of a row."""
    at = size = doc = n_unknown = point = 0
    # Where in `out` the open unspaced character (with its marks) and the one before it lie.
    current = previous = previous_end = -1
    in_word = False
    flag_end = emoji_end = -1  # where in `data` a flag's first half ends, and an emoji with its tags
    while at < len(data):
        byte = data[np.uint64(at)]
        width, kind = 1, _ASCII
        if 0x80 <= byte < NEXT_DOCUMENT:
            width = 2 + (byte >= 0xE0) + (byte >= 0xF0)
            point = byte & (0x7F >> width)
            for i in range(at + 1, at + width):
                point = point << 6 | data[np.uint64(i)] & 0x3F
            kind = table[point, _KIND]
            if table[point, _TANGLED]:
                tangled[doc] = 1
        at += width
        if not kind:
            unknown[n_unknown] = point
            n_unknown += 1
            continue
        if kind == _IGNORED or (kind == _MARK and not in_word) or (kind == _TAG and at - width != emoji_end):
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

        if width == 1:
            out[np.uint64(size)] = byte
            size += 1
            doc += byte == NEXT_DOCUMENT
        else:
            is_picture = _EMOJI <= kind <= _TAG
            if kind == _TAG or (kind == _HALF_FLAG and at - width == flag_end):
                size -= 1  # the space after the part before
            elif is_picture or (kind == _UNSPACED and previous < 0):
                flag_end = at if kind == _HALF_FLAG else -1
                out[size] = 32
                size += 1
            if kind == _UNSPACED:
                current = size
            for i in range(4):  # a fixed count is faster, and what is spare gets overwritten
                out[np.uint64(size + i)] = table[point, _BYTES + i]
            size += table[point, _LENGTH]
            if is_picture:
                emoji_end = at
                out[size] = 32
                size += 1
        last = out[np.uint64(size - 1)]
        in_word = (kind <= _UNSPACED) | (97 <= last <= 122) | (48 <= last <= 57)
    return size, n_unknown
