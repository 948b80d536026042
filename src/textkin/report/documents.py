"""The documents that a page may quote. Text and ids reach a page through this class alone."""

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
    hides_ids: bool = False

    @classmethod
    def of(cls, docs: Any, n_docs: int, with_text: bool, ids: Any = None, rows: Any = None) -> Self:
        """`docs` are the `n_docs` documents that were fitted, or None. Ids default to row numbers.

        Any id may be private, so a page without text has #1, #2, ... in their place. Where some documents
        of the input were left out, `rows` gives the places of these, from 0.
        """
        ids, docs = getattr(docs, "ids", ids), unwrap(docs)
        if docs is not None:
            docs = as_texts(docs) if is_text(docs) else as_matrix(docs)
            if (given := len(docs) if isinstance(docs, list) else docs.shape[0]) != n_docs:
                raise InputError(
                    f"got {given:,} documents, but {n_docs:,} were fitted; pass the same ones, in the same order"
                )
        rows = range(n_docs) if rows is None else rows
        if hides_ids := ids is not None and not with_text:
            ids = [f"#{row + 1}" for row in rows]
        return cls([str(id) for id in (rows if ids is None else ids)], docs, with_text, hides_ids)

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
