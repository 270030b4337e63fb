"""Restarting a pymoo algorithm, with a generation as the step.

``setup`` does not reset an algorithm, so each attempt makes a new one. pymoo finishes a generation
even past a cap on evaluations; calling ``problem.evaluate`` keeps the count true.
"""

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.termination import NoTermination
from pymoo.problems.functional import FunctionalProblem

import restartlab as rl
from restartlab.adapters import Stepwise


def evolve(problem, rng, dimension=3, population=20):
    space = FunctionalProblem(dimension, problem.evaluate, xl=-5.12, xu=5.12)
    algorithm = GA(pop_size=population)
    algorithm.setup(space, termination=NoTermination(), seed=int(rng.integers(2**31)))
    while algorithm.has_next():
        algorithm.next()
        best = algorithm.opt[0]
        yield best.F[0], best.X


def rastrigin(x):
    return float(np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x)))


if __name__ == "__main__":
    runner = rl.Runner(Stepwise(evolve), budget=2_000)
    print(runner.run(rl.Minimize(rastrigin, target=1e-2), seed=1))
