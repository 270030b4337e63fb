import multiprocessing

import pytest


@pytest.fixture(autouse=True)
def no_worker_is_left():
    yield
    assert not [child for child in multiprocessing.active_children() if child.name == "restartlab"]


@pytest.fixture
def spawning():
    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)
    yield
    multiprocessing.set_start_method(before, force=True)


@pytest.fixture(params=["default", "spawn"])
def either_start(request):
    if request.param == "spawn":
        request.getfixturevalue("spawning")
