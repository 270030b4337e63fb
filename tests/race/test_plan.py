"""Workers share one plan, which must not notice much."""

import itertools
import math

import attrs
import pytest

import restartlab as rl
from restartlab._race import plan as plan_module
from restartlab._race.plan import SharedPlan
from restartlab.attempt import NO_GAINS
from restartlab.ledger import Ledger
from restartlab.policies import Luby


def overlapped(policy, workers, attempts, outcome=rl.Outcome.STALLED):
    """The cutoffs that are given when attempts stop in order, each after 3 steps."""
    ledger = Ledger()
    plan = SharedPlan(policy, 1, ledger, workers, whole_steps=True)
    cutoffs = []
    for index in range(attempts):
        if index >= workers:
            ledger.append(index - workers, 3, 0, 0.0, 1.0, outcome, NO_GAINS)
            plan.recorded(index - workers)
        cutoffs.append(plan.take()[1].steps)
    return cutoffs


@attrs.frozen
class Counts(rl.RestartPolicy):
    outcome: str

    def plan(self, rng):
        count = 0
        while True:
            count += (yield rl.Limit(10 + count)).outcome == self.outcome


@attrs.frozen
class Random(rl.RestartPolicy):
    def plan(self, rng):
        while True:
            yield rl.Limit(int(rng.integers(1, 1000)))


@pytest.mark.parametrize("haste", [0, math.inf])
@pytest.mark.parametrize("policy", [Luby(), Random()], ids=str)
def test_a_schedule_is_the_same_for_any_number_of_workers(policy, haste, monkeypatch):
    monkeypatch.setattr(plan_module, "_TIME_PER_RETELLING", haste)
    assert overlapped(policy, 4, 100) == overlapped(policy, 1, 100)


def test_a_guess_gives_way_to_the_real_attempt(monkeypatch):
    monkeypatch.setattr(plan_module, "_TIME_PER_RETELLING", 0)
    assert overlapped(Counts("stalled"), 3, 7) == [10, 10, 10, 11, 12, 13, 14]


def test_a_searcher_that_ends_by_itself_is_expected_to_again(monkeypatch):
    monkeypatch.setattr(plan_module, "_TIME_PER_RETELLING", 0)
    assert overlapped(Counts("ended"), 2, 6, rl.Outcome.ENDED)[3:] == [13, 14, 15]


def test_retelling_does_not_make_a_long_run_quadratic():
    steps = itertools.count()

    class Counting(rl.RestartPolicy):
        def plan(self, rng):
            for _ in steps:
                yield rl.Limit(1)

    overlapped(Counting(), 2, 20_000)
    assert next(steps) < 10 * 20_000
