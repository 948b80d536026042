"""Numba's disk cache, read without setting up Numba's compiler, which is a fifth of a small command's time.

This alone relies on Numba's internals, so only releases that it was checked against get it. Any other uses
`cache=True`, with the same files and results. To admit a release, raise the bound and run tests/runtime.
"""

from functools import cached_property
from typing import Any

import numba

IS_SUPPORTED = (0, 62) <= numba.version_info.short <= (0, 68)


class _QuickCache:
    """Only for code without Numba's runtime, whose symbols the compiler's set-up would have supplied."""

    def __init__(self, function: Any) -> None:
        self._function = function

    @cached_property
    def _files(self) -> Any:
        """Finding a writable folder costs a trial file, so a function that is never called does not."""
        from numba.core.caching import FunctionCache, NullCache

        try:
            return FunctionCache(self._function)
        except RuntimeError:  # no cache folder is writable
            return NullCache()

    @property
    def cache_path(self) -> str | None:
        return self._files.cache_path

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self.cache_path is None:
            return None
        with self._files._guard_against_spurious_io_errors():
            return self._files._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._files.save_overload(signature, compiled)


def njit(function: Any, **options: Any) -> Any:
    """As `numba.njit(cache=True)`."""
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = _QuickCache(function)
    return dispatcher


def cfunc(function: Any, signature: Any, **options: Any) -> Any:
    """As `numba.cfunc(cache=True)`."""
    from numba.core.ccallback import CFunc
    from numba.core.sigutils import normalize_signature

    compiled: Any = CFunc(function, normalize_signature(signature), {}, options)
    compiled._cache = _QuickCache(function)
    compiled.compile()
    return compiled
