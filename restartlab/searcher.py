"""What searches."""

import abc

from restartlab.attempt import Report
from restartlab.limit import Limit
from restartlab.problem import Problem
from restartlab.start import Start


class Searcher(abc.ABC):
    """A randomised search that can begin afresh. Subclasses write :meth:`attempt`.

    A searcher holds settings only, so that one serves many runs and threads.
    """

    __slots__ = ()

    @abc.abstractmethod
    def attempt(self, problem: Problem, limit: Limit, start: Start) -> Report:
        """Search from a fresh start until solved, out of ideas, or stopped by `limit`.

        Draw all randomness from `start`, and none from `limit`: under a longer limit, the same
        attempt goes the same way and further. :class:`Tracker` follows the limit for you.
        """

    def prepare(self, problem: Problem | None) -> Problem:
        """Return the problem to search. Called once a run, before the clock starts.

        Override it to refuse a problem, to supply one, or to compile.
        """
        if not isinstance(problem, Problem):
            raise TypeError(
                f"{type(self).__name__} needs a Problem to search, not {problem!r}; "
                "wrap a function as Minimize(function, target=...)"
            )
        return problem

    def may_solve(self, problem: Problem, limit: Limit) -> bool:
        """Whether an attempt under `limit` has any chance. Only a replay can know that it has none.

        :meta private:
        """
        return True

    @property
    def step_is_second(self) -> bool:
        """Whether a step is a second, so that cutoffs and costs may be fractions."""
        return False

    @property
    def may_repeat(self) -> bool:
        """Whether identical attempts are to be expected, and no sign that the seed is ignored."""
        return False

    @property
    def stops_only_at_cutoff(self) -> bool:
        """Whether an attempt is deaf to limits of evaluations and seconds."""
        return False

    @property
    def ends_its_programs(self) -> bool:
        """Whether an attempt that is broken off always ends, promptly, the programs that it runs.

        :meta private:
        """
        return False
