"""One run of a program, which leaves no process behind whatever happens to the caller.

Python raises Ctrl-C and other signals' exceptions in the main thread, between any two of its
instructions. So a thread of its own starts and ends the program, and the caller only holds a lock
for as long as it wants the program to live. The two share nothing but bare locks and simple queues,
which such an exception cannot leave half changed, as it can a `threading.Event`.
"""

import contextlib
import functools
import os
import queue
import subprocess
import tempfile
import threading
import time
import weakref
from _thread import start_new_thread
from collections.abc import Callable
from time import perf_counter
from typing import IO, Any

from restartlab.adapters._process_tree import Tree

TICK = 0.02  # seconds between looks at things that send no word
_IN_MEMORY = 2**16  # bytes of a stream; more goes to disk
_BACKLOG = 4  # chunks that may wait for a slow reader before the program is held up
_LAST_WORDS = 0.5  # seconds to wait for pipes that something out of our reach holds open
_KILL_PATIENCE = 5.0  # a process stuck in the kernel outlasts even SIGKILL

Chunk = tuple[int, bytes]


def _spool() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(_IN_MEMORY)


def _close_all(files: list[IO[bytes]]) -> None:
    for file in files:
        file.close()


class Process:
    """A program, its spooled output, and the order to stop it.

    Attributes:
        returncode: Its exit code, once it has gone.
        signalled: Whether we stopped it, in which case its exit code says nothing.
    """

    def __init__(self, argv: list[str], grace: float, listen: bool, **options: Any) -> None:
        self._start = functools.partial(Tree, argv, **options)
        self._grace = grace
        self._listen = listen
        self._wanted, self._busy, self._writing = (threading.Lock() for _ in range(3))
        self._orders: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._news: queue.SimpleQueue[Chunk | None] = queue.SimpleQueue()
        self._closed: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._stop_asked = False
        self._over = False
        self._error: BaseException | None = None
        self._spools = [_spool(), _spool()]
        weakref.finalize(self, _close_all, self._spools)
        self.returncode: int | None = None
        self.signalled = False

    def run(self, follow: Callable[[Chunk | None], float]) -> None:
        """Run the program, and return only when it and its descendants have gone.

        `follow` is called with each chunk of output as (stream, bytes), if we listen, and with None
        when the seconds that it last returned have passed.
        """
        try:
            with self._wanted:
                start_new_thread(self._supervise, ())
                wait = follow(None)
                while True:
                    try:
                        chunk = self._news.get(timeout=max(0.0, min(wait, TICK)))
                        if chunk is None:
                            break
                    except queue.Empty:
                        chunk = None
                    wait = follow(chunk)
        finally:
            self._await_end()
        if self._error is not None:
            raise self._error

    def stop(self) -> None:
        """Ask for the program to be ended."""
        if not self._stop_asked:
            self._stop_asked = True
            self._orders.put(None)

    def read(self, stream: int, last: int | None = None) -> bytes:
        """All that was written to stdout (0) or stderr (1), or its `last` bytes."""
        spool = self._spools[stream]
        with self._writing:
            size = spool.seek(0, os.SEEK_END)
            spool.seek(0 if last is None else max(0, size - last))
            return spool.read()

    def _await_end(self) -> None:
        try:
            self._orders.put(None)
            with self._busy:
                pass
        except BaseException:  # a second Ctrl-C takes away the grace, and still waits
            self._grace = 0
            self._await_end()
            raise

    def _supervise(self) -> None:
        with self._busy:
            try:
                if self._wanted.locked():
                    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
                    with contextlib.closing(self._start(bufsize=0, **pipes)) as tree:
                        self._attend(tree)
            except BaseException as error:
                self._error = error
            finally:
                self._over = True
                self._news.put(None)

    def _attend(self, tree: Tree) -> None:
        root: Any = tree.root
        try:
            start_new_thread(self._pump, (0, root.stdout))
            start_new_thread(self._pump, (1, root.stderr))
            start_new_thread(self._reap, (root,))
            while self.returncode is None and self._wanted.locked() and not self._stop_asked:
                with contextlib.suppress(queue.Empty):
                    self._orders.get(timeout=TICK)
        finally:
            self.signalled = root.returncode is None
            # The usual end, a clean exit, is spared the search for descendants.
            open_pipes = 2 if self.signalled else self._pipes_left(2, 0.002)
            if open_pipes or tree.may_live():
                self._end(tree)
        self._pipes_left(open_pipes, _LAST_WORDS)
        self.returncode = root.returncode

    def _end(self, tree: Tree) -> None:
        began = perf_counter()
        tree.survey()
        tree.stop(force=False)
        pause = 0.0002
        while tree.root.returncode is None or tree.may_live():
            if perf_counter() > began + self._grace + _KILL_PATIENCE:
                return
            # Orphans that have died stay in their group until reaped, which may be never.
            if pause > 0.001 and not tree.survey() and tree.root.returncode is not None:
                return
            if perf_counter() >= began + self._grace:
                tree.survey()
                tree.stop(force=True)
            time.sleep(pause)
            pause = min(2 * pause, TICK)

    def _reap(self, root: "subprocess.Popen[bytes]") -> None:
        self.returncode = root.wait()  # with a timeout, `wait` would poll, and be late
        self._orders.put(None)

    def _pump(self, stream: int, pipe: IO[bytes]) -> None:
        try:
            with pipe:
                while (data := pipe.read(2**16)) and not self._over:
                    with self._writing:
                        self._spools[stream].write(data)
                    if self._listen and self._wanted.locked():
                        self._news.put((stream, data))
                        while self._held_up():
                            time.sleep(0.001)
        except BaseException as error:  # such as a full disk
            self._error = error
            self.stop()
        finally:
            self._closed.put(None)

    def _held_up(self) -> bool:
        running = self.returncode is None and self._wanted.locked()
        return running and self._news.qsize() > _BACKLOG

    def _pipes_left(self, pipes: int, seconds: float) -> int:
        """Wait for that many pipes to close, and say how many did not."""
        deadline = perf_counter() + seconds
        with contextlib.suppress(queue.Empty):
            while pipes:
                self._closed.get(timeout=max(0.0, deadline - perf_counter()))
                pipes -= 1
        return pipes
