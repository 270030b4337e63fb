import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from restartlab.gp import Ant, Tree, TwoBox
from restartlab.gp.tree import MAX_NODES


def test_a_tree_is_a_value():
    tree = Tree.parse(" ( f\n\t(g x)y (z) )\r\n")
    assert str(tree) == "(f (g x) y z)"
    assert repr(tree) == "<Tree (f (g x) y z)>"
    assert (tree.symbol, tree.size, tree.depth) == ("f", 5, 3)
    assert tree.children == tuple(map(Tree.parse, ["(g x)", "y", "z"]))
    assert {tree, Tree.parse(str(tree)), pickle.loads(pickle.dumps(tree))} == {tree}
    assert tree != Tree.parse("(f (g x y) z)")
    assert TwoBox().parse("l0") == Tree.parse("l0")


def test_fold_passes_children_in_order():
    meanings = {"-": lambda a, b: a - b, "list": lambda *values: values, "x": 5, "y": 2}
    assert Tree.parse("(list x (- x y) y)").fold(meanings) == (5, 3, 2)
    with pytest.raises(ValueError, match="no meaning was given for the symbol 'z'"):
        Tree.parse("(- x z)").fold(meanings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("(progn2 move", r"lacks 1 '\)'"),
        ("(progn2 move move))", "closes nothing: see character 19"),
        ("move move", "has ended: see character 6"),
        ("()", "followed by a symbol"),
        ("((move) left)", "followed by a symbol"),
        ("(progn2 move jump)", "unknown symbol 'jump'; the symbols are left right move"),
        ("(progn3 move left)", "'progn3' has arity 3, but at node 1 it is given 2"),
        ("(progn2 (move left) left)", "'move' has arity 0, but at node 2 it is given 1"),
    ],
)
def test_bad_text_is_named(text, cause):
    for read in (Ant().parse, Ant().evaluate):
        with pytest.raises(ValueError, match=cause):
            read(text)


@pytest.mark.parametrize("arities", [(), (0, 0, 2), (1, 0, 1), (2, 0), (3, -1, 0), (2, 0, 0, 0)])
def test_parts_that_make_no_tree_are_refused(arities):
    with pytest.raises(ValueError, match="one whole tree"):
        Tree("fxy", arities)


def test_a_tree_past_the_size_limit_is_refused():
    with pytest.raises(ValueError, match="at most 1,000,000 nodes"):
        Tree.parse("(f" + " x" * MAX_NODES + ")")


def test_depth_needs_no_recursion():
    text = "(f " * 20_000 + "x" + ")" * 20_000
    tree = Tree.parse(text)
    assert (str(tree), tree.depth, tree.children[0].size) == (text, 20_001, 20_000)
    assert tree.fold({"f": lambda n: n + 1, "x": 0}) == 20_000
    assert len(repr(tree)) < 300


@settings(max_examples=400)
@given(st.text() | st.lists(st.sampled_from(["(f ", "(", ")", ")", "x ", " y"])).map("".join))
def test_any_text_gives_a_tree_or_a_clear_error(text):
    try:
        tree = Tree.parse(text)
    except ValueError:
        return
    assert Tree.parse(str(tree)) == tree
    assert 1 + sum(child.size for child in tree.children) == tree.size
