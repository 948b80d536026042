"""The one driver that spreads blocks of work over threads."""

import itertools
import numbers
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from textkin.errors import InputError

_worker = threading.local()


@cache
def _usable_cores() -> int:
    import joblib  # it knows about affinity masks and container quotas

    return int(joblib.cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every usable core, -2 all but one, and so on."""
    if n_jobs is None:
        return _usable_cores()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a whole number other than 0, or None; got {n_jobs!r}")
    return int(n_jobs) if n_jobs > 0 else max(1, _usable_cores() + 1 + int(n_jobs))


def spans(total: int, size: int) -> list[tuple[int, int]]:
    """Cut range(total) into (start, stop) blocks. Keep `size` independent of the thread count."""
    return [(start, min(start + size, total)) for start in range(0, total, size)]


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "textkin")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


def run_blocks[Block, Result](
    work: Callable[[Block], Result], blocks: Iterable[Block], n_jobs: int | None
) -> list[Result]:
    """`work(block)` for each block, in order. Short blocks keep Ctrl-C prompt.

    A call from inside a block runs in that block's thread.
    """
    blocks = list(blocks)
    if len(blocks) < 2 or getattr(_worker, "stop", None) or (threads := thread_count(n_jobs)) == 1:
        return [_unless_stopped(work, block) for block in blocks]
    results: list[Any] = [None] * len(blocks)
    counter, stop = itertools.count(), threading.Event()

    def take_blocks() -> None:
        _worker.stop = stop
        try:
            while not stop.is_set() and (number := next(counter)) < len(blocks):
                results[number] = work(blocks[number])
        except _Stopped:
            pass
        except BaseException:
            stop.set()
            raise
        finally:
            _worker.stop = None

    helpers = [_pool(threads - 1).submit(take_blocks) for _ in range(min(threads, len(blocks)) - 1)]
    try:
        take_blocks()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        stop.set()
    return results


@contextmanager
def in_this_thread() -> Iterator[None]:
    """Start no threads, where the caller is one of many that share the cores."""
    before = getattr(_worker, "stop", None)
    _worker.stop = before or threading.Event()
    try:
        yield
    finally:
        _worker.stop = before


class _Stopped(BaseException):
    """Ends a long outer block early, after Ctrl-C or an error in another thread."""


def _unless_stopped[Block, Result](work: Callable[[Block], Result], block: Block) -> Result:
    stop = getattr(_worker, "stop", None)
    if stop and stop.is_set():
        raise _Stopped
    return work(block)


@cache
def _blas(with_scipys: bool) -> Any:
    """A controller knows only the libraries that were loaded before it, and SciPy brings a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_blas_lock = threading.Lock()
_blas_limits: dict[Any, Any] = {}
_blas_users = 0


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS rounds differently on more threads. The limit is process-wide, so the last caller out lifts it.

    To cover SciPy's routines, import scipy.linalg first.
    """
    from threadpoolctl import OpenBLASController

    # threadpoolctl ignores every thread but the first that set a limit, until that one gives way.
    give_way = OpenBLASController.clear_controlling_thread
    global _blas_users
    with _blas_lock:
        if (blas := _blas("scipy.linalg.blas" in sys.modules)) not in _blas_limits:
            _blas_limits[blas] = blas.limit(limits=1)
            give_way()
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            while _blas_limits and not _blas_users:
                _blas_limits.popitem()[1].restore_original_limits()
                give_way()
