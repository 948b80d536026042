"""What must hold of a stored object, so that a fault shows on loading and never reaches a kernel.

NumPy checks its own indexing, so what only NumPy reads needs no check for safety's sake.
"""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeAliasType, get_args, get_origin, get_type_hints

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.runtime.settings import check_whole
from textkin.store.registry import KINDS, tag_of
from textkin.text.matrices import MAX_COLUMNS, check_structure

_FITTED_PARTS = {"points_": "points", "targets_": "targets"}
_LIST_LENGTHS = ("n_neighbors", "n_neighbors_", "min_samples", "min_samples_")

_annotations: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def is_vector(value: Any, dtype: type, size: int | None = None) -> bool:
    is_flat = isinstance(value, np.ndarray) and value.ndim == 1
    return is_flat and value.dtype == dtype and size in (None, len(value))


def are_below(numbers: np.ndarray, limit: int) -> bool:
    return not len(numbers) or (numbers.min() >= 0 and numbers.max() < limit)


def check_rows(matrix: Any, width: int, height: int | None = None) -> None:
    require(isinstance(matrix, sp.csr_array) and matrix.dtype == np.float64, "rows are not a float matrix")
    require(matrix.shape[1] == width and height in (None, matrix.shape[0]), "rows have the wrong shape")
    require(matrix.has_canonical_format, "a row's terms are out of order")


def check_matrix(matrix: sp.csr_array) -> None:
    require(matrix.ndim == 2 and matrix.shape[1] <= MAX_COLUMNS, "a matrix has an impossible shape")
    with _as_faults():
        check_structure(matrix)
    require(np.isfinite(matrix.data).all(), "a matrix holds NaN or infinity")


def check_object(value: Any) -> None:
    """Raise ValueError for a fault. The object's parts have been checked already."""
    with _as_faults():
        if isinstance(value, Measure):
            value.__post_init__()
        if tag := tag_of(value):
            kind = KINDS[tag]
            for name, wanted in kind.parts.items():
                require(tag_of(getattr(value, name)) == wanted, f"a {tag} lacks its {name}")
            for name in (field.name for field in dataclasses.fields(value)) if kind.typed else ():
                is_right = _is_a(getattr(value, name), _annotations(type(value))[name])
                require(is_right, f"a {tag} has the wrong kind of {name}")
            if kind.check:
                kind.check(value)
        if "space_" in vars(value):
            _check_estimator(value)


@contextmanager
def _as_faults() -> Iterator[None]:
    """The library's own checks blame the user's input; here the file is at fault."""
    try:
        yield
    except InputError as error:
        raise ValueError(error) from None


def _is_a(value: Any, wanted: Any) -> bool:
    wanted = wanted.__value__ if isinstance(wanted, TypeAliasType) else wanted
    kind, parts = get_origin(wanted) or wanted, get_args(wanted)
    value = value.item() if isinstance(value, np.generic) else value
    if kind is UnionType:
        return any(_is_a(value, part) for part in parts)
    if kind is Literal:
        return value in parts
    if kind is not Any and not isinstance(value, int | float if kind is float else kind):
        return False
    if kind not in (list, dict, tuple):
        return True
    items = value.values() if kind is dict else value
    wanted = parts[0] if parts[-1] is ... else parts[-1]
    return all(_is_a(item, wanted) for item in {type(item): item for item in items}.values())


def _check_estimator(estimator: Any) -> None:
    """New documents are placed in `space_`, and then meet whatever else was fitted."""
    state = vars(estimator)
    require(tag_of(estimator.space_) == "space", "an estimator has no space")
    for part in state.values():
        part = part.members if tag_of(part) == "medoids" else part
        require(getattr(part, "space", estimator.space_) is estimator.space_, "an estimator mixes spaces")
    for name, wanted in _FITTED_PARTS.items():
        require(name not in state or tag_of(state[name]) == wanted, f"an estimator lacks its {name}")
    # A kernel's list of neighbours needs room for one.
    if "points_" in state:
        require(len(estimator.points_) or state.get("is_empty_"), "an estimator has no documents")
    for name in _LIST_LENGTHS:
        if state.get(name) is not None:
            check_whole(name, state[name])
