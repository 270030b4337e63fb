"""Evolve a fractal curve of a given dimension, print its rule, and draw it."""

import argparse
import sys

import restartlab as rl
from restartlab.fractal import FractalProblem, GrammaticalEvolution

COLORS = ["#2a7fd4", "#4f6fdc", "#7a5fd6", "#a650c0", "#cc4699", "#e2506c", "#ea6c45", "#e8912d"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dimension", type=float, help="above 1 and at most 2")
    parser.add_argument("--angle", type=float, default=45, help="in degrees (default: 45)")
    parser.add_argument("--tolerance", type=float, default=0.001, help="(default: 0.001)")
    parser.add_argument("--policy", default="auto", help="when to restart (default: auto)")
    parser.add_argument("--budget", type=int, default=1_000_000, help="the most generations")
    parser.add_argument("--seed", type=int, help="repeats an earlier run")
    parser.add_argument("--depth", type=int, help="derivations to draw")
    parser.add_argument("--output", default="curve.svg", help="(default: curve.svg)")
    args = parser.parse_args()

    try:
        problem = FractalProblem(args.dimension, args.angle, args.tolerance)
        runner = rl.Runner(GrammaticalEvolution(), args.policy, args.budget)
        result = runner.run(problem, seed=args.seed)
        if not result.solved:
            sys.exit(f"{result}\nTry another --angle, or a larger --tolerance or --budget.")
        curve, cost = result.best, result.cost
        print(f"rule       F -> {curve.rules['F']} at {args.angle:g} degrees")
        print(f"dimension  {curve.dimension():.6f}")
        print(
            f"cost       {cost.steps:,} generations, {cost.evaluations:,} evaluations, "
            f"{result.restarts:,} restarts, {cost.seconds:.2g} s"
        )
        print(f"seed       {result.seed}")
        curve.svg(args.depth, color=COLORS).save(args.output)
        print(f"picture    {args.output}")
    except (ValueError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
