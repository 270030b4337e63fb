"""Where finished runs are kept while a study goes on, and afterwards."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restartlab.study._names import CellName
from restartlab.study._work import FIELDS, GAIN_BYTES, Rows

_TRACES_IN_MEMORY = 32 * 2**20
_LOOSE_ROWS, _LOOSE_BYTES = 1024, 2**20


class Shelf:
    """Runs by cell, in any order. A run that is added twice counts once.

    A run's trace may be of any length, so past a modest size traces go to a temporary file.
    """

    def __init__(self) -> None:
        self._blocks: dict[CellName, list[tuple[bytes, int, int]]] = {}
        self._loose: list[tuple[CellName, Rows]] = []
        self._loose_bytes = 0
        self._traces = tempfile.SpooledTemporaryFile(_TRACES_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._traces.close)

    def add(self, cell: CellName, rows: Rows) -> None:
        self._loose.append((cell, rows))
        self._loose_bytes += len(rows.heads) + len(rows.traces)
        if len(self._loose) >= _LOOSE_ROWS or self._loose_bytes >= _LOOSE_BYTES:
            self._bind()

    def _bind(self) -> None:
        """Join small additions into blocks. If this is broken off, it may be done again."""
        for cell in {cell for cell, _ in self._loose}:
            heads, traces = map(b"".join, zip(*self._loose_of(cell), strict=True))
            with self._lock:
                at = self._traces.seek(0, os.SEEK_END)
                self._traces.write(traces)
                self._traces.flush()
            self._blocks.setdefault(cell, []).append((heads, at, len(traces)))
        self._loose, self._loose_bytes = [], 0

    def _loose_of(self, cell: CellName) -> list[Rows]:
        return [rows for name, rows in self._loose if name == cell]

    def blocks(self, cell: CellName) -> Iterator[Rows]:
        for heads, at, size in self._blocks.get(cell, ()):
            with self._lock:
                self._traces.seek(at)
                traces = self._traces.read(size)
            yield Rows(heads, traces)
        yield from self._loose_of(cell)

    def _heads(self, cell: CellName) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """All heads as they came, and the place of each run's first, in the order of runs."""
        parts = [block[0] for block in self._blocks.get(cell, ())]
        parts += [rows.heads for rows in self._loose_of(cell)]
        heads = np.frombuffer(b"".join(parts), FIELDS)
        return heads, np.unique(heads["run"], return_index=True)[1]

    def table(self, cell: CellName) -> NDArray[Any]:
        """The heads of a cell's runs, in order, as an array of `FIELDS`."""
        heads, order = self._heads(cell)
        return heads[order]

    def gains(self, cell: CellName) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The traces of a cell's runs, in order, as offsets and rows of (step, loss)."""
        heads, order = self._heads(cell)
        pairs = np.frombuffer(b"".join(rows.traces for rows in self.blocks(cell)), "<f8")
        sizes = heads["gains"].astype(np.int64)
        begins, sizes = (np.cumsum(sizes) - sizes)[order], sizes[order]
        offsets = np.append(0, np.cumsum(sizes))
        chosen = np.arange(offsets[-1]) + np.repeat(begins - offsets[:-1], sizes)
        return offsets, pairs.reshape(-1, 2)[chosen]

    def __reduce__(self) -> tuple[Any, ...]:
        cells = {*self._blocks, *(cell for cell, _ in self._loose)}
        return _refilled, ([(cell, rows) for cell in cells for rows in self.blocks(cell)],)


def _refilled(entries: list[tuple[CellName, Rows]]) -> Shelf:
    shelf = Shelf()
    for entry in entries:
        shelf.add(*entry)
    return shelf


def below(rows: Rows, runs: int) -> Rows:
    """Only the runs whose number is below `runs`."""
    heads = np.frombuffer(rows.heads, FIELDS)
    kept = heads["run"] < runs
    if kept.all():
        return rows
    pairs = np.frombuffer(rows.traces, f"V{GAIN_BYTES}")
    return Rows(heads[kept].tobytes(), pairs[np.repeat(kept, heads["gains"])].tobytes())
