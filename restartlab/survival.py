"""The Kaplan-Meier estimate of a run-length law, on plain arrays.

A run stops in one of three ways. It is *solved*; it is *censored*, so it might have gone on to
succeed; or it has *ended* by itself, so it never would. Ending competes with solving, which makes
this the Aalen-Johansen estimate. Where no run ends, that is Kaplan and Meier's.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from statistics import NormalDist

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Survival", "kaplan_meier"]

Floats = NDArray[np.float64]
Counts = NDArray[np.intp]

_BLOCK = 2**14  # runs; a block stays in the cache, and a test of it fails early


@attrs.frozen(eq=False, repr=False, slots=False)
class Survival:
    """Step functions of cost, with an entry for each distinct cost observed.

    Past the last of ``times``, the methods assume that the runs still going never stop. That is
    the worst case; ``running[-1]`` is the share of runs that it concerns.

    Attributes:
        times: The distinct costs, rising.
        at_risk: How many runs cost at least that much.
        solved: How many were solved at that cost.
        ended: How many gave up at that cost.
        running: The chance that a run is still going after that cost.
        success: The chance that a run is solved by that cost.
    """

    times: Floats
    at_risk: Counts
    solved: Counts
    ended: Counts
    running: Floats
    success: Floats

    def __repr__(self) -> str:
        return f"Survival({self.at_risk[0]} runs, costs {self.times[0]:g} to {self.times[-1]:g})"

    @functools.cached_property
    def spent(self) -> Floats:
        """The mean cost of an attempt that is cut off at each of ``times``."""
        widths = np.diff(self.times, prepend=0.0)
        widths[1:] *= self.running[:-1]
        return np.cumsum(widths, out=widths)

    @property
    def unsolved(self) -> Floats:
        """S(t), the chance that a run is not solved, at each of ``times``."""
        return 1.0 - self.success

    @property
    def censored(self) -> Counts:
        """How many runs were censored at each of ``times``."""
        return -np.diff(self.at_risk, append=0) - self.solved - self.ended

    def success_at(self, cutoff: ArrayLike) -> Floats:
        """The chance that an attempt is solved by ``cutoff``."""
        index = self.index(cutoff)
        return np.where(index < 0, 0.0, self.success[index])

    def spent_at(self, cutoff: ArrayLike) -> Floats:
        """The mean cost of an attempt that is cut off at ``cutoff``, which may be infinite."""
        cutoff = np.asarray(cutoff, dtype=np.float64)
        index = self.index(cutoff)
        running = self.running[index]
        beyond = np.where(running > 0, cutoff - self.times[index], 0.0)
        return np.where(index < 0, cutoff, self.spent[index] + running * beyond)

    def fixed_cost(self, cutoff: ArrayLike, restart_cost: float = 0.0) -> Floats:
        """The mean cost of a solution when restarting at ``cutoff``; infinite if none comes."""
        success = self.success_at(cutoff)
        spent = self.spent_at(cutoff) + restart_cost
        with np.errstate(over="ignore"):
            return np.divide(spent, success, out=np.full_like(success, np.inf), where=success > 0)

    def index(self, cost: ArrayLike) -> Counts:
        """The last entry at or below ``cost``, or -1."""
        return np.searchsorted(self.times, np.asarray(cost), side="right") - 1

    def band(self, confidence: float = 0.95) -> tuple[Floats, Floats]:
        """Pointwise lower and upper limits of :attr:`unsolved`.

        They are Greenwood's, on the log(-log) scale. Where the estimate is 0 or 1 that formula
        claims certainty, so the exact binomial limit stands there instead.
        """
        z = normal_quantile(confidence)
        unsolved = self.unsolved
        start = int(np.searchsorted(self.success, 2**-53))
        stop = int(np.searchsorted(self.success, 1.0))
        # In place, since on a million runs the time goes into making arrays.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            stretch = self._relative_variance()
            np.sqrt(stretch, out=stretch)
            log = np.log(unsolved, out=unsolved)
            stretch /= log
            stretch *= -z
            np.exp(stretch, out=stretch)
            low, high = log * stretch, np.divide(log, stretch, out=log)
            np.exp(low, out=low)
            np.exp(high, out=high)
        followed = self.at_risk[:start] + np.cumsum(self.ended[:start]) - self.ended[:start]
        low[:start], high[:start] = unanimous_limit(followed, confidence), 1.0
        if stop < low.size:
            low[stop:], high[stop:] = 0.0, 1 - unanimous_limit(self.solved.sum(), confidence)
        return low, high

    def spent_error(self, cutoff: float) -> float:
        """The standard error of :meth:`spent_at`."""
        seen = int(self.index(cutoff)) + 1
        area_after = self.spent_at(cutoff) - self.spent[:seen]
        return float(np.hypot.reduce(area_after * np.sqrt(self._greenwood()[:seen]), initial=0.0))

    def _greenwood(self) -> Floats:
        terms = np.empty_like(self.times)
        for block in _blocks(terms.size):
            stopped, at_risk = self.solved[block] + self.ended[block], self.at_risk[block]
            np.divide(stopped, at_risk * np.maximum(at_risk - stopped, 1), out=terms[block])
        if self.running[-1] == 0:
            terms[-1] = 0.0
        return terms

    def _relative_variance(self) -> Floats:
        """The variance of :attr:`unsolved`, over its square."""
        greenwood = self._greenwood()
        if not self.ended.any():
            return np.cumsum(greenwood, out=greenwood)
        # The delta method, with each sum over (F(t) - F(s))^k expanded into running sums.
        f = self.success
        jump = np.diff(f, prepend=0.0)
        before = np.concatenate(([1.0], self.running[:-1]))
        cross = jump / self.at_risk
        variance: Floats = (
            f**2 * np.cumsum(greenwood)
            - 2 * f * np.cumsum(greenwood * f + cross)
            + np.cumsum(greenwood * f**2 + 2 * cross * f + cross * (before - jump))
        )
        return np.maximum(variance, 0.0) / self.unsolved**2


def kaplan_meier(
    cost: ArrayLike, solved: ArrayLike, ended: ArrayLike | None = None, *, whole: bool = False
) -> Survival:
    """Estimate the law of one or more runs. Those neither solved nor ended are censored.

    The caller sees to it that costs are finite and not negative. If it knows that they are whole,
    saying so saves a test.
    """
    cost = np.asarray(cost, dtype=np.float64)
    solved = np.asarray(solved, dtype=np.bool_)
    ended = np.zeros_like(solved) if ended is None else np.asarray(ended, dtype=np.bool_) & ~solved
    if cost.size == 0:
        raise ValueError("a survival estimate needs at least one run")

    times, at_risk, successes = _tally(cost, solved, whole)
    gave_up = np.bincount(np.searchsorted(times, np.sort(cost[ended])), minlength=times.size)

    before = np.ones(times.size + 1)
    running = np.add(successes, gave_up, out=before[1:])
    running /= at_risk
    np.cumprod(np.subtract(1.0, running, out=running), out=running)
    if ended.any():
        success = np.minimum(np.cumsum(before[:-1] * successes / at_risk), 1.0)
    else:
        success = 1.0 - running
    return Survival(times, at_risk, successes, gave_up, running, success)


def _tally(cost: Floats, solved: NDArray[np.bool_], whole: bool) -> tuple[Floats, Counts, Counts]:
    """The distinct costs, how many runs cost at least each, and how many were solved at each."""
    longest = float(cost.max())
    for scale in (1, 10, 100, 1000):
        if longest * scale >= cost.size:
            break
        if table := _grid_counts(cost, solved, scale, longest, whole):
            runs = table[0] + table[1]
            seen = np.flatnonzero(runs != 0)
            return seen / scale, np.cumsum(runs[seen][::-1])[::-1], table[1][seen]

    # Floats that are not negative sort as their bits do. Shifting out the sign leaves room for
    # a flag, so one sort of values does the work of a sort of indices, several times faster.
    keys = cost.view(np.uint64) << np.uint64(1)
    keys |= solved
    keys.sort()
    flags = keys.astype(np.uint8) & 1
    keys >>= np.uint64(1)
    is_new = np.concatenate(([True], keys[1:] != keys[:-1]))
    first, ties = np.flatnonzero(is_new), np.flatnonzero(~is_new)
    successes = flags[is_new].astype(np.intp)
    # A tied run belongs to the entry at its place, less the ties up to it.
    np.add.at(successes, ties - np.arange(1, ties.size + 1), flags[ties].astype(np.intp))
    times = keys.view(np.float64)[first]
    return times, np.subtract(cost.size, first, out=first), successes


def _grid_counts(
    cost: Floats, solved: NDArray[np.bool_], scale: int, longest: float, whole: bool
) -> tuple[Counts, Counts] | None:
    """The unsolved and the solved runs at each multiple of ``1 / scale``; None if any is between.

    Counts and rounded times need no sort.
    """
    table = np.zeros(2 * round(longest * scale) + 2, dtype=np.intp)
    for block in _blocks(cost.size):
        ticks = cost[block] if whole else np.rint(cost[block] * scale)
        if not (whole or (ticks / scale == cost[block]).all()):
            return None
        cells = ticks.astype(np.intp)
        cells += cells
        cells += solved[block]
        np.add.at(table, cells, 1)
    return table[::2], table[1::2]


def all_whole(cost: Floats) -> bool:
    """Whether every cost is a whole number."""
    return all((cost[block] == np.floor(cost[block])).all() for block in _blocks(cost.size))


def _blocks(size: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, size, _BLOCK))


def normal_quantile(confidence: float) -> float:
    """How many standard errors either side make an interval of this confidence."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}")
    return -NormalDist().inv_cdf((1 - confidence) / 2)


def unanimous_limit(runs: ArrayLike, confidence: float) -> Floats:
    """The lower limit on a chance that came up in every one of ``runs`` trials."""
    limit: Floats = np.exp(math.log((1 - confidence) / 2) / np.asarray(runs))
    return limit
