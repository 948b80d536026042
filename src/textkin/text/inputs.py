"""Turn what users pass as documents into a list of strings."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

import numpy as np
from scipy import sparse

from textkin.errors import InputError

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")  # in a term; these and line breaks become spaces


def is_text(docs: Any) -> bool:
    """False for a sparse matrix or rows of numbers, True for anything else. Consumes no generator."""
    if isinstance(docs, (list, tuple)):
        return not (docs and isinstance(docs[0], (list, tuple, np.ndarray)) and _is_numeric(docs[0]))
    if sparse.issparse(docs):
        return False
    if hasattr(docs, "texts") and not hasattr(docs, "shape"):
        return True
    if len(getattr(docs, "shape", ())) >= 2:
        return not _is_numeric(docs[:100])
    return not is_vector_column(docs)


def is_vector_column(docs: Any) -> bool:
    """Whether it is an array or a pandas, polars or Arrow column whose cells are lists or arrays of numbers."""
    if len(getattr(docs, "shape", ())) != 1 and not hasattr(docs, "to_pylist"):
        return False
    first: Any = next((cell for cell in docs if _is_list(cell) or not _is_missing(cell)), None)
    if hasattr(first, "as_py"):
        first = first.as_py()
    return _is_list(first) and _is_numeric(list(first))


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or len(getattr(cell, "shape", ())) == 1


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
    texts = docs.copy() if type(docs) is list else as_list(docs)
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


def as_token_lines(docs: list[Any], tokenizer: Callable[[str], Iterable[str]] | None) -> list[str] | None:
    """Each document's tokens, a line each, if the user supplies them. A tokenizer gets lower case."""
    if not tokenizer and not _is_list(
        next((doc for doc in docs if _is_list(doc) or not _is_missing(doc)), None)
    ):
        return None
    if tokenizer is not None and not callable(tokenizer):
        raise InputError(f"tokenizer must be a function from a text to its tokens; got {tokenizer!r:.40}")
    texts = []
    for row, doc in enumerate(docs):
        tokens = tokenizer(doc.lower()) if tokenizer and isinstance(doc, str) else doc
        if isinstance(tokens, Iterable) and not isinstance(tokens, str):
            tokens = list(tokens)
        elif _is_missing(tokens):
            tokens = []
        if not isinstance(tokens, list) or not all(isinstance(token, str) for token in tokens):
            raise InputError(
                f"document {row} gives {tokens!r:.40}, which is not a list of tokens, each a str"
            )
        texts.append("\n".join(tokens))
        if texts[-1].count("\n") >= max(len(tokens), 1) or _UNWRITABLE.search(texts[-1]):
            texts[-1] = "\n".join(_UNWRITABLE.sub(" ", token).replace("\n", " ") for token in tokens)
    return texts


def as_list(docs: Any) -> list[Any]:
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
    if hasattr(docs, "to_pylist"):
        return docs.to_pylist()
    return docs.tolist() if hasattr(docs, "tolist") else list(docs)


def is_missing(values: Any) -> np.ndarray:
    """Which are None, NaN, or pandas's NA or NaT."""
    return np.fromiter(map(_is_missing, values), bool)


def _is_missing(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value != value) in ("True", "<NA>"))
