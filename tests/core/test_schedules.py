import itertools
import math

import pytest

import restartlab as rl
from restartlab.adapters import Stepwise
from restartlab.policies import Fixed, Geometric, InnerOuter, Luby, Plateau
from tests.core.searchers import GUESS, OPEN_ENDED, Scripted, steps_of


@pytest.mark.parametrize(
    ("policy", "costs"),
    [
        (Luby(), [1, 1, 2, 1, 1, 2, 4, 1, 1, 2, 1, 1, 2, 4, 8, 1]),
        (Luby(2.5), [3, 3, 5, 3, 3, 5, 10]),
        ("walsh", [1, 2, 2, 2, 3, 3, 3, 4, 5, 6, 7, 8, 9]),
        (InnerOuter(3, 2), [2, 2, 6, 2, 6, 18, 2, 6, 18, 54]),
        (Geometric(2) | Fixed(5), [1, 2, 4, 5, 5]),
    ],
)
def test_first_terms(policy, costs):
    assert steps_of(rl.Runner(GUESS, policy, sum(costs)).run(OPEN_ENDED)) == costs


def test_lubys_plan_follows_its_recurrence():
    planned = [limit.steps for limit in itertools.islice(Luby().plan(None), 3000)]
    assert planned == [Luby().cutoff(n) for n in range(1, 3001)]


def test_joined_policies_stop_at_the_first_limit_and_are_both_sent_it():
    sent = []

    class Listens(rl.RestartPolicy):
        def plan(self, rng):
            for _ in range(2):
                sent.append((yield rl.Limit(6)).outcome)

    searcher = Scripted([[1], list(range(20, 0, -1))])
    result = rl.Runner(searcher, Plateau(2) | Listens(), 99).run(OPEN_ENDED)
    assert (steps_of(result), result.stopped) == ([3, 6], "policy")
    assert sent == [rl.Outcome.STALLED, rl.Outcome.CUT_OFF]


def test_small_falls_add_up_to_a_gain():
    searcher = Scripted([[10, 9.6, 9.2, 8.8]])
    assert steps_of(rl.Runner(searcher, Plateau(3, tolerance=1), 20).run(OPEN_ENDED))[0] == 7


def test_an_infinite_cutoff_restarts_only_attempts_that_end():
    converges = Stepwise(lambda problem, rng: rng.random(7))
    assert steps_of(rl.Runner(converges, Fixed(math.inf), 20).run(OPEN_ENDED)) == [7, 7, 6]
