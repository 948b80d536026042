"""Whether one message can be deleted unread, given another.

Every difference counts unless a rule here shows it to be harmless. So a changed number, negation or unit
needs no list, which could be incomplete.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from textkin.search.messages import may_quote, read_message
from textkin.search.wording import NEGATIONS
from textkin.text.scripts import UNSPACED

_MARKS = ".,;:!?"
# Other forms of one character. NFKC would go too far, and make 10⁶ 106.
_PLAIN = str.maketrans(
    {chr(point): chr(point - 0xFEE0) for point in range(0xFF01, 0xFF5F)}
    | dict(zip("‘’“”„", '\'\'"""', strict=True))
    | {
        "，": ", ",
        "、": ", ",
        "،": ", ",
        "。": ". ",
        "।": ". ",
        "！": "! ",
        "？": "? ",
        "؟": "? ",
        "…": "...",
    }
    | dict.fromkeys("\u00ad\u200b\ufeff\ufe0f", "")
)
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LOOSE_MARKS = re.compile(rf" (?=[{_MARKS}]++(?: |$))")
_NO_MARKS = str.maketrans("İ", "I", _MARKS)
_LINK = re.compile(r"[/=\\]")

_SHORTEST_CLAUSE = 3  # "No, refund needed" depends on its comma
_SELF_CONTAINED = 5  # words; "Approved" and "Payment received?" are not
_LONGEST_ABBREVIATION = 3
_RECASED_WORDS = 3
_SHORTEST_SWAPPED, _SHORTEST_DOUBLED = 6, 8
_USUAL_USES = 5


class Statement(NamedTuple):
    """A `Message` with single spaces between its words, each of which keeps its signs and punctuation."""

    own: str
    quote: str
    source: str

    @classmethod
    def of(cls, text: str) -> Statement:
        own, quote, source = read_message(text)
        return cls(_spaced(own), _spaced(quote), _spaced(source))

    @property
    def key(self) -> str:
        """Equal for statements that differ harmlessly, unless by a typo."""
        return self.own.upper().translate(_NO_MARKS)

    @property
    def is_self_contained(self) -> bool:
        return _is_sentence(self.own) and not self.own.endswith(":")


def repeats(later: Statement, kept: Statement, uses: Callable[[str], int]) -> bool:
    """`uses` says how often the corpus has a word."""
    if later.source and kept.source and later.source != kept.source:
        return False
    if later.quote != kept.quote:
        # The same answer to another mail is another answer, and a short one means nothing without its quote.
        short, long = sorted((later.quote, kept.quote), key=len)
        rest = long[len(short) :].strip()
        # Other words at the end of a quote may be an answer that was typed into it.
        is_cut_short = not short or (long.startswith(f"{short} ") and (">" in rest or may_quote(rest)))
        if not (is_cut_short and later.is_self_contained and kept.is_self_contained and _is_sentence(rest)):
            return False
    return later.own == kept.own or _say_the_same(later.own, kept.own, uses)


def _spaced(text: str) -> str:
    if not text.isascii():
        text = _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFC", text).translate(_PLAIN))
    return _LOOSE_MARKS.sub("", " ".join(text.split()))


def _is_sentence(words: str) -> bool:
    return words.count(" ") + 1 >= _SELF_CONTAINED


