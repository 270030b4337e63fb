"""What comes of one attempt, as plain values."""

import enum
import functools
import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import attrs


class Outcome(enum.StrEnum):
    """Why an attempt stopped."""

    SOLVED = "solved"
    """Its loss reached the target."""
    CUT_OFF = "cut off"
    """It reached its cutoff or the end of the budget, or another worker won."""
    STALLED = "stalled"
    """A stall rule or an ``until`` predicate stopped it."""
    ENDED = "ended"
    """It gave up by itself, so it would never have succeeded."""
    UNSOLVABLE = "unsolvable"
    """It proved that no solution exists. This ends the run."""
    FAILED = "failed"
    """An error or Ctrl-C broke it off. This ends the run."""

    @property
    def censored(self) -> bool:
        """Whether we stopped it, so that it might have gone on to succeed."""
        return self in (Outcome.CUT_OFF, Outcome.STALLED, Outcome.FAILED)


# Looking a member up on an enum is slow enough to show in the cost of an attempt.
_SOLVED, _STALLED, _CUT_OFF = Outcome.SOLVED, Outcome.STALLED, Outcome.CUT_OFF


def outcome_at_limit(
    steps: float, loss: float, cutoff: float, target: float, stalled: bool
) -> Outcome:
    """The outcome of an attempt that obeyed its limit. `target` is NaN where there is none."""
    if loss <= target:
        return _SOLVED
    return _STALLED if stalled and steps < cutoff else _CUT_OFF


def plain(steps: float) -> float:
    """A count of steps as an int where it is whole."""
    return int(steps) if steps % 1 == 0 else steps


@attrs.frozen
class Cost:
    """What was spent. Steps are whole, except where a step is a second."""

    steps: float = 0
    evaluations: int = 0
    seconds: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.steps + other.steps,
            self.evaluations + other.evaluations,
            self.seconds + other.seconds,
        )

    def __str__(self) -> str:
        steps = f"{self.steps:,}" if self.steps % 1 == 0 else f"{self.steps:,.3f}"
        evaluations = f", {self.evaluations:,} evaluations" if self.evaluations else ""
        return f"{steps} steps{evaluations}, {self.seconds:.3g} s"


class Gains(Sequence[tuple[float, float]]):
    """The falls of an attempt's best loss: a read-only sequence of (step, loss).

    Args:
        pairs: The (step, loss) pairs, or the same as bytes of native doubles.

    >>> Gains([(1, 5.0), (4, 2.5)])[-1]
    (4, 2.5)
    """

    __slots__ = ("packed",)

    def __init__(self, pairs: bytes | Iterable[tuple[float, float]] = b"") -> None:
        if not isinstance(pairs, bytes):
            pairs = array("d", [x for step, loss in pairs for x in (step, loss)]).tobytes()
        self.packed = pairs

    def __len__(self) -> int:
        return len(self.packed) // 16

    @overload
    def __getitem__(self, index: int) -> tuple[float, float]: ...
    @overload
    def __getitem__(self, index: slice) -> "Gains": ...
    def __getitem__(self, index: int | slice) -> "tuple[float, float] | Gains":
        if isinstance(index, slice):
            return Gains(list(self)[index])
        flat = memoryview(self.packed).cast("d")
        return plain(flat[2 * index]), flat[2 * index + 1]

    def __iter__(self) -> Iterator[tuple[float, float]]:
        flat = array("d", self.packed)
        return zip(map(plain, flat[::2]), flat[1::2], strict=True)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Sequence) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"Gains({list(self)})"


NO_GAINS = Gains()


class Deferred(functools.partial[Any]):
    """A candidate that is built, as ``function(*args)``, only if the run keeps it."""

    __slots__ = ()


def built(candidate: Any) -> Any:
    return candidate() if isinstance(candidate, Deferred) else candidate


@attrs.define(on_setattr=attrs.setters.NO_OP)
class Report:
    """What a searcher says of the attempt that it has just made.

    Attributes:
        steps: The steps that it really spent, overshoot included.
        outcome: Why it stopped.
        loss: The lowest loss that it saw; infinite if it saw none.
        best: The candidate with that loss, which the searcher must not change afterwards, or a
            :class:`Deferred` that builds it.
        evaluations: The candidates that it scored.
        gains: Each fall of its best loss, as (step, loss).
        extrapolated: Whether a replay ran past the end of its recording.
    """

    steps: float
    outcome: Outcome
    loss: float = math.inf
    best: Any = None
    evaluations: int = 0
    gains: Sequence[tuple[float, float]] = NO_GAINS
    extrapolated: bool = False


@attrs.frozen
class Attempt:
    """One row of a run's ledger, which is also what the policy is sent.

    Attributes:
        index: Its place in the run, from 0. With the run's seed, this fixes its randomness.
        cost: What it spent.
        loss: Its best loss; infinite if it reported none.
        outcome: Why it stopped.
        gains: Each fall of its best loss, as (step, loss).
    """

    index: int
    cost: Cost
    loss: float
    outcome: Outcome
    gains: Sequence[tuple[float, float]] = NO_GAINS


def _thawed(frozen: type) -> Any:
    """A subclass whose fields can be assigned, and whose instances can then become `frozen`."""
    undone = {name: getattr(object, name) for name in ("__init__", "__setattr__", "__delattr__")}
    return type(frozen.__name__, (frozen,), {"__slots__": (), **undone})


_ThawedCost, _ThawedAttempt = _thawed(Cost), _thawed(Attempt)


def attempt_of(
    index: int,
    steps: float,
    evaluations: int,
    seconds: float,
    loss: float,
    outcome: Outcome,
    gains: Gains,
) -> Attempt:
    """The attempt in a ledger's row, made four times as fast as by frozen constructors."""
    cost = _ThawedCost()
    cost.steps, cost.evaluations, cost.seconds = steps, evaluations, seconds
    cost.__class__ = Cost
    attempt = _ThawedAttempt()
    attempt.index, attempt.cost, attempt.loss = index, cost, loss
    attempt.outcome, attempt.gains = outcome, gains
    attempt.__class__ = Attempt
    return attempt  # type: ignore[no-any-return]
