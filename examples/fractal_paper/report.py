"""Numbers with intervals, in Markdown tables."""

import contextlib

import numpy as np

from restartlab.analysis import CannotTell, RunLengths

RESAMPLES = 400


def number(value):
    return f"{value:,.0f}" if 999.5 <= value < 1e5 else f"{value:.3g}"


def between(value, low, high):
    return f"{number(value)} ({number(low)}–{number(high)})"


def estimate(statistic, runs):
    """A statistic with its 95% bootstrap interval, or a dash if the runs cannot give it."""
    rng, values = np.random.default_rng(0), []
    for chosen in rng.integers(len(runs), size=(RESAMPLES, len(runs))):
        with contextlib.suppress(CannotTell):
            values.append(statistic(RunLengths(runs.cost[chosen], runs.solved[chosen])))
    try:
        value = statistic(runs)
    except CannotTell:
        return "–"
    return between(value, *np.quantile(values, [0.025, 0.975], method="nearest"))


def percent(share):
    """An Estimate of a share, with its own interval."""
    return between(*(100 * value for value in (share, *share.interval)))


def beside(paper, ours):
    return f"*{number(paper)}* / {ours}"


def table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
