"""Column names: the conventional ones, and how a typed name finds its column."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Reversible, Sequence

from textkin.errors import InputError

ORIGINAL = "\x1f"
"""The column of `textkin.corpus.originals`, which no one sees or types."""

# Ids and labels are in order of preference.
ID_NAMES = ("id", "docid", "documentid", "uid", "uuid")
LABEL_NAMES = (
    *("label", "labels", "class", "classes", "category", "categories"),
    *("topic", "topics", "intent", "target"),
)
TEXT_NAMES = (
    *("text", "body", "content", "contents", "document", "message", "description", "abstract", "review"),
    *("comment", "comments", "sentence", "feedback", "question", "tweet"),
)
CONVENTIONAL = frozenset((*ID_NAMES, *LABEL_NAMES, *TEXT_NAMES, "title", "subject"))


def name_key(name: str) -> str:
    """A name without its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def conventional(columns: Reversible[str], names: Sequence[str]) -> str | None:
    """The first column that goes by the earliest of `names`."""
    by_key = {name_key(column): column for column in reversed(columns)}
    return next((by_key[name] for name in names if name in by_key), None)


def find_column(columns: Sequence[str], name: str) -> str:
    """The column that a person means by `name`. An exact match wins."""
    if name in columns:
        return name
    matches = [column for column in columns if name_key(column) == name_key(name)]
    if len(matches) > 1:
        raise InputError(f"{name!r} could be any of the columns {listing(matches)}; type it exactly")
    if not matches:
        raise InputError(f"there is no column {name!r}; the columns are {listing(columns)}")
    return matches[0]


def listing(names: Sequence[str], most: int = 30, total: int | None = None) -> str:
    """`total` is for names that are only the first of that many."""
    names = [name for name in names if name != ORIGINAL]
    shown, n_more = ", ".join(repr(name[:60]) for name in names[:most]), (total or len(names)) - most
    return f"{shown} and {n_more:,} more" if n_more > 0 else shown


def distinct(names: Iterable[str], mark: str) -> list[str]:
    """Number the repeats: a, a, a becomes a, a#2, a#3 for the mark "#". First uses never change."""
    listed = list(names)
    return list(numbered(listed, mark, set(listed)))


def numbered(names: Iterable[str], mark: str, taken: Container[str]) -> Iterator[str]:
    """`distinct`, a name at a time. `taken` has at least those of the names that hold the mark."""
    uses: dict[str, int] = {}
    for name in names:
        uses[name] = uses.get(name, 0) + 1
        while uses[name] > 1 and f"{name}{mark}{uses[name]}" in taken:
            uses[name] += 1
        yield name if uses[name] == 1 else f"{name}{mark}{uses[name]}"
