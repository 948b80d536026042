"""A model file is an uncompressed zip: a JSON header, then the bytes of each array.

The zip's checksums reveal damage. Nothing is compressed, so nothing read is larger than the file.
"""

import json
import zipfile
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from textkin.corpus.destination import PathLike, replacing
from textkin.errors import InputError

VERSION = 2

_HEADER = "textkin-model.json"
_FIRST_NAME_AT = 30
_PIECE_BYTES = 2**18


def write_container(path: PathLike, objects: list[Any], blobs: Sequence[Any]) -> None:
    header = json.dumps({"version": VERSION, "objects": objects}, separators=(",", ":"))
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for number, blob in enumerate(blobs):
            archive.writestr(zipfile.ZipInfo(str(number)), blob)


def read_container(file: BinaryIO) -> tuple[int, list[Any], list[np.ndarray]]:
    """The format's version, the records and the arrays' bytes.

    Raises InputError for a foreign or newer file, and whatever the parsers raise for a damaged one.
    """
    if file.read(_FIRST_NAME_AT + len(_HEADER))[_FIRST_NAME_AT:] != _HEADER.encode():
        raise InputError("it is not a textkin model; `textkin train` and `textkin.save` write those")
    size = file.seek(0, 2)
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if any(m.compress_type != zipfile.ZIP_STORED for m in members[:1]):
            raise ValueError("its header is compressed")
        header = json.loads(archive.read(members[0]))
        if header["version"] > VERSION:
            raise InputError(
                f"it has format version {header['version']}, and this textkin reads up to {VERSION}; "
                "upgrade textkin"
            )
        if any(m.compress_type for m in members) or sum(m.compress_size for m in members) > size:
            raise ValueError("its parts are larger than the whole")
        return (
            header["version"],
            header["objects"],
            [_read_blob(archive, str(n)) for n in range(len(members) - 1)],
        )


def _read_blob(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Piece by piece, so that the checksum and the copy find the bytes in the cache."""
    blob = np.zeros(archive.getinfo(name).compress_size, np.uint8)
    with archive.open(name) as member:
        for start in range(0, len(blob), _PIECE_BYTES):
            piece = blob.data[start : start + _PIECE_BYTES]
            piece[:] = member.read(len(piece))
    return blob
