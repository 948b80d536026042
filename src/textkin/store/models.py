"""`save` and `load`."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from textkin.corpus.destination import PathLike
from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.store.classes import tag_of
from textkin.store.codec import Decoder, Encoder
from textkin.store.container import read_container, write_container


@dataclass(eq=False)
class Saved:
    """An estimator, and what the commands remember about its training data."""

    model: Any
    text_columns: list[str] = field(default_factory=list)
    ids: list[str] | None = None
    """Of the training rows, for explanations."""
    clusters: Any = None
    """A clusterer's `Profiles`."""

    stored = ("model", "text_columns", "ids", "clusters")


def save(model: Any, path: PathLike) -> None:
    """Write a textkin estimator, or a scikit-learn Pipeline of them, to one file.

    An existing file is replaced only by a complete one. The file holds the training vocabulary and,
    for some estimators, the terms of each training document.
    """
    if isinstance(model, str | os.PathLike) or not hasattr(model, "fit"):
        raise InputError(f"save takes an estimator and then a path; got {type(model).__name__} first")
    write_saved(Saved(model), path)


def load(path: PathLike, *, measures: Iterable[type[Measure]] = ()) -> Any:
    """The estimator in a file that `save`, `textkin train` or `textkin cluster --save` wrote.

    Loading runs no code from the file. If the model uses a measure that you declared, pass its class in
    `measures`. A damaged, foreign or newer file raises InputError.
    """
    return read_saved(path, measures, bare=False).model


def write_saved(saved: Saved, path: PathLike) -> None:
    encoder = Encoder()
    try:
        encoder.encode(saved)
    except ValueError as error:
        raise InputError(f"cannot save this {type(saved.model).__name__}: {error}") from error
    write_container(os.path.expanduser(path), encoder.objects, encoder.blobs)


def read_saved(
    path: PathLike, measures: Iterable[type[Measure]] = (), bare: bool = True, **overrides: Any
) -> Saved:
    """`overrides`, such as n_jobs, replace that setting throughout the model. `Decoder` explains `bare`."""
    measures = list(measures) if isinstance(measures, Iterable) else [measures]
    if not all(isinstance(kind, type) and issubclass(kind, Measure) for kind in measures):
        raise InputError(f"measures must list classes of measures; got {measures!r:.80}")
    try:
        with open(os.path.expanduser(path), "rb") as file:
            return _parse(file if file.seekable() else io.BytesIO(file.read()), measures, overrides, bare)
    except OSError as error:
        raise InputError(f"cannot load {path}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from error.__cause__


def _parse(file: Any, measures: list[type[Measure]], overrides: dict[str, Any], bare: bool) -> Saved:
    try:
        objects, blobs = read_container(file)
        saved = Decoder(blobs, file.seek(0, os.SEEK_END), measures, overrides, bare).build(objects)
        if not (isinstance(saved, Saved) and tag_of(saved.model) and hasattr(saved.model, "fit")):
            raise ValueError("it holds no estimator")
    except InputError, MemoryError, ImportError:
        raise
    except Exception as error:  # zipfile, json, NumPy and SciPy each have many ways to refuse
        reason = " ".join(str(error).split())[:120].replace("File is not a zip file", "its end is missing")
        raise InputError(f"it is damaged ({reason}); copy it again, or train it again") from error
    return saved
