"""The text and the id of a record that arrives alone, with no column to judge by."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from textkin.corpus.cells import cell_text
from textkin.corpus.limits import check_document
from textkin.corpus.names import ID_NAMES, TEXT_NAMES, conventional, find_column, listing, name_key
from textkin.corpus.raw import without_surrogates
from textkin.corpus.roles import visible_text
from textkin.errors import InputError, option

log = logging.getLogger("textkin")

_TITLE_NAMES = ("subject", "title", "summary", "headline")


@dataclass
class Fields:
    """Which fields of a record are its text and its id. Those not named are looked for."""

    text: Sequence[str] = ()
    id: str | None = None
    takes_titles: bool = True
    """Whether a subject stands in for a blank text that was not named. A state of format 1 goes on without."""

    def id_of(self, record: Mapping[str, Any]) -> Any:
        name = _id_field(tuple(record), self.id)
        value = None if name is None else record[name]
        if isinstance(value, list | dict):
            raise InputError(f"its id, {name!r}, is neither a string nor a number")
        return value

    def text_of(self, record: Mapping[str, Any]) -> str:
        strings = tuple(name for name, value in record.items() if isinstance(value, str))
        names, was_chosen = _text_fields(tuple(record), strings, tuple(self.text), self.id)
        if self.takes_titles and not self.text and not (cell_text(record[names[0]]) or "").strip():
            names = [conventional(strings, _TITLE_NAMES) or names[0]]
        elif was_chosen:
            log.info("Took text from %r.", names[0])
        if any(isinstance(record[name], list | dict) for name in names):
            raise InputError(f"the text under {listing(names)} is not a string")
        cells = (without_surrogates(cell_text(record[name]) or "") for name in names)
        text = "\n\n".join(filter(None, map(visible_text, cells)))
        check_document(len(text))
        return str(text)


# Lines mostly repeat the fields of the one before.
@lru_cache(maxsize=4)
def _id_field(names: tuple[str, ...], wanted: str | None) -> str | None:
    return find_column(names, wanted) if wanted else conventional(names, ID_NAMES)


@lru_cache(maxsize=4)
def _text_fields(
    names: tuple[str, ...], strings: tuple[str, ...], wanted: tuple[str, ...], id: str | None
) -> tuple[list[str], bool]:
    """The fields, and whether there was a choice. `strings` are the names whose values are strings."""
    if wanted:
        present = [name for name in wanted if name_key(name) in map(name_key, names)]
        return [find_column(names, name) for name in present or wanted[:1]], False
    candidates = [name for name in strings if name_key(name) not in {*ID_NAMES, name_key(id or "")}]
    name = conventional(names, TEXT_NAMES) or (candidates[0] if len(candidates) == 1 else None)
    if name is None:
        raise InputError(f"no field is clearly the text; choose among {listing(names)} with {option('text')}")
    return [name], len(candidates) > 1
