"""A searcher made from any optimiser that calls an objective."""

import contextlib
import random
import threading
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from restartlab.adapters._wrapping import Wrapper, brief, is_number
from restartlab.attempt import Outcome, Report
from restartlab.limit import Limit
from restartlab.problem import Problem
from restartlab.start import Start
from restartlab.tracker import StandIn, Tracker


class _Stop(BaseException):
    """Unwinds the optimiser. It is no `Exception`, which optimisers often catch."""


@attrs.frozen
class Metered(Wrapper):
    """A searcher made from ``function(problem, seed)``, which hands ``problem.evaluate`` to a tool.

    A step is an evaluation. Every one is counted and the best is kept, whatever the tool reports,
    and the tool is stopped on the very evaluation that meets the limit or the target, by an
    exception raised from ``evaluate``. If the function returns, the attempt has ended by itself.

    The best is the lowest loss evaluated, so use :class:`Budgeted` for a tool that keeps
    constraints of its own, or that evaluates in other processes.

    Args:
        function: Its `seed` is from 1 to 2**31 - 2. A parameter named ``index`` is given the
            attempt's index. What it returns is not used.
    """

    def attempt(self, problem: Problem, limit: Limit, start: Start) -> Report:
        tracker = Tracker(problem, limit, start)
        score, step = tracker.problem.evaluate, tracker.step
        one_at_a_time = threading.Lock()  # the tool may evaluate in several threads
        stopped = False

        def evaluate(candidate: Any) -> float:
            nonlocal stopped
            if stopped:
                raise _Stop
            loss = score(candidate)
            if not isinstance(loss, float) and not is_number(loss):
                raise TypeError(f"a loss must be one number, but evaluate gave {brief(loss)}")
            with one_at_a_time:
                stopped |= step(loss, candidate)
            if stopped:
                raise _Stop
            return loss

        try:
            self._function_for(start)(StandIn(problem, evaluate), start.small_seed)
        except _Stop:
            if not stopped:
                raise  # it belongs to an outer attempt, whose objective makes runs of its own
        if not tracker.steps:
            raise TypeError(
                "the function given to Metered must call problem.evaluate in this process, but it "
                "never did; a generator goes in Stepwise, and other functions in Budgeted"
            )
        return tracker.report(None if stopped else Outcome.ENDED)


_GLOBAL_STATE = threading.RLock()


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed :mod:`random` and :mod:`numpy.random` for a block, then put their states back.

    It is for tools such as DEAP, which take no seed. Threads take turns in such blocks, as they
    share the two states.
    """
    with _GLOBAL_STATE:
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            random.seed(int(seed))
            np.random.seed(seed % 2**32)  # noqa: NPY002
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002
