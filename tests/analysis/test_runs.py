import math
import pickle

import numpy as np
import pytest
from hypothesis import given

import restartlab as rl
from restartlab.adapters import Stepwise, Traces
from restartlab.analysis import CannotTell, RunLengths, hill, tail_regression
from tests.analysis.samples import NINE_GIVE_UP, TWO_CENSORED, any_runs, cut


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def test_survival_and_its_band_agree_with_lifelines(rng):
    lifelines = pytest.importorskip("lifelines")
    cost, limit = np.round(rng.lognormal(2, 1, (2, 400)))
    runs = RunLengths(np.minimum(cost, limit), cost <= limit)
    peer = lifelines.KaplanMeierFitter().fit(runs.cost, runs.solved, timeline=runs.curve.times)
    assert runs.curve.unsolved == pytest.approx(peer.survival_function_.to_numpy()[:, 0])
    inside = (runs.curve.unsolved > 0) & (runs.curve.unsolved < 1)
    band = np.transpose(runs.curve.band())
    assert band[inside] == pytest.approx(peer.confidence_interval_.to_numpy()[inside])
    assert runs.median() == peer.median_survival_time_
    assert runs.restricted_mean(30) == pytest.approx(
        lifelines.utils.restricted_mean_survival_time(peer, t=30)
    )


def test_ended_runs_compete_as_in_lifelines(rng):
    lifelines = pytest.importorskip("lifelines")
    times = rng.exponential(1, (3, 60))
    kind = times.argmin(axis=0)
    curve = RunLengths(times.min(axis=0), kind == 1, kind == 2).curve
    peer = lifelines.AalenJohansenFitter().fit(times.min(axis=0), kind, event_of_interest=1)
    assert curve.success == pytest.approx(peer.cumulative_density_.to_numpy()[1:, 0])
    variance = curve._relative_variance() * curve.unsolved**2
    assert variance[:-1] == pytest.approx(peer.variance_.to_numpy()[1:-1])


def test_the_restricted_mean_and_its_shrinking_error():
    assert TWO_CENSORED.restricted_mean() == 2.75
    widths = []
    for copies in (25, 100):
        many = RunLengths(np.tile(TWO_CENSORED.cost, copies), np.tile(TWO_CENSORED.solved, copies))
        widths.append(np.ptp(many.restricted_mean().interval))
    assert widths[0] == pytest.approx(2 * 1.96 * np.std([1, 2, 4, 4]) / 10, rel=1e-3)
    assert widths[1] == pytest.approx(widths[0] / 2)


def test_estimates_match_the_exponential_law(rng):
    cost, limit = rng.exponential(1, 100_000), rng.uniform(0, 4, 100_000)
    runs = RunLengths(np.minimum(cost, limit), cost <= limit)
    assert runs.survival(2) == pytest.approx(math.exp(-2), rel=0.03)
    assert runs.quantile(0.75) == pytest.approx(math.log(4), rel=0.02)
    assert runs.restricted_mean(3) == pytest.approx(1 - math.exp(-3), rel=0.02)
    assert runs.expected_running_time() == pytest.approx(1, rel=0.02)


def test_success_intervals_cover_the_truth(rng):
    hits = 0
    for _ in range(300):
        low, high = cut(rng.exponential(1, 50), 2).success_within(0.5).interval
        hits += low <= 1 - math.exp(-0.5) <= high
    assert hits >= 0.92 * 300


def test_unanimous_runs_claim_no_certainty():
    runs = RunLengths([5] * 10, solved=True)
    assert runs.success_within(5).interval == pytest.approx((0.025**0.1, 1))
    assert runs.success_within(4).interval == pytest.approx((0, 1 - 0.025**0.1))


def test_an_ended_run_never_succeeds():
    assert NINE_GIVE_UP.success_within(10**6) == pytest.approx(0.1)
    assert NINE_GIVE_UP.median() == math.inf
    assert NINE_GIVE_UP.restricted_mean() == pytest.approx(19)
    assert "never" in str(NINE_GIVE_UP)


@pytest.mark.parametrize(
    ("ask", "bounds"),
    [
        (lambda runs: runs.quantile(0.9), (4, math.inf)),
        (lambda runs: runs.success_within(5), (0.5, 1)),
        (lambda runs: runs.restricted_mean(6), (2.75, 3.75)),
    ],
)
def test_what_censoring_hides_is_not_made_up(ask, bounds):
    with pytest.raises(CannotTell, match="past 4 steps") as raised:
        ask(TWO_CENSORED)
    assert raised.value.bounds == bounds


def test_kurtosis_and_means(rng):
    assert RunLengths(rng.normal(50, 1, 10**5), True).solved_kurtosis() == pytest.approx(3, abs=0.1)
    assert RunLengths([0, 0, 2, 2, 9], [1, 1, 1, 1, 0]).solved_kurtosis() == pytest.approx(1)
    assert TWO_CENSORED.solved_mean() == 1.5
    assert TWO_CENSORED.running_mean().tolist() == [1, 1.5, 3.5, 5.5]
    with pytest.raises(CannotTell, match="not all of one cost"):
        RunLengths([3] * 9, True).solved_kurtosis()


@pytest.mark.parametrize("estimator", [hill, tail_regression])
@pytest.mark.parametrize("limit", [math.inf, 50])
def test_tails_recover_a_pareto_exponent(estimator, limit, rng):
    runs = cut(1 + rng.pareto(0.75, 50_000), limit)
    assert estimator(runs, 0.1) == pytest.approx(0.75, rel=0.05)


