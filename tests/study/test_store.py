"""The store loses nothing, counts nothing twice, and mixes nothing."""

import concurrent.futures as cf
import contextlib
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import restartlab as rl
from restartlab.adapters import Command, Stepwise
from restartlab.policies import Fixed, Learned
from restartlab.study import Results, StoreError, StoreWriteError
from tests.study.searchers import PROBLEM, facts, sample, small, troubled

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.sqlite"


def sql(store, query):
    with contextlib.closing(sqlite3.connect(store)) as db, db:
        return db.execute(query).fetchall()


def python(code, *arguments):
    preamble = "import sys\nfrom tests.study.searchers import *\n"
    return subprocess.Popen([sys.executable, "-c", preamble + code, *arguments], cwd=ROOT)


@attrs.frozen
class Case:
    """A study that will go wrong in run 41, and what it should come to in the end."""

    study: rl.study.Study
    store: Path
    expected: Results

    def expect(self, kind):
        self.study.searcher.expect(kind, self.expected.rows()[41]["seed"])

    def finish(self):
        """Go on from the store, and return the runs that it held."""
        held = set(Results.load(self.store).columns()["run"].tolist())
        self.study.searcher.made()
        assert facts(self.study.run(store=self.store)) == facts(self.expected)
        missing = [row["seed"] for row in self.expected.rows() if row["run"] not in held]
        assert self.study.searcher.made() == missing
        assert sql(self.store, "SELECT count(*) FROM runs") == [(len(self.expected),)]
        assert not self.store.with_name("study.sqlite-recent").exists()
        return held


@pytest.fixture
def case(tmp_path, store):
    study = troubled(tmp_path)
    case = Case(study, store, study.run())
    study.searcher.made()
    return case


def test_it_goes_on_with_more_runs_policies_and_problems(store):
    small(runs=10, policies={"luby": "luby"}, problems={"easy": PROBLEM}).run(store=store)
    assert facts(small().run(store=store)) == facts(small().run())
    assert facts(small(runs=5).run(store=store)) == facts(small(runs=5).run())
    loaded = Results.load(store)
    assert (len(loaded), loaded.seed, loaded.baseline) == (180, 7, "none")
    assert loaded.traces(("hard", 2), 20) == small().run().traces(("hard", 2), 20)


def test_a_study_without_a_seed_takes_the_stores(store):
    first = small(seed=None).run(store=store)
    assert small(seed=None).run(store=store).rows() == first.rows()


@pytest.mark.parametrize(("kind", "raised"), [("ctrl-c", KeyboardInterrupt), ("error", Exception)])
def test_ctrl_c_or_an_error_loses_nothing(case, kind, raised):
    case.expect(kind)
    with pytest.raises(raised) as caught:
        case.study.run(store=case.store)
    assert len(caught.value.results) == 41
    assert case.finish() == set(range(41))


@posix
@pytest.mark.parametrize("kind", ["ctrl-c", "ctrl-c to the caller"])
def test_ctrl_c_loses_nothing_that_workers_have_finished(case, kind, monkeypatch):
    monkeypatch.setattr("restartlab.study._dispatch._POOL_SLICE", 30)  # however busy the machine
    case.expect(kind)
    with cf.ProcessPoolExecutor(2) as pool, pytest.raises(KeyboardInterrupt):
        case.study.run(pool, case.store)
    made = case.study.searcher.made()
    assert len(case.finish()) == len(made) >= 11


def test_ctrl_c_at_any_line_loses_at_most_the_run_in_hand(tmp_path):
    study = troubled(tmp_path, runs=3)
    expected = facts(study.run())
    for line in range(0, 10_000, 7):
        store, left = tmp_path / f"{line}.sqlite", [line]

        def press(frame, event, _, left=left):
            if Path(frame.f_code.co_filename).name not in ("study.py", "_store.py", "_recent.py"):
                return None
            left[0] -= event == "line"
            if left[0] < 0:
                raise KeyboardInterrupt
            return press

        study.searcher.made()
        before = sys.gettrace()
        sys.settrace(press)
        with contextlib.suppress(KeyboardInterrupt):
            study.run(store=store)
        sys.settrace(before)
        assert facts(study.run(store=store)) == expected
        assert len(study.searcher.made()) <= 4
        if left[0] >= 0:
            break
    assert line > 100


@pytest.mark.parametrize("commit_every", [0, 1000])
def test_kill_9_loses_nothing(case, tmp_path, commit_every):
    case.expect("kill")
    code = (
        f"rl.study._store._COMMIT_EVERY = {commit_every}\n"
        "troubled(sys.argv[1]).run(store=sys.argv[2])"
    )
    assert python(code, tmp_path, case.store).wait()
    assert case.finish() == set(range(41))


