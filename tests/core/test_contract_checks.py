import itertools
import random

import attrs
import numpy as np
import pytest

import restartlab as rl
from restartlab.adapters import Stepwise
from restartlab.policies import Luby, Plateau
from restartlab.testing import check_policy, check_searcher
from tests.core.searchers import GUESS, identity

PROBLEM = rl.Minimize(identity, 0.01)
SHARED_COUNT = itertools.count(1)


@attrs.frozen
class Faulty(rl.RestartPolicy):
    fault: str

    def plan(self, rng):
        while self.fault != "empty":
            if self.fault == "number":
                yield 5
            elif self.fault == "global":
                yield rl.Limit(random.randint(1, 9))
            elif self.fault == "state":
                yield rl.Limit(next(SHARED_COUNT))
            else:
                (yield rl.Limit(5)).gains[-1]


class NoValue(rl.RestartPolicy):
    def plan(self, rng):
        yield rl.Limit(5)


@attrs.frozen
class Altered(rl.Searcher):
    """A sound searcher, with its limit or its report tampered with."""

    limit: object = identity
    report: object = identity

    def attempt(self, problem, limit, start):
        return self.report(GUESS.attempt(problem, self.limit(limit), start))


def test_sound_ones_pass():
    assert check_policy(Luby() | Plateau(4)) is None
    assert check_searcher(GUESS, PROBLEM) is None
    assert check_searcher(Altered(lambda x: rl.Limit(x.steps + 2)), PROBLEM, overshoot=20) is None


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (Luby, "not a RestartPolicy instance"),
        (NoValue(), "does not equal its copy"),
        (Faulty("empty"), "yields no limit"),
        (Faulty("number"), "must yield a Limit"),
        (Faulty("global"), "global state"),
        (Faulty("state"), "plans differently"),
        (Faulty("expects gains"), "IndexError"),
    ],
)
def test_a_faulty_policy_is_caught(policy, cause):
    with pytest.raises(AssertionError, match=cause):
        check_policy(policy)


@pytest.mark.parametrize(
    ("searcher", "cause"),
    [
        (Altered(limit=lambda x: rl.Limit(x.steps + 1)), "must stop at step"),
        (Altered(limit=lambda x: rl.Limit(x.steps)), "patience=5.*must stop at step"),
        (Altered(limit=lambda x: rl.Limit(1)), "has ended"),
        (Altered(report=lambda r: attrs.evolve(r, best=7)), "scores 7"),
        (Altered(report=lambda r: attrs.evolve(r, gains=r.gains[::-1])), "gains must fall"),
        (Altered(report=lambda r: attrs.evolve(r, outcome="solved")), "solved must mean"),
        (Stepwise(lambda p, rng: [(np.random.default_rng().random(), None)]), "same start"),
    ],
)
def test_a_faulty_searcher_is_caught(searcher, cause):
    with pytest.raises(AssertionError, match=cause):
        check_searcher(searcher, PROBLEM)
