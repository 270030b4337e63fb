import math
import pickle

import attrs
import numpy as np
import pytest

import restartlab as rl
from restartlab.gp import Formula, GeneticProgramming, Regression, TwoBox

VOLUMES = "(- (* l0 (* w0 h0)) (* l1 (* w1 h1)))"


@pytest.mark.parametrize(
    ("program", "loss"),
    [
        ("l0", 970),
        ("(* l0 (* w0 h0))", 1606),
        ("(% l0 (- w0 w0))", 991),
        ("(% (* l0 w0) (- h1 l1))", 1032.75),
        (VOLUMES, 0),
    ],
)
def test_known_formulas(program, loss):
    assert TwoBox().evaluate(TwoBox().parse(program)) == pytest.approx(loss, abs=1e-9)


def test_a_seed_draws_other_boxes():
    drawn = TwoBox(seed=4)
    assert drawn == TwoBox(seed=4) == pickle.loads(pickle.dumps(drawn))
    assert len({drawn, TwoBox(seed=4), TwoBox(seed=5), TwoBox()}) == 3
    assert attrs.evolve(drawn, seed=5) == TwoBox(5)
    assert drawn.inputs.shape == (10, 6)
    assert set(drawn.inputs.flat) == set(range(1, 11))
    assert drawn.evaluate(VOLUMES) == 0


@pytest.mark.parametrize("rows", [2, 200])
@pytest.mark.parametrize("program", ["(* x0 x0)", "(- (* x0 x0) (* x0 x0))"])
def test_overflow_and_nan_are_the_worst_loss(rows, program):
    assert Regression([1e200] * rows, [0] * rows).evaluate(program) == math.inf


@pytest.mark.parametrize("rows", [20, 1000])
def test_a_found_formula_predicts_new_rows(rows):
    def law(x):
        return x[:, 0] * x[:, 0] + 2 * x[:, 1]

    rng = np.random.default_rng(0)
    known, new = rng.uniform(-3, 3, (rows, 2)), rng.uniform(-30, 30, (5, 2))
    runner = rl.Runner(GeneticProgramming(), budget=200)
    result = runner.run(Regression(known, law(known), constants=[2]), seed=1)
    assert result.solved
    assert isinstance(result.best, Formula)
    assert pickle.loads(pickle.dumps(result.best))(new) == pytest.approx(law(new))


def test_a_formula_takes_rows_in_several_shapes():
    assert TwoBox().parse(VOLUMES)([2, 3, 4, 1, 1, 1]) == 23
    assert TwoBox().parse(VOLUMES).children[1]([[2, 3, 4, 1, 2, 5]]).tolist() == [10]
    curve = Regression([1, 2], [1, 2], names="t", constants=[0.5])
    assert curve.parse("(% 0.5 t)")([0, 1, 2]).tolist() == [1, 0.5, 0.25]
    assert curve.parse("0.5")([7, 8]).tolist() == [0.5, 0.5]
    with pytest.raises(ValueError, match=r"rows of 6 numbers, not shape \(1, 2\)"):
        TwoBox().parse("l0")([[1, 2]])


def test_columns_of_a_data_frame_are_found_by_name():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"length (m)": [4, 6], "time": [1, 2], "speed": [4, 3]})
    problem = Regression(frame[["length (m)", "time"]], frame["speed"])
    formula = problem.parse("(% length_m time)")
    assert problem.evaluate(formula) == 0
    assert formula(frame[["speed", "time", "length (m)"]]).tolist() == [4, 3]
    with pytest.raises(ValueError, match="must have the columns"):
        formula(frame[["speed", "time"]])


def test_a_problem_keeps_its_own_table():
    inputs = np.ones((2, 1))
    problem = Regression(inputs, [1, 1])
    inputs[:] = 9
    assert problem.evaluate("x0") == 0


@pytest.mark.parametrize(
    ("inputs", "outputs", "more", "cause"),
    [
        ([[1, 2], [3, math.nan]], [1, 2], {}, r"inputs\[1, 1\] is NaN"),
        ([[1], [None]], [1, 2], {}, r"inputs\[1, 0\] is NaN"),
        ([1, 2], [1, math.inf], {}, r"outputs\[1\] is inf"),
        ([[1, 2], [3]], [1, 2], {}, "rows of one length"),
        ([["a"]], [1], {}, "real numbers"),
        ([1j], [1], {}, "complex"),
        ([], [], {}, "a table of numbers"),
        ([1, 2], [[1, 2], [3, 4]], {}, "one number for each row"),
        ([1, 2], [1], {}, "2 rows of inputs, but 1 outputs"),
        ([[1, 2]], [1], {"names": ["a"]}, "2 columns"),
        ([[1, 2]], [1], {"names": ["a", "+"]}, r"'\+' stands twice"),
        ([[1, 2]], [1], {"names": ["a", "b c"]}, "no space or parenthesis, not 'b c'"),
        ([1], [1], {"constants": [math.inf]}, "must be finite"),
    ],
)
def test_bad_tables_are_named(inputs, outputs, more, cause):
    with pytest.raises(ValueError, match=cause):
        Regression(inputs, outputs, **more)