def test_a_kill_in_mid_write_or_just_after_a_commit_counts_no_run_twice(case, tmp_path):
    case.expect("kill")
    code = "rl.study._store._COMMIT_EVERY = 1000\ntroubled(sys.argv[1]).run(store=sys.argv[2])"
    python(code, tmp_path, case.store).wait()
    recent = tmp_path / "study.sqlite-recent"
    whole = recent.read_bytes()
    recent.write_bytes(whole[:-3])
    assert case.finish() == set(range(40))
    recent.write_bytes(whole + bytes(100))
    assert case.finish() == set(range(60))
    case.store.unlink()  # what a deleted store left behind must not enter a new one
    small(runs=1).run(store=case.store)
    recent.write_bytes(whole)
    assert len(Results.load(case.store)) == 6


def test_a_dead_worker_loses_nothing_that_was_handed_back(case, monkeypatch):
    monkeypatch.setattr("restartlab.study._dispatch._POOL_SLICE", 0)
    monkeypatch.setattr("restartlab.study._dispatch._SLICE_PER_BYTE", 0)
    case.expect("kill")
    with cf.ProcessPoolExecutor(1) as pool, pytest.raises(cf.BrokenExecutor, match="from run 41"):
        case.study.run(pool, case.store)
    assert case.finish() == set(range(41))


@posix
@pytest.mark.parametrize("commit_every", [0.005, 1000])
def test_a_full_disk_loses_nothing(tmp_path, store, commit_every, monkeypatch):
    import resource

    monkeypatch.setattr("restartlab.study._store._COMMIT_EVERY", commit_every)
    study = small(runs=120)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (45_000, before[1]))
    try:
        with pytest.raises(StoreWriteError, match="cannot be written") as caught:
            study.run(store=store)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    finished = len(caught.value.results)
    assert 10 < finished - 1 <= len(Results.load(store)) <= finished < 720
    caught.value.save(tmp_path / "elsewhere")
    assert facts(Results.load(tmp_path / "elsewhere")) == facts(caught.value.results)
    for path in (store, tmp_path / "elsewhere"):
        assert facts(study.run(store=path)) == facts(study.run())
        assert sql(path, "PRAGMA integrity_check") == [("ok",)]


def test_two_studies_at_once_count_no_run_twice(store):
    code = "rl.study._store._COMMIT_EVERY = 0.01\nsmall(runs=120).run(store=sys.argv[1])"
    assert [each.wait() for each in [python(code, store), python(code, store)]] == [0, 0]
    assert facts(Results.load(store)) == facts(small(runs=120).run())


def test_a_reader_neither_stops_a_study_nor_misses_its_runs(store, monkeypatch):
    monkeypatch.setattr("restartlab.study._store._COMMIT_EVERY", 0)
    seen = []
    with contextlib.closing(sqlite3.connect(store, isolation_level=None)) as reader:

        def search(problem, rng):
            seen.append(len(Results.load(store)))
            if len(seen) == 2:
                reader.executescript("BEGIN; SELECT * FROM runs")
            if len(seen) == 5:
                reader.execute("COMMIT")
            yield 0

        small(searcher=Stepwise(search), runs=1).run(store=store)
    assert seen == list(range(6))


def other_sample(problem, rng):
    yield from sample(problem, rng)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 8}, "seed was 7, and is now 8"),
        ({"budget": 300}, "problem 'easy': budget.steps was 200, and is now 300"),
        ({"policies": {20: Fixed(21)}}, "policy 20: policy.cutoff was 20, and is now 21"),
        ({"policies": {"luby": "none"}}, "policy 'luby': policy was Luby, and is now NoRestart"),
        ({"problems": {"easy": rl.Minimize(abs, 0.1)}}, "problem.target was 0.05, and is now 0.1"),
        ({"searcher": Stepwise(other_sample)}, "searcher.function was function with code"),
    ],
)
def test_other_settings_are_named_and_refused(store, change, named):
    small(runs=2).run(store=store)
    before = store.read_bytes()
    with pytest.raises(StoreError, match=named):
        small(**change).run(store=store)
    assert store.read_bytes() == before


def test_what_a_policy_has_learned_is_a_setting(store):
    traces = small().run().traces("easy", "none")
    for runs in (2, 4):
        study = small(policies={"learned": Learned().learn(traces)}, runs=runs)
        assert facts(study.run(store=store)) == facts(study.run())
    with pytest.raises(StoreError, match="policy 'learned'"):
        small(policies={"learned": Learned().learn(traces[:10])}).run(store=store)


def test_settings_that_made_no_run_may_be_mended(store):
    with pytest.raises(ZeroDivisionError):
        small(searcher=Stepwise(lambda problem, rng: 1 / 0), seed=1).run(store=store)
    assert facts(small().run(store=store)) == facts(small().run())


