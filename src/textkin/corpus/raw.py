"""Stored bytes: reading them in blocks, and undoing compression."""

import importlib
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO

from textkin.corpus.limits import Allowance
from textkin.corpus.pieces import Spool
from textkin.errors import InputError

BLOCK_BYTES = 1 << 20
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh\d1AY&SY)|(?P<lzma>\xfd7zXZ\x00)|(?P<zstd>\x28\xb5\x2f\xfd|P\*M\x18)"
)


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Turn a format library's failure, whose type varies with the damage, into an InputError."""
    try:
        yield
    except InputError, MemoryError, ImportError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"it is not a readable {kind} ({cause})") from error


def size_of(file: IO[bytes]) -> int:
    position = file.tell()
    size = file.seek(0, io.SEEK_END)
    file.seek(position)
    return size


def byte_blocks(file: IO[bytes]) -> Iterator[bytes]:
    while block := file.read(BLOCK_BYTES):
        yield block


def line_block(file: IO[bytes], n_bytes: int) -> bytes:
    """That many bytes, and the rest of the last line."""
    return file.read(n_bytes) + file.readline()


def line_blocks(file: IO[bytes]) -> Iterator[bytes]:
    while block := line_block(file, BLOCK_BYTES):
        yield block


def peek(file: IO[bytes], n_bytes: int) -> bytes:
    position = file.tell()
    head = file.read(n_bytes)
    file.seek(position)
    return head


def unpacked(file: IO[bytes], allowance: Allowance, spool: Spool) -> AbstractContextManager[IO[bytes]]:
    """Undo gzip, bzip2, xz or zstd. Any other file comes back as it is."""

    def blocks(module: str) -> Iterator[bytes]:
        codec = importlib.import_module(f"compression.{module}")
        # Large dumps are packed with `zstd --long=31`, whose window is over the default limit.
        options = {"options": {codec.DecompressionParameter.window_log_max: 31}} if module == "zstd" else {}
        with parsing("compressed file"), codec.open(file, **options) as packed:
            for block in byte_blocks(packed):
                allowance.spend(len(block))
                yield block

    signature = _COMPRESSION.match(peek(file, 10))
    return spool.file(blocks(str(signature.lastgroup))) if signature else nullcontext(file)


def decompress(data: bytes, allowance: Allowance) -> bytes:
    with unpacked(io.BytesIO(data), allowance, Spool()) as file:
        return file.read()


def zip_names(data: bytes, allowance: Allowance) -> list[str]:
    """The members of a zip file, whose sizes are charged before anything is unpacked."""
    with parsing("zip file"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        allowance.spend(sum(member.file_size for member in archive.infolist()))
        return archive.namelist()


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def without_surrogates(text: str) -> str:
    """Replace what UTF-8 cannot hold: half an emoji in JSON, or stray bytes in a file name."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def without_fence(data: bytes) -> bytes:
    """The table inside a Markdown code fence, as copied from a chat or a README."""
    fenced = re.fullmatch(rb"```\w*(\r?\n.*\n)```\s*", data, re.DOTALL)
    return fenced[1] if fenced else data


def utf8_text(data: bytes) -> str:
    """Text whose lines end in a line feed alone."""
    return unix_lines(data.decode(errors="replace"))
