"""How long `Auto` lets an attempt run, whatever its losses do."""

import math
from collections.abc import Sequence

from restartlab.attempt import Attempt, Outcome
from restartlab.policies._ladder import ladder

# A local optimiser converges within these steps, and takes a gradient within this patience.
_TRUSTED_STEPS = 5_000
TRUSTED_PATIENCE = 100

# Two short attempts show what kind of searcher this is. Then the grace must last until the first
# gain of one that reports losses, but until the very success of one that is silent.
_PROBES, _UNIT, _SILENT_UNIT = (1, 3), 1, 8
_LONG_SHOT_SHARE = 1 / 8

_ENDED, _CUT_OFF = Outcome.ENDED, Outcome.CUT_OFF  # an enum's members are slow to look up


def _onset(gains: Sequence[float]) -> float:
    """The step by which an attempt had made a hundredth of its progress."""
    first = gains[1]
    enough = (first - gains[-1]) / 100
    for at in range(1, len(gains), 2):
        if first - gains[at] >= enough:
            return gains[at - 1]
    return 1


class Grace:
    """Sets each attempt's grace, from what earlier ones have shown of the searcher.

    Attributes:
        trusted: Whether the searcher looks like an optimiser that ends by itself: None while
            that is open, and False for good once a trusted attempt has had to be stopped.
        usual: The grace of an ordinary attempt, once gains have been seen.
    """

    def __init__(self) -> None:
        self.trusted: bool | None = None
        self.usual = 1.0
        self._trusted_grace = 0
        self._probes = iter(_PROBES)
        self._rungs = ladder()
        self._rung = next(self._rungs)
        self._onsets, self._onset_sum = 0, 0.0
        self._staked = 0.0
        self._to_repeat = 0
        self._shortest_silent = math.inf
        self._longest_ended = 0.0
        self._final_loss = math.inf

    def next(self, spent: float) -> int:
        """The grace of the next attempt, once the run has spent this much."""
        if not self._onsets:
            return self._without_progress()
        usual = self.usual
        # Long shots climb the ladder as fast as their share of the run pays for.
        grace, share = usual, _LONG_SHOT_SHARE * spent
        while (staked := self._staked + usual * (self._rung - 1)) <= share:
            grace = max(grace, usual * self._rung)
            self._staked, self._rung = staked, next(self._rungs)
        if self._longest_ended or self._to_repeat:
            grace = max(grace, self._longest_ended / 4, self._to_repeat)
        return math.ceil(grace)

    def _without_progress(self) -> int:
        if (rung := next(self._probes, None)) is None:
            # A tool that cannot stop early would spend the same on each of the low rungs.
            unit = (
                _UNIT
                if self._shortest_silent == math.inf
                else max(_SILENT_UNIT, int(self._shortest_silent))
            )
            rung, self._rung = unit * self._rung, next(self._rungs)
        if self._longest_ended or self._trusted_grace:
            return max(rung, math.ceil(2 * self._longest_ended), self._trusted_grace)
        return rung

    def take_in(self, attempt: Attempt, gains: Sequence[float], grace: int) -> None:
        """Learn from an attempt that was given this grace. `gains` is step, loss, step, loss, …"""
        steps = attempt.cost.steps
        ended = attempt.outcome is _ENDED
        if ended:
            self._longest_ended = max(self._longest_ended, steps)
        elif steps < self._shortest_silent and not gains:
            self._shortest_silent = steps

        if steps > grace and len(gains) > 2:
            # A first loss alone earns some time, so only a longer life shows gains that counted.
            patience = TRUSTED_PATIENCE if self.trusted else 1
            if steps > 2 * gains[0] + patience:
                self._onsets += 1
                self._onset_sum += _onset(gains)
                usual = 1.5 * self._onset_sum / self._onsets
                self.usual = usual if usual > 1 else 1
        # An attempt that was still earning time at its cutoff deserves another like it.
        self._to_repeat = grace if attempt.outcome is _CUT_OFF else 0

        if self.trusted and not ended:
            self.trusted, self._trusted_grace = False, 0
        elif self.trusted is None and type(steps) is int:  # seconds are too dear to stake
            self._look_for_an_optimiser(attempt, ended)

    def _look_for_an_optimiser(self, attempt: Attempt, ended: bool) -> None:
        if attempt.gains:
            # Stepped by evaluations, it stands still during each gradient or line search.
            self.trusted = 0 <= attempt.cost.evaluations - attempt.cost.steps <= 1
            return
        # With no progress to see, the signs are an end, or final losses that differ.
        earlier, self._final_loss = self._final_loss, attempt.loss
        if ended or (earlier != attempt.loss and max(earlier, attempt.loss) < math.inf):
            self.trusted, self._trusted_grace = True, _TRUSTED_STEPS
