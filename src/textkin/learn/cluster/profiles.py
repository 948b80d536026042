"""What describes a clustering, whichever method found it: names, key phrases and typical documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from textkin.engine.groups import group_members
from textkin.errors import InputError
from textkin.learn.answers import N_EXAMPLES, N_TERMS, Answers, Reasons
from textkin.learn.cluster.naming import (
    PHRASES_IN_NAME,
    describe,
    distinct_names,
    key_columns,
    naming_sample,
    opening,
)
from textkin.measures.space import unwrap
from textkin.search.copies import copy_groups
from textkin.text.inputs import as_texts, is_text
from textkin.text.language import WordRules
from textkin.text.matrices import as_matrix

_N_TYPICAL, _N_CANDIDATES = 5, 20
_MOST_LABELS = 100_000


@dataclass(eq=False)
class Profiles:
    """Entry c of each list is for cluster c. A label that no document has gets "" and []."""

    names: list[str]
    key_phrases: list[list[str]]
    typical: list[list[int]]
    """Row numbers, the most typical first."""
    centres: list[Any] = field(default_factory=list)
    """A plain clusterer's `Centres`, for consecutive runs of clusters. Scores are taken against them."""

    stored = ("names", "key_phrases", "typical", "centres")

    def __iter__(self) -> Iterator[list[Any]]:
        """For `names, phrases = describe_clusters(docs, labels)`."""
        return iter((self.names, self.key_phrases))


class Described:
    """A clusterer that keeps the `Profiles` of its clusters, and each training document's score."""

    labels_: np.ndarray
    scores_: np.ndarray
    profiles_: Profiles

    stored: ClassVar[tuple[str, ...]] = ("labels_", "scores_", "profiles_")

    @property
    def names_(self) -> list[str]:
        return self.profiles_.names

    @property
    def key_phrases_(self) -> list[list[str]]:
        return self.profiles_.key_phrases

    @property
    def typical_(self) -> list[list[int]]:
        return self.profiles_.typical

    @property
    def example_rows(self) -> list[int]:
        return sorted(row for rows in getattr(self, "typical_", ()) for row in rows[:N_EXAMPLES])

    def _answers(
        self, labels: np.ndarray, confidence: np.ndarray, scores: np.ndarray, explain: bool
    ) -> Answers:
        numbers, names = labels.tolist(), [*self.names_, None]
        answers = Answers(
            numbers, confidence, labels < 0, {"name": [names[c] for c in numbers], "score": scores}
        )
        if explain:
            each = zip(self.key_phrases_, self.typical_, strict=True)
            reasons: Reasons = [*((phrases[:N_TERMS], rows[:N_EXAMPLES]) for phrases, rows in each), ([], [])]
            answers.reasons = [reasons[c] for c in numbers]
        return answers


def describe_clusters(
    docs: Any, labels: Any, rules: WordRules | None = None, scores: np.ndarray | None = None
) -> Profiles:
    """A name and up to ten key phrases for each cluster of any clusterer. Label -1 is left out.

    A key phrase is common in its cluster and rare in the others, and a name is the first few: enough
    that about half of the documents hold one. Where none are, it begins with "mixed: ". No two names are
    equal. Large clusters are judged by an even sample of their documents' openings, in which near copies
    count once. For a matrix the phrases are column numbers: x0, x1, ...

    `rules` saves detecting the language again. With `scores`, each document's closeness to its cluster,
    the closest five that say something and hold a phrase of the name are listed as typical.
    """
    docs = unwrap(docs)
    if not hasattr(type(docs), "lengths"):  # as texts that are on workers have
        docs = as_texts(docs) if is_text(docs) else as_matrix(docs)
    labels, n = np.asarray(labels), docs.shape[0] if sp.issparse(docs) else len(docs)
    if labels.shape != (n,) or (n and labels.dtype.kind not in "iu"):
        raise InputError(
            f"labels must be {n} whole numbers, one a document; got {labels.dtype} {labels.shape}"
        )
    if n and not -1 <= labels.min() <= labels.max() < max(n, _MOST_LABELS):
        raise InputError(f"labels must count up from 0, or be -1; got {labels.min()} to {labels.max()}")
    members = group_members(labels.astype(np.int64), int(labels.max()) + 1) if n else []
    if not members:
        return Profiles([], [], [])
    closest = [rows[:0] if scores is None else _closest(rows, scores) for rows in members]
    if sp.issparse(docs):
        phrases, groups = key_columns(docs, members), copy_groups(docs[np.concatenate(closest)], 1)
        typical = _without_copies(closest, dict(zip(np.concatenate(closest), groups, strict=True)))
        names = [", ".join(best[:PHRASES_IN_NAME]) for best in phrases]
    else:
        read, n_sampled, openings = _read_samples(docs, members, closest)
        found = describe(openings, n_sampled, rules or WordRules.choose(docs, "auto", "auto"))
        names, phrases, typical = [one.name for one in found], [one.phrases for one in found], closest
        if scores is not None:
            each = zip(read, found, strict=True)
            typical = [rows[np.lexsort((rows, -scores[rows], -one.merits))] for rows, one in each]
    names = [name if len(rows) else "" for name, rows in zip(distinct_names(names), members, strict=True)]
    return Profiles(names, phrases, [rows[:_N_TYPICAL].tolist() for rows in typical])


def _closest(members: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Exact copies, which could fill the list, have equal scores. Only the first of those is taken."""
    return members[np.unique(-scores[members], return_index=True)[1][:_N_CANDIDATES]]


def _read_samples(
    texts: Any, members: list[np.ndarray], closest: list[np.ndarray]
) -> tuple[list[np.ndarray], list[int], list[list[str]]]:
    """For each cluster: the rows of a sample and then of `closest`, how many are the sample, and their openings.

    Near copies count once.
    """
    is_here = isinstance(texts, list)
    length_of = (lambda row: len(texts[row])) if is_here else texts.lengths.__getitem__
    samples, limits = zip(*(naming_sample(length_of, rows, len(members)) for rows in members), strict=True)
    wanted = zip(samples, closest, limits, strict=True)
    limit_of = {row: limit for some, more, limit in wanted for row in [*some.tolist(), *more.tolist()]}
    rows = sorted(limit_of)
    whole = [texts[row] for row in rows] if is_here else texts.take(np.array(rows))
    openings = {row: opening(text, limit_of[row]) for row, text in zip(rows, whole, strict=True)}
    group_of = dict(zip(rows, copy_groups(list(openings.values()), 1).tolist(), strict=True))
    read = _without_copies([np.concatenate(both) for both in zip(samples, closest, strict=True)], group_of)
    n_sampled = [len({group_of[row] for row in some.tolist()}) for some in samples]
    return read, n_sampled, [[openings[row] for row in some.tolist()] for some in read]


def _without_copies(lists: Sequence[np.ndarray], group_of: dict[int, int]) -> list[np.ndarray]:
    """Each list of rows, with only the first of each group."""
    firsts = (np.unique([group_of[row] for row in rows.tolist()], return_index=True)[1] for rows in lists)
    return [rows[np.sort(places)] for rows, places in zip(lists, firsts, strict=True)]
