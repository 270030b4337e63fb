"""A searcher made from a function that is told its cutoff."""

import math
import sys
from typing import Any

import attrs
import numpy as np

from restartlab.adapters._wrapping import Wrapper, brief, is_number
from restartlab.attempt import Outcome, Report
from restartlab.limit import Limit, Progress, fresh_rules, round_up, stop_step
from restartlab.problem import Problem
from restartlab.start import Start
from restartlab.tracker import counted, snapshot

_CUT_OFF, _STALLED, _ENDED = Outcome.CUT_OFF, Outcome.STALLED, Outcome.ENDED
_UNSAID = (None, None)


def blind_cutoff(limit: Limit, whole: bool) -> float:
    """Where a limit stops a searcher that reports no progress; infinite if nowhere."""
    if not limit.stalls:
        return limit.steps or math.inf
    cutoff = stop_step(fresh_rules(limit, None), 0, math.inf)
    return round_up(cutoff) if whole else cutoff


@attrs.frozen
class Budgeted(Wrapper):
    """A searcher made from ``function(problem, seed, cutoff)``, which runs once and returns.

    It returns ``(steps, loss, candidate)``, with the steps that it really spent, overshoot
    included; the candidate may be left out. If it stopped short of its cutoff, it has ended by
    itself. Where that is no guide, add a fourth item: whether it converged, or an
    :class:`~restartlab.Outcome` such as ``UNSOLVABLE``. It may also return a whole
    :class:`~restartlab.Report`.

    It reports no progress, so a patience acts on it as a cutoff. What is left of a budget of
    evaluations or seconds becomes a cutoff too, at the pace of the run so far, and so holds only
    roughly. :class:`Metered` has neither limit.

    Args:
        function: Its `seed` is from 1 to 2**31 - 2. Its `cutoff` is an int, ``sys.maxsize`` if
            there is none. A parameter named ``index`` is given the attempt's index.
        seconds: Whether its step is a second. Cutoffs and steps may then be fractions.
    """

    seconds: bool = attrs.field(default=False, kw_only=True)

    @property
    def step_is_second(self) -> bool:
        return self.seconds

    @property
    def stops_only_at_cutoff(self) -> bool:
        return True

    def attempt(self, problem: Problem, limit: Limit, start: Start) -> Report:
        if self.seconds and limit.seconds is not None:
            limit = limit | Limit(limit.seconds)
        cutoff = blind_cutoff(limit, whole=not self.seconds)
        if cutoff > sys.maxsize:
            cutoff = sys.maxsize
        count = [0]
        start.salvage = lambda: Report(0, _CUT_OFF, evaluations=count[0])
        said = self._function_for(start)(counted(problem, count), start.small_seed, cutoff)
        if type(said) is Report:
            evaluations = said.evaluations or count[0]
            report = attrs.evolve(said, best=snapshot(said.best), evaluations=evaluations)
        else:
            steps, loss, candidate, outcome = _read(said)
            if type(outcome) is not Outcome:
                ended = steps < cutoff if outcome is None else outcome
                stalled = limit.stalls and cutoff < (limit.steps or math.inf)
                outcome = _ENDED if ended else _STALLED if stalled else _CUT_OFF
            report = Report(steps, outcome, loss, snapshot(candidate), count[0])
        if limit.until is not None:  # too late to stop it, but `watch` should see it
            start.salvage = lambda: report
            shown = (report.steps, report.evaluations, report.loss, report.best)
            limit.until(Progress(start.index, *shown))
        return report


def _read(said: Any) -> tuple[float, float, Any, Any]:
    if isinstance(said, tuple) and 2 <= len(said) <= 4:
        steps, loss, candidate, verdict = (said + _UNSAID)[:4]
        if (
            (type(steps) is int or (is_number(steps) and not isinstance(steps, bool)))
            and (type(loss) is float or is_number(loss))
            and (verdict is None or isinstance(verdict, (bool, np.bool_, Outcome)))
        ):
            return steps, float(loss), candidate, verdict
    raise TypeError(
        "the function given to Budgeted must return (steps, loss), (steps, loss, candidate) or "
        f"(steps, loss, candidate, converged), but it returned {brief(said)}"
    )
