"""From stored bytes to text: decompression and character encodings."""

import codecs
import importlib
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO

from textkin.corpus.limits import Allowance
from textkin.corpus.pieces import Spool
from textkin.errors import InputError, option

BLOCK_BYTES = 1 << 20
_EVIDENCE_BYTES = 1 << 15
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_WIDE_MARKS = (codecs.BOM_LE, codecs.BOM_BE)
_COMPRESSION = re.compile(rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh\d1AY&SY)|(?P<lzma>\xfd7zXZ\x00)")

# What today's systems save. With every DOS, Mac and EBCDIC page in play, a few accents are often misread.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
    *("cp932", "euc-jp", "iso-2022-jp", "gb18030", "big5", "cp949"),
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
    """Undo gzip, bzip2 or xz. Any other file comes back as it is."""

    def blocks(module: str) -> Iterator[bytes]:
        with parsing("compressed file"), importlib.import_module(module).open(file) as packed:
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


def in_utf8(
    file: IO[bytes], encoding: str | None, spool: Spool
) -> tuple[AbstractContextManager[IO[bytes]], str]:
    """The text as UTF-8 without a byte-order mark, and the encoding it had, which is detected if None."""
    if encoding is None:
        import chardet

        data = _evidence(file)
        encoding = chardet.detect(
            data,
            max_bytes=len(data) or 1,
            include_encodings=_ENCODINGS,
            prefer_superset=True,
            compat_names=False,
        )["encoding"]
        if encoding is None:
            raise InputError(
                f"it is not text, or its encoding is unusual and must be named with {option('encoding')}"
            )
        if encoding == "utf-8" or (data.isascii() and encoding == "cp1252"):
            return nullcontext(file), "utf-8"
    return spool.file(_recoded(file, encoding)), encoding


def _evidence(file: IO[bytes]) -> bytes:
    """chardet takes one string, so a long file is stood for by its first block of each kind."""
    if size_of(file) <= BLOCK_BYTES or b"\0" in peek(file, 1000):  # UTF-16 cannot be cut at a line feed.
        return peek(file, BLOCK_BYTES)
    firsts: dict[str, bytes] = {}
    while block := line_block(file, _EVIDENCE_BYTES):
        try:
            firsts.setdefault("ascii" if block.decode().isascii() else "utf-8", block)
        except UnicodeError:
            firsts.setdefault("other", block)
    file.seek(0)
    return b"".join(firsts.values())


def _recoded(file: IO[bytes], encoding: str) -> Iterator[bytes]:
    n_lines = 0
    try:
        "".encode(encoding)  # Refuses codecs such as hex.
        codec = codecs.lookup(encoding).name
        if codec in ("utf-16", "utf-32") and not peek(file, 4).lstrip(b"\0").startswith(_WIDE_MARKS):
            codec += "-le"
        for number, text in enumerate(codecs.iterdecode(byte_blocks(file), codec)):
            n_lines += text.count("\n")
            yield (text if number else text.removeprefix("\ufeff")).encode()
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252") from None
    except UnicodeError as error:
        cause = str(error)
        if isinstance(error, UnicodeDecodeError):  # Its own position counts from the block.
            line = n_lines + error.object.count(b"\n", 0, error.start) + 1
            cause = f"byte {error.object[error.start : error.start + 1].hex()} on line {line:,}"
        raise InputError(
            f"it is not {encoding} text ({cause}); name another with {option('encoding')}"
        ) from None


def to_text(data: bytes, encoding: str | None) -> str:
    """Text whose lines end in a line feed alone."""
    with in_utf8(io.BytesIO(data), encoding, Spool())[0] as file:
        return utf8_text(file.read())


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
    """Like `to_text`, for bytes that `in_utf8` gave."""
    return unix_lines(data.decode(errors="replace"))
