import itertools
import math

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import restartlab as rl
from restartlab.adapters import Stepwise
from restartlab.analysis import (
    CannotTell,
    RunLengths,
    best_cutoff,
    cost,
    cost_bounds,
    cost_curve,
    expected_cost,
)
from restartlab.policies import Fixed, Geometric, InnerOuter, Luby, NoRestart, Plateau
from tests.analysis.samples import NINE_GIVE_UP, TWO_CENSORED, any_runs


@attrs.frozen
class Plugin(rl.RestartPolicy):
    generate: object

    def plan(self, rng):
        return self.generate(rng)


@Plugin
def linear(rng):
    for n in itertools.count(1):
        yield rl.Limit(3 * n)


@Plugin
def doubles_what_was_spent(rng):
    attempt = yield rl.Limit(1)
    while True:
        attempt = yield rl.Limit(2 * attempt.cost.steps)


@Plugin
def follows_the_loss(rng):
    attempt = yield rl.Limit(1)
    while True:
        attempt = yield rl.Limit(10 if attempt.loss < 1 else 2)


@Plugin
def tosses_a_coin(rng):
    while True:
        yield rl.Limit(1 if rng.random() < 0.5 else 9)


def test_worked_examples():
    assert expected_cost(TWO_CENSORED, Fixed(4)) == 5.5
    assert expected_cost(TWO_CENSORED, Fixed(3.2)) == 5.5
    assert expected_cost(TWO_CENSORED, Fixed(4), restart_cost=1) == 7.5
    assert expected_cost(NINE_GIVE_UP, Fixed(100)) == pytest.approx(190)
    assert expected_cost(NINE_GIVE_UP, Fixed(math.inf)) == pytest.approx(190)
    assert expected_cost(NINE_GIVE_UP, Fixed(99)) == math.inf
    assert expected_cost(NINE_GIVE_UP, NoRestart()) == math.inf
    assert expected_cost(RunLengths([0, 3, 9], True), "none") == pytest.approx(4)


def test_cutoffs_in_seconds_are_not_rounded():
    runs = RunLengths([0.25, 2.0], True)
    assert expected_cost(runs, Fixed(0.5)) == pytest.approx(0.75)
    timed = Plugin(lambda rng: (rl.Limit(seconds=0.5) for _ in itertools.count()))
    assert expected_cost(runs, timed) == pytest.approx(0.75)
    with pytest.raises(ValueError, match="limits seconds, but these runs count steps"):
        expected_cost(TWO_CENSORED, timed)


@pytest.mark.parametrize("policy", [Fixed(3), Luby(), Geometric(), InnerOuter(), linear])
def test_no_policy_changes_a_memoryless_cost(policy):
    halving = np.repeat(np.arange(1, 17), 2 ** np.arange(15, -1, -1))
    assert expected_cost(RunLengths(halving, True), policy) == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("policy", [Fixed(4.5), Luby(2), Geometric(1.5), InnerOuter(), linear])
def test_it_predicts_the_runner(policy):
    runs = RunLengths([2, 5, 3, 40, 40], solved=[1, 1, 0, 1, 0], ended=[0, 0, 1, 0, 1])

    def search(problem, rng):
        index = rng.integers(len(runs))
        yield from itertools.repeat((1, None), int(runs.cost[index]) - 1)
        yield (0 if runs.solved[index] else 1), None

    runner = rl.Runner(Stepwise(search), policy=policy, budget=10**6)
    spent = [runner.run(rl.Minimize(abs, target=0), seed=seed).cost.steps for seed in range(600)]
    assert abs(np.mean(spent) - expected_cost(runs, policy)) < 3.5 * np.std(spent) / 600**0.5


@given(any_runs(st.integers(0, 30)), st.sampled_from([Luby(), Luby(2.5), Fixed(30), Fixed(44)]))
def test_closed_forms_equal_the_plain_sum(runs, policy):
    summed = cost_bounds(runs, Plugin(policy.plan), 0.5)
    assert cost_bounds(runs, policy, 0.5) == pytest.approx(summed)


@given(any_runs(), st.sampled_from([Luby(), Geometric(2), NoRestart(), Fixed(7)]))
def test_bounds_are_ordered_numbers(runs, policy):
    low, high = cost_bounds(runs, policy)
    assert 0 <= low <= high * (1 + 1e-9)


def test_luby_needs_no_walk_through_a_billion_attempts():
    # Each doubling of the cutoff adds as much as all the attempts of length 1 together.
    assert expected_cost(RunLengths([2**30], True), Luby()) == 31 * 2**30


def test_the_unknown_tail_raises_with_what_is_known():
    with pytest.raises(CannotTell, match=r"at least 3\.25 and at most 11\.5 steps") as raised:
        expected_cost(TWO_CENSORED, Fixed(10))
    assert raised.value.bounds == cost_bounds(TWO_CENSORED, Fixed(10)) == (3.25, 11.5)
    assert cost_bounds(TWO_CENSORED, NoRestart()) == (3.25, math.inf)
    assert cost_bounds(TWO_CENSORED, Geometric(3))[1] == math.inf
    assert cost_bounds(RunLengths([5], False), Geometric())[1] == math.inf
    far = RunLengths([1, 1, 1, 1000], [1, 1, 1, 0])
    assert expected_cost(far, Luby()) == pytest.approx(cost_bounds(far, Luby())[0])


def test_a_schedule_that_gets_nowhere_is_given_up(monkeypatch):
    monkeypatch.setattr(cost, "MAX_ATTEMPTS", 1000)
    with pytest.raises(CannotTell, match="still unsolved after 1,000 attempts"):
        expected_cost(RunLengths([9], True), Fixed(2) | Fixed(3))


@pytest.mark.parametrize("policy", [Plateau(5), Luby() | Plateau(5), follows_the_loss])
def test_a_policy_that_looks_at_progress_is_sent_to_replay(policy):
    with pytest.raises(ValueError, match="Replay"):
        expected_cost(TWO_CENSORED, policy)


def test_a_policy_may_read_what_every_failure_shares():
    runs = RunLengths([1, 5, 30], True)
    assert expected_cost(runs, doubles_what_was_spent) == expected_cost(runs, Geometric(2))
    with pytest.raises(ValueError, match="looks at each attempt's steps"):
        expected_cost(NINE_GIVE_UP, doubles_what_was_spent)


def test_a_random_schedule_is_averaged():
    with pytest.warns(UserWarning, match="standard error"):
        mean = expected_cost(RunLengths([1, 9], True), tosses_a_coin)
    assert mean == pytest.approx((1 + 5) / (0.5 + 1), rel=0.05)


def test_the_curve_and_its_lowest_point():
    cutoffs, costs = cost_curve(TWO_CENSORED)
    assert (cutoffs.tolist(), costs.tolist()) == ([1, 2, 4], [4, 3.5, 5.5])
    assert cost_curve(TWO_CENSORED, [3])[1].tolist() == [4.5]
    assert best_cutoff(TWO_CENSORED) == (2, 3.5)
    assert best_cutoff(RunLengths([0, 9], True)) == (1, 1)
    with pytest.raises(CannotTell, match="no run was solved"):
        best_cutoff(RunLengths([4], False))
    with pytest.raises(CannotTell, match="cutoff 5"):
        cost_curve(TWO_CENSORED, [5])
