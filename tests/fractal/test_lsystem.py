import contextlib
import math
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from restartlab.fractal import LSystem
from tests.fractal import oracle

KOCH = LSystem("F", {"F": "F+F--F+F"}, 60)

words = st.recursive(
    st.text("FFFf+-X", max_size=5),
    lambda inner: st.builds("{}({}){}".format, inner, inner, inner),
    max_leaves=6,
)
angles = st.sampled_from([30, 36, 45, 60, 72, 85, 90, 120, 135, -60, 180, 360 / 7, 25.7, 33.33333])


def test_every_symbol_is_rewritten_at_once():
    algae = LSystem("A", {"A": "AB", "B": "A"}, 90)
    assert [algae.derive(depth) for depth in range(5)] == ["A", "AB", "ABA", "ABAAB", "ABAABABA"]


@pytest.mark.parametrize(
    ("word", "angle", "closed"),
    [
        ("F+F+F", 45, "F+F+F--"),
        ("F-F", 60, "F-F+"),
        ("F+F+F+F", 90, "F+F+F+F+"),
        ("F+F+F+F+", 90, "F+F+F+F+"),
        ("F(+F)F", 90, "F(+F)F"),
        ("F[+F]-F", 90, "F[+F]-F+"),
        ("F++F", 33.33333, "F++F--"),
    ],
)
def test_closing_turns_are_the_fewest_that_restore_the_heading(word, angle, closed):
    assert LSystem("F", {"F": word}, angle).rules == {"F": closed}


def test_rules_that_make_up_for_each_other_are_left_open():
    dragon = {"F": "F+G", "G": "F-G"}
    assert LSystem("F", dragon, 90).rules == dragon
    assert LSystem("F", {"F": "F+G", "G": "F+G"}, 90).rules == {"F": "F+G-", "G": "F+G-"}


def test_rules_read_as_papers_print_them():
    assert LSystem("F", {"F": "F + F − −F + F", "+": "+", "-": "-"}, 60) == KOCH


def test_an_lsystem_is_a_value():
    rules = {"A": "B-A-B", "B": "A+B+A"}
    arrowhead = LSystem("A", rules, 60, draw="AB")
    rules["A"] = "A"
    for system in (KOCH, arrowhead):
        assert pickle.loads(pickle.dumps(system)) == system == eval(repr(system))
        assert hash(eval(repr(system))) == hash(system)
    assert arrowhead.rules["A"] == "B-A-B"


@given(words, words, angles)
@settings(max_examples=200)
def test_segments_are_counted_as_a_plain_turtle_counts_them(draw_rule, move_rule, angle):
    system = LSystem("F(+F)", {"F": draw_rule, "f": move_rule}, angle)
    drawn = [oracle.segments(system.derive(depth), angle)[0] for depth in (1, 2)]
    expected = [len({tuple(map(oracle.rounded, ends)) for ends in level}) for level in drawn]
    assert system.segment_counts(2) == expected


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("F", {"F": "F(+F"}, 60), ValueError, r"'F\(\+F'.*unbalanced.*position 2 is never closed"),
        (("F", {"F": "F)F("}, 60), ValueError, "unbalanced.*position 2 closes no"),
        (("F", {"F": "F(+F]"}, 60), ValueError, "unbalanced.*position 5"),
        (("[F", {}, 60), ValueError, "the axiom.*unbalanced"),
        (("", {}, 60), ValueError, "axiom is empty"),
        (("F", {"FF": "F"}, 60), ValueError, "one symbol.*'FF'"),
        (("F", {"+": "F"}, 60), ValueError, r"one symbol.*not '\+'"),
        (("F", {"F": 3}, 60), TypeError, "rule for F must be a string.*3"),
        (("F", "F+F", 60), TypeError, r"rules must map.*'F\+F'"),
        (("F", {}, float("nan")), ValueError, "angle must be.*360 degrees, not nan"),
        (("F", {}, "60"), TypeError, "angle must be.*'60'"),
        (("F", {chr(300 + i): "" for i in range(201)}, 60), ValueError, "201 rules.*200"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        LSystem(*arguments)


def test_a_symbol_has_one_meaning():
    assert LSystem("F", {}, 60, move="G").draw == "F"
    assert LSystem("F", {}, 60, draw="Ff").move == "g"
    with pytest.raises(ValueError, match="'F' is in both"):
        LSystem("F", {}, 60, draw="F", move="F")
    with pytest.raises(ValueError, match="draw must have none of"):
        LSystem("F", {}, 60, draw="F+")


@pytest.mark.parametrize("method", [KOCH.derive, KOCH.svg, KOCH.segment_counts])
def test_a_derivation_too_large_to_hold_is_refused(method):
    for depth in (12, 50, 10**30):
        with pytest.raises(ValueError, match=f"depth {depth} is too large.*20,000,000.*is 11"):
            method(depth)
    with pytest.raises(ValueError, match=r"depth must be a whole number, 0 or more, not -1"):
        method(-1)


def test_depth_is_limited_where_nothing_grows():
    with pytest.raises(ValueError, match="from 0 to 100, not 1000000000"):
        LSystem("F", {"F": "F"}, 60).derive(10**9)


noise = st.one_of(words, st.text("FGfX+-()[] ", max_size=10), st.text(max_size=4))


@given(
    noise,
    st.dictionaries(st.sampled_from("FFGfX+"), noise, max_size=3),
    st.one_of(angles, st.floats()),
)
@settings(max_examples=300)
def test_any_input_gives_a_result_or_a_clear_error(axiom, rules, angle):
    def check_result_or_refusal(action, holds):
        try:
            result = action()
        except ValueError as error:
            ours = ("dimension", "draws nothing", "unbalanced", "axiom", "rule", "angle")
            assert any(word in str(error) for word in ours)  # noqa: PT017
        else:
            assert holds(result)

    check_result_or_refusal(lambda: LSystem(axiom, rules, angle), lambda s: s == eval(repr(s)))
    with contextlib.suppress(ValueError):
        system = LSystem(axiom, rules, angle)
        check_result_or_refusal(lambda: system.dimension(budget=500), lambda d: 0 < d <= 2)
        check_result_or_refusal(system.generator_dimension, lambda d: d > 0)
        check_result_or_refusal(lambda: system.svg(2), lambda svg: "nan" not in svg)


def test_a_bar_turns_the_turtle_round():
    pentaflake = LSystem("F", {"F": "F++F++F|F-F++F"}, 36)
    assert pentaflake == LSystem("F", {"F": "F++F++F+++++F-F++F"}, 36)
    golden = (1 + 5**0.5) / 2
    assert pentaflake.dimension() == pytest.approx(math.log(6) / math.log(golden**2))
    with pytest.raises(ValueError, match="no number of turns of 72 degrees"):
        LSystem("F|F", {"F": "FF"}, 72)


def test_curves_that_differ_only_in_their_rules_hash_apart():
    # Otherwise a set of evolved curves takes quadratic time.
    assert len({hash(LSystem("F", {"F": "F" * n}, 45)) for n in range(1, 50)}) == 49
    rules = {"F": "FG", "G": "GG"}
    assert len({LSystem("F", rules, 45), LSystem("F", dict(reversed(rules.items())), 45)}) == 1
