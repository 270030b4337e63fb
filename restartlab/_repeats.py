"""Noticing a searcher that ignores its seed, and so wastes every restart."""

import warnings
from typing import Any

import numpy as np

from restartlab._extras import RestartWarning
from restartlab.attempt import Attempt, Outcome, built

_ATTEMPTS_WATCHED = 32
_REPEATS_TO_WARN = 2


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
