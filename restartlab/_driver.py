"""Following a limit with a kernel, many steps to a call."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

from restartlab._kernels import GAINS_BEGIN, GAINS_END, PAUSE, RULES, fresh_meter
from restartlab.attempt import Gains, Report, outcome_at_limit
from restartlab.limit import CUTOFF, TARGET, Limit, Progress
from restartlab.start import Start

_HEAD = RULES + max(CUTOFF, TARGET) + 1


def drive(
    advance: Callable[..., object],
    arguments: tuple[Any, ...],
    target: float | None,
    limit: Limit,
    start: Start,
    best: Callable[[], Any],
    state: Callable[[], Any] | None = None,
) -> Report:
    """Make one attempt by calling `advance(meter, *arguments)` until the limit is reached.

    `advance` takes steps while `may_step(meter)`, and calls `count_step` after each. Ctrl-C and
    the clock are seen only between calls, so it should also return after a few milliseconds of
    work, in the middle of a step if steps are long. `best()` gives the best candidate, safe from
    later changes, and `state()` gives what `until` is shown.
    """
    meter = fresh_meter(limit, target)
    until = limit.until
    deadline = None if limit.seconds is None else perf_counter() + limit.seconds
    earlier_gains: list[bytes] = []
    asked = False

    def report() -> Report:
        head = meter[:_HEAD].tolist()
        steps, evaluations, loss, stop, _, _, begin, end, cutoff, goal = head
        gains = meter[int(begin) : int(end)].tobytes()
        return Report(
            int(steps),
            outcome_at_limit(steps, loss, cutoff, goal, asked or steps >= stop),
            loss,
            best() if loss < math.inf else None,
            int(evaluations),
            Gains(b"".join([*earlier_gains, gains]) if earlier_gains else gains),
        )

    start.salvage = report
    if until is not None:
        meter[PAUSE] = 1
    while True:
        advance(meter, *arguments)
        steps, evaluations, loss, stop, pause, most_evaluations = meter[:GAINS_BEGIN].tolist()
        if until is not None and steps >= pause:
            meter[PAUSE] = steps + 1
            shown = None if state is None else state()
            asked = bool(until(Progress(start.index, int(steps), int(evaluations), loss, shown)))
        if steps >= stop or evaluations >= most_evaluations or asked:
            return report()
        if deadline is not None and perf_counter() >= deadline:
            return report()
        if meter[GAINS_END] == len(meter):
            earlier_gains.append(meter[int(meter[GAINS_BEGIN]) :].tobytes())
            meter[GAINS_END] = meter[GAINS_BEGIN]
