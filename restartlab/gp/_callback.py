"""Scoring with the problem's own Python code."""

import math
import numbers
import sys

import numpy as np

from restartlab.gp._forest import Forest
from restartlab.gp._nodes import Floats
from restartlab.gp.problem import TreeProblem


class CallbackScorer:
    """Calls `evaluate` once for each tree that is new since the last generation."""

    def __init__(self, problem: TreeProblem, forest: Forest) -> None:
        self._problem = problem
        self._forest = forest
        self._known: dict[int, float] = {}

    def losses(self) -> Floats:
        forest, known = self._forest, self._known
        marks = forest.marks()[forest.roots].tolist()
        for member, mark in enumerate(marks):
            if mark not in known:
                known[mark] = self._loss(member)
        self._known = {mark: known[mark] for mark in marks}
        return np.array([known[mark] for mark in marks])

    def _loss(self, member: int) -> float:
        tree = self._problem._tree(*self._forest.alphabet.decode(self._forest.codes(member)))
        loss = self._problem.evaluate(tree)
        if not isinstance(loss, numbers.Real | np.bool_):
            raise TypeError(f"a loss must be a number, but {tree!r} was given {loss!r}")
        try:
            return math.inf if math.isnan(loss) else float(loss)
        except OverflowError:  # trees of products soon make integers that no float can hold
            return -sys.float_info.max if loss < 0 else math.inf
