"""Contract checks for your own policies and searchers. Each raises AssertionError with the cause.

>>> from restartlab.policies import Luby
>>> check_policy(Luby())
"""

import contextlib
import itertools
import math
import pickle
import random
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from restartlab.attempt import Attempt, Cost, Gains, Outcome, Report, built
from restartlab.limit import Limit, fresh_rules, round_up, stop_step
from restartlab.policy import Planner, RestartPolicy
from restartlab.problem import Problem
from restartlab.searcher import Searcher
from restartlab.start import Start
from restartlab.tracker import Tracker

__all__ = ["check_policy", "check_searcher"]


def _require(holds: object, breach: str) -> None:
    if not holds:
        raise AssertionError(breach)


@contextlib.contextmanager
def _global_randomness_untouched(who: object) -> Iterator[None]:
    def states() -> bytes:
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before = states()
    yield
    _require(states() == before, f"{who!r} uses the global state of random or numpy.random")


class _NoTarget(Problem):
    def evaluate(self, candidate: Any) -> float:
        return math.inf


def _made_up_attempt(index: int, limit: Limit, rng: np.random.Generator) -> Attempt:
    """An attempt that gains, stays flat, reports nothing, ends at once or overshoots."""
    tracker = Tracker(_NoTarget(), attrs.evolve(limit, until=None, seconds=None), Start(0, index))
    losses = (rng.normal(size=30), np.zeros(30), np.full(30, math.inf), np.ones(1))[index % 4]
    stopped = any(tracker.step(loss) for loss in losses)
    report = tracker.report(None if stopped else Outcome.ENDED)
    steps = report.steps + (7 if index % 5 == 4 else 0)
    return Attempt(index, Cost(steps, 3 * int(steps)), report.loss, report.outcome, report.gains)


def _limits(policy: RestartPolicy, attempts: int) -> Iterator[Limit]:
    planner, luck = Planner(policy, np.random.default_rng(1)), np.random.default_rng(2)
    attempt = None
    for index in range(attempts):
        if (limit := planner.after(attempt)) is None:
            return
        yield attrs.evolve(limit, until=None)  # two plans may each make their own predicate
        attempt = _made_up_attempt(index, limit, luck)


def check_policy(policy: RestartPolicy, attempts: int = 300) -> None:
    """Check that a policy is a value, and that its plans are sound, repeatable and independent.

    It is sent `attempts` made-up attempts, among them ones that report no loss, end by
    themselves or overshoot.
    """
    _require(isinstance(policy, RestartPolicy), f"{policy!r} is not a RestartPolicy instance")
    try:
        twin = pickle.loads(pickle.dumps(policy))
    except Exception as error:
        raise AssertionError(f"{policy!r} cannot be pickled, as workers need: {error}") from error
    _require(twin == policy, f"{policy!r} does not equal its copy; make it with attrs.frozen")
    with _global_randomness_untouched(policy):
        try:
            alone = list(_limits(policy, attempts))
            together = list(itertools.zip_longest(*(_limits(policy, attempts) for _ in range(2))))
        except Exception as error:
            raise AssertionError(f"the plan of {policy!r} failed: {error!r}") from error
    _require(alone, f"{policy!r} yields no limit")
    _require(
        twin == policy and together == list(zip(alone, alone, strict=True)),
        f"{policy!r} plans differently for the same rng and attempts; keep its state in the "
        "local variables of plan, and draw only from its rng",
    )


def _check_report(report: Report, problem: Problem, rescore: bool) -> None:
    _require(isinstance(report, Report), f"attempt must return a Report, not {report!r}")
    _require(report.steps > 0, f"an attempt must cost more than 0 steps, not {report.steps}")
    _require(not math.isnan(report.loss), "the loss is NaN; report inf where none was seen")
    gains = list(report.gains)
    _require(
        all(0 <= step <= report.steps for step, _ in gains)
        and all(a[0] <= b[0] and a[1] > b[1] for a, b in itertools.pairwise(gains)),
        f"gains must fall, in order, within the attempt's {report.steps} steps: {gains}",
    )
    _require(not gains or gains[-1][1] == report.loss, "the last gain must be the reported loss")
    reached = problem.target is not None and report.loss <= problem.target
    _require(
        reached == (report.outcome == Outcome.SOLVED),
        f"solved must mean loss ≤ target, but an attempt with loss {report.loss} and target "
        f"{problem.target} is reported as {report.outcome}",
    )
    if rescore and report.best is not None:
        loss = problem.evaluate(built(report.best))
        _require(
            math.isclose(loss, report.loss, rel_tol=1e-9, abs_tol=1e-12),
            f"the best candidate scores {loss}, not the reported {report.loss}; "
            "was it changed after it was found?",
        )


def _check_stop(report: Report, limit: Limit, target: float | None, overshoot: float) -> None:
    rules = fresh_rules(limit, target)
    stop = stop_step(rules, 0, math.inf)
    for step, loss in report.gains:
        if step <= stop + overshoot:
            stop = stop_step(rules, step, loss)
    _require(
        report.steps <= round_up(stop) + overshoot,
        f"under {limit!r} an attempt must stop at step {stop:g}, but it took {report.steps}",
    )
    _require(
        report.steps >= min(stop, limit.patience or stop) or not Outcome(report.outcome).censored,
        f"under {limit!r} an attempt stopped after only {report.steps} steps as "
        f"{report.outcome}; one that gives up by itself has ended",
    )


def check_searcher(
    searcher: Searcher,
    problem: Problem | None = None,
    *,
    steps: float = 20,
    overshoot: float = 0,
    rescore: bool = True,
) -> None:
    """Check that a searcher obeys its limits, reports truly, and depends on its seed alone.

    Args:
        searcher: The searcher to check.
        problem: A small problem that it can search.
        steps: The longest cutoff to try.
        overshoot: The steps by which it may pass a limit.
        rescore: Whether ``problem.evaluate(best)`` should give the reported loss. Turn this off
            for noisy losses.
    """
    _require(isinstance(searcher, Searcher), f"{searcher!r} is not a Searcher instance")
    task = searcher.prepare(problem)
    short = steps / 4 if searcher.step_is_second else round_up(steps / 4)

    def attempt(limit: Limit, index: int) -> Report:
        report = searcher.attempt(task, limit, Start(1, index))
        _check_report(report, task, rescore and problem is not None)
        _check_stop(report, limit, task.target, overshoot)
        return report

    def course(report: Report) -> tuple[Any, ...]:
        return report.steps, report.evaluations, report.outcome, report.loss, Gains(report.gains)

    with _global_randomness_untouched(searcher):
        for index in range(4):
            full, cut = attempt(Limit(steps), index), attempt(Limit(short), index)
            attempt(Limit(steps, patience=short), index)
            if searcher.step_is_second:
                continue  # no two timings agree
            _require(
                course(attempt(Limit(steps), index)) == course(full),
                "two attempts with the same start differ; draw all randomness from the start",
            )
            early = [gain for gain in full.gains if gain[0] <= cut.steps]
            _require(
                full.loss <= cut.loss and (not early or early == list(cut.gains)),
                "an attempt goes another way under a longer cutoff, so policies cannot be "
                "compared on the same luck",
            )
