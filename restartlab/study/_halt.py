"""Breaking off the runs in workers that Ctrl-C does not reach, as if it did."""

import contextlib
import ctypes
import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator

_lock = threading.Lock()
_busy: dict[int, str] = {}  # the token of the study that each thread works for
_halted: set[str] = set()


class Halted(BaseException):
    """Raised in a run, at most once, when a study has stopped."""


@contextlib.contextmanager
def haltable(token: str) -> Iterator[None]:
    thread = threading.get_ident()
    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGURG, _on_signal)
    try:
        with _lock:
            if token in _halted:
                raise Halted
            _busy[thread] = token
        yield
    finally:
        with _lock:
            _busy.pop(thread, None)


def _on_signal(*_: object) -> None:
    if _busy.pop(threading.get_ident(), None):
        raise Halted


def halt_threads(token: str) -> None:
    """Halt each thread of this process that works under `token`, now or later."""
    with _lock:
        _halted.add(token)
        for thread in [thread for thread, own in _busy.items() if own == token]:
            del _busy[thread]
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread), ctypes.py_object(Halted)
            )


def halt_processes(ids: Iterable[int]) -> None:
    """Halt those that are making runs. By default SIGURG is ignored, so the rest go on."""
    if sys.platform != "win32":
        for each in ids:
            with contextlib.suppress(OSError):
                os.kill(each, signal.SIGURG)
