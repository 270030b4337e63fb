"""The recordings that policies are scored on, and harder versions of them."""

import functools
import importlib
import math
import sys
from pathlib import Path

import attrs
import numpy as np

import restartlab as rl
from restartlab.adapters import Budgeted, Metered, Stepwise, Traces, record
from restartlab.fractal import FractalProblem, GrammaticalEvolution
from restartlab.gp import Ant, GeneticProgramming, Trap, TwoBox
from restartlab.survival import kaplan_meier

TRAPS = ((0.1, 0.1), (0.2, 0.5), (0.3, 0.6), (0.5, 0.9))


def built_in():
    """Each problem's name, with its searcher, the problem, and the steps worth recording."""
    for dimension in (1.3, 1.5, 1.8):
        problem = FractalProblem.as_published(dimension)
        yield f"fractal-{dimension}", (GrammaticalEvolution(), problem, 400)
    yield "gp-ant", (GeneticProgramming(), Ant(), 100)
    # These cases are solved about as often as in the thesis; the default ones too rarely to score.
    yield "gp-two-box", (GeneticProgramming(), TwoBox(seed=5), 50)
    for b, r in TRAPS:
        yield f"gp-trap-{b}-{r}", (GeneticProgramming(), Trap(b, r), 100)


def _quasigroup(example):
    return Stepwise(example.backtrack), example.Quasigroup(), 3_000


def _deap(example):
    return Metered(example.evolve), rl.Minimize(example.two_peaks, 0), 1_000


def _pycma(example):
    plain = Metered(lambda problem, seed: example.ipop(problem, seed, index=1, dimension=2))
    return plain, rl.Minimize(example.cma.ff.rastrigin, 1e-8), 1_500


def _pymoo(example):
    return Stepwise(example.evolve), rl.Minimize(example.rastrigin, 1e-2), 60


def _pysat(example):
    return Budgeted(example.solve), example.Satisfy(example.random_3sat(150, 600, 1)), 10**5


def _scipy(example, name, **settings):
    search = functools.partial(getattr(example, name), **settings)
    return Metered(search), rl.Minimize(example.rastrigin, 1e-6), 2_000


EXAMPLES = (
    ("quasigroup", "quasigroup", _quasigroup),
    ("deap-ga", "recipes.with_deap", _deap),
    ("pycma", "recipes.with_pycma", _pycma),
    ("pymoo-ga", "recipes.with_pymoo", _pymoo),
    ("pysat-minisat", "recipes.with_pysat", _pysat),
    ("scipy-de", "recipes.with_scipy", lambda e: _scipy(e, "differential_evolution")),
    ("scipy-lbfgsb", "recipes.with_scipy", lambda e: _scipy(e, "minimize")),
    ("scipy-powell", "recipes.with_scipy", lambda e: _scipy(e, "minimize", method="Powell")),
)


def from_examples():
    """As `built_in`, for the examples whose packages are installed."""
    for name, module, make in EXAMPLES:
        try:
            yield name, make(importlib.import_module(f"examples.{module}"))
        except ModuleNotFoundError as error:
            print(f"{name} is left out: {error}", file=sys.stderr)


def record_enough(search, runs):
    """Record batches of `runs`, up to ten, until the successes are enough to choose a cutoff."""
    searcher, problem, cutoff = search
    batches = []
    while len(batches) < 10 and sum(batch.solved.sum() for batch in batches) < 20:
        batches.append(record(searcher, problem, runs, cutoff=cutoff, seed=len(batches) + 1))
    return Traces.concatenate(batches)


def recorded(runs):
    """Names and fresh traces, of the built-in searchers and the examples."""
    for name, search in (*built_in(), *from_examples()):
        yield name, record_enough(search, runs)


def in_folder(folder):
    paths = sorted(Path(folder).glob("*.npz"))
    if not paths:
        raise ValueError(f"{folder} holds no .npz file of traces")
    return [(path.stem, Traces.load(path)) for path in paths]


def best_cutoff(traces):
    """The best fixed cutoff in hindsight, and its mean cost, as a replay would find them."""
    # A replayed run that was censored never succeeds, so it is at risk for ever.
    censored = ~(traces.solved | traces.ended)
    cost = np.where(censored, traces.cost.max(), np.maximum(traces.cost, not traces.step_is_second))
    survival = kaplan_meier(cost, traces.solved, traces.ended)
    costs = survival.fixed_cost(survival.times)
    return survival.times[costs.argmin()], costs.min()


def rare_success(traces):
    """The runs are drawn again so that 1% succeed. A set with few failures is left out."""
    if traces.solved.mean() > 0.95:
        return None
    draw = np.random.default_rng(1).choice
    solved, failed = np.flatnonzero(traces.solved), np.flatnonzero(~traces.solved)
    return traces[np.append(draw(solved, 100), draw(failed, 9_900))]


def finer_steps(traces):
    """Each step becomes thirty."""
    return attrs.evolve(traces, cost=30 * traces.cost, at=30 * traces.at)


def no_progress(traces):
    """No loss is reported."""
    return Traces(traces.cost, traces.solved, traces.ended)


def no_target(traces):
    """The policy is not told which loss counts as solved."""
    return attrs.evolve(traces, target=None)


def costly_start(traces):
    """Each attempt first spends a quarter of the best cutoff in silence."""
    delay = math.ceil(best_cutoff(traces)[0] / 4)
    return attrs.evolve(traces, cost=traces.cost + delay, at=traces.at + delay)


STRESSES = {
    stress.__name__.replace("_", "-"): stress
    for stress in (rare_success, finer_steps, no_progress, no_target, costly_start)
}
