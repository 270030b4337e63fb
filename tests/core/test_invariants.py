"""What holds for every run. That Numba changes no result is tested with each searcher."""

import _thread
import math
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import restartlab as rl
from restartlab import Outcome
from restartlab.policies import Fixed, Geometric, InnerOuter, Luby, NoRestart, Plateau
from tests.core.searchers import GUESS, OPEN_ENDED, Reporting, Scripted, course, identity, steps_of

simple_policies = st.one_of(
    st.builds(Fixed, st.floats(0.1, 40)),
    st.builds(Luby, st.integers(1, 9)),
    st.builds(Geometric, st.floats(1.01, 3)),
    st.builds(InnerOuter),
    st.builds(Plateau, st.integers(1, 9)),
    st.sampled_from([NoRestart(), rl.Runner(GUESS).policy]),
)
policies = simple_policies | st.builds(lambda a, b: a | b, simple_policies, simple_policies)
seeds = st.integers(0, 2**80)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@given(policies, st.integers(1, 300), seeds)
def test_the_cost_is_the_sum_of_the_attempts_and_within_the_budget(policy, budget, seed):
    result = rl.Runner(GUESS, policy, budget).run(rl.Minimize(identity, 0.005), seed)
    assert result.cost == sum((a.cost for a in result.attempts), rl.Cost())
    assert result.cost.evaluations == result.cost.steps <= budget
    assert (result.stopped == "budget") == (result.cost.steps == budget and not result.solved)
    assert result.loss == result.best == min(a.loss for a in result.attempts)
    assert result.solved == (result.loss <= 0.005)


def test_overshoot_is_shown_as_spent():
    reports = [rl.Report(160, Outcome.CUT_OFF)]
    assert rl.Runner(Reporting(reports), Fixed(130), 130).run(OPEN_ENDED).cost.steps == 160


@given(policies, policies, seeds)
def test_attempts_have_the_same_luck_under_any_policy(one, other, seed):
    ledgers = (rl.Runner(GUESS, p, 100).run(OPEN_ENDED, seed).attempts for p in (one, other))
    for a, b in zip(*ledgers, strict=False):
        shared = min(a.cost.steps, b.cost.steps)
        assert [g for g in a.gains if g[0] <= shared] == [g for g in b.gains if g[0] <= shared]


def test_a_policy_draws_from_a_stream_of_its_own():
    drawn = []

    class Drawing(rl.RestartPolicy):
        def plan(self, rng):
            while True:
                drawn.append(rng.random())
                yield rl.Limit(1)

    first, plain = (rl.Runner(GUESS, p, 50).run(OPEN_ENDED, 3) for p in (Drawing(), Fixed(1)))
    assert course(first) == course(plain)
    assert not set(drawn) & {a.loss for a in plain.attempts}


def test_seeds_differ_across_runs_and_attempts():
    drawn = {rl.Start(run, index).seed for run in range(200) for index in range(200)}
    assert len(drawn) == 40_000
    assert all(0 <= seed < 2**63 for seed in drawn)


@given(policies, seeds)
def test_the_winner_can_be_repeated_alone(policy, seed):
    runner, problem = rl.Runner(GUESS, policy, 200), rl.Minimize(identity, 0.01)
    result = runner.run(problem, seed)
    again = runner.repeat(result, problem)
    assert (len(again.attempts), again.best) == (1, result.best)
    assert (again.winner.index, again.winner.gains) == (result.winner.index, result.winner.gains)


def test_one_runner_serves_many_threads():
    runner = rl.Runner(GUESS, budget=2000)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda seed: course(runner.run(OPEN_ENDED, seed)), range(8)))
    assert together == [course(runner.run(OPEN_ENDED, seed)) for seed in range(8)]


def test_a_drawn_seed_repeats_the_run():
    runner = rl.Runner(GUESS, budget=50)
    first, second = runner.run(OPEN_ENDED), runner.run(OPEN_ENDED)
    assert first.seed != second.seed
    assert course(runner.run(OPEN_ENDED, first.seed)) == course(first)


@pytest.mark.parametrize("kind", [KeyboardInterrupt, ZeroDivisionError, SystemExit])
def test_an_error_carries_the_run_so_far(kind):
    with pytest.raises(kind) as caught:
        rl.Runner(Scripted([[5], [4, 2, kind()]]), Fixed(10), 100).run(OPEN_ENDED)
    result = caught.value.result
    assert [a.outcome for a in result.attempts] == [Outcome.CUT_OFF, Outcome.FAILED]
    assert (steps_of(result), result.best, result.stopped) == ([10, 2], 2, "error")


def test_an_error_in_a_callback_or_a_policy_carries_the_run_too():
    class Breaks(rl.RestartPolicy):
        def plan(self, rng):
            yield rl.Limit(4)
            raise KeyError

    with pytest.raises(KeyError) as in_policy:
        rl.Runner(GUESS, Breaks(), 100).run(OPEN_ENDED)
    with pytest.raises(ZeroDivisionError) as in_callback:
        rl.Runner(GUESS, Fixed(4), 100).run(OPEN_ENDED, callback=lambda _: 1 / 0)
    assert steps_of(in_policy.value.result) == steps_of(in_callback.value.result) == [4]


def test_ctrl_c_stops_an_endless_attempt():
    def interrupt_soon(progress):
        if progress.step == 100:
            threading.Thread(target=_thread.interrupt_main).start()

    with pytest.raises(KeyboardInterrupt) as caught:
        rl.Runner(GUESS, "none").run(rl.Minimize(identity, -1), watch=interrupt_soon)
    assert caught.value.result.cost.steps >= 100
    assert caught.value.result.loss < 1


@pytest.mark.parametrize("budget", [None, rl.Budget()])
def test_a_run_that_could_never_stop_is_refused(budget):
    with pytest.raises(ValueError, match="could never stop"):
        rl.Runner(GUESS, budget=budget).run(OPEN_ENDED)


def test_importing_loads_no_extra():
    loaded = python(
        "import sys, restartlab as rl\n"
        "rl.adapters, rl.analysis, rl.fractal, rl.gp, rl.study, rl.testing, rl.get_policy('luby')\n"
        "print(*sys.modules)"
    ).stdout.split()
    extras = {"numba", "matplotlib", "tqdm", "dask", "distributed", "pandas", "scipy"}
    assert not extras & set(loaded)


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    with pytest.raises(ImportError, match=r'pip install "restartlab\[progress\]"'):
        rl.Runner(GUESS, budget=5).run(OPEN_ENDED, progress=True)


def test_without_numba_a_built_in_searcher_warns_once():
    warned = python(
        "import sys, warnings; sys.modules['numba'] = None; warnings.simplefilter('always')\n"
        "import restartlab as rl\n"
        "for _ in range(2):\n"
        "    runner = rl.Runner(rl.fractal.GrammaticalEvolution(), budget=2)\n"
        "    runner.run(rl.fractal.FractalProblem(1.3), seed=1)"
    ).stderr
    assert warned.count("100 times quicker") == 1


@given(policies)
def test_runners_are_values(policy):
    runner = rl.Runner(GUESS, policy, rl.Budget(steps=9, seconds=math.pi))
    assert pickle.loads(pickle.dumps(runner)) == runner
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        runner.policy = Luby()
