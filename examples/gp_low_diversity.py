"""A policy that restarts genetic programming once its population has lost its diversity.

Bloat keeps nearly all trees distinct long after they have come to behave alike, so the policy looks
at the entropy of their losses.
"""

import argparse

import attrs

import restartlab as rl
from restartlab.gp import Ant, GeneticProgramming
from restartlab.policies import NoRestart
from restartlab.study import Study


@attrs.frozen
class LowDiversity(rl.RestartPolicy):
    entropy: float = 1.0

    def has_converged(self, progress):
        return progress.state.entropy < self.entropy

    def plan(self, rng):
        while True:
            yield rl.Limit(until=self.has_converged)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    policies = {"no restart": NoRestart(), "low diversity": LowDiversity()}
    print(Study(GeneticProgramming(), Ant(), policies, runs, budget=100, seed=1).run())
