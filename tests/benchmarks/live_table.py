"""Mean generations to a solution on the built-in problems, from live runs of each policy.

    python -m tests.benchmarks.live_table [--runs N] [problem ...]

The best cutoff and plateau are chosen on a recording, and then run on other seeds.
"""

import argparse

import numpy as np

import restartlab as rl
from restartlab.adapters import Replay, record
from restartlab.policies import Fixed, Plateau
from tests.benchmarks import trace_sets
from tests.benchmarks.scoring import Score, print_row

PLATEAUS = (1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 30)
BUDGET = 100_000
THESIS_BUDGET = 100


def live_costs(searcher, problem, policy, runs):
    """The steps of each run, and whether any was left unsolved."""
    runner = rl.Runner(searcher, policy, BUDGET)
    results = (runner.run(problem, seed=1_000 + run) for run in range(runs))
    steps, solved = zip(*((result.cost.steps, result.solved) for result in results), strict=True)
    return np.array(steps), not all(solved)


def plateau_cost(traces, length):
    """The mean cost of a solution under this plateau, from one pass over the recording."""
    cut = record(Replay(traces, in_order=True), runs=len(traces), cutoff=rl.Limit(patience=length))
    return cut.cost.sum() / cut.solved.sum() if cut.solved.any() else np.inf


def row(name, search, runs):
    searcher, problem, cutoff = search
    traces = trace_sets.record_enough(search, 2 * runs)
    best_cutoff = int(trace_sets.best_cutoff(traces)[0])
    length = min(PLATEAUS, key=lambda length: plateau_cost(traces, length))
    cells = [name, f"{1 - traces.solved.mean():.0%} unsolved at {cutoff}"]
    notes = {Fixed(best_cutoff): f" ({best_cutoff})", Plateau(length): f" ({length})"}
    in_time = []
    for policy in ("luby", "walsh", *notes, "auto"):
        steps, gave_up = live_costs(searcher, problem, policy, runs)
        cells.append(f"{Score.of(steps, at_least=gave_up)}{notes.get(policy, '')}")
        in_time.append(np.mean(steps <= THESIS_BUDGET))
    return [*cells, f"{in_time[-2]:.2f}, {in_time[-1]:.2f}"]


def main(arguments=None):
    searches = dict(trace_sets.built_in())
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks.live_table",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("problems", nargs="*", help=f"any of {', '.join(searches)}; all by default")
    parser.add_argument("--runs", type=int, default=300, help="runs of each policy (300)")
    options = parser.parse_args(arguments)
    if options.runs < 2 or not set(options.problems) <= set(searches):
        parser.error(f"give 2 or more runs, and problems from {', '.join(searches)}")
    policies = ("no restart", "Luby", "Walsh", "best cutoff", "best plateau", "Auto")
    print_row("problem", *policies, f"solved in {THESIS_BUDGET}: plateau, Auto")
    print_row("---", *["---:"] * (len(policies) + 1))
    for name in options.problems or searches:
        print_row(*row(name, searches[name], options.runs))


if __name__ == "__main__":
    main()
