"""The only classes that a model file can hold, apart from the measures in the catalogue. `kinds/` lists them.

A class says what it stores in its attribute `stored`, and inherits its bases' entries. An entry is an
attribute's name or, where the file calls it something else, (name in the file, attribute). A property is
read on saving, and set last on loading. The settings of an estimator or a measure are public, so they are
stored under their own names without being listed.
"""

import dataclasses
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from textkin.measures.base import Measure

type State = dict[str, Any]


class Kind(NamedTuple):
    place: str
    check: Callable[[Any], object] | None
    parts: Mapping[str, str]
    typed: bool


KINDS: dict[str, Kind] = {}
FROM_VERSION_1: dict[str, Callable[[State], Any]] = {}

_tags: dict[str, str] = {}


def register(
    tag: str, place: str, check: Callable[[Any], object] | None = None, *, typed: bool = False, **parts: str
) -> None:
    """A tag is part of the format and never changes. `place` is MODULE:CLASS, imported when a file needs it.

    On saving and on loading, each attribute in `parts` must hold an object with the tag given for it, those
    of a `typed` class must hold what their annotations say, and then `check` may raise ValueError.
    """
    KINDS[tag], _tags[place] = Kind(place, check, parts, typed), tag


def from_version_1[F: Callable[[State], Any]](tag: str) -> Callable[[F], F]:
    """Declare how format 1's record with this tag is converted. Its parts are already today's objects.

    The function takes the old state, by the names in the file, and returns the new one. If the tag is no
    longer registered, it returns whatever is to stand in the record's place.
    """

    def declare(convert: F) -> F:
        FROM_VERSION_1[tag] = convert
        return convert

    return declare


def class_of(tag: str) -> type:
    return pkgutil.resolve_name(KINDS[tag].place)


def tag_of(value: object) -> str | None:
    """A public shell has the tag of the class inside it. A user's subclass has none."""
    kind = type(value)
    kinds = kind.__mro__ if kind.__module__.startswith("textkin.") else [kind]
    return next(filter(None, (_tags.get(f"{one.__module__}:{one.__qualname__}") for one in kinds)), None)


@cache
def layout(kind: type) -> dict[str, str]:
    """The attribute behind each name in a file."""
    is_record = dataclasses.is_dataclass(kind) and not issubclass(kind, Measure)
    settings = [] if is_record else inspect.signature(kind).parameters
    stored = [entry for base in kind.__mro__[::-1] for entry in vars(base).get("stored", ())]
    # Sorted, so that a shell and the class inside it write the same bytes. Settings go first, so that a
    # refusal names what the user gave.
    return {name: name for name in sorted(settings)} | dict(
        sorted((entry, entry) if isinstance(entry, str) else entry for entry in stored)
    )


def defaults(kind: type) -> State:
    """So that a file opens after its class has gained a setting or a field."""
    if not dataclasses.is_dataclass(kind):
        return {p.name: p.default for p in inspect.signature(kind).parameters.values()}
    return {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in dataclasses.fields(kind)
        if field.default is not dataclasses.MISSING or callable(field.default_factory)
    }
