"""Noticing a searcher that ignores its seed, and so wastes every restart."""

import warnings
from typing import Any

import numpy as np

from restartlab._extras import RestartWarning
from restartlab.attempt import Attempt, Outcome, built
from restartlab.limit import Limit, Stall
from restartlab.problem import Problem
from restartlab.searcher import Searcher

_ATTEMPTS_WATCHED = 32
_REPEATS_TO_WARN = 2
_KINDS_OF_LIMIT = 8
_ATTEMPTS_IN_A_RUT = 10_000


def _same(a: Any, b: Any) -> bool:
    try:
        return bool(np.array_equal(a, b))
    except Exception:  # a user's candidates need not be comparable
        return False


def _telling(attempt: Attempt, candidate: Any) -> bool:
    """Whether two attempts could hardly be alike by chance, or by sharing a starting point."""
    moved = attempt.outcome is Outcome.ENDED or any(step > 1 for step, _ in attempt.gains[-1:])
    return moved and (candidate is not None or len(attempt.gains) > 3)


class RepeatWatch:
    """Looks at a run's first attempts, until two of them differ."""

    def __init__(self) -> None:
        self._first_of_length: dict[float, tuple[Attempt, Any]] = {}
        self._repeats = 0

    def settled_by(self, attempt: Attempt, candidate: Any) -> bool:
        """Take in an attempt. Return True once there is no need to see more."""
        earlier, earlier_candidate = self._first_of_length.setdefault(
            attempt.cost.steps, (attempt, candidate)
        )
        if earlier is not attempt:
            if (earlier.loss, earlier.gains) != (attempt.loss, attempt.gains):
                return True
            if not _same(built(earlier_candidate), built(candidate)):
                return True
            self._repeats += _telling(attempt, candidate)
        if self._repeats >= _REPEATS_TO_WARN:
            warnings.warn(
                "attempts come out identical, so the searcher seems to ignore its seed and "
                "restarts are wasted; draw all its randomness from the seed or rng it is given",
                RestartWarning,
                stacklevel=4,
            )
            return True
        return attempt.index >= _ATTEMPTS_WATCHED


class EndlessWatch:
    """Refuses a run without a budget once it is plain that no attempt can end it."""

    def __init__(self, searcher: Searcher, problem: Problem) -> None:
        self._searcher: Any = searcher
        self._problem = problem
        self._seen: set[tuple[float | None, tuple[Stall, ...]]] = set()
        self._last_new = 0

    def settled_by(self, limit: Limit, index: int) -> bool:
        """Take in the next attempt's limit. Return True once there is no need to see more."""
        if not index:
            if type(self._searcher).may_solve is getattr(Searcher, "may_solve", None):
                return True
            if not self._searcher.may_solve(self._problem, Limit()):
                raise ValueError(
                    "this run could never stop, as no attempt can solve the problem: "
                    "give the runner a budget"
                )
        key = (limit.steps, limit.stalls)
        if key not in self._seen:
            self._seen.add(key)
            self._last_new = index
            return len(self._seen) > _KINDS_OF_LIMIT
        # A schedule that climbs, as Luby's does, brings a new limit each time the run doubles.
        if index < 16 * self._last_new + _ATTEMPTS_IN_A_RUT:
            return False
        limits = [Limit(steps, stalls=stalls) for steps, stalls in self._seen]
        if any(self._searcher.may_solve(self._problem, each) for each in limits):
            return True
        raise ValueError(
            f"this run could never stop: the policy keeps to limits such as {limit}, within which "
            "no attempt can solve the problem; loosen the policy, or give the runner a budget"
        )
