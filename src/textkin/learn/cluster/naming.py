"""Say what each cluster is about, in words that its documents hold."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, filterfalse, pairwise
from statistics import median

import numpy as np
import scipy.sparse as sp

from textkin.learn.cluster.phrases import Phrases, find_phrases
from textkin.learn.cluster.words import LONGEST_WORD, as_written, is_unspaced, stems_of
from textkin.text.language import WordRules

N_PHRASES, PHRASES_IN_NAME = 10, 3
MIXED = "mixed: "
LEAST_COVERAGE = 0.45
"""A name is `MIXED` if a smaller share of its cluster's documents hold one of its phrases."""

_WANTED_COVERAGE = 0.58  # over half, since phrases fit the sample better than the rest
_NAME_LENGTH, _LONGEST_NAME = 48, 64
_DOCUMENT_CHARACTERS, _DOCUMENTS = (600, 1_200), (60, 500)
_TOTAL_DOCUMENTS = 5_000
_CLUSTER_CHARACTERS, _TOTAL_CHARACTERS = (20_000, 120_000), 1_000_000
_CANDIDATES = 40
_LEAST_WORTH = 0.25  # a phrase is then about twice as common in its cluster as outside
_FEWEST_HOLDERS = 3
_MANY, _LARGE = 10, 50  # documents read of a cluster
_ENOUGH_WORDS = 3, 6  # in a typical document: the cluster's median, within these


@dataclass
class Description:
    name: str
    phrases: list[str]
    """Those of the name come first."""
    merits: np.ndarray
    """For each text: higher if it has enough to say, and then if it holds a phrase of the name."""


