"""Following a limit from Python, one step at a time."""

import copy
import math
from array import array
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from restartlab.attempt import Deferred, Gains, Outcome, Report, outcome_at_limit
from restartlab.budget import STEPS_TO_FIRST_EVALUATION
from restartlab.limit import CUTOFF, TARGET, Limit, Progress, fresh_rules, stop_step
from restartlab.problem import Problem
from restartlab.start import Start

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})


def snapshot(candidate: Any) -> Any:
    """A copy that the searcher's later changes cannot reach. Flat ones skip the slow deepcopy."""
    kind = type(candidate)
    if kind in _ATOMS:
        return candidate
    if kind is np.ndarray and not candidate.dtype.hasobject:
        return candidate.copy()
    if (kind is list or kind is tuple) and _ATOMS.issuperset(map(type, candidate)):
        return candidate[:]
    if isinstance(candidate, Deferred):
        return candidate
    try:
        return copy.deepcopy(candidate)
    except TypeError as error:
        error.add_note(
            f"Each new best is copied, and this {kind.__name__} cannot be: report plain data, "
            "or a restartlab.Deferred that builds it."
        )
        raise


def counted(problem: Problem, count: list[int]) -> Problem:
    """The problem, adding 1 to ``count[0]`` at each call of its `evaluate`."""
    score = problem.evaluate

    def evaluate(candidate: Any) -> float:
        count[0] += 1
        return score(candidate)

    return StandIn(problem, evaluate)  # type: ignore[return-value]


class StandIn:
    """Passes for a problem in every way, but has an `evaluate` of its own."""

    def __init__(self, problem: Problem, evaluate: Callable[[Any], float]) -> None:
        self.evaluate = evaluate
        self.__wrapped__ = problem

    def __deepcopy__(self, memo: object) -> "StandIn":
        return self  # a tool that copies its problem must still be counted

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that isinstance sees the user's own class
        return type(self.__wrapped__)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.__wrapped__.__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


class Tracker:
    """Keeps the books of one attempt for a searcher that is written in Python.

    It counts steps and evaluations, copies each new best, and says when to stop::

        def attempt(self, problem, limit, start):
            tracker = Tracker(problem, limit, start)
            while True:
                x = start.rng.normal(size=8)
                if tracker.step(tracker.problem.evaluate(x), x):
                    return tracker.report()

    Attributes:
        problem: The problem, with the calls of its ``evaluate`` counted.
        steps: The steps so far.
        loss: The best loss so far.
        best: A copy of the candidate that had it.
        stop: The step at which the attempt will stop, unless it gains before then.
    """

    __slots__ = (
        "_asked",
        "_count",
        "_deadline",
        "_gains",
        "_index",
        "_limit",
        "_more_to_check",
        "_rules",
        "best",
        "loss",
        "problem",
        "steps",
        "stop",
    )

    def __init__(self, problem: Problem, limit: Limit, start: Start) -> None:
        self._count = [0]
        self._limit = limit
        self._index = start.index
        self._rules = fresh_rules(limit, problem.target)
        self._gains = array("d")
        self._asked = False
        self._deadline = None if limit.seconds is None else perf_counter() + limit.seconds
        self._more_to_check = bool(limit.seconds or limit.evaluations or limit.until is not None)
        self.problem = counted(problem, self._count)
        self.steps: float = 0
        self.loss = math.inf
        self.best: Any = None
        self.stop = stop_step(self._rules, 0, math.inf)
        start.salvage = self.report

    @property
    def evaluations(self) -> int:
        """The evaluations so far. Add to it any that did not go through :attr:`problem`."""
        return self._count[0]

    @evaluations.setter
    def evaluations(self, count: int) -> None:
        self._count[0] = count

    def step(self, loss: float, candidate: Any = None, steps: float = 1) -> bool:
        """Record a step, or several, that saw `loss`. Return True if the attempt must stop."""
        self.steps += steps
        if loss < self.loss:
            loss = float(loss)
            self.best = snapshot(candidate)
            self.loss = loss
            self._gains.extend((self.steps, loss))
            self.stop = stop_step(self._rules, self.steps, loss)
        if self._more_to_check and self._other_limit_reached(candidate):
            return True
        return self.steps >= self.stop

    def _other_limit_reached(self, state: Any) -> bool:
        limit, evaluations = self._limit, self._count[0]
        if limit.until is not None:
            progress = Progress(self._index, self.steps, evaluations, self.loss, state)
            self._asked = bool(limit.until(progress))
        return (
            self._asked
            or (limit.evaluations is not None and self._evaluations_spent(limit.evaluations))
            or (self._deadline is not None and perf_counter() >= self._deadline)
        )

    def _evaluations_spent(self, most: int) -> bool:
        if self._count[0]:
            return self._count[0] >= most
        # Nothing else might ever stop this attempt, and the runner must get to refuse the budget.
        unbounded = self._limit.steps is None and self._deadline is None
        return unbounded and self.steps >= STEPS_TO_FIRST_EVALUATION

    def report(self, outcome: Outcome | None = None) -> Report:
        """The attempt so far. Give an outcome only if the searcher stopped by itself."""
        if outcome is None:
            stalled = self._asked or self.steps >= self.stop
            cutoff, target = self._rules[CUTOFF], self._rules[TARGET]
            outcome = outcome_at_limit(self.steps, self.loss, cutoff, target, stalled)
        gains = Gains(self._gains.tobytes())
        return Report(self.steps, outcome, self.loss, self.best, self._count[0], gains)
