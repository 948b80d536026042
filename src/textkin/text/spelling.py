"""The rules of what a word is, which have a version so that a saved model can keep its own.

Version 1 knew no links, entities, signs (C++), flags or Korean particles, and none of the letters below.
"""

import html.entities
import re
from functools import cache
from typing import NamedTuple

VERSION = 2

LINKS = ("whole", "none", "words")
"""A link is one word, or none, or its words of four letters or more after the scheme."""

_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,30};)")
_DIGITS = {chr(zero + digit): str(digit) for zero in (0x0660, 0x06F0) for digit in range(10)}
_ALEFS = {"أ": "ا", "إ": "ا", "ٱ": "ا", "آ": "ا", "ۀ": "ه", "\u0654": ""}
_ARABIC = {"ی": "ي", "ک": "ك"}
_PERSIAN = {"ي": "ی", "ى": "ی", "ك": "ک", "ة": "ه", "آ": "آ"}
_HAS_FORMS = re.compile("[ı\u0600-\u06ff]")


class Spelling(NamedTuple):
    """How `scan` reads."""

    version: int = VERSION
    language: str | None = None
    links: str = "whole"

    @property
    def alphabet(self) -> str | None:
        """The key to `letter_forms`."""
        if self.version == 1:
            return None
        return self.language if self.language in ("turkish", "arabic", "persian") else "other"

    def prepare(self, texts: list[str]) -> list[str]:
        """A new list, with what must be done before case is folded."""
        if self.version == 1:
            return texts.copy()
        texts = [_decoded(text) if "&" in text and ";" in text else text for text in texts]
        if self.language == "turkish":
            return [text.replace("I\u0307", "i").replace("I", "ı") for text in texts]
        return texts


def _decoded(text: str) -> str:
    text = text.replace("&amp;", "&")  # the commonest, and what escaping twice puts before the others
    # Skipping to the first & is many times faster than the pattern's own search.
    first, last = text.find("&"), text.rfind(";")
    return _ENTITY.sub(_unescape, text) if first < last and _ENTITY.search(text, first, last + 1) else text


def _unescape(entity: re.Match[str]) -> str:
    """`html.unescape` would also read the start of "R&notes;" as an entity."""
    name = entity[1]
    if name[0] == "#":
        return html.unescape("&" + name)
    return html.entities.html5.get(name) or entity[0]


@cache
def letter_forms(alphabet: str | None) -> dict[int, str]:
    """For `str.translate`: the one form of each folded letter that has several.

    Outside Turkish a capital I may stand for either small one, so the two are one letter.
    """
    if alphabet is None:
        return {}
    forms = _DIGITS | _ALEFS | (_PERSIAN if alphabet == "persian" else _ARABIC)
    if alphabet != "turkish":
        forms["ı"] = "i"
    if alphabet not in ("arabic", "persian"):
        forms["ى"] = "ي"  # Arabic itself tells "on" from "Ali" by the dots
    return str.maketrans(forms)


def in_one_form(folded: str, alphabet: str | None) -> str:
    """Most texts have no such letter, and translating is slow."""
    return folded.translate(letter_forms(alphabet)) if _HAS_FORMS.search(folded) else folded
