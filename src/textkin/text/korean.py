"""Korean writes a noun and its particles as one word. Keep the noun."""

import re

import numpy as np

from textkin.text.scan import Block, renumber, scan
from textkin.text.spans import Spans, distinct
from textkin.text.spelling import Spelling

# A particle agrees with the syllable before it, which ends in a vowel or in a consonant.
_AFTER_VOWEL, _AFTER_CONSONANT = "가|를|는|와|랑|예요|라고", "이|을|은|과|이랑|으로|이에요|이라고"
_AFTER_EITHER = "에|에서|에게|한테|께서|부터|까지|처럼|보다|밖에|입니다|인데|인가요"
_DOUBTFUL = "의|도|만|로|들|가|와|과|랑"  # too many words of two syllables end in these
_PARTICLE = re.compile(
    f"(.+?)(?:(?P<vowel>{_AFTER_VOWEL})|(?P<consonant>{_AFTER_CONSONANT})|{_AFTER_EITHER}|{_DOUBTFUL})"
)
_LIGHT_VERB = re.compile("(..+?)(?:[하해했합되돼됐됩][가-힣]+|[한된]다)")  # a noun with "do" or "become"
_LONGEST_KOREAN = 40


def without_particles(word: str) -> str:
    """A noun, less what follows it. A noun that ends like a particle loses that in all its forms."""
    if len(word) > _LONGEST_KOREAN:
        return word
    if verb := _LIGHT_VERB.fullmatch(word):
        word = verb[1]
    while found := _PARTICLE.fullmatch(word):
        noun, syllable = found[1], ord(found[1][-1]) - 0xAC00
        if 0 <= syllable < 11172:
            wrong = found["consonant" if syllable % 28 == 0 else "vowel"]
            if wrong or (len(word) == 2 and word[1] in _DOUBTFUL):
                break
        word = noun
    return word


def read_words(
    texts: list[str], unspaced: int, n_jobs: int | None, sentences: bool, spelling: Spelling
) -> tuple[list[Block], Spans]:
    """`scan`, and Korean words less their particles."""
    blocks, words = scan(texts, unspaced, n_jobs, sentences, spelling)
    if spelling.version == 1 or words.data.tobytes().isascii():
        return blocks, words
    leads = words.data.take(words.bounds[:, 1].astype(np.int64) - 3)
    korean = np.flatnonzero((leads >= 0xEA) & (leads <= 0xED))  # how a last syllable begins in UTF-8
    if not len(korean):
        return blocks, words
    nouns = map(without_particles, words.take(korean).strings())
    bounds = words.bounds.copy()
    bounds[korean, 1] = bounds[korean, 0] + [len(noun.encode()) for noun in nouns]
    numbers, words = distinct(Spans(words.data, bounds))
    renumber(blocks, numbers.view(np.int32))
    return blocks, words
