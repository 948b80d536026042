"""Say what each cluster is about, in words taken from its documents."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from textkin.text.language import WordRules
from textkin.text.marks import is_link
from textkin.text.scripts import UNSPACED_RANGES
from textkin.text.tokens import Tokens, tokenize

N_PHRASES = 10
_PHRASES_IN_NAME, _NAME_LENGTH = 3, 48
_DOCUMENT_CHARACTERS = 1_500
_CLUSTER_CHARACTERS, _TOTAL_CHARACTERS = (20_000, 150_000), 1_500_000
_LONGEST_WORD = 30
_MOST_WORDS, _MOST_CHARACTERS = 3, 8  # in a phrase, for scripts with and without spaces
_CANDIDATES = 120
_UNSPACED = re.compile("[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in UNSPACED_RANGES) + "]")
# No phrase runs across punctuation, and the parts of an address are not words.
_BREAK = re.compile(r"https?://[!-~]+|www\.[!-~]+|@[!-~]+|[,;:()\[\]\"“”|，、；：（）《》「」]")


def distinct_names(phrases: list[list[str]]) -> list[str]:
    """Each cluster's best phrases, as many as fit."""
    names: dict[str, None] = {}
    for label, best in enumerate(phrases):
        count = max(
            (i + 1 for i in range(_PHRASES_IN_NAME) if len(", ".join(best[: i + 1])) <= _NAME_LENGTH),
            default=1,
        )
        name = ", ".join(best[:count]) or f"cluster {label}"
        names[f"{name} ({label})" if name in names else name] = None
    return list(names)


def key_columns(matrix: sp.csr_array, members: list[np.ndarray]) -> list[list[str]]:
    overall, phrases = matrix.mean(axis=0) * (len(members) > 1), []
    for rows in members:
        part = matrix[rows]
        used, places = np.unique(part.indices, return_inverse=True)
        excess = np.bincount(places, part.data) / max(len(rows), 1) - overall[used]
        phrases.append([f"x{used[i]}" for i in np.argsort(-excess, kind="stable")[:N_PHRASES]])
    return phrases


