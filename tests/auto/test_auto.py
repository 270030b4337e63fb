import itertools
import math

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import restartlab as rl
from restartlab.adapters import Budgeted, Metered, Replay, Stepwise, Traces
from restartlab.policies import Auto, Fixed, Luby
from restartlab.testing import check_policy
from tests.auto.made_up import descents, mean_cost, traces_of
from tests.benchmarks.trace_sets import STRESSES, best_cutoff

DESCENTS = descents()
MULTI_START = Fixed(math.inf)


def lengths(traces, seed=1, budget=5_000):
    return rl.Runner(Replay(traces), budget=budget).run(seed=seed).attempts.column("steps").tolist()


def test_it_is_the_default_and_keeps_the_contract():
    assert rl.Runner(Replay(DESCENTS)).policy == rl.get_policy("auto") == Auto()
    check_policy(Auto())


def test_it_is_near_the_best_cutoff_and_far_below_luby():
    cost = mean_cost(DESCENTS, Auto(), 200)
    assert cost < 2 * best_cutoff(DESCENTS)[1]
    assert cost < mean_cost(DESCENTS, Luby()) / 2.5


@pytest.mark.parametrize("stress", STRESSES)
def test_it_beats_luby_under_stress(stress):
    traces = STRESSES[stress](DESCENTS)
    assert mean_cost(traces, Auto(), 20) < mean_cost(traces, Luby(), 20)


@given(st.floats(1e-3, 1e6), st.floats(-1e3, 1e3), st.booleans(), st.integers(0, 99))
def test_decisions_are_the_same_for_a_scaled_and_shifted_loss(a, b, told, seed):
    plain = DESCENTS if told else attrs.evolve(DESCENTS, target=None)
    target = b if told else None
    moved = attrs.evolve(plain, value=a * plain.value + b, loss=None, target=target)
    assert lengths(moved, seed) == lengths(plain, seed)


@pytest.mark.parametrize("cost", [1_000, 999.5])
def test_a_searcher_that_reports_nothing_gets_the_ladder_in_steps_or_seconds(cost):
    assert lengths(Traces([cost], [False]), budget=132) == [1, 3, 8, 16, 32, 8, 64]


def test_a_leader_runs_longer_than_a_laggard_of_the_same_shape():
    def falling_to(floor):
        return [(step, floor + 2.0**-step) for step in range(1, 9)], 10**4

    runs = [falling_to(floor) for floor in [2.0] * 16 + [3.0, 1.0]]
    result = rl.Runner(Replay(traces_of(runs), in_order=True), budget=2_000).run(seed=1)
    laggard, leader = result.attempts.column("steps")[16:18]
    assert leader > 2 * laggard


def creeping(end=10**4):
    """A loss that falls for ever: by 95% at step 69, and ever more slowly."""
    return [(step, (1 + step / 19) ** -2) for step in range(1, 3_000)], end


def test_creeping_that_leads_nowhere_costs_about_what_luby_does():
    quick = [*creeping()[0][:40], (41, 0.0)], "solved"
    traces = traces_of([creeping()] * 29 + [quick])
    assert mean_cost(traces, Auto(), 30) < 1.5 * mean_cost(traces, Luby(), 30)


def test_short_shots_take_a_quarter_of_the_run_and_no_more():
    steps = np.array(lengths(traces_of([creeping()]), budget=19_000))
    short = steps[steps < 100]
    assert len(short) > 20
    assert 0.15 < short.sum() / steps.sum() <= 0.255


def test_an_optimiser_that_creeps_to_its_own_end_gets_no_short_shots():
    assert min(lengths(traces_of([creeping("ended")]), budget=3 * 2_999)) == 2_999


def test_gains_may_be_any_sequence_of_pairs():
    def second_limit(gains):
        plan = Auto().plan(None)
        next(plan)
        return plan.send(rl.Attempt(0, rl.Cost(50), 1.0, rl.Outcome.STALLED, gains))

    pairs = [(1, 9.0), (20, 1.0)]
    assert second_limit(pairs) == second_limit(rl.Gains(pairs)) != second_limit([])


