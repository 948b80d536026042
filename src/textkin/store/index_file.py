"""An index's documents and segments, in a SQLite file.

SQLite overwrites a freed page, but can leave copies of the rows that it moves between pages. So a document's
row is only ever appended, and blanked where it stands; and a segment's terms follow a page of padding, which
puts them on pages of their own. Blank rows go when the file is rewritten whole.
"""

import hashlib
import json
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from textkin.corpus.cells import cell_text
from textkin.corpus.destination import PathLike
from textkin.corpus.names import name_key
from textkin.runtime.threads import spans
from textkin.search.segments import Segment
from textkin.store.database import Format, explaining
from textkin.text.spans import PADDING, Spans

FORMAT = Format(
    "a textkin index",
    b"tkix",
    1,
    (
        "CREATE TABLE settings (json TEXT NOT NULL)",
        "CREATE TABLE ids (id TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID",
        "CREATE TABLE documents (number INTEGER PRIMARY KEY, content BLOB NOT NULL)",
        "CREATE TABLE cells (hash INTEGER, number INTEGER, PRIMARY KEY (hash, number)) WITHOUT ROWID",
        "CREATE TABLE segments (id INTEGER PRIMARY KEY AUTOINCREMENT, first INTEGER NOT NULL,"
        " n_docs INTEGER NOT NULL, width INTEGER NOT NULL, padding BLOB, head BLOB NOT NULL)",
        "CREATE TABLE postings (chunk INTEGER PRIMARY KEY, content BLOB NOT NULL)",
        "CREATE TABLE vectors (measure TEXT PRIMARY KEY, n_docs INTEGER NOT NULL, width INTEGER NOT NULL,"
        " content BLOB NOT NULL)",
    ),
)

_PAGE_BYTES = 2**14
_CHUNK_POSTINGS = 4000  # a page of them
_CHUNK_BITS = 24  # a chunk's key is its segment's id, then its place
_WAIT_SECONDS = 60


class Document(NamedTuple):
    id: str
    text: str
    cells: dict[str, Any]


