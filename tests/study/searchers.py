"""What the tests study, at the top level so that any worker finds it."""

import multiprocessing
import os
import signal
import time
from pathlib import Path

import attrs

import restartlab as rl
from restartlab.adapters import Stepwise
from restartlab.policies import Fixed
from restartlab.study import Study

PROBLEM = rl.Minimize(abs, target=0.05)


def sample(problem, rng):
    """Half of its attempts are doomed, and the rest succeed once in 20 steps."""
    floor = rng.integers(2)
    while True:
        x = floor + rng.random()
        yield problem.evaluate(x), x


SEARCHER = Stepwise(sample)


def small(**changes):
    settings = {
        "searcher": SEARCHER,
        "problems": {"easy": PROBLEM, ("hard", 2): rl.Minimize(abs, target=0.01)},
        "policies": {"none": "none", "luby": "luby", 20: Fixed(20)},
        "runs": 30,
        "budget": 200,
        "seed": 7,
    }
    return Study(**settings | changes)


def facts(results):
    """All that must not depend on how a study was run."""
    rows = [{**row, "seconds": None} for row in results.rows()]
    cells = dict.fromkeys((row["problem"], row["policy"]) for row in rows)
    return rows, [results.traces(*cell) for cell in cells]


@attrs.frozen
class Troubled(rl.Searcher):
    """Logs the seed of each run. Once, in the run that the file `trouble` names, it goes wrong."""

    folder: Path

    def attempt(self, problem, limit, start):
        if start.index == 0:
            trouble = self.folder / f"trouble-{start.run_seed}"
            if trouble.exists():
                kind = trouble.read_text()
                trouble.unlink()
                TROUBLES[kind]()
            with (self.folder / "log").open("a") as log:
                log.write(f"{start.run_seed}\n")
        return SEARCHER.attempt(problem, limit, start)

    def expect(self, kind, seed):
        (self.folder / f"trouble-{seed}").write_text(kind)

    def made(self):
        log = self.folder / "log"
        seeds = [int(line) for line in log.read_text().split()] if log.exists() else []
        log.unlink(missing_ok=True)
        return seeds


class Picky(Exception):
    """Pickle cannot rebuild it."""

    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def throw(error):
    raise error


def interrupt_the_caller():
    time.sleep(0.3)  # so that it has handed out its tasks
    os.kill(multiprocessing.parent_process().pid, signal.SIGINT)


TROUBLES = {
    "error": lambda: 1 / 0,
    "picky": lambda: throw(Picky("this", "that")),
    "ctrl-c": lambda: throw(KeyboardInterrupt()),
    "ctrl-c to the caller": interrupt_the_caller,
    "kill": lambda: os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM)),
}


def troubled(folder, runs=60):
    return Study(Troubled(Path(folder)), PROBLEM, ["luby"], runs, budget=200, seed=7)