def test_a_million_steps_of_steady_gains_cost_under_two_million():
    steps = np.unique(np.geomspace(1, 10**6, 3_000).round())
    steady = traces_of([(list(zip(steps, 10**6 - steps, strict=True)), "solved")])
    assert mean_cost(steady, Auto(), 1) < 2e6


@pytest.mark.parametrize("length", [20, 100, 700, 3_000])
@pytest.mark.parametrize("chance", [1, 0.3, 0.02])
def test_a_silent_optimiser_is_left_to_end_by_itself(length, chance):
    def converge(problem, seed, cutoff):
        rng = np.random.default_rng(seed)
        needed, floor = int(length * rng.uniform(0.5, 1.5)), rng.random() >= chance
        return min(needed, cutoff), floor + max(needed - cutoff, 0)

    assert over_multi_start(Budgeted(converge), rl.Minimize(abs, target=0)) < 1.5


def over_multi_start(searcher, problem, runs=40):
    auto, plain = (
        sum(rl.Runner(searcher, policy).run(problem, seed).cost.steps for seed in range(runs))
        for policy in (Auto(), MULTI_START)
    )
    return auto / plain


def test_an_optimiser_that_never_ends_is_trusted_once():
    endless = Budgeted(lambda problem, seed, cutoff: (cutoff, seed))
    result = rl.Runner(endless, budget=5_100).run(rl.Minimize(abs), seed=1)
    assert result.attempts.column("steps")[:6].tolist() == [1, 3, 5_000, 16, 32, 8]


@pytest.mark.parametrize("wrapper", ["Budgeted", "Metered", "Stepwise"])
@pytest.mark.parametrize("method", ["BFGS", "Nelder-Mead"])
def test_scipys_minimize_costs_little_more_than_multi_start(wrapper, method):
    optimize = pytest.importorskip("scipy.optimize")

    def minimize(problem, seed, **settings):
        start = np.random.default_rng(seed).uniform(-3, 3, 4)
        return optimize.minimize(problem.evaluate, start, method=method, **settings)

    def budgeted(problem, seed, cutoff):
        found = minimize(problem, seed, options={"maxiter": cutoff})
        return found.nit, found.fun

    def stepwise(problem, rng):
        seen = []
        minimize(problem, rng, callback=seen.append)
        return ((optimize.rosen(x), x) for x in seen)

    searcher = {
        "Budgeted": Budgeted(budgeted),
        "Metered": Metered(lambda problem, seed: minimize(problem, seed)),
        "Stepwise": Stepwise(stepwise),
    }[wrapper]
    assert over_multi_start(searcher, rl.Minimize(optimize.rosen, target=1e-6), runs=20) < 1.5


def test_with_no_target_the_best_is_still_polished():
    def evolve(problem, rng):
        x, size = rng.normal(size=4), 1.0
        loss = problem.evaluate(x)
        while True:
            y = x + size * rng.normal(size=4)
            if (new := problem.evaluate(y)) < loss:
                x, loss, size = y, new, size * 1.5
            size *= 0.92
            yield loss, x

    runner = rl.Runner(Stepwise(evolve), budget=10_000)
    assert runner.run(rl.Minimize(lambda x: x @ x), seed=1).loss < 1e-10


@pytest.mark.parametrize("wild", [1e308, -1e308, -math.inf, math.inf, math.nan, 5e-324])
def test_wild_losses_break_nothing(wild):
    def search(problem, rng):
        losses = [1e308, *rng.permutation([wild, rng.random(), 1.0])]
        return ((float(loss), None) for loss in itertools.cycle(losses))

    assert rl.Runner(Stepwise(search), budget=500).run(rl.Minimize(abs), 1).cost.steps == 500