class IndexFile:
    """Any number of threads may use it. Each transaction has a connection to itself."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._current = threading.local()
        self._segments: dict[int, Segment] = {}
        with self._connected() as connection:
            if not FORMAT.version_of(connection, path):
                connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
                with self._transaction(connection, "IMMEDIATE"):
                    if not FORMAT.version_of(connection, path):
                        FORMAT.create(connection)
                        connection.execute("INSERT INTO settings VALUES ('{}')")
            # Only now, so that the main file's first bytes always say whose it is.
            connection.execute("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """All that is read inside belongs to one state of the file."""
        with self._connected() as connection, self._transaction(connection, "DEFERRED"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """What is written inside survives the death of the process once this ends, or is undone whole."""
        with self._connected() as connection, self._transaction(connection, "IMMEDIATE"):
            yield

    def erase_removed(self, rewrite: bool) -> bool:
        """Carry the log's changes into the file, and empty it. False if a reader still needs an older state."""
        with self._connected() as connection:
            if rewrite:
                connection.execute("DELETE FROM documents WHERE number NOT IN (SELECT number FROM ids)")
                connection.execute("VACUUM")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with explaining(self.path):
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = FORMAT.connect(self.path, _WAIT_SECONDS, "name a new file for the index")
                connection.execute("PRAGMA secure_delete = ON")
            try:
                yield connection
            finally:
                self._idle.append(connection)

    @contextmanager
    def _transaction(self, connection: sqlite3.Connection, kind: str) -> Iterator[None]:
        with connection:
            connection.execute(f"BEGIN {kind}")
            self._current.connection = connection
            yield

    def _run(self, statement: str, *values: Any) -> sqlite3.Cursor:
        return self._current.connection.execute(statement, values)

    def _run_many(self, statement: str, rows: Iterable[Any]) -> None:
        self._current.connection.executemany(statement, rows)

    def settings_json(self) -> str:
        return self._run("SELECT json FROM settings").fetchone()[0]

    def write_settings(self, settings: dict[str, Any]) -> None:
        self._run("UPDATE settings SET json = ?", json.dumps(settings))

    def numbers_of(self, ids: Sequence[str]) -> dict[str, int]:
        """Of the ids that are known."""
        return dict(
            self._run(
                "SELECT id, number FROM ids WHERE id IN (SELECT value FROM json_each(?))", json.dumps(ids)
            )
        )

    def ids(self) -> list[str]:
        """Every document's, in order."""
        return [id for (id,) in self._run("SELECT id FROM ids ORDER BY number")]

    def numbers_where(self, column: str, values: Iterable[str]) -> np.ndarray:
        hashes = json.dumps([_cell_hash(column, value) for value in values])
        rows = self._run("SELECT number FROM cells WHERE hash IN (SELECT value FROM json_each(?))", hashes)
        return np.unique(np.array(rows.fetchall(), np.int64))

    def documents(self, numbers: np.ndarray) -> list[Document]:
        """Those with these numbers, which must ascend."""
        rows = self._run(
            "SELECT content FROM documents WHERE number IN (SELECT value FROM json_each(?)) ORDER BY number",
            str(numbers.tolist()),
        )
        found = [_unpacked(content) for (content,) in rows]
        _require(len(found) == len(numbers))
        return found

    def append(self, first: int, documents: Sequence[Document]) -> None:
        self._run_many("INSERT INTO documents VALUES (?, ?)", enumerate(map(_packed, documents), first))
        self._run_many(
            "INSERT INTO ids VALUES (?, ?)", sorted((one.id, n) for n, one in enumerate(documents, first))
        )
        self._run_many(
            "INSERT INTO cells VALUES (?, ?)",
            sorted(_cell_rows(range(first, first + len(documents)), documents)),
        )

    def blank(self, numbers: np.ndarray) -> None:
        documents = self.documents(numbers)
        self._run_many("DELETE FROM ids WHERE id = ?", [(one.id,) for one in documents])
        self._run_many(
            "DELETE FROM cells WHERE hash = ? AND number = ?", _cell_rows(numbers.tolist(), documents)
        )
        for number in numbers.tolist():
            with self._current.connection.blobopen("documents", "content", number) as content:
                content.write(bytes(len(content)))

    def segments(self) -> dict[int, Segment]:
        """By id, in order. A stored segment never changes, so each is read once."""
        ids = [id for (id,) in self._run("SELECT id FROM segments ORDER BY first")]
        known = self._segments
        self._segments = segments = {id: known.get(id) or self._segment(id) for id in ids}
        return segments

    def _segment(self, id: int) -> Segment:
        n_docs, width, head = self._run(
            "SELECT n_docs, width, head FROM segments WHERE id = ?", id
        ).fetchone()
        head = _checked(head)
        n_terms = int.from_bytes(head[:8], "little")
        arrays = np.frombuffer(head, "<i8", 2 * n_docs + n_terms + 1, 8)
        numbers, lengths, starts = np.split(arrays, [n_docs, 2 * n_docs])
        terms = _spans_of(head[8 + arrays.nbytes :])
        _require(
            len(terms.bounds) == n_terms
            and starts[0] == 0
            and (np.diff(starts) > 0).all()
            and width in (2, 4)
        )
        return Segment(numbers, lengths, terms, starts, partial(self._postings, id, n_docs, f"<u{width}"))

    def _postings(self, id: int, n_docs: int, dtype: str, start: int, stop: int) -> np.ndarray:
        first, base = start // _CHUNK_POSTINGS, id << _CHUNK_BITS
        chunks = self._run(
            "SELECT content FROM postings WHERE chunk BETWEEN ? AND ? ORDER BY chunk",
            base + first,
            base + (stop - 1) // _CHUNK_POSTINGS,
        )
        postings = np.frombuffer(b"".join(_checked(content) for (content,) in chunks), dtype).reshape(-1, 2)
        postings = postings[start - first * _CHUNK_POSTINGS :][: stop - start]
        _require(len(postings) == stop - start and postings[:, 0].max(initial=0) < n_docs)
        return postings

    def write_segments(self, stored: dict[int, Segment], segments: list[Segment]) -> None:
        """Replace what is `stored`. Those in both stay as they are."""
        for id in (id for id, segment in stored.items() if segment not in segments):
            self._run("DELETE FROM segments WHERE id = ?", id)
            self._run(
                "DELETE FROM postings WHERE chunk >= ? AND chunk < ?",
                id << _CHUNK_BITS,
                (id + 1) << _CHUNK_BITS,
            )
        for segment in (segment for segment in segments if segment not in stored.values()):
            postings = segment.postings(0, int(segment.starts[-1]))
            postings = postings.astype(postings.dtype.newbyteorder("<"), copy=False)
            arrays = [len(segment.terms.bounds)], segment.numbers, segment.lengths, segment.starts
            head = (
                np.concatenate(arrays).astype("<i8").tobytes()
                + segment.terms.joined(b"\n").data[:-PADDING].tobytes()
            )
            new_id = self._run(
                "INSERT INTO segments VALUES (NULL, ?, ?, ?, ?, ?)",
                *(
                    int(segment.numbers[0]),
                    len(segment),
                    postings.itemsize,
                    bytes(_PAGE_BYTES),
                    _with_checksum(head),
                ),
            ).lastrowid
            chunks = (
                _with_checksum(postings[a:b].tobytes()) for a, b in spans(len(postings), _CHUNK_POSTINGS)
            )
            self._run_many(
                "INSERT INTO postings VALUES (?, ?)", enumerate(chunks, (new_id or 0) << _CHUNK_BITS)
            )

    def vectors(self, measure: str) -> tuple[int, np.ndarray] | None:
        """How many documents they were learned from, and records of a term's `hash` and its `vector`."""
        row = self._run("SELECT n_docs, width, content FROM vectors WHERE measure = ?", measure).fetchone()
        return row and (row[0], np.frombuffer(_checked(row[2]), vector_records(row[1])))

    def offer_vectors(self, measure: str, n_docs: int, records: np.ndarray) -> None:
        """Store them, unless a writer is at work or the file is read-only. It is its own transaction."""
        row = measure, n_docs, records["vector"].shape[1], _with_checksum(records.tobytes())
        with closing(FORMAT.connect(self.path, 0, "")) as connection, suppress(sqlite3.OperationalError):
            connection.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?)", row)

    def drop_vectors(self) -> None:
        self._run("DELETE FROM vectors")


