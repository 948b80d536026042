"""Progress of long runs: a bar on a terminal, an occasional logged line elsewhere."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 5

log = logging.getLogger("textkin")


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` steps."""
    if (
        threading.current_thread() is threading.main_thread()
        and sys.stderr is not None
        and sys.stderr.isatty()
    ):
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=total)
            yield lambda: bar.advance(task)
        return
    done, last_line = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, last_line
        done += 1
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES and done < total:
            log.info("%s: %d of %d steps done.", title, done, total)
            last_line = time.monotonic()

    yield advance
