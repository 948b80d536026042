"""The files in a folder or an archive. Archives are read in memory and never unpacked to disk."""

import io
import os
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from textkin.corpus.limits import Allowance
from textkin.corpus.raw import parsing, without_surrogates
from textkin.corpus.table import Skipped
from textkin.errors import InputError

_SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini", "_success"}


@dataclass(frozen=True)
class File:
    name: str  # Its path from the top, with "/" between the parts.
    open: Callable[[], IO[bytes]]

    def load(self) -> bytes:
        with self.open() as file:
            try:
                return file.read()
            except OSError as error:
                raise InputError(str(error.strerror)) from error


def folder_files(folder: Path, skipped: Skipped) -> list[File]:
    return _in_order(
        [File(path.relative_to(folder).as_posix(), partial(_open, path)) for path in walk(folder, skipped)]
    )


def named_files(path: Path, skipped: Skipped) -> list[File]:
    """The file, or those in the folder, under names that start with the path as it was typed."""
    name, path = without_surrogates(path.as_posix()), path.expanduser()
    if not path.is_dir():
        return [File(name, partial(_open, path))]
    return [File(f"{name}/{file.name}", file.open) for file in folder_files(path, skipped)]


def walk(folder: Path, skipped: Skipped) -> Iterator[Path]:
    """All files but hidden ones. Links are followed, and each folder is visited once."""
    seen = {os.path.realpath(folder)}

    def report(error: OSError) -> None:
        skipped.append((os.path.relpath(error.filename, folder), str(error.strerror)))

    for parent, subfolders, names in os.walk(folder, onerror=report, followlinks=True):
        paths = sorted(
            (Path(parent, name) for name in subfolders if not _is_hidden(name)),
            key=lambda path: (path.is_symlink(), path),
        )
        subfolders.clear()
        for path in paths:
            if (real := os.path.realpath(path)) in seen:
                skipped.append(
                    (path.relative_to(folder).as_posix(), "it links to a folder that is read already")
                )
            else:
                seen.add(real)
                subfolders.append(path.name)
        yield from (Path(parent, name) for name in names if not _is_hidden(name))


def _open(path: Path) -> IO[bytes]:
    if not path.is_file():  # Reading a named pipe could wait for ever.
        raise InputError("it is a broken link, or not a regular file")
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(str(error.strerror)) from error


def zip_files(data: bytes) -> list[File]:
    archive = zipfile.ZipFile(io.BytesIO(data))

    def load(member: zipfile.ZipInfo) -> IO[bytes]:
        if member.flag_bits & 1:
            raise InputError("it is password-protected; unpack the archive first")
        # Asking for the declared size, which was charged, stops a member that lies about it.
        with parsing("archive member"), archive.open(member) as file:
            return io.BytesIO(file.read(member.file_size + 1))

    named = ((_zip_name(member), member) for member in archive.infolist())
    return _in_order([File(name, partial(load, member)) for name, member in named if not name.endswith("/")])


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux store UTF-8 names without the flag that says so; Windows tools may use backslashes."""
    name = member.filename
    if not member.flag_bits & 0x800 and member.create_system == 3:
        name = name.encode("cp437", "replace").decode(errors="replace")
    return name.replace("\\", "/")


def tar_files(data: bytes, allowance: Allowance) -> list[File]:
    with parsing("tar file"):
        archive = tarfile.TarFile(fileobj=io.BytesIO(data))
        members = archive.getmembers()
    if not data[archive.offset : archive.offset + 512] == bytes(
        512
    ):  # tarfile stops at damage without a word.
        raise InputError(f"the tar file is damaged or cut short after {len(members):,} entries")

    def load(member: tarfile.TarInfo) -> IO[bytes]:
        with parsing("archive member"):
            file = archive.extractfile(member)
            if file is None:
                raise InputError("it is not a regular file")
            if member.issparse() or not member.isreg():  # These are larger than the room they take.
                allowance.spend(file.seek(0, os.SEEK_END))
                file.seek(0)
            return io.BytesIO(file.read())

    return _in_order([File(member.name, partial(load, member)) for member in members if not member.isdir()])


def _in_order(files: list[File]) -> list[File]:
    """The visible files by name, so that a folder and its archive give the same rows."""
    visible = []
    for file in files:
        parts = [part for part in without_surrogates(file.name).split("/") if part not in ("", ".", "..")]
        if parts and not any(map(_is_hidden, parts)):
            visible.append(File("/".join(parts), file.open))
    return sorted(visible, key=lambda file: file.name.split("/"))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILES
