"""Settings for a process that is textkin's alone. They shorten its start and its end; a library may not make them."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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


@contextmanager
def own_process() -> Iterator[None]:
    """Enter before NumPy is imported, and leave by SystemExit."""
    # Imports leave a million lasting objects, and sweeping them is a fifth of a small run.
    gc.set_threshold(2_000_000)
    # We run BLAS on one thread, and its idle ones would spin on our cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.meta_path.insert(0, _OnFirstUse)
    # Python gives None for a closed stream, and `print` would then put the remarks amid the table.
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    sys.stdout = sys.stdout or open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115  # writes fail
    status: Any = 1
    atexit.register(lambda: _leave_failed() if status else _leave_now())  # after every later handler
    try:
        yield
    except SystemExit as request:
        status = request.code
        raise


def _leave_failed() -> None:
    gc.freeze()
    with suppress(OSError):  # Python would report a full disk again, and change the status to 120.
        sys.stdout.close()


def _leave_now() -> None:
    """Threads are joined and files closed by now, and taking the modules apart is a tenth of a small run."""
    with suppress(OSError, ValueError, AttributeError):  # the usual exit then reports the stream
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)
