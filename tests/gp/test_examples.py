import importlib
import itertools
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import restartlab as rl
from restartlab.gp import Ant, GeneticProgramming, Trap, Tree
from restartlab.policies import Plateau

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def examples_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        names = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out, names

    return run


def test_the_evolved_multiplexer_multiplexes(run_example):
    tree = Tree.parse(run_example("gp_own_problem.py")[0].splitlines()[-1])
    gates = {"not": lambda a: not a, "and": min, "or": max, "if": lambda t, a, b: a if t else b}
    for a0, a1, *data in itertools.product((0, 1), repeat=6):
        inputs = {"a0": a0, "a1": a1} | {f"d{i}": bit for i, bit in enumerate(data)}
        assert tree.fold(gates | inputs) == data[a0 + 2 * a1]


def test_restarts_come_just_when_diversity_is_low(run_example):
    printed, names = run_example("gp_low_diversity.py", "--runs", 2)
    assert "low diversity" in printed
    entropies = []
    runner = rl.Runner(GeneticProgramming(200), names["LowDiversity"](), 150)
    result = runner.run(Ant(target=None), 1, watch=lambda p: entropies.append(p.state.entropy))
    restarts = np.cumsum([attempt.cost.steps for attempt in result.attempts])[:-1].tolist()
    assert restarts
    assert restarts == [step for step, value in enumerate(entropies[:-1], 1) if value < 1]


def test_the_thesis_in_quick_mode(run_example, tmp_path):
    pytest.importorskip("matplotlib")
    arguments = "--quick", "--workers", 1, "--output", tmp_path
    printed, _ = run_example("reproduce_thesis.py", *arguments)
    errors = re.findall(r"Mean absolute error (\d\.\d+)", printed)
    assert len(errors) == 2
    assert max(map(float, errors)) < 0.15
    assert printed.count("| 4 of 4 |") == 5
    assert len(list(tmp_path.glob("*.png"))) == 7


@pytest.mark.parametrize("problem", [Trap(0.3, 0.3, max_arity=3), Ant(target=50)])
def test_one_recording_replays_every_plateau_length(problem, tmp_path):
    replay = importlib.import_module("thesis.recording").replay_every_length
    searcher, seeds = GeneticProgramming(30), [1, 2, 3]
    outcomes = replay(searcher, problem, seeds, tmp_path / "cell")
    for (row, seed), length in itertools.product(enumerate(seeds), range(1, 21)):
        live = rl.Runner(searcher, Plateau(length), 100).run(problem, seed)
        expected = live.solved, live.cost.steps, len(live.attempts) - 1, live.loss
        assert outcomes[row, length - 1].item() == expected
    assert 0 < outcomes["solved"].mean() < 1
    assert np.array_equal(replay(None, None, seeds, tmp_path / "cell"), outcomes)  # from its files


def test_rank_correlation_is_spearmans():
    stats = pytest.importorskip("scipy.stats")
    x, y = np.random.default_rng(1).integers(5, size=(2, 14))
    ours = importlib.import_module("thesis.claims").rank_correlation(x, y)
    assert ours == pytest.approx(stats.spearmanr(x, y).statistic)


@pytest.mark.parametrize("zigzag", [0, 0.1])
def test_real_jaggedness_is_told_from_noise(zigzag):
    claims, rng = importlib.import_module("thesis.claims"), np.random.default_rng(1)
    outcomes = np.zeros((600, 20), [("solved", bool)])
    outcomes["solved"] = rng.random((600, 20)) < 0.5 + zigzag * (-1) ** np.arange(20)
    found = claims.real_jaggedness([outcomes], rng)
    assert found == pytest.approx(4 * zigzag / np.sqrt(6), abs=0.02)
    assert (found.interval[0] > 0) == (zigzag > 0)
