import math

import numpy as np
import pytest

from restartlab.gp import (
    Correlation,
    GeneticProgramming,
    Trap,
    fitness_distance_correlation,
    structural_distance,
)
from tests.gp import oracle

B = "(B (A X) (A X))"
C = f"(C {B} {B} {B})"
D = f"(D {C} {C} {C} {C})"


@pytest.mark.parametrize(
    ("tree", "distance", "fitness"),
    [
        (D, 0, 1),
        (D.replace("X", "(A X)", 1), 0.0166015625, 0.999433),
        (f"(D {C} {C} {C} X)", 25.59375, 0.125747),
        (C, 60.125, 0.131725),
        ("(D X X X X)", 102.375, 0.312126),
        ("(A X)", 132.375, 0.440222),
        ("X", 146.375, 0.5),
    ],
)
def test_known_trees(tree, distance, fitness):
    trap = Trap(0.2, 0.5)
    assert trap.distance(tree) == structural_distance(tree, D) == distance
    assert 1 - trap.evaluate(trap.parse(tree)) == pytest.approx(fitness, abs=1e-6)


def test_the_thesis_as_printed():
    trap = Trap(0.2, 0.5, max_arity=5, power=1)
    assert trap.optimum == trap.parse(D)
    assert trap.optimum.size == 65
    assert trap.distance(f"(E {C} {C} {C} {C} (A X))") == 1 + 2 + 0.5


def test_a_tree_further_than_x_is_clipped():
    trap, bush = Trap(0.2, 0.5), "X"
    for _ in range(6):
        bush = f"(D {bush} {bush} {bush} {bush})"
    assert trap.distance(bush) > trap.distance("X")
    assert trap.evaluate(bush) == 0.5


def test_structural_distance_of_random_pairs():
    trees = GeneticProgramming(60).first_population(Trap(0.5, 0.5), seed=1).trees
    for a, b in zip(trees[:30], trees[30:], strict=True):
        assert structural_distance(a, b, 1) == pytest.approx(oracle.distance(a, b, 1))
        assert structural_distance(a, b) == structural_distance(b, a) > 0


@pytest.mark.parametrize(
    ("b", "r", "expected"), [(0.1, 0.1, 1), (0.3, 0.7, 0.93), (0.5, 0.9, 0.52), (0.9, 0.1, -1)]
)
def test_correlation_on_a_first_population(b, r, expected):
    trap = Trap(b, r)
    first = GeneticProgramming().first_population(trap, seed=1)
    found = fitness_distance_correlation(1 - first.losses, list(map(trap.distance, first.trees)))
    assert found.value == pytest.approx(expected, abs=0.08 if b == 0.5 else 0.02)


def test_correlation_is_pearsons_and_has_three_classes():
    found = fitness_distance_correlation(np.array([1, 2, 3]) * 1e300, [1, 3, 2])
    assert float(found) == pytest.approx(0.5)
    kinds = [Correlation(value).kind for value in (-0.15, -0.149, 0.149, 0.15)]
    assert kinds == ["straightforward", "difficult", "difficult", "misleading"]


@pytest.mark.parametrize(
    ("fitnesses", "cause"),
    [([1], "two or more"), ([1, 1], "all 1.0"), ([1, math.nan], "finite"), ([1, 2, 3], "3 fitn")],
)
def test_samples_with_no_correlation_are_named(fitnesses, cause):
    with pytest.raises(ValueError, match=cause):
        fitness_distance_correlation(fitnesses, [1, 2])


@pytest.mark.parametrize("value", [0, 1, -0.2, math.nan, "0.5"])
def test_b_and_r_lie_between_0_and_1(value):
    for name in "br":
        with pytest.raises((ValueError, TypeError), match=f"{name} must be a number above 0 and"):
            Trap(**{"b": 0.5, "r": 0.5, name: value})
