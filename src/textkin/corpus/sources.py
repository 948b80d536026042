"""What a caller may pass as data, and whether that is paths or documents in memory."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from textkin.corpus.formats import named_format

if TYPE_CHECKING:
    from narwhals.typing import IntoFrame, IntoSeries

    from textkin.corpus.table import Corpus

type PathLike = str | os.PathLike[str]

type Data = PathLike | Iterable[Any] | IntoFrame | IntoSeries | Corpus
"""A path, several paths, a pandas, polars or Arrow table or column, a list of texts, or a `Corpus`."""

_STRINGS_TRIED = 100


class Reading(TypedDict, total=False):
    """The arguments of `read`, which every twin takes."""

    text: str | Sequence[str] | None
    label: str | None
    id: str | None
    format: str | None
    encoding: str | None
    sheet: str | int | None


def paths_of(data: Data | None) -> list[PathLike]:
    """The files and folders that `data` names, whether or not they exist. Documents in memory name none.

    A list of strings is paths if half of them exist or look like a file's name, so that a mistyped
    path is an error and never a document.
    """
    if isinstance(data, str | os.PathLike):
        return [data]
    if not isinstance(data, list | tuple) or not data:
        return []
    first = data[:_STRINGS_TRIED]
    if not all(isinstance(item, str | os.PathLike) for item in first):
        return []
    are_paths = (
        not all(isinstance(item, str) for item in first)
        or all(map(_has_extension, first))
        or 2 * sum(map(_is_path, first)) >= len(first)
    )
    return list(data) if are_paths else []


def _is_path(text: str) -> bool:
    return os.path.exists(os.path.expanduser(text.replace("\0", " "))) or (
        _has_extension(text) and " " not in text
    )


def _has_extension(text: str) -> bool:
    return "\n" not in text and "://" not in text and named_format(text) is not None
