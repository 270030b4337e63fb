"""How long `Auto` lets an attempt run, whatever its losses do."""

import math

from restartlab.attempt import Attempt, Outcome
from restartlab.policies._ladder import ladder

# Enough for a local optimiser to converge, and paid at most once by one that never does.
_TRUSTED_STEPS = 5_000
_LONG_SHOT_SHARE = 1 / 16


def _onset(attempt: Attempt) -> float:
    """The step by which an attempt had made a hundredth of its progress."""
    first, last = attempt.gains[0][1], attempt.gains[-1][1]
    enough = (first - last) / 100
    return next((step for step, loss in attempt.gains if first - loss >= enough), 1)


class Grace:
    """Sets each attempt's grace, from what earlier ones have shown of the searcher."""

    def __init__(self) -> None:
        self._rungs = ladder()
        self._onsets, self._onset_sum = 0, 0.0
        self._next_long_shot = 0.0
        self._shortest = math.inf
        self._longest_ended = 0.0
        self._final_loss = math.inf
        self._trusted: bool | None = None

    def next(self, spent: float) -> int:
        """The grace of the next attempt, once the run has spent this much."""
        if not self._onsets:
            return self._without_progress()
        grace = 1.5 * self._onset_sum / self._onsets
        if spent >= self._next_long_shot:
            self._next_long_shot = 2 * spent
            grace = max(grace, _LONG_SHOT_SHARE * spent)
        return math.ceil(grace)

    def _without_progress(self) -> int:
        # A tool that cannot stop early would spend the same on each of the low rungs.
        unit = int(self._shortest) if 1 < self._shortest < math.inf else 1
        trusted = _TRUSTED_STEPS if self._trusted else 0
        return max(unit * next(self._rungs), math.ceil(2 * self._longest_ended), trusted)

    def take_in(self, attempt: Attempt, grace: int) -> None:
        """Learn from an attempt that was given this grace."""
        steps, gains = attempt.cost.steps, attempt.gains
        # A first loss alone earns up to twice its step, so only a longer life shows real gains.
        if steps > grace and len(gains) > 1 and steps > 2 * gains[0][0] + 1:
            self._onsets += 1
            self._onset_sum += _onset(attempt)
        elif not self._onsets:
            ended = attempt.outcome is Outcome.ENDED
            if ended:
                self._longest_ended = max(self._longest_ended, steps)
            if not gains:
                self._take_in_silent(steps, attempt.loss, ended)

    def _take_in_silent(self, steps: float, loss: float, ended: bool) -> None:
        if not ended and steps < self._shortest:
            self._shortest = steps
        if self._trusted and not ended:
            self._trusted = False
        elif self._trusted is None and type(steps) is int:  # seconds are too dear to stake
            # Final losses that vary, with none on the way, are the mark of a wrapped optimiser.
            varies = loss != self._final_loss and max(loss, self._final_loss) < math.inf
            self._final_loss = loss
            if ended or varies:
                self._trusted = True
