"""Turn what users pass as documents into a list of strings."""

import os
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from scipy import sparse

from textkin.errors import InputError


def is_text(docs: Any) -> bool:
    """False for a sparse matrix or rows of numbers, True for anything else. Consumes no generator."""
    if isinstance(docs, (list, tuple)):
        return not (docs and isinstance(docs[0], (list, tuple, np.ndarray)) and _is_numeric(docs[0]))
    if sparse.issparse(docs):
        return False
    if hasattr(docs, "texts") and not hasattr(docs, "shape"):
        return True
    return not (len(getattr(docs, "shape", ())) >= 2 and _is_numeric(docs[:100]))


def _is_numeric(values: Any) -> bool:
    if getattr(getattr(values, "dtype", None), "kind", "O") in "biufc":
        return True
    cells = np.asarray(values, dtype=object).ravel()
    return not any(isinstance(cell, str | bytes) for cell in cells) and not all(map(_is_missing, cells))


def check_same_kind(docs: Any, fitted_on_text: bool) -> None:
    if is_text(docs) != fitted_on_text:
        fitted, given = ("texts", "a matrix") if fitted_on_text else ("a matrix", "texts")
        raise InputError(f"the documents that this was fitted on are {fitted}, but these are {given}")


def as_texts(docs: Any) -> list[str]:
    """One string per document. None and NaN become empty documents; subclasses of str are kept."""
    texts = docs.copy() if type(docs) is list else _as_list(docs)
    if set(map(type, texts)) == {str}:
        return texts
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            if not _is_missing(text):
                raise InputError(
                    f"document {row} is {type(text).__name__} {text!r:.40}, not text; convert it to str"
                )
            texts[row] = ""
    return texts


def _as_list(docs: Any) -> list[Any]:
    # A data frame with a column called "texts" has that attribute too.
    if hasattr(docs, "texts") and not hasattr(docs, "shape"):
        docs = docs.texts
    if isinstance(docs, str | bytes | os.PathLike):
        raise InputError(
            f"expected a list of documents, got the single value {docs!r:.40}; "
            "put one text in a list, or load a file with textkin.read"
        )
    shape = getattr(docs, "shape", (0,))
    if (
        not isinstance(docs, Iterable)
        or isinstance(docs, Mapping | Set)
        or sparse.issparse(docs)
        or not shape
    ):
        raise InputError(f"expected a list or column of texts, got {type(docs).__name__}")
    if len(shape) > 1:
        if tuple(shape[1:]) != (1,):
            raise InputError(f"expected one column of texts, got a table of shape {shape}; pick the column")
        docs = np.asarray(docs, dtype=object)[:, 0]
    return docs.tolist() if hasattr(docs, "tolist") else list(docs)


def is_missing(values: Any) -> np.ndarray:
    """Which are None, NaN, or pandas's NA or NaT."""
    return np.fromiter(map(_is_missing, values), bool)


def _is_missing(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value != value) in ("True", "<NA>"))
