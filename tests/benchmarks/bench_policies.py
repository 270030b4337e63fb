"""What Auto and Learned cost to run. What they save is for `scoring` and `live_table`."""

import functools

import numpy as np

import restartlab as rl
from restartlab.adapters import Replay, Traces
from restartlab.policies import Auto, Learned, Plateau
from tests.benchmarks.harness import Figure, best_time

GAINS = 20


def descents(runs):
    """Runs of twenty gains at random steps, of which one in a hundred reaches the target."""
    rng = np.random.default_rng(1)
    at = np.cumsum(rng.geometric(0.4, (runs, GAINS)), axis=1)
    value = np.cumprod(rng.uniform(0.6, 1, (runs, GAINS)), axis=1)
    solved = np.arange(runs) % 100 == 0
    value[solved, -1] = 0
    offsets = GAINS * np.arange(runs + 1)
    cost = at[:, -1] + np.where(solved, 0, 100)
    return Traces(cost, solved, offsets=offsets, at=at.ravel(), value=value.ravel(), target=0)


def figures():
    traces = descents(1_000)
    hopeless = Replay(traces[~traces.solved])
    for policy in (Plateau(10), Auto(), Learned().learn(traces)):
        for budget, length in ((300, "a short"), (300_000, "a long")):
            run = functools.partial(rl.Runner(hopeless, policy, budget).run, seed=1)
            each = best_time(run) / len(run().attempts)
            name = f"An attempt of {length} replay under {type(policy).__name__}"
            yield Figure(name, each * 1e6, "µs")

    result = rl.Runner(Replay(traces)).run(seed=1)
    name = f"`Learned.learn`, a result of {len(result.attempts):,} attempts"
    yield Figure(name, best_time(lambda: Learned().learn(result)) * 1e3, "ms")
    for runs in (1_000, 10_000):
        learn = functools.partial(Learned().learn, descents(runs))
        yield Figure(f"`Learned.learn`, {runs:,} traces", best_time(learn) * 1e3, "ms")
