"""Stepwise, Budgeted and Metered."""

import collections
import contextlib
import functools
import math
import pickle
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import restartlab as rl
from restartlab.adapters import Budgeted, Metered, Stepwise, record, seeded_globals
from restartlab.policies import Fixed, Plateau
from restartlab.testing import check_searcher
from tests.adapters.searchers import NO_TARGET, TO_ZERO, one_attempt, rows, stagger


def yielding(*items):
    return Stepwise(lambda problem, rng: iter(items))


def sample(problem, seed):
    rng = np.random.default_rng(seed)
    while True:
        problem.evaluate(rng.normal())


def best_of(problem, seed, cutoff):
    best = min(np.random.default_rng(seed).normal(size=cutoff), key=problem.evaluate)
    return cutoff, abs(best), best


@pytest.mark.parametrize("searcher", [Stepwise(stagger), Metered(sample), Budgeted(best_of)])
def test_the_contract_is_kept(searcher):
    check_searcher(searcher, TO_ZERO)
    assert pickle.loads(pickle.dumps(searcher)) == searcher


@pytest.mark.parametrize(
    "item", [None, "3", [1.0, 2.0], (1.0,), (1.0, 2, 3), (np.ones(3), 1.0), ([1], 1.0), (None, 1)]
)
def test_a_bad_yield_is_named_and_the_steps_before_it_are_kept(item):
    with pytest.raises(TypeError, match=r"must yield \(loss, candidate\)") as caught:
        one_attempt(yielding((4.0, "kept"), item), rl.Limit(9), NO_TARGET)
    assert caught.value.result.best == "kept"


def test_a_named_tuple_is_a_pair():
    pair = collections.namedtuple("pair", "loss x")
    assert one_attempt(yielding(pair(2, "x")), rl.Limit(9), NO_TARGET).best == "x"


@pytest.mark.parametrize("returned", [None, 3.0, (3.0, 1.0)])
def test_a_function_that_does_not_yield_is_sent_to_another_adapter(returned):
    with pytest.raises(TypeError, match="Metered or Budgeted"):
        one_attempt(Stepwise(lambda problem, rng: returned), rl.Limit(9), NO_TARGET)


def test_an_answer_that_is_returned_is_not_dropped_in_silence():
    def search(problem, rng):
        yield 1
        return 0, "answer"

    with pytest.raises(TypeError, match=r"returned \(0, 'answer'\), which would be lost"):
        one_attempt(Stepwise(search), rl.Limit(9), TO_ZERO)


def test_an_error_in_until_is_not_blamed_on_the_yield():
    with pytest.raises(ValueError, match="invalid literal"):
        one_attempt(yielding((1, 2)), rl.Limit(until=lambda _: int("x")), NO_TARGET)


def test_a_candidate_that_cannot_be_copied_gets_advice():
    with pytest.raises(TypeError) as caught:
        one_attempt(yielding((1, threading.Lock())), rl.Limit(9), NO_TARGET)
    assert "Deferred" in caught.value.__notes__[0]


def test_each_adapter_passes_the_index_on_request():
    def stepwise(problem, rng, index):
        yield 10 - index

    searchers = [
        Stepwise(stepwise),
        Budgeted(lambda problem, seed, cutoff, *, index=0: (1, 10 - index)),
        Metered(functools.partial(lambda problem, seed, index: problem.evaluate(10 - index))),
    ]
    for searcher in searchers:
        result = rl.Runner(searcher, Fixed(5), budget=3).run(NO_TARGET, seed=1)
        assert [a.loss for a in result.attempts] == [10, 9, 8]


def test_a_parameter_that_is_another_kind_of_index_is_left_alone():
    searcher = Budgeted(lambda problem, seed, cutoff, index="abc": (1, 1, index))
    assert one_attempt(searcher, rl.Limit(1), NO_TARGET).best == "abc"


