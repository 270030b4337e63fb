"""A searcher made from a generator."""

from collections.abc import Callable, Iterable
from typing import Any

import attrs

from restartlab.attempt import Outcome, Report
from restartlab.limit import Limit
from restartlab.problem import Problem
from restartlab.searcher import Searcher
from restartlab.start import Start
from restartlab.tracker import Tracker


@attrs.frozen
class Stepwise(Searcher):
    """A searcher made from ``function(problem, rng)``, which yields once a step.

    It yields ``(loss, candidate)``, or the loss alone. Calls of ``problem.evaluate`` are counted,
    and each new best is copied, so the function may reuse its candidate. If it returns, the
    attempt has ended by itself.
    """

    function: Callable[..., Iterable[Any]] = attrs.field(validator=attrs.validators.is_callable())

    def attempt(self, problem: Problem, limit: Limit, start: Start) -> Report:
        tracker = Tracker(problem, limit, start)
        step = tracker.step
        steps = self.function(tracker.problem, start.rng)
        try:
            for item in steps:
                if step(*item) if type(item) is tuple else step(item):
                    return tracker.report()
        finally:
            if hasattr(steps, "close"):
                steps.close()
        return tracker.report(Outcome.ENDED)
