"""Every attempt of a run, kept in columns."""

import struct
from array import array
from collections import Counter
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from restartlab.attempt import Attempt, Gains, Outcome, attempt_of, plain

OUTCOMES = tuple(Outcome)
_CODES = {outcome: code for code, outcome in enumerate(OUTCOMES)}
_COLUMNS = ("index", "steps", "evaluations", "seconds", "loss", "outcome", "gains_end")
_ROW = struct.Struct(f"{len(_COLUMNS)}d")


class Ledger(Sequence[Attempt]):
    """The attempts of a run, in the order in which they stopped.

    It reads as a sequence of :class:`~restartlab.Attempt`, each made when it is asked for, and
    holds 56 bytes an attempt and 16 a gain.
    """

    __slots__ = ("_gains", "_table")

    def __init__(self) -> None:
        self._table = array("d")
        self._gains = array("d")

    def append(
        self,
        index: int,
        steps: float,
        evaluations: int,
        seconds: float,
        loss: float,
        outcome: Outcome,
        gains: Gains,
    ) -> None:
        """Add a row. One call writes all its columns, so Ctrl-C cannot leave half of it.

        :meta private:
        """
        end = (len(self._gains) >> 1) + (len(gains.packed) >> 4)
        row = _ROW.pack(index, steps, evaluations, seconds, loss, _CODES[outcome], end)
        self._gains.frombytes(gains.packed)
        self._table.frombytes(row)

    def __len__(self) -> int:
        return len(self._table) // len(_COLUMNS)

    @overload
    def __getitem__(self, row: int) -> Attempt: ...
    @overload
    def __getitem__(self, row: slice) -> list[Attempt]: ...
    def __getitem__(self, row: int | slice) -> Attempt | list[Attempt]:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        at = range(0, len(self._table), len(_COLUMNS))[row]
        index, steps, evaluations, seconds, loss, code, end = self._table[at : at + len(_COLUMNS)]
        begin = int(self._table[at - 1]) if at else 0
        return attempt_of(
            int(index),
            plain(steps),
            int(evaluations),
            seconds,
            loss,
            OUTCOMES[int(code)],
            Gains(self._gains[2 * begin : 2 * int(end)].tobytes()),
        )

    def _floats(self, name: str) -> NDArray[np.float64]:
        return np.frombuffer(self._table[_COLUMNS.index(name) :: len(_COLUMNS)])

    def column(self, name: str) -> NDArray[Any]:
        """One of ``index``, ``steps``, ``evaluations``, ``seconds``, ``loss`` and ``outcome``."""
        if name not in _COLUMNS[:-1]:
            raise ValueError(f"no column {name!r}; there are {', '.join(_COLUMNS[:-1])}")
        values = self._floats(name)
        if name == "outcome":
            return np.array(OUTCOMES, dtype=object)[values.astype(np.intp)]
        return values.astype(np.int64) if name in ("index", "evaluations") else values

    def gain_columns(self) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
        """All gains as (offsets, at, value): row i has those in ``offsets[i]:offsets[i + 1]``."""
        offsets = np.append(0, self._floats("gains_end")).astype(np.int64)
        end = 2 * int(offsets[-1])
        return offsets, np.frombuffer(self._gains[:end:2]), np.frombuffer(self._gains[1:end:2])

    def outcomes(self) -> Counter[Outcome]:
        """How many attempts had each outcome."""
        counts = np.bincount(self._floats("outcome").astype(np.intp))
        return Counter({OUTCOMES[code]: int(n) for code, n in enumerate(counts) if n})

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Sequence) else NotImplemented

    def __repr__(self) -> str:
        return f"<ledger of {len(self):,} attempts>"
