"""Ctrl-C and SIGTERM for a command, which must not wait for a long call into compiled code to return."""

import os
import shutil
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

_BY_SIGNAL = 128
INTERRUPTED = _BY_SIGNAL + signal.SIGINT
"""The exit status that shells give to Ctrl-C."""

drafts: set[Path] = set()
"""Unfinished files and folders, which an abrupt exit removes."""

_SECONDS_TO_UNWIND = 0.25
_SHOW_CURSOR = b"\x1b[?25h\n"  # a progress bar hides it


def exit_soon_after_interrupt() -> None:
    """End the process from a thread, unless an exception does so first. Call it in the main thread."""
    for ending in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
        if signal.getsignal(ending) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(ending, lambda number, _: sys.exit(_BY_SIGNAL + number))
    # Python runs signal handlers only between bytecodes, but writes to this socket at once.
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    threading.Thread(target=_watch, args=(reader,), daemon=True).start()


def _watch(signals: socket.socket) -> None:
    while signal.Signals(number := signals.recv(1)[0]).name not in ("SIGINT", "SIGTERM", "SIGHUP"):
        pass
    time.sleep(_SECONDS_TO_UNWIND)
    for draft in list(drafts):
        with suppress(OSError):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)
    os._exit(_BY_SIGNAL + number)
