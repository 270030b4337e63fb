"""Score restart policies by replay: mean cost over that of the best fixed cutoff in hindsight.

    python -m tests.benchmarks.scoring auto luby luby:unit=100 my-plugin [--traces FOLDER]

With no folder, it first records the built-in searchers and those in examples/.
"""

import argparse
import ast
import math
import zlib
from pathlib import Path

import attrs
import numpy as np

import restartlab as rl
from restartlab.adapters import Replay
from tests.benchmarks import trace_sets

# A run is given up at this many times the best cutoff's cost, or after this many attempts.
GIVE_UP_COST, GIVE_UP_ATTEMPTS = 1_000, 300_000
ATTEMPTS_A_RUN = 1_000


@attrs.frozen
class Score:
    """An estimate with the standard error of its logarithm. It prints its 95% interval."""

    value: float
    error: float
    at_least: bool = False

    @classmethod
    def of(cls, costs, unit=1.0, at_least=False):
        mean = np.mean(costs)
        return cls(mean / unit, np.std(costs, ddof=1) / mean / math.sqrt(len(costs)), at_least)

    @classmethod
    def overall(cls, scores):
        """The geometric mean of independent scores."""
        value = math.exp(np.mean([math.log(score.value) for score in scores]))
        error = math.hypot(*(score.error for score in scores)) / len(scores)
        return cls(value, error, any(score.at_least for score in scores))

    def __str__(self):
        digits = 0 if self.value >= 30 else 1 if self.value >= 10 else 2
        margin = 1.96 * self.error * self.value
        return f"{'≥ ' * self.at_least}{self.value:,.{digits}f} ± {margin:,.{digits}f}"


def policy_named(text):
    """The policy that is written as `name` or `name:setting=value,...`."""
    name, _, settings = text.partition(":")
    pairs = (setting.partition("=") for setting in settings.split(",") if setting)
    return rl.get_policy(name, **{key: ast.literal_eval(value) for key, _, value in pairs})


def score(policy, traces, runs=400, seed=0, series=1):
    """Replay `runs` runs, or fewer where each takes very many attempts.

    With a `series` above 1, the policy learns from each run and starts afresh after that many.
    """
    _, best = trace_sets.best_cutoff(traces)
    replay, costs, attempts, gave_up = Replay(traces), [], 0, False
    while len(costs) < 4 or (len(costs) * series < runs and attempts < ATTEMPTS_A_RUN * runs):
        current, steps = policy, 0
        for _ in range(series):
            seed += 1
            runner = rl.Runner(replay, current, GIVE_UP_COST * best)
            result = runner.run(seed=seed, callback=lambda a: a.index >= GIVE_UP_ATTEMPTS)
            steps += result.cost.steps
            attempts += len(result.attempts)
            gave_up |= result.stopped not in ("solved", "unsolvable")
            if series > 1 and hasattr(current, "learn"):
                current = current.learn(result)
        costs.append(steps / series)
    return Score.of(costs, best, gave_up)


def score_sets(policies, sets, runs=400, series=1):
    """Each set's name, with a score for each policy. A set with no success has no score."""
    for name, traces in sets:
        if traces is not None and traces.solved.any():
            seed = zlib.crc32(name.encode()) << 24
            yield name, [score(policy, traces, runs, seed, series) for policy in policies]


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def saved(sets, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, traces in sets:
        traces.save(folder / f"{name}.npz")
        yield name, traces


def main(arguments=None):
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks.scoring",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("policies", nargs="*", default=["auto", "luby", "luby:unit=100"], metavar="policy")
    add("--traces", type=Path, help="a folder of .npz traces")
    add("--record", type=int, default=300, help="runs to record of each searcher (300)")
    add("--save", type=Path, help="a folder to keep the recordings in")
    add("--runs", type=int, default=400, help="runs to replay of each policy on each set (400)")
    add("--series", type=int, default=1, help="runs over which a learning policy learns (1)")
    add("--stress", choices=trace_sets.STRESSES, help="make each set harder in this way")
    options = parser.parse_args(arguments)
    if min(options.record, options.runs, options.series) < 1:
        parser.error("--record, --runs and --series must be 1 or more")
    try:
        policies = [policy_named(text) for text in options.policies]
        sets = options.traces and trace_sets.in_folder(options.traces)
    except (ValueError, TypeError, SyntaxError, rl.PluginError) as error:
        parser.error(str(error))
    sets = sets or trace_sets.recorded(options.record)
    if options.save:
        sets = saved(sets, options.save)
    if options.stress:
        stress = trace_sets.STRESSES[options.stress]
        sets = ((name, stress(traces)) for name, traces in sets if traces.solved.any())

    print_row("set", *options.policies)
    print_row("---", *["---:"] * len(policies))
    rows = []
    for name, scores in score_sets(policies, sets, options.runs, options.series):
        print_row(name, *scores)
        rows.append(scores)
    if not rows:
        parser.error("no set holds a solved run, so there is nothing to score")
    columns = list(zip(*rows, strict=True))
    print_row("**geometric mean**", *map(Score.overall, columns))
    print_row("**worst set**", *(max(column, key=lambda s: s.value) for column in columns))


if __name__ == "__main__":
    main()
