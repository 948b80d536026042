"""The error that a user can mend, and how a message names an argument."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """Bad data or settings. The message is one line that names the cause and, where it can, the fix."""


def _in_python(name: str, value: Any) -> str:
    return f"{name}=" if value is None else f"{name}={value!r}"


_spellings: list[Callable[[str, Any], str]] = [_in_python]


def option(name: str, value: Any = None) -> str:
    """An argument as its user types it: `label=` or `exact=True` in Python, `--label` or `--exact` in a shell."""
    return _spellings[-1](name, value)


@contextmanager
def spelling_options(spell: Callable[[str, Any], str]) -> Iterator[None]:
    """For the command line. It holds for every thread."""
    _spellings.append(spell)
    try:
        yield
    finally:
        _spellings.pop()