def test_budgeted_gets_plain_ints_and_its_evaluations_are_counted():
    given = []

    def search(problem, seed, cutoff):
        given.append((seed, cutoff))
        return best_of(problem, seed, cutoff)

    result = rl.Runner(Budgeted(search), Fixed(99.5), budget=250).run(NO_TARGET, seed=0)
    assert [cutoff for _, cutoff in given] == [100, 100, 50]
    assert all(type(s) is type(c) is int and 0 < s < 2**31 for s, c in given)
    assert result.cost.evaluations == 250
    assert result.loss == abs(result.best)


def test_overshoot_is_recorded_as_spent():
    searcher = Budgeted(lambda problem, seed, cutoff: (cutoff + 30, seed))
    result = rl.Runner(searcher, Fixed(100), budget=200).run(NO_TARGET, seed=1)
    assert [a.cost.steps for a in result.attempts] == [130, 100]


@pytest.mark.parametrize(
    ("said", "limit", "outcome"),
    [
        ((10, 1.0), rl.Limit(10), "cut off"),
        ((7, 1.0), rl.Limit(10), "ended"),
        ((7, 1.0, None, False), rl.Limit(10), "cut off"),
        ((10, 1.0, None, True), rl.Limit(10), "ended"),
        ((12, 1.0, None, np.True_), rl.Limit(10), "ended"),
        ((10, 1.0), rl.Limit(50, patience=10), "stalled"),
        ((np.int64(3), np.float32(0)), rl.Limit(10), "solved"),
        ((3, math.inf, None, rl.Outcome.UNSOLVABLE), rl.Limit(10), "unsolvable"),
        (rl.Report(3, rl.Outcome.ENDED, 2.0), rl.Limit(10), "ended"),
    ],
)
def test_the_outcome_of_budgeted(said, limit, outcome):
    assert one_attempt(Budgeted(lambda *_: said), limit, TO_ZERO).attempts[0].outcome == outcome


def test_a_patience_is_a_cutoff_and_no_limit_is_a_huge_one():
    searcher = Budgeted(lambda problem, seed, cutoff: (1, 0, cutoff))
    assert rl.Runner(searcher, Plateau(7.5)).run(TO_ZERO).best == 8
    assert rl.Runner(searcher, "none").run(TO_ZERO).best == sys.maxsize
    assert rl.Runner(searcher, rl.policies.Auto(), budget=10**9).run(TO_ZERO).best < 10**4


def test_budgeted_in_seconds_is_given_fractions_and_the_budget_of_seconds():
    searcher = Budgeted(lambda problem, seed, cutoff: (0.125, 0, cutoff), seconds=True)
    result = rl.Runner(searcher, Fixed(0.25)).run(TO_ZERO)
    assert (result.best, result.cost.steps) == (0.25, 0.125)
    assert 50 < rl.Runner(searcher, "none", rl.Budget(seconds=60)).run(TO_ZERO).best <= 60


@pytest.mark.parametrize("said", [None, 3.0, (3,), (3, [1, 2]), (np.ones(2), 1), (3, 1, 2, "yes")])
def test_a_bad_return_is_named(said):
    with pytest.raises(TypeError, match=r"must return \(steps, loss\)"):
        one_attempt(Budgeted(lambda *_: said), rl.Limit(9), NO_TARGET)


def test_budgeted_may_reuse_its_array():
    x = np.zeros(1)

    def search(problem, seed, cutoff, index):
        x[0] = (3, 9, 5)[index]
        return 1, x[0], x

    assert rl.Runner(Budgeted(search), Fixed(1), budget=3).run(NO_TARGET).best == [3]


@pytest.mark.parametrize("adapter", [Budgeted, Metered])
def test_an_error_keeps_the_evaluations_made(adapter):
    def search(problem, *_):
        for x in (3, 2, "not a number"):
            problem.evaluate(x)

    with pytest.raises(TypeError) as caught:
        one_attempt(adapter(search), rl.Limit(9), NO_TARGET)
    assert caught.value.result.cost.evaluations == 3