def _say_the_same(one: str, other: str, uses: Callable[[str], int]) -> bool:
    """`other` is the text that stays."""
    left, right = one.split(" "), other.split(" ")
    if len(left) != len(right):
        return False
    recased, lacking, n_within = [], set(), 0
    for at in [at for at in range(len(left)) if left[at] != right[at]]:
        word, other_word = left[at].rstrip(_MARKS), right[at].rstrip(_MARKS)
        marks, other_marks = left[at][len(word) :], right[at][len(other_word) :]
        if marks != other_marks:
            if not word or not _are_marks_harmless(marks, other_marks, left if marks else right, at):
                return False
            if not (marks and other_marks) and at + 1 < len(left):
                lacking.add(bool(marks))
        if word == other_word:
            continue
        if _is_recased(word, other_word) or _is_recased(other_word, word):
            recased.append((word, other_word, at > 0 and left[at - 1][-1].isnumeric()))
            is_opening = at == 0 or left[at - 1][-1] in _MARKS or right[at - 1][-1] in _MARKS
            n_within += not is_opening and word.lower() != "i"
        elif one.islower() or other.islower() or not _is_typo(word, other_word, uses):
            return False  # without capitals, a name cannot be told from a word
    if len(lacking) == 2:  # a mark has moved
        return False
    is_one_case = [text.islower() or text.isupper() for text in (one, other)]
    if 0 < n_within < _RECASED_WORDS and not any(is_one_case):
        return False  # Polish, May and Bill, in texts that both use capitals
    is_mapped = [len(recased) >= _RECASED_WORDS and each for each in is_one_case]
    if not is_mapped[0] and any(_LINK.search(word) for word, _, _ in recased):
        return False  # the link that works might be the one deleted
    return all(_is_case_harmless(*each, any(is_mapped)) for each in recased)


def _is_recased(word: str, other: str) -> bool:
    """Whether `other` has capitals for some of the word's letters. Maße is not Masse, though both are MASSE."""
    if word.lower() == other.lower():
        return True
    dotted = word.replace("i", "İ")  # as in Turkish
    return other in (word.upper(), dotted.upper(), word[:1].upper() + word[1:], dotted[:1].upper() + word[1:])


def _are_marks_harmless(marks: str, other_marks: str, words: list[str], at: int) -> bool:
    """`words` are those of a text that has marks after word `at`."""
    is_last, is_question = at + 1 == len(words), "?" in marks + other_marks
    if not is_last and words[at].rstrip(_MARKS)[-1].isnumeric() and words[at + 1][0].isnumeric():
        return False
    if marks and other_marks:
        return ("?" in marks) == ("?" in other_marks)
    if is_last and not is_question:
        return True
    # "Do not, cancel". In Chinese the negation comes before a verb of one character.
    before = words[at - 1 : at + 1] if at and _UNSPACED.match(words[at]) else words[at : at + 1]
    if not is_last and any(_is_negation(word.rstrip(_MARKS).lower()) for word in before):
        return False
    first = at + 1 - (_SELF_CONTAINED if is_question else _SHORTEST_CLAUSE)
    has_room = first >= 0 and (is_last or at + _SHORTEST_CLAUSE < len(words))
    return has_room and all(word[-1] not in _MARKS for word in words[first:at] + words[at + 1 : at + 3])


def _is_negation(word: str) -> bool:
    return word in NEGATIONS or word.endswith("n't")


def _is_case_harmless(word: str, other: str, follows_number: bool, is_text_recased: bool) -> bool:
    """Case tells mW from MW, US from us, and one password from another."""
    is_short, has_digit = sum(map(str.isalpha, word)) <= _LONGEST_ABBREVIATION, any(map(str.isnumeric, word))
    is_plain = all(each.islower() or each.isupper() for each in (word, other))
    if is_short and (follows_number or has_digit):
        return is_text_recased and is_plain
    if is_text_recased or follows_number:
        return is_text_recased
    is_word = all(each.islower() or each.isupper() or each[1:].islower() for each in (word, other))
    return not has_digit and (word[1:] == other[1:] or (is_word and not is_short))


def _is_typo(word: str, other: str, uses: Callable[[str], int]) -> bool:
    """Two inner letters swapped or one doubled, where the corpus knows just one of the two spellings.

    A letter changed, added or dropped is never enough: it makes Iraq of Iran, and patent of patient.
    """
    short, long = sorted((word, other), key=len)
    if not (word + other).isalpha() or not (word + other).islower():
        return False
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    swapped = short[:at] + short[at : at + 2][::-1] + short[at + 2 :]
    is_swap = long == swapped and len(short) >= _SHORTEST_SWAPPED and 0 < at < len(short) - 2
    is_double = long == short[:at] + short[at - 1 :] and len(short) >= _SHORTEST_DOUBLED and at < len(short)
    if not (is_swap or is_double):
        return False
    fewer, more = sorted(map(uses, (word, other)))
    return fewer <= 1 and more >= _USUAL_USES
