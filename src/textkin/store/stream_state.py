"""A stream's documents and answers, in a SQLite file."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from textkin.corpus.destination import PathLike
from textkin.learn.cluster.stream import Answer, Arrival
from textkin.store.database import Format, explaining

FORMAT = Format(
    "a stream's state",
    b"tkst",
    2,
    (
        "CREATE TABLE settings (json TEXT NOT NULL)",
        "CREATE TABLE answers (id TEXT PRIMARY KEY, digest BLOB NOT NULL, cluster INTEGER NOT NULL, score REAL,"
        " new INTEGER NOT NULL) WITHOUT ROWID",
        "CREATE INDEX answers_by_digest ON answers (digest)",
        "CREATE TABLE members (arrival INTEGER PRIMARY KEY, cluster INTEGER NOT NULL,"
        " close_pairs INTEGER NOT NULL, text TEXT NOT NULL)",
    ),
)
"""Format 2 has the tables of format 1. A state's version is also that of its word rules, so it never changes."""


@contextmanager
def open_state(path: PathLike, settings: dict[str, Any]) -> Iterator[State]:
    """Lock the state, after creating it if the file is absent or empty. `settings` apply until its first answer."""
    advice = "name a new file as STATE, and give the documents after it or on standard input"
    with closing(FORMAT.connect(path, 0, advice)) as connection, explaining(path):
        yield State(connection, path, settings)


class State:
    def __init__(self, connection: sqlite3.Connection, path: PathLike, settings: dict[str, Any]) -> None:
        self._connection, self._run = connection, connection.execute
        self._run("PRAGMA locking_mode = EXCLUSIVE")  # held until the process ends, however it ends
        with connection:
            self._run("BEGIN EXCLUSIVE")
            if not FORMAT.version_of(connection, path):
                FORMAT.create(connection)
            self.version = FORMAT.version_of(connection, path)
            if not self._run("SELECT 1 FROM answers").fetchone():  # a false start binds nobody
                self._run("REPLACE INTO settings (rowid, json) VALUES (1, ?)", [json.dumps(settings)])
        # Only now, so that the main file's first bytes always say whose it is.
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")
        try:
            self.settings = dict(json.loads(self._run("SELECT json FROM settings").fetchone()[0]))
        except TypeError, ValueError:
            raise sqlite3.DatabaseError("its settings are damaged") from None

    def by_id(self, id: str) -> tuple[bytes, Answer] | None:
        """The digest of the text that came under this id, and its answer."""
        row = self._run("SELECT digest, cluster, score, new FROM answers WHERE id = ?", [id]).fetchone()
        return row and (row[0], Answer(row[1], row[2], bool(row[3])))

    def by_digest(self, digest: bytes) -> Answer | None:
        """The answer for one more copy of a text."""
        row = self._run("SELECT cluster, score FROM answers WHERE digest = ? LIMIT 1", [digest]).fetchone()
        return row and Answer(row[0], row[1], False)

    def members(self) -> list[Arrival]:
        members, n_clusters = [], 0
        for row in self._run("SELECT cluster, close_pairs, text FROM members ORDER BY arrival"):
            if tuple(map(type, row)) != (int, int, str) or not 0 <= row[0] <= n_clusters:
                raise sqlite3.DatabaseError("its clusters are damaged")
            n_clusters += row[0] == n_clusters
            members.append(Arrival(*row))
        return members

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """What is recorded inside survives the death of the process once this ends, or is undone whole."""
        with self._connection:
            self._run("BEGIN")
            yield

    def record(self, id: str, digest: bytes, answer: Answer, member: Arrival | None) -> None:
        """Call it inside a `transaction`."""
        self._run("INSERT INTO answers VALUES (?, ?, ?, ?, ?)", (id, digest, *answer))
        if member:
            self._run("INSERT INTO members (cluster, close_pairs, text) VALUES (?, ?, ?)", member)
