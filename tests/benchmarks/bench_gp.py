"""Genetic programming, beside each peer that is installed.

ECJ runs if the environment variable ECJ_CLASSPATH names its classes and parameter files. Runs have
1,024 trees and 100 generations, and do not stop when solved, unless a row says otherwise.
"""

import importlib.util
import os
import tempfile
import time

import numpy as np

import restartlab as rl
from restartlab.gp import Ant, GeneticProgramming, MinimizeTree, Regression, Trap, TwoBox
from tests.benchmarks import gp_peers
from tests.benchmarks.harness import Figure, peak_megabytes, python_output

OPERON_SIZE = 50
RUN = """
import time
began = time.process_time()
import restartlab as rl
from restartlab.gp import *
rl.Runner(GeneticProgramming(), "none", {steps}).run({problem}, seed=1)
print(time.process_time() - began)
"""


def speed(problem, runs, generations=100, policy="none", watch=None, **settings):
    """Trees per CPU second."""
    runner = rl.Runner(GeneticProgramming(**settings), policy, generations)
    runner.searcher.prepare(problem)
    if runs > 1:
        runner.run(problem, seed=0, watch=watch)
    began = time.process_time()
    trees = sum(runner.run(problem, seed, watch=watch).cost.evaluations for seed in range(runs))
    return trees / (time.process_time() - began)


def mean_sizes(problem, runs, generations=100, **settings):
    """The mean size of a tree in each generation of the runs that `speed` times."""
    sizes = []
    runner = rl.Runner(GeneticProgramming(**settings), "none", generations)
    for seed in range(runs):
        runner.run(problem, seed, watch=lambda progress: sizes.append(progress.state.mean_size))
    return np.reshape(sizes, (runs, -1)).mean(axis=0)


def rates(name, trees, size):
    yield Figure(f"{name}: trees a second", trees)
    yield Figure(f"{name}: nodes a second", trees * size / 1e6, "million")


def table(rows):
    """Six inputs, and an output that no formula of ours fits exactly."""
    x = np.random.default_rng(rows).uniform(1, 10, (rows, 6))
    y = x[:, :3].prod(axis=1) - x[:, 3:].prod(axis=1) + 20 * np.sin(x[:, 0] * x[:, 4])
    return Regression(x, y, target=None)


def classics():
    for name, problem in (("ant", Ant(target=None)), ("two-box", TwoBox(target=None))):
        ours, size = speed(problem, 40), mean_sizes(problem, 40).mean()
        yield from rates(name, ours, size)
        if class_path := os.environ.get("ECJ_CLASSPATH"):
            theirs, _ = gp_peers.ecj(name, class_path)
            # It breeds by the same rules, so its trees are as large as ours.
            yield from rates(f"{name}, ECJ", theirs, size)
            yield Figure(f"{name}: times as fast as ECJ", ours / theirs, at_least=20)
        if importlib.util.find_spec("deap"):
            theirs, size = gp_peers.deap(problem, 10)
            yield from rates(f"{name}, DEAP, first 10 generations", theirs, size)
            yield Figure(f"{name}: times as fast as DEAP on those", speed(problem, 40, 10) / theirs)


def regressions():
    for name, problem, generations, runs, goal in (
        ("two-box", TwoBox(target=None), 100, 3, 10),
        ("1,000 rows", table(1000), 100, 2, 2),
        ("100,000 rows, 15 generations", table(100_000), 15, 1, 2),
    ):
        name += f", at most {OPERON_SIZE} nodes"
        ours = speed(problem, runs, generations, max_size=OPERON_SIZE)
        sizes = mean_sizes(problem, runs, generations, max_size=OPERON_SIZE)
        yield from rates(name, ours, sizes.mean())
        if importlib.util.find_spec("pyoperon"):
            theirs, size = gp_peers.operon(problem, generations, OPERON_SIZE, runs)
            yield from rates(f"{name}, Operon", theirs, size)
            yield Figure(f"{name}: last mean size, ours over Operon's", sizes[-1] / size)
            yield Figure(f"{name}: times as fast as Operon", ours / theirs, at_least=goal)


def other_uses():
    ant, worst = Ant(target=None), Trap(0.1, 0.9)
    yield from rates("trap (0.1, 0.9)", speed(worst, 10), mean_sizes(worst, 10).mean())
    for name, trees in (
        ("ant, 50 trees", speed(ant, 50, population=50)),
        ("ant, 10,240 trees", speed(ant, 2, population=10_240)),
        ("ant, 1,000 generations", speed(ant, 2, 1000)),
        ("ant, 4,000 moves", speed(Ant(4000, target=None), 3)),
        ("ant, under Luby", speed(ant, 5, policy="luby")),
        ("ant, diversity watched", speed(ant, 10, watch=lambda p: p.state.diversity)),
        ("a Python function", speed(MinimizeTree(lambda t: abs(t.size - 50), ant.symbols), 1)),
    ):
        yield Figure(f"{name}: trees a second", trees)
    peak = peak_megabytes(RUN.format(problem="Trap(0.1, 0.9)", steps=100))
    yield Figure("trap (0.1, 0.9): peak memory", peak, "MB", at_most=500)
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        for name in ("compiling", "already compiled"):
            seconds = python_output(RUN.format(problem="Ant()", steps=2), env=environment)
            yield Figure(f"ant: import and first call, {name}", float(seconds), "s")


def figures():
    yield from classics()
    yield from regressions()
    yield from other_uses()
