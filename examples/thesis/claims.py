"""Tests of what the thesis concludes. `outcomes` has runs in rows, and lengths in columns."""

import numpy as np

from restartlab.analysis import Estimate
from thesis.published import LENGTHS, RUNS

RESAMPLES = 1000
SETTLED = slice(LENGTHS.index(5), None)  # past the steep rise at the shortest lengths


def with_interval(value, resampled):
    return Estimate(value, *np.percentile(resampled, [2.5, 97.5]))


def resampled(outcomes, rng):
    return outcomes[rng.integers(len(outcomes), size=len(outcomes))]


def best_length(outcomes):
    """The length that solves the most runs; of several, the one that takes fewest generations."""
    order = np.lexsort((outcomes["steps"].sum(axis=0), -outcomes["solved"].sum(axis=0)))
    return LENGTHS[order[0]]


def resampled_best_lengths(outcomes, rng):
    return np.array([best_length(resampled(outcomes, rng)) for _ in range(RESAMPLES)])


def rank_correlation(x, y):
    """Spearman's, or 0 where either is constant."""
    a, b = (np.sign(np.subtract.outer(v, v)).sum(axis=1) for v in (x, y))  # centred ranks
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) or 1))


def trend(predictor, best, resampled_best, rng):
    """The rank correlation over traps, with the noise of their runs; and its two-sided p-value.

    The p-value comes of shuffling the traps, so it also allows for how few of them there are.
    """
    value = rank_correlation(predictor, best)
    noise = [rank_correlation(predictor, sample) for sample in np.transpose(resampled_best)]
    shuffled = [rank_correlation(predictor, rng.permutation(best)) for _ in range(10 * RESAMPLES)]
    as_strong = np.count_nonzero(np.abs(shuffled) >= abs(value))
    return with_interval(value, noise), (1 + as_strong) / (1 + len(shuffled))


def _real_jaggedness_squared(curves):
    # Points that stray independently by s from a line have second differences of variance 6 s².
    bends = np.diff(curves["solved"][:, SETTLED].astype(float), 2)
    noise = bends.var(axis=0, ddof=1) / len(bends)
    return np.mean(bends.mean(axis=0) ** 2 - noise) / 6


def real_jaggedness(all_outcomes, rng):
    """How far the true curves zigzag, as a root mean square: ours, less our own noise."""
    squared = np.mean([_real_jaggedness_squared(outcomes) for outcomes in all_outcomes])
    spread = np.std(
        [
            np.mean([_real_jaggedness_squared(resampled(each, rng)) for each in all_outcomes])
            for _ in range(RESAMPLES)
        ]
    )
    return Estimate(*np.sqrt(np.maximum(0, squared + spread * np.array([0, -1.96, 1.96]))))


def noise_jaggedness(all_outcomes):
    """How far noise alone makes them zigzag, when each length has 150 runs of its own."""
    shares = np.array([outcomes["solved"][:, SETTLED].mean(axis=0) for outcomes in all_outcomes])
    return float(np.sqrt(np.mean(shares * (1 - shares)) / RUNS))


def with_runs_of_its_own(outcomes, rng):
    """A simulation of the thesis's method: a curve with 150 separate runs for each length."""
    return rng.binomial(RUNS, outcomes["solved"].mean(axis=0)) / RUNS
