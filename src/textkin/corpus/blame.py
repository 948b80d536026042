"""Errors as one line that names the input."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from textkin.errors import InputError


@contextmanager
def naming(source: str | os.PathLike[str]) -> Iterator[None]:
    """Have an error say which input it is about."""
    name = "standard input" if os.fspath(source) == "-" else os.fspath(source)
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{one_line(name)}: there is no such file or folder") from None
    except OSError as error:
        raise InputError(f"{one_line(name)}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(one_line(f"{name}: {error}")) from error.__cause__


def one_line(message: str) -> str:
    """File names may hold line breaks and terminal codes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], message)
