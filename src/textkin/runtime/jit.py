"""The one place that sets Numba's options."""

import zlib
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numba
from numba.core.ccallback import CFunc
from numba.core.sigutils import normalize_signature
from numba.extending import register_jitable

from textkin.runtime.kernel_cache import KernelCache

# NumPy's error model drops the zero-division test, which would keep loops from vectorising.
_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
# Without the runtime there are no atomic reference counts on arrays that threads share.
_NO_ALLOCATION: dict[str, Any] = {"_nrt": False}

_inlined: set[Any] = set()


def inlined[F: Callable[..., Any]](function: F) -> F:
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
    options: dict[str, Any] = _OPTIONS | {"nogil": True, "no_cfunc_wrapper": True}
    options |= {} if allocates else _NO_ALLOCATION
    if reorder:
        options["fastmath"] = {"reassoc", "contract", "nsz"}
    dispatcher: Any = numba.njit(**options)(_named_by_closure(function))
    if keep:
        dispatcher._cache = KernelCache(function, options)
    return dispatcher


def callback(function: Any, signature: Any, *, exact: bool, keep: bool) -> Any:
    """Compile a function now, for kernels to call by its `.address`."""
    options = _OPTIONS | _NO_ALLOCATION | {"fastmath": False if exact else {"contract", "nsz"}}
    compiled: Any = CFunc(_named_by_closure(function), normalize_signature(signature), {}, dict(options))
    if keep:
        compiled._cache = KernelCache(function, options)
    compiled.compile()
    return compiled


def _named_by_closure(function: FunctionType) -> FunctionType:
    """Numba names machine code after __qualname__, so two closures of one function could be mistaken."""
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    names = [str(getattr(cell, "__qualname__", cell)) for cell in cells]
    function.__qualname__ = f"{function.__name__}_{zlib.crc32(repr(names).encode()):08x}"
    return function
