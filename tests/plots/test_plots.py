import subprocess
import sys

import numpy as np
import pytest

from restartlab import plots
from restartlab.analysis import RunLengths, advise, cost_curve
from restartlab.plots.restarts import with_restarts
from tests.analysis.samples import NINE_GIVE_UP, TWO_CENSORED, cut

Figure = pytest.importorskip("matplotlib.figure").Figure
pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")

OF_RUNS = [
    plots.distribution,
    plots.tail,
    plots.box,
    plots.running_mean,
    plots.histogram,
    plots.cost_by_cutoff,
]
HEAVY = cut(np.round(np.random.default_rng(1).lognormal(2, 2, 300)), 100)
AWKWARD = [
    RunLengths([0, 0], True),
    RunLengths([2.5], True),
    RunLengths([9, 9], False),
    RunLengths([0, 1e-9, 1e12], [1, 1, 0]),
    NINE_GIVE_UP,
]


@pytest.fixture
def ax():
    return Figure().subplots()


def words(ax):
    labels = [label.get_text() for label in ax.get_yticklabels()]
    return " ".join(ax.get_legend_handles_labels()[1] + labels)


@pytest.mark.parametrize("plot", OF_RUNS)
def test_each_plot_gives_units_shows_censoring_and_keeps_names_as_text(plot, ax):
    assert plot({r"$\oops$": HEAVY, "_hidden": TWO_CENSORED}, ax=ax) is ax
    ax.figure.draw_without_rendering()
    assert "(steps)" in ax.get_xlabel() + ax.get_ylabel()
    assert all(word in words(ax) for word in ("censored", "oops", "_hidden"))


@pytest.mark.parametrize("plot", OF_RUNS)
def test_awkward_samples_are_drawn(plot):
    figure = Figure()
    for runs, ax in zip(AWKWARD, figure.subplots(len(AWKWARD)), strict=True):
        assert np.isfinite(plot(runs, ax=ax).axis()).all()
    figure.draw_without_rendering()


def test_the_distribution_under_restarts(ax):
    plots.distribution(TWO_CENSORED, [2], ax=ax)
    assert dict(zip(*ax.lines[-1].get_data(), strict=True)) == {1: 0.25, 2: 0.5, 3: 0.625, 4: 0.75}


def test_attempts_that_give_up_restart_early():
    runs = RunLengths([1, 1, 6], solved=[1, 0, 0], ended=[0, 1, 0])
    exact = {-1: 0.0, 0: 0.0}
    for t in range(1, 7):
        exact[t] = (1 + exact[t - 1] + exact[t - 2]) / 3
    costs, success = with_restarts(runs, 2)
    assert success == pytest.approx([exact[t] for t in costs])


def test_the_cost_curve_marks_the_advice(ax):
    plots.cost_by_cutoff(HEAVY, ax=ax)
    star = next(line for line in ax.lines if line.get_marker() == "*")
    cutoff = advise(HEAVY).cutoff
    assert star.get_xydata().tolist() == [[cutoff, cost_curve(HEAVY, [cutoff])[1][0]]]


@pytest.mark.parametrize("runs", [HEAVY, *AWKWARD])
def test_a_histogram_holds_every_run(runs, ax):
    assert sum(bar.get_height() for bar in plots.histogram(runs, ax=ax).patches) == len(runs)


def test_a_long_curve_is_thinned_but_keeps_its_ends(ax):
    runs = RunLengths(np.random.default_rng(1).lognormal(0, 2, 100_000), True)
    x = plots.tail(runs, ax=ax).lines[0].get_xdata()
    assert (x[0], x[-1], len(x) <= 1500) == (runs.cost.min(), runs.longest, True)


def test_success_by_plateau(ax):
    plots.success_by_plateau([5, 1], [0.5, 0], runs=100, baseline=0.1, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[1, 0], [5, 0.5]]
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(0.5962, abs=1e-4)
    assert "no restarts" in words(ax)


def test_restarts_by_plateau(ax):
    plots.restarts_by_plateau([1, 2], {"hard": [9, 4], "easy": [2, 1]}, ax=ax)
    assert [line.get_ydata().tolist() for line in ax.lines] == [[9, 4], [2, 1]]
    assert ax.get_xlabel() == "plateau length (generations)"


def test_diversity_marks_restarts(ax):
    plots.diversity({"none": [1, 0.5, 0.2], "plateau": [1, 0.5, 1, 0.6]}, {"plateau": [2]}, ax=ax)
    assert ax.collections[0].get_segments()[0][0, 0] == 2.5


def test_a_map_writes_each_value_in_its_cell(ax):
    values, bounded = [[0.5, 12], [np.nan, 300]], [[0, 0], [0, 1]]
    labels = {"xlabel": "dimension", "ylabel": "angle", "label": "gain"}
    plots.grid_map(
        [1.1, 1.2], [45, 60], values, **labels, centre=1, log=True, bounded=bounded, ax=ax
    )
    ax.figure.draw_without_rendering()
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "0.50", (1, 0): "12", (0, 1): "–", (1, 1): "≥300"}
    assert ax.images[0].norm(1) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: plots.tail([1, 2]), "expected RunLengths"),
        (lambda: plots.box({}), "nothing to plot"),
        (lambda: plots.box({"a": HEAVY, "b": AWKWARD[1]}), "seconds and steps"),
        (lambda: plots.success_by_plateau([1], [50]), "share from 0 to 1"),
        (lambda: plots.restarts_by_plateau([1, 2], [3]), "each of 2 lengths"),
        (lambda: plots.grid_map([1], [1, 2], [[1, 2]], xlabel="", ylabel="", label=""), "a row"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()


def test_without_matplotlib_the_extra_is_named():
    code = (
        "import sys; sys.modules['matplotlib'] = None; import restartlab as rl;"
        "rl.plots.tail(rl.analysis.RunLengths([1], True))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install "restartlab[plots]"' in result.stderr


def test_the_advised_cutoff_can_be_passed_as_it_is():
    runs = RunLengths([1, 2, 3, 50], True)
    assert plots.distribution(runs, 2).get_legend_handles_labels()[1][-1] == "restart every 2"
    assert not plots.distribution(runs, advise(runs).cutoff).get_legend_handles_labels()[1]


@pytest.mark.parametrize("plot", [plots.running_mean, plots.cost_by_cutoff])
def test_an_empty_plot_says_why(plot):
    assert [text.get_text() for text in plot(RunLengths([60] * 9, False)).texts] == [
        "no run was solved"
    ]


def test_a_tail_starts_from_all_runs_and_shows_no_share_above_that():
    assert plots.tail(RunLengths([3, 7, 50], True)).lines[0].get_ydata()[0] == 1
    assert plots.tail(RunLengths([3], True)).get_ylim()[1] < 1.2


@pytest.mark.parametrize("plot", [plots.tail, plots.running_mean, plots.cost_by_cutoff])
def test_a_second_sample_on_the_same_axes_is_in_view(plot):
    ax = plot(RunLengths([3, 4, 5], True), ax=Figure().subplots())
    drawn = len(ax.lines)
    plot(RunLengths(np.arange(30, 90), True), ax=ax)
    low, high = ax.get_ylim()
    heights = np.concatenate([line.get_ydata() for line in ax.lines[drawn:]])
    assert low <= heights.min() < heights.max() <= high
