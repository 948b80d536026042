"""What the SQLite files share: whose a file is, its format version, and errors in a user's words."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from textkin.corpus.destination import PathLike, check_destination
from textkin.errors import InputError

_SIGNATURE, _APPLICATION_AT = b"SQLite format 3\0", 68


class _Connection(sqlite3.Connection):
    path: str
    application: bytes

    def close(self) -> None:
        super().close()
        _connections.discard(self)


_connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
_opening = threading.RLock()


@dataclass(frozen=True)
class Format:
    name: str
    application: bytes
    """Four bytes in the file's header."""
    version: int
    schema: Sequence[str]

    def is_at(self, path: PathLike) -> bool:
        """By the first bytes, since SQLite may write to a database merely by opening it."""
        with _opening:
            # Closing any descriptor of a file would drop this process's locks on it.
            for connection in list(_connections):
                if connection.path == os.path.realpath(path):
                    return connection.application == self.application
            if not os.path.isfile(path):
                return False
            with open(path, "rb") as file:
                head = file.read(_APPLICATION_AT + len(self.application))
        return head.startswith(_SIGNATURE) and head[_APPLICATION_AT:] == self.application

    def connect(self, path: PathLike, timeout: float, advice: str) -> sqlite3.Connection:
        """To a file of this format, or one that is absent or empty. `advice` follows the refusal of any other."""
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError(f"{path} is not a regular file; {advice}")
        try:
            with _opening:
                if not os.path.exists(path):
                    check_destination(path)
                elif os.path.getsize(path) and not self.is_at(path):
                    raise InputError(f"{path} is not {self.name}, and was left as it is; {advice}")
                # An absolute path is never taken for a URI or for ":memory:".
                real = os.path.realpath(path)
                connection = sqlite3.connect(
                    real, timeout=timeout, isolation_level=None, check_same_thread=False, factory=_Connection
                )
                connection.path, connection.application = real, self.application
                _connections.add(connection)
                return connection
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"cannot open {path}: {getattr(error, 'strerror', error)}") from error

    def version_of(self, connection: sqlite3.Connection, path: PathLike) -> int:
        """0 for a file that has no tables yet."""
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > self.version:
            raise InputError(
                f"{path} has format version {version}, and this textkin reads up to {self.version}; upgrade textkin"
            )
        return version

    def create(self, connection: sqlite3.Connection) -> None:
        """Call it inside a transaction."""
        marks = (
            f"PRAGMA application_id = {int.from_bytes(self.application)}",
            f"PRAGMA user_version = {self.version}",
        )
        for statement in (*self.schema, *marks):
            connection.execute(statement)


@contextmanager
def explaining(path: PathLike) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
            raise InputError(f"{path} is in use by another process; it takes one writer at a time") from None
        raise InputError(f"cannot use {path}: {error}") from error
