"""A stream's documents and answers, in a SQLite file."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from textkin.corpus.destination import PathLike, check_destination
from textkin.errors import InputError
from textkin.learn.cluster.stream import Answer, Arrival

VERSION = 2
"""Format 2 has the tables of format 1. A state's version is also that of its word rules, so it never changes."""

_SIGNATURE, _APPLICATION = b"SQLite format 3\0", b"tkst"
_APPLICATION_AT = 68
_SCHEMA = (
    "CREATE TABLE settings (json TEXT NOT NULL)",
    "CREATE TABLE answers (id TEXT PRIMARY KEY, digest BLOB NOT NULL, cluster INTEGER NOT NULL, score REAL,"
    " new INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE INDEX answers_by_digest ON answers (digest)",
    "CREATE TABLE members (arrival INTEGER PRIMARY KEY, cluster INTEGER NOT NULL,"
    " close_pairs INTEGER NOT NULL, text TEXT NOT NULL)",
    f"PRAGMA application_id = {int.from_bytes(_APPLICATION)}",
    f"PRAGMA user_version = {VERSION}",
)


@contextmanager
def open_state(path: PathLike, settings: dict[str, Any]) -> Iterator[State]:
    """Lock the state, after creating it if the file is absent or empty. `settings` apply until its first answer."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path} is not a regular file; name a file to keep the stream's state in")
    check_destination(path)
    try:
        _refuse_foreign(path)
        # An absolute path is never taken for a URI or for ":memory:".
        connection = sqlite3.connect(
            os.path.realpath(path), timeout=0, isolation_level=None, check_same_thread=False
        )
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot open {path}: {getattr(error, 'strerror', error)}") from error
    with closing(connection), explaining(path):
        yield State(connection, path, settings)


@contextmanager
def explaining(path: PathLike) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
            raise InputError(f"{path} is in use by another process; a stream takes one writer") from None
        raise InputError(f"cannot use the state in {path}: {error}") from error


def _refuse_foreign(path: PathLike) -> None:
    """By its first bytes, since SQLite may write to a database merely by opening it."""
    if os.path.exists(path):
        with open(path, "rb") as file:
            head = file.read(_APPLICATION_AT + len(_APPLICATION))
        if head and not (head.startswith(_SIGNATURE) and head[_APPLICATION_AT:] == _APPLICATION):
            raise InputError(
                f"{path} is not a stream's state, and was left as it is; name a new file as STATE, "
                "and give the documents after it or on standard input"
            )


class State:
    def __init__(self, connection: sqlite3.Connection, path: PathLike, settings: dict[str, Any]) -> None:
        self._connection, self._run = connection, connection.execute
        self._run("PRAGMA locking_mode = EXCLUSIVE")  # held until the process ends, however it ends
        with connection:
            self._run("BEGIN EXCLUSIVE")
            (version,) = self._run("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this textkin reads up to {VERSION}; "
                    "upgrade textkin"
                )
            self.version = version or VERSION
            if not version:
                for statement in _SCHEMA:
                    self._run(statement)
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
