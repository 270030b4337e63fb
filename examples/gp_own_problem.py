"""A tree problem of your own: evolve Koza's 6-multiplexer from a plain Python scoring function.

The two address bits a0 and a1 choose which of the data bits d0 to d3 is the output.
"""

import restartlab as rl
from restartlab.gp import GeneticProgramming, MinimizeTree

INPUTS = ("a0", "a1", "d0", "d1", "d2", "d3")
CASES = range(2 ** len(INPUTS))
SYMBOLS = dict.fromkeys(INPUTS, 0) | {"not": 1, "and": 2, "or": 2, "if": 3}


def column(bit_of):
    """A column of the truth table as one integer, so that a tree meets all 64 cases at once."""
    return sum((bit_of(case) & 1) << case for case in CASES)


EVERY_CASE = column(lambda case: 1)
WANTED = column(lambda case: case >> (2 + (case & 3)))
MEANINGS = {
    **{name: column(lambda case, i=i: case >> i) for i, name in enumerate(INPUTS)},
    "not": lambda a: a ^ EVERY_CASE,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "if": lambda test, then, otherwise: test & then | ~test & otherwise,
}


def wrong_cases(tree):
    return (tree.fold(MEANINGS) ^ WANTED).bit_count()


if __name__ == "__main__":
    runner = rl.Runner(GeneticProgramming(max_size=40), budget=500)
    result = runner.run(MinimizeTree(wrong_cases, SYMBOLS, target=0), seed=1)
    print(f"{result.loss:.0f} of 64 cases wrong after {result.cost.steps} generations:")
    print(result.best)
