"""A topic's weights as text for a spreadsheet's cells, so that a sheet of topics needs no model file."""

import base64
import hashlib
import zlib
from collections.abc import Iterable, Mapping
from itertools import chain, count, takewhile
from typing import NamedTuple, Self

import numpy as np

_PREFIX = "tk1_"  # also keeps a spreadsheet from taking a cell for a formula
_HEAD, _TERM = np.dtype("<u4"), np.dtype([("hash", "S6"), ("weight", "<f2"), ("rarity", "u1")])
_STEPS = 10  # of rarity, for each factor of e in a term's share
_CELL = 30_000  # characters; Excel takes 32,767


class Signature(NamedTuple):
    number: int
    """The topic's own, which it keeps while it is merged into another."""
    rank: int
    """The lower one wins a tie."""
    data: int
    """A checksum of the documents that were last clustered with it."""
    found_name: int
    """A checksum of the name that it was given automatically."""
    words: list[int]
    """Checksums of the words that stood beside it, to tell which were added since."""
    terms: np.ndarray
    """From `pack_terms`."""

    def as_cells(self) -> dict[str, str]:
        """By column: "signature" and, for a topic of many terms, "signature_2" and so on."""
        packed = np.array([*self[:4], len(self.words), *self.words], _HEAD).tobytes() + self.terms.tobytes()
        text = base64.b64encode(zlib.compress(packed, 0)).decode()  # for zlib's checksum
        return {
            f"signature_{place}" if place > 1 else "signature": _PREFIX + text[start : start + _CELL]
            for place, start in enumerate(range(0, len(text), _CELL), 1)
        }

    @classmethod
    def from_cells(cls, cells: Mapping[str, str | None]) -> Self:
        """From a row's cells, by `name_key`. Raises ValueError if it is not whole."""
        parts = takewhile(bool, map(cells.get, chain(["signature"], map("signature{}".format, count(2)))))
        text = "".join(str(part).removeprefix(_PREFIX) for part in parts)
        inflater = zlib.decompressobj()
        try:
            packed = inflater.decompress(base64.b64decode(text), len(text))
        except zlib.error as error:
            raise ValueError(error) from None
        number, rank, data, found_name, n_words = np.frombuffer(packed, _HEAD, 5).tolist()
        words = np.frombuffer(packed, _HEAD, n_words, 5 * _HEAD.itemsize).tolist()
        terms = np.frombuffer(packed, _TERM, offset=(5 + n_words) * _HEAD.itemsize)
        if not inflater.eof or not np.isfinite(terms["weight"]).all():
            raise ValueError("cut short")
        return cls(number, rank, data, found_name, words, terms)

    @property
    def shares(self) -> np.ndarray:
        """Each term's part of all the topic's text."""
        return np.exp(self.terms["rarity"] / -_STEPS)


def pack_terms(names: Iterable[str], weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    terms = np.empty(len(weights), _TERM)
    terms["hash"], terms["weight"] = hashes(names), weights
    terms["rarity"] = (-_STEPS * np.log(shares.clip(1e-11, 1))).round()
    return terms


def hashes(names: Iterable[str]) -> np.ndarray:
    """Of one size, so that any term fits, and the same in every release."""
    digests = [hashlib.blake2b(name.encode(errors="replace"), digest_size=6).digest() for name in names]
    return np.array(digests, _TERM["hash"])


def checksum(text: str) -> int:
    return zlib.crc32(text.casefold().encode(errors="replace"))
