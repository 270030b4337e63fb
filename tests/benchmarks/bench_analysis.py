"""Run-length statistics, advice, the log reader and the plots."""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from restartlab import plots
from restartlab.analysis import (
    RunLengths,
    advise,
    best_cutoff,
    cost_bounds,
    hill,
    read_runs,
    tail_regression,
)
from tests.benchmarks.harness import Figure, best_time, python_output

FIRST_CALL = """
import time, numpy
began = time.process_time()
from restartlab.analysis import RunLengths, advise
str(advise(RunLengths(numpy.arange(1, 101) ** 3, True)))
print(time.process_time() - began)
"""


def sample(size):
    cost = np.random.default_rng(1).lognormal(5, 2, size)
    return np.minimum(cost, 2000), cost < 2000


def analyse(cost, solved):
    runs = RunLengths(cost, solved)
    str(runs), runs.curve.band(), runs.restricted_mean(), runs.solved_kurtosis()
    hill(runs), tail_regression(runs), best_cutoff(runs)
    cost_bounds(runs, "luby"), cost_bounds(runs, "geometric")
    return advise(runs)


def survival(cost, solved):
    return RunLengths(cost, solved).curve.band()


def draw_all(runs):
    from matplotlib.figure import Figure as Canvas

    canvas = Canvas(figsize=(15, 8))
    names = ("distribution", "tail", "box", "running_mean", "histogram", "cost_by_cutoff")
    for name, ax in zip(names, canvas.subplots(2, 3).flat, strict=True):
        getattr(plots, name)(runs, ax=ax)
    canvas.savefig(io.BytesIO(), format="png")


def figures():
    from lifelines import KaplanMeierFitter

    name = "Analyse and advise on"
    yield Figure(f"{name} 100 runs", 1e3 * best_time(partial(analyse, *sample(100))), "ms", 20)
    cost, solved = sample(10**6)
    yield Figure(f"{name} a million runs", best_time(partial(analyse, cost, solved)), "s", 2)
    yield Figure(f"{name} ten million runs", best_time(partial(analyse, *sample(10**7)), 1), "s")
    yield Figure(
        "First advice, with imports past numpy", 1e3 * float(python_output(FIRST_CALL)), "ms"
    )

    for kind, costs in (
        ("times", cost),
        ("rounded times", cost.round(2)),
        ("counts", np.ceil(cost)),
    ):
        ours = best_time(partial(survival, costs, solved), 5)
        theirs = best_time(partial(KaplanMeierFitter().fit, costs, solved))
        name = f"Survival and its band on a million {kind}"
        yield Figure(name, 1e3 * ours, "ms")
        yield Figure(f"{name}, speed against lifelines", theirs / ours, "×", at_least=10)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for size in (100, 10**6):
            rows = zip(
                cost[:size].tolist(), np.where(solved, "SAT", "TIMEOUT").tolist(), strict=False
            )
            lines = (f"{seed},{time:.3f},{status}\n" for seed, (time, status) in enumerate(rows))
            path.write_text("seed,time,status\n" + "".join(lines))
            seconds = best_time(lambda: read_runs(path, solved="SAT"), 2)
            yield Figure(f"Read a log of {size:,} runs", 1e3 * seconds, "ms")

    for size in (100, 10**6):
        seconds = best_time(partial(draw_all, RunLengths(*sample(size))), 2)
        yield Figure(f"Draw and save six plots of {size:,} runs", seconds, "s")
