"""Starting worker processes, talking to them, and leaving none behind."""

import contextlib
import ctypes
import multiprocessing
import os
import pickle
import re
import signal
import sys
import threading
from multiprocessing.connection import Connection, wait
from pathlib import Path
from time import perf_counter
from typing import Any

import attrs

from restartlab._race.worker import READY, Job, Task, dumps_by_value, serve, unsendable
from restartlab.limit import Predicate

_MOST_ON_WINDOWS = 60  # it waits on no more pipes than this at once
_OMP_PAUSE_HARD = 2

# A worker learns that the caller has died when its lifeline closes, so no fork may keep a copy.
_callers_ends: set[Connection] = set()
_starting = threading.Lock()


def _drop_callers_ends() -> None:
    global _starting
    _starting = threading.Lock()
    while _callers_ends:
        _callers_ends.pop().close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_drop_callers_ends)


def start_method() -> str:
    """The method that the user chose, if any; else fork where it is safe, as it is the quickest."""
    default = multiprocessing.get_all_start_methods()[0]
    # The default comes to look chosen as soon as anything has used it.
    chosen = multiprocessing.get_start_method(allow_none=True) or default
    return "fork" if sys.platform == "linux" and chosen == default else chosen


def _retire_openmp_threads() -> None:
    """GNU OpenMP, as in scikit-learn, would wait for ever in a fork for threads that it had."""
    with contextlib.suppress(OSError, AttributeError):
        if len(os.listdir("/proc/self/task")) > 1:
            maps = Path("/proc/self/maps").read_bytes()
            for path in set(re.findall(rb" (/[^\n]*/libgomp[^/\n]*)\n", maps)):
                ctypes.CDLL(os.fsdecode(path)).omp_pause_resource_all(_OMP_PAUSE_HARD)


class Worker:
    """A worker process, as the caller sees it."""

    def __init__(self, until: Predicate | None) -> None:
        self.until = until
        self.ready = False
        self.task: Task | None = None
        self.began = 0.0
        self.stopping = False
        self.garbled = False  # Ctrl-C came in the middle of a message
        self.process: Any = None
        self.ends: list[Any] = []

    @property
    def line(self) -> Connection:
        return self.ends[0]  # type: ignore[no-any-return]

    def start(self, context: Any, job: Job | None) -> None:
        with _starting:
            line, far_line = context.Pipe()
            far_lifeline, lifeline = context.Pipe(duplex=False)
            self.ends = [line, lifeline]
            _callers_ends.update(self.ends)
            with far_line, far_lifeline:
                arguments = (far_line, far_lifeline, job, self.until)
                self.process = context.Process(target=serve, args=arguments, name="restartlab")
                self.process.start()

    def send(self, message: bytes) -> None:
        with contextlib.suppress(OSError):  # its death is noticed when it is next listened to
            self.line.send_bytes(message)

    def receive(self) -> Any:
        """Its next message, or None if it has died."""
        try:
            self.garbled = True
            pickled = self.line.recv_bytes()
            self.garbled = False
        except (EOFError, OSError):
            return None
        try:
            return pickle.loads(pickled)
        except Exception as error:
            self.garbled = True
            raise unsendable("the searcher's candidate", error) from error

    def interrupt(self) -> None:
        if sys.platform == "win32":
            self.ends[1].close()
        else:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.process.pid, signal.SIGINT)

    def kill(self) -> None:
        if self.process is not None and self.process.pid is not None:
            if sys.platform != "win32":
                # It may have no group yet, and macOS refuses to signal one of zombies.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()

    def bury(self) -> int | None:
        """Wait for it to be gone, once it is killed, and give its exit code."""
        with _starting:
            _callers_ends.difference_update(self.ends)
            for end in self.ends:
                end.close()
        process, self.process = self.process, None
        if process is None or process.pid is None:
            return None
        process.join()
        return process.exitcode  # type: ignore[no-any-return]


class Crew:
    """The workers of one run."""

    def __init__(self, job: Job, given_problem: Any, size: int) -> None:
        if sys.platform == "win32" and size > _MOST_ON_WINDOWS:
            raise ValueError(f"workers must be at most {_MOST_ON_WINDOWS} on Windows, not {size}")
        self.workers: list[Worker] = []
        self.size = size
        self._context = multiprocessing.get_context(start_method())
        self._forks = self._context.get_start_method() == "fork"
        self._job = job
        self._pickled_job = b"" if self._forks else _pickled(job._replace(problem=given_problem))

    def hire(self) -> None:
        """Start a worker, which may begin while the next is forked; or spawn them all at once."""
        if self._forks:
            if not self.workers:
                _retire_openmp_threads()
            self._start(None)
            return
        for worker in [self._start(None) for _ in range(self.size)]:
            worker.send(self._pickled_job)

    def _start(self, until: Predicate | None) -> Worker:
        worker = Worker(until)
        self.workers.append(worker)
        worker.start(self._context, self._job if self._forks else None)
        return worker

    def assign(self, worker: Worker, task: Task) -> None:
        limit, message = task.limit, None
        if limit.until is None or limit.until is not worker.until:
            try:
                plain = self._forks or limit.until is None
                message = pickle.dumps(task) if plain else dumps_by_value(task)
            except Exception as error:
                if not self._forks:
                    raise unsendable("the policy's until", error) from error
                # A closure made since the worker was forked reaches only a new fork.
                self.dismiss(worker)
                worker = self._start(limit.until)
                worker.ready = worker.receive() == READY
        if message is None:
            bare = attrs.evolve(limit, until=None)
            message = pickle.dumps(task._replace(limit=bare, inherits_until=True))
        worker.task, worker.began = task, perf_counter()
        worker.send(message)

    def with_news(self, seconds: float) -> list[Worker]:
        """The workers that have sent something, or died."""
        lines = wait([worker.line for worker in self.workers], seconds)
        if not lines and seconds:
            for worker in self.workers:
                if worker.process.exitcode is not None:
                    worker.kill()  # a fork of its own is holding its line open
        return [worker for worker in self.workers if worker.line in lines]

    def dismiss(self, worker: Worker) -> int | None:
        worker.kill()
        code = worker.bury()
        self.workers.remove(worker)
        return code

    def disband(self) -> None:
        for worker in self.workers:
            worker.kill()
        while self.workers:
            self.workers[-1].bury()
            self.workers.pop()


def _pickled(job: Job) -> bytes:
    try:
        return dumps_by_value(job)
    except Exception as error:
        what = "the problem"
        try:
            dumps_by_value(job.searcher)
        except Exception:
            what = "the searcher"
        raise unsendable(what, error) from error
