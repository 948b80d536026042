"""The function words of each language, and which language they point to."""

import tomllib
from functools import cache
from pathlib import Path

import numpy as np

from textkin.text.scan import scan, term_totals
from textkin.text.scripts import CHARACTERS, fold
from textkin.text.spans import Lexicon, Spans
from textkin.text.spelling import VERSION, Spelling, letter_forms

_SAMPLE_DOCUMENTS = 200
_SAMPLE_CHARACTERS = 40_000


@cache
def stop_lists() -> dict[str, frozenset[str]]:
    """The built-in function words of each language."""
    lists = tomllib.loads(Path(__file__).with_name("stop_words.toml").read_text(encoding="utf-8"))
    return {language: frozenset(fold(words).split()) for language, words in lists.items()}


@cache
def stop_list(language: str | None, alphabet: str | None) -> list[str]:
    forms = letter_forms(alphabet)
    return sorted({word.translate(forms) for word in stop_lists().get(language or "", ())})


@cache
def _function_words(alphabet: str | None) -> tuple[Lexicon, np.ndarray, np.ndarray]:
    """The words of all stop lists, which languages have each, and whether it is more than one letter."""
    lists = [stop_list(language, alphabet) for language in stop_lists()]
    lexicon = Lexicon(Spans.of([word for words in lists for word in words]))
    belongs = np.zeros((len(lexicon.strings.bounds), len(lists)), bool)
    belongs[lexicon.ids, np.repeat(range(len(lists)), [len(words) for words in lists])] = True
    return lexicon, belongs, np.array([len(word) > 1 for word in lexicon.strings.strings()])


def language_sample(n_texts: int) -> list[int]:
    """Which of this many non-empty texts `detect_language` reads."""
    n_picked = min(n_texts, _SAMPLE_DOCUMENTS)
    return [i * n_texts // n_picked for i in range(n_picked)]


def detect_language(texts: list[str], version: int = VERSION) -> str | None:
    """The language whose function words clearly lead in an even sample of the texts, if one does."""
    texts = list(filter(None, texts))
    sample = [texts[row] for row in language_sample(len(texts))]
    size = _SAMPLE_CHARACTERS // max(1, len(sample))
    # The middle of a long text, away from headers and signatures.
    sample = [
        text if (spare := len(text) - size) <= 0 else text[spare // 2 : spare // 2 + size] for text in sample
    ]
    spelling = Spelling(version, links="none")
    blocks, words = scan(sample, CHARACTERS, 1, spelling=spelling)
    totals = term_totals(blocks, len(words.bounds))
    unsure = ((words.data[words.bounds[:, 0]] - ord("a")) >= 26).nonzero()[0]  # the rest begin with a to z
    n_words = totals.sum() - totals[unsure] @ np.fromiter(
        map(str.isdigit, words.take(unsure).strings()), bool
    )

    lexicon, belongs, is_long = _function_words(spelling.alphabet)
    rows = lexicon.find(words)
    rows, counts = rows[rows >= 0], totals[rows >= 0]
    uses = belongs[rows] * counts[:, None]
    scores = uses.sum(axis=0)
    best = int(scores.argmax())
    own = belongs[rows, best]
    telling = counts[own & is_long[rows]]  # single letters turn up in any language
    is_common = len(telling) >= 4 and telling.sum() >= 0.07 * n_words
    # Only words that tell two languages apart count. The rival's commonest may be chance: Finnish "ei" (not)
    # is an article in Norwegian.
    against, commonest = uses[~own].sum(axis=0), uses[~own].max(axis=0, initial=0)
    leads = scores[best] - (scores - against) >= np.maximum(3 * (against - commonest), against) + 2
    leads[best] = True
    return list(stop_lists())[best] if is_common and leads.all() else None
