"""Write and read a model file."""

import io
import os
from collections.abc import Callable, Iterable
from typing import Any

from textkin.corpus.destination import PathLike
from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.store.checks import check_object, require
from textkin.store.codec import Decoder, Encoder
from textkin.store.container import read_container, write_container
from textkin.store.registry import tag_of


def save(model: object, path: PathLike) -> None:
    """Write a textkin estimator, or a scikit-learn Pipeline of them, to one file.

    An existing file is replaced only by a complete one. The file holds the training vocabulary and,
    for some estimators, the terms of each training document.
    """
    if isinstance(model, str | os.PathLike) or not hasattr(model, "fit"):
        raise InputError(f"save takes an estimator and then a path; got {type(model).__name__} first")
    encoder = Encoder()
    try:
        encoder.encode(model)
    except ValueError as error:
        raise InputError(f"cannot save this {type(model).__name__}: {error}") from error
    write_container(os.path.expanduser(path), encoder.objects, encoder.blobs)


def read_model(
    path: PathLike,
    measures: Iterable[type[Measure]] = (),
    shell: Callable[[type], type] = lambda kind: kind,
    **overrides: Any,
) -> Any:
    """`shell` gives the class to build for each stored one. `overrides`, such as n_jobs, replace that
    setting throughout the model."""
    measures = list(measures) if isinstance(measures, Iterable) else [measures]
    if not all(isinstance(kind, type) and issubclass(kind, Measure) for kind in measures):
        raise InputError(f"measures must list classes of measures; got {measures!r:.80}")
    try:
        with open(os.path.expanduser(path), "rb") as file:
            return _parse(file if file.seekable() else io.BytesIO(file.read()), measures, shell, overrides)
    except OSError as error:
        raise InputError(f"cannot load {path}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from error.__cause__


def _parse(
    file: Any, measures: list[type[Measure]], shell: Callable[[type], type], overrides: dict[str, Any]
) -> Any:
    try:
        version, objects, blobs = read_container(file)
        model = Decoder(version, blobs, file.seek(0, os.SEEK_END), measures, shell, overrides).build(objects)
        require(tag_of(model) and hasattr(model, "fit"), "it holds no estimator")
        check_object(model)
        _check_origin(model)
    except InputError, MemoryError, ImportError:
        raise
    except Exception as error:  # zipfile, json, NumPy and SciPy each have many ways to refuse
        reason = " ".join(str(error).split())[:120].replace("File is not a zip file", "its end is missing")
        raise InputError(f"it is damaged ({reason}); copy it again, or train it again") from error
    return model


def _check_origin(model: Any) -> None:
    columns, ids = getattr(model, "text_columns_", []), getattr(model, "ids_", [])
    names = [*columns, *(ids.values() if isinstance(ids, dict) else ids)]
    require(isinstance(columns, list) and set(map(type, names)) <= {str}, "its ids or columns are not text")
