"""The one place that sets Numba's options and keeps its disk cache honest."""

import hashlib
import inspect
import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

from textkin.runtime import quick_cache

F = TypeVar("F", bound=Callable[..., Any])

# NumPy's error model drops the zero-division test, which would keep loops from vectorising.
_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
# Without the runtime there are no atomic reference counts on arrays that threads share.
_NO_ALLOCATION: dict[str, Any] = {"_nrt": False}

_inlined: set[Any] = set()


def inlined(function: F) -> F:
    """Make a plain function callable from kernels too. It may not allocate arrays."""
    if function not in _inlined:
        register_jitable(forceinline=True, **_OPTIONS, **_NO_ALLOCATION)(function)
        _inlined.add(function)
    return function


def kernel(function: Any = None, *, allocates: bool = False, reorder: bool = False, keep: bool = True) -> Any:
    """Compile a serial function that releases the GIL, on first call, and cache it on disk.

    `allocates` lets it create or return arrays. `reorder` lets sums be reassociated so that they
    vectorise. `keep=False` skips the disk cache.
    """
    if function is None:
        return partial(kernel, allocates=allocates, reorder=reorder, keep=keep)
    options = _OPTIONS | ({} if allocates else _NO_ALLOCATION)
    if reorder:
        options["fastmath"] = {"reassoc", "contract", "nsz"}
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    _name_by_source(function, keep)
    if keep and quick_cache.IS_SUPPORTED and not allocates:
        return quick_cache.njit(function, **options)
    return _compile(partial(numba.njit, **options), function, keep)


def callback(function: Any, signature: Any, *, exact: bool, keep: bool) -> Any:
    """Compile a function now, for kernels to call by its `.address`."""
    options: dict[str, Any] = (
        _OPTIONS | _NO_ALLOCATION | {"fastmath": False if exact else {"contract", "nsz"}}
    )
    _name_by_source(function, keep)
    if keep and quick_cache.IS_SUPPORTED:
        return quick_cache.cfunc(function, signature, **options)
    return _compile(partial(numba.cfunc, signature, **options), function, keep)


def _compile(decorator: Callable[..., Any], function: FunctionType, keep: bool) -> Any:
    try:
        return decorator(cache=keep)(function)
    except RuntimeError:  # no cache folder is writable
        return decorator(cache=False)(function)


def _name_by_source(function: FunctionType, keep: bool) -> None:
    """Numba names the cache file after __qualname__ and watches only the function's own file."""
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for path in sorted({__file__, *_source_files(function, set())}) if keep else ():
        digest.update(_contents(path))
    for cell in function.__closure__ or ():
        digest.update(str(getattr(cell.cell_contents, "__qualname__", cell.cell_contents)).encode())
    function.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:12]}"


def _source_files(function: FunctionType, seen: set[Any]) -> Iterator[str]:
    """The files of a function and of the textkin functions that it calls."""
    seen.add(function)
    yield function.__code__.co_filename
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    for used in [*cells, *map(function.__globals__.get, function.__code__.co_names)]:
        used = inspect.unwrap(used) if callable(used) else None
        if isinstance(used, FunctionType) and used.__module__.startswith("textkin.") and used not in seen:
            yield from _source_files(used, seen)


@cache
def _contents(path: str) -> bytes:
    return Path(path).read_bytes()
