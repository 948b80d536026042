"""Writing a file without harming an input or an earlier result."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from textkin.corpus.folders import walk
from textkin.corpus.sources import Data, paths_of
from textkin.corpus.sources import PathLike as PathLike
from textkin.errors import InputError
from textkin.runtime.interrupts import drafts


def check_destination(path: PathLike, inputs: Iterable[Data | None] = ()) -> None:
    """Refuse a path that cannot be written, or that is an input under any name. "-" is standard input."""
    target = Path(os.path.realpath(path))
    if os.path.isdir(target):
        raise InputError(f"cannot write {path}: it is a folder; name a file")
    if not os.path.isdir(target.parent):
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    if not os.access(target if os.path.exists(target) else target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
    if os.path.isfile(target):
        for source in chain.from_iterable(map(paths_of, inputs)):
            if _holds(source, target):
                name = "standard input" if os.fspath(source) == "-" else source
                raise InputError(
                    f"will not overwrite {path}: it is read as input ({name}); choose another name"
                )


def _holds(source: PathLike, target: Path) -> bool:
    source = os.path.expanduser(source)
    if os.path.isdir(source):
        is_inside = any(os.path.samefile(source, parent) for parent in target.parents)
        return is_inside or any(_holds(file, target) for file in walk(Path(source), []))
    try:
        return os.path.samestat(os.fstat(0) if os.fspath(source) == "-" else os.stat(source), target.stat())
    except OSError:
        return False


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write, which takes the place of `path` only if the block succeeds.

    The replaced file's permissions are kept, and a symbolic link is written through.
    """
    if os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path):
        yield Path(path)  # A pipe or a device must stay one.
        return
    check_destination(path)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".textkin-{os.urandom(6).hex()}{target.suffix}")
    drafts.add(draft)
    try:
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
        draft.touch(0o666 if mode is None else 0o600, exist_ok=False)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
        drafts.discard(draft)