def distinct_names(names: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for label, name in enumerate(names):
        name = name or f"cluster {label}"
        distinct[f"{name} ({label})" if name in distinct else name] = None
    return list(distinct)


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
    # A name fitted to few documents would not hold for the rest, so less is read of each.
    limit = max(int(np.clip(budget // _DOCUMENTS[0], *_DOCUMENT_CHARACTERS)), budget // len(rows))
    typical = np.mean([min(length_of(row), limit) for row in rows[:: len(rows) // 50 + 1]]) + 1
    most = int(np.clip(_TOTAL_DOCUMENTS // n_clusters, *_DOCUMENTS))
    size = min(len(rows), int(budget / typical) + 1, most)
    return rows[np.linspace(0, len(rows) - 1, size).astype(int)], limit


def opening(text: str, limit: int) -> str:
    """Half a word must not become a name."""
    if len(text) <= limit:
        return text
    return text[: limit - LONGEST_WORD] + text[limit - LONGEST_WORD : limit].rsplit(" ", 1)[0]


def describe(texts: list[list[str]], n_sampled: list[int], rules: WordRules) -> list[Description]:
    """From some texts of each cluster, of which the first `n_sampled` are a fair sample."""
    bounds, sizes = np.cumsum([0, *map(len, texts)]), np.array(n_sampled)
    labels = np.repeat(np.arange(len(texts)), np.diff(bounds))
    phrases = find_phrases([text for some in texts for text in some], labels, rules)
    sampled = np.flatnonzero(np.arange(len(labels)) < (bounds[:-1] + sizes)[labels])
    members = sp.csr_array((np.ones(len(sampled)), (labels[sampled], sampled)), (len(texts), len(labels)))
    counts = (members.tocsc() @ phrases.holders).tocsr()
    worth = _distinctiveness(counts, sizes) * phrases.weights[counts.indices]
    scores, ranked = (counts.data - 0.5) * worth, []
    for size, (low, high) in zip(n_sampled, pairwise(counts.indptr), strict=True):
        repeated = low + np.flatnonzero(counts.data[low:high] > 1)
        entries = repeated if size >= _MANY and len(repeated) else np.arange(low, high)
        ranked.append(entries[np.argsort(-scores[entries], kind="stable")[:_CANDIDATES]])
    spelled = _wording(phrases, np.unique(counts.indices[np.concatenate(ranked)]).tolist(), rules)

    descriptions = []
    for label, (some, size, best) in enumerate(zip(texts, n_sampled, ranked, strict=True)):
        best = best[np.array([phrase in spelled for phrase in counts.indices[best].tolist()], bool)]
        candidates, rows = counts.indices[best], slice(*bounds[label : label + 2])
        held = phrases.held(candidates, rows)
        wording, parts = [spelled[i][0] for i in candidates], [spelled[i][1] for i in candidates]
        chosen, n_named = _choose(held[:, :size], worth[best], wording, parts)
        lowered = [text.lower() for text in some]
        written = [as_written(wording[i], lowered, held[i]) for i in chosen]
        is_named = held[chosen[:n_named]].any(axis=0)
        name = _name(written, n_named, is_named[:size], lowered[:size])
        n_words = phrases.n_words[rows]
        enough = min(max(median(n_words.tolist() or [0]), _ENOUGH_WORDS[0]), _ENOUGH_WORDS[1])
        descriptions.append(
            Description(name, written, 2 * (n_words >= enough) + 2 * (n_words >= 2) + is_named)
        )
    return descriptions


def _name(phrases: list[str], n_named: int, is_named: np.ndarray, texts: list[str]) -> str:
    # Each phrase was picked to suit the sample, and so holds for about one document too many.
    least = LEAST_COVERAGE + (n_named / len(texts) if len(texts) >= _LARGE else 0)
    # A search also finds a phrase in furniture, and in longer forms of its words.
    if n_named and is_named.mean() < least and coverage(phrases[:n_named], texts) < least:
        return MIXED + ", ".join(phrases[:PHRASES_IN_NAME])
    return ", ".join(phrases[:n_named])


def coverage(phrases: list[str], texts: list[str]) -> float:
    """The share of lower-case texts in which a search finds one of the phrases."""
    left = texts
    for phrase in phrases:
        if len(phrase) > 3 or not phrase.isascii():
            left = [text for text in left if phrase not in text]
        else:  # so few letters are inside many other words
            word = re.compile(f"{re.escape(phrase)}(?<![a-z]{re.escape(phrase)})s?(?![a-z])")
            left = list(filterfalse(word.search, left))
    return 1 - len(left) / max(len(texts), 1)


def _distinctiveness(counts: sp.csr_array, sizes: np.ndarray) -> np.ndarray:
    """For each entry, log²(p/q), signed: p and q are the shares of documents here and in the other clusters.

    The one other cluster that has the phrase most weighs extra in q, so that names tell neighbours apart.
    """
    share, phrase = counts.data / np.repeat(sizes, np.diff(counts.indptr)), counts.indices
    mean = (np.bincount(phrase, share)[phrase] - share) / max(np.count_nonzero(sizes) - 1, 1)
    first, second = np.zeros((2, counts.shape[1]))
    np.maximum.at(first, phrase, share)
    leads = share == first[phrase]
    np.maximum.at(second, phrase[~leads], share[~leads])
    rival = np.where(leads & (np.bincount(phrase, leads)[phrase] == 1), second[phrase], first[phrase])
    lift = np.log((share + 0.02) / (0.8 * mean + 0.2 * rival + 0.02))
    return lift * np.abs(lift)


def _wording(phrases: Phrases, candidates: list[int], rules: WordRules) -> dict[int, tuple[str, set[str]]]:
    """Each candidate's text and its parts: stems, or pairs of characters. One that repeats a part is left out."""
    split = list(map(phrases.words, candidates))
    stems, found = stems_of(set(chain.from_iterable(split)), rules), {}
    for phrase, words in zip(candidates, split, strict=True):
        if is_unspaced(words[0]):
            text, parts = "".join(words), list(map(str.__add__, words, words[1:])) or words
        else:
            text, parts = " ".join(words), [stems[word] for word in words if word not in phrases.stops]
        if len(set(parts)) == len(parts) and text not in phrases.stops:
            found[phrase] = text, set(parts)
    return found


def _choose(
    held: np.ndarray, worth: np.ndarray, wording: list[str], parts: list[set[str]]
) -> tuple[list[int], int]:
    """The key phrases among ranked candidates, and how many of them make the name.

    If the telling phrases leave too many documents out, common ones get more regard.
    """
    if not wording:
        return [], 0
    for power in (1, 0.3):
        chosen = _cover(held, np.where(worth >= _LEAST_WORTH, np.abs(worth) ** power, 0), wording, parts)
        if 2 * np.count_nonzero(held[chosen].any(axis=0)) >= held.shape[1]:
            break
    n_named, used = len(chosen), set().union(*(parts[i] for i in chosen))
    for i, own in enumerate(parts):
        if len(chosen) < N_PHRASES and used.isdisjoint(own):
            chosen.append(i)
            used |= own
    return chosen, n_named


def _cover(held: np.ndarray, worth: np.ndarray, wording: list[str], parts: list[set[str]]) -> list[int]:
    """A name: each phrase is the one that best describes the documents that hold none so far."""
    counts, size, table = held.sum(axis=1), held.shape[1], held.astype(np.float32)
    is_stray = counts < min(size // 2, _FEWEST_HOLDERS)
    name, used, is_left = list[int](), set[str](), np.ones(size, bool)
    while len(name) < N_PHRASES:
        is_enough = size - np.count_nonzero(is_left) >= _WANTED_COVERAGE * size
        if is_enough and len(name) >= PHRASES_IN_NAME:
            break
        fresh = table.dot(is_left)
        gains = (fresh + (counts - fresh) * (0.5 if is_enough else 0.15) - 0.5) * worth
        if name:  # what a stray document or two hold describes no cluster
            gains[is_stray] = 0
        best = next(
            (i for i in np.argsort(-gains, kind="stable").tolist() if used.isdisjoint(parts[i])), None
        )
        if best is None:
            break
        width = _width(", ".join(wording[i] for i in [*name, best]))
        if name and (gains[best] <= 0 or width > (_NAME_LENGTH if is_enough else _LONGEST_NAME)):
            break
        name.append(best)
        used |= parts[best]
        is_left &= ~held[best]
    return name


def _width(name: str) -> int:
    """Chinese and Japanese characters take two columns."""
    return len(name) if name.isascii() else len(name) + sum(letter >= "\u3000" for letter in name)
