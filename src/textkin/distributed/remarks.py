"""Carry what a task logs back to the user."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("textkin")


class _Recorder(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.thread, self.remarks = threading.get_ident(), list[tuple[int, str]]()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self.thread:
            self.remarks.append((record.levelno, record.getMessage()))


@contextmanager
def recording() -> Iterator[list[tuple[int, str]]]:
    """The level and text of each remark that this thread makes."""
    recorder = _Recorder()
    log.setLevel(min(log.getEffectiveLevel(), logging.INFO))  # it stays, as other tasks may be recording
    log.addHandler(recorder)
    try:
        yield recorder.remarks
    finally:
        log.removeHandler(recorder)
