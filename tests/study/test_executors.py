"""A study gives the same results wherever it runs."""

import concurrent.futures as cf
import contextlib
import multiprocessing
import sys
import threading
import types
from pathlib import Path

import attrs
import pytest

import restartlab as rl
from restartlab.adapters import Stepwise
from tests.race.searchers import wait_until
from tests.study.searchers import PROBLEM, facts, sample, small, troubled

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


class Twice(cf.Executor):
    """Runs each task twice, as Dask may, and gives futures that offer `result` alone."""

    def submit(self, function, /, *arguments):
        function(*arguments)
        answer = function(*arguments)
        return type("Bare", (), {"result": lambda self: answer})()


@pytest.fixture(scope="module")
def expected():
    return facts(small().run())


@pytest.fixture(scope="module")
def dask_client():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **local,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "make",
    [
        lambda: cf.ThreadPoolExecutor(3),
        lambda: cf.ProcessPoolExecutor(1),
        lambda: cf.ProcessPoolExecutor(3),
        lambda: cf.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
        Twice,
    ],
    ids=["threads", "one process", "three processes", "spawn", "another"],
)
def test_every_executor_gives_the_same(make, expected):
    with make() as executor:
        assert facts(small().run(executor)) == expected


def test_the_shortest_slice_of_time_gives_the_same(expected, monkeypatch):
    monkeypatch.setattr("restartlab.study._dispatch._POOL_SLICE", 0)
    with cf.ThreadPoolExecutor(4) as pool:
        assert facts(small().run(pool)) == expected


def test_a_long_run_holds_up_no_other(monkeypatch):
    monkeypatch.setattr("restartlab.study._dispatch._POOL_SLICE", 0)
    together = threading.Barrier(4, timeout=30)

    def meet(problem, rng):
        together.wait()
        yield 0

    with cf.ThreadPoolExecutor(4) as pool:
        study = small(searcher=Stepwise(meet), problems=PROBLEM, policies=["none"], runs=4)
        assert len(study.run(pool)) == 4


@pytest.mark.parametrize(
    ("kind", "raised"), [("error", ZeroDivisionError), ("picky", RuntimeError)]
)
def test_an_error_in_a_worker_names_the_seed(tmp_path, kind, raised):
    study = troubled(tmp_path)
    seed = study.run().rows()[41]["seed"]
    study.searcher.expect(kind, seed)
    with cf.ProcessPoolExecutor(2) as pool, pytest.raises(raised, match=f"run 41 .* {seed}") as got:
        study.run(pool)
    assert got.value.seed == seed
    assert "in attempt" in str(got.value.__cause__)
    assert 40 in got.value.results.columns()["run"]


def test_what_cannot_be_pickled_is_named_before_any_run(tmp_path):
    searcher = troubled(tmp_path).searcher
    problems = {"fine": PROBLEM, "odd": rl.Minimize(lambda x: x, target=0)}
    with cf.ProcessPoolExecutor(1) as pool:
        with pytest.raises(TypeError, match=r"the problem 'odd' cannot be sent .*lambda"):
            small(searcher=searcher, problems=problems).run(pool, tmp_path / "store")
        assert not searcher.made()
        assert len(small().run(pool)) == 180


def test_what_a_worker_cannot_import_is_named(monkeypatch):
    with cf.ProcessPoolExecutor(1) as pool:
        pool.submit(int).result()
        module = types.ModuleType("made_later")
        monkeypatch.setitem(sys.modules, "made_later", module)
        exec("def search(problem, rng): yield 0", vars(module))
        with pytest.raises(TypeError, match=r"the searcher cannot be sent .*made_later"):
            small(searcher=Stepwise(module.search)).run(pool)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_worker_that_holds_older_code_is_refused(monkeypatch, tmp_path):
    module = types.ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", module)
    exec("def search(problem, rng): yield 0", vars(module))
    with cf.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        small(searcher=Stepwise(module.search)).run(pool)
        exec("def search(problem, rng): yield 0.01", vars(module))
        with pytest.raises(TypeError, match=r"another version of the searcher.*new executor"):
            small(searcher=Stepwise(module.search)).run(pool, tmp_path / "store")


@pytest.mark.parametrize("executor", [4, "dask", cf.ThreadPoolExecutor])
def test_what_is_no_executor_is_refused(executor):
    with pytest.raises(TypeError, match="executor must be"):
        small().run(executor)


def test_dask_gives_the_same_and_takes_lambdas(dask_client, expected, tmp_path):
    assert facts(small().run(dask_client, tmp_path / "store")) == expected
    study = small(searcher=Stepwise(lambda problem, rng: sample(problem, rng)))
    assert facts(study.run(dask_client.get_executor())) == expected


def test_dask_names_what_it_cannot_send(dask_client):
    lock = threading.Lock()
    with pytest.raises(TypeError, match="the problem 'problem' cannot be sent"):
        small(problems=rl.Minimize(lambda x: lock.locked(), 0)).run(dask_client)


def test_dask_reports_an_error_and_outlasts_a_dead_worker(dask_client, tmp_path):
    study = troubled(tmp_path)
    expected = study.run()
    seed = expected.rows()[41]["seed"]
    study.searcher.expect("error", seed)
    with pytest.raises(ZeroDivisionError, match=str(seed)):
        study.run(dask_client, tmp_path / "store")
    study.searcher.expect("kill", seed)
    assert facts(study.run(dask_client, tmp_path / "store")) == facts(expected)
    assert not list(tmp_path.glob("trouble-*"))


@attrs.frozen
class Stuck(rl.Searcher):
    """The first run to begin goes on for a minute, and any other fails."""

    folder: Path

    def attempt(self, problem, limit, start):
        try:
            (self.folder / "first").mkdir()
        except FileExistsError:
            wait_until((self.folder / "begun").exists)
            raise
        try:
            (self.folder / "begun").touch()
            wait_until(lambda: False, seconds=60)
        finally:
            (self.folder / "ended").touch()


@pytest.mark.parametrize("kind", ["threads", "processes", "dask"])
def test_a_study_that_stops_breaks_off_the_runs_under_way(kind, tmp_path, request):
    if kind == "processes" and sys.platform == "win32":
        pytest.skip("needs signals")
    study = small(searcher=Stuck(tmp_path))
    pools = {"threads": cf.ThreadPoolExecutor, "processes": cf.ProcessPoolExecutor}
    with contextlib.ExitStack() as stack:
        if kind == "dask":
            executor = request.getfixturevalue("dask_client")
        else:
            executor = stack.enter_context(pools[kind](2))
        with pytest.raises(FileExistsError):
            study.run(executor)
        wait_until((tmp_path / "ended").exists)
        assert len(small(runs=2).run(executor)) == 12
