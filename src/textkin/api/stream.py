"""`Stream`."""

import hashlib
import logging
import os
import weakref
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import polars as pl

from textkin.api.stream_fields import Fields
from textkin.corpus import Data
from textkin.corpus.cells import cell_text
from textkin.corpus.destination import PathLike
from textkin.corpus.raw import without_surrogates
from textkin.errors import InputError, option
from textkin.learn.cluster.stream import Answer, StreamClusterer
from textkin.runtime.settings import check_number
from textkin.runtime.threads import thread_count
from textkin.store.database import explaining
from textkin.store.stream_state import open_state
from textkin.text.language import WordSettings

log = logging.getLogger("textkin")

_RECORDS_PER_COMMIT = 100


class _Entry(NamedTuple):
    number: int
    record: Mapping[str, Any]
    typed_id: Any
    text: str
    fault: InputError | None


class Stream:
    """Puts each document in a cluster as it arrives, and keeps the clusters in the file `path`.

    The file is created if need be, holds the documents' text, and remembers the settings that it was started
    with. It is locked until `close`, the end of a `with` block, or the end of this object. Copies of a text
    share its cluster and count once. Clusters are numbered from 0 as they are founded.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        text: str | Sequence[str] = (),
        id: str | None = None,
        threshold: float | None = None,
        language: str | None = None,
        ignore: str | Sequence[str] = (),
        jobs: int | None = None,
    ) -> None:
        thread_count(jobs)
        if threshold is not None and not 0 < check_number("the threshold", threshold) <= 1:
            raise InputError(f"the threshold must be above 0 and at most 1; got {threshold}")
        words, text = WordSettings(language, ignore), [text] if isinstance(text, str) else list(text)
        given = {"threshold": threshold, "language": words.language, "ignore": list(words.ignore) or None}
        self.path = os.path.expanduser(path)
        with ExitStack() as stack:
            self._state = state = stack.enter_context(open_state(self.path, given | {"text": text, "id": id}))
            first = state.settings
            for name, value in given.items():
                if value not in (None, first.get(name)):
                    before = (
                        f"with {option(name, first[name])}" if first.get(name) else f"without {option(name)}"
                    )
                    raise InputError(
                        f"{path} was started {before}; leave the option out, or start a new state"
                    )
            self._close = weakref.finalize(self, stack.pop_all().close)
        self._fields = Fields(text or first.get("text", ()), id or first.get("id"), state.version > 1)
        words = WordSettings(first.get("language"), first.get("ignore") or ())
        self._clusterer = StreamClusterer(state.members, first.get("threshold"), words, state.version, jobs)

    def add(self, data: Data | Iterable[Mapping[str, Any]], *, keep_columns: bool = False) -> pl.DataFrame:
        """Store the documents, and give `id, cluster, score, new` for each.

        `data` is anything that `read` takes, or a list of dicts. A row that cannot be used has no cluster,
        and the table then has `line` and `error` too.
        """
        from textkin.corpus import read

        if isinstance(data, list | tuple) and all(isinstance(one, Mapping) for one in data):
            records = list(data)
        else:
            corpus = read(data, self._fields.text, id=self._fields.id)
            if corpus.texts is None:
                raise InputError("a stream takes texts, not a matrix")
            records = corpus.columns.to_dicts()
            if corpus.id_column and not self._fields.id and not self._fields.id_of(records[0]):
                records = [record | {"id": record[corpus.id_column]} for record in records]
        types = {"cluster": pl.Int64, "score": pl.Float64, "new": pl.Boolean}
        rows = [
            dict.fromkeys(["id", *types]) | row for row in self.answers(enumerate(records, 1), keep_columns)
        ]
        if not rows:
            return pl.DataFrame(schema={"id": pl.String} | types)
        return pl.DataFrame(rows, infer_schema_length=None, strict=False).cast(types)  # type: ignore[arg-type]

    def answers(
        self, records: Iterable[tuple[int, Mapping[str, Any] | InputError]], keep_columns: bool = False
    ) -> Iterator[dict[str, Any]]:
        """As `add`, for numbered records or the errors met in parsing them. Each answer comes once it is stored."""
        waiting = deque(self._entry(number, record) for number, record in records)
        while waiting:
            try:
                with explaining(self.path), self._state.transaction():
                    size = min(len(waiting), _RECORDS_PER_COMMIT)
                    answers = [self._answer(waiting.popleft(), waiting, keep_columns) for _ in range(size)]
            except BaseException:
                self._clusterer.forget()  # it is ahead of the file, whose transaction was undone
                raise
            yield from answers

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _entry(self, number: int, record: Mapping[str, Any] | InputError) -> _Entry:
        if isinstance(record, InputError):
            return _Entry(number, {}, None, "", record)
        typed_id = None
        try:
            typed_id = self._fields.id_of(record)
            return _Entry(number, record, typed_id, self._fields.text_of(record), None)
        except InputError as error:
            return _Entry(number, {}, typed_id, "", error)

    def _answer(self, entry: _Entry, later: Iterable[_Entry], keep_columns: bool) -> dict[str, Any]:
        id = without_surrogates(cell_text(entry.typed_id) or "").strip()
        try:
            if entry.fault:
                raise entry.fault
            stored_id, answer = self._assign(entry.text, id, (one.text for one in later))
        except InputError as error:
            log.warning("Skipped line %d: %s.", entry.number, error)
            return {"id": entry.typed_id, "cluster": None, "line": entry.number, "error": str(error)}
        result = {"id": entry.typed_id if id else stored_id, **answer._asdict()}
        for name, value in entry.record.items() if keep_columns else ():
            if not (name == "id" and value == result["id"]):
                while name in result:
                    name = f"input_{name}"
                result[name] = value
        return result

    def _assign(self, text: str, id: str, upcoming: Iterable[str]) -> tuple[str, Answer]:
        """The document's id, which without one is a hash of its text, and its first answer."""
        digest = hashlib.sha256(text.encode()).digest()[:16]
        id = id or digest[:8].hex()
        if known := self._state.by_id(id):
            if known[0] != digest:
                raise InputError(
                    f"the id {id!r:.60} came before with a different text; give this one a new id"
                )
            return id, known[1]
        answer, member = self._state.by_digest(digest), None
        if answer is None:
            answer, member = self._clusterer.insert(text, upcoming)
        self._state.record(id, digest, answer, member)
        return id, answer
