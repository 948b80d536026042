"""Find what surrounds the documents' own words: fields, addresses, signatures and navigation."""

import re
from collections import defaultdict
from statistics import median

import numpy as np

from textkin.text.tokens import Tokens

_FEWEST_DOCUMENTS = 3
_LINE = 100  # characters; a longer one is a paragraph
_SIGNATURE_LINES = 12
_PASSAGE, _MANY_WORDS = 6, 20
_FIELD = re.compile(r"[> \t]*([^\W\d][\w-]*(?: [\w-]+){0,2}) ?(?::(?!\S)|：)")
_DOMAIN = re.compile(r"\.(?:com|org|edu|gov|html?)\b")
_ADDRESS = re.compile(rf"(?<![!-~])[!-~]*?(?:@\w|://|{_DOMAIN.pattern})[!-~]*")
# No phrase holds a number, so one stands in for each mark that a phrase must not cross.
_PUNCTUATION = re.compile(r'[,:()\[\]"“”|，、；：（）《》「」【】،؛«»・;]')
_BREAK = " 0 "


def without_fields(texts: list[str]) -> list[str]:
    """The texts less their fields and addresses, with each line made a sentence.

    A field is a label, before a colon, that opens a line in many texts. Its value stays if it is a fair part
    of those texts, as a description is. "Ann writes:" is known in the same way by its last word.
    """
    split = [text.split("\n") for text in texts]
    labels = [
        {
            at: label
            for at, line in enumerate(lines)
            if (":" in line or "：" in line) and (label := _label(line))
        }
        if ":" in text or "：" in text
        else {}
        for text, lines in zip(texts, split, strict=True)
    ]
    shares = defaultdict(list)
    for text, lines, found in zip(texts, split, labels, strict=True):
        sizes: dict[str, int] = {}
        for at, label in found.items():
            sizes[label] = sizes.get(label, 0) + len(lines[at])
        for label, size in sizes.items():
            shares[label].append(size / len(text))
    fewest = max(_FEWEST_DOCUMENTS, len(texts) // 200)
    has_content = {label: median(some) > 0.2 for label, some in shares.items() if len(some) >= fewest}

    for text, lines, found in zip(texts, split, labels, strict=True):
        for at, label in found.items():
            if label in has_content:
                lines[at] = lines[at].removeprefix(label) if has_content[label] else ""
        if "-- " in lines[1:][-_SIGNATURE_LINES:]:  # as mail programs mark a signature
            del lines[lines.index("-- ", 1) :]
        if _has_address(text):
            is_letter = len(lines) > 5
            lines[:] = [_without_addresses(line, is_letter) if _has_address(line) else line for line in lines]
    return [_PUNCTUATION.sub(_BREAK, "\n\n".join(lines)) for lines in split]


def _has_address(text: str) -> bool:
    return "@" in text or "://" in text or ("." in text and _DOMAIN.search(text) is not None)


def _without_addresses(line: str, is_letter: bool) -> str:
    """In a letter, a short line with an address names a sender."""
    return "" if is_letter and len(line) < _LINE and "@" in line else _ADDRESS.sub(_BREAK, line)


def _label(line: str) -> str:
    if field := _FIELD.match(line):
        return field[0]
    return line.rsplit(None, 1)[-1] if len(line) < 2 * _LINE and line.rstrip().endswith(":") else ""


def in_stock_passages(tokens: Tokens, is_content: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each token, whether it is in a sentence or passage that several texts add to what they have to say.

    Sentences are equal if their content words are. A form letter or an alert has nothing else to say, so a
    text with few words of its own loses only the sentences that other clusters have too.
    """
    n, lengths = len(labels), np.diff(tokens.sentence_starts)
    doc = np.repeat(np.arange(n), np.diff(tokens.doc_starts))
    codes = (np.random.default_rng(0).integers(1, 1 << 32, len(is_content)) * is_content)[tokens.ids]
    starts = tokens.sentence_starts[:-1]
    sentence = np.unique(np.add.reduceat(codes, starts), return_inverse=True)[1]
    n_words = np.add.reduceat(codes > 0, starts, dtype=np.int64)

    held, holder = np.divmod(
        np.unique(sentence * n + doc, return_counts=True)[0], n
    )  # counting sorts, which is faster
    n_holders = np.bincount(held)
    pairs, counts = np.unique(held << 32 | labels[holder], return_counts=True)
    in_one_cluster = np.zeros_like(n_holders)
    np.maximum.at(in_one_cluster, pairs >> 32, counts)
    is_repeated = (n_holders >= _FEWEST_DOCUMENTS)[sentence]
    is_spread = (in_one_cluster < 0.7 * n_holders)[sentence]
    own_words = np.bincount(doc, n_words * ~is_repeated, n)[doc]
    is_title = np.diff(doc, prepend=-1) > 0
    is_added = (
        np.bincount(sentence, own_words >= np.where(is_title, _MANY_WORDS, 3)) > np.bincount(sentence) / 2
    )
    is_spread &= np.bincount(doc, n_words * ~(is_repeated & is_spread), n)[doc] > 0
    is_stock = is_repeated & (is_added[sentence] | is_spread)

    # Where lines and punctuation were stripped, a signature is only a run of words.
    places = np.flatnonzero(codes)
    doc_of = np.repeat(doc, n_words)
    in_passage = _in_repeated_runs(codes[places], doc_of)
    in_passage &= np.bincount(doc_of, ~in_passage, n)[doc_of] >= _MANY_WORDS
    found = np.repeat(is_stock, lengths)
    found[places[in_passage]] = True
    return found


def _in_repeated_runs(codes: np.ndarray, doc_of: np.ndarray) -> np.ndarray:
    totals = np.append(0, codes.cumsum())
    sums = totals[_PASSAGE:] - totals[:-_PASSAGE]
    packed = np.sort(sums << 28 | np.arange(len(sums)))
    runs, starts = packed >> 28, packed & (1 << 28) - 1
    is_first = np.diff(runs, prepend=-1) > 0
    run = is_first.cumsum() - 1
    n_holders = np.bincount(run, is_first | (np.diff(doc_of[starts], prepend=-1) != 0))
    found = np.zeros(len(codes), bool)
    found[starts[n_holders[run] >= _FEWEST_DOCUMENTS, None] + np.arange(_PASSAGE)] = True
    return found
