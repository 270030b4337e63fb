"""The warning that attempts come out identical. Any warning not expected here is an error."""

import itertools
import math
import sys

import numpy as np
import pytest

import restartlab as rl
from restartlab.adapters import Budgeted, Command, Metered, Stepwise, record
from restartlab.policies import Fixed, Geometric, Luby, Plateau

PROBLEM = rl.Minimize(lambda x: float(np.sum(np.square(x))))
POLICIES = [Fixed(100), Luby(20), Geometric(first=60), Plateau(50), "auto"]


def samplers(seed_of):
    def points(seed):
        rng = np.random.default_rng(seed_of(seed))
        return (rng.normal(size=3) for _ in itertools.count())

    def stepwise(problem, rng):
        return ((problem.evaluate(x), x) for x in points(rng))

    def metered(problem, seed):
        for x in points(seed):
            problem.evaluate(x)

    def budgeted(problem, seed, cutoff):
        best = min(itertools.islice(points(seed), cutoff), key=problem.evaluate)
        return cutoff, problem.evaluate(best), best

    return [Stepwise(stepwise), Metered(metered), Budgeted(budgeted)]


@pytest.mark.parametrize("policy", POLICIES, ids=str)
@pytest.mark.parametrize("searcher", samplers(lambda _: 7), ids=lambda s: type(s).__name__)
def test_an_ignored_seed_is_reported_once(searcher, policy):
    # Auto first gives a blind searcher one long attempt, and only then repeats a cutoff.
    budget = 6000 if policy == "auto" and isinstance(searcher, Budgeted) else 1500
    with pytest.warns(rl.RestartWarning, match="identical") as caught:
        rl.Runner(searcher, policy, budget).run(PROBLEM, seed=1)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_recording_reports_it_too():
    with pytest.warns(rl.RestartWarning, match="identical") as caught:
        record(samplers(lambda _: 7)[0], PROBLEM, runs=5, cutoff=100)
    assert [warning.filename for warning in caught] == [__file__]


def needle(problem, rng):
    while True:
        yield 1.0, "nothing yet"


def fills_cells_in_order(problem, rng):
    yield from range(50, 30, -1)
    while True:
        yield 31


def climbs_from_a_fixed_point(problem, rng):
    x = np.full(8, math.pi)
    yield problem.evaluate(x), x
    while True:
        y = x + rng.normal(size=8) * 3
        x = min(x, y, key=problem.evaluate)
        yield problem.evaluate(x), x


INNOCENT = [
    *samplers(lambda seed: seed),
    Stepwise(needle),
    Stepwise(fills_cells_in_order),
    Stepwise(climbs_from_a_fixed_point),
    Budgeted(lambda problem, seed, cutoff: (cutoff, math.inf)),
    Budgeted(lambda problem, seed, cutoff: (cutoff, 1, [0, 1, 1])),  # always finds one optimum
    Budgeted(lambda problem, seed, cutoff: (10 + seed % 9, 0.1 * 3, [math.e], True)),
]


@pytest.mark.parametrize("policy", [*POLICIES, Fixed(1), "luby"], ids=str)
@pytest.mark.parametrize("searcher", INNOCENT)
def test_no_false_alarm(searcher, policy):
    for seed in range(3):
        assert rl.Runner(searcher, policy, budget=300).run(PROBLEM, seed=seed).stopped == "budget"


def run_four(code, *arguments, workers=1, **settings):
    command = Command([sys.executable, "-IS", "-c", code, *arguments], solved=10, **settings)
    count = itertools.count(1)
    runner = rl.Runner(command, Fixed(60))
    return runner.run(seed=1, workers=workers, callback=lambda _: next(count) == 4)


LOSSES = (
    "import random, sys; random.seed({}); [print('o', random.random() / i) for i in range(1, 99)]"
)


def test_a_program_that_ignores_its_seed():
    with pytest.warns(rl.RestartWarning, match="identical"):
        run_four(LOSSES.format(7), "{seed}", loss=r"^o (\S+)")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_program_that_is_given_no_seed(workers):
    with pytest.warns(rl.RestartWarning, match="identical"):
        run_four("print('tried 17 nodes')", workers=workers)


def test_no_false_alarm_for_programs():
    assert run_four(LOSSES.format("{seed}"), loss=r"^o (\S+)").restarts == 3
    assert run_four("print('s UNKNOWN')", "{seed}").restarts == 3
    assert run_four("import os; print(os.urandom(8))").restarts == 3
