"""Recording a run once, so that it can be replayed under every plateau length.

Attempt i of a run depends only on the run's seed and i. So it is enough to make each attempt once,
for as long as any plateau length would still be following it.
"""

import math

import numpy as np

import restartlab as rl
from restartlab.adapters import Replay, Traces
from restartlab.policies import Plateau
from thesis.published import GENERATIONS, LENGTHS


class Followers:
    """The plateau lengths that follow one attempt. Asked after a step, it says if none is left."""

    def __init__(self, generations_left, target):
        self.generations_left = generations_left
        self.target = target
        self.lengths = set(generations_left)
        self.best, self.last_gain = math.inf, 0

    def __call__(self, progress):
        if progress.loss < self.best:
            self.best, self.last_gain = progress.loss, progress.step
        for length in list(self.lengths):
            self.generations_left[length] -= 1
            if self.best <= self.target or not self.generations_left[length]:
                del self.generations_left[length]
                self.lengths.remove(length)
            elif progress.step - self.last_gain == length:
                self.lengths.remove(length)
        return not self.lengths


def record_run(searcher, problem, seed):
    """A report of each attempt that the run with this seed needs, under any plateau length."""
    generations_left, reports = dict.fromkeys(LENGTHS, GENERATIONS), []
    while generations_left:
        limit = rl.Limit(until=Followers(generations_left, problem.target))
        reports.append(searcher.attempt(problem, limit, rl.Start(seed, len(reports))))
    return reports


def as_traces(reports, target):
    at, value = np.transpose([gain for report in reports for gain in report.gains])
    return Traces(
        [report.steps for report in reports],
        [report.outcome == rl.Outcome.SOLVED for report in reports],
        offsets=np.cumsum([0, *(len(report.gains) for report in reports)]),
        at=at,
        value=value,
        target=target,
    )


def recorded(searcher, problem, seeds, stem):
    """The attempts of each run as Traces, from the files named by `stem` once those exist."""
    attempts_file, counts_file = f"{stem}-attempts.npz", f"{stem}-counts.npy"
    try:
        attempts, counts = Traces.load(attempts_file), np.load(counts_file)
    except FileNotFoundError:
        runs = [record_run(searcher, problem, seed) for seed in seeds]
        counts = [len(reports) for reports in runs]
        attempts = as_traces([report for reports in runs for report in reports], problem.target)
        np.save(counts_file, counts)
        attempts.save(attempts_file)
    ends = np.cumsum(counts)
    return [attempts[end - count : end] for count, end in zip(counts, ends, strict=True)]


OUTCOME = np.dtype([("solved", bool), ("steps", int), ("restarts", int), ("loss", float)])


def replay_every_length(searcher, problem, seeds, stem):
    """An OUTCOME for each run, in rows, under each plateau length, in columns."""
    outcomes = np.empty((len(seeds), len(LENGTHS)), OUTCOME)
    for row, attempts in zip(outcomes, recorded(searcher, problem, seeds, stem), strict=True):
        replay = Replay(attempts, in_order=True)
        for column, length in enumerate(LENGTHS):
            result = rl.Runner(replay, Plateau(length), GENERATIONS).run(seed=0)
            assert not result.extrapolated, "the recording is too short"
            row[column] = result.solved, result.cost.steps, len(result.attempts) - 1, result.loss
    return outcomes