def test_a_counter_or_a_cache_that_runs_change_is_no_setting(store):
    calls, config = [], {"scale": 1, "count": 0, "cache": {}}

    def loss(x):
        calls.append(x)
        config["count"] += 1
        return config["cache"].setdefault(x, x * config["scale"])

    for runs in (1, 2, 3):
        small(problems=rl.Minimize(loss, 0.05), runs=runs).run(store=store)
    config["scale"] = 2
    with pytest.raises(StoreError, match=r"config\['scale'\] was 1, and is now 2"):
        small(problems=rl.Minimize(loss, 0.05)).run(store=store)


def test_a_setting_beside_what_runs_add_is_still_a_setting(store):
    def study(scale, runs):
        notes = {"scale": scale}
        loss = rl.Minimize(lambda x: notes.setdefault(x, x * notes["scale"]), 0.05)
        return small(problems=loss, runs=runs)

    for runs in (1, 2):
        study(1, runs).run(store=store)
    with pytest.raises(StoreError, match=r"notes\['scale'\] was 1, and is now 2"):
        study(2, 3).run(store=store)


def test_a_cache_does_not_hide_shared_data(store):
    def study(weight):
        cache, table = {}, [[[weight]]] * 100
        loss = rl.Minimize(lambda x: cache.setdefault(0, x) * table[0][0][0], 0.05)
        return small(problems=loss, runs=1)

    study(1).run(store=store)
    with pytest.raises(StoreError, match="table"):
        study(2).run(store=store)


@posix
def test_a_programs_script_and_input_are_settings_but_its_logs_are_not(tmp_path, store):
    files = {"solver.sh": "echo x | tee -a old.log >> new.log", "input": "1", "old.log": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    argv = ["sh", "solver.sh", "--from=input", "old.log", "new.log"]
    command = Command(argv, solved=0, cwd=tmp_path)
    for runs in (1, 2):
        with pytest.MonkeyPatch.context() as killed:  # so the study has no last word
            killed.setattr("restartlab.study._store.Store.commit", lambda _: sys.exit())
            killed.setattr("restartlab.study._store._COMMIT_EVERY", 1000)
            with pytest.raises(SystemExit):
                small(searcher=command, problems=None, runs=runs).run(store=store)
    for name in ("solver.sh", "input"):
        (tmp_path / name).write_text(files[name] + " ")
        with pytest.raises(StoreError, match=f"the file '{name}' was"):
            small(searcher=command, problems=None).run(store=store)
        (tmp_path / name).write_text(files[name])
    assert len(small(searcher=command, problems=None, runs=3).run(store=store)) == 9


def test_a_file_that_is_no_store_is_left_alone(tmp_path, store):
    (tmp_path / "notes").write_text("my only copy\n" * 50)
    sql(tmp_path / "other", "CREATE TABLE runs (x)")
    small(runs=1).run(store=store)
    sql(store, "PRAGMA user_version = 2")
    causes = {"notes": "not a database", "other": "another program", store.name: "format 2"}
    for name, cause in causes.items():
        before = (tmp_path / name).read_bytes()
        with pytest.raises(StoreError, match=cause):
            small().run(store=tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
    with pytest.raises(StoreError, match="a folder that exists"):
        small().run(store=tmp_path / "missing" / "store")
    with pytest.raises(FileNotFoundError):
        Results.load(tmp_path / "missing")
    assert not (tmp_path / "missing").exists()


def test_plain_sql_reads_it(store):
    name = "x'); DROP TABLE runs; --"
    results = small(problems={name: PROBLEM}, policies=["luby"]).run(store=store)
    found = sql(
        store,
        "SELECT json_extract(name, '$'), steps, trace FROM runs JOIN parts ON id = problem "
        "ORDER BY run",
    )
    assert [row[:2] for row in found] == [(name, row["steps"]) for row in results.rows()]
    assert np.frombuffer(found[0][2], "<f8").tobytes() == results.traces().gains(0).packed


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    store = tmp_path_factory.mktemp("sound") / "store"
    small(runs=3).run(store=store)
    return store


@given(st.lists(st.tuples(st.integers(0, 2**20), st.integers(0, 255)), max_size=40), st.booleans())
def test_a_damaged_store_is_read_or_refused(sound, flips, cut):
    data = bytearray(sound.read_bytes())
    for at, byte in flips:
        data[-1 - at * 4099 % len(data)] = byte
    damaged = shutil.copy(sound, sound.with_name("damaged"))
    damaged.write_bytes(data[: len(data) // 2] if cut else data)
    with contextlib.suppress(StoreError):
        assert len(Results.load(damaged).rows()) <= 18
