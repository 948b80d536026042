"""From stored bytes to text: decompression and character encodings."""

import importlib
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from textkin.corpus.limits import Allowance
from textkin.errors import InputError

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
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
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"it is not a readable {kind} ({cause})") from error


def decompress(data: bytes, allowance: Allowance) -> bytes:
    """Undo gzip, bzip2 or xz. Other data comes back as it is."""
    packed = _COMPRESSION.match(data)
    if not packed:
        return data
    unpacked = io.BytesIO()
    with (
        parsing("compressed file"),
        importlib.import_module(str(packed.lastgroup)).open(io.BytesIO(data)) as file,
    ):
        while chunk := file.read(1 << 22):
            allowance.spend(len(chunk))
            unpacked.write(chunk)
    return unpacked.getvalue()


def zip_names(data: bytes, allowance: Allowance) -> list[str]:
    """The members of a zip file, whose sizes are charged before anything is unpacked."""
    with parsing("zip file"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        allowance.spend(sum(member.file_size for member in archive.infolist()))
        return archive.namelist()


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Text as UTF-8 without a byte-order mark, and the encoding it had, which is detected if None."""
    if encoding is None:
        import chardet

        encoding = chardet.detect(
            data,
            max_bytes=len(data) or 1,
            include_encodings=_ENCODINGS,
            prefer_superset=True,
            compat_names=False,
        )["encoding"]
        if encoding is None:
            raise InputError("it is not text, or its encoding is unusual and must be named with --encoding")
        if encoding == "utf-8" or (data.isascii() and encoding == "cp1252"):
            return data, "utf-8"
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252") from None
    except UnicodeError as error:
        raise InputError(f"it is not {encoding} text ({error}); name another --encoding") from None


def to_text(data: bytes, encoding: str | None) -> str:
    """Text whose lines end in a line feed alone."""
    return utf8_text(to_utf8(data, encoding)[0])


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
    """Like `to_text`, for what `to_utf8` returned."""
    return unix_lines(data.decode(errors="replace"))