def test_metered_is_stepwise_without_the_yield():
    def stepwise(problem, rng, index):
        rng = np.random.default_rng(rl.Start(1, index).small_seed)
        while True:
            yield problem.evaluate(x := rng.normal()), x

    a, b = (
        rl.Runner(searcher, Plateau(5), budget=200).run(NO_TARGET, seed=1)
        for searcher in (Metered(sample), Stepwise(stepwise))
    )
    assert rows(a) == rows(b)
    assert a.best == b.best


def test_metered_stops_a_tool_that_swallows_errors():
    def stubborn(problem, seed):
        for x in range(100, 0, -1):
            with contextlib.suppress(BaseException):
                problem.evaluate(x)

    result = one_attempt(Metered(stubborn), rl.Limit(10), NO_TARGET)
    assert rows(result)[0][1:5] == (10, 10, 91, "cut off")


def test_metered_counts_evaluations_in_threads():
    def threaded(problem, seed):
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(problem.evaluate, range(300, 0, -1)))

    result = one_attempt(Metered(threaded), rl.Limit(1000), NO_TARGET)
    assert (result.cost.steps, result.best) == (300, 1)


def test_metered_refuses_a_function_that_goes_round_it():
    with pytest.raises(TypeError, match="never did"):
        rl.Runner(Metered(lambda problem, seed: problem.function(1))).run(TO_ZERO)


def test_seeded_globals_repeats_and_restores_even_after_an_error():
    def states():
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before, draws = states(), []
    for seed in (5, 5, 2**40):
        with contextlib.suppress(KeyError), seeded_globals(seed):
            draws.append((random.random(), np.random.rand()))  # noqa: NPY002
            raise KeyError
    assert draws[0] == draws[1] != draws[2]
    assert states() == before


def test_the_best_of_many_starts():
    walks = [[9, 7, 7], [8, 8, 2], [6, 2 + 1e-9, 5], [4, 4, 4]]

    def search(problem, rng, index):
        return ((loss, f"{index}.{step}") for step, loss in enumerate(walks[index]))

    result = rl.Runner(Stepwise(search), Fixed(3), budget=12, keep=3).run(NO_TARGET, seed=1)
    assert [(a.index, x) for a, x in result.top] == [(1, "1.2"), (2, "2.1"), (3, "3.0")]
    assert [list(column) for column in result.best_so_far()] == [[1, 2, 6], [9, 7, 2]]
    assert [result.times_found(t) for t in (None, 0, 2)] == [2, 1, 3]


def test_the_best_so_far_of_a_searcher_that_reports_only_at_its_end():
    searcher = Budgeted(lambda problem, seed, cutoff, index: (cutoff, (5, 6, 1)[index]))
    result = rl.Runner(searcher, Fixed(10), budget=30).run(NO_TARGET, seed=1)
    assert [list(column) for column in result.best_so_far()] == [[10, 30], [5, 1]]


def test_a_recording_goes_on_after_a_success_and_survives_an_error():
    def search(problem, seed, cutoff, index):
        return index + 1, 0 / (3 - index)

    with pytest.raises(ZeroDivisionError) as caught:
        record(Budgeted(search), TO_ZERO, runs=9, cutoff=50)
    assert caught.value.traces.solved.tolist() == [True, True, True, False]


def test_a_recording_says_which_seed_repeats_it():
    first = record(Stepwise(stagger), TO_ZERO, runs=5, cutoff=50)
    assert record(Stepwise(stagger), TO_ZERO, runs=5, cutoff=50, seed=first.seed) == first


def test_a_budget_of_evaluations_becomes_a_cutoff():
    def search(problem, seed, cutoff):
        return cutoff, min(problem.evaluate(seed + i) for i in range(10 * cutoff))

    runner = rl.Runner(Budgeted(search), budget=rl.Budget(evaluations=500))
    assert runner.run(rl.Minimize(abs), seed=1).cost.evaluations == 500
