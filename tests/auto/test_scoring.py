"""The scoring benchmark, against costs that are known in closed form."""

import pytest

from restartlab.adapters import Traces
from restartlab.policies import Fixed
from tests.auto.made_up import descents
from tests.benchmarks import live_table, scoring
from tests.benchmarks.trace_sets import best_cutoff

HALF_AT_TEN = Traces([10, 3], [True, False])


def test_a_censored_run_is_charged_the_whole_cutoff():
    assert best_cutoff(HALF_AT_TEN) == (10, 20)


def test_intervals_hold_the_true_score_about_19_times_in_20():
    scores = [scoring.score(Fixed(30), HALF_AT_TEN, 150, seed=1_000 * n) for n in range(60)]
    held = sum(abs(score.value - 2) <= 1.96 * score.error * score.value for score in scores)
    assert 51 <= held <= 60
    overall = scoring.Score.overall(scores)
    assert overall.value == pytest.approx(2, rel=4 * overall.error)
    assert overall.error < scores[0].error / 5


def test_a_policy_that_never_succeeds_gets_a_lower_limit():
    assert str(scoring.score(Fixed(9), HALF_AT_TEN, 4)) == "≥ 1,000 ± 0"


def test_the_command_scores_named_policies_on_a_folder(tmp_path, capsys):
    Traces([10], [True]).save(tmp_path / "steady.npz")
    Traces([10], [False]).save(tmp_path / "unsolved.npz")
    scoring.main(["fixed:cutoff=10", "luby:unit=5", "--traces", str(tmp_path), "--runs", "5"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[2:4] == [
        "| steady | 1.00 ± 0.00 | 2.00 ± 0.00 |",
        "| **geometric mean** | 1.00 ± 0.00 | 2.00 ± 0.00 |",
    ]


def test_a_learning_policy_does_better_over_a_series():
    learned, traces = scoring.policy_named("learned"), descents(30)
    assert scoring.score(learned, traces, series=50).value < scoring.score(learned, traces).value


@pytest.mark.parametrize("arguments", [["no-such"], ["luby:unit="], ["--traces", "nowhere"]])
def test_bad_arguments_end_in_a_usage_message(arguments, capsys):
    with pytest.raises(SystemExit):
        scoring.main(arguments)
    assert "error:" in capsys.readouterr().err


def test_the_live_table_has_a_cell_for_each_heading(capsys, monkeypatch):
    monkeypatch.setattr(live_table, "PLATEAUS", (8,))
    live_table.main(["fractal-1.3", "--runs", "10"])
    headings, _, row = capsys.readouterr().out.splitlines()
    assert row.startswith("| fractal-1.3 |")
    assert row.count("|") == headings.count("|")