def naming_sample(
    length_of: Callable[[int], int], rows: np.ndarray, n_clusters: int
) -> tuple[np.ndarray, int]:
    """The evenly spread rows of a cluster that are read, and how far each is read."""
    if not len(rows):
        return rows, 0
    budget = int(np.clip(_TOTAL_CHARACTERS // n_clusters, *_CLUSTER_CHARACTERS))
    limit = max(_DOCUMENT_CHARACTERS, budget // len(rows))
    typical = np.mean([min(length_of(row), limit) for row in rows[:: len(rows) // 50 + 1]]) + 1
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), int(budget / typical) + 1)).astype(int)], limit


def opening(text: str, limit: int) -> str:
    """Half a word must not become a name."""
    if len(text) <= limit:
        return text
    return text[: limit - _LONGEST_WORD] + text[limit - _LONGEST_WORD : limit].rsplit(" ", 1)[0]


def key_phrases(samples: list[list[str]], rules: WordRules) -> list[list[str]]:
    """From some texts of each cluster."""
    sizes = np.array([len(sample) for sample in samples])
    texts = [_BREAK.sub("\n\n", text) for sample in samples for text in sample]
    tokens = tokenize(texts, n_jobs=1, rules=replace(rules, stop_words=[], stem=None))
    words, stops = tokens.terms, set(rules.stop_words)
    unspaced = np.array([_UNSPACED.match(word) is not None for word in words], bool)
    is_content = np.array(
        [word not in stops and not word[0].isdigit() and len(word) <= _LONGEST_WORD for word in words], bool
    )
    is_content &= ~np.array([is_link(word) for word in words], bool)
    is_content &= unspaced | np.array([len(word) > 1 or not word.isascii() for word in words], bool)

    found = list(_phrases(tokens, np.repeat(np.arange(len(sizes)), sizes), is_content, unspaced, len(sizes)))
    starts, lengths, tables = zip(*found, strict=True)
    starts, lengths, counts = np.concatenate(starts), np.concatenate(lengths), sp.hstack(tables, "csr")
    scores = _distinctiveness(counts, sizes)
    # A phrase says more than its parts, so it wins if it is nearly as common. One character says little.
    bonus = np.where(unspaced[tokens.ids[starts]], np.where(lengths > 1, 1.0, 0.15), 1.0) * lengths**0.5
    scores *= bonus[counts.indices]

    chosen = []
    for low, high in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
        best = counts.indices[low + np.argsort(-scores[low:high], kind="stable")[:_CANDIDATES]]
        ranked = ([words[i] for i in tokens.ids[starts[j] : starts[j] + lengths[j]]] for j in best)
        chosen.append(_without_repeats(ranked, stops, rules))
    return chosen


def _phrases(
    tokens: Tokens, labels: np.ndarray, is_content: np.ndarray, unspaced: np.ndarray, k: int
) -> Iterator[tuple[np.ndarray, np.ndarray, sp.csr_array]]:
    """By length: where each phrase occurs, its length, and how many documents of each cluster hold it.

    A phrase lies in one sentence, begins and ends with a content word, and if long occurs twice.
    """
    ids = tokens.ids.astype(np.int64)
    room = np.repeat(tokens.sentence_starts[1:], np.diff(tokens.sentence_starts)) - np.arange(len(ids))
    doc_of = np.repeat(np.arange(len(labels)), np.diff(tokens.sentence_starts[tokens.doc_starts]))
    starts = np.flatnonzero(is_content[ids])
    codes = ids[starts]
    for length in range(1, _MOST_CHARACTERS + 1):
        places = np.zeros(codes.max(initial=-1) + 1, np.int64)
        places[codes] = starts
        whole = is_content[ids[starts + length - 1]]
        # Sorting one packed number is many times faster than an argsort.
        pairs = np.sort(codes[whole] * len(labels) + doc_of[starts[whole]])
        phrase, doc = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(labels))
        counts = sp.csr_array((np.ones(len(doc)), (labels[doc], phrase)), shape=(k, len(places)))
        yield places, np.full(len(places), length), counts

        grows = (room[starts] > length) & (np.bincount(codes)[codes] > 1)
        starts, codes = starts[grows], codes[grows]
        script = unspaced[ids[starts]]
        grows = (script == unspaced[ids[starts + length]]) & (script | (length < _MOST_WORDS))
        starts, codes = starts[grows], codes[grows]
        codes = np.unique(codes * len(is_content) + ids[starts + length], return_inverse=True)[1]
        repeated = np.bincount(codes)[codes] > 1
        starts, codes = starts[repeated], codes[repeated]


def _distinctiveness(counts: sp.csr_array, sizes: np.ndarray) -> np.ndarray:
    """For each entry, p·log²(p/q), signed: p and q are the shares of documents here and in the other clusters."""
    size = np.repeat(sizes, np.diff(counts.indptr))
    share = counts.data / size
    others = np.count_nonzero(sizes) - 1
    elsewhere = (np.bincount(counts.indices, share)[counts.indices] - share) / max(others, 1)
    lift = np.log((share + 0.01) / (elsewhere + 0.01))
    return (counts.data - 0.5) / size * lift * np.abs(lift)


def _without_repeats(ranked: Iterator[list[str]], stops: set[str], rules: WordRules) -> list[str]:
    """The first phrases that share no word, in any of its forms, with an earlier one."""
    chosen: list[str] = []
    used: set[str] = set()
    for words in ranked:
        content = [word.removesuffix("'s") for word in words if word not in stops]
        stems = set(rules.stems_of(content))
        stutters = len(stems) < len(content) and not _UNSPACED.match(words[0])
        if used.isdisjoint(stems) and not stutters:
            used |= stems
            chosen.append(("" if _UNSPACED.match(words[0]) else " ").join(words))
            if len(chosen) == N_PHRASES:
                break
    return chosen
