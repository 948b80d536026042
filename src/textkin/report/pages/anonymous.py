"""Cluster names, key phrases and labels for a page that holds no document's text."""

from itertools import pairwise

import numpy as np

from textkin.engine.groups import group_members
from textkin.evaluate.targets import Targets
from textkin.learn.cluster.naming import LEAST_COVERAGE, MIXED, coverage, distinct_names
from textkin.search.copies import copy_groups
from textkin.text.tokens import tokenize

FEWEST_DOCUMENTS = 3

_CONTEXT_WORDS = 4


def common_wording(
    names: list[str], phrases: list[list[str]], texts: list[str], labels: np.ndarray
) -> tuple[list[str], list[list[str]]]:
    """Keep only the phrases that three unrelated texts of their cluster hold, and name clusters by those.

    A phrase with a digit never stays: one customer's account number is in all of their tickets. A name
    that loses a phrase takes the next, and is marked as mixed if too few texts then hold one.
    """
    words, wanted = _spaced(texts), iter(_spaced([phrase for some in phrases for phrase in some]))
    groups = copy_groups(texts)
    safe_names, safe_phrases = [], []
    for label, rows in enumerate(group_members(labels, len(names))):
        members = [(groups[row], words[row]) for row in rows]
        kept = [
            phrase
            for phrase in phrases[label]
            if _is_common(next(wanted), members) and not any(map(str.isdigit, phrase))
        ]
        size, is_mixed = names[label].count(", ") + 1, names[label].startswith(MIXED)
        if kept[:size] != phrases[label][:size]:
            is_mixed |= coverage(kept[:size], [texts[row].lower() for row in rows]) < LEAST_COVERAGE
        safe_names.append(MIXED * (is_mixed and bool(kept)) + ", ".join(kept[:size]))
        safe_phrases.append(kept)
    return distinct_names(safe_names), safe_phrases


def common_labels(targets: Targets) -> Targets:
    """With a number for each label of under three documents, which may be a name or a stray piece of text."""
    sizes = np.rint(targets.priors * len(targets.codes))
    names = [
        str(name) if size >= FEWEST_DOCUMENTS else f"rare label {code + 1}"
        for code, (name, size) in enumerate(zip(targets.classes, sizes, strict=True))
    ]
    return Targets(np.array(names, object), targets.codes)


def _is_common(phrase: str, members: list[tuple[int, str]]) -> bool:
    """Near copies count once. So does a passage that different texts share, as a signature or a quoted line."""
    seen: set[object] = set()
    count = 0
    for group, text in members:
        before, found, after = text.partition(phrase)
        if not found or phrase.isspace():
            continue
        sides = (
            before.rsplit(None, _CONTEXT_WORDS)[-_CONTEXT_WORDS:],
            after.split(None, _CONTEXT_WORDS)[:_CONTEXT_WORDS],
        )
        marks = {
            group,
            text,
            *((side, *words) for side, words in enumerate(sides) if len(words) == _CONTEXT_WORDS),
        }
        count += seen.isdisjoint(marks)
        seen |= marks
        if count == FEWEST_DOCUMENTS:
            return True
    return False


def _spaced(texts: list[str]) -> list[str]:
    """Each text's words with a space on either side, so that only whole words match."""
    tokens = tokenize(texts)
    words = np.array(tokens.terms, object)[tokens.ids]
    return [f" {' '.join(words[a:b])} " for a, b in pairwise(tokens.sentence_starts[tokens.doc_starts])]
