"""The runs that a store has not yet committed, in a file beside it.

A commit takes longer than many a run, so the store commits about once a second. Meanwhile each run
is appended here, with one system call, and so outlives a process that is killed.
"""

import contextlib
import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from restartlab.study._work import Rows

Entry = tuple[tuple[int, int], Rows]  # the ids of a problem and a policy, and their runs

_CHECKSUM = struct.Struct("<I")
_FRAME = struct.Struct("<IIQQ")


class Recent:
    """`token` is the store's own, so that what another store left under this name is not read."""

    def __init__(self, store: Path, token: int) -> None:
        self._path = store.with_name(store.name + "-recent")
        self._token = token
        self._file: io.FileIO | None = None

    def read(self) -> Iterator[Entry]:
        """Every entry before the first that was cut short."""
        data = b""
        with contextlib.suppress(FileNotFoundError):
            data = self._path.read_bytes()
        at = 0
        while (body := at + _CHECKSUM.size + _FRAME.size) <= len(data):
            problem, policy, heads, traces = _FRAME.unpack_from(data, at + _CHECKSUM.size)
            end = body + heads + traces
            checksum = zlib.crc32(data[at + _CHECKSUM.size : end], self._token)
            if (checksum,) != _CHECKSUM.unpack_from(data, at):
                return
            yield (problem, policy), Rows(data[body : body + heads], data[body + heads : end])
            at = end

    def append(self, ids: tuple[int, int], rows: Rows) -> bool:
        """Return whether all of it was written."""
        entry = _FRAME.pack(*ids, len(rows.heads), len(rows.traces)) + rows.heads + rows.traces
        entry = _CHECKSUM.pack(zlib.crc32(entry, self._token)) + entry
        try:
            self._file = self._file or io.FileIO(self._path, "a")
            return self._file.write(entry) == len(entry)
        except OSError:
            return False

    def close(self) -> None:
        if self._file is not None:
            file, self._file = self._file, None
            with contextlib.suppress(OSError):  # a network disk reports a failed write here
                file.close()

    def clear(self) -> None:
        self.close()
        with contextlib.suppress(OSError):  # entries that are read again change nothing
            self._path.unlink()
