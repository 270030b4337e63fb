"""Small searchers that the tests of adapters share."""

import restartlab as rl

NO_TARGET = rl.Minimize(abs)
TO_ZERO = rl.Minimize(abs, target=0)


def stagger(problem, rng):
    """A walk with ties, small gains and large ones, which sometimes gives up."""
    x = float(rng.integers(5, 30))
    while rng.random() > 0.01:
        x = max(0.0, x + rng.choice([-3, -0.01, 0, 0, 1, 2]))
        yield problem.evaluate(x), x


def rows(result):
    """A ledger without its times."""
    return [
        (a.index, a.cost.steps, a.cost.evaluations, a.loss, a.outcome, list(a.gains))
        for a in result.attempts
    ]


class Limits(rl.RestartPolicy):
    """These limits, and no more."""

    def __init__(self, *limits):
        self.limits = limits

    def plan(self, rng):
        for limit in self.limits:  # noqa: UP028 (a tuple's iterator cannot be sent to)
            yield limit


def one_attempt(searcher, limit, problem=None):
    return rl.Runner(searcher, Limits(limit), budget=10**9).run(problem, seed=1)
