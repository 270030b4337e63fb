"""How `Auto` hedges against attempts that creep on long after most of their progress."""

import math
from collections.abc import Sequence

from restartlab.attempt import Attempt, Outcome

_BULK = 0.95
_CREEPING = 6
_SHARE = 1 / 3

_ENDED = Outcome.ENDED


class ShortShots:
    """Pays for attempts that are cut off once the bulk of the progress is usually made.

    Creeping may be the way to the target or lead nowhere, and no loss tells which, so both
    guesses get a share of the run.

    Attributes:
        credit: The steps that short shots may spend. One is due while this is above 0.
        cutoff: Their cutoff.
    """

    def __init__(self) -> None:
        self.credit: float = 0
        self.cutoff = 1
        self._attempts, self._steps = 0, 0.0
        self._bulks, self._bulk_sum = 0, 0.0

    def take_in(self, attempt: Attempt, gains: Sequence[float], usual_grace: float) -> None:
        """Learn from a failed attempt that was no short shot. `gains` is step, loss, step, …"""
        steps = attempt.cost.steps
        self._attempts += 1
        self._steps += steps
        if len(gains) <= 2:
            return
        first, at = gains[1], len(gains) - 1
        bulk = _BULK * (first - gains[at])
        while at > 1 and first - gains[at - 2] >= bulk:
            at -= 2
        self._bulks += 1
        self._bulk_sum += gains[at - 1]

        cutoff = self._bulk_sum / self._bulks
        creeping = self._steps >= _CREEPING * cutoff * self._attempts
        # Progress that is over as soon as it sets in leaves no stretch for a quick success.
        if creeping and cutoff >= 2 * usual_grace and attempt.outcome is not _ENDED:
            self.credit += _SHARE * steps
            self.cutoff = math.ceil(cutoff)
