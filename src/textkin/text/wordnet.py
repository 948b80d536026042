"""The commonest sense of English nouns, from WordNet's database files."""

import os
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from textkin.errors import InputError

_SYSTEM_FOLDER = "/usr/share/wordnet"
_FILES = ("index.noun", "data.noun", "noun.exc")
# WordNet's rules of detachment for nouns.
_ENDINGS = {
    "s": "", "ses": "s", "xes": "x", "zes": "z", "ches": "ch", "shes": "sh", "men": "man", "ies": "y",
}  # fmt: skip


class WordNet:
    def __init__(self, index: bytes, data: bytes, exceptions: bytes) -> None:
        entries = (line.split() for line in index.decode().splitlines() if line[:1].strip())
        self._senses = {entry[0]: entry[-int(entry[2]) :] for entry in entries}
        self._data = data
        self._irregular = {words[0]: words[1:] for words in map(str.split, exceptions.decode().splitlines())}

    def concept(self, word: str) -> str | None:
        """The first noun synset of the word or else of its singular, named like car.n.01."""
        regular = (word.removesuffix(old) + new for old, new in _ENDINGS.items() if word.endswith(old))
        for lemma in word, *self._irregular.get(word, regular):
            if lemma in self._senses:
                offset = self._senses[lemma][0]
                head = self._data[int(offset) : int(offset) + 200].split(None, 5)[4].decode().lower()
                return f"{head}.n.{self._senses[head].index(offset) + 1:02}"
        return None


def load_wordnet(folder: str | None = None) -> WordNet:
    """From `folder`, or else from $WNSEARCHDIR, the system's copy or NLTK's."""
    for place in _usual_places() if folder is None else [Path(folder).expanduser()]:
        if _has_files(_opened(place)):
            return _read(place.resolve())
    if folder is not None:
        raise InputError(f"{folder!r} is no WordNet folder: it needs {', '.join(_FILES)}")
    raise InputError(
        "csmtp needs WordNet: run apt-get install wordnet-base, or, in a clone of textkin, "
        'pip install ".[wordnet]" and python -m nltk.downloader wordnet; or pass a lexicon of your own'
    )


def _usual_places() -> Iterator[Path]:
    yield from map(Path, filter(None, (os.environ.get("WNSEARCHDIR"), _SYSTEM_FOLDER)))
    if find_spec("nltk"):
        import nltk.data

        yield from (
            Path(top, "corpora", name) for top in nltk.data.path for name in ("wordnet", "wordnet.zip")
        )


def _opened(place: Path) -> Any:
    return zipfile.Path(place, "wordnet/") if zipfile.is_zipfile(place) else place


def _has_files(folder: Any) -> bool:
    return all((folder / name).is_file() for name in _FILES)


@lru_cache(maxsize=1)
def _read(place: Path) -> WordNet:
    return WordNet(*((_opened(place) / name).read_bytes() for name in _FILES))
