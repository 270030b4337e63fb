from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import restartlab as rl
from restartlab.gp import Ant, GeneticProgramming
from tests.gp import oracle

KOZA = """(if-food-ahead move (progn3 left (progn2 (if-food-ahead move right) (progn2 right
    (progn2 left right))) (progn2 (if-food-ahead move left) move)))"""
QUICKER = """(progn3 (if-food-ahead (progn2 move right) (if-food-ahead right right))
    (if-food-ahead move (progn2 (progn2 right right) (if-food-ahead (progn2 move move) right)))
    move)"""


@pytest.mark.parametrize(
    ("program", "eaten"),
    [
        ("move", {400: 3, 600: 3}),
        ("(if-food-ahead move right)", {400: 11, 600: 11}),
        ("(if-food-ahead move (progn2 right move))", {400: 8, 600: 8}),
        ("(progn2 move (progn3 move move (progn2 right (progn2 move left))))", {400: 13, 600: 13}),
        (KOZA, {400: 79, 600: 89}),
        (QUICKER, {399: 85, 400: 86, 600: 89}),
    ],
)
def test_known_programs(program, eaten):
    assert {moves: 89 - Ant(moves).evaluate(Ant().parse(program)) for moves in eaten} == eaten


def test_an_evolved_population_has_its_true_losses():
    """Late generations are mostly code that cannot run, and get their losses without a walk."""
    ant, last = Ant(target=None), {}

    def keep(progress):
        if progress.step == 40:
            last.update(zip(progress.state.trees, progress.state.losses, strict=True))

    rl.Runner(GeneticProgramming(), "none", 40).run(ant, seed=3, watch=keep)
    assert len(last) > 500
    assert last == {tree: oracle.ant_walk(tree, ant.trail, 400)[0] for tree in last}


def test_a_path_wraps_and_is_drawn():
    ant = Ant(4, "..#\n#..")
    assert ant.path("move") == [(0, 0), (0, 1), (0, 2), (0, 0), (0, 1)]
    shapes = {part.get("id"): part.get("d") for part in ElementTree.fromstring(ant.svg("move"))}
    assert (shapes["eaten"], shapes["left"]) == ("M2 0h1v1h-1z", "M0 1h1v1h-1z")
    assert "M2.5 0.5l0.5 0M0.5 0.5l-0.5" in shapes["path"]  # out on the right, in on the left


def test_a_trail_reads_the_same_however_it_is_saved(tmp_path):
    file = tmp_path / "trail.txt"
    file.write_bytes(b"\xef\xbb\xbf.#.  \r\n\r\n..#\r\n\r\n")
    forms = file, "\n    .#.\n    ..#\n", [".#.\n", "..#\n"]
    assert {Ant(trail=form).trail for form in forms} == {(".#.", "..#")}


@pytest.mark.parametrize(
    ("settings_", "cause"),
    [
        ({"trail": "#..\n\n#."}, "ragged: line 3 has 2 cells, and the first row has 3"),
        ({"trail": "#..\n.X."}, "line 2 of the trail has 'X'"),
        ({"trail": "trail.txt"}, "give a file as a pathlib.Path"),
        ({"trail": "..."}, "no food"),
        ({"trail": ["#" * 1001] * 1000}, "at most 1,000,000 cells"),
        ({"trail": [[0, 1]]}, "must be text, rows of text"),
        ({"moves": 0}, "moves must be"),
        ({"moves": 10**7}, "from 1 to 1,000,000"),
    ],
)
def test_bad_settings_are_named(settings_, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Ant(**settings_)


@settings(max_examples=200)
@given(st.text() | st.text("#.\n \r", max_size=12))
def test_any_text_gives_a_trail_or_a_clear_error(text):
    try:
        ant = Ant(5, text)
    except ValueError:
        return
    assert 0 <= ant.evaluate("move") <= text.count("#")
