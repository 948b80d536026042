"""Settings for a process that is textkin's alone. They shorten its start and its end; a library may not make them."""

import atexit
import gc
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader
from typing import Any

# SciPy imports every name in NumPy, and so runs these, which nothing here uses.
_SELDOM_USED = ("numpy.f2py", "numpy.testing")


class _OnFirstUse:
    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _SELDOM_USED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def prepare_process() -> None:
    """Call before NumPy is imported."""
    # Imports leave a million lasting objects, and sweeping them is a fifth of a small run.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    # We run BLAS on one thread, and its idle ones would spin on our cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.meta_path.insert(0, _OnFirstUse)
