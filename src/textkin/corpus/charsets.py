"""From bytes to text: by the encoding that the caller names, that the file declares, or that chardet finds."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import IO

from textkin.corpus import raw
from textkin.corpus.pieces import Spool
from textkin.corpus.raw import byte_blocks, line_block, peek, size_of, unix_lines
from textkin.errors import InputError, option

log = logging.getLogger("textkin")

_EVIDENCE_BYTES = 1 << 15
_SCRIPT_BYTES = 8  # different ones, in runs: more than a row of dots and quotes has
_WIDE_MARKS = (codecs.BOM_LE, codecs.BOM_BE)
_UTF8_LATIN = re.compile(rb"[a-z]\xc3[\x9f-\xbf]|\xe2\x80[\x93-\xa6]")  # as in "cafÃ©" and "â€™"

# What today's systems save. With every DOS, Mac and EBCDIC page in play, a few accents are often misread.
_DETECTED = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
    *("cp932", "euc-jp", "iso-2022-jp", "gb18030", "big5", "cp949"),
)


def codec_name(label: str) -> str | None:
    """Python's codec for a charset of mail or the web, where labels name supersets: gb2312 is GB 18030."""
    import webencodings

    found = webencodings.lookup(label)
    with suppress(LookupError, ValueError):
        name = found.codec_info.name if found and found.name != "replacement" else label
        "".encode(name)
        return "gb18030" if name == "gbk" else codecs.lookup(name).name
    return None


def to_text(data: bytes, encoding: str | None, declared: str | None = None) -> str:
    """Text whose lines end in a line feed alone. A byte-order mark outranks a `declared` charset."""
    if declared and not encoding and not data.startswith((codecs.BOM_UTF8, *_WIDE_MARKS)):
        codec = codec_name(declared)
        # These two are what programs declare by default, whatever they were given.
        if codec == "cp1252" and _is_utf8(data):
            codec = "utf-8"
        elif "ascii" in declared.lower() or (codec == "utf-8" and not _is_utf8(data)):
            codec = None
        if codec:
            if "\ufffd" in (text := data.decode(codec, "replace")) and codec != "utf-8":
                log.warning("Bytes that do not fit the declared charset %s became \ufffd.", declared)
            return unix_lines(text)
    with in_utf8(io.BytesIO(data), encoding, Spool())[0] as file:
        return raw.utf8_text(file.read())


def in_utf8(
    file: IO[bytes], encoding: str | None, spool: Spool
) -> tuple[AbstractContextManager[IO[bytes]], str]:
    """The text as UTF-8 without a byte-order mark, and the encoding it had, which is detected if None."""
    if encoding is None:
        import chardet

        data = _evidence(file)
        encoding = chardet.detect(
            _without_ascii_lines(data),
            max_bytes=len(data) or 1,
            include_encodings=_DETECTED,
            prefer_superset=True,
            compat_names=False,
        )["encoding"]
        if encoding is None:
            raise InputError(
                f"it is not text, or its encoding is unusual and must be named with {option('encoding')}"
            )
        if (encoding == "utf-8" or (data.isascii() and encoding == "cp1252")) and _is_utf8(data):
            return nullcontext(file), "utf-8"
        if not encoding.startswith("utf") and _is_partly_utf8(data, encoding):
            encoding = "utf-8"  # This fails at the first other byte, where a code page would garble the rest.
    return spool.file(_recoded(file, encoding)), encoding


def _without_ascii_lines(data: bytes) -> bytes:
    """Many lines in English would outweigh a few in another script. A few accents or signs need them."""
    in_runs = set(b"".join(re.findall(rb"[\x80-\xff]{3,}", data)))
    if len(in_runs) < _SCRIPT_BYTES or b"\0" in data or data.startswith(_WIDE_MARKS):
        return data
    return b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeError:
        return False
    return True


def _is_partly_utf8(data: bytes, encoding: str) -> bool:
    """Text in other encodings passes for UTF-8 only by accident: a few characters, and seldom a whole line."""
    if encoding in ("cp1250", "cp1252", "cp1254") and _UTF8_LATIN.search(data):
        return True
    lines = [line for line in data.splitlines() if not line.isascii()]
    valid = data.decode(errors="ignore")
    n_wide, n_stray = len(valid) - len(valid.encode("ascii", "ignore")), len(data) - len(valid.encode())
    return 0 < n_stray <= n_wide or 10 * sum(map(_is_utf8, lines)) > len(lines)


def _evidence(file: IO[bytes]) -> bytes:
    """chardet takes one string, so a long file is stood for by its first block of each kind."""
    if size_of(file) <= raw.BLOCK_BYTES or b"\0" in peek(file, 1000):  # UTF-16 cannot be cut at a line feed.
        return peek(file, raw.BLOCK_BYTES)
    firsts: dict[str, bytes] = {}
    while block := line_block(file, _EVIDENCE_BYTES):
        firsts.setdefault("ascii" if block.isascii() else "utf-8" if _is_utf8(block) else "other", block)
    file.seek(0)
    return b"".join(firsts.values())


def _recoded(file: IO[bytes], encoding: str) -> Iterator[bytes]:
    """An encoding such as utf-8:replace gives U+FFFD for each byte that does not fit."""
    name, n_lines = encoding.removesuffix(":replace"), 0
    try:
        "".encode(name)  # Refuses codecs such as hex.
        codec = codecs.lookup(name).name
        if codec in ("utf-16", "utf-32") and not peek(file, 4).lstrip(b"\0").startswith(_WIDE_MARKS):
            codec += "-le"
        texts = codecs.iterdecode(byte_blocks(file), codec, "strict" if name == encoding else "replace")
        for number, text in enumerate(texts):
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
            f"not all of it is {name} text ({cause}); mend that, name another encoding, "
            f"or have such bytes marked with {option('encoding', f'{name}:replace')}"
        ) from None
