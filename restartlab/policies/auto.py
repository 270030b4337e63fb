"""The default policy, which needs no tuning."""

import functools
import math
from collections import deque
from collections.abc import Iterable

import attrs
import numpy as np

from restartlab.attempt import Gains
from restartlab.limit import Limit, Stall
from restartlab.policies._grace import TRUSTED_PATIENCE, Grace
from restartlab.policies._ladder import ladder
from restartlab.policies._short_shots import ShortShots
from restartlab.policy import Plan, RestartPolicy

_RIVALS = 16
_WAIT_SHARE = 0.4
_GAP_SHARE, _PROGRESS_SHARE = 0.01, 0.001

_FIRST_CAP = 10_000
_CAP_GROWTH = 16
_CREDIT = 32

_plain = functools.lru_cache(maxsize=64)(Limit)


@functools.lru_cache(maxsize=64)
def _trusting(grace: int, cutoff: int) -> Limit:
    """The limit of an attempt that is expected to end by itself."""
    rule = Stall(TRUSTED_PATIENCE, 1, 0, _GAP_SHARE, _PROGRESS_SHARE, grace=grace)
    return Limit(cutoff, stalls=[rule])


def _judged(grace: int, cutoff: int, spent: float, rivals: Iterable[float]) -> Limit:
    """The limit of an attempt that earns its time by its gains."""
    earned = Stall(1, 0, 0, _GAP_SHARE, _PROGRESS_SHARE, grace=grace, momentum=1, rivals=rivals)
    # No wait for a gain is long beside the whole run so far, in case the problem is easy.
    wait = _WAIT_SHARE * (spent if spent > 1 else 1)
    if wait >= cutoff:
        return Limit(cutoff, stalls=(earned,))
    modest = Stall(wait, _WAIT_SHARE, 0, _GAP_SHARE, _PROGRESS_SHARE, grace=grace)
    return Limit(cutoff, stalls=(earned, modest))


@attrs.frozen
class Auto(RestartPolicy):
    """Restart when an attempt stops being promising. The default, with nothing to tune.

    Each gain earns an attempt more time: the more, the faster its loss is falling and the more
    of the last 16 attempts it has overtaken. Where attempts creep on long after most of their
    progress, up to a quarter of the run goes to short ones. A searcher that reports no progress
    gets the cutoffs 1, 3, 8, 16, 32, 8, 64, …, or is left to end by itself if it seems to be an
    optimiser that does. Decisions are the same for a·loss + b, where a > 0.

    Whatever the losses do, a run costs at most 20,000 steps plus 33 times what a Luby-like
    ladder of cutoffs would cost alone, overshoot aside.
    """

    def plan(self, rng: "np.random.Generator") -> Plan:
        graces, shots, rungs = Grace(), ShortShots(), ladder()
        rivals: deque[float] = deque(maxlen=_RIVALS)
        cap = _FIRST_CAP
        bank: float = 2 * cap
        spent: float = 0
        limits: dict[tuple[int, int], Limit] = {}
        stale_at = 0.0
        while True:
            if short := shots.credit > 0 and not graces.trusted:
                grace, cutoff = math.ceil(graces.usual), shots.cutoff
            else:
                grace = graces.next(spent)
                cutoff = cap if cap > 2 * grace else 2 * grace
            while bank < cutoff:
                rung = yield _plain(next(rungs))
                bank += _CREDIT * rung.cost.steps

            # Making a limit takes longer than a short attempt, so each serves for a while.
            if spent >= stale_at:
                limits.clear()
                stale_at = spent * 33 / 32
            limit = _trusting(grace, cutoff) if graces.trusted else limits.get((grace, cutoff))
            if limit is None:
                limit = limits[grace, cutoff] = _judged(grace, cutoff, spent, rivals)
            attempt = yield limit

            steps = attempt.cost.steps
            bank -= steps
            spent += steps
            if short:
                shots.credit -= steps
                continue
            while steps >= cutoff and steps >= cap:
                cap *= _CAP_GROWTH
            if attempt.loss < math.inf:
                rivals.append(attempt.loss)
            gains = attempt.gains
            packed = (gains if type(gains) is Gains else Gains(gains)).packed
            flat = memoryview(packed).cast("d")  # quicker to search than pairs
            graces.take_in(attempt, flat, grace)
            shots.take_in(attempt, flat, graces.usual)
