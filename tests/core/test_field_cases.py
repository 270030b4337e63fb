"""Faults that were reported against other restart code, each named after its report."""

import itertools
import math
import random

import numpy as np
import pytest

import restartlab as rl
from restartlab import Outcome
from restartlab.adapters import Stepwise
from restartlab.policies import Fixed, Geometric, InnerOuter, Luby, Plateau
from tests.core.searchers import GUESS, OPEN_ENDED, Reporting, Scripted, course, identity, steps_of

REACH_ZERO = rl.Minimize(identity, target=0)


def test_libcmaes_258_a_run_costs_all_its_attempts():
    outcomes = (Outcome.ENDED, Outcome.ENDED, Outcome.SOLVED)
    reports = [rl.Report(*row) for row in zip((40, 70, 25), outcomes, (2, 1, 0), strict=True)]
    assert rl.Runner(Reporting(reports), Fixed(100)).run(REACH_ZERO).cost.steps == 135


def test_libcmaes_184_the_last_attempt_gets_what_is_left():
    assert steps_of(rl.Runner(GUESS, Fixed(100), 250).run(REACH_ZERO)) == [100, 100, 50]


def test_openturns_2628_no_attempt_starts_on_an_empty_budget():
    assert steps_of(rl.Runner(GUESS, Fixed(100), 200).run(REACH_ZERO)) == [100, 100]


@pytest.mark.parametrize("holder", [np.zeros(1), [0.0], np.zeros(1, dtype=object)])
def test_blackboxoptim_72_the_best_survives_a_reused_array(holder):
    values = iter([3, 9, 5])

    def reuse(problem, rng):
        holder[0] = next(values)
        yield holder[0], holder

    result = rl.Runner(Stepwise(reuse), Fixed(1), 3).run(OPEN_ENDED)
    assert (result.loss, list(result.best)) == (3, [3])


def test_scipy_22195_attempts_that_are_cut_off_still_give_the_best():
    result = rl.Runner(Scripted([[8], [2]]), Fixed(5), 10).run(REACH_ZERO)
    assert (result.loss, result.solved) == (2, False)


def test_scipy_13120_the_callback_sees_every_attempt_and_can_stop():
    seen = []
    runner = rl.Runner(GUESS, Fixed(3))
    result = runner.run(REACH_ZERO, callback=lambda a: seen.append(a) or a.index == 4)
    assert (len(seen), result.stopped) == (5, "callback")
    assert seen == list(result.attempts)


def test_the_callback_sees_the_winner_too():
    seen = []
    result = rl.Runner(Scripted([[1], [0]]), Fixed(3)).run(REACH_ZERO, callback=seen.append)
    assert seen == list(result.attempts)
    assert seen[-1].outcome is Outcome.SOLVED


def test_scipy_13784_nan_is_never_the_best_nor_a_gain():
    result = rl.Runner(Scripted([[math.nan], [math.nan, 4, math.nan]]), Plateau(3), 8).run(
        REACH_ZERO
    )
    assert [list(a.gains) for a in result.attempts] == [[], [(2, 4)]]
    assert (steps_of(result), result.best) == ([3, 5], 4)


def test_a_reported_nan_is_never_the_best():
    reports = [rl.Report(1, Outcome.ENDED, loss, loss) for loss in (math.nan, 7.0, math.nan)]
    assert rl.Runner(Reporting(reports), Fixed(1), 3).run(OPEN_ENDED).best == 7


def test_pycma_54_seed_0_repeats_and_global_states_are_untouched():
    random.seed(5)
    np.random.seed(5)  # noqa: NPY002
    runner = rl.Runner(GUESS, budget=200)
    assert course(runner.run(OPEN_ENDED, seed=0)) == course(runner.run(OPEN_ENDED, seed=0))
    assert random.random() == random.Random(5).random()
    assert np.random.random() == np.random.RandomState(5).random()  # noqa: NPY002


@pytest.mark.parametrize("policy", [Geometric(1.5, 1e9), Geometric(2, 1), InnerOuter(1e200, 1e9)])
def test_choco_586_cutoffs_do_not_overflow(policy):
    cutoffs = [limit.steps for limit in itertools.islice(policy.plan(None), 2000)]
    assert all(1 <= cutoff < math.inf for cutoff in cutoffs)
    assert max(cutoffs) > 1e200


def test_choco_586_a_far_term_of_luby():
    assert Luby().cutoff(2**70 - 1) == 2**69


def test_chuffed_149_a_cutoff_is_no_proof_and_a_proof_ends_the_run():
    reports = [rl.Report(5, Outcome.CUT_OFF), rl.Report(2, Outcome.UNSOLVABLE)]
    result = rl.Runner(Reporting(reports), Fixed(5), 100).run(REACH_ZERO)
    assert (steps_of(result), result.stopped, result.solved) == ([5, 2], "unsolvable", False)


def test_pbtune_168_a_tie_is_no_gain():
    first = rl.Runner(Scripted([[5]]), Plateau(3), 20).run(REACH_ZERO).attempts[0]
    assert (first.cost.steps, first.outcome) == (4, Outcome.STALLED)


def test_pybnf_506_gains_within_the_tolerance_do_not_count():
    creeping = Scripted([[1 - 1e-15 * n for n in range(100)]])
    assert steps_of(rl.Runner(creeping, Plateau(10, 1e-9), 50).run(REACH_ZERO))[0] == 11
