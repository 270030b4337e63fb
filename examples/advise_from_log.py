"""Read a log of runs, say whether to restart, and save the plots.

    python examples/advise_from_log.py runs.csv --cost time --solved SAT UNSAT --cutoff 600

The plots need `pip install "restartlab[plots]"`.
"""

import argparse
import sys
import warnings
from pathlib import Path

from restartlab import plots
from restartlab.analysis import CannotTell, advise, hill, read_runs


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path, help="one number a line, or a table with a run a row")
    parser.add_argument("--cost", help="the column of costs: a name, or a position from 0")
    marks = "a column of flags, status words, or COLUMN=WORD,WORD"
    parser.add_argument("--solved", nargs="+", help=f"which runs succeeded: {marks}; or 'all'")
    parser.add_argument("--ended", nargs="+", help=f"which gave up by themselves: {marks}")
    parser.add_argument("--cutoff", type=float, help="the limit at which runs were stopped")
    parser.add_argument("--decimal", choices=[".", ","], help="the decimal mark, if it is unclear")
    parser.add_argument("--restart-cost", type=float, default=0, help="the cost of a fresh start")
    parser.add_argument("--out", type=Path, default=Path("plots"), help="the folder for the plots")
    return parser.parse_args()


def column(text):
    return int(text) if text and text.isdecimal() else text


def marker(words):
    """What `read_runs` takes as `solved` or `ended`."""
    if words is None or len(words) > 1:
        return words
    name, equals, values = words[0].partition("=")
    if equals:
        flags = {"True": True, "False": False}
        return {column(name): [flags.get(value, value) for value in values.split(",")]}
    return True if name == "all" else column(name)


def save_plots(runs, advice, restart_cost, folder):
    cutoff = advice.cutoff if advice.restart else None
    drawn = {
        "distribution": plots.distribution(runs, cutoff),
        "cost-by-cutoff": plots.cost_by_cutoff(runs, restart_cost),
        "tail": plots.tail(runs),
        "histogram": plots.histogram(runs),
        "running-mean": plots.running_mean(runs),
        "box": plots.box(runs),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, ax in drawn.items():
        ax.figure.savefig(folder / f"{name}.png")
    print(f"\nSaved {len(drawn)} plots in {folder}")


def main():
    options = parse_arguments()
    warnings.showwarning = lambda message, *_: print(f"Note: {message}", file=sys.stderr)
    try:
        runs = read_runs(
            options.log,
            cost=column(options.cost),
            solved=marker(options.solved),
            ended=marker(options.ended),
            cutoff=options.cutoff,
            decimal=options.decimal,
        )
        advice = advise(runs, options.restart_cost)
        print(runs)
        try:
            print(f"  {'tail exponent':<18} {hill(runs, 0.2):.2g}")
        except CannotTell as reason:
            print(f"  {'tail exponent':<18} {reason}")
        print(f"\n{advice}\n\nPolicy: {advice.policy!r}")
        save_plots(runs, advice, options.restart_cost, options.out)
    except (OSError, ValueError, ImportError) as error:
        hint = "\nHere, name=value is written --name value; see --help." * ("=" in str(error))
        sys.exit(f"{error}{hint}")


if __name__ == "__main__":
    main()
