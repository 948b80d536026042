"""The connection to a Dask cluster. No other module imports Dask.

Nothing is scattered: every value on a worker is the result of a task, so Dask can rebuild it if that
worker is lost.
"""

import logging
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from typing import Any

from textkin.errors import InputError
from textkin.runtime.threads import in_this_thread

log = logging.getLogger("textkin")

Future = Any

_CONNECT_SECONDS = 4
_FAN_IN = 8


class Workers:
    def __init__(self, client: Any) -> None:
        self.client, self.address = client, client.scheduler.address
        with self._explaining():
            threads = sum(client.nthreads().values())
            versions = client.run(version, "textkin", on_error="return")
        for worker, found in versions.items():
            if found != version("textkin") and not isinstance(found, OSError):  # that one has just left
                has = f"textkin {found}" if isinstance(found, str) else "no textkin"
                raise InputError(f"the worker {worker} has {has}; install textkin {version('textkin')} there")
        if not threads:
            log.warning("The scheduler at %s has no workers yet; waiting for one.", self.address)
        self._ahead = max(16, 2 * threads)

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future:
        """Start `work(*arguments)`, where futures stand for their results. The rest is copied at once."""
        import cloudpickle
        import distributed

        futures = {i: value for i, value in enumerate(arguments) if isinstance(value, distributed.Future)}
        plain = [None if i in futures else value for i, value in enumerate(arguments)]
        call = cloudpickle.dumps((work, plain, list(futures)))
        name = getattr(work, "__name__", "work").strip("_<>")
        with self._explaining():
            return self.client.submit(_run, call, *futures.values(), key=f"{name}-{os.urandom(16).hex()}")

    def share(self, value: Any) -> Future:
        """A value that many tasks need. It travels to each worker once."""
        return self.submit(_shared, value)

    def combine(self, merge: Callable[..., Any], futures: list[Future]) -> Future:
        """`merge(*values)` as a tree, in order, so that no task holds more than a few values."""
        while len(futures) > 1:
            futures = [self.submit(merge, *futures[i : i + _FAN_IN]) for i in range(0, len(futures), _FAN_IN)]
        return futures[0]

    def result(self, future: Future) -> Any:
        with self._explaining():
            return future.result()

    def results(self, futures: Iterable[Future]) -> Iterator[Any]:
        """In order. A generator is drawn on only far enough ahead to keep the workers busy."""
        waiting: deque[Future] = deque()
        for future in futures:
            waiting.append(future)
            if len(waiting) > self._ahead:
                yield self.result(waiting.popleft())
        while waiting:
            yield self.result(waiting.popleft())

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        try:
            yield
        except KilledWorker as error:
            raise InputError(
                f"one task ended several workers, last {error.last_worker.address}; they may need more memory"
            ) from error
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise InputError(f"the scheduler at {self.address} was lost, or cancelled the job") from error


@contextmanager
def connect(client: Any) -> Iterator[Workers]:
    """`client` is a scheduler's address, or a Dask client, which is left open."""
    if isinstance(client, Workers):
        yield client
        return
    try:
        import dask
        from distributed import Client
    except ImportError as error:
        raise InputError('a cluster needs Dask; in a clone of textkin, run: pip install ".[dask]"') from error
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}))
        if isinstance(client, str) and client.strip():  # given no address, Dask starts a local cluster
            try:
                client = Client(client.strip(), timeout=_CONNECT_SECONDS, set_as_default=False)
            except Exception as error:  # its type depends on what is wrong, and on what answers
                raise InputError(
                    f"no Dask scheduler answers at {client!r:.80}; check that one runs, and that the "
                    "address has the form tcp://HOST:8786"
                ) from error
            stack.callback(client.close)
        elif not isinstance(client, Client) or client.asynchronous or client.status != "running":
            raise InputError(f"expected a scheduler's address or an open Dask client; got {client!r:.60}")
        yield Workers(client)


def silence_dask() -> None:
    """Dask sets its loggers' levels as it is imported."""
    with suppress(ImportError):
        import distributed  # noqa: F401
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def _run(call: bytes, *results: Any) -> Any:
    work, arguments, positions = pickle.loads(call)
    for position, result in zip(positions, results, strict=True):
        arguments[position] = result
    with in_this_thread():  # a worker runs a task on each of its threads
        return work(*arguments)


def _shared(value: Any) -> Any:
    return value