def test_tails_follow_the_printed_formulas():
    runs = RunLengths([1, 2, 3, 5, 8, 13, 21, 34, 40, 40], [1] * 8 + [0] * 2)
    n, r, u, x = 8, 4, 2, np.log(runs.cost[:8])
    printed = x[n - r : n - 1].sum() / r + (u + 1) / r * x[-1] - (u + r) / r * x[n - r - 1]
    assert hill(runs, 0.5) == pytest.approx(1 / printed)
    i = np.arange(n - r, n + 1)
    slope = np.polyfit(x[i - 1], np.log((n + u - i + 0.5) / (n + u)), 1)[0]
    assert tail_regression(runs, 0.5) == pytest.approx(-slope)


@pytest.mark.parametrize("estimator", [hill, tail_regression])
def test_tails_say_when_they_cannot_be_trusted(estimator):
    for cost, cause in [(range(1, 11), "too few"), ([7] * 99, "all cost 7"), ([0] * 97 + [1], "0")]:
        with pytest.raises(CannotTell, match=cause):
            estimator(RunLengths(cost, True), 0.1)
    with pytest.warns(UserWarning, match="1 of 1 were stopped before"):
        estimator(RunLengths(range(1, 101), np.arange(100) != 5), 0.1)
    with pytest.raises(ValueError, match="between 0 and 1"):
        estimator(TWO_CENSORED, 10)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([], []), "no runs"),
        (([1, -2], True), r"cost\[1\] is -2"),
        (([math.nan], True), r"cost\[0\] is nan"),
        (([1, math.inf], True), r"cost\[1\] is inf"),
        ((["fast"], True), "sequence of numbers"),
        (([[1, 2]], True), "shape"),
        (([1, 2], [True]), "each of 2 runs"),
        (([1, 2], ["yes", "no"]), r"solved\[0\] is 'yes'"),
        (([1, 2], [1, math.nan]), r"solved\[1\] is nan"),
        (([1, 2], True, [0, 1]), "run 1 is both"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        RunLengths(*arguments)


def test_it_is_a_value():
    cost = np.array([1.0, 2, 4, 4])
    runs = RunLengths(cost, [1, 1, 0, 0])
    cost[0] = 99
    assert pickle.loads(pickle.dumps(runs)) == TWO_CENSORED
    estimate = runs.success_within(2)
    assert pickle.loads(pickle.dumps(estimate)).interval == estimate.interval
    assert str(runs).splitlines()[0] == "4 runs: 2 solved, 2 censored"


def test_from_results_keeps_the_three_kinds_apart():
    def search(problem, rng):
        yield from ((loss, None) for loss in (3, 2, 1))

    def run(target, budget):
        runner = rl.Runner(Stepwise(search), policy="none", budget=budget)
        return runner.run(rl.Minimize(abs, target=target), seed=1)

    runs = RunLengths.from_results([run(2, 9), run(0, 2), run(0, 9)])
    assert runs == RunLengths([2, 2, 3], solved=[1, 0, 0], ended=[0, 0, 1])


def test_from_traces():
    traces = Traces([2, 2, 3], [True, False, False], ended=[False, False, True])
    assert RunLengths.from_traces(traces) == RunLengths([2, 2, 3], [1, 0, 0], [0, 0, 1])


@given(any_runs())
def test_any_sample_gives_a_proper_curve(runs):
    curve = runs.curve
    low, high = curve.band()
    assert np.all((low >= 0) & (low <= curve.unsolved + 1e-9))
    assert np.all((high <= 1) & (high >= curve.unsolved - 1e-9))
    assert np.all(np.diff(curve.success) >= 0)
    assert curve.censored.sum() == runs.censored.sum()
    assert np.isfinite(runs.restricted_mean().interval).all()
    assert "nan" not in str(runs)
    if not runs.censored.any():
        assert runs.restricted_mean() == pytest.approx(runs.cost.mean())


def test_durations_are_read_as_seconds():
    runs = RunLengths(np.array([1500, 2000], dtype="timedelta64[ms]"), True)
    assert (runs.cost.tolist(), runs.unit) == ([1.5, 2], "seconds")


def test_a_pickle_leaves_the_curve_behind_and_stays_frozen():
    runs = RunLengths(np.arange(1000), True, unit="flips")
    size = len(pickle.dumps(runs))
    runs.median()
    copy = pickle.loads(pickle.dumps(runs))
    assert (copy, copy.cost.flags.writeable, len(pickle.dumps(runs))) == (runs, False, size)


def test_runs_that_agree_do_not_make_their_mean_certain():
    few, many = (RunLengths([5] * size, True).restricted_mean() for size in (1, 100))
    assert few.interval[0] < 1 < 4.5 < many.interval[0] < 5


@pytest.mark.parametrize("method", ["survival", "success_within", "quantile", "restricted_mean"])
def test_an_array_in_place_of_a_number_is_named(method):
    with pytest.raises(TypeError, match="must be a number, not array"):
        getattr(TWO_CENSORED, method)(np.array([0.5, 1]))


@pytest.mark.parametrize("digits", [0, 1, 2, 3])
@pytest.mark.parametrize("stray", [[], [0.12345]])
def test_rounded_costs_are_tallied_exactly(digits, stray, rng):
    cost = np.append(np.minimum(rng.exponential(3, 40_000), 20).round(digits), stray)
    solved = rng.random(cost.size) < 0.7
    curve = RunLengths(cost, solved).curve
    times, which, counts = np.unique(cost, return_inverse=True, return_counts=True)
    assert np.array_equal(curve.times, times)
    assert np.array_equal(curve.solved, np.bincount(which, solved))
    assert np.array_equal(curve.at_risk, np.cumsum(counts[::-1])[::-1])
