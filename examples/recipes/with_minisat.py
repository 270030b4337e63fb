"""Restarting the MiniSat program: ``python with_minisat.py formula.cnf``.

MiniSat refuses seed 0, which ``{seed}`` never is, and ignores its seed without ``-rnd-init``.
"""

import sys

import restartlab as rl
from restartlab.adapters import Command


def minisat(path):
    return Command.sat(["minisat", "-rnd-init", "-rnd-seed={seed}", path, "{output}"])


def model(result):
    """The true literals, from a file that reads "SAT", the literals, and 0."""
    return [int(word) for word in result.best.file.split()[1:-1]]


if __name__ == "__main__":
    runner = rl.Runner(minisat(sys.argv[1]), rl.policies.Luby(unit=0.5), budget=60)
    result = runner.run(seed=1)
    print(result)
    if result.solved:
        print(*model(result))
