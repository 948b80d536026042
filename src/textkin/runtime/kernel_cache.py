"""Compiled kernels on disk, in place of Numba's cache. It relies on Numba's internals.

Numba's cache watches only a kernel's own file, and numbers its entries in an index that two processes can
write at once. Here each entry is one file, named by a digest of all that its code was made from, and it
appears whole or not at all. So an entry is never out of date, and racing writers write the same thing.
"""

import hashlib
import inspect
import pickle
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

LOADS_WITHOUT_COMPILER = numba.version_info.short <= (0, 68)
"""Setting up the compiler is a fifth of a small command's time. To admit a release, run tests/runtime."""

_CHECKSUM_BYTES = 4
_CONFIG: Any = numba.config  # its attributes are made at import


class KernelCache:
    """What a Numba dispatcher asks of its `_cache`."""

    cache_path = None

    def __init__(self, function: FunctionType, options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The compiler's set-up also supplies the symbols of Numba's runtime.
        if self._options.get("_nrt", True) or not LOADS_WITHOUT_COMPILER:
            context.refresh()
        name = self._name(signature, context.codegen())
        for folder in cache_folders():
            with suppress(OSError):
                stored = (folder / name).read_bytes()
                if stored[:_CHECKSUM_BYTES] == _checksum(entry := stored[_CHECKSUM_BYTES:]) and entry:
                    return CompileResult._rebuild(context, *pickle.loads(entry))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses in this process
            return
        name, entry = self._name(signature, compiled.codegen), dumps(compiled._reduce())
        for folder in cache_folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder) as drafts:
                    (draft := Path(drafts, name)).write_bytes(_checksum(entry) + entry)
                    draft.replace(folder / name)
                return

    def _name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
        own_files = [_file_digest(path) for path in (__file__, Path(__file__).with_name("jit.py"))]
        settings = _CONFIG.BOUNDSCHECK, _CONFIG.OPT, codegen.magic_tuple(), own_files
        options = {
            name: sorted(value) if isinstance(value, set) else value for name, value in self._options.items()
        }
        arguments = list(map(_layout, getattr(signature, "args", signature)))
        parts = function.__qualname__, versions, settings, options, arguments, list(_sources(function, set()))
        return f"{function.__name__}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:32]}.kernel"


def cache_folders() -> list[Path]:
    if _CONFIG.CACHE_DIR:
        return [Path(_CONFIG.CACHE_DIR, "textkin")]
    return [Path(__file__).with_name("__pycache__"), Path(user_cache_dir("textkin", False))]


def _checksum(entry: bytes) -> bytes:
    return zlib.crc32(entry).to_bytes(_CHECKSUM_BYTES)


def _layout(kind: Any) -> Any:
    """The name of a named tuple's type leaves out its fields, which the code finds by position."""
    is_tuple, is_named = isinstance(kind, numba.types.BaseTuple), hasattr(kind, "instance_class")
    if not is_tuple:
        return str(kind)
    names = (kind.instance_class.__module__, str(kind), kind.fields) if is_named else ()
    return *names, list(map(_layout, kind))


def _sources(value: Any, seen: set[int], names: tuple[str, ...] = ()) -> Iterator[Any]:
    """What the compiler reads from a value: the files of our functions and classes, and any constant.

    `names` are those that the code which reaches the value uses, and so the attributes that it may read.
    """
    value = inspect.unwrap(value) if callable(value) else value
    if isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    elif isinstance(value, tuple | list):
        yield [list(_sources(item, seen)) for item in value]
    elif isinstance(value, dict):
        yield from _sources(list(value.items()), seen)
    elif isinstance(value, ModuleType):
        if value.__name__.startswith("textkin"):
            yield from _sources([vars(value).get(name) for name in names], seen)
    elif isinstance(value, FunctionType | type):
        yield value.__module__, value.__qualname__
        if value.__module__.startswith("textkin.") and id(value) not in seen:
            seen.add(id(value))
            yield _file_digest(sys.modules[value.__module__].__file__)
            if isinstance(value, FunctionType):
                names = tuple(_names(value.__code__))
                cells = [cell.cell_contents for cell in value.__closure__ or ()]
                for used in (*cells, value.__defaults__, *map(value.__globals__.get, names)):
                    yield from _sources(used, seen, names)
    elif isinstance(value, int | float | str | bytes | np.generic | numba.types.Type):
        yield repr(value)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _file_digest(path: str | Path) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
