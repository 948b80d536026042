"""Cluster names and key phrases for a page that holds no document's text."""

from itertools import islice, pairwise

import numpy as np

from textkin.engine.groups import group_members
from textkin.text.tokens import tokenize

FEWEST_DOCUMENTS = 3


def common_wording(
    names: list[str], phrases: list[list[str]], texts: list[str], labels: np.ndarray
) -> tuple[list[str], list[list[str]]]:
    """Keep only the phrases that three different texts of their cluster hold, and name clusters by those."""
    words, wanted = _spaced(texts), iter(_spaced([phrase for some in phrases for phrase in some]))
    safe_names: dict[str, None] = {}
    safe_phrases = []
    for label, rows in enumerate(group_members(labels, len(names))):
        different = {words[row] for row in rows}
        kept = [phrase for phrase in phrases[label] if _is_common(next(wanted), different)]
        name = ", ".join(kept[: names[label].count(", ") + 1]) or f"cluster {label}"
        safe_names[f"{name} ({label})" if name in safe_names else name] = None
        safe_phrases.append(kept)
    return list(safe_names), safe_phrases


def _is_common(phrase: str, texts: set[str]) -> bool:
    return len(list(islice((text for text in texts if phrase in text), FEWEST_DOCUMENTS))) == FEWEST_DOCUMENTS


def _spaced(texts: list[str]) -> list[str]:
    """Each text's words with a space on either side, so that only whole words match."""
    tokens = tokenize(texts)
    words = np.array(tokens.terms, object)[tokens.ids]
    return [f" {' '.join(words[a:b])} " for a, b in pairwise(tokens.sentence_starts[tokens.doc_starts])]
