"""The built-in sample: docstrings of the running Python's standard library, labelled by package."""

import ast
import sysconfig
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from textkin.corpus.table import Corpus
from textkin.errors import InputError

_PACKAGES = ("asyncio", "email", "http", "importlib", "logging", "multiprocessing", "unittest", "xml")
_PER_PACKAGE = 120
_FEWEST_WORDS = 12


def sample() -> Corpus:
    library = Path(sysconfig.get_path("stdlib"))
    rows = [row for name in _PACKAGES for row in islice(_docstrings(library, name), _PER_PACKAGE)]
    if not rows:
        raise InputError("this Python has no source files to take the sample from; name a file of your own")
    frame = pl.DataFrame(rows, schema=["id", "text", "label"], orient="row")
    ids, texts, labels = (column.to_list() for column in frame)
    return Corpus(ids, texts, None, labels, frame, [], ["text"], "label", "id")


def _docstrings(library: Path, package: str) -> Iterator[tuple[str, str, str]]:
    for path in sorted((library / package).rglob("*.py")):
        name = path.relative_to(library)
        for node in () if "test" in name.parts else ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                text = ast.get_docstring(node) or ""
                if len(text.split()) >= _FEWEST_WORDS:
                    yield f"{name.as_posix()}:{node.lineno}", text, package
