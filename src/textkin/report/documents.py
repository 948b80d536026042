"""The documents that a page may quote. Text reaches a page through this class alone."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from textkin.errors import InputError
from textkin.measures.space import unwrap
from textkin.text.inputs import as_texts, is_text
from textkin.text.matrices import as_matrix

_EXCERPT = 280
_LONGEST_TEXT, _TEXT_BYTES = 20_000, 14_000_000


@dataclass(eq=False)
class Documents:
    ids: list[str]
    docs: Any
    """Texts, a matrix, or None if they were not given."""
    with_text: bool

    @classmethod
    def of(cls, docs: Any, n_docs: int, with_text: bool, ids: Any = None) -> Self:
        """`docs` are the `n_docs` documents that were fitted, or None. Ids default to row numbers."""
        ids, docs = getattr(docs, "ids", ids), unwrap(docs)
        if docs is not None:
            docs = as_texts(docs) if is_text(docs) else as_matrix(docs)
            if (given := len(docs) if isinstance(docs, list) else docs.shape[0]) != n_docs:
                raise InputError(
                    f"got {given:,} documents, but {n_docs:,} were fitted; pass the same ones, in the same order"
                )
        if ids is not None and not with_text and isinstance(docs, list) and _are_quotes(ids, docs):
            ids = [f"#{place + 1}" for place in range(n_docs)]
        return cls([str(id) for id in (range(n_docs) if ids is None else ids)], docs, with_text)

    @property
    def has_text(self) -> bool:
        return self.with_text and isinstance(self.docs, list)

    def take(self, rows: np.ndarray) -> Any:
        """For computing, never for showing."""
        return [self.docs[row] for row in rows.tolist()] if isinstance(self.docs, list) else self.docs[rows]

    def quote(self, row: int) -> dict[str, str]:
        """The id, and the opening on one line."""
        opening = " ".join(self.docs[row][: 8 * _EXCERPT].split()) if self.has_text else ""
        return {"id": self.ids[row], "text": _cut(opening, _EXCERPT)}

    def texts(self, rows: np.ndarray) -> tuple[list[str] | None, int | None]:
        """As much of each text as a page has room for, and the length at which any were cut."""
        if not self.has_text:
            return None, None
        whole, length = self.take(rows), _LONGEST_TEXT
        while _bytes_in_page(texts := [_cut(text, length) for text in whole]) > _TEXT_BYTES:
            length = int(float(f"{length * 0.8:.2g}"))
        return texts, length if any(len(text) > length for text in whole) else None


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length].rstrip() + "…"


def _bytes_in_page(texts: list[str]) -> int:
    written = json.dumps(texts, ensure_ascii=False).encode(errors="replace")
    return len(written) + 5 * sum(map(written.count, b"<>&'"))  # each of these becomes \u00XX


def _are_quotes(ids: Any, texts: list[str]) -> bool:
    """Whether the ids were taken from the text, as when a subject line serves as both."""
    return 2 * sum(not id.isdigit() and id in text for id, text in zip(ids, texts, strict=True)) > len(texts)