def vector_records(width: int) -> np.dtype:
    return np.dtype([("hash", "<i8"), ("vector", "<f2", (width,))])


def text_hash(text: str) -> int:
    """Where a string must be found again, but may not outlast its document."""
    return int.from_bytes(
        hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest(), signed=True
    )


def _cell_hash(column: str, value: Any) -> int:
    return text_hash(f"{name_key(column)}\n{(cell_text(value) or '').strip().casefold()}")


def _cell_rows(numbers: Iterable[int], documents: Iterable[Document]) -> list[tuple[int, int]]:
    hashed = cache(_cell_hash)
    pairs = zip(numbers, documents, strict=True)
    return [
        (hashed(name, cell_text(value)), number) for number, one in pairs for name, value in one.cells.items()
    ]


def _packed(document: Document) -> bytes:
    """A line of JSON with the id and the cells, then the text."""
    opening = json.dumps([document.id, document.cells] if document.cells else document.id)
    return _with_checksum(f"{opening}\n{document.text}".encode(errors="surrogatepass"))


def _unpacked(content: bytes) -> Document:
    line, _, text = _checked(content).decode(errors="surrogatepass").partition("\n")
    opening = json.loads(line)
    return Document(opening, text, {}) if isinstance(opening, str) else Document(opening[0], text, opening[1])


def _spans_of(lines: bytes) -> Spans:
    data = np.frombuffer(lines + bytes(PADDING), np.uint8).copy()
    ends = np.flatnonzero(data == ord("\n"))
    return Spans(data, np.column_stack([np.append(0, ends + 1)[:-1], ends]).astype(np.uint32))


def _with_checksum(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(4)


def _checked(stored: Any) -> bytes:
    _require(
        isinstance(stored, bytes) and len(stored) > 4 and zlib.crc32(stored[:-4]).to_bytes(4) == stored[-4:]
    )
    return stored[:-4]


def _require(condition: Any) -> None:
    if not condition:
        raise sqlite3.DatabaseError("it is damaged; restore a copy, or build it again")
